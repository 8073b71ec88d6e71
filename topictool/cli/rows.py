"""Results on stdout: an aligned table for people, or TSV, CSV and JSON Lines for programs."""

import json
import math
import re
import sys
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from topictool.core.escaping import guarded, printable

if TYPE_CHECKING:
    from topictool.core.arrays import Floats

type Cell = str | int | float | list[float] | Floats | list[str] | None
type Row = Sequence[Cell]

SEPARATORS = {"csv": ",", "tsv": "\t"}

_BAR_WIDTH = 20
_ROWS_PER_WRITE, _CELLS_PER_WRITE = 4096, 1 << 19
_NEEDS_QUOTES = re.compile('[,"\n]')


class RowWriter:
    """Writes batches of rows as they come.

    Columns named in `bars` are probabilities, drawn as bars in a table. A column named in `spread`
    holds a row of numbers: an array in JSON Lines, and otherwise one column for each name given.
    """

    def __init__(
        self,
        columns: Sequence[str],
        output_format: str,
        *,
        bars: Collection[str] = (),
        spread: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self._columns, self._format, self._bars = columns, output_format, bars
        self._spread = spread or {}
        self._header = [name for column in columns for name in self._spread.get(column, [column])]
        self._widths = [0] * len(self._header)
        self._separator = SEPARATORS.get(output_format, "")
        self._started = False

    def write(self, rows: Sequence[Row]) -> None:
        if self._format == "table":
            lines = self._table_lines(rows)
        elif self._format == "jsonl":
            keys = (json.dumps(column).replace("%", "%%") for column in self._columns)
            template = "{" + ", ".join(f"{key}: %s" for key in keys) + "}"
            lines = [template % fields for fields in self._fields(rows)]
        else:
            header = (delimited_field(name, self._format) for name in self._header)
            lines = [] if self._started else [self._separator.join(header)]
            lines += map(self._separator.join, self._fields(rows))
        self._started = True
        sys.stdout.write("\n".join([*lines, ""]))
        sys.stdout.flush()

    def _fields(self, rows: Sequence[Row]) -> Iterable[tuple[str, ...]]:
        """Each row's cells as text, which is made a column at a time."""
        columns = map(self._column_fields, self._columns, zip(*rows, strict=True), strict=False)
        return zip(*columns, strict=True)

    def _column_fields(self, column: str, cells: Sequence[Any]) -> list[str]:
        is_json = self._format == "jsonl"
        if column not in self._spread:
            return [_json_field(c) if is_json else delimited_field(c, self._format) for c in cells]
        from topictool.core.numbers import written_rows

        given = [cell for cell in cells if cell is not None]
        texts = iter(written_rows(given, self._separator or ", "))
        if is_json:
            return ["null" if cell is None else f"[{next(texts)}]" for cell in cells]
        blank = self._separator * (len(self._spread[column]) - 1)
        return [blank if cell is None else next(texts) for cell in cells]

    def _table_lines(self, rows: Sequence[Row]) -> list[str]:
        flat = [self._flattened(row) for row in rows]
        texts = [] if self._started else [[printable(name) for name in self._header]]
        texts += [list(map(self._table_cell, self._header, row, strict=True)) for row in flat]
        for index, name in enumerate(self._header):
            width = max([self._widths[index], *(_width(row[index]) for row in texts)])
            self._widths[index] = width
            numeric = name not in self._bars and any(
                isinstance(row[index], int | float) for row in flat
            )
            for row in texts:
                padding = " " * (width - _width(row[index]))
                row[index] = padding + row[index] if numeric else row[index] + padding
        return ["  ".join(row).rstrip() for row in texts]

    def _flattened(self, row: Sequence[Any]) -> list[Cell]:
        cells: list[Cell] = []
        for column, cell in zip(self._columns, row, strict=True):
            if column in self._spread:
                cells += [None] * len(self._spread[column]) if cell is None else map(float, cell)
            else:
                cells.append(cell)
        return cells

    def _table_cell(self, column: str, cell: Cell) -> str:
        if isinstance(cell, float):
            return f"{_rounded(cell)} {bar(cell)}" if column in self._bars else _rounded(cell)
        return str(cell) if isinstance(cell, int) else _text(cell)


def write_rows(
    columns: Sequence[str],
    rows: Iterable[Row],
    output_format: str,
    *,
    bars: Collection[str] = (),
    spread: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """Write all the rows of a result. Use a RowWriter to show each batch while input is awaited."""
    writer, remaining = RowWriter(columns, output_format, bars=bars, spread=spread), iter(rows)
    size = min(_ROWS_PER_WRITE, _CELLS_PER_WRITE // (1 + sum(map(len, (spread or {}).values()))))
    writer.write(list(islice(remaining, size)))
    while batch := list(islice(remaining, size)):
        writer.write(batch)


def delimited_field(cell: Cell, output_format: str) -> str:
    """A cell as CSV or TSV. In TSV a row is one line, so there line breaks are spelt out."""
    if isinstance(cell, int | float):
        return f"{cell:.10g}" if isinstance(cell, float) else str(cell)
    is_csv = output_format == "csv"
    if is_csv and isinstance(cell, str) and "\n" in cell:
        text = guarded("\n".join(map(printable, re.split(r"\r?\n", cell))))
    else:
        text = guarded(_text(cell))
    # Spreadsheets take the quotes off a TSV cell too, and would run what is inside.
    needs_quotes = _NEEDS_QUOTES.search(text) if is_csv else text.lstrip().startswith('"')
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text


def _json_field(cell: Cell) -> str:
    return "null" if isinstance(cell, float) and not math.isfinite(cell) else json.dumps(cell)


def bar(share: float) -> str:
    whole, eighths = divmod(round(min(max(0.0, share), 1.0) * _BAR_WIDTH * 8), 8)
    return "█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip()


def _rounded(number: float) -> str:
    """Four decimals, but a tiny number never passes for zero."""
    if 0 < abs(number) < 0.00005:
        return f"{number:.1e}"
    return f"{number:.4f}" if abs(number) < 1000 else f"{number:.1f}"


def _text(cell: str | Iterable[object] | None) -> str:
    return printable(cell if isinstance(cell, str) else " ".join(map(str, cell or ())))


def _width(text: str) -> int:
    """Terminal columns: none for a combining mark, two for a wide character."""
    if text.isascii():
        return len(text)
    spacing = (char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing)
