"""Everything that `evaluate` says about a model, from one reading of the documents."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats, Singles
from topictool.core.errors import InputError
from topictool.core.machine import Workers
from topictool.text.shard import Shard
from topictool.topics.evaluation.coherence import TOP_WORDS, Coherence, Cooccurrences
from topictool.topics.evaluation.flags import Flags, flag_topics
from topictool.topics.evaluation.heldout import Completion
from topictool.topics.model import TopicModel
from topictool.topics.ranking import top_words


class Census(NamedTuple):
    """What the documents held."""

    documents: int
    tokens: int  # terms that the model knows
    unknown: int
    too_short: int  # documents with under two known terms, which cannot be completed
    unordered: int  # documents that came from counts


class Evaluation(NamedTuple):
    census: Census
    perplexity: float | None  # None for LSA, and if every document is too short
    coherence: Coherence
    diversity: Floats
    flags: list[Flags]


def evaluate_model(
    model: TopicModel,
    shards: Iterable[Shard],
    *,
    top: int = TOP_WORDS,
    threads: int | None = None,
    on_documents: Callable[[int], object] = lambda count: None,
) -> Evaluation:
    cooccurrences = Cooccurrences.of_model(model, top)
    totals = np.zeros(len(Census._fields), np.int64)
    with Workers(threads) as workers:
        completion = Completion(model, workers) if model.probabilistic else None
        for shard in shards:
            bags = model.vocabulary.encode(shard)
            cooccurrences.add(shard)
            if completion:
                completion.add(bags, ordered=shard.ordered)
            totals += Census(
                documents=len(bags),
                tokens=len(bags.words),
                unknown=len(shard.tokens) - len(bags.words),
                too_short=int((bags.lengths < 2).sum()),
                unordered=0 if shard.ordered else len(bags),
            )
            on_documents(len(bags))
    census = Census(*totals.tolist())
    if not census.tokens:
        raise InputError(
            "The input has no word that the model knows; give documents like its training ones."
        )
    return Evaluation(
        census,
        completion.perplexity if completion else None,
        cooccurrences.coherence(),
        topic_diversity(model.weights, top),
        flag_topics(model),
    )


def topic_diversity(weights: Singles, top: int = TOP_WORDS) -> Floats:
    """Each topic's own part of its top words. The mean is the share of them that are distinct."""
    ranked = top_words(weights, top)
    own: Floats = (1 / np.bincount(ranked.ravel())[ranked]).mean(axis=1)
    return own
