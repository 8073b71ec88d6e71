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

SAMPLE_ROWS = 100  # in which a column is looked for, when the header does not settle it

type Sample = Sequence[Mapping[str, str]]  # a table's first rows

_USUAL_NAME = re.compile(
    r"(?:first|last|full|user|chief|presenting)?(?:name|date|time|timestamp|year|title|author|label"
    r"|category|comment|complaint|description|summary|question|feedback|sentence|document|doc|post"
    r"|headline|speech|speaker|subject|patient|respondent|participant|file|url|age|sex|gender)s?"
)
_FILE_COLUMNS = ("file", "filename", "path", "filepath")
_FILE_NAME = re.compile(r"(?!\w+://).*\.(?:txt|md|html?|xml|pdf|docx)", re.IGNORECASE)
_ID_ENDING = re.compile(r"(?:[\s_.-][Ii][Dd]|[a-z]I[Dd])$")
_SERIAL_NAME = re.compile(r"respondent|participant|.*(?:#|\bno\.?|\bnr\.?|\bnumber)", re.I)
_QUESTION_NUMBER = re.compile(r"[A-Za-z]{0,2}\d+(?:[._]\d+)*[a-z]?(?=[.:)]?\s)")
# What people and programs put in a cell for want of an answer.
_NO_ANSWER = re.compile(
    r"\W*+(?:n[/.]?a|nan|nil|null|none|nothing|not applicable|no (?:comment|answer|response)s?)\W*",
    re.IGNORECASE,
)
_DIGITS = re.compile(r"\d+")
_PROSE = 5  # words a cell, on average
_LONGEST_NAME = 4  # words
_CATEGORY = 5  # rows with the same value


def find_column(name: str, columns: Sequence[str]) -> str | None:
    """The column of this name in any spelling, or the only question with this number."""
    if name in columns:
        return name
    key = name_key(name)
    if same := next((column for column in columns if name_key(column) == key), None):
        return same
    numbered = [c for c in columns if (n := _QUESTION_NUMBER.match(c)) and name_key(n[0]) == key]
    return numbered[0] if len(numbered) == 1 else None


def first_column(names: Iterable[str], columns: Sequence[str]) -> str | None:
    return next(filter(None, (find_column(name, columns) for name in names)), None)


def obvious_id(columns: Sequence[str]) -> str | None:
    """A column with a usual name, or the only one called something like visit_id."""
    alike = list(filter(_ID_ENDING.search, columns))
    return first_column(ID_NAMES, columns) or (alike[0] if len(alike) == 1 else None)


def serial_number(columns: Sequence[str], sample: Sample) -> str | None:
    """The first column, if it is called something like "Visit #" and no value comes twice."""
    first = columns[0]
    is_unique = len(set(_filled(first, sample))) == len(sample) > 1
    is_serial = is_unique and _SERIAL_NAME.fullmatch(first) and _holds_codes(first, sample)
    return first if is_serial else None


def is_no_answer(cell: str) -> bool:
    return _NO_ANSWER.fullmatch(cell) is not None


def named_like_text(columns: Sequence[str]) -> list[str]:
    return [c for c in columns if name_key(c) in TEXT_NAMES or name_key(c).endswith("text")]


def likely_texts(columns: Sequence[str], sample: Sample) -> list[str]:
    """The columns that may be the text. It is obvious if there is just one."""
    worded = [column for column in columns if not _holds_codes(column, sample)]
    if len(worded) == 1 and (worded[0].endswith("?") or has_phrases(worded[0], sample)):
        return worded
    if len(columns) < 2:
        return list(columns)
    per_row = {c: _mean_words([row.get(c, "") for row in sample]) for c in columns}
    most, named = max(per_row.values()), named_like_text(columns)
    if len(named) == 1 and 3 * per_row[named[0]] >= most:
        return named
    phrased = [column for column in worded if has_phrases(column, sample)]
    weighty = {column for column in phrased if per_row[column] >= min(_PROSE, most / 2)}
    prose = {column for column in phrased if _mean_words(_filled(column, sample)) >= _PROSE}
    if prose and most < _PROSE:  # a question that few answer weighs less than dates or choices
        weighty = prose | {column for column in weighty if not _holds_choices(column, sample)}
    elif most < 2 or all(per_row[column] < most for column in weighty):  # labels or numbers
        return []
    return [column for column in columns if column in weighty]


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
    if all(name.endswith("?") for name in set(columns).difference(short)):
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


def _holds_choices(column: str, sample: Sample) -> bool:
    cells = _filled(column, sample)
    return len(cells) >= _CATEGORY * len(set(cells))


def _mean_words(cells: Sequence[str]) -> float:
    return sum(map(_words, cells)) / max(len(cells), 1)


def _filled(column: str, sample: Sample) -> list[str]:
    return [row[column] for row in sample if row.get(column)]


def _words(text: str) -> int:
    """About how many words there are, also in a script that has no spaces."""
    start = text[:2000]
    return max(len(start.split()), (len(start.encode(errors="replace")) - len(start)) // 6)
