"""Which column is meant: by a name in any spelling, or by being the obvious text or id."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from topictool.core.delimited import name_key

TEXT_NAMES = (
    *("text", "body", "content", "contents", "note", "notes", "abstract", "article"),
    *("message", "review", "tweet", "narrative", "transcript", "answer", "response"),
)
ID_NAMES = ("id", "docid", "documentid", "docno", "noteid", "pmid", "uid", "uuid", "filename")

Sample = Sequence[Mapping[str, str]]  # a table's first rows

_USUAL_NAME = re.compile(
    r"(?:first|last|full|user|chief|presenting)?(?:name|date|time|timestamp|year|title|author|label"
    r"|category|comment|complaint|description|summary|question|feedback|sentence|document|doc|post"
    r"|headline|speech|speaker|subject|patient|respondent|participant|file|url|age|sex|gender)s?"
)
_FILE_COLUMNS = ("file", "filename", "path", "filepath")
_FILE_NAME = re.compile(r"(?!\w+://).*\.(?:txt|md|html?|xml|pdf|docx)", re.IGNORECASE)
_ID_ENDING = re.compile(r"(?:[\s_.-][Ii][Dd]|[a-z]I[Dd])$")
_DIGITS = re.compile(r"\d+")
_PROSE = 5  # words a cell, on average
_LONGEST_NAME = 4  # words
_CATEGORY = 5  # rows with the same value


def find_column(name: str, columns: Sequence[str]) -> str | None:
    if name in columns:
        return name
    return next((column for column in columns if name_key(column) == name_key(name)), None)


def first_column(names: Iterable[str], columns: Sequence[str]) -> str | None:
    return next(filter(None, (find_column(name, columns) for name in names)), None)


def obvious_id(columns: Sequence[str]) -> str | None:
    """A column with a usual name, or the only one called something like visit_id."""
    alike = list(filter(_ID_ENDING.search, columns))
    return first_column(ID_NAMES, columns) or (alike[0] if len(alike) == 1 else None)


def named_like_text(columns: Sequence[str]) -> list[str]:
    return [c for c in columns if name_key(c) in TEXT_NAMES or name_key(c).endswith("text")]


def obvious_text(columns: Sequence[str], sample: Sample) -> str | None:
    """The one column that is named like text and not outweighed, or the only one of prose."""
    worded = [column for column in columns if not _holds_codes(column, sample)]
    if len(worded) == 1 and (worded[0].endswith("?") or has_phrases(worded[0], sample)):
        return worded[0]
    if not columns:
        return None
    words = {
        column: sum(_words(row.get(column, "")) for row in sample) / max(len(sample), 1)
        for column in columns
    }
    longest = max(columns, key=words.__getitem__)
    named = named_like_text(columns)
    if len(named) == 1 and 3 * words[named[0]] >= words[longest]:
        return named[0]
    prose = [column for column in columns if words[column] >= min(_PROSE, words[longest] / 2)]
    return longest if len(prose) == 1 and (words[longest] >= 2 or len(columns) == 1) else None


def has_phrases(column: str, sample: Sample) -> bool:
    return any(_words(cell) > 1 for cell in _filled(column, sample))


def lists_files(columns: Sequence[str], sample: Sample) -> bool:
    cells = sample[0].values() if sample else ()
    return bool(first_column(_FILE_COLUMNS, columns)) or any(map(_FILE_NAME.fullmatch, cells))


def is_header(columns: Sequence[str], sample: Sample) -> bool:
    """True only on evidence: a row of data taken for a header would be lost, and quoted."""
    rows = [row for row in sample if list(row) != list(row.values())]  # headers may be repeated
    short = [n for n in columns if _words(n) <= _LONGEST_NAME and n not in _filled(n, rows)]
    if named_like_text(short) or obvious_id(short):
        return True
    below = sample[0] if sample else {}
    if any(
        _DIGITS.search(name) and _DIGITS.split(name) == _DIGITS.split(below.get(name, ""))
        for name in columns
    ):
        return False
    usual = [name for name in short if _USUAL_NAME.fullmatch(name_key(name))]
    if all(name in short or name.endswith("?") for name in columns):
        return bool(usual) or any(_stands_apart(name, rows) for name in columns)
    return any(_stands_apart(name, rows) for name in usual)


def _stands_apart(name: str, sample: Sample) -> bool:
    """A word above numbers, a question above answers, or a stranger above a few categories."""
    cells = Counter(_filled(name, sample))
    if not cells or name in cells:
        return False
    if _holds_codes(name, sample):
        return not _DIGITS.search(name)
    if name.endswith("?"):
        return not any(cell.endswith("?") for cell in cells)
    return min(cells.values()) >= _CATEGORY and not has_phrases(name, sample)


def _holds_codes(column: str, sample: Sample) -> bool:
    """Whether the cells are numbers, dates or the like."""
    cells = [cell[:100] for cell in _filled(column, sample)]
    return bool(cells) and all(
        _DIGITS.search(cell) and 2 * sum(map(str.isdigit, cell)) >= sum(map(str.isalpha, cell))
        for cell in cells
    )


def _filled(column: str, sample: Sample) -> list[str]:
    return [row[column] for row in sample if row.get(column)]


def _words(text: str) -> int:
    """About how many words there are, also in a script that has no spaces."""
    start = text[:2000]
    return max(len(start.split()), (len(start.encode(errors="replace")) - len(start)) // 6)
