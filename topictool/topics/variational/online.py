"""Online training: a step after every minibatch (Hoffman et al. 2010), with collapsed updates."""

import math

import numpy as np

from topictool.core.arrays import Singles
from topictool.core.machine import Workers
from topictool.corpus.corpus import Corpus
from topictool.topics.priors import step_doc_prior, step_word_prior
from topictool.topics.seeds import anchors
from topictool.topics.settings import Settings
from topictool.topics.variational.expectation import Expected, Rule, expect
from topictool.topics.variational.minibatches import Minibatch, Minibatches
from topictool.topics.variational.table import TopicTable

_HEAT = 0.3  # the first word prior, as a part of the mean count of a word in a topic
_COOLING_RATE = 1 / 3
_COLD_ROUNDS, _WARM_ROUNDS, _FINAL_COLD_ROUNDS = 4, 3, 10
_MOST_KEPT_CELLS = 1 << 25  # documents x topics
_DOCS_SAMPLED, _CELLS_SAMPLED = 200, 1 << 17  # to learn the priors from


class Online:
    """The table, the priors, the count of steps and any `doc_topics` are the whole state.

    For `cooling_steps`, strong smoothing that fades lets words move freely between topics, and
    documents start afresh at every visit. Both lead to better optima.
    """

    def __init__(
        self,
        corpus: Corpus,
        settings: Settings,
        batches: Minibatches,
        weights: Singles,
        *,
        rule: Rule,
        cooling_steps: int,
    ) -> None:
        self.table, self.batches = TopicTable(weights, anchors(corpus, settings)), batches
        self.doc_prior = np.full(
            settings.n_topics, settings.alpha or min(0.1, 2 / settings.n_topics)
        )
        self.word_prior = settings.beta or 0.01
        self.steps, self.cooling_steps, self.n_tokens = 0, cooling_steps, corpus.n_tokens
        self.doc_topics: dict[int, Singles] = {}  # by minibatch
        self._rule, self._learns_priors = rule, not settings.fixed_priors
        self._term_counts = corpus.vocabulary.term_counts
        self._hot_prior = max(self.word_prior, min(1.0, _HEAT * self.n_tokens / weights.size))
        small = corpus.n_documents * settings.n_topics <= _MOST_KEPT_CELLS
        self._keeps_documents = small and bool(batches.kept)

    @property
    def cooling(self) -> bool:
        return self.steps < self.cooling_steps

    def advance(self, workers: Workers) -> float:
        """Make one pass, and return the perplexity of the tokens as they were met."""
        log_likelihood = 0.0
        for index, batch in enumerate(self.batches):
            expected = self._step(index, batch, workers)
            masses = expected.affinities[:, : len(self.doc_prior)].sum(axis=1)
            log_likelihood += expected.log_normalisers - (batch.lengths * np.log(masses)).sum()
        if self._learns_priors and not self.cooling:
            table = self.table
            sample = table.sums[:: 1 + table.sums.size // _CELLS_SAMPLED, : table.n_topics]
            self.word_prior = step_word_prior(self.word_prior, sample, len(table.sums))
        return math.exp(-log_likelihood / self.n_tokens)

    def weights(self) -> Singles:
        """Each word's tokens, divided among the topics as in the last pass."""
        sums = self.table.sums[:, : self.table.n_topics]
        weights: Singles = sums * (self._term_counts / sums.sum(axis=1)).astype(np.float32)[:, None]
        return weights

    def _step(self, index: int, batch: Minibatch, workers: Workers) -> Expected:
        table, start = self.table, self.doc_topics.get(index)
        heat = 1 - self.steps / self.cooling_steps if self.cooling else 0
        table.refresh_rows(self.word_prior * (self._hot_prior / self.word_prior) ** heat, workers)
        rounds = _COLD_ROUNDS if self.cooling else _FINAL_COLD_ROUNDS
        expected = expect(
            batch.counts,
            table.rows,
            self.doc_prior,
            self._rule,
            rounds if start is None else _WARM_ROUNDS,
            workers,
            start=start,
            out=table.latest,
        )
        doc_topics = expected.doc_topics[:, : table.n_topics]
        totals = doc_topics.sum(axis=0, dtype=np.float64)
        table.move_toward(table.latest, totals, workers, share=batch.share, rate=self._rate(batch))
        # In a pass that ends the cooling, earlier steps only speak for words not met again.
        table.gather(workers, kept=float(index > 0), weight=1e-3 if self._outdated() else 1.0)
        if not self.cooling and self._keeps_documents:
            self.doc_topics[index] = expected.doc_topics
        if not self.cooling and self._learns_priors:
            sample = slice(None, None, 1 + len(doc_topics) // _DOCS_SAMPLED)
            self.doc_prior = step_doc_prior(self.doc_prior, doc_topics[sample])
        self.steps += 1
        return expected

    def _outdated(self) -> bool:
        return self.cooling and not self.batches.kept

    def _rate(self, batch: Minibatch) -> float:
        """Once cool, steps shrink until the table remembers half a pass."""
        settled = max(0, self.steps - self.cooling_steps)
        rate = 1 / (1 / _COOLING_RATE + settled / 4)
        return min(1.0, max(rate * min(1.0, batch.share * self.batches.per_pass), 2 * batch.share))


def random_weights(corpus: Corpus, n_topics: int, seed: tuple[int, ...]) -> Singles:
    """Each word's tokens, strewn unevenly over the topics."""
    shape = (len(corpus.vocabulary), n_topics)
    weights = np.random.default_rng(seed).standard_exponential(shape, np.float32)
    weights *= (corpus.vocabulary.term_counts / n_topics).astype(np.float32)[:, None]
    return weights
