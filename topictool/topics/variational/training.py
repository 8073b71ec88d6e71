"""Running variational training: how it starts, which updates it makes and when it stops."""

import math
from contextlib import nullcontext

from topictool.cluster.connection import connected
from topictool.core.machine import Workers, check_memory
from topictool.corpus.corpus import Corpus
from topictool.native.vectors import padded
from topictool.topics.merging import spare_topics
from topictool.topics.settings import Fit, OnStep, Settings, State, Step
from topictool.topics.variational.batch import Batch
from topictool.topics.variational.expectation import Rule
from topictool.topics.variational.minibatches import Minibatches, minibatch_tokens
from topictool.topics.variational.remote import RemoteMinibatches
from topictool.topics.variational.starts import COOLING_STEPS, best_start

_MOST_BATCH_TOKENS = 10_000  # on more, online updates predict unseen text better
_COOLING_PART = 0.75  # of the online steps, at most
_SETTLING_STEPS = 30  # after the cooling, to learn the priors
_SETTLED = 0.001  # change in perplexity over the last few passes
_MOST_PASSES = 1000
_DOCUMENTS = "doc_topics_"  # in a state, before the number of a minibatch


def fit(corpus: Corpus, settings: Settings, workers: Workers, on_step: OnStep) -> Fit:
    small = corpus.n_tokens < _MOST_BATCH_TOKENS
    batch = settings.updates == "batch" or (settings.updates is None and small)
    return learn(corpus, settings, workers, on_step, Rule.BAYES if batch else None)


def learn(
    corpus: Corpus,
    settings: Settings,
    workers: Workers,
    on_step: OnStep,
    batch_rule: Rule | None,
) -> Fit:
    """Train online, and then in batch if that has a rule. The curve is of the last stage only."""
    _check_room(corpus, settings, keeps_documents=batch_rule is not None)
    with nullcontext() if settings.cluster is None else connected(settings.cluster) as cluster:
        run = _Run(corpus, settings, workers, batch_rule)
        if cluster:  # only now, as a corpus small enough for several starts makes them faster here
            run.online.batches = RemoteMinibatches(corpus, settings.seed, workers, cluster)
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
        batches = Minibatches(corpus, settings.seed, workers)
        self._iterations = settings.iterations
        self._batch_rule, self._online_passes = batch_rule, settings.iterations or _MOST_PASSES
        if batch_rule is not None:
            enough = math.ceil(COOLING_STEPS / _COOLING_PART / batches.per_pass)
            self._online_passes = min(enough, self._online_passes * 2 // 3)
        online_steps = self._online_passes * batches.per_pass
        cooling_steps = min(COOLING_STEPS, int(_COOLING_PART * online_steps))
        self.online, tried = best_start(corpus, settings, batches, cooling_steps, workers)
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
        """Empty to go on."""
        if self._iterations:
            return "as asked" if self._passes == self._iterations else ""
        online = self.online
        settled = online.steps >= online.cooling_steps + _SETTLING_STEPS
        may_converge = settled if self._batch_rule is None else self._batch is not None
        window = 3 if online.batches.kept else 1  # passes for which the fit must hold still
        recent = [value for _, value in self._curve[-window - 1 :]]
        if may_converge and len(recent) > window and max(recent) < min(recent) * (1 + _SETTLED):
            return f"converged, as the fit changed by under {_SETTLED:.1%}"
        return "reached the limit, still changing" if self._passes >= _MOST_PASSES else ""

    def result(self, reason: str) -> Fit:
        last = self._batch or self.online
        priors = (last.doc_prior, last.word_prior)
        return Fit(last.weights(), *priors, self._passes, reason, self._curve)

    def state(self) -> State:
        values, arrays = self.online.state()
        if self._batch:
            arrays |= {
                f"{_DOCUMENTS}{index}": rows for index, rows in self._batch.doc_topics.items()
            }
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


def _check_room(corpus: Corpus, settings: Settings, *, keeps_documents: bool) -> None:
    n_topics, per_minibatch = settings.n_topics, min(1, minibatch_tokens(corpus) / corpus.n_tokens)
    rows = 5 * len(corpus.vocabulary) + corpus.n_documents * (2 * per_minibatch + keeps_documents)
    needed = 4 * rows * padded(n_topics + spare_topics(settings))
    other = ", or use --method variational --updates online" * keeps_documents
    check_memory(f"Learning {n_topics:,} topics", needed, f"ask for fewer topics or words{other}")
