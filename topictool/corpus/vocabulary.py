"""The terms that a model knows, and counting any number of them in bounded memory."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, repeat

import numpy as np

from topictool.core.arrays import Bools, Longs
from topictool.corpus.bags import Bags
from topictool.corpus.spool import Spool
from topictool.text.shard import Shard

MOST_TERMS = 150_000
_PILE_BITS = 5
_PILES = 1 << _PILE_BITS


@dataclass(frozen=True, eq=False)
class Vocabulary:
    words: Sequence[str]
    term_counts: Longs  # tokens of each word in the training corpus
    document_counts: Longs  # documents that have each word

    def __len__(self) -> int:
        return len(self.words)

    @staticmethod
    def of_shard(shard: Shard) -> Vocabulary:
        return Vocabulary.with_bags(shard)[0]

    @staticmethod
    def with_bags(shard: Shard) -> tuple[Vocabulary, Bags]:
        """Every term that the shard lists, and its documents as positions among those."""
        # A shard can list a spelling twice: `no_fever` as it was typed, and as a denial.
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        places = np.fromiter(map(numbers.__getitem__, shard.terms), np.int32, len(shard.terms))
        bags = Bags(places[shard.tokens], shard.offsets)
        tokens, documents = (
            np.bincount(words, minlength=len(numbers))
            for words in (bags.words, bags.counts().words)
        )
        return Vocabulary(list(numbers), tokens, documents), bags

    @staticmethod
    def of_shards(shards: Iterable[Shard]) -> Vocabulary:
        """Every term that the shards list, in order of first listing."""
        totals = TermTotals()
        for shard in shards:
            totals.add(Vocabulary.of_shard(shard))
        return totals.take()

    @staticmethod
    def joined(parts: Sequence[Vocabulary]) -> Vocabulary:
        """Of parts that share no word."""
        return Vocabulary(
            [word for part in parts for word in part.words],
            np.concatenate([part.term_counts for part in parts]),
            np.concatenate([part.document_counts for part in parts]),
        )

    @cached_property
    def positions(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    def find(self, words: Sequence[str]) -> Longs:
        """The position of each word, or -1."""
        return np.fromiter(map(self.positions.get, words, repeat(-1)), np.int64, len(words))

    def at(self, positions: Longs) -> Vocabulary:
        words = list(map(self.words.__getitem__, positions.tolist()))
        return Vocabulary(words, self.term_counts[positions], self.document_counts[positions])

    def where(self, kept: Bools) -> Vocabulary:
        return self.at(np.flatnonzero(kept))

    def most_frequent(self, most: int | None = None) -> Vocabulary:
        """The words from the most frequent down, ties by spelling."""
        by_spelling = np.array(sorted(range(len(self)), key=self.words.__getitem__), np.int64)
        order = by_spelling[np.argsort(-self.term_counts[by_spelling], kind="stable")]
        return self.at(order[:most])

    def encode(self, shard: Shard) -> Bags:
        """The shard's documents, less the terms that are not in this vocabulary."""
        words = shard.numbered(self.positions)
        return Bags(words, shard.offsets).tokens_where(words >= 0)


class TermTotals:
    """Running counts of terms, in order of first listing."""

    _totals: Longs  # each term's tokens (first row) and documents (second)

    def __init__(self) -> None:
        self._clear()

    def __len__(self) -> int:
        return len(self._numbers)

    def add(self, terms: Vocabulary) -> None:
        numbers = np.fromiter(map(self._numbers.__getitem__, terms.words), np.int32, len(terms))
        if len(self) > self._totals.shape[1]:
            self._totals = np.pad(self._totals, ((0, 0), (0, len(self))))
        self._totals[0][numbers] += terms.term_counts
        self._totals[1][numbers] += terms.document_counts

    def take(self) -> Vocabulary:
        """The totals so far, after which counting starts afresh."""
        terms = Vocabulary(list(self._numbers), *self._totals[:, : len(self)])
        self._clear()
        return terms

    def _clear(self) -> None:
        self._numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self._totals = np.zeros((2, 0), np.int64)


def count_terms(pieces: Iterable[Vocabulary]) -> Sequence[Vocabulary]:
    """Every term's totals, in parts that share no term and are in no particular order.

    When the table is full it is dealt out by hash into piles on disk. All the counts of a term land
    in one pile, so each pile can then be summed alone, and dealt out again if still too large.
    """
    return Spool(map(_packed, _summed(pieces, 0))).items(_unpacked)


def _summed(pieces: Iterable[Vocabulary], depth: int) -> Iterator[Vocabulary]:
    totals, dealt = TermTotals(), Spool()
    for piece in pieces:
        if len(totals) > MOST_TERMS:
            _deal(totals.take(), dealt, depth)
        totals.add(piece)
    if not dealt.items(_unpacked):
        yield totals.take()
        return
    _deal(totals.take(), dealt, depth)
    for pile in range(_PILES):
        yield from _summed(dealt.items(_unpacked)[pile::_PILES], depth + 1)


def _deal(terms: Vocabulary, dealt: Spool, depth: int) -> None:
    hashes = np.fromiter(map(hash, terms.words), np.int64, len(terms))
    piles = (hashes >> depth * _PILE_BITS) % _PILES
    for pile in range(_PILES):
        dealt.append(_packed(terms.at(np.flatnonzero(piles == pile))))


def _packed(terms: Vocabulary) -> bytes:
    counts = np.concatenate([[len(terms)], terms.term_counts, terms.document_counts])
    return counts.tobytes() + json.dumps(terms.words).encode()


def _unpacked(record: memoryview) -> Vocabulary:
    size = int(np.frombuffer(record, np.int64, 1)[0])
    counts = np.frombuffer(record, np.int64, 2 * size, 8).reshape(2, size).copy()
    return Vocabulary(json.loads(bytes(record[8 + counts.nbytes :])), *counts)
