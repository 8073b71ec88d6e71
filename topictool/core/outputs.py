"""The guard that every writer passes: where a file may go, under what name, and open to whom."""

import os
import re
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import BinaryIO, NamedTuple

from topictool.core.errors import InputError
from topictool.core.files import atomic_write, check_writable
from topictool.core.streams import STDIN, open_input

# A file with one of these endings is expected to be in that format.
_FORMAT_SUFFIXES = """txt md csv tsv json jsonl ndjson yml yaml xml htm html rtf pdf doc docx odt
    ppt pptx xls xlsx xlsm xlsb ods parquet feather arrow h5 hdf5 db sqlite sav dta rds rdata mat
    npy npz pkl pickle joblib svg png jpg jpeg gif eps dot gv zip tar tgz 7z gz xz bz2 zst
    topics corpus ldac lda-c uci mm mtx bif xmlbif bifxml net uai xdsl dsc dne neta"""
_COMPRESSORS = {".gz": "gzip", ".xz": "lzma", ".bz2": "bz2", ".zst": "zstd"}
_HEAD = 1 << 16  # bytes, within which a file shows what it is


class Kind(NamedTuple):
    """A kind of file that topictool writes."""

    name: str  # "a model", for instance
    suffixes: tuple[str, ...]  # those that suit its format, the usual one first
    recognises: Callable[[Path], bool]
    is_text: bool = True  # so that it may end in .txt, and be compressed
    holds_documents: bool = False  # their text, their terms or their ids
    is_private: bool = False  # to its owner, whatever it was made from


def starting_like(pattern: bytes) -> Callable[[Path], bool]:
    """Recognises the files whose content matches from its first byte."""
    return lambda path: bool(re.match(pattern, head_of(path), re.DOTALL))


def head_of(path: Path) -> bytes:
    """The first bytes of a file, unpacked; none if it cannot be read."""
    with suppress(InputError), open_input(path) as stream:
        return stream.read(_HEAD)
    return b""


def format_suffix(path: Path) -> str:
    """The ending in lower case, less any that names a compression: .mm for a.MM.gz."""
    name = Path(path.name.lower())
    return Path(name.stem).suffix if name.suffix in _COMPRESSORS else name.suffix


@dataclass(frozen=True)
class Output:
    """A file to be written. Make it before the work starts, since that refuses a bad path."""

    path: Path
    kind: Kind
    inputs: Sequence[Path] = ()  # all that it is made from

    def __post_init__(self) -> None:
        check_writable(self.path)
        if self.path.exists() and self._is_an_input():
            raise InputError(f"{self.path} is an input of this command; write to another file.")
        self._check_content()
        self._check_name()

    @contextmanager
    def open(self, *, keep_previous: bool = False) -> Iterator[BinaryIO]:
        """Yield the file, which takes its name only when it is whole."""
        self._check_content()  # the work may have taken hours
        permitted = self._permitted()
        with atomic_write(self.path, keep_previous=keep_previous, permitted=permitted) as file:
            if not (compressor := self._compressor):
                yield file
                return
            with import_module(f"compression.{compressor}").open(file, "wb") as packed:
                yield packed

    def write(self, content: bytes) -> None:
        with self.open() as file:
            file.write(content)

    @property
    def _compressor(self) -> str | None:
        return _COMPRESSORS.get(self.path.suffix.lower()) if self.kind.is_text else None

    def _is_an_input(self) -> bool:
        with suppress(OSError):  # stdin may be closed
            if os.path.samestat(self.path.stat(), os.fstat(0)):
                return True
        return any(other.exists() and self.path.samefile(other) for other in self.inputs)

    def _check_content(self) -> None:
        path, kind = self.path, self.kind
        if path.exists() and path.stat().st_size and not kind.recognises(path):
            raise InputError(
                f"{path} exists and is not {kind.name}; move it, or name another file."
            )

    def _check_name(self) -> None:
        path, kind = self.path, self.kind
        suffix = format_suffix(path) if self._compressor else path.suffix.lower()
        is_suitable = suffix in kind.suffixes or (suffix == ".txt" and kind.is_text)
        if suffix[1:] in _FORMAT_SUFFIXES.split() and not is_suitable:
            raise InputError(
                f"{path} would hold {kind.name}, which is not what {suffix} stands for;"
                f" end its name in {' or '.join(kind.suffixes)}."
            )

    def _permitted(self) -> int:
        """The permissions that would let no one read it who cannot read its inputs."""
        if self.kind.is_private:
            return 0o700
        # What the user set on an earlier file stands, unless the new one gives documents away.
        if sys.platform == "win32" or (self.path.exists() and not self.kind.holds_documents):
            return 0o777
        folder = self.path.resolve().parent
        group = folder.stat().st_gid if folder.stat().st_mode & stat.S_ISGID else os.getegid()
        permitted = 0o777
        for status in _statuses(self.inputs, shared={folder, *folder.parents}):
            if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
                permitted &= (
                    0o700 if self.kind.holds_documents else 0o777
                )  # a pipe hides its source
            elif not status.st_mode & stat.S_IROTH:
                is_for_group = status.st_mode & stat.S_IRGRP and status.st_gid == group
                permitted &= 0o770 if is_for_group else 0o700
            if permitted == 0o700:
                break
        return permitted


def _statuses(inputs: Iterable[Path], shared: set[Path]) -> Iterator[os.stat_result]:
    """Of the inputs, of all below them, and of the folders above them but for the `shared` ones."""
    waiting, walked = list(inputs), set()
    while waiting:
        path = waiting.pop()
        with suppress(OSError):  # what cannot be read is in no output
            status = os.fstat(0) if str(path) == STDIN else path.stat()
            if not stat.S_ISDIR(status.st_mode):
                yield status
            if str(path) == STDIN or (path := path.resolve()) in walked:
                continue
            walked.add(path)
            yield from (place.stat() for place in (path, *path.parents) if place not in shared)
            with os.scandir(path) as entries:
                for entry in (entry for entry in entries if not entry.name.startswith(".")):
                    if entry.is_file(follow_symlinks=False):
                        yield entry.stat()
                    else:
                        waiting.append(Path(entry))
