"""MALLET's lines: a name, a label, and then the text."""

import re
from collections.abc import Iterable, Iterator, Sequence

from topictool.core.errors import InputError
from topictool.sources.document import Document
from topictool.sources.kinds import File

# Two tabs are taken as the separators, so that a name or label may hold spaces.
_LINE = re.compile(r"([^\t]+)\t([^\t]*)\t(.*)|\s*(\S+?),?\s+(\S+?),?(?:\s+|$)(.*)", re.DOTALL)


def mallet_documents(file: File, lines: Iterable[str], keep: Sequence[str]) -> Iterator[Document]:
    for name in keep:
        if name.lower() != "label":
            raise InputError(f"{file.place} has no column {name}; MALLET's lines have only label.")
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        found = _LINE.match(line.rstrip("\r\n"))
        if not found:
            raise InputError(f"{file.place}, line {number}: expected a name, a label and the text.")
        name, label, text = found.group(1, 2, 3) if found[1] else found.group(4, 5, 6)
        yield Document(name, text, dict.fromkeys(keep, label))
