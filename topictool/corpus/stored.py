"""The corpus file: analysed documents, written a shard at a time and mapped from disk when read.

After the magic bytes come records: the settings, one for each shard, and an empty last one. A
record is two lengths and a checksum (little-endian, 64 bits each), then JSON, then arrays, both
padded to 8 bytes. A shard's arrays are its offsets, its tokens and its flags of adjacency.
"""

import json
import mmap
import struct
import sys
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from topictool.core.errors import InputError
from topictool.core.files import atomic_write
from topictool.core.streams import damaged
from topictool.corpus.analyzer import Analyzer
from topictool.corpus.shard import Shard

MAGIC = b"\x00topictool corpus\x00\x00\x00\x00\x00\x00\x00"
VERSION = 1

_RECORD = struct.Struct("<QQQ")


class StoredCorpus(NamedTuple):
    analyzer: Analyzer  # without phrases: whoever reads the shards joins their own
    choices: dict[str, Any]  # what the user said about phrases and pruning
    shards: list[Shard]


def is_stored_corpus(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def write_stored(
    path: Path, analyzer: Analyzer, choices: dict[str, Any], shards: Iterable[Shard]
) -> None:
    with atomic_write(path) as file:
        file.write(MAGIC)
        settings = {"analyzer": analyzer.without_phrases().to_json(), "choices": choices}
        _write_record(file, {"version": VERSION, **settings})
        for shard in shards:
            head = {"ids": shard.ids, "terms": shard.terms, "columns": shard.columns}
            flags = np.zeros(len(shard.tokens), bool) if shard.adjacent is None else shard.adjacent
            arrays = (shard.offsets.astype("<i8"), shard.tokens.astype("<i4"), flags)
            _write_record(file, head | {"ordered": shard.ordered}, b"".join(map(bytes, arrays)))
        _write_record(file, {})


def read_stored(path: Path) -> StoredCorpus:
    """Open a corpus file and check all of it, since kernels trust every index that it holds."""
    with path.open("rb") as file:
        records = _records(memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)))
    try:
        settings, _ = next(records)
        if settings["version"] != VERSION:
            raise InputError("This corpus is from another version of topictool; ingest it again.")
        analyzer, choices = Analyzer.from_json(settings["analyzer"]), dict(settings["choices"])
        return StoredCorpus(analyzer, choices, [_shard(*record) for record in records])
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (KeyError, TypeError, ValueError, RecursionError, StopIteration, struct.error) as error:
        raise damaged(str(path)) from error


def _write_record(file: BinaryIO, head: dict[str, Any], arrays: bytes = b"") -> None:
    text = json.dumps(head, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    arrays += bytes(-len(arrays) % 8)
    file.writelines([_RECORD.pack(len(text), len(arrays), zlib.crc32(text + arrays)), text, arrays])


def _records(content: memoryview) -> Iterator[tuple[dict[str, Any], memoryview]]:
    rest = content[len(MAGIC) :]
    while True:
        n_text, n_arrays, checksum = _RECORD.unpack_from(rest)
        end = _RECORD.size + n_text + n_arrays
        body, rest = rest[_RECORD.size : end], rest[end:]
        if len(body) != n_text + n_arrays or zlib.crc32(body) != checksum:
            raise ValueError("a record has changed")
        if head := json.loads(bytes(body[:n_text])):
            yield head, body[n_text:]
        elif len(rest):
            raise ValueError("there is more after the end")
        else:
            return


def _shard(head: dict[str, Any], arrays: memoryview) -> Shard:
    ids, terms = list(map(str, head["ids"])), list(map(sys.intern, head["terms"]))
    columns = {name: list(map(str, cells)) for name, cells in dict(head["columns"]).items()}
    offsets = np.frombuffer(arrays, "<i8", len(ids) + 1)
    if offsets[0] != 0 or (offsets[1:] < offsets[:-1]).any() or offsets[-1] > len(arrays):
        raise ValueError("the offsets are out of order")
    tokens = np.frombuffer(arrays, "<i4", offsets[-1], offsets.nbytes)
    adjacent = np.frombuffer(arrays, np.bool_, len(tokens), offsets.nbytes + tokens.nbytes)
    if len(tokens) and not 0 <= tokens.min() <= tokens.max() < len(terms):
        raise ValueError("a token is not a term")
    if adjacent[offsets[offsets < len(tokens)]].any():
        raise ValueError("a phrase would span two documents")
    if any(len(cells) != len(ids) for cells in columns.values()):
        raise ValueError("a column has the wrong length")
    return Shard(ids, terms, tokens, offsets, columns, bool(head["ordered"]), adjacent)
