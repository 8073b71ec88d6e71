"""Learning Dirichlet priors from counts, by Minka's (2000) fixed point on histograms."""

import numpy as np
from scipy.special import digamma

from topictool.core.arrays import Floats, Ints, Longs

_STEPS = 20


def fit_doc_prior(prior: Floats, exceeding: Floats, lengths: Longs) -> Floats:
    """Alpha, given the number of documents that have more than n tokens of topic k at [k, n]."""
    lengths, documents = np.unique(lengths, return_counts=True)
    for _ in range(_STEPS):
        gains = (exceeding / (prior[:, None] + np.arange(exceeding.shape[1]))).sum(axis=1)
        loss = documents @ (digamma(lengths + prior.sum()) - digamma(prior.sum()))
        prior = _step(prior, gains, loss)
    return prior


def fit_word_prior(prior: float, histogram: Ints, totals: Ints, n_words: int) -> float:
    """Beta, given how many word-topic counts equal each n, and each topic's total."""
    counts = np.flatnonzero(histogram)
    for _ in range(_STEPS):
        gain = histogram[counts] @ (digamma(counts + prior) - digamma(prior))
        loss = n_words * (digamma(totals + n_words * prior) - digamma(n_words * prior)).sum()
        prior = float(_step(np.array(prior), gain, loss))
    return prior


def _step(prior: Floats, gains: Floats, loss: float) -> Floats:
    """A weak Gamma(1.1, 1) hyperprior keeps an unused topic above 0, and tiny corpora finite."""
    return (prior * gains + 0.1) / (loss + 1)
