"""The `topictool` command: its subcommands, and the one place where errors become messages."""

import gc
import io
import logging
import os
import sys
from pathlib import Path
from typing import Any

import click

from topictool.cli import building, editing, presenting, using
from topictool.cli.bn import bn
from topictool.cli.hmm import hmm
from topictool.cli.terminal import (
    Group,
    Notices,
    discard,
    is_closed_pipe,
    progress_bar,
    say,
    with_flags,
)
from topictool.core.errors import InputError, UsageError
from topictool.core.escaping import printable
from topictool.core.progress import progress_bars


class Commands(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        def worded(message: str) -> str:
            others = [building.train, *self.commands.values(), *bn.commands.values()]
            return with_flags(message, [ctx.meta["running"].command, *others])

        log, notices = logging.getLogger("topictool"), Notices(worded)
        log.setLevel(logging.INFO)
        log.addHandler(notices)
        try:
            with progress_bars.set(progress_bar):
                result = super().invoke(ctx)
            sys.stdout.flush()
        except UsageError as error:
            raise click.UsageError(printable(worded(str(error))), ctx.meta["running"]) from error
        except InputError as error:
            raise click.ClickException(printable(worded(str(error)))) from error
        except MemoryError as error:
            raise click.ClickException("Out of memory; try a smaller job.") from error
        except OSError as error:
            if is_closed_pipe(error):  # the reader has all that it wants
                discard(sys.stdout)
                ctx.exit(0)
            cause = f"{error.filename or 'Cannot go on'}: {error.strerror or error}."
            raise click.ClickException(printable(cause)) from error
        except KeyboardInterrupt:
            say("Interrupted.")
            ctx.exit(130)
        finally:
            log.removeHandler(notices)
        return result


_COMMANDS = [
    *(building.train, using.infer, using.topics, using.documents, using.themes),
    *(editing.label, editing.merge, editing.split, editing.drop, editing.undo, editing.update),
    *(
        presenting.explore,
        presenting.report,
        presenting.trends,
        presenting.effects,
        presenting.wording,
    ),
    *(using.evaluate, using.similar, using.generate, using.export, using.info),
    *(building.ingest, building.tokenize, building.examples, bn, hmm),
]


@click.group(
    cls=Commands, commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="topictool", prog_name="topictool")
def topictool() -> None:
    """Topic models and Bayesian networks.

    \b
    Example:
      topictool examples corpora
      topictool train corpora/triage/notes.txt --lines
      topictool infer corpora/triage/note.txt
      topictool bn query corpora/networks/alarm.bif HYPOVOLEMIA -e BP=LOW
    """


def main() -> None:
    # Work is spread by our own threads, so BLAS must not add more: that keeps --threads true and
    # sums in one order. It also starts faster. NumPy reads these when it is first imported.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ[variable] = "1"
    for stream, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, stream) is None:  # closed, as a daemon may leave it
            setattr(sys, stream, Path(os.devnull).open(mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # rows are UTF-8 whatever the locale
    try:
        # Click would expand --include *.txt as well, so INPUT expands its own patterns.
        topictool(prog_name="topictool", windows_expand_args=False)
    finally:
        if "torch" not in sys.modules:  # whose parts would report leaks
            gc.freeze()  # spares the last search for cycles, on exit
