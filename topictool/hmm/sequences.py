"""Sequences of symbols as flat arrays of their numbers. A gap is the number after the last."""

import logging
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, pairwise
from typing import Any, NamedTuple

import numpy as np

from topictool.core.arrays import Ints, Longs
from topictool.core.batches import in_batches
from topictool.core.errors import InputError, UsageError, counted, listed
from topictool.core.escaping import printable
from topictool.hmm.formats import Piece, Reading, SequenceSource, Word, is_live, opened, source_name

log = logging.getLogger(__name__)

type _Read = tuple[int, int | str, array[int]]  # a sequence's first line, its name and its symbols

_STEPS_PER_BATCH = 1_000_000
_LONGEST_QUOTE = 20
_USUAL = Reading()

# Letter case counts, since "na" and "Na" are words.
_GAPS = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan"})
_BASES = frozenset("ACGTUN")
_FASTA_GAPS, _AMBIGUOUS_BASES = frozenset("?-.X"), frozenset("NRYSWKMBDHV")
_LEAST_SHARE_OF_BASES = 0.9  # for FASTA to be DNA or RNA; in proteins it is about 0.3


class Labels(NamedTuple):
    names: tuple[str, ...]
    states: Ints  # at each step, or -1 where it is not known


@dataclass(frozen=True, eq=False)
class Sequences:
    """Sequence i is symbols[offsets[i]:offsets[i + 1]], and is never empty."""

    symbols: Ints
    offsets: Longs
    names: Sequence[int | str]  # as the input has them, or else counted from 1 over all of it
    lines: Longs  # where each one starts in `source`, for messages
    source: str
    labels: Labels | None = None  # of the whole; its parts have none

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
        return Sequences(*flat, self.names[places], self.lines[places], self.source)

    def place(self, step: int) -> str:
        """Where `symbols[step]` stands in the input."""
        index = int(np.searchsorted(self.offsets, step, "right")) - 1
        return _place(self.source, self.lines[index], self.names[index], step - self.offsets[index])


def read_batches(
    source: SequenceSource, symbols: Sequence[str], reading: Reading
) -> Iterator[Sequences]:
    """Sequences of known symbols, as they arrive. An error comes after all those before it."""
    errors, name = [], source_name(source)

    def read() -> Iterator[_Read]:
        try:
            with opened(source, reading, symbols, training=False) as (pieces, is_fasta):
                codes = _codes(symbols, is_fasta)
                if reading.unknown_as_gap:
                    codes = defaultdict(lambda: len(symbols), codes)
                yield from _gathered(pieces, codes.__getitem__, name, symbols)
        except InputError as error:
            errors.append(error)

    live = is_live(source)
    for batch in in_batches(read(), lambda each: len(each[2]), _STEPS_PER_BATCH, live=live):
        if batch:
            yield _joined(batch, name)
    if errors:
        raise errors[0]


def read_sequences(
    source: SequenceSource,
    symbols: Sequence[str] = (),
    states: Sequence[str] = (),
    reading: Reading = _USUAL,
) -> tuple[Sequences, tuple[str, ...]]:
    """Read them all, with their labels. Names not given are those that occur, in sorted order."""
    if (separator := reading.tag_separator) is not None and separator.split() != [separator]:
        raise UsageError("`tag_separator` must be a mark such as / or _, with no white space.")
    name, seen = source_name(source), defaultdict[Word, int](count().__next__)
    with opened(source, reading, symbols, training=True) as (pieces, is_fasta):
        data = _joined(_gathered(pieces, seen.__getitem__, name, symbols), name)
    if not data:
        raise InputError(f"{name} holds no sequence; write one to a line.")
    words, tags = zip(*(_split(word, separator) for word in seen), strict=True)
    symbols = tuple(symbols) or _symbols_among(data, words, is_fasta, reading.gaps)

    def numbered(words: Sequence[str], codes: dict[str, int], fault: Callable[[str], str]) -> Ints:
        for number, word in enumerate(words):
            if word not in codes:
                step = int((data.symbols == number).argmax())
                raise InputError(f"{data.place(step)}: {fault(word)}")
        return np.array([codes[word] for word in words], np.int32)[data.symbols]

    steps = numbered(words, _codes(symbols, is_fasta), lambda word: _unknown(word, symbols))
    blanks = (_GAPS if reading.gaps else {""}) - set(states)
    if blanks.issuperset(tags):
        if separator or reading.state_column:
            option = "`tag_separator`" if separator else "`state_column`"
            raise InputError(f"No step of {name} has a state; check {option}.")
        return replace(data, symbols=steps), symbols
    states = tuple(states or sorted(set(tags) - blanks))
    codes, cure = dict.fromkeys(blanks, -1) | dict(zip(states, count())), listed(states)
    known = numbered(tags, codes, lambda tag: f"unknown state {tag!r}; use the model's ({cure}).")
    return replace(data, symbols=steps, labels=Labels(states, known)), symbols


