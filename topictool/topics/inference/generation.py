"""LDA run forwards: a mixture for each document, a topic for each token, a word from the topic."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from topictool.core.arrays import Floats, Ints, Singles
from topictool.core.errors import InputError, UsageError, counted
from topictool.core.escaping import printable
from topictool.core.machine import Workers
from topictool.core.table import Table
from topictool.core.table_text import Columns
from topictool.core.tensors import is_of_format
from topictool.topics.inference.typed_topics import read_topics
from topictool.topics.lda import Lda
from topictool.topics.model import Model, topic_columns
from topictool.topics.storage import MODEL, load_model

LONGEST = 10_000_000  # terms in a document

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
    usual_length: int = 50  # that of the training documents, if there were any
    mixture: Floats | None = None  # for every document, instead of draws from the prior

    @classmethod
    def of_model(cls, model: Model) -> Self:
        lda = Lda.needed(model, "generating documents")
        length = max(1, round(lda.training.tokens / max(lda.training.documents, 1)))
        sums = _running_sums(lda.weights, lda.word_prior)
        return cls(lda.vocabulary.words, sums, lda.doc_prior, min(length, LONGEST))

    @classmethod
    def of_file(cls, path: Path) -> Self:
        """From a model, or from a table of topics."""
        if path.suffix in (".topics", ".corpus") or (path.is_file() and is_of_format(path, MODEL)):
            return cls.of_model(load_model(path))
        words, chances = read_topics(path)
        n_topics = chances.shape[1]
        return cls(words, _running_sums(chances, 0), np.full(n_topics, 1 / n_topics))

    def with_mixing(self, alpha: float | None, mixture: Sequence[float] | None) -> Self:
        n_topics = len(self.doc_prior)
        if mixture is None and alpha is None:
            return self
        if mixture is None:
            if not (alpha and alpha > 0):
                raise UsageError(f"`alpha` must be above 0, not {alpha}.")
            return replace(self, doc_prior=np.full(n_topics, alpha))
        if alpha:
            raise UsageError("`mixture` leaves nothing for `alpha` to do; give one of them.")
        if not any(mixture) or not all(0 <= share < 1e300 for share in mixture):
            raise UsageError("Give `mixture` a share for each topic, such as 0.8,0.2.")
        if len(mixture) != n_topics:
            raise InputError(
                f"`mixture` has {counted(len(mixture), 'share')} for {counted(n_topics, 'topic')};"
                " give one for each."
            )
        return replace(self, mixture=np.array(mixture) / sum(mixture))

    def table(self, batches: Iterable[Generated], explain: bool) -> Table:
        """With `explain`, each term is written as word/topic."""
        topics = range(len(self.doc_prior))
        words = np.array(list(map(printable, self.words)), dtype=object)
        marks = np.array([f"/{topic}" for topic in topics], dtype=object)
        ids = map(str, itertools.count(1))

        def columns(batch: Generated) -> Columns:
            terms = words[batch.words] + marks[batch.topics] if explain else words[batch.words]
            texts = list(map(" ".join, terms.tolist()))
            return [list(itertools.islice(ids, len(texts))), batch.mixtures, texts]

        return Table(
            ["id", "topics", "text"],
            batches=map(columns, batches),
            spread={"topics": topic_columns(len(topics))},
            forms={"lines": lambda table: Table((), batches=(b[-1:] for b in table.batches()))},
        )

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
