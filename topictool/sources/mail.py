"""Mail: a message's subject and decoded body, without its attachments (RFC 5322, 2045 and 4155)."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from email import message_from_string
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import parseaddr, parsedate_to_datetime
from functools import partial
from typing import cast

from topictool.core.errors import InputError, in_bytes
from topictool.core.records import Record, Records
from topictool.core.streams import read_just_past
from topictool.core.text import SUPERSETS, decode
from topictool.sources.archives import IN_MEMORY_LIMIT
from topictool.sources.kinds import MBOX_SEPARATOR, File
from topictool.sources.markup import visible_text
from topictool.sources.selection import SkipReport

TEXTS = ("subject", "body")

_HEADERS = ("from", "to", "cc", "subject", "message-id")
_COLUMNS = [*_HEADERS, "sender", "date", "year", "body"]
_READ_AS_TEXT = ("text/plain", "text/html", "multipart/")  # the last when its parts are broken
_AS_BYTES = ("ascii", "surrogateescape")  # as `email` holds a message until its charset is known
_MARK = "\ufeff".encode().decode(*_AS_BYTES)
_QUOTED_FROM = re.compile(r">+From ")
_PADDED_BREAK = re.compile(r"=[ \t]++(?=\r?\n)")  # in quoted-printable, padded on its way
_REPLY_MARKS = re.compile(r"(?i)^(?:\s*(?:re|fwd?|aw|wg|sv|tr)\s*:)+\s*")


class MailReader:
    def __init__(self, file: File, encoding: str | None, report: SkipReport) -> None:
        self._file, self._encoding, self._report = file, encoding, report

    def one(self, stream: io.BufferedReader) -> Records:
        data = read_just_past(stream, IN_MEMORY_LIMIT)
        self._check_size(len(data))
        source = data.decode(*_AS_BYTES).removeprefix(_MARK)
        return Records(_COLUMNS, iter([self._record(source, 1, self._file.id)]))

    def mbox(self, stream: io.BufferedReader) -> Records:
        records = (
            self._record(source, line, f"{self._file.id}, line {line}")
            for line, source in self._messages(stream)
            if source.strip()
        )
        return Records(_COLUMNS, records)

    def _messages(self, stream: io.BufferedReader) -> Iterator[tuple[int, str]]:
        """The standard library's mbox needs a plain file, and cuts at any line that starts so."""
        message: list[str] = []
        start, size = 1, 0
        with io.TextIOWrapper(stream, *_AS_BYTES) as lines:
            for number, line in enumerate(iter(partial(lines.readline, IN_MEMORY_LIMIT), ""), 1):
                if line.startswith(("From ", _MARK)) and _is_separator(line, number):
                    yield start, "".join(message)
                    message, start, size = [], number, 0
                else:
                    message.append(line[1:] if _QUOTED_FROM.match(line) else line)
                    self._check_size(size := size + len(line))
        yield start, "".join(message)

    def _check_size(self, size: int) -> None:
        if size > IN_MEMORY_LIMIT:
            limit = in_bytes(IN_MEMORY_LIMIT)
            raise InputError(f"{self._file.place} has a message over {limit}; remove it.")

    def _record(self, source: str, line: int, place: str) -> Record:
        try:
            message = message_from_string(_PADDED_BREAK.sub("=", source.lstrip("\r\n")))
            cells = {name: self._header(message, name) for name in _HEADERS}
            cells |= _date_of(message) | {"body": "\n\n".join(self._texts(message)).strip()}
            is_damaged = not message.keys() or any(part.defects for part in message.walk())
        except RecursionError, HeaderParseError, ValueError, LookupError, TypeError:
            cells, is_damaged = dict.fromkeys(_COLUMNS, ""), True
        if is_damaged:
            self._report.damaged.add(place)
        cells["subject"] = _REPLY_MARKS.sub("", cells["subject"])
        return Record(
            line, cells | {"sender": parseaddr(cells["from"])[1].lower() or cells["from"]}
        )

    def _texts(self, part: Message) -> Iterator[str]:
        """Of alternatives, the plain one, unless it is empty."""
        if part.get_content_disposition() == "attachment" or part.get_filename():
            return
        if part.is_multipart():
            parts = cast("list[Message]", part.get_payload())
            texts = ("\n\n".join(self._texts(each)).strip() for each in parts)
            if part.get_content_subtype() == "alternative":
                yield next(filter(None, texts), "")
            else:
                yield from filter(None, texts)
        elif part.get_content_type().startswith(_READ_AS_TEXT):
            payload = cast("bytes", part.get_payload(decode=True))
            text = self._decoded(payload, part.get_content_charset()).replace("\r\n", "\n")
            yield visible_text(text) if part.get_content_subtype() == "html" else text

    def _header(self, message: Message, name: str) -> str:
        raw = next((value for key, value in message.raw_items() if key.lower() == name), "")
        # Bytes beyond ASCII belong in encoded words, but are often sent as they are.
        text = self._decoded(
            raw.encode(*_AS_BYTES),
            None if raw.isascii() else message.get_content_charset(),
        )
        words = (
            word if isinstance(word, str) else self._decoded(word, charset or "raw-unicode-escape")
            for word, charset in decode_header(re.sub(r"\r?\n", "", text))
        )
        return " ".join("".join(words).split())

    def _decoded(self, data: bytes, charset: str | None) -> str:
        if charset:
            with suppress(UnicodeError, LookupError):  # the label is wrong
                return data.decode(SUPERSETS.get(charset, charset))
        encoding = None if data.isascii() else self._encoding
        try:
            return decode(data, encoding, self._file.id, self._report.guessed)
        except InputError as error:
            raise ValueError from error


def _is_separator(line: str, number: int) -> bool:
    is_first = number == 1 and line.removeprefix(_MARK).startswith("From ")
    return is_first or bool(MBOX_SEPARATOR.match(line.encode(*_AS_BYTES)))


def _date_of(message: Message) -> dict[str, str]:
    """By the sender's own clock."""
    try:
        sent = parsedate_to_datetime(str(message.get("date")))
    except ValueError, OverflowError:
        return {"date": "", "year": ""}
    return {"date": sent.isoformat(" "), "year": str(sent.year)}
