"""Which column is meant: by a name in any spelling, or by being the obvious text or id."""

import re
from collections.abc import Iterable, Mapping, Sequence

from topictool.core.delimited import name_key
from topictool.core.errors import listed

TEXT_NAMES = (
    *("text", "body", "content", "contents", "note", "notes", "abstract", "article"),
    *("message", "review", "tweet", "narrative", "transcript", "answer", "response"),
)
ID_NAMES = ("id", "docid", "documentid", "docno", "noteid", "pmid", "uid", "uuid", "filename")

_ID_ENDING = re.compile(r"(?:[\s_.-][Ii][Dd]|[a-z]I[Dd])$")
_DIGITS = re.compile(r"\d+")
_PROSE = 5  # words a cell, on average
_LONGEST_NAME = 4  # words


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


def obvious_text(columns: Sequence[str], sample: Sequence[Mapping[str, str]]) -> str | None:
    """The one column that is named like text and not outweighed, or the only one of prose."""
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


def choices(columns: Sequence[str], sample: Sequence[Mapping[str, str]]) -> str:
    """The columns for a message, unless they look like a row of data, which may be private."""
    if is_header(columns, sample):
        return f"its columns are {listed(columns, 30)}"
    return "its first row does not look like a header, so add one or use --lines"


def is_header(columns: Sequence[str], sample: Sequence[Mapping[str, str]]) -> bool:
    """False if a name is a sentence or is numbered like the cell below, and none is a usual one."""
    if named_like_text(columns) or obvious_id(columns):
        return True
    longest = _LONGEST_NAME if len(columns) > 1 else 1
    below = sample[0] if sample else {}
    return not any(
        (_words(name) > longest and not name.endswith("?"))
        or (_DIGITS.search(name) and _DIGITS.split(name) == _DIGITS.split(below.get(name, "")))
        for name in columns
    )


def _words(text: str) -> int:
    """About how many words there are, also in a script that has no spaces."""
    start = text[:2000]
    return max(len(start.split()), (len(start.encode(errors="replace")) - len(start)) // 6)
