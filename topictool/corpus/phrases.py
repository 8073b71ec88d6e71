"""Pairs of words that act as one term, such as `sore_throat`: learning them and applying them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from topictool.core.arrays import Bools, Longs
from topictool.corpus.bags import Bags
from topictool.corpus.negation import PREFIX
from topictool.corpus.shard import Shard

JOINER = "_"

Phrase = tuple[str, str]

_MOST_PHRASES = 2000
_SAMPLE_TOKENS = 4_000_000
_LEAST_SHARE = 1 / 50_000  # of the tokens
_LEAST_ASSOCIATION = 0.5  # normalised pointwise mutual information (Bouma 2009)
_LEAST_ORDER = 3.0  # standard deviations by which "a b" outnumbers "b a"
_LEAST_CONTEXTS = 3


class Phrases:
    """Joins neighbouring tokens. Where two phrases overlap, the one listed first wins."""

    def __init__(self, phrases: Sequence[Phrase]) -> None:
        self._phrases = phrases
        parts = dict.fromkeys(word for phrase in phrases for word in phrase)
        self._numbers = {word: number for number, word in enumerate(parts)}
        keys = [self._numbers[left] << 32 | self._numbers[right] for left, right in phrases]
        self._numbers |= {PREFIX + word: number for word, number in self._numbers.items()}
        self._ranks = np.argsort(keys)
        self._keys = np.array(keys, np.int64)[self._ranks]

    def find(self, shard: Shard) -> Longs:
        """The tokens that start a phrase."""
        if shard.adjacent is None or not self._phrases:
            return np.empty(0, np.int64)
        parts = shard.numbered(self._numbers)
        starts = np.flatnonzero(shard.adjacent[1:] & (parts[:-1] >= 0) & (parts[1:] >= 0))
        places = _places(self._keys, parts[starts].astype(np.int64) << 32 | parts[starts + 1])
        starts, ranks = starts[places >= 0], self._ranks[places[places >= 0]]
        overlaps = np.flatnonzero(np.diff(starts) == 1)
        return np.delete(starts, overlaps + (ranks[overlaps] <= ranks[overlaps + 1]))

    def apply(self, shard: Shard) -> Shard:
        starts = self.find(shard)
        if not len(starts):
            return replace(shard, adjacent=None)
        keys = shard.tokens[starts].astype(np.int64) << 32 | shard.tokens[starts + 1]
        pairs, pair_numbers = np.unique(keys, return_inverse=True)
        joined = [
            shard.terms[pair >> 32] + JOINER + shard.terms[pair & 0xFFFFFFFF].removeprefix(PREFIX)
            for pair in pairs.tolist()
        ]
        tokens = shard.tokens.copy()
        tokens[starts] = len(shard.terms) + pair_numbers
        return replace(
            shard,
            terms=[*shard.terms, *joined],
            tokens=np.delete(tokens, starts + 1),
            offsets=shard.offsets - np.searchsorted(starts, shard.offsets),
            adjacent=None,
        )


def learn_phrases(shards: Sequence[Shard]) -> tuple[Phrase, ...]:
    """The frequent collocations, most frequent first.

    Sharing a topic is enough to make two words associated, so a pair must also keep to one order,
    and must turn up in several contexts, which the words of a copied passage do not.
    """
    words, sample, adjacent = _sample(shards)
    tokens = sample.words.astype(np.int64)
    starts = np.flatnonzero(adjacent[1:])
    keys = tokens[starts] << 32 | tokens[starts + 1]
    pairs, counts = np.unique(keys, return_counts=True)
    frequent = counts >= max(_LEAST_ORDER**2, _LEAST_SHARE * len(tokens))
    if not frequent.any():
        return ()
    left, right, together = pairs[frequent] >> 32, pairs[frequent] & 0xFFFFFFFF, counts[frequent]
    backwards = np.append(counts, 0)[_places(pairs, right << 32 | left)]
    word_shares, share = np.bincount(tokens) / len(tokens), together / len(tokens)
    association = np.log(share / (word_shares[left] * word_shares[right])) / -np.log(share)
    order = (together - backwards) / np.sqrt(together + backwards)
    contexts = _count_contexts(sample, starts, _places(pairs[frequent], keys))
    chosen = np.flatnonzero(
        (association >= _LEAST_ASSOCIATION)
        & (order >= _LEAST_ORDER)
        & (together >= 5 * backwards)
        & (contexts >= _LEAST_CONTEXTS)
    )
    ranked = sorted((-together[i], words[left[i]], words[right[i]]) for i in chosen)
    return tuple((first, second) for _, first, second in ranked[:_MOST_PHRASES])


def _sample(shards: Sequence[Shard]) -> tuple[list[str], Bags, Bools]:
    """Evenly spaced shards over one list of words, in which a denied word is the word itself."""
    step = 1 + sum(len(shard.tokens) for shard in shards) // _SAMPLE_TOKENS
    numbers: dict[str, int] = {}
    parts, adjacent = [], []
    for shard in shards[::step]:
        plain = [term.removeprefix(PREFIX) for term in shard.terms]
        known = np.array([numbers.setdefault(word, len(numbers)) for word in plain], np.int32)
        parts.append(Bags(known[shard.tokens], shard.offsets))
        unknown = np.zeros(len(shard.tokens), np.bool_)
        adjacent.append(unknown if shard.adjacent is None else shard.adjacent)
    return list(numbers), Bags.joined(parts), np.concatenate(adjacent)


def _count_contexts(sample: Bags, starts: Longs, pairs: Longs) -> Longs:
    """How many different sets of neighbours each pair has. Pair -1 is not of interest."""
    starts, pairs = starts[pairs >= 0], pairs[pairs >= 0]
    owners, contexts = sample.owners(), np.zeros(len(starts), np.int64)
    for distance in (-3, -2, -1, 2, 3, 4):
        near = np.clip(starts + distance, 0, len(owners) - 1)
        inside = (owners[near] == owners[starts]) & (near == starts + distance)
        contexts = (contexts * 1_000_003 + (sample.words[near] + 1) * inside) % (2**31 - 1)
    distinct, _ = np.unique(pairs << 32 | contexts, return_counts=True)
    return np.bincount(distinct >> 32)


def _places(ascending: Longs, keys: Longs) -> Longs:
    """The index of each key, or -1."""
    places = np.searchsorted(ascending, keys).clip(max=len(ascending) - 1)
    return np.where(ascending[places] == keys, places, -1)
