"""What a model remembers of its documents, so that no update counts them again."""

import logging
import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Longs
from topictool.core.errors import InputError, Names, counted
from topictool.corpus.spool import Lazy
from topictool.corpus.vocabulary import Vocabulary
from topictool.text.shard import Shard, with_sources
from topictool.topics.model import Model

log = logging.getLogger(__name__)

MOST_FINGERPRINTS = 1_000_000

_ODD_MULTIPLIER = 0x5851F42D4C957F2D
_LEAST_WORDS = 100  # for their counts to be judged
_LEAST_DISPERSION = 1 / 3  # new documents give 1 or more, and the same ones again give 0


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


def without_repeats(model: Model, shards: Sequence[Shard], names: str) -> Sequence[Shard]:
    """The shards less the documents that the model knows. Refuses them if those are the most."""
    batch, documents = fingerprints_of(shards)
    is_repeat, can_tell = np.isin(documents, model.fingerprints), documents != 0
    if len(model.fingerprints) == MOST_FINGERPRINTS:
        can_tell &= documents <= model.fingerprints[-1]
    if batch in model.training.batches or 2 * is_repeat.sum() > can_tell.sum():
        raise _already_learned(names)
    if not is_repeat.any():
        return shards
    repeats, kept = Names(), []
    for shard, sources in with_sources(shards):
        kept.append(~is_repeat[sources])
        for position in np.flatnonzero(is_repeat[sources] & shard.starts_source()).tolist():
            repeats.add(shard.ids[position])
    amount = counted(repeats.count, "document")
    log.info("Left out %s that the model has already learned: %s.", amount, repeats.worded())
    return Lazy(range(len(shards)), lambda index: shards[index].documents_where(kept[index]))


def check_counts_are_new(model: Model, batch: Vocabulary, names: str) -> None:
    """Refuse a batch whose word counts follow the model's more closely than chance allows.

    This finds the training corpus again where fingerprints cannot: when every document has changed
    a little, or the model has none. It is a chi-squared test that each word's tokens are divided
    between the model and the batch binomially.
    """
    old, new = model.vocabulary.term_counts, np.zeros(len(model.vocabulary))
    places = model.vocabulary.find(batch.words)
    new[places[places >= 0]] = batch.term_counts[places >= 0]
    new, both = new[old > 0], (old + new)[old > 0]
    share = new.sum() / both.sum()
    if len(both) >= _LEAST_WORDS and 0.25 < share < 0.75:  # else they cannot be much the same
        dispersion = np.mean((new - share * both) ** 2 / (share * (1 - share) * both))
        if dispersion < _LEAST_DISPERSION:
            raise _already_learned(names)


def _already_learned(names: str) -> InputError:
    return InputError(
        f"The model has already learned all or most of the documents in {names}, and would count"
        " them twice; give only new ones, or add `allow_repeats=True` if they just have the"
        " same words."
    )
