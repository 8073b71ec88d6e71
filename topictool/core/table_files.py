"""A Table as a file, in the format that the file's name ends in."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, BinaryIO, NamedTuple

from topictool.core.errors import InputError
from topictool.core.outputs import Output, format_suffix
from topictool.core.table import Table

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767
MAKER = "topictool"  # in a workbook's or a Parquet file's properties

_TEXT_FORMATS = {".csv": "csv", ".jsonl": "jsonl"}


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


def parquet_library() -> Any:
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise InputError("Parquet needs an extra; run: pip install 'topictool[parquet]'") from error
    return pyarrow


def _write_sheet(book: Any, sheet: Sheet) -> None:
    page, header = book.add_worksheet(sheet.name), sheet.table.header
    heading = book.add_format({"bold": True, "bottom": 1})
    percentage = book.add_format({"num_format": "0.0%"})
    for column, name in enumerate(header):
        style = percentage if name in sheet.percentages else None
        page.set_column(column, column, sheet.widths.get(name, 14), style)
        page.write_string(0, column, name, heading)
    row = 0
    for row, cells in enumerate(sheet.table.rows(), 1):
        for column, cell in enumerate(cells):
            if isinstance(cell, str):
                page.write_string(row, column, _valid(cell))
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
    if writer:
        writer.close()


def _valid[Cell](cell: Cell) -> Cell | str:
    """The name of a file may hold bytes that are no text."""
    is_odd = isinstance(cell, str) and not cell.isascii()
    return str(cell).encode(errors="backslashreplace").decode() if is_odd else cell
