"""Cutting long documents into passages."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

from topictool.sources.document import Document

_LONGEST_PARAGRAPH = 1000  # words
_LONGEST_UNBROKEN_TEXT = 250
_SHORTEST_CUT = 150

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # each kana or Han character counts as a word
_WORD = rf"(?:[{_UNSPACED}]|[^\s{_UNSPACED}]++)\s*+"
_SENTENCE_END = r"""[.!?…。！？।]["'”’)]*"""
_EMPTY_LINE = re.compile(r"\n\s*\n|\u2029")
_ENDS_PARAGRAPH = re.compile(rf"(?m)({_SENTENCE_END} *|^.{{100,}})\n")
# Some words, then the rest of their sentence if it ends soon enough.
_SENTENCES = re.compile(
    rf"(?:{_WORD}){{1,{_SHORTEST_CUT}}}+(?:(?s:.){{0,500}}?{_SENTENCE_END}(?:\s+|(?<=[。！？])|\Z))?"
)


def passages(
    documents: Iterable[Document], size: Literal["paragraphs"] | int
) -> Iterator[Document]:
    """Passage n of the document ID is ID#n. An empty document gives one empty passage."""
    cut = _paragraphs if size == "paragraphs" else _words(size).findall
    for document in documents:
        whole, done = document.text.strip().replace("\r\n", "\n").replace("\r", "\n"), 0
        for number, text in enumerate([*map(str.strip, cut(whole))] or [""], 1):
            start = whole.index(text, done)
            done, name = start + len(text), f"{document.id}#{number}"
            yield Document(name, text, document.columns, document.id, whole, start)


def _words(most: int) -> re.Pattern[str]:
    return re.compile(f"(?:{_WORD}){{1,{most}}}+")


def _paragraphs(text: str) -> Iterator[str]:
    """Cut at empty lines; failing those at lines that are not just wrapped, or at sentences."""
    if not _EMPTY_LINE.search(text):
        text = _ENDS_PARAGRAPH.sub("\\1\n\n", text)
    paragraphs = list(filter(None, map(str.strip, _EMPTY_LINE.split(text))))
    short = _words(_LONGEST_PARAGRAPH if len(paragraphs) > 1 else _LONGEST_UNBROKEN_TEXT)
    for paragraph in paragraphs:
        yield from [paragraph] if short.fullmatch(paragraph) else _SENTENCES.findall(paragraph)
