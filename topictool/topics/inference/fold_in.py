"""The topic mixtures of new documents, with the topics held fixed.

The update is CVB0 (Asuncion et al. 2009): each word's shares of the topics are set from the rest of
its document. It is deterministic, exact for one word, and on short notes nearer the posterior mean
than EM, which lets a word vote for itself.
"""

import numpy as np

from topictool.core.arrays import Floats, Ints, Longs, Singles
from topictool.core.machine import Workers
from topictool.corpus.bags import Bags
from topictool.native.portable import columns, compiled, summed
from topictool.topics.model import TopicModel

_MOST_ROUNDS = 50
_SETTLED = 0.005  # the part of a document's tokens that may still move in the last round
_TOKENS_WORTH_COMPILING = 6000  # plain Python takes as long over these as Numba takes to load
_TOKENS_PER_JOB = 1 << 14


class FoldIn:
    """Applies one model to batch after batch. A document's numbers never depend on the others."""

    _tokens_seen = 0  # by this process, so that a loop over single notes is compiled too

    def __init__(self, model: TopicModel, workers: Workers) -> None:
        self._model, self._workers = model, workers
        self._scales = 1 / model.smoothed_sizes

    def mixtures(self, bags: Bags) -> Floats:
        """A row of proportions per document. One with no words gets the prior's.

        An LSA model gives coordinates instead, and zeros where there are no words.
        """
        FoldIn._tokens_seen += len(bags.words) if len(bags) > 1 else len(np.unique(bags.words))
        model, settle, project = self._model, _settle, _project
        if model.check_rows:
            model.check_rows(bags.words)
        if FoldIn._tokens_seen > _TOKENS_WORTH_COMPILING:
            settle, project = compiled(_settle), compiled(_project)

        def fold_in(piece: Bags) -> Floats:
            counts, mixtures = piece.counts(), np.zeros((len(piece), model.n_topics))
            if model.weighting:
                values = model.weighting.values(counts)
                project(model.weights, counts.words, values, counts.offsets, mixtures)
            else:
                topics = (model.weights, model.word_prior, self._scales, model.doc_prior)
                settle(*topics, *counts, mixtures)
            return mixtures

        parts = self._workers.map(fold_in, bags.pieces(_TOKENS_PER_JOB))
        return np.concatenate([np.empty((0, model.n_topics)), *parts])


def _project(axes: Singles, words: Ints, values: Floats, offsets: Longs, places: Floats) -> None:
    """Add each document's coordinates to `places`. Runs as plain Python or compiled."""
    for doc in range(len(places)):
        for entry in range(offsets[doc], offsets[doc + 1]):
            for k in columns(axes.shape[1]):
                places[doc, k] += values[entry] * axes[words[entry], k]


def _settle(
    weights: Singles,
    word_prior: float,
    scales: Floats,
    doc_prior: Floats,
    words: Ints,
    counts: Singles,
    offsets: Longs,
    mixtures: Floats,
) -> None:
    """Fill in each document's mixture. Runs as plain Python or compiled."""
    n_topics, prior_mass = len(doc_prior), doc_prior.sum()
    longest = 0
    for doc in range(len(mixtures)):
        longest = max(longest, offsets[doc + 1] - offsets[doc])
    chances, shares = np.empty((longest, n_topics)), np.empty((longest, n_topics))
    mixture, before, scores = np.empty(n_topics), np.empty(n_topics), np.empty(n_topics)

    for doc in range(len(mixtures)):
        first, n_words, mass = offsets[doc], offsets[doc + 1] - offsets[doc], prior_mass
        for word in range(n_words):
            mass += np.float64(counts[first + word])
            row = weights[words[first + word]]
            for k in columns(n_topics):
                chances[word, k] = row[k] * scales[k] + word_prior * scales[k]
                shares[word, k] = doc_prior[k] * (1 / prior_mass)
        for k in columns(n_topics):
            mixture[k] = doc_prior[k] * (mass / prior_mass)

        for _ in range(_MOST_ROUNDS):
            for k in columns(n_topics):
                before[k] = mixture[k]
            for word in range(n_words):
                total = 0.0
                for k in columns(n_topics):
                    scores[k] = chances[word, k] * (mixture[k] - shares[word, k])
                    total += summed(scores[k])
                count, scale = np.float64(counts[first + word]), 1 / total
                for k in columns(n_topics):
                    mixture[k] += count * (scores[k] * scale - shares[word, k])
                    shares[word, k] = scores[k] * scale
            moved = 0.0
            for k in columns(n_topics):
                moved += summed(np.abs(mixture[k] - before[k])) / 2
            if moved <= _SETTLED * mass:
                break
        for k in columns(n_topics):
            mixtures[doc, k] = mixture[k] / mass
