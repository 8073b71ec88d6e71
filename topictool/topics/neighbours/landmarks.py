"""A sample of the documents, and which of them are neighbours.

All that is quadratic happens on this sample, so the time for a corpus stays linear. Nothing here
depends on the seed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from topictool.core.arrays import Bools, Longs, Singles
from topictool.core.machine import Workers
from topictool.corpus.bags import Bags
from topictool.corpus.corpus import Corpus
from topictool.topics.neighbours.vectors import Vectors, damped_counts, vectors_of

_LEAST_DOCUMENTS, _MOST_DOCUMENTS = 50, 10_000
_LONGEST, _MOST_TOKENS = 400, 1_000_000
_HELD_OUT_EVERY, _MOST_HELD_OUT = 8, 600
_CANDIDATES, _NEIGHBOUR_RANGE = 40, (5, 20)
_ONE_SIDED = 0.2  # the weight of a neighbour that has nearer ones of its own
_ROWS_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Landmarks:
    numbers: Longs  # of the documents in the corpus, ascending
    bags: Bags
    is_held_out: Bools  # from all that a prior for new documents is made of, so as to test that
    counts: Any  # sparse, as 1 + ln(count)
    vectors: Vectors
    candidates: Longs  # each one's nearest others
    likeness: Singles  # to each of those

    @classmethod
    def of(
        cls, corpus: Corpus, workers: Workers, encoder: str | None = None, texts: Sequence[str] = ()
    ) -> Self | None:
        """None if there are too few for neighbours to tell anything. An encoder needs the texts."""
        numbers, bags = _sample(corpus)
        if len(numbers) < _LEAST_DOCUMENTS:
            return None
        is_held_out = np.zeros(len(numbers), np.bool_)
        usable = np.flatnonzero(bags.lengths > 1)
        is_held_out[usable[:: max(_HELD_OUT_EVERY, len(usable) // _MOST_HELD_OUT)]] = True
        counts = damped_counts(bags, len(corpus.vocabulary))
        vectors = vectors_of(corpus, numbers, counts, is_held_out, workers)
        if encoder:
            own_texts = [texts[number] for number in numbers.tolist()]
            vectors = vectors.with_encoder(encoder, own_texts, float(bags.lengths.mean()), workers)
        return cls(
            numbers, bags, is_held_out, counts, vectors, *_nearest(vectors.documents, workers)
        )

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def links(self) -> Any:
        return self.links_by(self.likeness)

    def links_by(self, likeness: Singles) -> Any:
        """A sparse matrix whose rows average each document with its neighbours.

        Mutual neighbours count most, or a few vague documents would be near to all.
        """
        size = len(self)
        count = int(np.clip(size**0.5 / 3, *_NEIGHBOUR_RANGE))
        ranks = np.argsort(-likeness, axis=1, kind="stable")[:, :count]
        nearest = np.take_along_axis(self.candidates, ranks, axis=1)
        weights = np.tile(np.arange(1, count + 1, dtype=np.float32) ** -0.5, size)
        offsets = np.arange(size + 1) * count
        links = sparse.csr_array((weights, nearest.ravel(), offsets), (size, size))
        links = links * links.T + _ONE_SIDED * links + sparse.eye_array(size, dtype=np.float32)
        return sparse.diags_array(1 / links.sum(axis=1)) @ links

    def togetherness(self, groups: Longs) -> float:
        """Newman's modularity: the share of links that stay in a group, less that by chance."""
        links = self.links.tocoo()
        weights = links.data * (links.row != links.col)
        within = weights[groups[links.row] == groups[links.col]].sum() / weights.sum()
        return float(within - ((np.bincount(groups) / len(self)) ** 2).sum())


def _sample(corpus: Corpus) -> tuple[Longs, Bags]:
    lengths = np.concatenate([bags.lengths for bags in corpus.bags()]).clip(max=_LONGEST)
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(lengths))[:_MOST_DOCUMENTS]
    numbers = np.sort(shuffled[lengths[shuffled].cumsum() <= _MOST_TOKENS])
    return numbers, corpus.sample(numbers, _LONGEST)


def _nearest(vectors: Singles, workers: Workers) -> tuple[Longs, Singles]:
    def of_rows(first: int) -> tuple[Longs, Singles]:
        cosines = vectors[first : first + _ROWS_AT_ONCE] @ vectors.T
        np.fill_diagonal(cosines[:, first:], -2)
        nearest = np.sort(np.argpartition(cosines, -_CANDIDATES)[:, -_CANDIDATES:])
        return nearest, np.take_along_axis(cosines, nearest, axis=1)

    nearest, cosines = zip(
        *workers.map(of_rows, range(0, len(vectors), _ROWS_AT_ONCE)), strict=True
    )
    return np.concatenate(nearest), np.concatenate(cosines)
