"""The forms that sequences come in: lines of symbols, FASTA, tables and lists in memory."""

import logging
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, tee
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

from topictool.core.batches import is_pipe
from topictool.core.delimited import name_key
from topictool.core.errors import InputError, UsageError, listed
from topictool.core.records import Record, Records, cell_text, frame_records, is_frame, read_records
from topictool.core.streams import display_name, open_input
from topictool.core.text import read_lines

log = logging.getLogger(__name__)

type SequenceSource = Path | str | Iterable[Any]
type Word = str | tuple[str, str]  # a symbol, or a symbol and its state; "" is a missing one
# The line on which a sequence starts, its name if any, more of its words, and whether it ends here.
type Piece = tuple[int, str | None, Iterable[Word], bool]

_LINES_SEARCHED = 30
_RESIDUES = re.compile(r"[A-Za-z*.?-]{10}|[A-Za-z*.?-]+$")
_CELL_EDGE = re.compile(r'[\t,;|"]')
# In CoNLL files: a remark, the start of a document, or a token that stands for other rows.
_NO_STEP = re.compile(r"# (?:new(?:doc|par)|[^\t]* = )|-DOCSTART-|\d+[-.]\d+(?:\t[^\t]*){9}$")
_composed = partial(unicodedata.normalize, "NFC")


@dataclass(frozen=True)
class Reading:
    """The options that say how to read sequences."""

    symbol_column: str | None = None
    sequence_column: str | None = None
    state_column: str | None = None
    tag_separator: str | None = None
    gaps: bool = True
    unknown_as_gap: bool = False

    @property
    def columns(self) -> dict[str, str | None]:
        """The columns that the user named, by their usual names."""
        return {
            "symbol": self.symbol_column,
            "sequence": self.sequence_column,
            "state": self.state_column,
        }


def source_name(source: SequenceSource) -> str:
    return display_name(source) if isinstance(source, str | PathLike) else "`sequences`"


def is_live(source: SequenceSource) -> bool:
    return isinstance(source, str | PathLike) and is_pipe(Path(source))


@contextmanager
def opened(
    source: SequenceSource, reading: Reading, symbols: Collection[str], training: bool
) -> Iterator[tuple[Iterator[Piece], bool]]:
    """The source's pieces, and whether it is FASTA. Only `training` is given known states."""
    name = source_name(source)
    if is_frame(source):
        yield _from_table(frame_records(source), name, reading, training), False
    elif not isinstance(source, str | PathLike):
        yield _from_memory(source, training), False
    else:
        with open_input(source) as stream:
            lines = read_lines(stream, name=name, also_after=b" ")
            # To look further into a live feed would hold back its first answer.
            head, lines = _peeked(lines, 1 if is_live(source) and not training else _LINES_SEARCHED)
            if str(reading.symbol_column).isdecimal():
                table = _numbered_columns(lines, name, reading)
                yield _from_table(table, name, reading, training), False
            elif any(reading.columns.values()) or _is_table(head, symbols):
                expected = [given or usual for usual, given in reading.columns.items()]
                table = read_records(lines, name, expected)
                yield _from_table(table, name, reading, training), False
            elif _is_fasta(head, symbols):
                yield _from_fasta(lines, name), True
            else:
                yield _from_lines(lines), False


def _peeked(lines: Iterator[str], count: int) -> tuple[list[str], Iterator[str]]:
    """The starts of the first lines that are not blank, and all the lines."""
    lines, ahead = tee(lines)
    return [line[:1000] for line in islice(filter(None, map(str.strip, ahead)), count)], lines


def _is_table(head: list[str], symbols: Collection[str]) -> bool:
    rows = ({cell.strip().lower() for cell in _CELL_EDGE.split(line)} for line in head)
    has_header = any("symbol" in row and row & {"sequence", "state"} for row in rows)
    return has_header and "symbol" not in map(str.lower, symbols)


def _is_fasta(head: list[str], symbols: Collection[str]) -> bool:
    """Symbols may start with > too, as classes such as >5 do."""
    head = [line for line in head if not line.startswith(";")]
    if not (head and head[0].startswith(">")):
        return False
    if symbols:
        return head[0].split()[0] not in symbols
    return any(map(_RESIDUES.match, head))


def _from_lines(lines: Iterable[str]) -> Iterator[Piece]:
    """A very long line comes in pieces."""
    line = 1
    for text in lines:
        ends = text.endswith(("\n", "\r"))
        yield line, None, _composed(text).split(), ends
        line += ends
    yield line, None, (), True


