"""LDA run forwards: a mixture for each document, a topic for each token, a word from the topic."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from topictool.core.arrays import Floats, Ints, Singles
from topictool.core.errors import InputError, counted
from topictool.core.machine import Workers
from topictool.core.tensors import is_of_format
from topictool.topics.inference.typed_topics import read_topics
from topictool.topics.storage import MODEL, load_model

_CELLS_PER_BATCH = 1 << 18


class Generated(NamedTuple):
    """A row per document."""

    mixtures: Floats
    topics: Ints
    words: Ints


@dataclass(frozen=True, eq=False)
class Process:
    words: Sequence[str]
    running_sums: Floats  # of P(word | topic), with a row per topic; each ends in exactly 1
    doc_prior: Floats
    usual_length: int | None = None  # of the training documents
    mixture: Floats | None = None  # for every document, instead of draws from the prior

    @classmethod
    def of_file(cls, path: Path) -> Self:
        """From a model, or from a table of topics."""
        if path.suffix in (".topics", ".corpus") or (path.is_file() and is_of_format(path, MODEL)):
            model = load_model(path)
            model.require_probabilities("generating documents")
            length = max(1, round(model.training.tokens / max(model.training.documents, 1)))
            sums = _running_sums(model.weights, model.word_prior)
            return cls(model.vocabulary.words, sums, model.doc_prior, length)
        words, chances = read_topics(path)
        n_topics = chances.shape[1]
        return cls(words, _running_sums(chances, 0), np.full(n_topics, 1 / n_topics))

    def with_mixing(self, alpha: float | None, mixture: Sequence[float] | None) -> Self:
        n_topics = len(self.doc_prior)
        if mixture is None:
            return replace(self, doc_prior=np.full(n_topics, alpha)) if alpha else self
        if len(mixture) != n_topics:
            raise InputError(
                f"--mixture has {counted(len(mixture), 'share')} for {counted(n_topics, 'topic')};"
                " give one for each."
            )
        return replace(self, mixture=np.array(mixture))

    def generate(
        self, count: int, length: int, *, seed: int = 0, threads: int | None = None
    ) -> Iterator[Generated]:
        """Yield documents in batches whose size does not grow with their number."""
        step = max(1, _CELLS_PER_BATCH // max(length, len(self.doc_prior)))

        def batch(start: int) -> Generated:
            return self._draw(
                min(step, count - start), length, np.random.default_rng([seed, start])
            )

        with Workers(threads if step > 1 else 1) as workers:
            yield from workers.map(batch, range(0, count, step))

    def _draw(self, count: int, length: int, rng: np.random.Generator) -> Generated:
        if self.mixture is None:
            mixtures = rng.dirichlet(self.doc_prior, count)
        else:
            mixtures = np.tile(self.mixture, (count, 1))
        sizes = rng.multinomial(length, mixtures)
        numbers = np.tile(np.arange(len(self.doc_prior), dtype=np.uint16), count)
        topics = rng.permuted(numbers.repeat(sizes.ravel()).reshape(count, length), axis=1)
        # A topic at a time, so that its sums stay in the cache.
        drawn = [
            sums.searchsorted(rng.random(size), side="right")
            for sums, size in zip(self.running_sums, sizes.sum(axis=0), strict=True)
        ]
        words = np.empty(count * length, np.int32)
        words[np.argsort(topics, axis=None, kind="stable")] = np.concatenate(drawn)
        return Generated(mixtures, topics.astype(np.int32), words.reshape(count, length))


def _running_sums(weights: Floats | Singles, word_prior: float) -> Floats:
    sums: Floats = np.add(weights.T, word_prior, dtype=np.float64, order="C")
    for row in sums:
        row[:] = row.cumsum()
        row /= row[-1]
    return sums
