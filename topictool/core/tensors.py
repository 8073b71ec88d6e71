"""Files of named arrays and a description, in the safetensors format: data only, and mappable.

The last array has CRC-32 checksums: one of the header, then one for each block of rows of each
other array. So a few rows of a large file can be checked without reading the rest.
"""

import json
import zlib
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from topictool.core.arrays import Ints, Longs
from topictool.core.errors import InputError
from topictool.core.outputs import Kind, Output

_TYPES = {
    "I8": np.int8,
    "U8": np.uint8,
    "U16": np.uint16,
    "U32": np.uint32,
    "I32": np.int32,
    "I64": np.int64,
    "F32": np.float32,
    "F64": np.float64,
}
_HEAD = 256  # bytes, within which a file says what it is
_CHECKSUMS = "checksums"
_BLOCK = 1 << 14  # bytes
_FIRST_WITH_CHECKSUMS = 2  # version, of every format


class Format(NamedTuple):
    noun: str  # "model", for instance
    version: int
    suffix: str
    cure: str  # how to get a sound file

    @property
    def kind(self) -> Kind:
        recognises = partial(is_of_format, form=self)
        return Kind(f"a {self.noun}", (self.suffix,), recognises, is_text=False)


def is_of_format(path: Path, form: Format) -> bool:
    """Whether a file starts like one of this kind, in any version, whole or not."""
    with path.open("rb") as file:
        head = file.read(_HEAD)
    return b'{"__metadata__":' in head and f'"topictool {form.noun}":'.encode() in head


def write_tensors(
    output: Output,
    form: Format,
    description: Mapping[str, Any],
    arrays: Mapping[str, NDArray[Any]],
    *,
    keep_previous: bool = False,
) -> None:
    """The library's writer would copy the arrays, or bypass the output's draft file."""
    widest_first = sorted(arrays.items(), key=lambda named: -named[1].itemsize)  # keeps alignment
    arrays = {name: np.ascontiguousarray(array) for name, array in widest_first}
    blocks = (_block(array, n) for array in arrays.values() for n in range(_n_blocks(array)))
    checksums = np.array([0, *map(zlib.crc32, blocks)], "<u4")
    arrays[_CHECKSUMS] = checksums.view(np.uint8)

    metadata = {f"topictool {form.noun}": json.dumps({"version": form.version, **description})}
    header: dict[str, Any] = {"__metadata__": metadata}
    codes, end = {np.dtype(kind): code for code, kind in _TYPES.items()}, 0
    for name, array in arrays.items():
        extent = (end, end := end + array.nbytes)
        header[name] = {"dtype": codes[array.dtype], "shape": array.shape, "data_offsets": extent}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    checksums[0] = zlib.crc32(text)
    with output.open(keep_previous=keep_previous) as file:
        file.write(len(text).to_bytes(8, "little") + text)
        file.writelines(array.data for array in arrays.values())


class Tensors:
    """An open file. Its header is checked at once, and its arrays when that is asked for.

    A `mapped` file costs nothing until it is used, but Windows cannot replace it meanwhile.
    """

    def __init__(self, path: Path, form: Format, *, mapped: bool = False) -> None:
        self._path, self._form = path, form
        self.description, layout = _header(path, form)
        content = np.asarray(np.memmap(path, mode="r")) if mapped else np.fromfile(path, np.uint8)
        content.flags.writeable = False
        start = 8 + int.from_bytes(content[:8].tobytes(), "little")
        header_checksum = zlib.crc32(content[8:start].data)
        self.arrays: dict[str, NDArray[Any]] = {}
        try:
            for name, kind, shape in layout:
                self.arrays[name] = np.ndarray(shape, kind, content, start)
                start += self.arrays[name].nbytes
            self._take_checksums(header_checksum)
        except (KeyError, TypeError, ValueError) as error:
            raise self.damaged() from error

    @property
    def has_checksums(self) -> bool:
        return len(self._checksums) > 0

    def check(self, names: Iterable[str]) -> None:
        for name in names:
            self._check_blocks(name, np.arange(_n_blocks(self.arrays[name])))

    def check_rows(self, name: str, rows: Ints | Longs) -> None:
        blocks = np.bincount(rows // _rows_per_block(self.arrays[name]))
        self._check_blocks(name, np.flatnonzero(blocks))

    def damaged(self) -> InputError:
        return _damaged(self._path, self._form)

    def _take_checksums(self, header_checksum: int) -> None:
        self._checksums = self.arrays.pop(_CHECKSUMS, np.empty(0, np.uint8)).view("<u4")
        *firsts, total = accumulate(map(_n_blocks, self.arrays.values()), initial=1)
        self._firsts = dict(zip(self.arrays, firsts, strict=True))
        self._is_checked = np.full(total, not self.has_checksums)
        is_due = self.has_checksums or self.description["version"] >= _FIRST_WITH_CHECKSUMS
        if is_due and (len(self._checksums) != total or self._checksums[0] != header_checksum):
            raise ValueError("the header has changed")

    def _check_blocks(self, name: str, blocks: Longs) -> None:
        array, first = self.arrays[name], self._firsts[name]
        blocks = blocks[~self._is_checked[first + blocks]]
        found = [zlib.crc32(_block(array, number)) for number in blocks.tolist()]
        if found != self._checksums[first + blocks].tolist():
            raise self.damaged()
        self._is_checked[first + blocks] = True


def _header(path: Path, form: Format) -> tuple[dict[str, Any], list[tuple[str, Any, list[int]]]]:
    """The description, and each array's name, type and shape in the order of the file."""
    if not path.exists():
        raise InputError(f"There is no {form.noun} at {path}; {form.cure}.")
    if not (path.is_file() and is_of_format(path, form)):
        raise InputError(f"{path} is not a topictool {form.noun}; {form.cure}.")
    try:
        with safe_open(path, "numpy") as file:  # checks that the arrays fill the file exactly
            description = json.loads(file.metadata()[f"topictool {form.noun}"])
            slices = {name: file.get_slice(name) for name in file.offset_keys()}
            layout = [(name, _TYPES[s.get_dtype()], s.get_shape()) for name, s in slices.items()]
        is_later = description["version"] > form.version
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise _damaged(path, form) from error
    if is_later:
        raise InputError(f"{path} was made by a later topictool; upgrade to open it.")
    return description, layout


def _damaged(path: Path, form: Format) -> InputError:
    return InputError(f"{path} is cut off or damaged; restore a copy, or {form.cure}.")


def _rows_per_block(array: NDArray[Any]) -> int:
    return max(1, _BLOCK // max(1, array[:1].nbytes))


def _n_blocks(array: NDArray[Any]) -> int:
    return -(-len(array) // _rows_per_block(array))


def _block(array: NDArray[Any], number: int) -> memoryview:
    size = _rows_per_block(array)
    return array[number * size : (number + 1) * size].data
