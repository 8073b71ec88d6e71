"""Opening inputs: a file or stdin, compressed or not."""

import io
import re
import sys
from collections.abc import Callable, Iterator
from compression import bz2, lzma, zlib, zstd
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from topictool.core.errors import InputError, in_bytes

STDIN = "-"
EXPANSION_LIMIT = 500  # unpacked bytes for each packed byte
EXPANSION_ALLOWED = 20_000_000  # bytes that may be unpacked at any ratio
STEP = 1 << 14  # bytes; EXPANSION_LIMIT times this must stay below EXPANSION_ALLOWED

COMPRESSION = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<lzma>\xfd7zXZ\x00)|(?P<bz2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"  # a frame, or one to be skipped
)
_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "gzip": lambda: zlib.decompressobj(wbits=31),  # 31 asks for gzip's header and checksum
    "lzma": lzma.LZMADecompressor,
    "bz2": bz2.BZ2Decompressor,
    # Large dumps, such as Reddit's, are packed with --long=31.
    "zstd": lambda: zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: 31}),
}

_BUFFER = 1 << 16
_SUSPECT_EXCESS = 1 << 18
_MOST_HELD_BACK = 50_000_000

type Step = tuple[int, bytes]  # how many packed bytes were read, and the bytes that came out


@dataclass
class Expansion:
    """Counts the packed and unpacked bytes of a file, and refuses a decompression bomb."""

    name: str
    packed: int = 0
    unpacked: int = 0

    def take(self, size: int) -> None:
        self.packed += size

    def give(self, size: int) -> None:
        self.unpacked += size
        if self.unpacked > max(EXPANSION_ALLOWED, EXPANSION_LIMIT * self.packed):
            raise swollen(self.name)


def display_name(source: Path | str) -> str:
    return "stdin" if str(source) == STDIN else str(source)


@contextmanager
def open_input(source: Path | str) -> Iterator[io.BufferedReader]:
    """Open a path, or stdin for "-". Compression is undone, and faults name the input."""
    name = display_name(source)
    with read_faults(name), ExitStack() as stack:
        if str(source) == STDIN:
            stream = cast(io.BufferedReader, sys.stdin.buffer)
            stream = stream if hasattr(stream, "peek") else io.BufferedReader(stream)
        else:
            stream = stack.enter_context(io.BufferedReader(io.FileIO(source), _BUFFER))
        yield decompressed(stream, name)


def read_just_past(stream: io.BufferedReader, limit: int) -> bytes:
    """All of the stream, or else enough of it to show that it is over the limit."""
    gathered = io.BytesIO()  # asking for the limit at once would allocate it for every file
    while gathered.tell() <= limit:
        if gathered.write(stream.read(_BUFFER)) < _BUFFER:
            break
    return gathered.getvalue()


def read_whole(source: Path | str, limit: int, what: str) -> bytes:
    """All of an input, within a limit. `what` says what it is, for the error."""
    with open_input(source) as stream:
        data = read_just_past(stream, limit)
    if len(data) > limit:
        raise InputError(
            f"{display_name(source)} holds over {in_bytes(limit)}, the limit for {what}."
        )
    return data


@contextmanager
def read_faults(name: str) -> Iterator[None]:
    """Turn what can go wrong in reading `name` into an InputError."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
        raise unreadable(name, error) from error


def unreadable(name: str, error: Exception) -> InputError:
    if isinstance(error, FileNotFoundError):
        return InputError(f"{name} does not exist; check the path.")
    if isinstance(error, IsADirectoryError):
        return InputError(f"{name} is a folder; name a file.")
    if isinstance(error, OSError) and error.strerror:  # bz2's own have none
        return InputError(f"Cannot read {name}: {error.strerror}.")
    return damaged(name)


def damaged(name: str) -> InputError:
    return InputError(f"{name} is cut off or damaged; get a whole copy.")


def swollen(name: str) -> InputError:
    return InputError(
        f"{name} unpacks to more than the limit of {EXPANSION_LIMIT} times its size, in whole or"
        " in part; if you trust it, unpack it first."
    )


def decompressed(
    stream: io.BufferedReader, name: str, within: Expansion | None = None
) -> io.BufferedReader:
    """The stream's content, unpacked as it is read if it starts like gzip, xz, bz2 or Zstandard.

    A member of an archive counts towards the expansion of the archive that it is `within`.
    """
    found = COMPRESSION.match(stream.peek(10))
    if not found:
        return stream
    expansion = within or Expansion(name)

    def counted_steps() -> Iterator[Step]:
        for taken, data in _steps(stream, _DECOMPRESSORS[str(found.lastgroup)]):
            expansion.take(0 if within else taken)
            expansion.give(len(data))
            yield taken, data

    # Unless a pipe is waiting on us, unpack enough to refuse the file before work is spent on it.
    ahead = EXPANSION_ALLOWED + 1 if within or stream.seekable() else 0
    return io.BufferedReader(Unpacked(counted_steps(), name, ahead), _BUFFER)


def _steps(stream: io.BufferedReader, new_decompressor: Callable[[], Any]) -> Iterator[Step]:
    """Unpack one or more concatenated parts.

    The standard library's file objects hide how far they have read ahead, and some of them take a
    damaged part for the end of the file.
    """
    decompressor = None
    while packed := stream.read1(STEP):
        yield len(packed), b""
        while packed := packed if decompressor else packed.lstrip(b"\0"):  # padding between parts
            decompressor = decompressor or new_decompressor()
            while data := decompressor.decompress(packed, STEP):
                yield 0, data
                if decompressor.eof:
                    break
                packed = getattr(decompressor, "unconsumed_tail", b"")  # only zlib hands it back
            packed = decompressor.unused_data
            if decompressor.eof:
                decompressor = None
    if decompressor:
        raise EOFError


class Unpacked(io.RawIOBase):
    """Passes on a decompressor's bytes, and refuses any stretch that expands past the limit.

    The ratio of the whole file is not enough: incompressible data could hide a bomb after it.
    """

    def __init__(self, steps: Iterator[Step], name: str, ahead: int = 0) -> None:
        self._steps, self._name = steps, name
        self._excess = 0  # bytes beyond the limit in the latest stretch
        self._ready = self._unpack(ahead) if ahead else io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._ready.readinto(buffer):
            return size
        self._ready = self._unpack(1)
        return self._ready.readinto(buffer)

    def _unpack(self, least: int) -> io.BytesIO:
        """What looks like the start of a bomb is held back, so that no work is spent on it."""
        ready = io.BytesIO()
        for taken, data in self._steps:
            ready.write(data)
            self._excess = max(0, self._excess + len(data) - EXPANSION_LIMIT * taken)
            if self._excess > EXPANSION_ALLOWED:
                raise swollen(self._name)
            if ready.tell() >= (_MOST_HELD_BACK if self._excess > _SUSPECT_EXCESS else least):
                break
        ready.seek(0)
        return ready
