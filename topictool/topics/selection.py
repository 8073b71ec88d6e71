"""Choosing the number of topics. docs/judging.md gives the rule and the reasons for it."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Bools, Longs
from topictool.core.errors import InputError
from topictool.core.machine import Workers
from topictool.corpus.analyzer import Analyzer
from topictool.corpus.bags import Bags
from topictool.corpus.corpus import Corpus
from topictool.corpus.shard import Shard
from topictool.corpus.vocabulary import Vocabulary
from topictool.topics.coherence import topic_coherence
from topictool.topics.heldout import Completion
from topictool.topics.matching import match_topics
from topictool.topics.model import TopicModel
from topictool.topics.settings import Settings
from topictool.topics.training import train_model

PRICE = 0.003  # the part of held-out perplexity that one more topic has to save
MOST_CHOSEN = 100

_LADDER = (2, 3, 5, 8, 12, 18, 27, 40, 60, MOST_CHOSEN)
_PATIENCE = 2  # rungs past the best one
_CLOSE_ENOUGH = 1.12  # ratio of the best number to its neighbours
_TRIAL_SWEEPS = 100
_LEAST_DOCUMENTS = 10
_HELD_OUT_SHARE = 0.2
_MOST_HELD_OUT_TOKENS = 150_000
_MOST_TRAINING_TOKENS = 600_000


class Trial(NamedTuple):
    """The evidence for one number of topics, from two short runs."""

    n_topics: int
    perplexity: float  # on held-out documents, of the better run
    npmi: float  # likewise
    stability: float  # the mean likeness of the two runs' matched topics

    @property
    def score(self) -> float:
        """Perplexity with the price of the topics added. Lower is better."""
        return self.perplexity * math.exp(PRICE * self.n_topics)


def best_trial(trials: list[Trial]) -> Trial:
    return min(trials, key=lambda trial: trial.score)


def check_selectable(method: str) -> None:
    if method == "lsa":
        raise InputError(
            "LSA has coordinates, and -k auto needs probabilities; give -k a number, "
            "or train with another --method."
        )


def try_topic_counts(
    corpus: Corpus,
    settings: Settings,
    *,
    threads: int | None = None,
    on_trial: Callable[[Trial], object] = lambda trial: None,
) -> list[Trial]:
    """Climb a ladder of numbers from `settings.n_topics`, then close in on the best.

    The trials come back in order of size. They go without seed words, which a sample may lack.
    """
    check_selectable(settings.method)
    training, held_out = _split(corpus, settings.seed)
    least = settings.n_topics
    most = min(len(training.vocabulary), training.n_documents)
    trials: list[Trial] = []
    while n_topics := _next_rung(trials, least, most) or _next_gap(trials):
        trial = _try(training, held_out, replace(settings, n_topics=n_topics), threads)
        trials = sorted([*trials, trial])
        on_trial(trial)
    return trials


def _next_rung(trials: list[Trial], least: int, most: int) -> int | None:
    if not trials:
        return least
    if len(trials) - trials.index(best_trial(trials)) > _PATIENCE:
        return None
    return next((rung for rung in _LADDER if trials[-1].n_topics < rung <= most), None)


def _next_gap(trials: list[Trial]) -> int | None:
    """The middle of the wider gap beside the best number, until both are narrow."""
    place = trials.index(best_trial(trials))
    near = [trial.n_topics for trial in trials[max(place - 1, 0) : place + 2]]
    gaps = [(high / low, low, high) for low, high in pairwise(near) if high > low + 1]
    ratio, low, high = max(gaps, default=(1, 0, 0))
    return round(math.sqrt(low * high)) if ratio > _CLOSE_ENOUGH else None


def _try(training: Corpus, held_out: Shard, settings: Settings, threads: int | None) -> Trial:
    iterations = _TRIAL_SWEEPS if settings.method == "gibbs" else None
    settings = replace(settings, iterations=iterations, seed_words={})
    models = [
        train_model(training, replace(settings, seed=settings.seed + run), threads=threads)
        for run in (1, 2)
    ]
    perplexities = [_perplexity(model, held_out, threads) for model in models]
    coherence = topic_coherence(models[np.argmin(perplexities)], [held_out])
    stability = match_topics(*models).likeness.mean()
    return Trial(
        settings.n_topics, min(perplexities), float(coherence.npmi.mean()), float(stability)
    )


def _perplexity(model: TopicModel, held_out: Shard, threads: int | None) -> float:
    with Workers(threads) as workers:
        completion = Completion(model, workers)
        completion.add(model.vocabulary.encode(held_out, exactly=True), ordered=held_out.ordered)
    if completion.perplexity is None:
        raise InputError(
            "The documents share too few words for -k auto to test on; give -k a number."
        )
    return completion.perplexity


def _split(corpus: Corpus, seed: int) -> tuple[Corpus, Shard]:
    """A random sample of documents to train on, and another to test on."""
    lengths = np.concatenate([bags.lengths for bags in corpus.bags()])
    usable = np.random.default_rng(seed).permutation(np.flatnonzero(lengths > 1))
    if len(usable) < _LEAST_DOCUMENTS:
        raise InputError(
            f"-k auto needs {_LEAST_DOCUMENTS} documents of two terms or more, and there are "
            f"{len(usable)}; give -k a number, or cut the documents up with --split."
        )

    def sample(documents: Longs, most_tokens: int) -> Shard:
        enough = np.searchsorted(lengths[documents].cumsum(), most_tokens) + 1
        chosen = np.zeros(len(lengths), np.bool_)
        chosen[documents[: max(enough, _LEAST_DOCUMENTS)]] = True
        return _shard_of(corpus, chosen)

    cut = round(_HELD_OUT_SHARE * len(usable))
    training = sample(usable[cut:], _MOST_TRAINING_TOKENS)
    vocabulary = Vocabulary.of_shards([training])
    vocabulary = vocabulary.where(vocabulary.term_counts > 0)
    held_out = sample(usable[:cut], _MOST_HELD_OUT_TOKENS)
    return Corpus([training], Analyzer(ready_made=True), vocabulary), held_out


def _shard_of(corpus: Corpus, chosen: Bools) -> Shard:
    choices = np.split(chosen, np.cumsum([len(shard.ids) for shard in corpus.shards])[:-1])
    bags = Bags.joined(list(map(Bags.documents_where, corpus.bags(), choices)))
    ids = list(map(str, np.flatnonzero(chosen)))
    ordered = all(shard.ordered for shard in corpus.shards)
    return Shard(ids, corpus.vocabulary.words, bags.words, bags.offsets, ordered=ordered)
