"""XML as a tree whose elements know their place in the file."""

import re
from dataclasses import dataclass, field
from xml.parsers import expat

from topictool.bn.formats.source import DEEPEST, Place, Source

# All that precedes the root is dropped unread. Old files have declarations there that are not
# well formed, and without a DTD there is no entity to fetch or to expand.
_PROLOGUE = re.compile(
    r"""(?:[^<]++|<!--.*?(?:-->|\Z)|<\?[^>]*+>|<!(?:"[^"]*+"|'[^']*+'|[^<>"'])*+)*+""", re.DOTALL
)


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


def parse(source: Source) -> Element:
    """The root element."""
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
