"""PDF, DOCX and XLSX. The first and the last need the libraries of the `documents` extra."""

import io
import logging
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from itertools import islice
from typing import Any
from zipfile import BadZipFile, ZipFile

from topictool.core.errors import InputError, Names
from topictool.core.text import TEXT_LIMIT, too_large
from topictool.sources.archives import check_zip, seekable
from topictool.sources.kinds import File
from topictool.sources.word import word_pieces
from topictool.sources.workbooks import as_lines, completed

_ROWS_AT_ONCE = 100
_STEP = 1 << 20  # bytes
_NO_VALUE = re.compile(rb't="e"|</f>(?:</c>|<v ?/>|<v></v>)')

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


def sheets(
    file: File, stream: io.BufferedReader, gaps: Names
) -> Iterator[tuple[File, Iterator[str]]]:
    """Each visible sheet as lines of TSV. The name of a sheet is added if there are several.

    `gaps` is told of the cells that have an error, or a formula with no value.
    """
    with _library_faults(file):
        load, content = _library("openpyxl", file).load_workbook, _checked_zip(file, stream)
        book = load(content, read_only=True, data_only=True)
        formulas = load(content, read_only=True) if _lacks_values(content) else None
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    for sheet in visible:
        name = f"/{sheet.title}" if len(visible) > 1 else ""
        part = file._replace(id=file.id + name, place=file.place + name)
        yield part, _sheet_lines(part, sheet, formulas and formulas[sheet.title], gaps)


def _pdf_pages(file: File, stream: io.BufferedReader) -> Iterable[str]:
    pages = _library("pypdf", file).PdfReader(seekable(stream, file.place)).pages
    return (f"{page.extract_text()}\n\n" for page in pages)


def _docx_runs(file: File, stream: io.BufferedReader) -> Iterable[str]:
    return word_pieces(_checked_zip(file, stream))


def _lacks_values(content: io.BufferedIOBase) -> bool:
    """Whether any cell may be an error or an uncalculated formula, which doubles the work."""
    with ZipFile(content) as book:
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, book.namelist()):
            with book.open(name) as sheet:
                tail = b""
                while block := sheet.read(_STEP):
                    if _NO_VALUE.search(tail + block):
                        return True
                    tail = block[-30:]
    return False


def _sheet_lines(file: File, sheet: Any, formulas: Any, gaps: Names) -> Iterator[str]:
    for each in filter(None, (sheet, formulas)):
        each.reset_dimensions()  # some programs state too small a size, which would lose rows
    rows = sheet.iter_rows(values_only=not formulas)
    if formulas:
        fill = partial(completed, on_gap=lambda cell: gaps.add(f"{file.id} {cell}"))
        rows = map(fill, rows, formulas.iter_rows(values_only=True), strict=True)
    while True:
        with _library_faults(file):
            block = list(islice(rows, _ROWS_AT_ONCE))
        if not block:
            return
        yield from as_lines(block)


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
