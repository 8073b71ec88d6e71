"""The corpus file: analysed documents, written a shard at a time and mapped a shard at a time.

After the magic bytes come records: the settings, one for each shard, and an empty last one. A
record is two lengths and a checksum (little-endian, 64 bits each), then JSON, then arrays, both
padded to 8 bytes. A shard's arrays are its offsets, its tokens and a byte of flags for each token:
whether it is adjacent to the one before, and from version 2 its layout.
"""

import json
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from topictool.core.errors import InputError
from topictool.core.outputs import Kind, Output
from topictool.core.processes import ProcessPool
from topictool.core.streams import damaged
from topictool.corpus.spool import Lazy, MappedFile
from topictool.text.analyzer import Analyzer
from topictool.text.shard import Shard

MAGIC = b"\x00topictool corpus\x00\x00\x00\x00\x00\x00\x00"
VERSION = 2

_RECORD = struct.Struct("<QQQ")
_SHARDS_WORTH_PROCESSES = 50


class StoredCorpus(NamedTuple):
    analyzer: Analyzer  # without phrases: whoever reads the shards joins their own
    choices: dict[str, Any]  # what the user said about phrases and pruning
    shards: Sequence[Shard]


class PackedShards(Lazy[Shard]):
    """Shards that are held as records, and so can be stored or sent without being unpacked."""

    def __init__(self, records: Sequence[bytes]) -> None:
        super().__init__(records, unpacked_shard)
        self.records = records


def map_shards[Result](
    work: Callable[[Shard], Result], shards: Sequence[Shard], n_processes: int
) -> Iterator[Result]:
    """Each shard's result in order, from other processes if there are many. `work` is pickled."""
    is_large = n_processes > 1 and len(shards) >= _SHARDS_WORTH_PROCESSES
    if not (is_large and isinstance(shards, PackedShards)):
        yield from map(work, shards)
        return
    with ProcessPool(partial(_on_record, work), n_processes) as pool:
        yield from pool.map(shards.records)


def _on_record[Result](work: Callable[[Shard], Result], record: bytes) -> Result:
    return work(unpacked_shard(record))


def is_stored_corpus(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


CORPUS = Kind("a corpus", (".corpus",), is_stored_corpus, is_text=False, holds_documents=True)


def write_stored(output: Output, corpus: StoredCorpus) -> None:
    analyzer, choices, shards = corpus
    with output.open() as file:
        file.write(MAGIC)
        settings = {"analyzer": analyzer.to_json(), "choices": choices}
        file.write(_record({"version": VERSION, **settings}))
        file.writelines(
            shards.records if isinstance(shards, PackedShards) else map(packed_shard, shards)
        )
        file.write(_record({}))


def read_stored(path: Path) -> StoredCorpus:
    """Open a corpus file and check all of it, so that no job stops at a fault halfway through."""
    content = MappedFile(path.open("rb", buffering=0))
    try:
        first, *extents, last = _extents(content, path.stat().st_size)
        settings, _ = _opened(content.view(first))
        if settings["version"] > VERSION:
            raise InputError("it was made by a later topictool; upgrade to open it.")
        analyzer, choices = Analyzer.from_json(settings["analyzer"]), dict(settings["choices"])
        if _opened(content.view(last))[0]:
            raise ValueError("the end is missing")
        shards = Lazy(extents, lambda extent: unpacked_shard(content.view(extent)))
        for _shard in shards:
            pass
        return StoredCorpus(analyzer, choices, shards)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise damaged(str(path)) from error


def packed_shard(shard: Shard) -> bytes:
    head: dict[str, Any] = {"ids": shard.ids, "terms": shard.terms, "columns": shard.columns}
    head |= {"ordered": shard.ordered} | ({"passages": True} if shard.passages else {})
    flags = np.zeros(len(shard.tokens), np.uint8)
    if shard.adjacent is not None:
        flags |= shard.adjacent
    if shard.layout is not None:
        head["layout"], flags = True, flags | shard.layout
    arrays = (np.asarray(shard.offsets, "<i8"), np.asarray(shard.tokens, "<i4"), flags)
    return _record(head, b"".join(part.tobytes() for part in arrays))


def unpacked_shard(record: bytes | memoryview) -> Shard:
    """Checks every index, since kernels trust them. The shard does not keep the record mapped."""
    head, arrays = _opened(memoryview(record))
    ids, terms = _strings(head["ids"]), _strings(head["terms"])
    columns = {name: _strings(cells) for name, cells in dict(head["columns"]).items()}
    offsets = np.frombuffer(arrays, "<i8", len(ids) + 1)
    if offsets[0] != 0 or (offsets[1:] < offsets[:-1]).any() or offsets[-1] > len(arrays):
        raise ValueError("the offsets are out of order")
    tokens = np.frombuffer(arrays, "<i4", offsets[-1], offsets.nbytes)
    flags = np.frombuffer(arrays, np.uint8, len(tokens), offsets.nbytes + tokens.nbytes)
    adjacent, layout = flags & 1 > 0, flags & np.uint8(0xFE) if "layout" in head else None
    if len(tokens) and not 0 <= tokens.min() <= tokens.max() < len(terms):
        raise ValueError("a token is not a term")
    if "passages" not in head and adjacent[offsets[offsets < len(tokens)]].any():
        raise ValueError("a phrase would span two documents")
    if any(len(cells) != len(ids) for cells in columns.values()):
        raise ValueError("a column has the wrong length")
    ordered, passages = bool(head["ordered"]), "passages" in head
    tokens, offsets = tokens.copy(), offsets.copy()
    return Shard(ids, terms, tokens, offsets, columns, ordered, adjacent, passages, layout=layout)


def _strings(values: Iterable[str]) -> list[str]:
    "".join(values)  # the quickest way to a TypeError for any other value
    return list(values)


def _record(head: dict[str, Any], arrays: bytes = b"") -> bytes:
    text = json.dumps(head, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    arrays += bytes(-len(arrays) % 8)
    checksum = zlib.crc32(arrays, zlib.crc32(text))
    return b"".join([_RECORD.pack(len(text), len(arrays), checksum), text, arrays])


def _opened(record: memoryview) -> tuple[dict[str, Any], memoryview]:
    n_text, _, checksum = _RECORD.unpack_from(record)
    body = record[_RECORD.size :]
    if zlib.crc32(body) != checksum:
        raise ValueError("a record has changed")
    return json.loads(bytes(body[:n_text])), body[n_text:]


def _extents(content: MappedFile, size: int) -> Iterator[tuple[int, int]]:
    """Where each record starts and stops. Mapping beyond the file's end raises ValueError."""
    start = len(MAGIC)
    while start < size:
        n_text, n_arrays, _ = _RECORD.unpack(content.view((start, start + _RECORD.size)))
        yield start, (start := start + _RECORD.size + n_text + n_arrays)
