"""Running a chain: how it starts, learns its priors, is averaged and stops."""

import math

import numpy as np

from topictool.core.errors import InputError
from topictool.core.machine import Workers
from topictool.corpus.corpus import Corpus
from topictool.topics.gibbs.chain import Chain, Counts
from topictool.topics.gibbs.dense import DenseCounts
from topictool.topics.gibbs.layout import EXACT, Schedule
from topictool.topics.gibbs.sparse import SparseCounts
from topictool.topics.seeds import anchors
from topictool.topics.settings import Fit, OnStep, Settings, Step

_MOST_DENSE_TOPICS = 256
_MOST_EXACT_TOKENS = 50_000
_MOST_TOKENS = 2**31 - 1  # totals are 32-bit

_COOLING_SWEEPS = 50
_COOLING = 50.0  # beta falls by this factor
_TRIAL_SWEEPS = 150
_MOST_TRIALS = 16
_CHECK_EVERY = 10  # sweeps
_AVERAGE_EVERY = 5
_RECENCY = 3  # a sweep weighs its number to this power in the average
_SETTLED = 0.01  # gain in perplexity over the later half of the sweeps
_MOST_SWEEPS = 2000


def fit(corpus: Corpus, settings: Settings, workers: Workers, on_step: OnStep) -> Fit:
    if corpus.n_tokens > _MOST_TOKENS:
        raise InputError(f"Gibbs sampling takes {_MOST_TOKENS:,} tokens; use --method variational.")
    run = _best_start(corpus, settings, workers)
    while not (reason := run.reason_to_stop()):
        on_step(run.advance(workers))
    return run.result(reason)


def schedule_for(n_tokens: int, counts: Counts) -> Schedule:
    """Small corpora run the exact chain. Larger ones can afford to see slightly stale counts."""
    if n_tokens <= _MOST_EXACT_TOKENS:
        return EXACT
    groups = 2 ** round(math.log2(n_tokens / 20_000) / 2)  # a block of about 20,000 tokens
    return Schedule(min(groups, 32), width=16, tile_documents=counts.tile_documents)


class _Run:
    """A chain, its training curve and the running average of its counts."""

    def __init__(self, corpus: Corpus, settings: Settings, trial: int) -> None:
        self._settings, self._n_tokens = settings, corpus.n_tokens
        n_words, n_topics = len(corpus.vocabulary), settings.n_topics
        # Strong smoothing at first lets words move freely, so better topics form, and sooner.
        cools = settings.beta is None and not settings.fixed_priors
        self._cooling_sweeps = (
            min(_COOLING_SWEEPS, (settings.iterations or _MOST_SWEEPS) // 2) * cools
        )
        hot = min(1.0, 0.5 * corpus.n_tokens / (n_words * n_topics))
        counts = DenseCounts if n_topics <= _MOST_DENSE_TOPICS else SparseCounts
        self.chain = Chain(
            corpus,
            np.full(n_topics, settings.alpha or min(0.1, 10 / n_topics)),
            hot if self._cooling_sweeps else settings.beta or 0.01,
            schedule=schedule_for(corpus.n_tokens, counts),
            counts=counts,
            seed=(settings.seed, trial),
            anchors=anchors(corpus, settings),
        )
        self.curve: list[tuple[int, float]] = []
        self._sums, self._weight = np.zeros((n_words, n_topics), np.float32), 0.0

    def advance(self, workers: Workers) -> Step:
        chain, number = self.chain, self.chain.sweeps + 1
        last = number == self._settings.iterations
        checked = last or number % _CHECK_EVERY == 0
        perplexity = math.exp(-chain.sweep(workers, scored=checked))
        if last or (number > self._cooling_sweeps and number % _AVERAGE_EVERY == 0):
            weight = (number / 1000) ** _RECENCY
            chain.add_counts_to(self._sums, weight, workers)
            self._weight += weight
        if number <= self._cooling_sweeps:
            chain.word_prior /= _COOLING ** (1 / self._cooling_sweeps)
        elif checked and not self._settings.fixed_priors:
            chain.learn_priors()
        if not checked:
            return Step(number)
        self.curve.append((number, perplexity))
        return Step(number, perplexity)

    def recent_perplexity(self, checks: int) -> float:
        return float(np.mean([perplexity for _, perplexity in self.curve[-checks:]]))

    def reason_to_stop(self) -> str:
        sweeps = self.chain.sweeps
        if self._settings.iterations:
            return "as asked" if sweeps == self._settings.iterations else ""
        # A small corpus has a noisy curve and needs a long average, which costs it little.
        least = max(4 * _COOLING_SWEEPS, min(1000, 20_000_000 // self._n_tokens))
        if sweeps < least or sweeps % (2 * _CHECK_EVERY):
            return ""
        values = [perplexity for _, perplexity in self.curve]
        half, window = len(values) // 2, len(values) // 8
        gain = np.mean(values[half - window : half]) / np.mean(values[-window:]) - 1
        if gain < _SETTLED:
            return f"converged, as the last {sweeps // 2} improved the fit by under {_SETTLED:.0%}"
        return f"reached the limit, still improving by {gain:.1%}" if sweeps >= _MOST_SWEEPS else ""

    def result(self, reason: str) -> Fit:
        chain = self.chain
        self._sums /= self._weight
        return Fit(self._sums, chain.doc_prior, chain.word_prior, chain.sweeps, reason, self.curve)


def _best_start(corpus: Corpus, settings: Settings, workers: Workers) -> _Run:
    """A chain on a small corpus often sticks with two topics merged, so try several."""
    n_trials = min(_MOST_TRIALS, 2_000_000 // (corpus.n_tokens * max(10, settings.n_topics)))
    if n_trials < 2:
        return _Run(corpus, settings, trial=0)

    def try_out(trial: int) -> _Run:
        run = _Run(corpus, settings, trial)
        with Workers(1) as alone:
            for _ in range(min(_TRIAL_SWEEPS, settings.iterations or _TRIAL_SWEEPS)):
                run.advance(alone)
        return run

    return min(workers.map(try_out, range(n_trials)), key=lambda run: run.recent_perplexity(5))
