"""A network file's text, and errors that point into it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats
from topictool.core.errors import InputError
from topictool.core.streams import display_name, read_whole
from topictool.core.text import decode

MOST_MEGABYTES = 500
DEEPEST = 100  # levels of braces or of XML elements


class Source(NamedTuple):
    name: str
    text: str


class Place(NamedTuple):
    """An offset into a source. Its line is counted only if there is an error to report."""

    source: Source
    offset: int
    node: str = ""

    def about(self, node: str) -> Place:
        return Place(self.source, self.offset, node)

    def error(self, message: str) -> InputError:
        line = self.source.text.count("\n", 0, self.offset) + 1
        node = f", node {excerpt(self.node)}" if self.node else ""
        return InputError(f"{self.source.name}, line {line}{node}: {message}")


def read_source(path: Path | str) -> Source:
    name = display_name(path)
    text = decode(read_whole(path, MOST_MEGABYTES * 1_000_000, "a network"), name=name)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return Source(name, text.rstrip("\x1a"))  # DOS editors end a file with Ctrl-Z


def numbers(words: Sequence[str], place: Place) -> Floats:
    try:
        return np.fromiter(map(float, words), np.float64, len(words))
    except ValueError:
        word = next(word for word in words if not is_number(word))
        raise place.error(f"found '{excerpt(word)}' where a number should be.") from None


def is_number(word: str) -> bool:
    pattern = r"[-+]?(?:(?:\d++\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf(?:inity)?|nan)"
    return bool(re.fullmatch(pattern, word, re.ASCII | re.IGNORECASE))


def whole_number(word: str, place: Place, meaning: str) -> int:
    if not (word.isdecimal() and len(word) < 19):
        raise place.error(f"found '{excerpt(word)}' where {meaning} should be.")
    return int(word)


def excerpt(text: str) -> str:
    """The start of a text, short enough for a message."""
    text = " ".join(text[:200].split())
    return text if len(text) <= 60 else f"{text[:57]}..."
