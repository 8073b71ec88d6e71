"""HTML, XML, Markdown and TREC collections: the text that a reader would see."""

import html
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from html import escape
from html.entities import html5
from html.parser import HTMLParser

from topictool.core.errors import InputError
from topictool.core.text import SUPERSETS, TEXT_LIMIT, too_large
from topictool.sources.document import Document
from topictool.sources.kinds import File


def _tags(names: str) -> frozenset[str]:
    return frozenset(names.split())


_UNSEEN = _tags("script style template noscript iframe svg datalist noframes noembed rp")
_INLINE = _tags(
    "a abbr b bdi bdo big cite code data del dfn em font i ins kbd mark q s samp small span"
    " strike strong sub sup time tt u var wbr"
)
_VOID = _tags("area base br col embed hr img input link meta source track wbr")
_BLOCKS = _tags(
    "address article aside blockquote center dd details dialog dir div dl dt fieldset figcaption"
    " figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr li main menu nav ol p pre section"
    " summary table ul"
)
_CELLS, _ROW_GROUPS = _tags("td th caption"), _tags("thead tbody tfoot")
_SCOPES = _tags("table td th caption template object button")
# The end tags that HTML lets a writer leave out: the start tags that stand for them, what they
# end, and the elements past which they do not reach.
_IMPLIED_ENDS = [
    (_BLOCKS, _tags("p"), _SCOPES),
    (_tags("li"), _tags("li"), _SCOPES | _tags("ul ol menu")),
    (_tags("dt dd"), _tags("dt dd"), _SCOPES | _tags("dl")),
    (_CELLS | _ROW_GROUPS | {"tr"}, _CELLS, _tags("table")),
    (_ROW_GROUPS | {"tr"}, _tags("tr"), _tags("table")),
    (_ROW_GROUPS, _ROW_GROUPS, _tags("table")),
    (_tags("option optgroup"), _tags("option"), _tags("select")),
    (_tags("rt rp"), _tags("rt rp"), _tags("ruby")),
]
_BREAKS = {"br": "\n", "td": " ", "th": " ", "img": " "}  # other blocks end a paragraph
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)

_DECLARING_BYTES = 100_000  # bs4 searches a twentieth of what it is given, and slowly

_MARKDOWN_UNSEEN = re.compile(
    r"""\A---\r?\n\w[\w-]*:(?s:.*?)\n---\s  # front matter
    | (?<=\])\([^()\s]*(?:\ "[^"\n]*")?\)   # where a link leads
    | <!--[^<>]*--> | </?[a-z][a-z0-9]*(?:\ [a-z-]+=[^<>\n]*)?\ ?/?>""",
    re.VERBOSE,
)
_LONG_REFERENCE = re.compile(r"&#[0-9]{100,};?")
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_XML_TAG = re.compile(r"(?<=<)(/?)(?:\w+:)?([^\W\d][\w.-]*)")
# What TEI's and JATS's elements are in HTML. Any other is a block, so that words stay apart.
_XML_AS_HTML = {"teiHeader": "template", "lb": "br"} | dict.fromkeys(
    _tags(
        "hi emph foreign name persName placeName orgName rs date ref term q said supplied unclear"
        " add ex pb italic bold sc sub sup xref b i em"
    ),
    "span",
)

_TREC_BOUNDARY = re.compile(r"(</?DOC(?:\s[^<>]*)?>)", re.IGNORECASE)
_TREC_NUMBER = re.compile(r"<DOCNO>([^<]*)</DOCNO>", re.IGNORECASE)
_TREC_PROSE = re.compile(
    r"<(TEXT|HEAD|HEADLINE|HL|TITLE|TI|TTL|DOCTITLE|LP|LEADPARA|SUMMARY|ABSTRACT|CAPTION|GRAPHIC)>"
    r"(.*?)(?:</\1>|\Z)",
    re.DOTALL,
)
_SGML_ENTITY = re.compile(r"&([A-Za-z]{2,12});")
_TREC_BOOKKEEPING = re.compile(
    r"<(DOCNO|DOCOLDNO|DOCHDR)>.*?(?:</\1>|\Z)", re.DOTALL | re.IGNORECASE
)
_TREC_TAG = re.compile(r"</?[A-Za-z][^<>]*>|<!--[^<>]*-->")


def as_declared(data: bytes) -> bytes:
    """HTML or XML as UTF-8, if it is not that already and declares what it is."""
    with suppress(UnicodeError):
        data.decode()
        return data
    from bs4.dammit import EncodingDetector

    declared = EncodingDetector.find_declared_encoding(data[:_DECLARING_BYTES], is_html=True)
    with suppress(UnicodeError, LookupError):
        if declared and not declared.startswith("utf-"):
            return data.decode(SUPERSETS.get(declared, declared)).encode()
    return data


