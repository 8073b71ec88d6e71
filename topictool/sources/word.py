"""The text of a Word document (ECMA-376), in its transitional or its strict form."""

import io
import posixpath
from collections.abc import Iterator
from xml.etree.ElementTree import Element, parse
from zipfile import ZipFile

_SIGNS = {"p": "\n\n", "br": "\n", "cr": "\n", "tab": "\t", "ptab": "\t", "noBreakHyphen": "-"}
# A text box is stored again for older programs, and moved text also where it was.
_UNSEEN = {"Fallback", "moveFrom", "del", "pPr", "rPr"}


def word_pieces(content: io.BufferedIOBase) -> Iterator[str]:
    """The body as if its tracked changes were accepted, and then the notes."""
    with ZipFile(content) as package:
        (main,) = _related(package, "", "officeDocument")
        notes = (*_related(package, main, "footnotes"), *_related(package, main, "endnotes"))
        for name in (main, *notes):
            with package.open(name) as part:
                yield from _pieces(parse(part).getroot())


def _related(package: ZipFile, part: str, relation: str) -> list[str]:
    folder, name = posixpath.split(part)
    if (listing := posixpath.join(folder, "_rels", f"{name}.rels")) not in package.namelist():
        return []
    with package.open(listing) as links:
        targets = (
            link.attrib["Target"]
            for link in parse(links).getroot()
            if link.attrib["Type"].endswith(f"/{relation}")
        )
        return [
            posixpath.normpath(posixpath.join(folder, target)).lstrip("/") for target in targets
        ]


def _pieces(root: Element) -> Iterator[str]:
    waiting = [root]
    while waiting:
        element = waiting.pop()
        name = element.tag.rpartition("}")[2]
        if name not in _UNSEEN and not (name == "r" and _is_hidden(element)):
            yield (element.text or "") if name == "t" else _SIGNS.get(name, "")
            waiting += reversed(element)


def _is_hidden(run: Element) -> bool:
    mark = run.find("{*}rPr/{*}vanish")
    return mark is not None and {"0", "false", "off"}.isdisjoint(mark.attrib.values())
