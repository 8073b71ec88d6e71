"""The members of zip and tar archives, read without unpacking them to disk."""

import io
import tarfile
import zipfile
from collections.abc import Iterator
from compression.zstd import ZstdError
from typing import Any, cast

from topictool.core.errors import InputError, in_bytes
from topictool.core.streams import (
    EXPANSION_ALLOWED,
    EXPANSION_LIMIT,
    STEP,
    Expansion,
    Step,
    Unpacked,
    damaged,
    read_just_past,
    swollen,
)
from topictool.sources.kinds import File
from topictool.sources.selection import Selection, may_be_sidecar

ARCHIVE_DEPTH_LIMIT = 3
IN_MEMORY_LIMIT = 200_000_000  # bytes of a zip, PDF or Office file that is itself packed or piped

DAMAGE = (tarfile.TarError, zipfile.BadZipFile, ZstdError)  # raised while a member is read

_BYTES_HELD_BACK = 50_000_000
_MEMBER_COST = 512  # so that endless empty members count as expansion too

type Member = tuple[File, io.BufferedReader]


class Archive:
    """Each member's stream must be read before the next member is asked for."""

    def __init__(self, file: File, prefix: str, selection: Selection) -> None:
        if file.depth >= ARCHIVE_DEPTH_LIMIT:
            raise InputError(
                f"{file.place}: archives are nested more than {ARCHIVE_DEPTH_LIMIT} deep;"
                " unpack the outer ones."
            )
        self._file, self._prefix, self._selection = file, prefix, selection
        self._expansion = file.within or Expansion(file.place)

    def zip_members(self, stream: io.BufferedReader) -> Iterator[Member]:
        """Yield the members in the order in which a folder's files are read."""
        packed = seekable(stream, self._file.place)
        with _open_zip(packed, self._file, self._expansion) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            entries.sort(key=lambda entry: _parts(entry.filename))
            members = [(file, e) for e in entries if (file := self._admitted(e.filename))]
            ids = {file.id for file, _ in members}
            for file, entry in members:
                if not self._selection.skips_sidecar(file.id, ids):
                    yield file, _opened(archive, entry, packed, file.place)

    def tar_members(self, stream: io.BufferedReader) -> Iterator[Member]:
        """Yield the members as they come, but possible sidecars last, when all names are known."""
        ids: set[str] = set()
        waiting: list[tuple[File, bytes]] = []
        room = _BYTES_HELD_BACK
        for file, size, member in self._tar_files(stream):
            ids.add(file.id)
            if may_be_sidecar(file.id) and size < room:
                waiting.append((file, member.read()))
                room -= size + _MEMBER_COST
            elif not self._selection.skips_sidecar(file.id, ids):
                yield file, member
        for file, data in waiting:
            if not self._selection.skips_sidecar(file.id, ids):
                yield file, io.BufferedReader(io.BytesIO(data))

    def _tar_files(self, stream: io.BufferedReader) -> Iterator[tuple[File, int, Any]]:
        with tarfile.open(fileobj=stream, mode="r|", tarinfo=_CheckedHeader) as archive:
            while entry := archive.next():
                cast(Any, archive).members.clear()  # or it would keep every header
                if not self._file.within:
                    self._expansion.take(archive.offset - entry.offset)
                self._expansion.give(entry.size + _MEMBER_COST)
                if entry.isdir() or not (file := self._admitted(entry.name)):
                    continue
                if entry.isfile():
                    yield file, entry.size, archive.extractfile(entry)
                else:
                    self._selection.report.skip(file.id, "linked or special")
        _read_to_end(stream)  # a compressed archive has its checksum at the end

    def _admitted(self, name: str) -> File | None:
        parts = _parts(name)
        path = "/".join(parts)
        is_mail = parts[-2:-1] in (["cur"], ["new"])  # the folders of a Maildir start with a dot
        judged = [*parts[:-3], parts[-1]] if is_mail else parts
        if not self._selection.admits(self._prefix + path, judged):
            return None
        place = f"{self._file.place}/{path}"
        return File(self._prefix + path, place, False, self._file.depth + 1, self._expansion)


def seekable(stream: io.BufferedReader, place: str) -> io.BufferedIOBase:
    """The stream, or a copy in memory if it cannot seek. Zip and PDF are read from the end."""
    if isinstance(getattr(stream, "raw", None), io.FileIO) and stream.seekable():
        return stream
    data = read_just_past(stream, IN_MEMORY_LIMIT)
    if len(data) > IN_MEMORY_LIMIT:
        raise InputError(
            f"{place} is over the limit of {in_bytes(IN_MEMORY_LIMIT)} for reading in memory;"
            " save it as a file of its own."
        )
    return io.BytesIO(data)


def check_zip(stream: io.BufferedIOBase, file: File) -> None:
    """Refuse a zip bomb before the file goes to a library that unpacks it unchecked."""
    with _open_zip(stream, file, file.within or Expansion(file.place)) as archive:
        for entry in archive.infolist():
            if entry.file_size > EXPANSION_ALLOWED:
                _read_to_end(_opened(archive, entry, stream, file.place))


def _open_zip(stream: io.BufferedIOBase, file: File, expansion: Expansion) -> zipfile.ZipFile:
    """Open a zip file, unless its declared sizes, which zipfile enforces, are past the limit."""
    if not file.within:
        expansion.take(stream.seek(0, io.SEEK_END))
    try:
        archive = zipfile.ZipFile(stream)
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise damaged(file.place) from error
    entries = archive.infolist()
    expansion.give(sum(entry.file_size + _MEMBER_COST for entry in entries))
    excesses = (entry.file_size - EXPANSION_LIMIT * entry.compress_size for entry in entries)
    if sum(excess for excess in excesses if excess > 0) > EXPANSION_ALLOWED:
        raise swollen(file.place)
    return archive


def _opened(
    archive: zipfile.ZipFile, entry: zipfile.ZipInfo, packed: io.BufferedIOBase, place: str
) -> io.BufferedReader:
    try:
        member = cast(io.BufferedIOBase, archive.open(entry))
    except (ValueError, OverflowError, OSError) as error:  # a garbled name or offset
        raise damaged(place) from error
    except RuntimeError as error:
        raise InputError(
            f"{place} is encrypted or packed by an unusual method; unpack the archive first."
        ) from error
    return io.BufferedReader(Unpacked(_steps(member, packed), place))


def _steps(member: io.BufferedIOBase, packed: io.BufferedIOBase) -> Iterator[Step]:
    position = packed.tell()
    while data := member.read1(STEP):
        before, position = position, packed.tell()
        yield position - before, data


def _read_to_end(stream: io.BufferedReader) -> None:
    while stream.read1():
        pass


class _CheckedHeader(tarfile.TarInfo):
    """Without this, tarfile takes a damaged or missing header for the end of the archive."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError from error
        except InputError:
            raise
        except (ValueError, IndexError, RecursionError) as error:  # from extended headers
            raise tarfile.ReadError from error


def _parts(name: str) -> list[str]:
    return [part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")]
