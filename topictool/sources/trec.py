"""TREC collections: documents between <DOC> and </DOC>, named by <DOCNO>."""

import html
import io
import re
from collections.abc import Iterable, Iterator

from topictool.core.errors import InputError
from topictool.core.text import TEXT_LIMIT
from topictool.sources.document import Document
from topictool.sources.kinds import File
from topictool.sources.markup import visible_text, without_endless_references
from topictool.sources.whole import too_large

_BOUNDARY = re.compile(r"(</?DOC(?:\s[^<>]*)?>)", re.IGNORECASE)
_NUMBER = re.compile(r"<DOCNO>([^<]*)</DOCNO>", re.IGNORECASE)
_PROSE = re.compile(r"<(TEXT|HEAD|HEADLINE|HL|TITLE|TI)>(.*?)(?:</\1>|\Z)", re.DOTALL)
_BOOKKEEPING = re.compile(r"<(DOCNO|DOCOLDNO|DOCHDR)>.*?(?:</\1>|\Z)", re.DOTALL | re.IGNORECASE)
_TAG = re.compile(r"</?[A-Za-z][^<>]*>|<!--[^<>]*-->")


def trec_documents(file: File, lines: Iterable[str]) -> Iterator[Document]:
    count = 0
    for count, body in enumerate(_bodies(lines, file.place), 1):
        number = _NUMBER.search(body)
        yield Document(number[1].strip() if number else f"{file.id}:{count}", _text(body))
    if not count and file.named:
        raise InputError(f"{file.place} has no <DOC>; check --input-format.")


def _text(body: str) -> str:
    """The headline and text where they are marked; in a web collection, the page."""
    if "<TEXT>" in body:
        prose = "\n\n".join(part.strip() for _, part in _PROSE.findall(body))
        return html.unescape(without_endless_references(_TAG.sub("\n", prose))).strip()
    return visible_text(_BOOKKEEPING.sub("", body))


def _bodies(lines: Iterable[str], place: str) -> Iterator[str]:
    body, opened = io.StringIO(), 0  # the text and the line of the <DOC> that is open
    for number, line in enumerate(lines, 1):
        for position, piece in enumerate(_BOUNDARY.split(line)):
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
