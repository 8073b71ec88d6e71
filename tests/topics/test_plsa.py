import json

import numpy as np
import pytest

from tests.planted import matched, planted_corpus
from topictool.topics.settings import Settings
from topictool.topics.training import train_model


def train(corpus, n_topics, **settings):
    return train_model(corpus, Settings(n_topics, "plsa", **settings), threads=1)


@pytest.mark.parametrize("n_documents", [50, 1500])
def test_the_smoothed_likelihood_never_falls(n_documents):
    corpus, _ = planted_corpus(6, n_documents, 40, seed=0)
    _, perplexities = np.transpose(train(corpus, 9, iterations=60).training.curve)
    assert len(perplexities) >= 20
    assert np.diff(np.log(perplexities)).max() < 2e-6
    assert perplexities[-1] < perplexities[0]


def test_the_result_is_a_fixed_point_of_textbook_em_with_the_likelihood_reported():
    corpus, _ = planted_corpus(3, 40, 60, seed=1, alpha=0.5)
    model = train(corpus, 3, alpha=0.2, beta=0.05, iterations=400)
    counts = next(corpus.bags()).counts().matrix(len(corpus.vocabulary)).toarray()
    topics, mixtures = model.word_probabilities(), np.full((40, 3), 1 / 3)
    for _ in range(500):
        mixtures = 0.2 + mixtures * (counts / (mixtures @ topics.T) @ topics)
        mixtures /= mixtures.sum(axis=1, keepdims=True)
    chances = mixtures @ topics.T
    np.testing.assert_allclose(topics * ((counts / chances).T @ mixtures), model.weights, atol=0.01)
    score = (counts * np.log(chances)).sum()
    score += 0.2 * np.log(mixtures).sum() + 0.05 * np.log(topics).sum()
    scored = counts.sum() + 0.2 * mixtures.size + 0.05 * topics.size
    assert model.training.curve[-1][1] == pytest.approx(np.exp(-score / scored), rel=1e-4)


@pytest.mark.parametrize(("n_topics", "n_documents"), [(5, 100), (12, 1000)])
def test_planted_topics_are_recovered_one_to_one(n_topics, n_documents):
    corpus, truth = planted_corpus(n_topics, n_documents, 80, seed=2)
    assert matched(truth, train(corpus, n_topics).word_probabilities())[1].max() < 0.15


def test_words_never_seen_together_get_a_proper_mixture(run):
    run("train - --input-format terms --method plsa -k 2", "cat dog cat\nbond loan loan\n")
    row = json.loads(run("infer --format jsonl", "cat loan").stdout)
    assert row["topics"] == pytest.approx([0.5, 0.5], abs=0.1)
    assert json.loads(run("info --format jsonl").stdout)["priors"] == "fixed"
