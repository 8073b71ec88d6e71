"""The one place where bytes become text."""

import io
from collections.abc import Iterator

from bs4.dammit import UnicodeDammit

from topictool.core.errors import InputError


def decode(data: bytes, encoding: str | None = None) -> str:
    """Read UTF-8 with or without a mark, UTF-16 with one, Windows-1252, or the encoding named."""
    return _decoded(data, encoding).unicode_markup or ""


def read_lines(stream: io.BufferedReader, encoding: str | None = None) -> Iterator[str]:
    """Yield each line, with its ending, as soon as it has arrived.

    Lines are decoded one by one, so an accent first met on the last of them is still read rightly.
    """
    stream_encoding = encoding or _decoded(stream.peek(4)[:4]).original_encoding or ""
    if encoding or stream_encoding.startswith(("utf-16", "utf-32")):
        lines = io.TextIOWrapper(stream, stream_encoding, newline="")
        try:
            yield from (line.removeprefix("\ufeff") for line in lines)
        except UnicodeError as error:
            raise InputError(f"The text is not {stream_encoding}; check --encoding.") from error
    else:
        # Latin-1 keeps every byte as it is, and lends us universal line endings.
        for line in io.TextIOWrapper(stream, "latin-1", newline=""):
            yield decode(line.encode("latin-1"))


def _decoded(data: bytes, encoding: str | None = None) -> UnicodeDammit:
    return UnicodeDammit(
        data, [encoding] if encoding else [], user_encodings=["utf-8", "windows-1252"]
    )
