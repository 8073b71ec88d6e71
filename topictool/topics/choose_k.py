"""Choosing the number of topics. docs/judging.md gives the rule and the reasons for it."""

import logging
import math
from collections.abc import Callable
from dataclasses import replace
from itertools import islice, pairwise
from typing import Literal, NamedTuple, cast

import numpy as np

from topictool.core.arrays import Floats, Longs
from topictool.core.errors import InputError, counted
from topictool.core.machine import Workers
from topictool.core.progress import progress
from topictool.corpus.bags import Bags
from topictool.corpus.corpus import Corpus
from topictool.text.shard import Shard
from topictool.topics.coherence import topic_coherence
from topictool.topics.junk import empty_topics
from topictool.topics.lda import Lda
from topictool.topics.merging import merge_plan
from topictool.topics.model import Model
from topictool.topics.neighbours.clusters import MOST_CHOSEN, cluster_count
from topictool.topics.neighbours.landmarks import Landmarks
from topictool.topics.settings import Settings
from topictool.topics.training import train_model

log = logging.getLogger(__name__)

_LEAST_WORDS_PER_TOPIC = 10  # or some would be twins
_PRICE = 0.003
_PRICE_OF_GAIN = 0.005  # where topics are faint, a topic has to save this part of what all do
_CHANCE_GAIN = 4  # over the held-out tokens: what a useless topic can save on a small test by luck
_LADDER = (2, 3, 5, 8, 12, 18, 27, 40, 60, 100)
_PATIENCE = 2  # rungs past the best one
_CLOSE_ENOUGH = 1.12  # ratio of the best number to its neighbours
_MOST_GAPS = 4
_TRIAL_SWEEPS = 100
_LEAST_DOCUMENTS = 10
_HELD_OUT_SHARE = 0.2
_MOST_HELD_OUT_TOKENS = 150_000
_MOST_TRAINING_TOKENS = 500_000


class Trial(NamedTuple):
    """The evidence for one number of topics."""

    n_topics: int
    perplexity: float  # on held-out documents, of the best model of this size
    npmi: float  # of the same model
    stability: float  # the mean likeness of two runs' matched topics


class Selection(NamedTuple):
    trials: list[Trial]  # in order of size
    price: float  # the part of perplexity that one more topic has to save

    def score(self, trial: Trial) -> float:
        return trial.perplexity * (1 + self.price) ** trial.n_topics

    @property
    def best(self) -> Trial:
        return min(self.trials, key=self.score)


def with_topic_count(
    corpus: Corpus,
    settings: Settings,
    asked: int | Literal["auto"] | None,
    threads: int | None = None,
    landmarks: Landmarks | None = None,
) -> Settings:
    """The settings with the number asked for, or the best on trial, or one that suits the corpus.

    Seeded topics get a fifth as many again, to take what is none of theirs.
    """
    if asked is None:
        count = cluster_count(landmarks) if landmarks else _count_by_size(corpus)
        most = len(corpus.vocabulary) // _LEAST_WORDS_PER_TOPIC
        asked = max(2, min(count, most), math.ceil(1.2 * len(settings.seed_words)))
        reason = "by how the documents cluster" if landmarks else "to suit a corpus of this size"
        log.info("Learning %d topics, %s; `n_topics` sets another number.", asked, reason)
    elif asked == "auto":
        least = replace(settings, n_topics=max(2, len(settings.seed_words)))
        selection = select_topic_count(corpus, least, threads=threads)
        _log_evidence(selection)
        asked = selection.best.n_topics
    return replace(settings, n_topics=asked)


def without_empty_topics(model: Model) -> Model:
    """For a number that the user did not ask for. A seeded topic stays."""
    if not isinstance(model, Lda):
        return model
    is_seeded = np.array([label in model.seed_words for label in model.labels])
    kept = np.flatnonzero(is_seeded | ~empty_topics(model)).tolist()
    if len(kept) == model.n_topics:
        return model
    log.info("Left out %s that stayed empty.", counted(model.n_topics - len(kept), "topic"))
    return model.of_topics(kept)


def _count_by_size(corpus: Corpus) -> int:
    """Half the square root of the number of documents, a long one counting as several."""
    documents = max(corpus.n_documents, corpus.n_tokens / 500)
    return min(round(math.sqrt(documents) / 2), MOST_CHOSEN)


def _log_evidence(selection: Selection) -> None:
    best = selection.best
    log.info("topics  perplexity       score    npmi  stability")
    for trial in selection.trials:
        figures = (trial.perplexity, selection.score(trial), trial.npmi, trial.stability)
        mark = "  chosen" if trial is best else ""
        log.info("%6d  %10.2f  %10.2f  %6.3f  %9.3f%s", trial.n_topics, *figures, mark)
    rule = f"held-out perplexity, plus {selection.price:.2%} for each topic"
    log.info("Chose %d topics by the lowest score: %s.", best.n_topics, rule)
    if best is selection.trials[-1]:
        log.info(
            "That is the most that was tried, and more may fit better; `n_topics` sets any number."
        )


def select_topic_count(
    corpus: Corpus,
    settings: Settings,
    *,
    threads: int | None = None,
) -> Selection:
    """Climb a ladder of numbers from `settings.n_topics`, then close in on the best."""
    Lda.require(settings.method, "`n_topics='auto'`")
    training, held_out = _split(corpus, settings.seed)
    most = min(len(training.vocabulary), training.n_documents)
    with Workers(threads) as workers, progress("Choosing a number of topics", "tried") as on_trial:
        search = _Search(training, held_out, settings, workers, on_trial)
        for rung in (rung for rung in _LADDER if settings.n_topics < rung <= most):
            search.attempt(rung)
            if search.selection.best in search.selection.trials[:-_PATIENCE]:
                break
        search.merge_down()
        for n_topics in islice(iter(lambda: _next_gap(search.selection), None), _MOST_GAPS):
            search.attempt(n_topics)
            search.merge_down()
    return search.selection


