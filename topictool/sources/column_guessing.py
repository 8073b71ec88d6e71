"""Every guess about users' tables: whether there is a header, and which column is meant."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from topictool.core.delimited import find_header, name_key
from topictool.core.records import MISSING
from topictool.core.text import glimpse

type Sample = Sequence[Mapping[str, str]]  # a table's first rows

SAMPLE_ROWS = 100

# Names of columns, as name_key spells them.
TEXT_NAMES = (
    *("text", "body", "content", "contents", "note", "notes", "abstract", "article"),
    *("message", "review", "tweet", "narrative", "transcript", "answer", "response"),
)
ID_NAMES = ("id", "docid", "documentid", "docno", "noteid", "pmid", "uid", "uuid", "filename")
_PATH_NAMES = ("file", "filename", "path", "filepath")
KEY_NAMES = (*_PATH_NAMES, "id", "docid", "document", "name")  # in a table of metadata
_USUAL_NAME = re.compile(
    r"(?:first|last|full|user|chief|presenting)?(?:name|date|time|timestamp|year|title|author|label"
    r"|category|comment|complaint|description|summary|question|feedback|sentence|document|doc|post"
    r"|headline|speech|speaker|subject|patient|respondent|participant|file|url|age|sex|gender)s?"
)

# Names of columns, as written.
QUALTRICS_ID = "ResponseId"
_ID_ENDING = re.compile(r"(?:[\s_.-][Ii][Dd]|[a-z]I[Dd])$")
_SERIAL_NAME = re.compile(r"respondent|participant|.*(?:#|\bno\.?|\bnr\.?|\bnumber)", re.I)
_QUESTION_NUMBER = re.compile(r"[A-Za-z]{0,2}\d+(?:[._]\d+)*[a-z]?(?=[.:)]?\s)")

_TWEET_COLUMNS = {"truncated", "id_str", "edit_history_tweet_ids", "note_tweet.text"}
_FULL_TWEETS = (
    *("retweeted_status.extended_tweet.full_text", "retweeted_status.full_text"),
    *("retweeted_status.text", "extended_tweet.full_text", "note_tweet.text", "full_text"),
)

# Names of files and sheets.
_ABOUT_THE_DATA = re.compile(
    r"(?:.*/)?(?:code.?book|(?:data.?)?dictionary|variables|read.?me|metadata|manifest)(?:\.\w+)*",
    re.IGNORECASE,
)

# Cells.
_SURVEY_SUBHEADINGS = {"Response ID", "ResponseID", "Open-Ended Response"}
_FILE_NAME = re.compile(r"(?!\w+://).*\.(?:txt|md|html?|xml|pdf|docx)", re.IGNORECASE)
_NO_ANSWERS = MISSING | {
    *("n.a", "nil", "null", "none", "nothing", "not applicable"),
    *("no comment", "no comments", "no answer", "no answers", "no response", "no responses"),
}
# One of those that are words, with any punctuation around it.
_NO_ANSWER = re.compile(
    rf"\W*+(?:{'|'.join(re.escape(cell) for cell in _NO_ANSWERS if cell[:1].isalpha())})\W*", re.I
)
_DIGITS = re.compile(r"\d+")

_PROSE = 5  # words a cell, on average
_LONGEST_NAME = 4  # words
_CATEGORY = 5  # rows with the same value
_WHOLE_FILE = 4096  # bytes; a head that is shorter than this is the whole file
_MANY_ROWS = 10  # too many for a note's list of findings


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


def fuller_texts(texts: Sequence[str], columns: Sequence[str]) -> Sequence[str]:
    """The columns that stand in for a tweet's text where that was cut short, the best first."""
    is_tweet = list(texts) == ["text"] and not _TWEET_COLUMNS.isdisjoint(columns)
    return _FULL_TWEETS if is_tweet else ()


def is_no_answer(cell: str) -> bool:
    return _NO_ANSWER.fullmatch(cell) is not None


