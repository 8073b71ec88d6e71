"""What a command writes: rows to stdout, and notices and progress to stderr."""

import errno
import logging
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, TextIO

import click

from topictool.core.escaping import printable
from topictool.core.table import Table

_PARAMETER = re.compile(r"`([a-z_]+)(?:=([^`]+))?`")
_KNOWN_BY_LETTER = ("n_topics", "model", "evidence", "output")


class Group(click.Group):
    """Notes the command that runs, so that messages can name its flags."""

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if command:
            ctx.meta["running"] = click.Context(command, ctx, name)
        return name, command, rest


def show(table: Table, output_format: str, *, to_the_end: bool = False) -> None:
    """Write rows as they come. With `to_the_end`, all are worked out even if no one reads on."""
    for text in table.chunks(output_format):
        try:
            sys.stdout.write(text)
            sys.stdout.flush()
        except OSError as error:
            if not (to_the_end and is_closed_pipe(error)):
                raise
            discard(sys.stdout)


def with_flags(message: str, commands: Sequence[click.Command]) -> str:
    """Spell each parameter that a message names as the first of the commands to have it does."""

    def spelled(found: re.Match[str]) -> str:
        name, value = found.groups()
        for parameter in (each for command in commands for each in command.params):
            if parameter.name != name:
                continue
            if isinstance(parameter, click.Argument):
                return parameter.human_readable_name.strip("[].")
            if value == "False" and parameter.secondary_opts:
                return parameter.secondary_opts[0]
            flag = parameter.opts[0 if name in _KNOWN_BY_LETTER else -1]
            return flag if value in (None, "True") else f"{flag} {_unquoted(value)}"
        return found[0]

    return _PARAMETER.sub(spelled, message)


def _unquoted(value: str) -> str:
    """Quotes stay only where a shell needs them."""
    return shlex.quote(value.strip("'\"")) if value[0] in "'\"" else value


def say(message: str) -> None:
    """Tell the user something, on stderr and clear of any progress bar."""
    try:
        if "tqdm" in sys.modules:
            sys.modules["tqdm"].tqdm.write(printable(message), file=sys.stderr)
        else:
            click.echo(printable(message), err=True)
    except OSError:  # nobody is listening, which is no reason to drop the work
        discard(sys.stderr)


def is_closed_pipe(error: OSError) -> bool:
    """Windows reports one as an invalid argument, with no file named."""
    is_on_windows = sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or is_on_windows


def discard(stream: TextIO) -> None:
    """Send all that is still written to a stream nowhere, even the flush when Python exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class Notices(logging.Handler):
    """Passes on what the library logs, once, though a page may work the same thing out often."""

    def __init__(self, worded: Callable[[str], str]) -> None:
        super().__init__()
        self._say_once = lru_cache(100)(lambda message: say(worded(message)))

    def emit(self, record: logging.LogRecord) -> None:
        self._say_once(record.getMessage())


@contextmanager
def progress_bar(title: str, unit: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Yield `advance(steps=1, status="")`. The bar is drawn only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda steps=1, status="": None
        return
    from tqdm import tqdm

    with tqdm(desc=title, unit=f" {unit}", total=total, leave=False, delay=0.2) as bar:

        def advance(steps: int = 1, status: str = "") -> None:
            if status:
                bar.set_postfix_str(status, refresh=False)
            bar.update(steps)

        yield advance
