"""Cutting much text at white space and looking its chunks up, in compiled code.

This is only a faster cache: every chunk that it has not met goes to the lexicon's rules. Importing
it loads Numba.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from topictool.core.arrays import Ints, Longs, offsets_of
from topictool.native.jit import helper, kernel

_FIRST_SLOTS = 1 << 16
_FNV_OFFSET, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)


class ChunkTable:
    """The codes of each chunk met so far, by a 64-bit hash of its UTF-8 bytes."""

    def __init__(self) -> None:
        self._slots = np.zeros((_FIRST_SLOTS, 2), np.int64)  # a hash and its chunk's number
        self._codes = np.empty(0, np.int64)
        self._offsets = np.zeros(1, np.int64)  # of each chunk's codes

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def encode(self, texts: Sequence[str], packed: Callable[[str], bytes]) -> tuple[Longs, Longs]:
        """The codes of the texts, and where each text's start. `packed` gives a new chunk's."""
        parts = [text.encode(errors="surrogatepass") for text in texts]
        data = b" ".join([*parts, b""])
        hashes, starts = _chunks(np.frombuffer(data, np.uint8))
        numbers, new = np.empty(len(hashes), np.int32), []
        done, known = 0, len(self)
        while done < len(hashes):
            if 2 * known >= len(self._slots):
                self._slots = _grown(self._slots)
            done, firsts = _number(hashes, self._slots, known, done, numbers)
            known += len(firsts)
            new.append(firsts)
        chunks = _spelled(np.frombuffer(data, np.uint8), starts[np.concatenate([starts[:0], *new])])
        self._add(
            list(map(packed, chunks.tobytes().decode(errors="surrogatepass").split(" ")[:-1]))
        )
        codes, places = _expanded(numbers, self._offsets, self._codes)
        edges = offsets_of(np.fromiter(map(len, parts), np.int64, len(parts)) + 1)
        return codes, places[np.searchsorted(starts, edges)]

    def _add(self, packed: list[bytes]) -> None:
        lengths = np.fromiter(map(len, packed), np.int64, len(packed)) // 8
        self._offsets = np.append(self._offsets, self._offsets[-1] + lengths.cumsum())
        self._codes = np.append(self._codes, np.frombuffer(b"".join(packed), "<i8"))


@kernel
def _chunks(data: Any) -> tuple[Longs, Longs]:
    """Each chunk's hash (FNV-1a, never 0) and start. A null is a chunk of its own."""
    hashes, starts = np.empty(len(data), np.int64), np.empty(len(data), np.int64)
    count = at = 0
    while at < len(data):
        start, value = at, _FNV_OFFSET
        while not _ends_chunk(data[at]):
            value = (value ^ data[at]) * _FNV_PRIME
            at += 1
        if at > start or data[at] == 0:
            hashes[count], starts[count] = value ^ value >> np.uint64(32) | np.uint64(1), start
            count += 1
        at += at == start
    return hashes[:count], starts[:count]


@kernel
def _number(
    hashes: Longs, slots: Longs, known: int, first: int, numbers: Ints
) -> tuple[int, Longs]:
    """Fill in `numbers` from `first` until the table is half full, adding the hashes that it lacks.

    Returns how far it got, and the positions of the added ones.
    """
    added, count = np.empty(len(slots) // 2 - known, np.int64), 0
    for at in range(first, len(hashes)):
        slot = _slot_of(hashes[at], slots)
        if slots[slot, 0] == 0:
            if count == len(added):
                return at, added
            slots[slot, 0], slots[slot, 1], added[count] = hashes[at], known + count, at
            count += 1
        numbers[at] = slots[slot, 1]
    return len(hashes), added[:count]


@kernel
def _grown(slots: Longs) -> Longs:
    larger = np.zeros((2 * len(slots), 2), np.int64)
    for old in range(len(slots)):
        if slots[old, 0]:
            slot = _slot_of(slots[old, 0], larger)
            larger[slot, 0], larger[slot, 1] = slots[old, 0], slots[old, 1]
    return larger


@kernel
def _spelled(data: Any, starts: Longs) -> Any:
    """The chunks that start at these places, each followed by a space."""
    spelled, size = np.empty(len(data) + len(starts), np.uint8), 0
    for start in starts:
        at = start
        while at == start or (data[start] and not _ends_chunk(data[at])):
            spelled[size] = data[at]
            size, at = size + 1, at + 1
        spelled[size] = 32
        size += 1
    return spelled[:size]


@kernel
def _expanded(numbers: Ints, offsets: Longs, codes: Longs) -> tuple[Longs, Longs]:
    """The codes of the numbered chunks, one after another, and where each chunk's start."""
    places = np.empty(len(numbers) + 1, np.int64)
    places[0] = 0
    for at, number in enumerate(numbers):
        places[at + 1] = places[at] + offsets[number + 1] - offsets[number]
    expanded = np.empty(places[-1], np.int64)
    for at, number in enumerate(numbers):
        for step in range(places[at + 1] - places[at]):
            expanded[places[at] + step] = codes[offsets[number] + step]
    return expanded, places


@helper
def _ends_chunk(byte: int) -> bool:
    return byte <= 32 and (byte == 32 or byte == 0 or 9 <= byte <= 13)


@helper
def _slot_of(key: int, slots: Longs) -> int:
    """That which holds the key, or else the empty one where it belongs."""
    slot = key >> 1 & len(slots) - 1
    while slots[slot, 0] != 0 and slots[slot, 0] != key:
        slot = slot + 1 & len(slots) - 1
    return slot
