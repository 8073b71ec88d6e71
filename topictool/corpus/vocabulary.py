"""The terms that a model knows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np

from topictool.core.arrays import Bools, Longs
from topictool.corpus.bags import Bags
from topictool.text.shard import Shard


@dataclass(frozen=True, eq=False)
class Vocabulary:
    words: Sequence[str]
    term_counts: Longs  # tokens of each word in the training corpus
    document_counts: Longs  # documents that have each word

    def __len__(self) -> int:
        return len(self.words)

    @staticmethod
    def of_shard(shard: Shard) -> Vocabulary:
        from sklearn.feature_extraction.text import CountVectorizer

        # A shard can list a spelling twice: `no_fever` as it was typed, and as a denial.
        if not (terms := list(dict.fromkeys(shard.terms))):
            return Vocabulary.of_shards([])
        # It is given the analyzer's output, as text is analysed once and word order is kept.
        vectorizer = CountVectorizer(analyzer=iter, vocabulary=terms, dtype=np.int32)
        counts = vectorizer.transform(shard.documents())
        spread = np.bincount(counts.indices, minlength=len(terms))
        return Vocabulary(terms, np.asarray(counts.sum(axis=0)).ravel(), spread)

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
