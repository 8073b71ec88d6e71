"""Everything that goes to stderr, and going on when a stream has been closed."""

import errno
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

import click

from topictool.core.escaping import printable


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
    """Passes on what the library logs."""

    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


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
