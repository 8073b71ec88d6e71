"""The topic mixtures of new documents, with the topics held fixed.

The update is CVB0 (Asuncion et al. 2009): each word's shares of the topics are set from the rest of
its document. It is deterministic, exact for one word, and on short notes nearer the posterior mean
than EM, which lets a word vote for itself.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from topictool.core.arrays import Floats, Ints, Longs, Singles
from topictool.native.portable import columns, summed

_MOST_ROUNDS = 50
_SETTLED = 0.005  # the part of a document's tokens that may still move in the last round


def fold_in(
    weights: Singles,
    word_prior: float,
    scales: Floats,
    words: Ints,
    counts: Singles,
    offsets: Longs,
    mixtures: Floats,
) -> None:
    """Turn each row of `mixtures` from a document's prior into its mixture.

    Runs as plain Python or compiled.
    """
    n_topics, longest = len(scales), 0
    for doc in range(len(mixtures)):
        longest = max(longest, offsets[doc + 1] - offsets[doc])
    chances, shares = np.empty((longest, n_topics)), np.empty((longest, n_topics))
    mixture, before, scores = np.empty(n_topics), np.empty(n_topics), np.empty(n_topics)

    for doc in range(len(mixtures)):
        first, n_words, doc_prior = offsets[doc], offsets[doc + 1] - offsets[doc], mixtures[doc]
        mass = prior_mass = doc_prior.sum()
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


def project(table: NDArray[Any], words: Ints, values: Floats, offsets: Longs, sums: Floats) -> None:
    """Add each document's words' rows, times their values. Runs as plain Python or compiled."""
    for doc in range(len(sums)):
        for entry in range(offsets[doc], offsets[doc + 1]):
            row, value = table[words[entry]], values[entry]
            for k in columns(len(row)):
                sums[doc, k] += value * row[k]
