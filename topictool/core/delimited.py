"""CSV and its kin: which line is the header, what separates the cells, and where rows end."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice, pairwise, tee
from typing import NamedTuple

from topictool.core.errors import InputError, in_bytes
from topictool.core.text import TEXT_LIMIT

_ROWS_SEARCHED = 30
_CHARACTERS_SEARCHED = 200_000  # of each row
_ONE_COLUMN = "\x1f"  # a separator that text does not hold, so that its commas stay in the cell
_REMARK = re.compile(r'"?(?:#\s*\w|sep=.\s*$|```)')
_OPENS_QUOTE = re.compile(r'(?:^|[,;|\t]) *"')

csv.field_size_limit(TEXT_LIMIT)


class Heading(NamedTuple):
    """One of a file's first rows, as a candidate for its header."""

    known: int  # cells that are expected names
    width: int  # filled cells; the first always counts, as an index column has no name
    separator: str
    line: int
    text: str


def name_key(name: str) -> str:
    """What a column's name has in common with other ways of typing it."""
    return re.sub(r"[\s_-]+", "", name.casefold())


def find_header(
    lines: Iterator[str], start: int, expected: set[str], keep_empty: bool
) -> tuple[Heading, Iterator[str]]:
    """The header, and the lines from it on. If it has an expected name, read only one row more."""
    lines, ahead = tee(lines)
    rows = islice(_headings(ahead, start, expected, keep_empty), _ROWS_SEARCHED)
    passed: list[Heading] = []
    for row, below in pairwise(chain(rows, [None])):
        assert row is not None
        if _is_named_header(row, passed, below):
            break
        passed.append(row)
    else:
        row = _header_by_shape(passed) if passed else Heading(0, 1, _ONE_COLUMN, start, "")
    return row, islice(lines, row.line - start, None)


def _is_named_header(row: Heading, above: list[Heading], below: Heading | None) -> bool:
    if below and below.known > row.known:
        return False
    if below and below.known and below.width > row.width == 1 and below.line > row.line + 1:
        return False  # a title such as "Notes", set off by an empty line
    # Below a row as wide as itself, one expected name is more likely a cell's value.
    return row.known > 1 or (row.known == 1 and all(title.width < row.width for title in above))


def _header_by_shape(rows: list[Heading]) -> Heading:
    """The first row that is wider than all above it, and as wide as most of those below it."""
    widest = 1
    for position, row in enumerate(rows):
        if row.width > widest:
            widest = row.width
            below = [_cells(other.text, row.separator) for other in rows[position + 1 :]]
            alike = sum(len(cells) == len(_cells(row.text, row.separator)) for cells in below)
            if below and _width(below[0]) <= row.width and alike >= 0.8 * len(below):
                return row
            is_set_off = below and rows[position + 1].line > row.line + 1
            if row.width > 2 and not is_set_off:  # too wide for a title
                break
    return rows[0]


def _headings(
    lines: Iterator[str], line: int, expected: set[str], keep_empty: bool
) -> Iterator[Heading]:
    blank = ' ",;|\t\r\n'
    for text in lines:
        spanned = 1
        if text.count('"') % 2 and _OPENS_QUOTE.search(text):
            for more in islice(lines, 1000):
                text, spanned = text + more, spanned + 1
                if more.count('"') % 2 or len(text) > _CHARACTERS_SEARCHED:
                    break
        if text.strip(blank):
            row = _heading(text[:_CHARACTERS_SEARCHED], line, expected)
            if row.known or not _REMARK.match(text):
                yield row
                if keep_empty:  # so that an empty row in a pipe is enough to settle the header
                    blank = " \r\n"
        line += spanned


def _heading(text: str, line: int, expected: set[str]) -> Heading:
    readings = []
    for separator in "\t,;|":
        cells = _cells(text, separator)
        if len(cells) > 1:
            known = len(expected.intersection(map(name_key, cells)))
            readings.append(Heading(known, _width(cells), separator, line, text))
    if not readings:
        known = name_key(text.strip().strip('"')) in expected
        return Heading(known, 1, _ONE_COLUMN, line, text)
    return max(readings, key=lambda row: (row.known, row.separator == "\t", row.width))


def _cells(text: str, separator: str) -> list[str]:
    flat = text.replace("\r", " ").replace("\n", " ")
    return [cell.strip() for cell in next(_reader([flat], separator, strict=False))]


def _width(cells: list[str]) -> int:
    return 1 + sum(map(bool, cells[1:]))


def _reader(lines: Iterator[str] | list[str], separator: str, strict: bool) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def split_rows(
    lines: Iterator[str], name: str, line: int, separator: str, keep_empty: bool
) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and trimmed cells of each row that is not empty, or is kept."""
    returned: deque[str] = deque()  # lines that a stray quote had drawn into its row

    def next_line() -> str | None:
        return returned.popleft() if returned else next(lines, None)

    def row_lines(taken: list[str]) -> Iterator[str]:
        yield _without_space_after_quote(taken[0])
        if returned:  # a quote left open here would run into the same fault again
            return
        for more in lines:
            taken.append(more)
            yield _without_space_after_quote(more)

    width = 0  # of the header
    for text in iter(next_line, None):
        taken = [text]
        if '"' not in text:
            cells = [] if text.strip() == "```" else text.split(separator)
        else:
            try:
                cells = next(_reader(row_lines(taken), separator, strict=True))
                if separator == "\t" and _are_whole_rows(taken, width):
                    raise csv.Error("the quotes of two rows happen to pair up")
            except csv.Error as error:
                cells = _loosely_quoted(text, separator, error, f"{name}, line {line}")
                returned.extendleft(reversed(taken[1:]))
                del taken[1:]
        cells, is_quoted = list(map(str.strip, cells)), text.startswith('""')
        is_empty_cell = is_quoted and width == 1  # one column has no other way to write it
        is_empty_row = width > 0 and (is_quoted or len(cells) > 1)
        if any(cells) or is_empty_cell or (keep_empty and is_empty_row):
            width = width or len(cells)
            yield line, cells
        line += len(taken)


def _are_whole_rows(lines: list[str], width: int) -> bool:
    shapes = {0 if line.startswith("\t") else line.count("\t") + 1 for line in lines}
    return len(lines) > 1 and shapes == {width}


def _without_space_after_quote(text: str) -> str:
    trimmed = text.rstrip(" \r\n")
    return trimmed + text[len(trimmed) :].lstrip(" ") if trimmed.endswith('"') else text


def _loosely_quoted(text: str, separator: str, error: csv.Error, place: str) -> list[str]:
    """The cells of a line whose quotes break CSV's rules, if it has only one reading."""
    if "field limit" in str(error):
        raise InputError(
            f"{place}: a cell is over the limit of {in_bytes(TEXT_LIMIT)}; look for an open quote."
        ) from error
    if separator == "\t":  # many programs write TSV with no quoting, so its quotes are text
        return text.split(separator)
    if text.count('"') % 2 == 0:
        return _cells(text, separator)
    raise InputError(
        f"{place}: a quoted cell is not closed; close it, and double any quote inside it."
    ) from error
