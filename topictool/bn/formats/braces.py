"""The tokeniser of the brace formats: BIF, NET, DSC and DNE.

One pass drops comments and masks the punctuation inside strings. After it every brace, semicolon
and space is syntax, so that a whole table is cut up by `str` methods, not token by token.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from topictool.bn.formats.source import DEEPEST, Place, Source, excerpt
from topictool.core.errors import InputError

STRING = r'"(?:[^"\\]++|\\(?s:.))*+(?:"|\\?\Z)'
SLASH_COMMENTS = r"//.*|/\*(?s:.*?)(?:\*/|\Z)"

# Decoded text never holds a lone surrogate, so these stand for nothing else.
_MASK = {ord(mark): 0xD800 + ord(mark) for mark in '{}()[];:,|="\n\t '}
_UNMASK = {masked: mark for mark, masked in _MASK.items()}
_NAME = re.compile(r'"[^"]*"|[^\s,"]+')
_KEYWORD = re.compile(r"[A-Za-z_]\w*")


class Field(NamedTuple):
    text: str
    place: Place


@dataclass(slots=True)
class Block:
    """`head { body }`. The body is kept as the stretches of text between the inner blocks."""

    head: str
    place: Place
    stretches: list[tuple[int, str]] = field(default_factory=list)  # offset and text
    blocks: list[Block] = field(default_factory=list)

    def statements(self, node: str = "") -> Iterator[tuple[str, Place]]:
        """Each piece of the body that a semicolon or a brace ends."""
        for offset, text in self.stretches:
            for piece in text.split(";"):
                if statement := piece.strip():
                    start = offset + piece.index(statement[0])
                    yield statement, Place(self.place.source, start, node)
                offset += len(piece) + 1

    def fields(self, node: str = "") -> dict[str, Field]:
        """The value and place of each `key = value;`, by its key in lower case."""
        fields: dict[str, Field] = {}
        for statement, place in self.statements(node):
            key, equals, value = statement.partition("=")
            if not equals or len(key.split()) != 1:
                raise unexpected(statement, place, "key = value;")
            key = key.strip().lower()
            if "=" in value and re.search(r"\s\w+\s*=(?!=)", value):
                raise place.error(f"'{shown(key)}' runs into the next entry; end it with ;.")
            if key in fields:
                raise place.error(f"'{shown(key)}' is given twice; remove one.")
            fields[key] = Field(value.strip(), place)
        return fields

    @property
    def text(self) -> str:
        return ";".join([text for _, text in self.stretches])


def masked(source: Source, comments: str) -> Source:
    """Drop what the pattern `comments` matches and mask the strings. Lines keep their numbers."""
    return Source(source.name, re.sub(f"{STRING}|{comments}", mask, source.text))


def mask(match: re.Match[str]) -> str:
    text = match[0]
    return (quoted(text[1:-1]) if text[0] == '"' else " ") + "\n" * text.count("\n")


def quoted(text: str) -> str:
    return f'"{text.translate(_MASK)}"'


def parse(source: Source) -> Block:
    """The whole of a masked source, as a block with no head."""
    text = source.text
    open_blocks = [Block("", Place(source, 0))]
    start, opening, closing = 0, _find(text, "{", 0), _find(text, "}", 0)
    while (brace := min(opening, closing)) < len(text):
        block = open_blocks[-1]
        if brace == opening:
            cut = max(start, text.rfind(";", start, brace) + 1)
            head = text[cut:brace].lstrip()
            inner = Block(head.rstrip(), Place(source, brace - len(head)))
            if cut > start:
                block.stretches.append((start, text[start:cut]))
            block.blocks.append(inner)
            open_blocks.append(inner)
            if len(open_blocks) > DEEPEST:
                raise inner.place.error(f"blocks are nested over {DEEPEST} deep; close them.")
            opening = _find(text, "{", brace + 1)
        else:
            if len(open_blocks) == 1:
                raise Place(source, brace).error("this } closes nothing; look for a missing {.")
            open_blocks.pop().stretches.append((start, text[start:brace]))
            closing = _find(text, "}", brace + 1)
        start = brace + 1
    block = open_blocks.pop()
    if open_blocks:
        raise block.place.error(
            f"'{shown(block.head)}' is never closed; the file is cut off or lacks a }} or a quote."
        )
    block.stretches.append((start, text[start:]))
    return block


def names(text: str) -> list[str]:
    """Bare or quoted names, with commas or white space between them."""
    if '"' in text:
        return list(map(unquoted, _NAME.findall(text)))
    return text.replace(",", " ").split()


def between_commas(text: str) -> list[str]:
    """The names of a list in which they may be empty, or hold spaces without quotes."""
    return [unquoted(name.strip()) for name in text.split(",")]


def split_keyword(text: str) -> tuple[str, str]:
    """The word that a text starts with, if any, in lower case; and the rest."""
    keyword = _KEYWORD.match(text)
    return (keyword[0].lower(), text[keyword.end() :].strip()) if keyword else ("", text)


def listed_in(fields: dict[str, Field], key: str) -> list[str]:
    """The words of a field's list, whatever its brackets; none if there is no such field."""
    return names(fields[key].text.replace("(", " ").replace(")", " ")) if key in fields else []


def text_in(fields: dict[str, Field], key: str) -> str:
    return unquoted(fields[key].text) if key in fields else ""


def unquoted(word: str) -> str:
    if len(word) < 2 or word[0] != '"' or word[-1] != '"':
        return word.translate(_UNMASK)
    text = word[1:-1].translate(_UNMASK)
    return re.sub(r'\\\n\s*|\\(["\\])', r"\1", text) if "\\" in text else text


def shown(text: str) -> str:
    return excerpt(text[:200].translate(_UNMASK))


def unexpected(text: str, place: Place, expected: str) -> InputError:
    return place.error(f"found '{shown(text)}' where '{expected}' should be.")


def refuse_statements(block: Block, expected: str) -> None:
    for statement, place in block.statements():
        raise unexpected(statement, place, expected)


def refuse_blocks(block: Block) -> None:
    for inner in block.blocks:
        raise unexpected(f"{inner.head} {{", inner.place, "}")


def family_names(head: str, place: Place) -> tuple[str, list[str]]:
    """The child and parents in `keyword (child | parents)`. JavaBayes leaves out the bar."""
    inside = head.partition("(")[2]
    child, bar, parents = inside.removesuffix(")").partition("|")
    family = names(child)
    if not inside.endswith(")") or not family or (bar and len(family) > 1):
        raise unexpected(head, place, "( child | parents )")
    return family[0], family[1:] + names(parents)


def _find(text: str, mark: str, start: int) -> int:
    found = text.find(mark, start)
    return found if found >= 0 else len(text)
