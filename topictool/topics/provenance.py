"""What a model remembers of its documents, so that no update counts them again."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Longs
from topictool.text.shard import Shard

MOST_FINGERPRINTS = 1_000_000

_ODD_MULTIPLIER = 0x5851F42D4C957F2D


class Fingerprints(NamedTuple):
    """Hashes of bags of terms, which are blind to order, ids and files."""

    batch: str  # of all the documents together
    documents: Longs  # of each, with its passages taken together; 0 if it has no term


def fingerprints_of(shards: Iterable[Shard]) -> Fingerprints:
    total, parts, starts = 0, [np.empty(0, np.int64)], [np.empty(0, np.bool_)]
    for shard in shards:
        spellings = (term.encode(errors="surrogatepass") for term in shard.terms)
        codes = np.fromiter(map(zlib.crc32, spellings), np.int64, len(shard.terms))
        sums = _sums(codes, shard)
        total += int((sums * (sums ^ sums >> 13)).sum())  # not linear, so documents' bounds count
        spread = codes * _ODD_MULTIPLIER  # over 64 bits, so that no two of millions collide
        parts.append(_sums(spread ^ spread >> 29, shard))
        starts.append(shard.starts_source())
    documents = np.add.reduceat(np.concatenate(parts), np.flatnonzero(np.concatenate(starts)))
    return Fingerprints(f"{total % 2**64:016x}", documents)


def remembered(*fingerprints: Longs) -> Longs:
    """The distinct ones in ascending order. Of too many, the lowest are a fair sample."""
    joined = np.concatenate(fingerprints)
    return np.unique(joined[joined != 0])[:MOST_FINGERPRINTS]


def _sums(codes: Longs, shard: Shard) -> Longs:
    return np.diff(np.append(0, np.cumsum(codes[shard.tokens]))[shard.offsets])
