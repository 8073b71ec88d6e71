from itertools import product

import numpy as np
import pytest
from scipy import optimize, special, stats

from tests.made_models import model_of
from topictool.sources.document import Document
from topictool.topics.inference import posterior
from topictool.topics.inference.explanations import explain
from topictool.topics.inference.posterior import sample_posterior


def enumerated(chances, counts, prior):
    """Each word's topic probabilities, and each share's 95% interval, from every assignment."""
    words, n_topics = np.repeat(np.arange(len(counts)), counts), len(prior)
    states = np.array(list(product(range(n_topics), repeat=len(words))))
    chosen = np.eye(n_topics)[states]
    totals = chosen.sum(axis=1) + prior
    weights = chances[words, states].prod(axis=1) * special.gamma(totals).prod(axis=1)
    weights /= weights.sum()

    def quantile(topic, level):
        shares = stats.beta(totals[:, topic], totals[0].sum() - totals[:, topic])
        return optimize.brentq(lambda x: weights @ shares.cdf(x) - level, 0, 1, xtol=1e-4)

    intervals = [[quantile(topic, level) for level in (0.025, 0.975)] for topic in range(n_topics)]
    return np.tensordot(weights, chosen, 1)[np.cumsum(counts) - 1], np.array(intervals)


@pytest.mark.parametrize("alpha", [0.05, 1.0])
@pytest.mark.parametrize("cells", [1 << 18, 100], ids=["whole", "in pieces"])
def test_it_agrees_with_enumeration(alpha, cells, monkeypatch):
    monkeypatch.setattr(posterior, "_CELLS_AT_ONCE", cells)
    monkeypatch.setattr(posterior, "_FEWEST_CHAINS", 128)
    chances = np.array([[0.5, 0.02, 0.1], [0.01, 0.4, 0.05], [0.2, 0.25, 0.01]])
    counts, prior = np.array([2, 2, 1]), alpha * np.array([1.0, 2.0, 0.5])
    word_topics, intervals = enumerated(chances, counts, prior)
    found = sample_posterior(chances, counts, prior, np.array([0.0, 0.0, 1.0]))
    # About 3,800 nearly independent draws: four standard errors of a probability are 0.032.
    assert found.word_topics == pytest.approx(word_topics, abs=0.032)
    assert found.intervals == pytest.approx(intervals, abs=0.06)


def test_rival_readings_get_their_due_weight_under_a_tiny_prior():
    chances, counts, prior = np.array([[0.3, 0.25]]), np.array([6]), np.full(2, 0.001)
    found = sample_posterior(chances, counts, prior, np.array([1.0, 0.0]))
    assert found.word_topics == pytest.approx(enumerated(chances, counts, prior)[0], abs=0.032)


@pytest.mark.parametrize(("length", "alpha"), [(5, 0.1), (40, 0.1), (400, 0.5)])
def test_intervals_cover_the_mixtures_that_documents_were_drawn_from(length, alpha, monkeypatch):
    monkeypatch.setattr(posterior, "_MOST_CHAINS", posterior._FEWEST_CHAINS)  # the worst case
    rng, words = np.random.default_rng(0), [a + b + "x" for a in "bcdfgh" for b in "klmnp"]
    model = model_of(10_000 * rng.dirichlet(np.full(30, 0.3), 5), words, alpha=alpha)
    chances, covered = model.word_probabilities(), []
    for truth in rng.dirichlet(model.doc_prior, 100):
        text = " ".join(rng.choice(words, length, p=chances @ truth))
        *_, low, high = explain(model, Document("", text), model.analyzer.explain(text))
        covered.append((low <= truth) & (truth <= high))
    # Three standard errors of 500 shares, allowing for those of one document to miss in pairs.
    assert np.mean(covered) == pytest.approx(0.95, abs=0.04)
