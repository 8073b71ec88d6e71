"""Keeping documents that a model has already learned from being counted twice."""

import logging
from collections.abc import Sequence

import numpy as np

from topictool.core.errors import InputError, Names, counted
from topictool.corpus.spool import Lazy
from topictool.corpus.vocabulary import Vocabulary
from topictool.text.shard import Shard, with_sources
from topictool.topics.model import TopicModel
from topictool.topics.provenance import MOST_FINGERPRINTS, fingerprints_of

log = logging.getLogger(__name__)

_LEAST_WORDS = 100  # for their counts to be judged
_LEAST_DISPERSION = 1 / 3  # new documents give 1 or more, and the same ones again give 0


def without_repeats(model: TopicModel, shards: Sequence[Shard], names: str) -> Sequence[Shard]:
    """The shards less the documents that the model knows. Refuses them if those are the most."""
    batch, documents = fingerprints_of(shards)
    is_repeat, can_tell = np.isin(documents, model.fingerprints), documents != 0
    if len(model.fingerprints) == MOST_FINGERPRINTS:
        can_tell &= documents <= model.fingerprints[-1]
    if batch in model.training.batches or 2 * is_repeat.sum() > can_tell.sum():
        raise _already_learned(names)
    if not is_repeat.any():
        return shards
    repeats, kept = Names(), []
    for shard, sources in with_sources(shards):
        kept.append(~is_repeat[sources])
        for position in np.flatnonzero(is_repeat[sources] & shard.starts_source()).tolist():
            repeats.add(shard.ids[position])
    amount = counted(repeats.count, "document")
    log.info("Left out %s that the model has already learned: %s.", amount, repeats.worded())
    return Lazy(range(len(shards)), lambda index: shards[index].documents_where(kept[index]))


def check_counts_are_new(model: TopicModel, batch: Vocabulary, names: str) -> None:
    """Refuse a batch whose word counts follow the model's more closely than chance allows.

    This finds the training corpus again where fingerprints cannot: when every document has changed
    a little, or the model has none. It is a chi-squared test that each word's tokens are divided
    between the model and the batch binomially.
    """
    old, new = model.vocabulary.term_counts, np.zeros(len(model.vocabulary))
    places = np.array([model.vocabulary.positions.get(word, -1) for word in batch.words])
    new[places[places >= 0]] = batch.term_counts[places >= 0]
    new, both = new[old > 0], (old + new)[old > 0]
    share = new.sum() / both.sum()
    if len(both) >= _LEAST_WORDS and 0.25 < share < 0.75:  # else they cannot be much the same
        dispersion = np.mean((new - share * both) ** 2 / (share * (1 - share) * both))
        if dispersion < _LEAST_DISPERSION:
            raise _already_learned(names)


def _already_learned(names: str) -> InputError:
    return InputError(
        f"The model has already learned all or most of the documents in {names}, and would count"
        " them twice; give only new ones, or add --allow-repeats if they just have the same words."
    )
