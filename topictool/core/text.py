"""The one place where bytes become text."""

import codecs
import io
from collections.abc import Iterator
from functools import partial
from itertools import chain

from topictool.core.errors import InputError, in_bytes

TEXT_LIMIT = 50_000_000  # the size of one document, line or cell
WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)

_BLOCK = 1 << 18
_DECLARING_BYTES = 100_000  # bs4 searches a twentieth of what it is given, and slowly
_MARK = "\ufeff"
_WESTERN = ("windows-1252", "latin-1")  # Latin-1 takes the five bytes that the first lacks
# As in browsers, these declared encodings are ignored.
_MISDECLARED = ("iso-8859-1", "latin1", "utf-16", "utf-16le", "utf-16be")


def decode(
    data: bytes, encoding: str | None = None, name: str = "The text", *, is_markup: bool = False
) -> str:
    """Read UTF-8 with or without a byte-order mark, UTF-16 with one, Windows-1252, or `encoding`.

    HTML or XML that is not UTF-8 is read in the encoding that it declares.
    """
    try:
        return data.decode(encoding or "utf-8").removeprefix(_MARK)
    except UnicodeError as error:
        if encoding:
            raise _wrong_encoding(name, encoding) from error
    if data in WIDE_MARKS:  # bs4 overlooks a byte-order mark with no text after it
        return ""
    from bs4.dammit import EncodingDetector, UnicodeDammit

    head = data[:_DECLARING_BYTES]
    declared = EncodingDetector.find_declared_encoding(head, is_html=True) if is_markup else None
    trusted = [declared] if declared and declared not in _MISDECLARED else []
    found = UnicodeDammit(data, user_encodings=[*trusted, *_WESTERN])
    if found.original_encoding in _WESTERN and len(lines := data.splitlines(keepends=True)) > 1:
        return "".join(map(decode, lines))  # a line pasted in must not garble the others
    return found.unicode_markup or ""


def read_lines(
    stream: io.BufferedReader,
    encoding: str | None = None,
    name: str = "The input",
    *,
    also_after: bytes = b"",
) -> Iterator[str]:
    """Yield each line, with its ending, as soon as it has arrived.

    No line's encoding depends on another's, so an accent first met on the last line is right.
    A very long line comes in pieces if `also_after` is a byte after which it may be cut.
    """
    for block in _whole_lines(_chunks(stream, encoding, name), name, also_after):
        yield from io.StringIO(decode(block).replace(_MARK, ""), newline="")


def _chunks(stream: io.BufferedReader, encoding: str | None, name: str) -> Iterator[bytes]:
    """Whatever has arrived, in an encoding whose line breaks are single bytes."""
    first = stream.read1(_BLOCK)
    chunks = chain([first], iter(partial(stream.read1, _BLOCK), b"")) if first else iter(())
    if not encoding and first.startswith(WIDE_MARKS):
        from bs4.dammit import EncodingDetector

        encoding = EncodingDetector.strip_byte_order_mark(first)[1]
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