def xml_text(source: str) -> str:
    source = _CDATA.sub(lambda section: escape(section[1]), source)
    return visible_text(_XML_TAG.sub(lambda tag: tag[1] + _XML_AS_HTML.get(tag[2], "div"), source))


def markdown_text(source: str) -> str:
    return _MARKDOWN_UNSEEN.sub(" ", source)


def _without_long_references(source: str) -> str:
    """Python refuses to convert thousands of digits; browsers show a replacement character."""
    return _LONG_REFERENCE.sub("\ufffd", source)


def visible_text(source: str) -> str:
    """The page's words, with an empty line between paragraphs."""
    page = _Page()
    # What follows the last ">" has no whole tag, and each "<" there would be scanned to the end.
    tags, close, tail = _without_long_references(source).rpartition(">")
    page.feed(tags + close + tail.replace("<", "&lt;"))
    page.close()
    paragraphs = (paragraph.strip() for paragraph in "".join(page.pieces).split("\n\n"))
    return "\n\n".join(filter(None, paragraphs))


def _hides(tag: str, attributes: dict[str, str | None]) -> bool:
    if tag in _UNSEEN or (tag == "dialog" and "open" not in attributes):
        return True
    return "hidden" in attributes or bool(_HIDING_STYLE.search(attributes.get("style") or ""))


class _Page(HTMLParser):
    """Builds no tree, so neither the size nor the depth of a page matters."""

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._open: list[tuple[str, bool]] = []  # each tag, and whether its content is hidden
        self._depths: defaultdict[str, list[int]] = defaultdict(list)  # at which each tag is open

    @property
    def _hidden(self) -> bool:
        return bool(self._open) and self._open[-1][1]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        for starts, ended, limits in _IMPLIED_ENDS:
            if tag in starts and (depth := self._innermost(ended)) > self._innermost(limits):
                self.handle_endtag(self._open[depth][0])
        self._break(tag)
        if tag not in _VOID:
            self._depths[tag].append(len(self._open))
            self._open.append((tag, self._hidden or _hides(tag, dict(attrs))))

    def handle_endtag(self, tag: str) -> None:
        while self._depths[tag]:
            closed, _ = self._open.pop()
            self._depths[closed].pop()
            if closed == tag:
                self._break(tag)
                break

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.pieces.append(data if self._depths["pre"] else re.sub(r"\s+", " ", data))

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        """Read <![...]> as a comment, as browsers do; some Pythons raise on an unknown one."""
        return self.parse_bogus_comment(i)

    def _innermost(self, tags: Iterable[str]) -> int:
        return max((self._depths[tag][-1] for tag in tags if self._depths[tag]), default=-1)

    def _break(self, tag: str) -> None:
        if tag not in _INLINE and not self._hidden:
            self.pieces.append(_BREAKS.get(tag, "\n\n"))


def trec_documents(file: File, lines: Iterable[str]) -> Iterator[Document]:
    """The documents between <DOC> and </DOC>, named by <DOCNO>."""
    count = 0
    for count, body in enumerate(_trec_bodies(lines, file.place), 1):
        number = _TREC_NUMBER.search(body)
        yield Document(number[1].strip() if number else f"{file.id}:{count}", _trec_text(body))
    if not count and file.named:
        raise InputError(f"{file.place} has no <DOC>; check `input_format`.")


def _trec_text(body: str) -> str:
    """The headline and text where they are marked; in a web collection, the page."""
    if "<TEXT>" in body:
        prose = "\n\n".join(part.strip() for _, part in _TREC_PROSE.findall(body))
        prose = _SGML_ENTITY.sub(_entity, _TREC_TAG.sub("\n", prose))
        return html.unescape(_without_long_references(prose)).strip()
    return visible_text(_TREC_BOOKKEEPING.sub("", body))


def _entity(found: re.Match[str]) -> str:
    """The collections have some of their own, beside HTML's."""
    is_html = f"{found[1]};" in html5 and found[1] != "blank"
    return found[0] if is_html else "-" if found[1] == "hyph" else " "


def _trec_bodies(lines: Iterable[str], place: str) -> Iterator[str]:
    body, opened = io.StringIO(), 0  # the text and the line of the <DOC> that is open
    for number, line in enumerate(lines, 1):
        for position, piece in enumerate(_TREC_BOUNDARY.split(line)):
            if position % 2 == 0:
                body.write(piece if opened else "")
            elif piece.startswith("</") != bool(opened):
                raise _unpaired(place, opened or number)
            elif opened:
                yield body.getvalue()
                body, opened = io.StringIO(), 0
            else:
                opened = number
        if body.tell() > TEXT_LIMIT:
            raise too_large(f"{place}, line {opened}: the <DOC>")
    if opened:
        raise _unpaired(place, opened)


def _unpaired(place: str, line: int) -> InputError:
    return InputError(
        f"{place}, line {line}: <DOC> and </DOC> do not pair up; add the missing one."
    )
