"""PDF, DOCX and XLSX, through the libraries of the `documents` extra."""

import csv
import datetime
import io
import logging
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from itertools import islice
from typing import Any
from zipfile import BadZipFile

from topictool.core.errors import InputError
from topictool.core.text import TEXT_LIMIT, too_large
from topictool.sources.archives import check_zip, seekable
from topictool.sources.kinds import File

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_SIGNS = {f"{_WORD}p": "\n\n", f"{_WORD}br": "\n", f"{_WORD}tab": "\t"}
_WORD_SIGNS[f"{_WORD}noBreakHyphen"] = "-"
# A text box is stored again for older programs, and moved text also where it was.
_WORD_COPIES = ("{*}Fallback", f"{_WORD}moveFrom")
_ROWS_AT_ONCE = 100
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-Fa-f])_")

logging.getLogger("pypdf").addHandler(logging.NullHandler())  # its notes on repairs may quote text


class _UnreadableError(InputError):
    """One such file does not stop the reading of a folder."""


def office_text(file: File, stream: io.BufferedReader, kind: str) -> str:
    text = io.StringIO(newline="")
    try:
        with _library_faults(file):
            for piece in (_pdf_pages if kind == "pdf" else _docx_runs)(file, stream):
                text.write(piece)
                if text.tell() > TEXT_LIMIT:
                    raise too_large(file.place)
    except _UnreadableError as error:
        if file.named:
            raise
        logging.getLogger(__name__).info(str(error))
        return ""
    return text.getvalue().strip()


def sheets(file: File, stream: io.BufferedReader) -> Iterator[tuple[File, Iterator[str]]]:
    """Each visible sheet as lines of TSV. The name of a sheet is added if there are several."""
    with _library_faults(file):
        load = _library("openpyxl", file).load_workbook
        book = load(_checked_zip(file, stream), read_only=True, data_only=True)
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    for sheet in visible:
        name = f"/{sheet.title}" if len(visible) > 1 else ""
        yield file._replace(id=file.id + name, place=file.place + name), _sheet_lines(file, sheet)


def _pdf_pages(file: File, stream: io.BufferedReader) -> Iterable[str]:
    pages = _library("pypdf", file).PdfReader(seekable(stream, file.place)).pages
    return (f"{page.extract_text()}\n\n" for page in pages)


def _docx_runs(file: File, stream: io.BufferedReader) -> Iterable[str]:
    """Walks the XML, as the library's list of paragraphs lacks tables and tracked insertions."""
    body = _library("docx", file).Document(_checked_zip(file, stream)).element.body
    for copy in list(body.iter(*_WORD_COPIES)):
        copy.clear()
    nodes = body.iter(f"{_WORD}t", *_WORD_SIGNS)
    return (_WORD_SIGNS.get(node.tag) or node.text or "" for node in nodes)


def _sheet_lines(file: File, sheet: Any) -> Iterator[str]:
    sheet.reset_dimensions()  # some programs state too small a size, which would lose rows
    rows = sheet.iter_rows(values_only=True)
    while True:
        with _library_faults(file):
            block = list(islice(rows, _ROWS_AT_ONCE))
        if not block:
            return
        width = max(map(len, block))  # the header is found by comparing the widths of rows
        for row in block:
            yield _as_line([*row, *[None] * (width - len(row))])


def _as_line(row: list[object]) -> str:
    line = io.StringIO()
    cells = map(_cell, row) if any(cell is not None for cell in row) else ()
    csv.writer(line, delimiter="\t", quoting=csv.QUOTE_ALL).writerow(cells)
    return line.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, str):  # Excel writes a control character as _x000D_
        return _ESCAPED_CONTROL.sub(lambda code: chr(int(code[1], 16)), value)
    is_date = isinstance(value, datetime.datetime) and value.time() == datetime.time()
    return str(value)[:10] if is_date else value


def _checked_zip(file: File, stream: io.BufferedReader) -> io.BufferedIOBase:
    content = seekable(stream, file.place)
    check_zip(content, file)
    return content


def _library(module: str, file: File) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"Reading {file.place} needs an extra; run: pip install 'topictool[documents]'"
        ) from error


@contextmanager
def _library_faults(file: File) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except MemoryError:
        raise
    except Exception as error:  # these libraries meet a damaged file with errors of any type
        if isinstance(error, InputError) and not isinstance(error.__cause__, BadZipFile):
            raise
        raise _UnreadableError(
            f"{file.place} is damaged or has a password; save a plain copy."
        ) from error
