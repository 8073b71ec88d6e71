"""A network file as text or as XML elements, and errors that point into it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike, fspath
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats
from topictool.core.errors import InputError
from topictool.core.streams import display_name, read_whole
from topictool.core.text import decode

MOST_MEGABYTES = 500
DEEPEST = 100  # levels of braces or of XML elements

# All that precedes the root is dropped unread. Old files have declarations there that are not
# well formed, and without a DTD there is no entity to fetch or to expand.
_PROLOGUE = re.compile(
    r"""(?:[^<]++|<!--.*?(?:-->|\Z)|<\?[^>]*+>|<!(?:"[^"]*+"|'[^']*+'|[^<>"'])*+)*+""", re.DOTALL
)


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


def read_source(given: PathLike[str] | str) -> Source:
    name = display_name(path := fspath(given))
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


@dataclass(slots=True)
class Element:
    """Tags and attribute names are in lower case, and tags have no namespace prefix."""

    tag: str
    attributes: dict[str, str]
    place: Place
    children: list[Element] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

    def all(self, *tags: str) -> list[Element]:
        return [child for child in self.children if child.tag in tags]

    def texts(self, *tags: str) -> list[str]:
        return [child.text for child in self.all(*tags)]

    def text_of(self, tag: str) -> str:
        return " ".join(self.texts(tag))


def parse_xml(source: Source) -> Element:
    """The root element."""
    from xml.parsers import expat

    data = _PROLOGUE.sub(lambda match: "\n" * match[0].count("\n"), source.text, count=1).encode()
    source = Source(source.name, data.decode("latin-1"))  # expat counts offsets in bytes
    parser = expat.ParserCreate("utf-8")
    open_elements = [Element("", {}, Place(source, 0))]

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = Element(
            tag.rpartition(":")[2].lower(),
            {name.lower(): value for name, value in attributes.items()},
            Place(source, parser.CurrentByteIndex),
        )
        if len(open_elements) > DEEPEST:
            raise element.place.error(f"elements are nested over {DEEPEST} deep; close them.")
        open_elements[-1].children.append(element)
        open_elements.append(element)

    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_elements.pop()
    parser.CharacterDataHandler = lambda text: open_elements[-1].pieces.append(text)
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        place = Place(source, parser.ErrorByteIndex)
        if cause == expat.errors.XML_ERROR_UNDEFINED_ENTITY:
            raise place.error("entities are never expanded; write this one's text out.") from None
        raise place.error(f"the XML is cut off or faulty ({cause}); mend it there.") from None
    return open_elements[0].children[0]
