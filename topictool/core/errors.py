"""The errors that users can mend, checks of arguments, and the wording that messages share."""

import math
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any, cast


class InputError(ValueError):
    """Bad input. The message is one line that names the place, the cause and the cure.

    Errors and notices name a parameter as `lines` or `lines=True`. The command line spells it as
    its flag.
    """


class UsageError(InputError):
    """Arguments that do not go together, or that are out of range. The command line exits 2."""


def whole(name: str, number: Any, least: int = 1, most: float = math.inf) -> int:
    """Check the argument `name`."""
    if not isinstance(number, Real) or number % 1 or not least <= cast(int, number) <= most:
        bounds = f"from {least:,} " + ("up" if most == math.inf else f"to {most:,}")
        raise UsageError(f"`{name}` must be a whole number {bounds}, not {number!r}.")
    return int(cast(int, number))


def one_of(name: str, given: object, choices: Collection[str]) -> None:
    """Check the argument `name`, which may be None."""
    if given is not None and given not in choices:
        raise UsageError(f"There is no `{name}` '{given}'; choose from {listed(choices, 20)}.")


def several(given: object) -> tuple[Any, ...]:
    """An argument that takes one item or many. A string is one, and not its letters."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(given)
    return () if given is None else (given,)


@contextmanager
def located(place: str) -> Iterator[None]:
    """Say where in the user's input a fault lies."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def counted(count: int, noun: str, plural: str = "") -> str:
    """Word a count: "1 file", "2,000 files"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Iterable[str], most: int = 10) -> str:
    """Join names with commas, counting those that would make the line too long."""
    names = list(names)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def in_bytes(size: float) -> str:
    """Word a size: "1.5 GB"."""
    for unit in ("bytes", "kB", "MB", "GB", "TB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} PB"


class Names:
    """A count of things for a message, which keeps the names of only the first few."""

    def __init__(self) -> None:
        self.count = 0
        self._first: list[str] = []

    def add(self, name: str) -> None:
        self.count += 1
        if self.count <= 20:
            self._first.append(name)

    def worded(self, most: int = 3) -> str:
        rest = f" and {self.count - most:,} more" if self.count > most else ""
        return ", ".join(self._first[:most]) + rest