def _split(word: Word, separator: str | None) -> tuple[str, str]:
    """A symbol and its state. The last separator counts, as in 1/2/NUMBER."""
    if isinstance(word, tuple):
        return word
    symbol, _, state = word.rpartition(separator) if separator else ("", "", "")
    return (symbol, state) if symbol else (word, "")


def _symbols_among(
    data: Sequences, words: Sequence[str], is_fasta: bool, with_gaps: bool
) -> tuple[str, ...]:
    """The words that are not gaps, where `data` numbers them as `words` does."""
    counts = Counter[str]()
    for number, (word, times) in enumerate(zip(words, np.bincount(data.symbols), strict=True)):
        is_residue = word.isascii() and (word.isalpha() or word in "*.?-")
        if len(word.split()) > 1 or (is_fasta and not is_residue):
            fault = "is not a base or an amino acid" if is_fasta else "has white space"
            step = int((data.symbols == number).argmax())
            raise InputError(f"{data.place(step)}: {_quoted(word)} {fault}; take that out.")
        counts[word.upper() if is_fasta else word] += int(times)
    gaps = _GAPS
    if is_fasta:
        bases = sum(counts[letter] for letter in _BASES | _FASTA_GAPS)
        gaps = _fasta_gaps(is_dna=bases >= _LEAST_SHARE_OF_BASES * counts.total())
    gaps = (gaps if with_gaps else frozenset({""})).intersection(counts)
    if len(gaps) == len(counts):
        raise InputError(f"{data.source} holds only gaps; if they are symbols, use `gaps=False`.")
    if marks := sorted(gaps - {""}):
        steps = counted(sum(counts[mark] for mark in marks), "gap")
        log.info(f"Read {listed(marks)} as {steps}; to learn such symbols, use `gaps=False`.")
    return tuple(sorted(counts.keys() - gaps))


def _fasta_gaps(is_dna: bool) -> frozenset[str]:
    return _FASTA_GAPS | _AMBIGUOUS_BASES if is_dna else _FASTA_GAPS


def _codes(symbols: Sequence[str], is_fasta: bool) -> dict[str, int]:
    """A symbol is also known as `hmm sample` prints it, and wins over a gap of its name."""
    own = dict(zip(map(printable, symbols), count())) | dict(zip(symbols, count()))
    if not is_fasta:
        return dict.fromkeys(_GAPS, len(symbols)) | own
    gaps = _fasta_gaps(is_dna={symbol.upper() for symbol in symbols} <= _BASES | _FASTA_GAPS)
    codes = dict.fromkeys(gaps, len(symbols)) | {word.upper(): own[word] for word in own}
    return codes | {word.lower(): code for word, code in codes.items()} | own


def _gathered(
    pieces: Iterable[Piece], code_of: Callable[[Any], int], source: str, symbols: Sequence[str]
) -> Iterator[_Read]:
    number, steps = 1, array("i")
    for line, name, words, ends in pieces:
        try:
            steps.extend(map(code_of, words))
        except KeyError as error:
            place = _place(source, line, name or number, len(steps))
            raise InputError(f"{place}: {_unknown(error.args[0], symbols, True)}") from error
        if ends and steps:
            yield line, name or number, steps
            number, steps = number + 1, array("i")


def _joined(read: Iterable[_Read], source: str) -> Sequences:
    symbols, offsets, lines, names = array("i"), array("q", [0]), array("q"), []
    for line, name, more in read:
        symbols += more
        offsets.append(len(symbols))
        lines.append(line)
        names.append(name)
    return Sequences(np.asarray(symbols), np.asarray(offsets), names, np.asarray(lines), source)


def _place(source: str, line: int, name: int | str, step: int) -> str:
    where = f"sequence {name} from line {line}" if isinstance(name, str) else f"line {line}"
    return f"{source}, {where}, position {step + 1}"


def _unknown(word: str, symbols: Sequence[str], may_skip: bool = False) -> str:
    cure = f"use the model's ({listed(symbols)}), with spaces between"
    other = ", or `unknown_as_gap=True`" if may_skip else ""
    return f"unknown symbol {_quoted(word)}; {cure}{other}."


def _quoted(word: str) -> str:
    return repr(word if len(word) <= _LONGEST_QUOTE else f"{word[:_LONGEST_QUOTE]}...")
