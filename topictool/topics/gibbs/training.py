"""Running a chain: its memory, warm-up, annealing, priors, average and convergence."""

import math
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from topictool.core.errors import InputError, counted, in_bytes
from topictool.core.machine import Workers, memory_limit
from topictool.corpus.corpus import Corpus
from topictool.native.vectors import padded
from topictool.topics.gibbs.chain import EXACT, Chain, Counts, Schedule, count_type
from topictool.topics.gibbs.dense import DenseCounts, keeps_documents
from topictool.topics.gibbs.sparse import SparseCounts
from topictool.topics.merging import spare_topics
from topictool.topics.priors import alpha_beside_pulls
from topictool.topics.seeds import anchors
from topictool.topics.settings import Fit, OnStep, Settings, State, Step

_MOST_DENSE_TOPICS = 208
_MOST_EXACT_TOKENS = 50_000
_MOST_TOKENS = 2**31 - 1  # totals are 32-bit
_LEAST_VISIT = 8  # tokens on average; a visit has its own offset, and a set-up that grows with K
_NUMBA_BYTES = 120_000_000  # taken when it loads or compiles the kernels
_SORTING_BYTES = 80  # for each token of the longest document, while that is laid out

_ROUND = 10  # sweeps, after which the priors are learned and the fit is checked
_ANNEALED_SWEEPS = 5  # at the start of a round; the rest of it removes their bias
_ANNEALING, _LARGEST_BETA = 600, 0.1  # annealed sweep n multiplies beta by 1 + _ANNEALING / n
_AVERAGE_EVERY = 5
_RECENCY = 2  # a sweep's weight in the average is its number to this power
_CONVERGED_GAIN = 0.015  # in perplexity, over the last third of the sweeps


class _Pace(NamedTuple):
    cheap_work: int  # tokens times sweeps
    least_sweeps: tuple[int, int]  # the range that this work is held to
    most_sweeps: int
    warm_up: int  # sweeps; priors are learned from halfway through it


_PLAIN = _Pace(100_000_000, (200, 1000), 2000, 80)
_PULLED = _Pace(5_000_000, (120, 300), 400, 20)  # pulls place most tokens in the first sweeps
_WITH_COVARIATES = _Pace(50_000_000, (120, 1000), 2000, 40)


def fit(corpus: Corpus, settings: Settings, workers: Workers, on_step: OnStep) -> Fit:
    if corpus.n_tokens > _MOST_TOKENS:
        raise InputError(
            f"Gibbs sampling takes {_MOST_TOKENS:,} tokens; use `method='variational'`."
        )
    run = _Run(corpus, settings)
    if settings.resumed:
        run.restore(settings.resumed)
    while not (reason := run.reason_to_stop()):
        run.advance(workers, on_step)
    return run.result(reason)


