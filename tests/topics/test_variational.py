import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import digamma, gammaln, softmax, xlogy
from sklearn.decomposition import LatentDirichletAllocation

from tests.planted import matched, planted_corpus
from topictool.core.machine import Workers
from topictool.corpus.bags import Bags
from topictool.corpus.corpus import Corpus
from topictool.native.vectors import padded
from topictool.text.shard import Shard
from topictool.topics.seeds import NO_ANCHORS
from topictool.topics.settings import OwnPriors, Pulls, Settings, State
from topictool.topics.training import train_model
from topictool.topics.variational import minibatches, training
from topictool.topics.variational.expectation import Rule, expect
from topictool.topics.variational.updates import Batch, Online, TopicTable, random_weights

UPDATES = ["batch", "online"]
ALONE = Workers(1)


def train(corpus, n_topics, threads=1, **settings):
    return train_model(corpus, Settings(n_topics, "variational", **settings), threads=threads)


def bayes_rows(weights, word_prior):
    table = TopicTable(weights, NO_ANCHORS)
    table.refresh_rows(word_prior, ALONE, bayes=True)
    return table.rows


def test_rows_are_the_exponentials_of_mean_log_probabilities():
    weights = np.geomspace(1e-3, 1e6, 3000, dtype=np.float32).reshape(3, 1000).T
    posterior = weights.astype(float) + 0.1
    rows = bayes_rows(weights, 0.1)
    exact = np.exp(digamma(posterior) - digamma(posterior.sum(axis=0)))
    np.testing.assert_allclose(rows[:, :3], exact, rtol=3e-5)
    assert not rows[:, 3:].any()


