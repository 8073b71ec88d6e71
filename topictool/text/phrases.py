"""Pairs of words that act as one term, such as `sore_throat`: learning them and applying them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import repeat

import numpy as np

from topictool.core.arrays import Bools, Longs
from topictool.text.confidentiality import SourceRange
from topictool.text.negation import PREFIX
from topictool.text.shard import Shard, with_sources

JOINER = "_"

type Phrase = tuple[str, str]

_MOST_PHRASES = 2000
_SAMPLE_TOKENS = 2_000_000
_LEAST_SHARE = 1 / 50_000  # of the tokens
_LEAST_ASSOCIATION = 0.5  # normalised pointwise mutual information (Bouma 2009)
_LEAST_ORDER = 3.0  # standard deviations by which "a b" outnumbers "b a"
_LEAST_CONTEXTS = 3
_SKETCH_CELLS = 500_009  # a prime, and ten times the most pairs that can be frequent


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
            offsets=shard.offsets - np.searchsorted(starts + 1, shard.offsets),
            adjacent=None,
        )


def even_sample(shards: Sequence[Shard], n_tokens: int) -> Sequence[Shard]:
    return shards[:: 1 + n_tokens // _SAMPLE_TOKENS]


def learn_phrases(
    shards: Sequence[Shard], n_tokens: int, *, only_shared: bool = False
) -> tuple[Phrase, ...]:
    """The frequent collocations in evenly spaced shards, most frequent first.

    Sharing a topic is enough to make two words associated, so a pair must also keep to one order,
    and must turn up in several contexts, which the words of a copied passage do not. A model spells
    out its phrases, so `only_shared` leaves out those of a single document.
    """
    sample = even_sample(shards, n_tokens)
    candidates, hashes, n_sampled = _frequent_pairs(sample)
    if not candidates:
        return ()
    words = dict.fromkeys(word for pair in candidates for word in pair)
    numbers = {word: number for number, word in enumerate(words)}
    pairs = np.sort([numbers[first] << 32 | numbers[second] for first, second in candidates])
    spelled, left, right = list(numbers), pairs >> 32, pairs & 0xFFFFFFFF
    word_counts, together, backwards, contexts, is_shared = _evidence(
        sample, hashes, numbers, pairs
    )
    word_shares, share = word_counts / n_sampled, together / n_sampled
    association = np.log(share / (word_shares[left] * word_shares[right])) / -np.log(share)
    order = (together - backwards) / np.sqrt(together + backwards)
    chosen = np.flatnonzero(
        (association >= _LEAST_ASSOCIATION)
        & (order >= _LEAST_ORDER)
        & (together >= 5 * backwards)
        & (contexts >= _LEAST_CONTEXTS)
        & (is_shared | (not only_shared))
    )
    ranked = sorted((-together[i], spelled[left[i]], spelled[right[i]]) for i in chosen)
    return tuple((first, second) for _, first, second in ranked[:_MOST_PHRASES])


def _frequent_pairs(sample: Sequence[Shard]) -> tuple[list[Phrase], list[Longs], int]:
    """The pairs that are frequent enough, each shard's hashed terms, and the number of tokens.

    Pairs are first counted by hash in a fixed table, which can only overstate a count. Only those
    that look frequent there are then counted exactly.
    """
    sketch, hashes, n_tokens = np.zeros(_SKETCH_CELLS, np.int64), [], 0
    for shard in sample:
        hashes.append(np.fromiter(map(hash, undenied(shard.terms)), np.int64))
        np.add.at(sketch, _cells(shard, hashes[-1]), 1)
        n_tokens += len(shard.tokens)
    least = max(_LEAST_ORDER**2, _LEAST_SHARE * n_tokens)
    exact: Counter[Phrase] = Counter()
    for shard, hashed in zip(sample, hashes, strict=True):
        starts = _pair_starts(shard)[sketch[_cells(shard, hashed)] >= least]
        terms = np.array(shard.terms, object)
        firsts, seconds = (undenied(terms[shard.tokens[at]]) for at in (starts, starts + 1))
        exact.update(zip(firsts, seconds, strict=True))
    return [pair for pair, count in exact.items() if count >= least], hashes, n_tokens


def _evidence(
    sample: Iterable[Shard], hashes: list[Longs], numbers: dict[str, int], pairs: Longs
) -> tuple[Longs, Longs, Longs, Longs, Bools]:
    """Each word's count, and four arrays with an entry for each pair.

    They are its count, its count when reversed, its distinct contexts (up to 3), and whether
    it is in more than one source document.
    """
    word_counts = np.zeros(len(numbers), np.int64)
    together, backwards = np.zeros((2, len(pairs)), np.int64)
    contexts, found_in = np.empty(0, np.int64), SourceRange(len(pairs))
    for (shard, sources), hashed in zip(with_sources(sample), hashes, strict=True):
        words = np.fromiter(map(numbers.get, undenied(shard.terms), repeat(-1)), np.int64)
        words = words[shard.tokens]
        word_counts += np.bincount(words[words >= 0], minlength=len(numbers))
        starts = _pair_starts(shard)
        starts = starts[(words[starts] >= 0) & (words[starts + 1] >= 0)]
        forward = _places(pairs, words[starts] << 32 | words[starts + 1])
        backward = _places(pairs, words[starts + 1] << 32 | words[starts])
        starts, forward = starts[forward >= 0], forward[forward >= 0]
        np.add.at(together, forward, 1)
        found_in.add(forward, sources[np.searchsorted(shard.offsets, starts, "right") - 1])
        np.add.at(backwards, backward[backward >= 0], 1)
        contexts = np.union1d(contexts, forward << 32 | _contexts(shard, hashed, starts))
        owners = contexts >> 32
        ranks = np.arange(len(owners)) - np.searchsorted(owners, owners)
        contexts = contexts[ranks < _LEAST_CONTEXTS]
    n_contexts = np.bincount(contexts >> 32, minlength=len(pairs))
    return word_counts, together, backwards, n_contexts, found_in.is_shared()


def _contexts(shard: Shard, hashes: Longs, starts: Longs) -> Longs:
    """A 32-bit hash of the neighbours that each pair has within its document."""
    contexts = np.zeros(len(starts), np.int64)
    ends = np.searchsorted(shard.offsets, starts, "right")
    for distance in (-3, -2, -1, 2, 3, 4):
        near = starts + distance
        inside = (shard.offsets[ends - 1] <= near) & (near < shard.offsets[ends])
        contexts = contexts * 1_000_003 + hashes[shard.tokens[near * inside]] * inside
    return contexts & 0xFFFFFFFF


def _cells(shard: Shard, hashes: Longs) -> Longs:
    """Where each pair of adjacent tokens is counted in the sketch."""
    starts = _pair_starts(shard)
    mixed = hashes[shard.tokens[starts]] * 1_000_003 + hashes[shard.tokens[starts + 1]]
    return mixed % _SKETCH_CELLS


def _pair_starts(shard: Shard) -> Longs:
    return np.flatnonzero([] if shard.adjacent is None else shard.adjacent[1:])


def undenied(terms: Iterable[str]) -> Iterator[str]:
    """The terms without the prefix that marks a denial."""
    return map(str.removeprefix, terms, repeat(PREFIX))


def _places(ascending: Longs, keys: Longs) -> Longs:
    """The index of each key, or -1."""
    places = np.searchsorted(ascending, keys).clip(max=len(ascending) - 1)
    return np.where(ascending[places] == keys, places, -1)
