"""Files of named arrays and a description, in the safetensors format: data only, and mappable."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from topictool.core.errors import InputError
from topictool.core.files import atomic_write

_TYPES = {
    "U8": np.uint8,
    "U16": np.uint16,
    "U32": np.uint32,
    "I32": np.int32,
    "I64": np.int64,
    "F32": np.float32,
    "F64": np.float64,
}
_HEAD = 256  # bytes, within which a file says what it is


class Format(NamedTuple):
    kind: str  # "model", for instance
    version: int
    cure: str  # how to get a sound file


def is_of_format(path: Path, form: Format) -> bool:
    """Whether a file starts like one of this kind, in any version, whole or not."""
    with path.open("rb") as file:
        return f'{{"__metadata__":{{"topictool {form.kind}":'.encode() in file.read(_HEAD)


def write_tensors(
    path: Path,
    form: Format,
    description: Mapping[str, Any],
    arrays: Mapping[str, NDArray[Any]],
    *,
    keep_previous: bool = False,
    private: bool = False,
) -> None:
    """Write atomically. The library's writer would copy the arrays or bypass the draft file."""
    metadata = {f"topictool {form.kind}": json.dumps({"version": form.version, **description})}
    header: dict[str, Any] = {"__metadata__": metadata}
    widest_first = sorted(arrays.items(), key=lambda named: -named[1].itemsize)  # keeps alignment
    codes, end = {np.dtype(kind): code for code, kind in _TYPES.items()}, 0
    for name, array in widest_first:
        extent = (end, end := end + array.nbytes)
        header[name] = {"dtype": codes[array.dtype], "shape": array.shape, "data_offsets": extent}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    with atomic_write(path, keep_previous=keep_previous, private=private) as file:
        file.write(len(text).to_bytes(8, "little") + text)
        file.writelines(np.ascontiguousarray(array).data for _, array in widest_first)


def read_tensors(path: Path, form: Format) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The description and the arrays, which are mapped from disk and so cost nothing until used."""
    if not path.exists():
        raise InputError(f"There is no {form.kind} at {path}; {form.cure}.")
    if not (path.is_file() and is_of_format(path, form)):
        raise InputError(f"{path} is not a topictool {form.kind}; {form.cure}.")
    try:
        with safe_open(path, "numpy") as file:  # checks that the arrays fill the file exactly
            description = json.loads(file.metadata()[f"topictool {form.kind}"])
            slices = {name: file.get_slice(name) for name in file.offset_keys()}
            layout = [(name, _TYPES[s.get_dtype()], s.get_shape()) for name, s in slices.items()]
        if description["version"] > form.version:
            raise InputError(f"{path} was made by a later topictool; upgrade to open it.")
    except (SafetensorError, json.JSONDecodeError, KeyError, TypeError) as error:
        raise damaged(path, form) from error
    content = np.asarray(np.memmap(path, mode="r"))
    start, arrays = 8 + int.from_bytes(content[:8].tobytes(), "little"), {}
    for name, kind, shape in layout:
        arrays[name] = np.ndarray(shape, kind, content, start)
        start += arrays[name].nbytes
    return description, arrays


def damaged(path: Path, form: Format) -> InputError:
    return InputError(f"{path} is cut off or damaged; restore a copy, or {form.cure}.")
