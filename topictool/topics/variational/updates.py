"""The M-step, and the two ways to alternate it with the E-step: online and in batch.

In the symbols of Hoffman, Blei and Bach (2010), the table's `counts` are lambda - eta, and an
update is lambda = (1 - rho) lambda + rho (eta + the minibatch's counts / its share of the corpus).
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import gammaln

from topictool.core.arrays import Floats, Longs, Singles, aligned_zeros
from topictool.core.machine import Workers
from topictool.corpus.corpus import Corpus
from topictool.native.jit import kernel
from topictool.native.vectors import LANES, load, maximum, padded, store
from topictool.topics.merging import merge_plan
from topictool.topics.priors import (
    alpha_beside_pulls,
    expected_draws,
    exposures_of,
    step_doc_prior,
    step_word_prior,
)
from topictool.topics.seeds import Anchors, anchors
from topictool.topics.settings import Settings, State
from topictool.topics.variational.expectation import Rule, exp_digamma
from topictool.topics.variational.minibatches import Minibatch, Minibatches

_CELLS_PER_JOB = 1 << 17
_LEAST_COUNT = 1e-20  # a count left to decay would become subnormal, and slow

_FIRST_BETA = 0.3  # of the annealing, as a part of the mean count of a word in a topic
_SPARE_PART = 0.6  # of the annealing has spare topics; the rest of it can mend a poor merge
_TOKENS_PER_PRIOR = 30  # the first alpha sums to a mean document's tokens divided by this
_STEPS_PER_MEMORY = 4  # after annealing, so many steps add a minibatch to the running average
_DOCS_SAMPLED, _CELLS_SAMPLED = 200, 1 << 17  # to learn the priors from
# Rounds of the E-step. Batch updates start each document where the last pass left it.
_ANNEALING_ROUNDS, _ONLINE_ROUNDS, _FIRST_BATCH_ROUNDS, _BATCH_ROUNDS = 4, 10, 10, 2


class TopicTable:
    """Tables have a row per word, padded to whole vectors.

    `counts` and `totals` are the estimate, anchors included. `rows` is what the E-step reads,
    `latest` what it writes, and `sums` adds that up over a pass.
    """

    def __init__(self, weights: Singles, anchors: Anchors) -> None:
        n_words, self.n_topics = weights.shape
        shape = (n_words, padded(self.n_topics))
        self.counts, self.rows, self.latest, self.sums = (
            aligned_zeros(shape, np.float32) for _ in range(4)
        )
        self.anchors = anchors
        self.counts[:, : self.n_topics] = weights
        self.counts[anchors.words, anchors.topics] += anchors.counts
        self.totals: Floats = self.counts[:, : self.n_topics].sum(axis=0, dtype=np.float64)

    def add_latest(self, workers: Workers, *, kept: float, weight: float = 1.0) -> None:
        """sums = kept * sums + weight * latest."""
        _mix_tables(self.sums, kept, self.latest, weight, workers)

    def move_toward(
        self, counts: Singles, totals: Floats, workers: Workers, *, share: float, rate: float
    ) -> None:
        """Move the estimate by `rate` toward the counts of a `share` of the corpus."""
        _mix_tables(self.counts, 1 - rate, counts, rate / share, workers)
        self.counts[self.anchors.words, self.anchors.topics] += rate * self.anchors.counts
        anchored = np.bincount(self.anchors.topics, self.anchors.counts, self.n_topics)
        self.totals += rate * (totals / share + anchored - self.totals)

    def refresh_rows(self, word_prior: float, workers: Workers, *, bayes: bool = False) -> None:
        """Set `rows` to P(word | topic), or with `bayes` to the exponential of its mean log."""
        sizes = np.full(self.counts.shape[1], np.inf, np.float32)
        sizes[: self.n_topics] = self.totals + len(self.counts) * word_prior
        workers.run(
            lambda at: _normalise(self.counts[at], word_prior, sizes, bayes, self.rows[at]),
            _blocks(self.rows),
        )

    def merge_topics(self, n_topics: int) -> None:
        """Merge the topics that are most alike in `sums`, until `n_topics` are left."""
        blocks = (self.sums[at, : self.n_topics] for at in _blocks(self.sums))
        moves = np.zeros((self.counts.shape[1], padded(n_topics)), np.float32)
        moves[np.arange(self.n_topics), merge_plan(blocks, n_topics)] = 1
        shape = (len(self.counts), padded(n_topics))
        self.rows, self.latest = (aligned_zeros(shape, np.float32) for _ in range(2))
        self.counts = np.matmul(self.counts, moves, out=aligned_zeros(shape, np.float32))
        self.sums = np.matmul(self.sums, moves, out=aligned_zeros(shape, np.float32))
        self.totals = self.totals @ moves[: self.n_topics, :n_topics]
        self.n_topics = n_topics


class Online:
    """An M-step after every minibatch, with the collapsed E-step.

    For `annealing_steps`, the table is that of the last minibatch alone, under a large beta that
    falls. Words then move freely between topics, which leads to better optima. So does starting
    each document afresh at every visit. Any topics in `weights` beyond those of the settings are
    spare, and are merged during the annealing.
    """

    def __init__(
        self,
        corpus: Corpus,
        settings: Settings,
        batches: Minibatches,
        weights: Singles,
        annealing_steps: int,
    ) -> None:
        self.table, self.batches = TopicTable(weights, anchors(corpus, settings)), batches
        self._n_topics = settings.n_topics
        self.doc_prior = np.full(self.table.n_topics, _first_alpha(corpus, settings))
        self.word_prior, self._covariates = settings.beta or 0.01, settings.profiles
        self.slopes = self._covariates and self._covariates.no_slopes(self._n_topics)
        self._draws = np.zeros((0, 0))  # by profile, over a pass; the last column has the exposures
        self.steps, self.annealing_steps, self.n_tokens = 0, annealing_steps, corpus.n_tokens
        self._learns_priors = not settings.fixed_priors
        self._term_counts = corpus.vocabulary.term_counts
        first_beta = min(1.0, _FIRST_BETA * self.n_tokens / weights.size)
        self._first_beta = max(self.word_prior, first_beta)

    @property
    def annealing(self) -> bool:
        return self.steps < self.annealing_steps

    def advance(self, workers: Workers) -> float:
        """Make one pass, and return the perplexity of the tokens as they were met."""
        self._draws = np.zeros(
            (len(self._covariates.rows) + 1 if self._covariates else 0, self._n_topics + 1)
        )
        log_likelihood = sum(
            self._step(index, batch, workers) for index, batch in enumerate(self.batches)
        )
        if self._learns_priors and not self.annealing:
            table = self.table
            sample = table.sums[:: 1 + table.sums.size // _CELLS_SAMPLED, : table.n_topics]
            self.word_prior = step_word_prior(self.word_prior, sample, len(table.sums))
        if self._covariates and self.slopes is not None and self._draws[:-1].any():
            self.slopes = self._covariates.refitted(
                self.slopes, self._draws[:, :-1], self._draws[:, -1]
            )
        return math.exp(-log_likelihood / self.n_tokens)

    @property
    def priors(self) -> Floats:
        """Alpha, or with covariates a row for each profile."""
        if not self._covariates or self.slopes is None:
            return self.doc_prior
        spare = ((0, 0), (0, self.table.n_topics - self._n_topics))
        return self._covariates.priors(self.doc_prior, np.pad(self.slopes, spare))

    def weights(self) -> Singles:
        """Each word's tokens, divided among the topics as in the last pass."""
        sums = self.table.sums[:, : self.table.n_topics]
        weights: Singles = sums * (self._term_counts / sums.sum(axis=1)).astype(np.float32)[:, None]
        return weights

    def state(self) -> State:
        table = self.table
        arrays = {"counts": table.counts, "sums": table.sums, "totals": table.totals}
        values = {"steps": self.steps, "word_prior": self.word_prior}
        arrays |= {} if self.slopes is None else {"slopes": self.slopes}
        return State(values, {**arrays, "doc_prior": self.doc_prior})

    def restore(self, state: State) -> None:
        values, arrays = state
        self.steps, self.word_prior = values["steps"], values["word_prior"]
        self.doc_prior, self.slopes = arrays["doc_prior"].copy(), arrays.get("slopes")
        for name in ("counts", "sums", "totals"):
            getattr(self.table, name)[:] = arrays[name]

    def _step(self, index: int, batch: Minibatch, workers: Workers) -> float:
        """Learn from a minibatch, and return its log likelihood."""
        table = self.table
        if table.n_topics > self._n_topics and self.steps >= _SPARE_PART * self.annealing_steps:
            table.merge_topics(self._n_topics)
            self.doc_prior = self.doc_prior[: self._n_topics]  # still the same for every topic
        left = 1 - self.steps / self.annealing_steps if self.annealing else 0
        table.refresh_rows(self.word_prior * (self._first_beta / self.word_prior) ** left, workers)
        rounds = _ANNEALING_ROUNDS if self.annealing else _ONLINE_ROUNDS
        fixed = (table.rows, batch.priors(priors := self.priors), Rule.COLLAPSED, rounds, workers)
        expected = batch.expect(*fixed, out=table.latest)
        doc_topics = expected.doc_topics[:, : table.n_topics]
        totals = doc_topics.sum(axis=0, dtype=np.float64)
        table.move_toward(table.latest, totals, workers, share=batch.share, rate=self._rate(batch))
        # In a pass longer than the annealing, its rough counts serve only for words not met again.
        weight = 1e-3 if self.annealing and not self.batches.kept else 1.0
        table.add_latest(workers, kept=float(index > 0), weight=weight)
        if self._learns_priors and not (self.annealing or batch.pulls):
            sample = slice(None, None, 1 + len(doc_topics) // _DOCS_SAMPLED)
            self.doc_prior = step_doc_prior(self.doc_prior, doc_topics[sample])
        if batch.profiles is not None and not self.annealing:
            draws = expected_draws(priors[batch.profiles], doc_topics)
            np.add.at(self._draws[:, :-1], batch.profiles, draws)
            self._draws[:, -1] += exposures_of(priors, batch.profiles, batch.lengths)
        self.steps += 1
        return expected.log_likelihood(batch.lengths)

    def _rate(self, batch: Minibatch) -> float:
        """Rho. After the annealing it falls, until the table averages over half a pass."""
        memory = 1 + max(0, self.steps - self.annealing_steps) / _STEPS_PER_MEMORY
        return min(1.0, batch.share * max(self.batches.per_pass / memory, 2))


def _first_alpha(corpus: Corpus, settings: Settings) -> float:
    """An alpha that will be learned starts low on short documents, so as not to blur them."""
    if settings.pulls:
        return alpha_beside_pulls(settings.n_topics)
    by_length = corpus.n_tokens / corpus.n_documents / _TOKENS_PER_PRIOR
    total = 2.0 if settings.fixed_priors else min(2.0, by_length)
    return settings.alpha or min(0.1, total / settings.n_topics)


def random_weights(corpus: Corpus, n_topics: int, seed: tuple[int, ...]) -> Singles:
    """Each word's tokens, divided among the topics at random."""
    shape = (len(corpus.vocabulary), n_topics)
    weights = np.random.default_rng(seed).standard_exponential(shape, np.float32)
    weights *= (corpus.vocabulary.term_counts / n_topics).astype(np.float32)[:, None]
    return weights


class Batch:
    """An M-step after every pass, from an online start. Each pass can only raise the objective.

    Under Rule.BAYES that is the evidence lower bound of LDA (Blei, Ng and Jordan 2003). Under
    Rule.EM it is the likelihood of pLSA, with the priors as pseudo-counts.
    """

    def __init__(self, start: Online, rule: Rule) -> None:
        self.doc_prior, self.word_prior, self._priors = (
            start.doc_prior,
            start.word_prior,
            start.priors,
        )
        self._table, self._batches, self._n_tokens = start.table, start.batches, start.n_tokens
        self.doc_topics: dict[int, Singles] = {}  # by minibatch
        self._rule, self.objective = rule, -math.inf

    def advance(self, workers: Workers) -> float:
        """Make one pass, and return the objective as a perplexity."""
        table, bayes = self._table, self._rule is Rule.BAYES
        table.refresh_rows(self.word_prior, workers, bayes=bayes)
        objective, totals = 0.0, np.zeros(table.n_topics)
        for index, batch in enumerate(self._batches):
            objective += self._visit(index, batch, workers)
            table.add_latest(workers, kept=float(index > 0))
            totals += self.doc_topics[index][:, : table.n_topics].sum(axis=0, dtype=np.float64)
        table.move_toward(table.sums, totals, workers, share=1.0, rate=1.0)
        self.objective = objective + (self._bound_terms if bayes else self._penalty)(workers)
        return math.exp(-self.objective / (self._n_tokens + self._pseudo_tokens()))

    def weights(self) -> Singles:
        return self._table.sums[:, : self._table.n_topics].copy()

    def _visit(self, index: int, batch: Minibatch, workers: Workers) -> float:
        """Make a minibatch's E-step, and return its documents' part of the objective."""
        table, start = self._table, self.doc_topics.get(index)
        rounds = _FIRST_BATCH_ROUNDS if start is None else _BATCH_ROUNDS
        priors = batch.priors(self._priors)
        fixed = (table.rows, priors, self._rule, rounds, workers)
        expected = batch.expect(*fixed, start=start, out=table.latest)
        self.doc_topics[index] = expected.doc_topics

        def of_documents(at: slice) -> float:
            cells = (at, slice(table.n_topics))
            tokens, affinities = expected.doc_topics[cells], expected.affinities[cells]
            prior = priors[at] if priors.ndim > 1 else priors
            return self._document_terms(prior, tokens, affinities, batch.lengths[at])

        return expected.log_normalisers + _sum_by_rows(expected.doc_topics, of_documents, workers)

    def _document_terms(
        self, prior: Floats, tokens: Singles, affinities: Singles, lengths: Longs
    ) -> float:
        logs, masses = np.log(affinities, dtype=np.float64), prior.sum(axis=-1)
        if self._rule is Rule.EM:
            log_masses = np.log(affinities.sum(axis=1, dtype=np.float64))
            return float((logs * prior).sum() - ((lengths + masses) * log_masses).sum())
        per_document = _log_rising(masses, tokens.sum(axis=1, dtype=np.float64))
        return _log_rising(prior, tokens) - per_document - float((tokens * logs).sum())

    def _bound_terms(self, workers: Workers) -> float:
        """The topics' part of the bound, with their posterior at its optimum."""
        table, topics = self._table, slice(self._table.n_topics)

        def of_words(at: slice) -> float:
            fit = table.sums[at, topics] * np.log(table.rows[at, topics], dtype=np.float64)
            return _log_rising(self.word_prior, table.counts[at, topics]) - float(fit.sum())

        totals = table.counts[:, topics].sum(axis=0, dtype=np.float64)
        per_topic = _log_rising(len(table.counts) * self.word_prior, totals)
        return _sum_by_rows(table.rows, of_words, workers) - per_topic

    def _penalty(self, workers: Workers) -> float:
        """The log probability of the topics' pseudo-counts."""
        table, anchors = self._table, self._table.anchors
        rows = table.rows[:, : table.n_topics]
        logs = _sum_by_rows(rows, lambda at: np.log(rows[at]).sum(dtype=np.float64), workers)
        anchored = anchors.counts * np.log(rows[anchors.words, anchors.topics])
        return self.word_prior * logs + float(anchored.sum())

    def _pseudo_tokens(self) -> float:
        """The anchors and pseudo-counts that the objective scores beside the corpus's tokens."""
        anchored = float(self._table.anchors.counts.sum())
        if self._rule is Rule.BAYES:
            return anchored
        n_documents = sum(map(len, self.doc_topics.values()))
        n_cells = len(self._table.counts) * self._table.n_topics
        return float(anchored + n_documents * self.doc_prior.sum() + n_cells * self.word_prior)


def _log_rising(priors: Floats | float, counts: Floats | Singles) -> float:
    """The log of the product of the rising factorials of the priors."""
    return float((gammaln(priors + counts.astype(np.float64)) - gammaln(priors)).sum())


def _sum_by_rows(table: Singles, work: Callable[[slice], float], workers: Workers) -> float:
    """Add up, in a fixed order, the results of some work on each block of a table's rows."""
    return float(sum(workers.map(work, _blocks(table))))


def _blocks(table: Singles) -> list[slice]:
    step = 1 + _CELLS_PER_JOB // table.shape[1]
    return [slice(first, first + step) for first in range(0, len(table), step)]


def _mix_tables(
    table: Singles, kept: float, other: Singles, weight: float, workers: Workers
) -> None:
    workers.run(lambda at: _mix(table[at], kept, other[at], weight), _blocks(table))


@kernel
def _mix(table: Singles, kept: float, other: Singles, weight: float) -> None:
    for cell in range(0, table.size, LANES):
        mixed = load(table, cell) * kept + load(other, cell) * weight
        store(table, cell, maximum(mixed, _LEAST_COUNT))


@kernel
def _normalise(counts: Singles, prior: float, sizes: Singles, bayes: bool, rows: Singles) -> None:
    """Fill in `rows`. An infinite size makes a padding topic's weights zero."""
    width = len(sizes)
    scales = np.empty(width, np.float32)
    for topic in range(0, width, LANES):
        size = load(sizes, topic)
        store(scales, topic, 1 / (exp_digamma(size) if bayes else size))
    for row in range(0, counts.size, width):
        for topic in range(0, width, LANES):
            weights = load(counts, row + topic) + prior
            if bayes:
                weights = exp_digamma(weights)
            store(rows, row + topic, weights * load(scales, topic))
