"""The one place where bytes become text."""

import codecs
import io
import logging
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

from topictool.core.errors import InputError, in_bytes

TEXT_LIMIT = 50_000_000  # the size of one document, line or cell
WIDE_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}

# Mail and pages name these where they mean the larger set, as the WHATWG's Encoding Standard notes.
SUPERSETS = {"iso-8859-1": "cp1252", "gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932"}
SUPERSETS |= {"latin1": "cp1252", "euc-kr": "cp949", "ks_c_5601-1987": "cp949"}

type OnGuess = Callable[[str, str], None]  # is given a file's name, and how it was read

_BLOCK = 1 << 18
_MARK, _REPLACEMENT = "\ufeff", "\ufffd"
_WESTERN = "Windows-1252"
_CANDIDATES = (
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("iso8859-2", "koi8-r", "koi8-u", "mac-roman", "cp932", "euc-jp", "gb18030", "big5", "cp949"),
)
_FOREIGN_WORD = re.compile(rb"[\x80-\xff]{3,}")  # Western accents seldom come three in a row
# Not what a Western É, Ü or ß makes by chance with a closing quote.
_SURELY_UTF8 = re.compile("[^\0-\x7f\u0240-\u027f\u0700-\u07ff\ufffd]")
_LEAD = 0.03  # in chardet's confidence, which another encoding needs over the Western one
_MOST_STRAYS = 2  # bytes that are no UTF-8, beside one in a hundred of the other characters


class Decoder:
    """Reads one file, whole or in blocks of lines: as `encoding`, UTF-8 or what chardet says."""

    def __init__(
        self, name: str, encoding: str | None = None, on_guess: OnGuess | None = None
    ) -> None:
        self._name, self._encoding, self._on_guess = name, encoding, on_guess or _log_guess
        self._guess: str | None = None
        self._said: set[str] = set()
        self._wide_characters = self._strays = 0  # so far, in UTF-8

    def decode(self, data: bytes) -> str:
        encoding = self._encoding or wide_encoding(data)
        try:
            text = data.decode(encoding or "utf-8")
        except UnicodeError as error:
            if encoding:
                raise _wrong_encoding(self._name, encoding) from error
            return self._guessed(data).removeprefix(_MARK)
        self._wide_characters += (len(data) - len(text)) // 2 + (len(data) > len(text))
        return text.removeprefix(_MARK)

    def _guessed(self, data: bytes) -> str:
        text = data.decode("utf-8", "replace")
        strays = text.count(_REPLACEMENT)
        self._wide_characters += len(_SURELY_UTF8.findall(text))
        self._strays += strays
        if not self._guess and self._wide_characters >= self._strays:
            if self._strays > _MOST_STRAYS + self._wide_characters // 100:
                raise InputError(
                    f"{self._name} mixes UTF-8 with another encoding;"
                    " save it all as UTF-8, or name one with `encoding`."
                )
            self._say(f"UTF-8, with {_REPLACEMENT} for a stray byte")
            return text
        if self._guess in (None, _WESTERN):  # which may have rested on a single character
            self._guess = self._detected(data)
        self._say(guess := str(self._guess))
        return data.decode(guess, "replace")

    def _detected(self, data: bytes) -> str:
        import chardet

        telling = b"\n".join(line for line in data.splitlines() if not line.isascii())
        found = chardet.detect_all(
            telling, ignore_threshold=True, prefer_superset=True, include_encodings=_CANDIDATES
        )
        scores = {each["encoding"]: each["confidence"] for each in reversed(found)}
        if (best := found[0]["encoding"]) and scores[best] > scores.get(_WESTERN, 0) + _LEAD:
            return best
        if best != _WESTERN and len(b"".join(_FOREIGN_WORD.findall(data))) > len(data) / 20:
            raise InputError(
                f"Cannot tell the encoding of {self._name};"
                " name it with `encoding`, such as cp1251 or shift_jis."
            )
        return _WESTERN

    def _say(self, how: str) -> None:
        if how not in self._said:
            self._said.add(how)
            self._on_guess(self._name, how)


def decode(
    data: bytes,
    encoding: str | None = None,
    name: str = "The text",
    on_guess: OnGuess | None = None,
) -> str:
    return Decoder(name, encoding, on_guess).decode(data)


def glimpse(head: bytes, encoding: str | None = None) -> str:
    """Enough of a file's first bytes to tell its format by."""
    return head.decode(encoding or wide_encoding(head) or "utf-8", "replace").removeprefix(_MARK)


def wide_encoding(head: bytes) -> str | None:
    return WIDE_MARKS.get(head[:4]) or WIDE_MARKS.get(head[:2])


def read_lines(
    stream: io.BufferedReader,
    encoding: str | None = None,
    name: str = "The input",
    *,
    also_after: bytes = b"",
    on_guess: OnGuess | None = None,
) -> Iterator[str]:
    """Yield each line, with its ending, as soon as it has arrived.

    A very long line comes in pieces if `also_after` is a byte after which it may be cut.
    """
    decoder = Decoder(name, None, on_guess)
    for block in _whole_lines(_chunks(stream, encoding, name), name, also_after):
        yield from io.StringIO(decoder.decode(block).replace(_MARK, ""), newline="")


def _chunks(stream: io.BufferedReader, encoding: str | None, name: str) -> Iterator[bytes]:
    """Whatever has arrived, in an encoding whose line breaks are single bytes."""
    first = stream.read1(_BLOCK)
    chunks = chain([first], iter(partial(stream.read1, _BLOCK), b"")) if first else iter(())
    encoding = encoding or wide_encoding(first)
    try:
        yield from map(str.encode, codecs.iterdecode(chunks, encoding)) if encoding else chunks
    except UnicodeError as error:
        raise _wrong_encoding(name, encoding) from error


def _whole_lines(chunks: Iterator[bytes], name: str, also_after: bytes) -> Iterator[bytes]:
    unfinished = bytearray()
    for chunk in chunks:
        # A carriage return at the very end may be half of a line break.
        end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r", 0, -1)) + 1
        if also_after and not end and len(unfinished) > _BLOCK:
            end = chunk.rfind(also_after) + 1
        if end:
            yield b"".join((unfinished, chunk[:end]))
            unfinished.clear()
        unfinished += chunk[end:]
        if len(unfinished) > TEXT_LIMIT:
            raise InputError(
                f"{name} has a line longer than the limit of {in_bytes(TEXT_LIMIT)}; break it up."
            )
    yield bytes(unfinished)


def too_large(place: str) -> InputError:
    return InputError(
        f"{place} is over the limit of {in_bytes(TEXT_LIMIT)} for one document;"
        " cut it up, or use `lines=True` if each line is a document."
    )


def _wrong_encoding(name: str, encoding: str | None) -> InputError:
    return InputError(f"{name} is not valid {encoding}; name its encoding with `encoding`.")


def _log_guess(name: str, how: str) -> None:
    logging.getLogger(__name__).info("Read %s as %s.", name, how)
