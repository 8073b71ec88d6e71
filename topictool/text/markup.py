"""Tags and character references in text that is not a web page, such as a cell of a table."""

import re
from collections.abc import Iterator

MARKUP = "markup"

_FILLER = "\xad"  # a soft hyphen, which holds a place and is no part of a word
_REFERENCE = r"&(?:amp;){0,3}(#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-zA-Z][a-zA-Z\d]{1,30});"
_TAG = r"""(?xs) < (?: !--[^<]*?--> | !(?i:doctype)[^<>]*+>
    | (?P<code> (?i:script|style) ) \b [^<>]*+ > [^<]*+ </(?P=code)>
    | (?P<closes> / )? (?P<name> [a-zA-Z][\w:-]*+ )
      (?P<attributes> (?: [\s\xad]++ [\w:-]++
                          (?: \s*+=\s*+ (?: "[^"<]*+" | '[^'<]*+' | [^\s"'<>]++ ) )? )*+ )
      [\s\xad]*+ (?P<empty> / )? > )"""
# A tag of these needs no closing tag, and starts a line.
_LINE_OPENERS = {"br", "hr", "p", "li", "tr", "dt", "dd"}
_BLOCKS = {"p", "div", "ul", "ol", "table", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6", "br"}


def without_markup(text: str) -> str:
    """References become their characters, and tags white space. The rest keeps its position."""
    text = _decoded(text)
    parts: list[str] = []
    done = 0
    for tag in _tags(text):
        breaks = (tag["name"] or "").lower() in (_BLOCKS if tag["closes"] else _LINE_OPENERS)
        parts += text[done : tag.start()], ("\n" if breaks else "").ljust(len(tag[0]))
        done = tag.end()
    return "".join([*parts, text[done:]]) if parts else text


def tag_spans(text: str) -> list[tuple[int, int]]:
    return [tag.span() for tag in _tags(_decoded(text))]


def _decoded(text: str) -> str:
    return re.sub(_REFERENCE, _character, text) if "&" in text and ";" in text else text


def _character(reference: re.Match[str]) -> str:
    import html.entities

    name, size = reference[1], len(reference[0])
    meant = html.unescape(f"&{name};") if name[0] == "#" else html.entities.html5.get(f"{name};")
    if meant is None:  # "R&D; sales", or "R&amp;D; sales"
        return reference[0].replace("amp;", _FILLER * 4)
    if meant.isspace():
        return meant.ljust(size)
    return meant.rjust(size, _FILLER) if meant == "<" else meant.ljust(size, _FILLER)


def _tags(text: str) -> Iterator[re.Match[str]]:
    """Words in angle brackets are a tag only on evidence, so `List<String>` is none."""
    if "<" not in text:
        return
    found = list(re.finditer(_TAG, text))
    closed = {tag["name"] for tag in found if tag["closes"]}
    for tag in found:
        name, attributes = tag["name"], tag["attributes"]
        is_known = name in closed or (name or "").lower() in _LINE_OPENERS
        if not name or "=" in attributes or tag["empty"] or (is_known and not attributes):
            yield tag
