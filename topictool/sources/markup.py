"""HTML, XML, Markdown and TREC collections: the text that a reader would see."""

import html
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from html import escape
from html.parser import HTMLParser

from topictool.core.errors import InputError
from topictool.core.text import TEXT_LIMIT, too_large
from topictool.sources.document import Document
from topictool.sources.kinds import File


def _tags(names: str) -> frozenset[str]:
    return frozenset(names.split())


_UNSEEN = _tags("script style template noscript iframe svg datalist")
_INLINE = _tags(
    "a abbr b bdi bdo big cite code data del dfn em font i ins kbd mark q s samp small span"
    " strike strong sub sup time tt u var wbr"
)
_VOID = _tags("area base br col embed hr img input link meta source track wbr")
_CLOSED_BY_THE_NEXT = _tags("p li dt dd tr td th option")
_BREAKS = {"br": "\n", "td": " ", "th": " ", "img": " "}  # other blocks end a paragraph
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)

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
_TREC_PROSE = re.compile(r"<(TEXT|HEAD|HEADLINE|HL|TITLE|TI)>(.*?)(?:</\1>|\Z)", re.DOTALL)
_TREC_BOOKKEEPING = re.compile(
    r"<(DOCNO|DOCOLDNO|DOCHDR)>.*?(?:</\1>|\Z)", re.DOTALL | re.IGNORECASE
)
_TREC_TAG = re.compile(r"</?[A-Za-z][^<>]*>|<!--[^<>]*-->")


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


class _Page(HTMLParser):
    """Builds no tree, so neither the size nor the depth of a page matters."""

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._open: list[tuple[str, bool]] = []  # each tag, and whether its content is hidden
        self._counts: Counter[str] = Counter()

    @property
    def _hidden(self) -> bool:
        return bool(self._open) and self._open[-1][1]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _CLOSED_BY_THE_NEXT and self._open and self._open[-1][0] == tag:
            self.handle_endtag(tag)
        self._break(tag)
        if tag not in _VOID:
            hides = tag in _UNSEEN or any(
                name == "hidden" or (name == "style" and _HIDING_STYLE.search(value or ""))
                for name, value in attrs
            )
            self._open.append((tag, self._hidden or hides))
            self._counts[tag] += 1

    def handle_endtag(self, tag: str) -> None:
        while self._counts[tag]:
            closed, _ = self._open.pop()
            self._counts[closed] -= 1
            if closed == tag:
                self._break(tag)
                break

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.pieces.append(data if self._counts["pre"] else re.sub(r"\s+", " ", data))

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        """Read <![...]> as a comment, as browsers do; some Pythons raise on an unknown one."""
        return self.parse_bogus_comment(i)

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
        return html.unescape(_without_long_references(_TREC_TAG.sub("\n", prose))).strip()
    return visible_text(_TREC_BOOKKEEPING.sub("", body))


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
