import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import gammaln

from tests.planted import planted_corpus
from topictool.core.arrays import offsets_of
from topictool.core.machine import Workers
from topictool.corpus.bags import Bags
from topictool.native import portable
from topictool.topics import model as model_module
from topictool.topics.settings import Settings
from topictool.topics.training import train_model


@pytest.fixture(scope="module")
def trained():
    corpus, _ = planted_corpus(n_topics=5, n_documents=400, length=40, seed=0)
    return train_model(corpus, Settings(5, iterations=100)), next(corpus.bags())


def fold_in(model, documents, threads=1):
    words = np.concatenate(documents).astype(np.int32)
    bags = Bags(words, offsets_of(np.array([len(document) for document in documents])))
    with Workers(threads) as workers:
        return model.place(bags, workers)


def posterior_mean(model, words):
    alpha, chances, mean = model.doc_prior, model.word_probabilities(), 0
    for topics in itertools.product(range(model.n_topics), repeat=len(words)):
        counts = np.bincount(topics, minlength=model.n_topics) + alpha
        mean += np.exp(gammaln(counts).sum()) * chances[words, topics].prod() * counts
    return mean / mean.sum()


def test_one_word_gets_its_exact_posterior_mean(trained):
    model, _ = trained
    for word in range(0, len(model.vocabulary), 20):
        np.testing.assert_allclose(fold_in(model, [[word]])[0], posterior_mean(model, [word]))


def test_short_notes_come_close_to_the_enumerated_posterior_mean(trained):
    model, bags = trained
    notes = [bags.between(doc, doc + 1).words[:4] for doc in range(30)]
    exact = [posterior_mean(model, note) for note in notes]
    assert np.abs(fold_in(model, notes) - exact).sum(axis=1).mean() / 2 < 0.05


def test_a_long_document_gives_the_mixture_it_was_drawn_from(trained):
    model, _ = trained
    mixture, rng = np.array([0.5, 0, 0.3, 0.2, 0]), np.random.default_rng(0)
    chances = model.word_probabilities() @ mixture
    words = rng.choice(len(chances), 50_000, p=chances / chances.sum())
    np.testing.assert_allclose(fold_in(model, [words])[0], mixture, atol=0.01)


@pytest.mark.parametrize("method", ["gibbs", "lsa"])
def test_a_document_has_the_same_numbers_alone_in_python_as_compiled_among_others(
    method, monkeypatch
):
    def compiled(function):
        compilations.append(function)
        return portable.compiled(function)

    corpus, _ = planted_corpus(n_topics=5, n_documents=100, length=40, seed=0)
    model = train_model(corpus, Settings(5, method, iterations=20))
    bags, compilations = next(corpus.bags()), []
    documents = np.split(bags.words, bags.offsets[1:-1])
    monkeypatch.setattr(model_module, "compiled", compiled)
    monkeypatch.setattr(model_module, "_TOKENS_WORTH_COMPILING", np.inf)
    alone = [fold_in(model, [document[::-1]])[0] for document in documents]
    assert not compilations
    monkeypatch.setattr(model_module, "_TOKENS_WORTH_COMPILING", 0)
    together = fold_in(model, documents[::-1], threads=2)[::-1]
    assert compilations
    np.testing.assert_allclose(together, alone, atol=1e-7 if method == "lsa" else 1e-9)


def test_the_least_priors_still_give_proportions(trained):
    model, bags = trained
    bare = replace(model, doc_prior=np.full(5, 1e-6), word_prior=1e-6)
    mixtures = fold_in(bare, [bags.words[:1], bags.words[:0], bags.words])
    assert mixtures.min() > 0
    np.testing.assert_allclose(mixtures.sum(axis=1), 1)