def likely_texts(columns: Sequence[str], sample: Sample) -> list[str]:
    """The columns that may be the text. It is obvious if there is just one."""
    not_codes = [column for column in columns if not _holds_codes(column, sample)]
    if len(not_codes) == 1 and (not_codes[0].endswith("?") or _has_phrases(not_codes[0], sample)):
        return not_codes
    if len(columns) < 2:
        return list(columns)
    per_row = {c: _mean_words([row.get(c, "") for row in sample]) for c in columns}
    most, named = max(per_row.values()), _named_like_text(columns)
    if len(named) == 1 and 3 * per_row[named[0]] >= most:
        return named
    phrased = [column for column in not_codes if _has_phrases(column, sample)]
    wordy = {column for column in phrased if per_row[column] >= min(_PROSE, most / 2)}
    prose = {column for column in phrased if _mean_words(_filled(column, sample)) >= _PROSE}
    if prose and most < _PROSE:  # few answered it, so dates or choices have more words a row
        wordy = prose | {column for column in wordy if not _holds_choices(column, sample)}
    elif most < 2 or all(per_row[column] < most for column in wordy):  # labels or numbers
        return []
    return [column for column in columns if column in wordy]


def is_header(columns: Sequence[str], sample: Sample) -> bool:
    """True only on evidence: data taken for a header would be lost, and shown in errors."""
    rows = [row for row in sample if list(row) != list(row.values())]  # headers may be repeated
    short = [n for n in columns if _words(n) <= _LONGEST_NAME and n not in _filled(n, rows)]
    if _named_like_text(short) or obvious_id(short):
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


def candidates_in_a_folder(
    file_name: str, columns: Sequence[str], candidates: list[str], sample: Sample
) -> list[str]:
    """A table met in a folder may only describe the files around it, or hold labels and numbers."""
    first_cells = sample[0].values() if sample else ()
    lists_files = first_column(_PATH_NAMES, columns) or any(map(_FILE_NAME.fullmatch, first_cells))
    is_index = lists_files or _ABOUT_THE_DATA.fullmatch(file_name)
    if is_index or not any(_has_phrases(name, sample) for name in candidates):
        return _named_like_text(candidates)
    return candidates


def is_codebook(
    sheet_name: str, columns: Sequence[str], sample: Sample, others: Iterable[Sequence[str]]
) -> bool:
    """Whether a sheet is called one, or has among its cells the columns of one of the `others`."""
    cells = {cell for row in sample for cell in row.values()}.difference(columns)
    is_called_one = bool(_ABOUT_THE_DATA.fullmatch(sheet_name))
    return is_called_one or any(len(cells.intersection(other)) > 1 for other in others)


def extra_header_rows(first_two: Sample) -> int:
    """Qualtrics adds a row of questions and one of import ids; SurveyMonkey, kinds of answer."""
    if len(first_two) == 2 and any(c.startswith('{"ImportId"') for c in first_two[1].values()):
        return 2
    return int(bool(first_two) and not _SURVEY_SUBHEADINGS.isdisjoint(first_two[0].values()))


def is_tabbed_table(head: bytes, encoding: str | None) -> bool | None:
    """Whether a .txt file that starts with `head` is a table saved by Excel. None if unsure."""
    text = glimpse(head, encoding)

    def whole_rows(lines: Iterable[str]) -> list[list[str]]:
        rows = list(filter(None, csv.reader(lines, delimiter="\t")))
        return rows if len(head) < _WHOLE_FILE else rows[:-1]

    rows = whole_rows(io.StringIO(text, newline=""))
    if len(set(map(len, rows))) > 1 or not any(row[0] for row in rows[1:]):
        return False  # its tabs are stray, or only indent
    _, below_titles = find_header(io.StringIO(text, newline=""), 1, set(), keep_empty=False)
    names, *rows = whole_rows(below_titles) or rows
    if not any(names[1:]):
        return False
    sample = [dict(zip(names, row, strict=False)) for row in rows[:SAMPLE_ROWS]]
    n_texts = len(likely_texts(names, sample))
    if is_header(names, sample) and (n_texts == 1 or (n_texts and len(rows) >= _MANY_ROWS)):
        return True
    return None


def _named_like_text(columns: Sequence[str]) -> list[str]:
    return [c for c in columns if name_key(c) in TEXT_NAMES or name_key(c).endswith("text")]


def _has_phrases(column: str, sample: Sample) -> bool:
    return any(_words(cell) > 1 for cell in _filled(column, sample))


def _stands_apart(name: str, sample: Sample) -> bool:
    """A word above numbers, a question above answers, or a new value above a few categories."""
    cells = Counter(_filled(name, sample))
    if not cells or name in cells:
        return False
    if _holds_codes(name, sample):
        return not _DIGITS.search(name)
    if name.endswith("?"):
        return not any(cell.endswith("?") for cell in cells)
    return min(cells.values()) >= _CATEGORY and not _has_phrases(name, sample)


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
