"""The cells of an Excel sheet as lines of TSV, as the spreadsheet would show them."""

import csv
import datetime
import io
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-Fa-f])_")
_JOINED = re.compile(r"=(?:(?:_xlfn\.)?CONCAT(?:ENATE)?\((.*)\)|(.*))", re.DOTALL)
_OPERAND = re.compile(r'\s*(?:"((?:[^"]|"")*+)"|\$?([A-Z]{1,3})\$?(\d+))\s*(?:[&,]|\Z)')
_TYPED_TEXT = re.compile(r"=[-+\s]*([^()!$]*[^\W\d_] +[^\W\d_][^()!$]*)")


def as_lines(rows: Sequence[Sequence[object]]) -> Iterator[str]:
    width = max(map(len, rows))  # the header is found by comparing the widths of rows
    for row in rows:
        line, is_filled = io.StringIO(), any(cell is not None for cell in row)
        cells = [*map(_shown, row), *[None] * (width - len(row))] if is_filled else []
        csv.writer(line, delimiter="\t", quoting=csv.QUOTE_ALL).writerow(cells)
        yield line.getvalue()


def completed(
    cells: Sequence[Any], formulas: Sequence[object], on_gap: Callable[[str], None]
) -> list[object]:
    """A row's values, where a formula that has none is worked out if it only joins its row's text.

    An answer that starts with - or + is taken for a formula by Excel, and is its own text.
    """
    values = [None if cell.data_type == "e" else cell.value for cell in cells]
    for column, (cell, formula) in enumerate(zip(cells, formulas, strict=False)):
        is_failed = cell.data_type == "e"
        is_formula = isinstance(formula, str) and formula.startswith("=")
        if is_formula and is_failed and (typed := _TYPED_TEXT.fullmatch(str(formula))):
            values[column] = typed[1]
        elif is_formula and cell.value is None and cell.data_type != "str":
            values[column] = _joined(str(formula), values, cell.row)
        if values[column] is None and (is_failed or (is_formula and cell.data_type != "str")):
            on_gap(cell.coordinate)
    return values


def _joined(formula: str, values: Sequence[object], row: int) -> str | None:
    from openpyxl.utils import column_index_from_string

    found = _JOINED.fullmatch(formula)
    operands, pieces, at = (found[1] or found[2] or "") if found else "", [], 0
    while at < len(operands):
        if not (operand := _OPERAND.match(operands, at)) or int(operand[3] or row) != row:
            return None
        if operand[2]:
            column = column_index_from_string(operand[2])
            pieces += [
                str(_shown(value)) for value in values[column - 1 : column] if value is not None
            ]
        else:
            pieces.append(operand[1].replace('""', '"'))
        at = operand.end()
    return "".join(pieces)[:32_767]


def _shown(value: object) -> object:
    if isinstance(value, str):  # Excel writes a control character as _x000D_
        return _ESCAPED_CONTROL.sub(lambda code: chr(int(code[1], 16)), value)
    is_date = isinstance(value, datetime.datetime) and value.time() == datetime.time()
    return str(value)[:10] if is_date else value
