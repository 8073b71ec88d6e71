"""Rows of named cells from CSV, TSV, JSON Lines and JSON as people save them, or from a frame."""

import json
import math
import re
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, dropwhile
from typing import Any, NamedTuple

from topictool.core.delimited import find_header, name_key, split_rows
from topictool.core.errors import InputError, counted, in_bytes
from topictool.core.text import TEXT_LIMIT

COLUMN_LIMIT = 100_000
NESTING_LIMIT = 50
MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "nan"})  # in any column, in lower case

_MOST_BLANKS_COPIED = 2000
_FRAME_ROWS = 10_000  # turned into text at a time
_NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?")
_EITHER_COMMA = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")  # of thousands, or decimal
_PREAMBLE = re.compile(r"\s*(?:$|```|//|# [^,;\t]*$)")  # a blank, a code fence or a comment
_JSON = re.compile(r'\s*(?:\{\s*(?:["}]|$)|\[\s*(?:[\[\]{"]|$))')

# Numbers stay as they were written, so that an id such as 1.10 or one of 30 digits is unchanged.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)
_BETWEEN_VALUES = re.compile(r"(?:[\s,]+|(?://|```|# ).*)*+")
_ENVELOPES = {"data", "results", "items", "records", "rows", "documents", "docs", "notes", "cases"}
_SHORT_VALUE = 4096  # characters, which cost little to parse again
_TOO_DEEP = f"the JSON is nested more than {NESTING_LIMIT} deep; flatten it"
_CUT_OFF = "the JSON is cut off; get a whole copy"


class Record(NamedTuple):
    line: int  # where the row starts in its file, from 1
    cells: Mapping[str, str]  # by column name as written; a null or a missing cell is ""


class Records(NamedTuple):
    columns: list[str]  # in JSON, the first row's: later rows may bring more
    records: Iterator[Record]  # read lazily


def read_records(
    lines: Iterable[str],
    name: str,
    expected: Iterable[str] = (),
    *,
    is_json: bool = False,
    keep_empty: bool = False,
) -> Records:
    """Read a table whose form is told by its content. `name` is for messages.

    `expected` holds names, in any letter case, by which to know the header under a title.
    Rows such as `,,` and `{}` are left out unless `keep_empty`; blank lines always are.
    """
    lines = iter(lines)
    content = dropwhile(lambda numbered: _PREAMBLE.match(numbered[1]), enumerate(lines, 1))
    start, first = next(content, (0, ""))
    if not first:
        return Records([], iter(()))
    lines, keys = chain([first], lines), set(map(name_key, expected))
    if is_json or _JSON.match(first):
        return _json_table(_json_rows(lines, name, start, keys, keep_empty))
    header, lines = find_header(lines, start, keys, keep_empty)
    rows = split_rows(lines, name, header.line, header.separator, keep_empty)
    line, names = next(rows, (start, []))
    columns = _column_names(names, keys, f"{name}, line {line}")
    return Records(columns, _records(rows, columns, name))


def is_frame(given: object) -> bool:
    """Whether it is a data frame, told without importing any library of them."""
    return hasattr(type(given), "columns") and hasattr(given, "head")


def opened_frame(frame: Any) -> Any:
    """A pandas or Polars data frame behind narwhals's one interface."""
    import narwhals

    try:
        return narwhals.from_native(frame, eager_only=True)
    except (TypeError, narwhals.exceptions.NarwhalsError) as error:
        cure = "give a collected pandas or Polars frame whose columns have distinct names"
        raise InputError(f"The data frame cannot be read; {cure}.") from error


def frame_records(frame: Any) -> Records:
    """The rows of a data frame, with each cell as a CSV file would have it."""
    table = opened_frame(frame)
    names = list(map(str, table.columns))

    def records() -> Iterator[Record]:
        for start in range(0, len(table), _FRAME_ROWS):
            columns = [
                map(cell_text, column.to_list(), column.is_null().to_list(), strict=True)
                for column in table[start : start + _FRAME_ROWS].iter_columns()
            ]
            for number, cells in enumerate(zip(*columns, strict=True), start + 1):
                yield Record(number, dict(zip(names, cells, strict=True)))

    return Records(names, records())


