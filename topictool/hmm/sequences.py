"""Sequences of symbols, from a file or from memory, as flat arrays."""

import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, pairwise
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from topictool.core.arrays import Ints, Longs
from topictool.core.batches import in_batches, is_pipe
from topictool.core.errors import InputError, UsageError, listed
from topictool.core.escaping import printable
from topictool.core.streams import display_name, open_input
from topictool.core.text import read_lines

type SequenceSource = Path | str | Iterable[str | Iterable[str | int]]
type _Line = tuple[int, array[int]]  # its number, and its symbols as numbers

_STEPS_PER_BATCH = 1_000_000
_LONGEST_QUOTE = 20


@dataclass(frozen=True, eq=False)
class Sequences:
    """Sequence i is symbols[offsets[i]:offsets[i + 1]], and is never empty."""

    symbols: Ints
    offsets: Longs
    numbers: range  # counted from 1 over the whole input
    lines: Longs  # where each one stands in `source`, for messages
    source: str

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def longest(self) -> int:
        return int(np.diff(self.offsets).max())

    def spans(self) -> Iterator[slice]:
        """Where each sequence lies in `symbols`, or in any other array with a row for each step."""
        return (slice(first, end) for first, end in pairwise(self.offsets.tolist()))

    def blocks(self, steps: int) -> list[Sequences]:
        """Cut into runs of whole sequences, each of about this many steps."""
        cuts = np.searchsorted(self.offsets, range(0, self.symbols.size, steps))
        return [self.part(*ends) for ends in pairwise(sorted({*cuts.tolist(), len(self)}))]

    def part(self, first: int, end: int) -> Sequences:
        offsets, places = self.offsets[first : end + 1], slice(first, end)
        flat = self.symbols[offsets[0] : offsets[-1]], offsets - offsets[0]
        return Sequences(*flat, self.numbers[places], self.lines[places], self.source)


def read_batches(source: SequenceSource, symbols: Sequence[str]) -> Iterator[Sequences]:
    """Sequences of known symbols, as they arrive. An error comes after all those before it."""
    errors, number = [], 1

    def lines() -> Iterator[_Line]:
        try:
            yield from _lines(source, _codes(symbols))
        except InputError as error:
            errors.append(error)

    live = isinstance(source, str | PathLike) and is_pipe(Path(source))
    for batch in in_batches(lines(), lambda line: len(line[1]), _STEPS_PER_BATCH, live=live):
        if batch:
            yield _joined(batch, source, number)
            number += len(batch)
    if errors:
        raise errors[0]


def read_sequences(
    source: SequenceSource, symbols: Sequence[str] | None = None
) -> tuple[Sequences, tuple[str, ...]]:
    """Read them all. Unless the symbols are given, they are those that occur, in sorted order."""
    codes = defaultdict(count().__next__) if symbols is None else _codes(symbols)
    sequences = _joined(_lines(source, codes), source)
    if not sequences:
        raise InputError(f"{sequences.source} holds no sequence; write one to a line.")
    names = tuple(sorted(codes) if symbols is None else symbols)
    if symbols is None:
        ranks = np.argsort([codes[name] for name in names]).astype(np.int32)
        sequences.symbols[:] = ranks[sequences.symbols]
    return sequences, names


def place(source: str, line: int, step: int) -> str:
    return f"{source}, line {line}, position {step + 1}"


def _name(source: SequenceSource) -> str:
    return display_name(source) if isinstance(source, str | PathLike) else "`sequences`"


def _codes(symbols: Sequence[str]) -> dict[str, int]:
    """A symbol is also known as `hmm sample` prints it."""
    return dict(zip(map(printable, symbols), count())) | dict(zip(symbols, count()))


def _joined(lines: Iterable[_Line], source: SequenceSource, first: int = 1) -> Sequences:
    symbols, offsets, places = array("i"), array("q", [0]), array("q")
    for line, more in lines:
        symbols += more
        offsets.append(len(symbols))
        places.append(line)
    flat, numbers = (np.asarray(symbols), np.asarray(offsets)), range(first, first + len(places))
    return Sequences(*flat, numbers, np.asarray(places), _name(source))


def _lines(source: SequenceSource, codes: Mapping[str, int]) -> Iterator[_Line]:
    line, symbols, code_of = 1, array("i"), codes.__getitem__
    for piece in _from_file(source) if isinstance(source, str | PathLike) else _from_memory(source):
        try:
            symbols.extend(map(code_of, unicodedata.normalize("NFC", piece).split()))
        except KeyError as error:
            word = error.args[0]
            quote = word if len(word) <= _LONGEST_QUOTE else f"{word[:_LONGEST_QUOTE]}..."
            raise InputError(
                f"{place(_name(source), line, len(symbols))}: unknown symbol {quote!r}; "
                f"use the model's ({listed(codes)}), with spaces between."
            ) from error
        if piece.endswith(("\n", "\r")):
            if symbols:
                yield line, symbols
            line, symbols = line + 1, array("i")
    if symbols:
        yield line, symbols


def _from_file(path: Path | str) -> Iterator[str]:
    """Its lines. A very long one comes in pieces."""
    with open_input(path) as stream:
        yield from read_lines(stream, name=display_name(path), also_after=b" ")


def _from_memory(sequences: Any) -> Iterator[str]:
    """A line for each. To skip an empty one would put the results out of step with the input."""
    if not isinstance(sequences, Iterable) or hasattr(sequences, "columns"):
        raise UsageError("`sequences` must be a path, or a list or a column of sequences.")
    for line, sequence in enumerate(sequences, 1):
        given = sequence.split() if isinstance(sequence, str) else sequence
        symbols = list(given) if isinstance(given, Iterable) else []
        words = list(map(str, symbols))
        are_names = all(issubclass(kind, str | Integral) for kind in set(map(type, symbols)))
        if not (words and are_names and " ".join(words).split() == words):
            raise InputError(
                f"`sequences`, line {line}: give a string of symbols, or a list of one or more, "
                "each a whole number or a string with no white space."
            )
        yield " ".join(words) + "\n"