@pytest.mark.parametrize("n_topics", [3, 20])
def test_an_e_step_agrees_with_scikit_learns(n_topics):
    corpus, _ = planted_corpus(n_topics, 40, 50, seed=0)
    counts, weights = next(corpus.bags()).counts(), random_weights(corpus, n_topics, (0,))
    peer = LatentDirichletAllocation(
        n_topics, doc_topic_prior=0.3, max_doc_update_iter=7, mean_change_tol=0
    )
    posterior = weights.T.astype(float) + 0.1
    peer.components_, peer.doc_topic_prior_, peer.random_state_ = posterior, 0.3, None
    peer.exp_dirichlet_component_ = np.exp(digamma(posterior.T) - digamma(posterior.sum(1))).T
    matrix = counts.matrix(len(weights)).astype(float)
    gamma, statistics = peer._e_step(matrix, cal_sstats=True, random_init=False)

    fixed = (counts, bayes_rows(weights, 0.1), np.full(n_topics, 0.3), Rule.BAYES)
    doc_topics = expect(*fixed, 7, ALONE).doc_topics
    np.testing.assert_allclose(doc_topics[:, :n_topics] + 0.3, gamma, rtol=1e-3)
    word_topics = expect(*fixed, 1, ALONE, start=doc_topics).word_topics
    np.testing.assert_allclose(word_topics[:, :n_topics], statistics.T, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("rule", Rule)
def test_runs_that_see_only_their_own_words_add_up_to_the_whole(rule):
    corpus, _ = planted_corpus(4, 30, 20, seed=1)
    bags, rows = next(corpus.bags()), bayes_rows(random_weights(corpus, 4, (0,)), 0.1)
    merged = np.zeros((len(rows), padded(4)))
    for run in bags.pieces(200):
        used, words = np.unique(run.words, return_inverse=True)
        counts = Bags(words.astype(np.int32), run.offsets).counts()
        merged[used] += expect(counts, rows[used], np.full(4, 0.1), rule, 5, ALONE).word_topics
    whole = expect(bags.counts(), rows, np.full(4, 0.1), rule, 5, ALONE).word_topics
    np.testing.assert_allclose(merged, whole, rtol=1e-4, atol=1e-12)
    np.testing.assert_allclose(whole.sum(axis=1), corpus.vocabulary.term_counts, rtol=1e-5)


@pytest.mark.parametrize("pull", [0, 5])
def test_the_bound_is_the_textbook_one(monkeypatch, pull):
    monkeypatch.setattr("topictool.topics.variational.updates._FIRST_BATCH_ROUNDS", 1)
    corpus, _ = planted_corpus(3, 10, 30, seed=2)
    pulls = Pulls(np.uint16([[n % 3] for n in range(10)]), np.full((10, 1), pull, np.uint8))
    settings = Settings(
        3, alpha=0.4, beta=0.2, own_priors=OwnPriors(pulls, None, 1) if pull else None
    )
    batches = minibatches.Minibatches(corpus, settings, ALONE)
    weights, alpha = random_weights(corpus, 3, (0,)), 0.4 + pull * np.eye(3)[np.arange(10) % 3]
    start = Online(corpus, settings, batches, weights, annealing_steps=0)
    start.doc_prior[:] = 0.4
    batch = Batch(start, Rule.BAYES)
    batch.advance(ALONE)

    def mean_logs(posterior):
        return digamma(posterior) - digamma(posterior.sum(axis=1, keepdims=True))

    def divergence(posterior, prior):
        prior = np.broadcast_to(prior, posterior.shape)
        norms = gammaln(posterior.sum(axis=1)) - gammaln(posterior).sum(axis=1)
        norms -= gammaln(prior.sum(axis=1)) - gammaln(prior).sum(axis=1)
        return norms.sum() + ((posterior - prior) * mean_logs(posterior)).sum()

    counts = next(corpus.bags()).counts().matrix(len(weights)).toarray().astype(float)
    even = alpha + np.count_nonzero(counts, axis=1)[:, None] / 3  # as documents start
    shares = softmax(mean_logs(even)[:, :, None] + mean_logs(weights.T.astype(float) + 0.2), axis=1)
    tokens = counts[:, None, :] * shares
    documents, topics = tokens.sum(axis=2) + alpha, tokens.sum(axis=0) + 0.2
    fit = tokens * (mean_logs(documents)[:, :, None] + mean_logs(topics)) - xlogy(tokens, shares)
    bound = fit.sum() - divergence(documents, alpha) - divergence(topics, 0.2)
    assert batch.objective == pytest.approx(bound, rel=1e-5)


@pytest.mark.parametrize(
    ("n_documents", "settings"),
    [(60, {}), (60, {"alpha": 1e-6, "beta": 1e-6, "fixed_priors": True}), (1500, {}),
     (60, {"seed_words": {"Any": ("w7", "w8", "w9", "w10", "w11", "w12", "w13")}})],
)  # fmt: skip
def test_the_batch_bound_never_falls(n_documents, settings):
    corpus, _ = planted_corpus(6, n_documents, 40, seed=3)
    model = train(corpus, 9, updates="batch", iterations=60, **settings)
    numbers, perplexities = np.transpose(model.training.curve)
    assert len(numbers) >= 20 and numbers[-1] == 60
    assert np.diff(np.log(perplexities)).max() < 2e-6
    assert perplexities[-1] < perplexities[0]


@pytest.mark.parametrize("updates", UPDATES)
@pytest.mark.parametrize(("n_topics", "n_documents"), [(5, 100), (12, 1000)])
def test_planted_topics_are_recovered_one_to_one(updates, n_topics, n_documents):
    corpus, truth = planted_corpus(n_topics, n_documents, 80, seed=4)
    model = train(corpus, n_topics, updates=updates)
    assert matched(truth, model.word_probabilities())[1].max() < 0.15
    assert model.training.stop_reason.startswith("converged")
    np.testing.assert_allclose(model.weights.sum(axis=1), corpus.vocabulary.term_counts, rtol=1e-4)


def test_an_uneven_prior_is_learned_unless_it_is_fixed():
    alpha = np.array([0.8, 0.4, 0.1, 0.1])
    corpus, truth = planted_corpus(4, 1000, 100, seed=5, alpha=alpha)
    model = train(corpus, 4)
    partners, _ = matched(truth, model.word_probabilities())
    np.testing.assert_allclose(model.doc_prior[partners], alpha, rtol=0.35)
    fixed = train(corpus, 4, alpha=0.7, beta=0.3, fixed_priors=True, iterations=5)
    assert (set(fixed.doc_prior), fixed.word_prior) == ({0.7}, 0.3)


@pytest.mark.parametrize("updates", UPDATES)
def test_threads_do_not_change_the_model_but_the_seed_does(updates):
    corpus, _ = planted_corpus(10, 1500, 100, seed=6, n_words=2000)
    settings = {"updates": updates, "iterations": 6}
    one, three = (train(corpus, 150, threads, **settings) for threads in (1, 3))
    np.testing.assert_array_equal(one.weights, three.weights)
    assert one.training == three.training
    assert not np.array_equal(one.weights, train(corpus, 150, seed=1, **settings).weights)


@pytest.mark.parametrize("updates", UPDATES)
def test_a_streamed_corpus_that_is_sorted_by_subject_gives_every_topic(updates, monkeypatch):
    monkeypatch.setattr(minibatches, "_WINDOW_TOKENS", 40_000)
    corpus, truth = planted_corpus(5, 1500, 80, seed=7)
    documents = next(corpus.bags()).words.reshape(1500, 80)
    documents = documents[np.argsort(truth[documents].sum(axis=1).argmax(axis=1))]
    spelled = np.array(corpus.vocabulary.words)[documents]
    shards = [Shard.of_terms(part.tolist()) for part in np.split(spelled, 30)]
    model = train(replace(corpus, shards=shards), 5, updates=updates)
    assert matched(truth, model.word_probabilities())[1].max() < 0.1
    assert model.training.stop_reason.startswith("converged")


@pytest.mark.parametrize("updates", UPDATES)
def test_seeded_topics_keep_their_words(updates):
    corpus, truth = planted_corpus(5, 200, 60, seed=8)
    telling = np.argmax(truth - (truth.sum(axis=1, keepdims=True) - truth), axis=0)
    seeds = {f"T{topic}": (corpus.vocabulary.words[telling[topic]],) for topic in (3, 1)}
    model = train(corpus, 5, updates=updates, seed_words=seeds)
    partners, _ = matched(truth, model.word_probabilities())
    assert [model.labels[partners[topic]] for topic in (3, 1)] == ["T3", "T1"]
    assert model.sizes.sum() == pytest.approx(corpus.n_tokens, rel=1e-4)


@pytest.mark.parametrize("updates", UPDATES)
@pytest.mark.parametrize("iterations", [1, 2, 30])
@pytest.mark.parametrize("n_topics", [1, 17])
def test_two_documents_and_an_empty_one_are_enough(updates, iterations, n_topics):
    corpus = Corpus.of_terms([["a", "b", "a"], [], ["c"]])
    model = train(corpus, n_topics, updates=updates, iterations=iterations)
    assert model.training.iterations == iterations
    np.testing.assert_allclose(model.weights.sum(axis=1), [2, 1, 1], rtol=1e-5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--updates online", "--updates does not apply to --method gibbs"),
        ("--method plsa --weighting tf-idf", "--weighting does not apply to --method plsa"),
        ("--method lsa --alpha 1", "--alpha does not apply to --method lsa"),
    ],
)
def test_a_setting_of_another_method_is_refused(refused, options, cause):
    assert cause in refused(f"train - --input-format terms -k 2 {options}", "a b\nb c\n")


