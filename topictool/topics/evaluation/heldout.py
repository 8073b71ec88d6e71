"""Perplexity by document completion: half of a document's tokens predict the other half."""

import math

import numpy as np

from topictool.core.arrays import Floats, Longs
from topictool.core.machine import Workers
from topictool.corpus.bags import Bags
from topictool.topics.inference.fold_in import FoldIn
from topictool.topics.inference.inferring import documents_per_batch
from topictool.topics.model import TopicModel

_CELLS_PER_PRODUCT = 1 << 16  # stays in the cache


class Completion:
    """Adds up the evidence batch by batch. A document's score never depends on the others."""

    def __init__(self, model: TopicModel, workers: Workers) -> None:
        model.require_probabilities("perplexity")
        self._model, self._fold_in = model, FoldIn(model, workers)
        self.log_probability, self.scored_tokens = 0.0, 0

    @property
    def perplexity(self) -> float | None:
        """None until a document of two tokens or more has been added."""
        return math.exp(-self.log_probability / self.scored_tokens) if self.scored_tokens else None

    def add(self, bags: Bags, *, ordered: bool = True) -> None:
        bags, step = bags.documents_where(bags.lengths > 1), documents_per_batch(self._model)
        for start in range(0, len(bags), step):
            seen, scored = _halves(bags.between(start, start + step), ordered=ordered)
            self.log_probability += self._log_probability(self._fold_in.mixtures(seen), scored)
            self.scored_tokens += len(scored.words)

    def _log_probability(self, mixtures: Floats, scored: Bags) -> float:
        model, owners = self._model, scored.owners()
        scaled = mixtures / model.smoothed_sizes
        chances = model.word_prior * scaled.sum(axis=1)[owners]
        step = _CELLS_PER_PRODUCT // model.n_topics
        for start in range(0, len(owners), step):
            part = slice(start, start + step)
            chances[part] += np.vecdot(model.weights[scored.words[part]], scaled[owners[part]])
        return float(np.log(chances).sum())


def _halves(bags: Bags, *, ordered: bool) -> tuple[Bags, Bags]:
    """Deal each document's tokens in turn, the first to the half that is seen.

    Counts list a word's tokens side by side, and dealing those would put nearly every repeated word
    in both halves. So unless `ordered`, they are first shuffled, by a rule that has no state.
    """
    owners = bags.owners()
    places = np.arange(len(owners)) - bags.offsets[owners]
    if not ordered:
        keys = _scrambled(bags.words.astype(np.int64) << 32 | places)
        bags = Bags(bags.words[np.lexsort((keys, owners))], bags.offsets)
    return bags.tokens_where(places & 1 == 0), bags.tokens_where(places & 1 == 1)


def _scrambled(keys: Longs) -> Longs:
    for _ in range(3):
        keys = (keys ^ keys >> 31) * 0x2545F4914F6CDD1D
    return keys