class _Search:
    """Short runs on a sample. They go without seed words, which the sample may lack."""

    def __init__(
        self,
        training: Corpus,
        held_out: Shard,
        settings: Settings,
        workers: Workers,
        on_trial: Callable[[], object],
    ) -> None:
        self._training, self._held_out = training, held_out
        self._workers, self._on_trial = workers, on_trial
        iterations = _TRIAL_SWEEPS if settings.method == "gibbs" else None
        self._settings = replace(settings, iterations=iterations, seed_words={})
        self._trials: dict[int, Trial] = {}
        self._merged: set[int] = set()
        self._lowest = math.inf
        self.attempt(settings.n_topics)
        self._without_topics = self._perplexity(_merged_down(self._fittest, 1))

    @property
    def selection(self) -> Selection:
        gain = max(math.log(self._without_topics / self._lowest), 0)
        price = max(min(_PRICE, _PRICE_OF_GAIN * gain), _CHANCE_GAIN / len(self._held_out.tokens))
        return Selection(sorted(self._trials.values()), price)

    def attempt(self, n_topics: int) -> None:
        settings, threads = replace(self._settings, n_topics=n_topics), self._workers.threads
        runs = (replace(settings, seed=settings.seed + run) for run in (1, 2))
        models = [cast(Lda, train_model(self._training, run, threads=threads)) for run in runs]
        stability = float(matched_likeness(*models).mean())
        self._trials[n_topics] = Trial(n_topics, math.inf, math.nan, stability)
        for model in models:
            if (perplexity := self._offer(model)) < self._lowest:
                self._fittest, self._lowest = model, perplexity
        self._on_trial()

    def merge_down(self) -> None:
        """Offer the fittest model at each smaller size.

        A run with just enough topics often joins two and splits another, which would make spare
        topics look useful. One with some to spare finds them all, and they survive merging.
        """
        for n_topics in self._trials.keys() - self._merged:
            if n_topics < self._fittest.n_topics:
                self._offer(_merged_down(self._fittest, n_topics))
                self._merged.add(n_topics)

    def _offer(self, model: Lda) -> float:
        trial, perplexity = self._trials[model.n_topics], self._perplexity(model)
        if perplexity < trial.perplexity:
            npmi = float(topic_coherence(model, [self._held_out]).npmi.mean())
            self._trials[model.n_topics] = trial._replace(perplexity=perplexity, npmi=npmi)
        return perplexity

    def _perplexity(self, model: Lda) -> float:
        bags, ordered = model.vocabulary.encode(self._held_out), self._held_out.ordered
        if (perplexity := model.heldout(bags, self._workers, ordered=ordered).perplexity) is None:
            raise InputError(
                "The documents share too few words for `n_topics='auto'` to test on;"
                " give `n_topics` a number."
            )
        return perplexity


def matched_likeness(ours: Lda, theirs: Lda) -> Floats:
    """Of each pair of topics, in the one-to-one pairing with the greatest total."""
    from scipy.optimize import linear_sum_assignment

    alike = ours.likeness(theirs).astype(np.float64)
    return np.asarray(alike[linear_sum_assignment(alike, maximize=True)])


def _merged_down(model: Lda, n_topics: int) -> Lda:
    members = np.eye(n_topics, dtype=np.float32)[merge_plan([model.weights], n_topics)]
    return replace(
        model,
        weights=model.weights @ members,
        sizes=model.sizes @ members,
        doc_prior=model.doc_prior @ members,
        labels=("",) * n_topics,
    )


def _next_gap(selection: Selection) -> int | None:
    """The middle of the wider gap beside the best number, until both are narrow."""
    place = selection.trials.index(selection.best)
    near = [trial.n_topics for trial in selection.trials[max(place - 1, 0) : place + 2]]
    gaps = [(high / low, low, high) for low, high in pairwise(near) if high > low + 1]
    ratio, low, high = max(gaps, default=(1, 0, 0))
    return round(math.sqrt(low * high)) if ratio > _CLOSE_ENOUGH else None


def _split(corpus: Corpus, seed: int) -> tuple[Corpus, Shard]:
    """A random sample of documents to train on, and another to test on."""
    lengths = np.concatenate([bags.lengths for bags in corpus.bags()])
    usable = np.random.default_rng(seed).permutation(np.flatnonzero(lengths > 1))
    if len(usable) < _LEAST_DOCUMENTS:
        raise InputError(
            f"`n_topics='auto'` needs {_LEAST_DOCUMENTS} documents of two terms or more, and there"
            f" are {len(usable)}; give `n_topics` a number, or cut the documents up with `split`."
        )

    def sample(documents: Longs, most_tokens: int) -> Bags:
        enough = np.searchsorted(lengths[documents].cumsum(), most_tokens) + 1
        return corpus.sample(np.sort(documents[: max(enough, _LEAST_DOCUMENTS)]))

    cut = round(_HELD_OUT_SHARE * len(usable))
    training = corpus.of_bags(sample(usable[cut:], _MOST_TRAINING_TOKENS))
    vocabulary = training.vocabulary.where(training.vocabulary.term_counts > 0)
    (held_out,) = corpus.of_bags(sample(usable[:cut], _MOST_HELD_OUT_TOKENS)).shards
    return replace(training, vocabulary=vocabulary), held_out
