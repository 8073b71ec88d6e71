"""Training variational LDA and pLSA: how a run starts, which updates it makes and when it stops."""

import math
from contextlib import nullcontext
from dataclasses import replace

from topictool.cluster import connected
from topictool.core.machine import Workers, check_memory
from topictool.corpus.corpus import Corpus
from topictool.native.vectors import LANES, padded
from topictool.topics.merging import spare_topics
from topictool.topics.settings import Fit, OnStep, Settings, State, Step
from topictool.topics.variational.expectation import Rule
from topictool.topics.variational.minibatches import (
    Minibatches,
    RemoteMinibatches,
    minibatch_tokens,
)
from topictool.topics.variational.updates import Batch, Online, random_weights

_MOST_BATCH_TOKENS = 10_000  # on more, online updates predict unseen text better
_ANNEALING_STEPS, _ANNEALING_PART = 180, 0.75  # but at most this part of the online steps
_PRIOR_STEPS = 30  # after the annealing, to learn the priors
_CONVERGED_CHANGE = 0.001  # in perplexity, over the last few passes
_MOST_PASSES = 1000
_DOCUMENTS = "doc_topics_"  # in a state, before the number of a minibatch
_SHORT_DOCUMENT = 30  # tokens, on average
_MOST_TRIALS = 12
_TRIAL_WORK = 1_200_000_000  # tokens x topics x passes, over all the trials


def fit(corpus: Corpus, settings: Settings, workers: Workers, on_step: OnStep) -> Fit:
    small = corpus.n_tokens < _MOST_BATCH_TOKENS
    batch = settings.updates == "batch" or (settings.updates is None and small)
    return _learn(corpus, settings, workers, on_step, Rule.BAYES if batch else None)


def fit_plsa(corpus: Corpus, settings: Settings, workers: Workers, on_step: OnStep) -> Fit:
    """Probabilistic latent semantic analysis (Hofmann 1999), by EM.

    It starts from topics found online, which saves passes and avoids many poor optima. Alpha and
    beta are fixed pseudo-counts, so that no word of an unseen document is impossible.
    """
    return _learn(corpus, replace(settings, fixed_priors=True), workers, on_step, Rule.EM)


def _learn(
    corpus: Corpus, settings: Settings, workers: Workers, on_step: OnStep, batch_rule: Rule | None
) -> Fit:
    """Train online, and then in batch if that has a rule. The curve is of the last stage only."""
    _check_memory(corpus, settings, keeps_documents=batch_rule is not None)
    with nullcontext() if settings.cluster is None else connected(settings.cluster) as cluster:
        run = _Run(corpus, settings, workers, batch_rule)
        if cluster:  # after the trials, which only small corpora have and which are faster here
            run.online.batches = RemoteMinibatches(corpus, settings, workers, cluster)
        if settings.resumed:
            run.restore(settings.resumed)
        while not (reason := run.reason_to_stop()):
            on_step(run.advance(workers))
    return run.result(reason)


