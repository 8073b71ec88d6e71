"""Learning Dirichlet priors from counts, by Minka's (2000) fixed point on histograms."""

import numpy as np
from scipy.special import digamma

from topictool.core.arrays import Floats, Ints, Longs, Singles
from topictool.topics.methods import PRIOR_RANGE

_STEPS = 20


def alpha_beside_pulls(n_topics: int) -> float:
    """Enough for a document to take up a topic that its neighbours lack."""
    return min(0.1, 2 / n_topics)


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


def step_doc_prior(prior: Floats, doc_topics: Singles) -> Floats:
    """One step for alpha, given some documents' expected tokens in each topic."""
    lengths = doc_topics.sum(axis=1, dtype=np.float64)
    loss = (digamma(lengths + prior.sum()) - digamma(prior.sum())).sum()
    gains = _expected_gains(prior, doc_topics).sum(axis=0)
    return np.clip(_step(prior, gains, loss), *PRIOR_RANGE)


def expected_draws(priors: Floats, doc_topics: Singles) -> Floats:
    """How many of each document's expected tokens in each topic were drawn from its prior."""
    return priors * _expected_gains(priors, doc_topics)


def exposures_of(priors: Floats, profiles: Ints, lengths: Longs) -> Floats:
    """For each row of `priors`: its documents' expected draws, for each unit of prior."""
    masses = priors.sum(axis=1)[profiles]
    return np.bincount(profiles, digamma(masses + lengths) - digamma(masses), len(priors)).astype(
        np.float64
    )


def step_word_prior(prior: float, word_topics: Singles, n_words: int) -> float:
    """One step for beta, given the expected tokens in each topic of a sample of the words."""
    scale = n_words / len(word_topics)
    totals = scale * word_topics.sum(axis=0, dtype=np.float64)
    gain = np.array(scale * _expected_gains(prior, word_topics).sum())
    loss = n_words * (digamma(totals + n_words * prior) - digamma(n_words * prior)).sum()
    return float(np.clip(_step(np.array(prior), gain, loss), *PRIOR_RANGE))


def _expected_gains(prior: Floats | float, means: Singles) -> Floats:
    """A row's counts are taken as binomial, with zero treated apart, after Teh et al. (2008)."""
    counts = means.astype(np.float64) + 1e-30
    tokens = np.maximum(counts.sum(axis=1, keepdims=True), 1) + 1e-9
    present = -np.expm1(tokens * np.log1p(-counts / tokens))
    gains: Floats = present * (digamma(counts / present + prior) - digamma(prior))
    return gains


def _step(prior: Floats, gains: Floats, loss: float) -> Floats:
    """A weak Gamma(1.1, 1) hyperprior keeps an unused topic above 0, and tiny corpora finite."""
    return (prior * gains + 0.1) / (loss + 1)