def _from_fasta(lines: Iterable[str], source: str) -> Iterator[Piece]:
    start, name, is_empty = 0, "", False
    for line, text in enumerate(chain(map(str.strip, lines), ">"), 1):
        if text.startswith(">"):
            if is_empty:
                raise InputError(f"{source}, line {start}: the record is empty; take it out.")
            yield start, name, (), True
            start, name, is_empty = line, (text[1:].split() or [f"line {line}"])[0], True
        elif text and not text.startswith(";"):
            is_empty = False
            yield start, name, "".join(text.split()), False


def _numbered_columns(lines: Iterable[str], source: str, reading: Reading) -> Records:
    """A table with no header, in which a blank line ends a sequence, as in CoNLL files."""
    columns = [str(column) for column in reading.columns.values() if column]
    if not all(column.isdecimal() and int(column) for column in columns):
        raise UsageError("Give every column by its name, or every one by its number from 1.")

    def records() -> Iterator[Record]:
        number, is_open = 0, False
        for line, text in enumerate(lines, 1):
            if not text.strip():
                is_open = False
            elif not _NO_STEP.match(text):
                number, is_open = number + (not is_open), True
                cells = text.split("\t" if "\t" in text else None)
                if len(cells) < (last := max(map(int, columns))):
                    raise InputError(
                        f"{source}, line {line}: there is no column {last}; put tabs or spaces "
                        "between the columns."
                    )
                row = {column: cells[int(column) - 1] for column in columns}
                yield Record(line, row | {"sequence": str(number)})

    return Records([*columns, "sequence"], records())


def _from_table(table: Records, source: str, reading: Reading, training: bool) -> Iterator[Piece]:
    """A row for each step. One with no sequence named goes on with the sequence above it."""
    if not table.columns:
        return
    spellings, found = {name_key(column): column for column in table.columns}, []
    for usual, given in reading.columns.items():
        found.append(column := spellings.get(name_key(str(given or usual)), ""))
        if not column and (given or usual == "symbol"):
            raise InputError(
                f"{source} has no column {given or usual!r}; choose `{usual}_column` "
                f"from {listed(table.columns)}."
            )
    symbol_column, sequence_column, state_column = found
    if not sequence_column and set(table.columns) - set(found):
        log.info(f"Read {source} as one sequence; if it has several, give `sequence_column`.")
    start, name, seen = 0, "", set[str]()
    for line, cells in table.records:
        named = cells.get(sequence_column, "").strip() or name
        if named != name or not start:
            yield start, name or None, (), True
            if named in seen:
                raise InputError(
                    f"{source}, line {line}: sequence {named} comes again after others; "
                    "sort the rows by sequence, and then by time."
                )
            start, name = line, named
            seen.add(name)
        symbol = _composed(cells[symbol_column].strip())
        word = (symbol, _composed(cells[state_column].strip())) if state_column else symbol
        yield start, name or None, [word if training else symbol], False
    yield start, name or None, (), True


def _from_memory(sequences: Any, training: bool) -> Iterator[Piece]:
    """To skip an empty one would put the results out of step with the input."""
    if not isinstance(sequences, Iterable):
        raise UsageError("`sequences` must be a path, a table, or a list or column of sequences.")
    for line, sequence in enumerate(sequences, 1):
        given = sequence.split() if isinstance(sequence, str) else sequence
        steps = list(given) if isinstance(given, Iterable) else []
        words: list[Any] = list(map(str, steps))
        are_names = all(issubclass(kind, str | Integral) for kind in set(map(type, steps)))
        if are_names and (text := " ".join(words)).split() == words:
            words = _composed(text).split()
        else:
            words = [_word(step, training) for step in steps]
        if not words or None in words:
            raise InputError(
                f"`sequences`, line {line}: give a string of symbols, or a list of one or more, "
                "each a whole number or a string with no white space; put measurements in classes."
            )
        yield line, None, words, True


def _word(step: Any, training: bool) -> Word | None:
    """What a step in memory stands for, if anything."""
    if isinstance(step, tuple) and len(step) == 2:
        symbol, state = _word(step[0], False), _composed(cell_text(step[1]))
        return (symbol, state) if training and isinstance(symbol, str) else symbol
    text = cell_text(step)
    is_name = isinstance(step, str | Integral) or re.fullmatch(r"-?\d*|nan|<NA>", text)
    return _composed(text) if is_name and len(text.split()) < 2 else None
