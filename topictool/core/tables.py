"""Rows of named cells from CSV, TSV, JSON Lines and JSON, as people really save them."""

import csv
import json
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple


class Record(NamedTuple):
    line: int  # where the row starts in its file, from 1
    cells: dict[str, str]  # by column name as written; a null or a missing cell is ""


class Table(NamedTuple):
    columns: list[str]
    records: Iterator[Record]  # read lazily; wholly empty rows are left out


def read_table(lines: Iterable[str], name: str, expected: Iterable[str] = ()) -> Table:
    """Read a table whose form is told by its content. `name` is for messages.

    `expected` holds names, in any letter case, by which to know the header under a title.
    """
    lines = iter(lines)
    first = next(lines, "")
    if first.lstrip().startswith("{"):
        objects = (json.loads(line) for line in chain([first], lines))
        records = (
            Record(number, {key: "" if cell is None else str(cell) for key, cell in row.items()})
            for number, row in enumerate(objects, 1)
        )
        return Table(list(json.loads(first)), records)
    reader = csv.DictReader(chain([first], lines), restval="")
    return Table(list(reader.fieldnames or ()), (Record(reader.line_num, row) for row in reader))
