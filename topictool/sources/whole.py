"""Reading a file into memory, within a limit."""

import io

from topictool.core.errors import InputError, in_bytes
from topictool.core.streams import read_just_past
from topictool.core.text import TEXT_LIMIT

IN_MEMORY_LIMIT = 200_000_000  # a zip, PDF or Office file that is itself packed or piped


def document_bytes(stream: io.BufferedReader, place: str) -> bytes:
    data = read_just_past(stream, TEXT_LIMIT)
    if len(data) > TEXT_LIMIT:
        raise too_large(place)
    return data


def too_large(place: str) -> InputError:
    return InputError(
        f"{place} is over the limit of {in_bytes(TEXT_LIMIT)} for one document;"
        " cut it up, or use --lines if each line is a document."
    )


def seekable(stream: io.BufferedReader, place: str) -> io.BufferedIOBase:
    """The same bytes for a reader that starts from their end."""
    if isinstance(getattr(stream, "raw", None), io.FileIO) and stream.seekable():
        return stream
    data = read_just_past(stream, IN_MEMORY_LIMIT)
    if len(data) > IN_MEMORY_LIMIT:
        raise InputError(
            f"{place} is over the limit of {in_bytes(IN_MEMORY_LIMIT)} for reading in memory;"
            " save it as a file of its own."
        )
    return io.BytesIO(data)
