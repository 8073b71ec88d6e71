"""Sequences that may outgrow memory, and so are kept as bytes and unpacked an item at a time."""

import mmap
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any

from topictool.core.errors import InputError

MEMORY_BYTES = 4_000_000  # beyond which a spool moves to disk


class Lazy[Item](Sequence[Item]):
    """A sequence whose items are made whenever they are asked for, and never held."""

    def __init__(self, keys: Sequence[Any], fetch: Callable[[Any], Item]) -> None:
        self._keys, self._fetch = keys, fetch

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[Item]:
        return map(self._fetch, self._keys)

    def __getitem__(self, index: Any) -> Any:
        found = self._keys[index]
        return Lazy(found, self._fetch) if isinstance(index, slice) else self._fetch(found)


class MappedFile:
    """Maps only the part in use, so neither address space nor resident pages pile up."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        weakref.finalize(self, file.close)

    def view(self, extent: tuple[int, int]) -> memoryview:
        start, stop = extent
        if start == stop:
            return memoryview(b"")
        edge = start - start % mmap.ALLOCATIONGRANULARITY
        window = mmap.mmap(self.file.fileno(), stop - edge, offset=edge, access=mmap.ACCESS_READ)
        return memoryview(window)[start - edge :]


class Spool:
    """Records in memory while they are few, and then in a temporary file.

    The file has no name, so no other user can open it and it ends with us, however we end.
    """

    def __init__(self, records: Iterable[bytes] = ()) -> None:
        self._ends = [0]
        self._held: list[bytes] = []
        self._disk: MappedFile | None = None
        for record in records:
            self.append(record)

    def append(self, record: bytes) -> None:
        self._held.append(record)
        self._ends.append(self._ends[-1] + len(record))
        if self._ends[-1] > MEMORY_BYTES:
            self._move_to_disk()

    def items[Item](self, unpack: Callable[[memoryview], Item]) -> Sequence[Item]:
        """The records so far, which any number of threads may fetch at once."""
        return Lazy(range(len(self._ends) - 1), lambda index: unpack(self._record(index)))

    def _record(self, index: int) -> memoryview:
        if self._disk:
            return self._disk.view((self._ends[index], self._ends[index + 1]))
        return memoryview(self._held[index])

    def _move_to_disk(self) -> None:
        try:
            self._disk = self._disk or MappedFile(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
            for record in self._held:
                rest = memoryview(record)
                while rest:  # a write may take only a part
                    rest = rest[self._disk.file.write(rest) :]
        except OSError as error:
            raise InputError(
                f"Cannot write a temporary file in {tempfile.tempdir or 'any folder'}:"
                f" {error.strerror}; free some space, or set TMPDIR to a folder with more."
            ) from error
        self._held.clear()
