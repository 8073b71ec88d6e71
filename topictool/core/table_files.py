"""A Table as a file, in the format that the file's name ends in."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from typing import Any, BinaryIO, NamedTuple

from topictool.core.errors import InputError
from topictool.core.outputs import Output, format_suffix
from topictool.core.table import Table

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767
MAKER = "topictool"  # in a workbook's or a Parquet file's properties

_TEXT_FORMATS = {".csv": "csv", ".jsonl": "jsonl"}
_NUMBER = re.compile(r"(?!-0$)-?(0|[1-9]\d{0,10})(\.\d{1,20})?", re.ASCII)  # a longer one is an id
_EXCEL_DIGITS = 15
_DATE = re.compile(r"(?!1900)(19|[2-9]\d)\d\d-\d\d-\d\d(?P<time>[T ]\d\d:\d\d(:\d\d)?)?", re.ASCII)


class Sheet(NamedTuple):
    name: str
    table: Table
    widths: Mapping[str, int]  # of columns, in characters
    percentages: Sequence[str] = ()  # the columns that hold shares


def write_table(table: Table, output: Output) -> None:
    """As CSV, JSON Lines or Parquet, and otherwise as TSV."""
    suffix = format_suffix(output.path)
    with output.open() as file:
        if suffix == ".parquet":
            _write_parquet(table, file)
            return
        for text in table.chunks(_TEXT_FORMATS.get(suffix, "tsv")):
            file.write(text.encode(errors="backslashreplace"))


def write_workbook(sheets: Iterable[Sheet], output: Output) -> None:
    """Rows are streamed, and text is never taken for a formula, a link or a number."""
    from tempfile import TemporaryDirectory

    from xlsxwriter import Workbook

    with output.open() as file, TemporaryDirectory() as private:
        book = Workbook(file, {"constant_memory": True, "tmpdir": private, "use_zip64": True})
        book.set_properties({"author": MAKER})
        with book:
            for sheet in sheets:
                _write_sheet(book, sheet)


def as_value(cell: str) -> Decimal | date | str:
    """The number or ISO date that a text spells, if Excel can hold and show all of it."""
    if _NUMBER.fullmatch(cell) and len(Decimal(cell).as_tuple().digits) <= _EXCEL_DIGITS:
        return Decimal(cell)
    if found := _DATE.fullmatch(cell):
        with suppress(ValueError):
            return (datetime if found["time"] else date).fromisoformat(cell)
    return cell


def parquet_library() -> Any:
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise InputError("Parquet needs an extra; run: pip install 'topictool[parquet]'") from error
    return pyarrow


def _write_sheet(book: Any, sheet: Sheet) -> None:
    page, header = book.add_worksheet(sheet.name), sheet.table.header
    heading = book.add_format({"bold": True, "bottom": 1})
    shown_as = cache(lambda pattern: book.add_format({"num_format": pattern}))
    for column, name in enumerate(header):
        style = shown_as("0.0%") if name in sheet.percentages else None
        page.set_column(column, column, sheet.widths.get(name, 19), style)
        page.write_string(0, column, name, heading)
    row = 0
    for row, cells in enumerate(sheet.table.rows(), 1):
        for column, cell in enumerate(cells):
            if isinstance(cell, str):
                page.write_string(row, column, _valid(cell))
            elif isinstance(cell, Decimal):  # with as many decimals as it had
                pattern = f"0.{'0' * -int(cell.as_tuple().exponent)}".rstrip(".")
                page.write_number(row, column, float(cell), shown_as(pattern))
            elif isinstance(cell, date):
                time = " hh:mm:ss" if isinstance(cell, datetime) else ""
                page.write_datetime(row, column, cell, shown_as(f"yyyy-mm-dd{time}"))
            elif cell is not None:
                page.write_number(row, column, cell)
    page.freeze_panes(1, 0)
    page.autofilter(0, 0, row, len(header) - 1)


def _write_parquet(table: Table, file: BinaryIO) -> None:
    """A column whose first batch is empty is taken to be text."""
    arrow, writer = parquet_library(), None
    for columns in table.flat_batches():
        cells = (
            [_valid(cell) for cell in c] if isinstance(c, list) else c for c in columns.values()
        )
        batch = arrow.table([arrow.array(each, from_pandas=True) for each in cells], list(columns))
        if writer is None:
            fields = (f.with_type(arrow.string()) if f.type == "null" else f for f in batch.schema)
            writer = arrow.parquet.ParquetWriter(file, arrow.schema(fields, {"maker": MAKER}))
        writer.write_table(batch.cast(writer.schema))
    if writer is None:  # with no row, the columns have no type
        schema = arrow.schema(
            [(name, arrow.null()) for name in table.flat_header], {"maker": MAKER}
        )
        writer = arrow.parquet.ParquetWriter(file, schema)
    writer.close()


def _valid[Cell](cell: Cell) -> Cell | str:
    """The name of a file may hold bytes that are no text."""
    is_odd = isinstance(cell, str) and not cell.isascii()
    return str(cell).encode(errors="backslashreplace").decode() if is_odd else cell