class _Run:
    """The stages of training, and its curve."""

    def __init__(
        self, corpus: Corpus, settings: Settings, workers: Workers, batch_rule: Rule | None
    ) -> None:
        batches = Minibatches(corpus, settings, workers)
        self._iterations = settings.iterations
        self._batch_rule, self._online_passes = batch_rule, settings.iterations or _MOST_PASSES
        if batch_rule is not None:
            enough = math.ceil(_ANNEALING_STEPS / _ANNEALING_PART / batches.per_pass)
            self._online_passes = min(enough, self._online_passes * 2 // 3)
        online_steps = self._online_passes * batches.per_pass
        annealing_steps = min(_ANNEALING_STEPS, int(_ANNEALING_PART * online_steps))
        self.online, tried = _best_start(corpus, settings, batches, annealing_steps, workers)
        self._batch: Batch | None = None
        self._passes, self._curve = len(tried), list(enumerate(tried, 1))

    def advance(self, workers: Workers) -> Step:
        if self._batch_rule is not None and self._passes == self._online_passes:
            self._batch, self._curve = Batch(self.online, self._batch_rule), []
        perplexity = (self._batch or self.online).advance(workers)
        self._passes += 1
        self._curve.append((self._passes, perplexity))
        return Step(self._passes, perplexity, self.state)

    def reason_to_stop(self) -> str:
        """An empty string means that training goes on."""
        if self._iterations:
            return "as asked" if self._passes == self._iterations else ""
        online = self.online
        has_priors = online.steps >= online.annealing_steps + _PRIOR_STEPS
        may_converge = has_priors if self._batch_rule is None else self._batch is not None
        window = 3 if online.batches.kept else 1  # passes for which the fit must hold still
        recent = [value for _, value in self._curve[-window - 1 :]]
        is_steady = len(recent) > window and max(recent) < min(recent) * (1 + _CONVERGED_CHANGE)
        if may_converge and is_steady:
            return f"converged, as the fit changed by under {_CONVERGED_CHANGE:.1%}"
        return "reached the limit, still changing" if self._passes >= _MOST_PASSES else ""

    def result(self, reason: str) -> Fit:
        last = self._batch or self.online
        priors = (last.doc_prior, last.word_prior)
        return Fit(last.weights(), *priors, self._passes, reason, self._curve, self.online.slopes)

    def state(self) -> State:
        values, arrays = self.online.state()
        if self._batch:
            for index, rows in self._batch.doc_topics.items():
                arrays[f"{_DOCUMENTS}{index}"] = rows
        return State({**values, "curve": self._curve}, arrays)

    def restore(self, state: State) -> None:
        self.online.restore(state)
        self._curve = [(number, perplexity) for number, perplexity in state.values["curve"]]
        self._passes = self._curve[-1][0]
        if self._batch_rule is not None and self._passes > self._online_passes:
            self._batch = Batch(self.online, self._batch_rule)
            for name, rows in state.arrays.items():
                if name.startswith(_DOCUMENTS):
                    self._batch.doc_topics[int(name.removeprefix(_DOCUMENTS))] = rows.copy()


def _check_memory(corpus: Corpus, settings: Settings, *, keeps_documents: bool) -> None:
    n_topics, per_minibatch = settings.n_topics, min(1, minibatch_tokens(corpus) / corpus.n_tokens)
    rows = 5 * len(corpus.vocabulary) + corpus.n_documents * (2 * per_minibatch + keeps_documents)
    needed = 4 * rows * padded(n_topics + spare_topics(settings))
    cure = "ask for fewer topics or words"
    if keeps_documents:
        cure += ", or use `method='variational'` `updates='online'`"
    check_memory(f"Learning {n_topics:,} topics", needed, cure)


def _best_start(
    corpus: Corpus, settings: Settings, batches: Minibatches, annealing_steps: int, workers: Workers
) -> tuple[Online, list[float]]:
    """The best candidate start, and its perplexity after each pass of its trial, if it had one.

    Spare topics separate two themes that would share one, but can swallow a small theme. So a small
    corpus is started several times, with them and without. A large one has them only if its
    documents are short, since on long ones they predict unseen text no better.
    """
    n_topics, n_passes = settings.n_topics, annealing_steps // batches.per_pass
    with_spare = n_topics + spare_topics(settings)

    def start(trial: int, n_at_first: int) -> Online:
        weights = random_weights(corpus, n_at_first, (settings.seed, trial))
        return Online(corpus, settings, batches, weights, annealing_steps)

    def try_out(trial: int) -> tuple[Online, list[float]]:
        online = start(trial, with_spare if trial % 2 else n_topics)
        with Workers(1) as alone:
            return online, [online.advance(alone) for _ in range(n_passes)]

    if settings.resumed:
        return start(0, len(settings.resumed.arrays["doc_prior"])), []
    if settings.pulls or annealing_steps < _ANNEALING_STEPS:
        return start(0, n_topics), []
    work = corpus.n_tokens * max(LANES, n_topics) * max(1, n_passes)
    n_trials = min(_MOST_TRIALS, _TRIAL_WORK // work)
    if n_trials < 2:
        short = corpus.n_tokens < _SHORT_DOCUMENT * corpus.n_documents
        return start(0, with_spare if short else n_topics), []
    return min(workers.map(try_out, range(n_trials)), key=lambda trial: trial[1][-1])