def number_in(cell: str) -> float:
    """NaN unless the cell is plainly one number, with a decimal point or comma."""
    is_plain = _NUMBER.fullmatch(cell) and not _EITHER_COMMA.fullmatch(cell)
    return float(cell.replace(",", ".")) if is_plain else math.nan


def cell_text(value: object, is_null: bool = False) -> str:
    """A gap turns a pandas column of whole numbers into floats, so 3.0 is written as 3."""
    if is_null or value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, list):
        return " ".join(map(cell_text, value))
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _column_names(names: list[str], expected: set[str], place: str) -> list[str]:
    """Distinct names, less the nameless columns that a trailing separator leaves."""
    if len(names) > COLUMN_LIMIT:
        raise InputError(f"{place}: over the limit of {COLUMN_LIMIT:,} columns; keep fewer.")
    while names and not names[-1]:
        names.pop()
    columns: dict[str, None] = {}
    for position, column in enumerate(names, 1):
        if column in columns and name_key(column) in expected:
            raise InputError(f"{place}: two columns are called {column}; rename one.")
        columns[column if column and column not in columns else f"column {position}"] = None
    return list(columns)


def _records(
    rows: Iterator[tuple[int, list[str]]], columns: list[str], name: str
) -> Iterator[Record]:
    width, blank = len(columns), dict.fromkeys(columns, "")
    for line, cells in rows:
        if len(cells) > width and any(cells[width:]):
            raise InputError(
                f"{name}, line {line}: the row has {counted(len(cells), 'cell')} but the header"
                f" has {width}; name every column, and quote any cell that holds the separator."
            )
        row = dict(zip(columns, cells, strict=False))
        yield Record(line, _padded(row, blank) if len(row) < width else row)


def _padded(cells: dict[str, str], blank: dict[str, str]) -> Mapping[str, str]:
    """Short rows under a very wide header share their empty cells."""
    is_sparse = len(blank) - len(cells) > _MOST_BLANKS_COPIED
    return ChainMap(cells, blank) if is_sparse else blank | cells


def _json_table(rows: Iterator[tuple[int, dict[str, str]]]) -> Records:
    first = next(rows, None)
    if first is None:
        return Records([], iter(()))
    blank = dict.fromkeys(first[1], "")
    spellings = {name_key(column): column for column in blank}

    def completed(cells: dict[str, str]) -> Mapping[str, str]:
        if cells.keys() >= blank.keys():
            return cells
        respelled = {
            key if key in blank else spellings.get(name_key(key), key): cell
            for key, cell in cells.items()
        }
        return _padded(respelled, blank)

    records = (Record(line, completed(cells)) for line, cells in chain([first], rows))
    return Records(list(blank), records)


