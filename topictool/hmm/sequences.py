"""Sequences of symbols: a sequence to a line, held as flat arrays."""

import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, pairwise
from pathlib import Path

import numpy as np

from topictool.core.arrays import Ints, Longs
from topictool.core.errors import InputError, listed
from topictool.core.escaping import printable
from topictool.core.streams import display_name, open_input
from topictool.core.text import read_lines

_LONGEST_QUOTE = 20


@dataclass(frozen=True, eq=False)
class Sequences:
    """Sequence i is symbols[offsets[i]:offsets[i + 1]], and is never empty."""

    symbols: Ints
    offsets: Longs
    lines: Longs  # where each one stands in `source`, for messages
    source: str

    @classmethod
    def of(cls, sequences: Sequence[Sequence[int]]) -> Sequences:
        offsets = np.cumsum([0, *map(len, sequences)])
        symbols = np.concatenate(sequences).astype(np.int32)
        return cls(symbols, offsets, np.arange(1, len(offsets)), "sequences")

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def longest(self) -> int:
        return int(np.diff(self.offsets).max())

    def spans(self) -> Iterator[slice]:
        """Where each sequence lies in `symbols`, or in any other array with a row for each step."""
        return (slice(first, end) for first, end in pairwise(self.offsets.tolist()))

    def place(self, index: int, step: int) -> str:
        return _place(self.source, self.lines[index], step)

    def blocks(self, steps: int) -> list[Sequences]:
        """Cut into runs of whole sequences, each of about this many steps."""
        cuts = np.searchsorted(self.offsets, range(0, self.symbols.size, steps))
        return [self._part(*ends) for ends in pairwise(sorted({*cuts.tolist(), len(self)}))]

    def _part(self, first: int, end: int) -> Sequences:
        offsets = self.offsets[first : end + 1]
        symbols = self.symbols[offsets[0] : offsets[-1]]
        return Sequences(symbols, offsets - offsets[0], self.lines[first:end], self.source)


def read_batches(
    source: Path | str, symbols: Sequence[str], is_full: Callable[[int], bool]
) -> Iterator[Sequences]:
    """Read sequences of known symbols. After each, `is_full(steps)` may end the batch."""
    return _batches(source, _codes(symbols), is_full)


def read_sequences(
    source: Path | str, symbols: Sequence[str] | None = None
) -> tuple[Sequences, tuple[str, ...]]:
    """Read a whole file. Unless the symbols are given, they are those it holds, in sorted order."""
    codes = defaultdict(count().__next__) if symbols is None else _codes(symbols)
    batches = list(_batches(source, codes, lambda steps: False))
    if not batches:
        raise InputError(f"{display_name(source)} holds no sequence; write one to a line.")
    sequences, names = batches[0], tuple(sorted(codes) if symbols is None else symbols)
    if symbols is None:
        ranks = np.argsort([codes[name] for name in names]).astype(np.int32)
        sequences.symbols[:] = ranks[sequences.symbols]
    return sequences, names


def _codes(symbols: Sequence[str]) -> dict[str, int]:
    """A symbol is also known as `hmm sample` prints it."""
    return dict(zip(map(printable, symbols), count())) | dict(zip(symbols, count()))


class _Batch:
    """Sequences as they are read; the last may be unfinished."""

    def __init__(self) -> None:
        self.symbols, self.offsets, self.lines = array("i"), array("q", [0]), array("q")

    @property
    def unfinished_steps(self) -> int:
        return len(self.symbols) - self.offsets[-1]

    def end_line(self, line: int) -> None:
        if self.unfinished_steps:
            self.offsets.append(len(self.symbols))
            self.lines.append(line)

    def finished(self, source: str) -> Iterator[Sequences]:
        if self.lines:
            symbols = np.asarray(self.symbols)[: self.offsets[-1]]
            yield Sequences(symbols, np.asarray(self.offsets), np.asarray(self.lines), source)


def _batches(
    source: Path | str, codes: Mapping[str, int], is_full: Callable[[int], bool]
) -> Iterator[Sequences]:
    name, batch, line = display_name(source), _Batch(), 1
    with open_input(source) as stream:
        for piece in read_lines(stream, name=name, also_after=b" "):
            words = unicodedata.normalize("NFC", piece).split()
            try:
                batch.symbols.extend(map(codes.__getitem__, words))
            except KeyError as error:
                yield from batch.finished(name)
                place = _place(name, line, batch.unfinished_steps)
                raise InputError(f"{place}: {_unknown(error.args[0], codes)}") from error
            if piece.endswith(("\n", "\r")):
                batch.end_line(line)
                line += 1
                if is_full(len(batch.symbols)):
                    yield from batch.finished(name)
                    batch = _Batch()
    batch.end_line(line)
    yield from batch.finished(name)


def _place(source: str, line: int, step: int) -> str:
    return f"{source}, line {line}, position {step + 1}"


def _unknown(word: str, codes: Mapping[str, int]) -> str:
    quote = word if len(word) <= _LONGEST_QUOTE else f"{word[:_LONGEST_QUOTE]}..."
    return f"unknown symbol {quote!r}; use the model's ({listed(codes)}), with spaces between."
