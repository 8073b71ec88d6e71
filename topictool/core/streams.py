"""Opening inputs: a file or stdin, compressed or not."""

import bz2
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import cast

from topictool.core.errors import InputError

STDIN = "-"

_DECOMPRESSORS = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ\x00": lzma.open, b"BZh91AY&SY": bz2.open}


def display_name(source: Path | str) -> str:
    return "stdin" if str(source) == STDIN else str(source)


@contextmanager
def open_input(source: Path | str) -> Iterator[io.BufferedReader]:
    """Open a path, or stdin for "-". Gzip, xz and bz2 are undone, and faults name the input."""
    name = display_name(source)
    try:
        with ExitStack() as stack:
            if str(source) == STDIN:
                stream = cast(io.BufferedReader, sys.stdin.buffer)
                stream = stream if hasattr(stream, "peek") else io.BufferedReader(stream)
            else:
                stream = stack.enter_context(Path(source).open("rb"))
            yield decompressed(stream)
    except FileNotFoundError as error:
        raise InputError(f"{name} does not exist; check the path.") from error
    except IsADirectoryError as error:
        raise InputError(f"{name} is a folder; name a file.") from error
    except BrokenPipeError:
        raise
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        raise InputError(f"{name} is cut off or damaged; get a whole copy.") from error
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from error


def decompressed(stream: io.BufferedReader) -> io.BufferedReader:
    """The stream's content, unpacked as it is read if it starts like gzip, xz or bz2."""
    start = stream.peek(10)
    if start.startswith(b"BZh"):  # the fourth byte is the block size
        start = b"BZh9" + start[4:]
    for magic, opener in _DECOMPRESSORS.items():
        if start.startswith(magic):
            return io.BufferedReader(opener(stream))  # type: ignore[operator]
    return stream