@pytest.mark.parametrize("updates", UPDATES)
def test_of_several_starts_on_a_small_corpus_one_that_merges_no_topics_is_kept(updates):
    corpus, truth = planted_corpus(30, 3000, 80, seed=2, n_words=1000)  # plain starts merge some
    assert matched(truth, train(corpus, 30, updates=updates).word_probabilities())[1].max() < 0.25


def test_a_few_long_documents_give_every_topic():
    rng = np.random.default_rng(0)
    topics = rng.dirichlet(np.full(1000, 0.02), 6)
    books = [[f"w{word}" for word in rng.choice(1000, 20_000, p=topic)] for topic in topics]
    corpus = Corpus.of_terms(books)
    truth = topics.T[[int(word[1:]) for word in corpus.vocabulary.words]]
    assert matched(truth, train(corpus, 6).word_probabilities())[1].max() < 0.15


def test_merging_adds_up_the_twin_topics():
    weights = np.array([[8, 0, 4], [2, 0, 1], [0, 5, 0]], np.float32)
    table = TopicTable(weights, NO_ANCHORS)
    table.sums[:] = table.counts
    table.merge_topics(2)
    np.testing.assert_array_equal(table.counts[:, :3], [[12, 0, 0], [3, 0, 0], [0, 5, 0]])
    np.testing.assert_array_equal(table.sums, table.counts)
    np.testing.assert_array_equal(table.totals, [15, 5])


def test_priors_do_not_vanish_on_documents_of_one_word():
    model = train(Corpus.of_terms([[f"w{word % 50}"] for word in range(300)]), 3, updates="online")
    assert model.doc_prior.min() > 1e-3


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    "settings",
    [
        Settings(5, "variational", updates="online"),
        Settings(5, "variational", updates="batch"),
        Settings(5, "plsa", iterations=7, seed_words={"Any": ("w7", "w8", "w9", "w10")}),
        Settings(8, "plsa"),
    ],
)
def test_a_run_resumed_after_any_pass_gives_the_very_same_model(settings, streamed, monkeypatch):
    if streamed:
        monkeypatch.setattr(minibatches, "_WINDOW_TOKENS", 3000)
    corpus, _ = planted_corpus(5, 200, 40, seed=12)
    whole, states = trained_with_states(corpus, settings)
    # Batch updates begin after pass 4 of 7, or after the tenth pass that follows the starts.
    for state in [states[0], *states[3:5], *states[9:11], states[-1]]:
        assert_resumes_to(whole, corpus, replace(settings, resumed=state))


def test_short_documents_start_with_spare_topics_and_resume_around_their_merging(monkeypatch):
    monkeypatch.setattr(training, "_MOST_TRIALS", 1)
    corpus, truth = planted_corpus(8, 1200, 20, seed=13)
    settings = Settings(8, "variational")
    whole, states = trained_with_states(corpus, settings)
    assert matched(truth, whole.word_probabilities())[1].max() < 0.15
    merged = [len(state.arrays["doc_prior"]) for state in states].index(8)
    assert merged > 0
    for state in states[merged - 1 : merged + 1]:
        assert_resumes_to(whole, corpus, replace(settings, resumed=state))


def trained_with_states(corpus, settings):
    states = []

    def save(step):
        values, arrays = step.state()
        copies = {name: array.copy() for name, array in arrays.items()}
        states.append(State(json.loads(json.dumps(values)), copies))

    return train_model(corpus, settings, threads=1, on_step=save), states


def assert_resumes_to(whole, corpus, settings):
    resumed = train_model(corpus, settings, threads=1)
    np.testing.assert_array_equal(resumed.weights, whole.weights)
    np.testing.assert_array_equal(resumed.doc_prior, whole.doc_prior)
    assert (resumed.word_prior, resumed.training) == (whole.word_prior, whole.training)