def _schedule(n_tokens: int, n_documents: int, n_topics: int, counts: Counts) -> Schedule:
    """Small corpora run the exact chain. Larger ones can afford to see slightly stale counts."""
    if n_tokens <= _MOST_EXACT_TOKENS:
        return EXACT
    groups = 2 ** round(math.log2(n_tokens / 20_000) / 2)  # a block of about 20,000 tokens
    tile_tokens = counts.tile_documents * n_tokens // n_documents
    fitting = 2 ** int(math.log2(max(2, tile_tokens // max(_LEAST_VISIT, n_topics // 4))))
    return Schedule(min(groups, fitting, 32), width=16, tile_documents=counts.tile_documents)


class _Run:
    """A chain, its training curve and the running average of its counts.

    The warm-up has spare topics, which are merged at its end. Unless the priors are fixed, some
    sweeps are annealed with a larger beta, since under a small one a rare word stays in the topic
    where it first landed. Both lead to better topics in far fewer sweeps.
    """

    def __init__(self, corpus: Corpus, settings: Settings) -> None:
        self._settings = settings
        n_words, n_topics = len(corpus.vocabulary), settings.n_topics
        # A small corpus has a noisy curve and needs a long average, which costs it little.
        pace = _PULLED if settings.pulls else _WITH_COVARIATES if settings.profiles else _PLAIN
        self._least_sweeps = np.clip(pace.cheap_work // corpus.n_tokens, *pace.least_sweeps)
        self._most_sweeps = pace.most_sweeps
        self._warm_up = min(pace.warm_up, (settings.iterations or pace.most_sweeps) // 4)
        self._learns_from = math.inf if settings.fixed_priors else max(self._warm_up / 2, 5)
        counts = DenseCounts if n_topics <= _MOST_DENSE_TOPICS else SparseCounts
        at_first = n_topics
        if self._warm_up >= _ROUND and counts is DenseCounts:
            at_first += spare_topics(settings)
        alpha, beta = min(0.1, 10 / n_topics), 0.01
        if not settings.fixed_priors:
            alpha, beta = 2 * alpha, _LARGEST_BETA * min(1, corpus.n_tokens / (n_words * at_first))
        if settings.pulls:
            alpha = alpha_beside_pulls(n_topics)
        schedule = _schedule(corpus.n_tokens, corpus.n_documents, n_topics, counts)
        _check_memory(corpus, n_topics, at_first, schedule, counts)
        self.chain = Chain(
            corpus,
            np.full(at_first, settings.alpha or alpha),
            settings.beta or beta,
            schedule=schedule,
            counts=counts,
            seed=settings.seed,
            anchors=anchors(corpus, settings),
            pulls=settings.pulls,
            covariates=settings.profiles,
        )
        self.curve: list[tuple[int, float]] = []
        self._sums, self._weight = np.zeros((n_words, n_topics), np.float32), 0.0

    def state(self) -> State:
        values, arrays = self.chain.state()
        values |= {"curve": self.curve, "weight": self._weight}
        return State(values, {**arrays, "sums": self._sums})

    def restore(self, state: State) -> None:
        self.chain.restore(state)
        self.curve = [(number, perplexity) for number, perplexity in state.values["curve"]]
        self._sums[:], self._weight = state.arrays["sums"], state.values["weight"]

    def advance(self, workers: Workers, on_step: OnStep) -> None:
        chain, number = self.chain, self.chain.sweeps + 1
        is_last, is_warm = number == self._settings.iterations, number > self._warm_up
        ends_round = is_last or number % _ROUND == 0
        scored = is_warm and ends_round
        under_way = Step(chain.sweeps, state=self.state)
        score = chain.sweep(workers, scored, lambda: on_step(under_way), self._beta_factor(number))
        if is_last or (is_warm and number % _AVERAGE_EVERY == 0):
            weight = (number / 1000) ** _RECENCY
            chain.add_counts_to(self._sums, weight, workers)
            self._weight += weight
        if scored:
            self.curve.append((number, math.exp(-score)))
        if number == self._warm_up and len(chain.doc_prior) > self._settings.n_topics:
            chain.merge_topics(self._settings.n_topics)
        if ends_round and number >= self._learns_from:
            chain.learn_priors()
        on_step(Step(number, self.curve[-1][1] if scored else None, self.state))

    def _beta_factor(self, number: int) -> float:
        """The factor on beta in this sweep. A run ends on sweeps that are not annealed."""
        left = (self._settings.iterations or math.inf) - number
        anneals = (number - 1) % _ROUND < _ANNEALED_SWEEPS and left >= _ROUND - _ANNEALED_SWEEPS
        if not anneals or number <= self._learns_from:
            return 1.0
        return max(1.0, min(1 + _ANNEALING / number, _LARGEST_BETA / self.chain.word_prior))

    def reason_to_stop(self) -> str:
        sweeps = self.chain.sweeps
        if self._settings.iterations:
            return "as asked" if sweeps == self._settings.iterations else ""
        if sweeps < self._least_sweeps or sweeps % (2 * _ROUND):
            return ""
        values = [perplexity for _, perplexity in self.curve]
        third, window = sweeps // 3 // _ROUND, len(values) // 8
        gain = np.mean(values[-third - window : -third]) / np.mean(values[-window:]) - 1
        if gain < _CONVERGED_GAIN:
            last = third * _ROUND
            return f"converged, as the last {last} improved the fit by under {_CONVERGED_GAIN:.1%}"
        is_over = sweeps >= self._most_sweeps
        return f"reached the limit, still improving by {gain:.1%}" if is_over else ""

    def result(self, reason: str) -> Fit:
        chain = self.chain
        self._sums /= self._weight
        return Fit(
            self._sums,
            chain.doc_prior,
            chain.word_prior,
            chain.sweeps,
            reason,
            self.curve,
            chain.slopes,
        )


def _check_memory(
    corpus: Corpus, n_topics: int, at_first: int, schedule: Schedule, counts: Counts
) -> None:
    """Refuse a chain that cannot fit. `at_first` is the number of topics with the spare ones."""
    word_sizes, n_tokens = corpus.vocabulary.term_counts, corpus.n_tokens
    longest = max(int(bags.lengths.max(initial=0)) for bags in corpus.bags())
    count_bytes = count_type(word_sizes, longest).itemsize
    token_bytes = 5 if len(word_sizes) <= 1 << 16 else 7  # its word, its document and its topic
    doc_bytes = 16 + (16 * schedule.groups + 64) // schedule.tile_documents
    for_tokens = token_bytes * n_tokens + doc_bytes * corpus.n_documents + _SORTING_BYTES * longest
    for_words = 4 * len(word_sizes) * n_topics
    if counts is DenseCounts:
        for_words += count_bytes * len(word_sizes) * padded(at_first)
        if keeps_documents(doc_cells := corpus.n_documents * padded(at_first), n_tokens):
            for_tokens += count_bytes * doc_cells
    else:
        for_words += (count_bytes + 2) * int(padded(np.minimum(word_sizes, at_first)).sum())
    limit = memory_limit()
    if (needed := for_words + for_tokens + _NUMBA_BYTES + _already_used(limit)) > limit:
        cure = "ask for fewer topics, or fewer words with `max_words`"
        if for_tokens > for_words:
            cure = "give `method='variational'`, which does not hold the tokens in memory"
        raise InputError(
            f"Gibbs sampling of {counted(n_tokens, 'token')} with "
            f"{counted(n_topics, 'topic')} over {counted(len(word_sizes), 'word')} needs "
            f"about {in_bytes(needed)} of memory and there is {in_bytes(limit)}; {cure}."
        )


def _already_used(limit: float) -> int:
    """By this process, in the measure that `limit` applies to. Only Linux tells."""
    usage = Path("/proc/self/statm")
    if sys.platform == "win32" or not usage.exists():
        return 0
    import resource

    address_space, resident, _, _, _, data, _ = map(int, usage.read_text().split())
    capped = {resource.RLIMIT_AS: address_space, resource.RLIMIT_DATA: data}
    used = (pages for kind, pages in capped.items() if resource.getrlimit(kind)[0] == limit)
    return resource.getpagesize() * max(used, default=resident)