def _json_rows(
    lines: Iterator[str], name: str, start: int, expected: set[str], keep_empty: bool
) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield the line number and cells of each row. A bare string is a row with the column text."""
    scanner = _Scanner(lines, name, start)
    for value in scanner.values():
        for row in [value] if scanner.in_array else _unwrapped(value, expected):
            if isinstance(row, list):
                raise scanner.fault('a row is a list; write each as an object: {"text": "..."}')
            cells: dict[str, str] = {}
            try:
                _flatten({"text": row} if isinstance(row, str) else row or {}, "", cells, 1)
            except RecursionError as error:
                raise scanner.fault(_TOO_DEEP) from error
            except AttributeError as error:
                raise scanner.fault("a row is neither an object nor a string; mend it") from error
            if cells or keep_empty:
                yield scanner.line, cells


def _unwrapped(value: Any, expected: set[str]) -> list[Any]:
    """The rows of an envelope such as {"count": 2, "results": [{...}, {...}]}."""
    if isinstance(value, dict):
        lists = [k for k, v in value.items() if type(v) is list and v and type(v[0]) is dict]
        if len(lists) == 1:
            own = {name_key(key) for key in value if key != lists[0]}
            if not own or (lists[0] in _ENVELOPES and own.isdisjoint(expected - {"id"})):
                return list(value[lists[0]])
    return [value]


def _flatten(row: dict[str, Any], prefix: str, cells: dict[str, str], depth: int) -> None:
    """Name the members of inner objects outer.inner."""
    for key, value in row.items():
        if isinstance(value, str):
            cells[prefix + key] = value
        elif isinstance(value, dict) and depth < NESTING_LIMIT:
            _flatten(value, f"{prefix}{key}.", cells, depth + 1)
        else:
            cells[prefix + key] = _text(value, depth)


def _text(value: Any, depth: int) -> str:
    if isinstance(value, list | dict):
        if depth >= NESTING_LIMIT:
            raise RecursionError
        members = value.values() if isinstance(value, dict) else value
        return " ".join(_text(member, depth + 1) for member in members)
    if isinstance(value, bool):
        return json.dumps(value)
    return value or ""


class _Scanner:
    """Takes one value at a time from text that comes in lines, or in pieces of a long line."""

    def __init__(self, pieces: Iterator[str], name: str, line: int) -> None:
        self.line = line  # where the latest value starts
        self.in_array = False
        self._pieces, self._name = pieces, name
        self._text, self._position = "", 0

    def fault(self, problem: str, lines_on: int = 0) -> InputError:
        return InputError(f"{self._name}, line {self.line + lines_on}: {problem}.")

    def values(self) -> Iterator[Any]:
        while sign := self._next_sign():
            if sign == ("]" if self.in_array else "["):
                self.in_array = not self.in_array
                self._position += 1
            else:
                value, end = self._value()
                yield value
                self._advance(end)
        if self.in_array:
            raise self.fault(_CUT_OFF)

    def _next_sign(self) -> str:
        while True:
            gap = _BETWEEN_VALUES.match(self._text, self._position)
            self._advance(gap.end() if gap else self._position)
            if self._position < len(self._text):
                return self._text[self._position]
            self._text, self._position = next(self._pieces, ""), 0
            if not self._text:
                return ""

    def _advance(self, position: int) -> None:
        self.line += self._text.count("\n", self._position, position)
        self._position = position

    def _value(self) -> tuple[Any, int]:
        parsed = 0  # characters, over all attempts
        while True:
            try:
                return _DECODER.raw_decode(self._text, self._position)
            except RecursionError as error:
                raise self.fault(_TOO_DEEP) from error
            except json.JSONDecodeError as error:
                if error.pos < len(self._text) and not error.msg.startswith("Unterminated"):
                    problem = f"not valid JSON ({error.msg.lower()}); mend it"
                    # In JSON Lines, an unclosed row is only noticed once the next has begun.
                    row = self._text[self._position : error.pos + 1].partition("\n{")[0]
                    raise self.fault(problem, row.rstrip().count("\n")) from error
                size = len(self._text) - self._position
                parsed += size if size >= _SHORT_VALUE else 0
                # A brace in a string can make every line look like the last, so trust few of them.
                if not self._read_on(trust_braces=parsed <= 4 * size):
                    raise self.fault(_CUT_OFF) from error

    def _read_on(self, trust_braces: bool) -> bool:
        """Add text until the value may be whole, or has doubled, so that reparsing stays linear."""
        begun = self._text[self._position :]
        if len(begun) > TEXT_LIMIT:
            limit = in_bytes(TEXT_LIMIT)
            raise self.fault(f"a value is over the limit of {limit}; save it as JSON Lines")
        parts, added, unclosed = [begun], 0, begun.count("{") - begun.count("}")
        for piece in self._pieces:
            parts.append(piece)
            added += len(piece)
            was_open, unclosed = unclosed > 0, unclosed + piece.count("{") - piece.count("}")
            if added > len(begun) + _SHORT_VALUE or (trust_braces and was_open and unclosed <= 0):
                break
            if len(begun) < _SHORT_VALUE and "}" in piece:  # a brace in a string upsets the count
                break
        self._text, self._position = "".join(parts), 0
        return added > 0
