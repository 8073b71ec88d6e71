"""Files that can be read as one text, but that are probably something else."""

import re
from collections import Counter

from topictool.core.errors import counted, listed

_LABEL = re.compile(r"(?m)^[ \t]{0,8}(%\w|\w[\w -]{0,24}(?=\s?[:=])|[A-Z]\w{1,3}(?= {1,3}- ))")
_SECOND_ELEMENT = re.compile(r"<[A-Za-z][^<>]*>\s*<([A-Za-z][\w:.-]*)[^<>]*>\s*<")
_LOOKED_AT = 200_000  # characters
_MANY_RECORDS, _MANY_FIELDS = 5, 3
_NOT_TERMS = re.compile(r"[A-Z,;:!?\"()\t\ufffd]|\.\s")
_FEWEST_LINES, _FEWEST_TERMS, _MOST_SUSPECTS = 3, 5, 20


def has_many_records(text: str, *, is_xml: bool) -> bool:
    """Whether the same few fields, or the same element, come again and again."""
    head = text[:_LOOKED_AT]
    if is_xml:
        found = _SECOND_ELEMENT.search(head)
        return bool(found) and head.count(f"</{found and found[1]}>") >= _MANY_RECORDS
    labels = Counter(_LABEL.findall(head))
    counts = sorted((count for count in labels.values() if count >= _MANY_RECORDS), reverse=True)
    return any(
        many - fewer <= 1 for many, fewer in zip(counts, counts[_MANY_FIELDS - 1 :], strict=False)
    )


class LinesOfTerms:
    """Notices the plain output of `tokenize` or `generate` among a folder's files."""

    def __init__(self) -> None:
        self._suspects: list[tuple[str, int, bool]] = []

    def look_at(self, name: str, text: str, is_whole: bool) -> None:
        """Of a file that is not whole, the start is enough to see that it has very many lines."""
        if len(self._suspects) > _MOST_SUSPECTS or _NOT_TERMS.search(text):
            return
        if len(lines := text.splitlines()[: None if is_whole else -1]) >= _FEWEST_LINES:
            lengths = {line.count(" ") + 1 for line in lines}
            is_even = len(lengths) == 1 and min(lengths) >= _FEWEST_TERMS
            self._suspects.append((name, len(lines), is_even or not is_whole))

    def remark(self, n_documents: int) -> str | None:
        """Such a file has a line for each document, or lines of one length."""
        others = n_documents - len(self._suspects)
        names = [
            name
            for name, lines, is_even in self._suspects
            if is_even or others <= lines < n_documents
        ]
        if not names or len(self._suspects) > min(_MOST_SUSPECTS, others):
            return None
        return (
            f"Read {counted(len(names), 'file')} that may be what `topictool tokenize` or"
            f" `generate` wrote ({listed(names, 3)}); if so, move or `exclude` it."
        )
