"""Rows of named cells from CSV, TSV, JSON Lines and JSON as people save them, or from a frame."""

import math
import re
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, dropwhile
from typing import Any, NamedTuple

from topictool.core.delimited import find_header, name_key, split_rows
from topictool.core.errors import InputError, counted
from topictool.core.json_rows import json_rows

COLUMN_LIMIT = 100_000
MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "nan"})  # in any column, in lower case

_MOST_BLANKS_COPIED = 2000
_FRAME_ROWS = 10_000  # turned into text at a time
_PREAMBLE = re.compile(r"\s*(?:$|```|//|# [^,;\t]*$)")  # a blank, a code fence or a comment
_JSON = re.compile(r'\s*(?:\{\s*(?:["}]|$)|\[\s*(?:[\[\]{"]|$))')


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
        return _json_table(json_rows(lines, name, start, keys, keep_empty))
    header, lines = find_header(lines, start, keys, keep_empty)
    rows = split_rows(lines, name, header.line, header.separator, keep_empty)
    line, names = next(rows, (start, []))
    columns = _column_names(names, keys, f"{name}, line {line}")
    return Records(columns, _records(rows, columns, name))


def is_frame(given: object) -> bool:
    """Whether it is a data frame, told without importing any library of them."""
    return hasattr(type(given), "columns") and hasattr(given, "head")


def frame_records(frame: Any) -> Records:
    """The rows of a pandas or Polars data frame, with each cell as a CSV file would have it."""
    import narwhals

    try:
        table = narwhals.from_native(frame, eager_only=True)
    except (TypeError, narwhals.exceptions.NarwhalsError) as error:
        cure = "give a collected pandas or Polars frame whose columns have distinct names"
        raise InputError(f"The data frame cannot be read; {cure}.") from error
    names = list(map(str, table.columns))

    def records() -> Iterator[Record]:
        for start in range(0, len(table), _FRAME_ROWS):
            columns = [
                map(_frame_cell, column.to_list(), column.is_null().to_list(), strict=True)
                for column in table[start : start + _FRAME_ROWS].iter_columns()
            ]
            for number, cells in enumerate(zip(*columns, strict=True), start + 1):
                yield Record(number, dict(zip(names, cells, strict=True)))

    return Records(names, records())


def _frame_cell(value: object, is_null: bool) -> str:
    """A gap turns a pandas column of whole numbers into floats, so 3.0 is written as 3."""
    if is_null or (isinstance(value, float) and math.isnan(value)):
        return ""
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
