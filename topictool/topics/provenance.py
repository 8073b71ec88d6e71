"""What a model remembers of its corpora for later updates, which is no document and no id."""

import zlib
from collections.abc import Iterable

import numpy as np

from topictool.corpus.bags import Bags
from topictool.corpus.corpus import Corpus
from topictool.corpus.shard import Shard

_LEAST_COMMON = 0.05  # share of the documents


def fingerprint(shards: Iterable[Shard]) -> str:
    """The same for the same bags of terms, whatever their order, ids, files and empty documents."""
    total = 0
    for shard in shards:
        spellings = (term.encode(errors="surrogatepass") for term in shard.terms)
        codes = np.fromiter(map(zlib.crc32, spellings), np.int64, len(shard.terms))
        sums = np.diff(np.append(0, np.cumsum(codes[shard.tokens]))[shard.offsets])
        total += int((sums * (sums ^ sums >> 13)).sum())  # not linear, so documents' bounds count
    return f"{total % 2**64:016x}"


def too_common(corpus: Corpus) -> list[str]:
    """Words that were pruned, though the first shard alone shows that they are not rare."""
    shard, vocabulary = next(corpus.final_shards()), corpus.vocabulary
    spread = np.bincount(Bags(shard.tokens, shard.offsets).counts().words)
    least = max(int(vocabulary.document_counts.min()), _LEAST_COMMON * len(shard.ids))
    common = {shard.terms[term] for term in np.flatnonzero(spread > least).tolist()}
    return sorted(common - vocabulary.positions.keys())
