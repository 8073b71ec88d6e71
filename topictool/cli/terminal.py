"""Everything that goes to stderr, and keeping users' text harmless on a terminal."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

_CONTROLS = [*range(0x20), *range(0x7F, 0xA0), 0x2028, 0x2029]
_DIRECTION_OVERRIDES = [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_UNDECODABLE = range(0xD800, 0xE000)
_ESCAPES = {
    code: chr(code).encode("unicode_escape").decode()
    for code in (*_CONTROLS, *_DIRECTION_OVERRIDES, *_UNDECODABLE)
}


def printable(text: str) -> str:
    r"""Spell out tabs, line breaks and escape codes (as \t, \n, \x1b) so that they do nothing."""
    return text if text.isprintable() else text.translate(_ESCAPES)


def say(message: str) -> None:
    """Tell the user something, on stderr and clear of any progress bar."""
    if "tqdm" in sys.modules:
        sys.modules["tqdm"].tqdm.write(printable(message), file=sys.stderr)
    else:
        click.echo(printable(message), err=True)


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
