"""Finding whole words and phrases in documents.

Texts and queries are both spelled with a space on each side of every word, so that a search is a
test for a substring. That is several times as fast as a regular expression.
"""

import re
import unicodedata
from collections.abc import Sequence
from heapq import merge
from itertools import islice

from topictool.text.languages import SCRIPTS
from topictool.web.excerpts import Marks

_MOST_MARKS = 2000

# Scripts in which a word need not end at a space: ours, then Lao, Tibetan, Burmese and Khmer.
_UNSPACED = "".join(SCRIPTS.values()) + "\u0e80-\u109f\u1780-\u17ff"
_ACCENTS = "".join(  # and the vowel signs of Indian scripts, which \w lacks too
    sign for sign in map(chr, range(0x300, 0xE00)) if unicodedata.category(sign).startswith("M")
)
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[{_ACCENTS}])"
_WITHIN_WORD = re.compile(rf"(?<={_LETTER}){_LETTER}")
_SET_APART = re.compile(rf"([{_UNSPACED}]+|[^\w\s{_ACCENTS}])")
_SET_APART_IN_ASCII = re.compile(r"([^0-9a-z\s])", re.ASCII)  # the same, and faster
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
_QUOTES = re.compile("[“”„«»「」『』＂]")
_PHRASE = re.compile(r'"([^"]+)"|([^\s"]+)')


def searchable(text: str) -> str:
    """Each sign of punctuation is a word of its own, and `_` is a space, as it is in a term."""
    text = text.casefold().replace("_", " ").replace("\u2019", "'")
    pieces = (_SET_APART_IN_ASCII if text.isascii() else _SET_APART).split(text)
    return f" {' '.join(' '.join(pieces).split())} "


def phrases_of(query: str) -> list[str]:
    """What a searchable text must hold. A last `*` stands for any ending."""
    phrases = []
    for typed in map("".join, _PHRASE.findall(_QUOTES.sub('"', query))):
        if words := searchable(typed.rstrip("*") or typed).strip():
            start = "" if _IS_UNSPACED(words[0]) else " "
            end = "" if _IS_UNSPACED(words[-1]) or typed.endswith("*") else " "
            phrases.append(start + words + end)
    return sorted(phrases, key=len, reverse=True)  # the longest rules out the most


def places_of(phrases: Sequence[str], text: str) -> Marks:
    """In the text as it was written."""

    def places(phrase: str) -> Marks:
        pattern = r"[\s_]*".join(map(re.escape, phrase.split())).replace("'", "['\u2019]")
        edges = 2 if phrase.endswith(" ") else 1
        spans = (match.span() for match in re.finditer(pattern, text, re.IGNORECASE))
        whole = (s for s in spans if not any(_WITHIN_WORD.match(text, at) for at in s[:edges]))
        return list(islice(whole, _MOST_MARKS))

    return list(merge(*map(places, phrases)))
