import itertools
import math
from collections import Counter

import numpy as np
import pytest
from scipy.special import gammaln

from tests.planted import planted_corpus
from topictool.core.machine import Workers
from topictool.corpus.corpus import Corpus
from topictool.topics.covariates.prior import Covariates
from topictool.topics.gibbs.chain import EXACT, Chain, Schedule
from topictool.topics.gibbs.dense import DenseCounts
from topictool.topics.gibbs.sparse import SparseCounts
from topictool.topics.settings import Pulls

both_kernels = pytest.mark.parametrize("counts", [DenseCounts, SparseCounts])
TINY = Corpus.of_terms([["a", "a", "b"], [], ["b", "c"]])
ALONE = Workers(1)


def new_chain(corpus, alpha, beta, counts, schedule=EXACT, seed=0):
    alpha = np.array(alpha, float)
    return Chain(corpus, alpha, beta, schedule=schedule, counts=counts, seed=seed)


def tokens_of(chain):
    """The word and the document of each token, in the chain's order."""
    layout = chain.layout
    tiles = np.repeat(np.arange(len(layout.tiles)), np.diff(layout.visits[:: layout.groups]))
    return chain.row_words[layout.rows], layout.first_documents[tiles] + layout.slots


def word_topic_counts(chain):
    counts = np.zeros((len(chain.row_words), len(chain.doc_prior)), np.float32)
    chain.add_counts_to(counts, 1.0, ALONE)
    return counts


def enumerated_posterior(words, documents, alpha, beta):
    """The probability of every assignment, by Griffiths and Steyvers's equations 2 and 3.

    `alpha` is for all documents, or has a row for each.
    """
    weights, all_words = {}, beta * len(set(words))
    alpha = np.broadcast_to(alpha, (max(documents) + 1, np.shape(alpha)[-1]))
    for topics in itertools.product(range(alpha.shape[1]), repeat=len(words)):
        by_word, by_doc = (Counter(zip(x, topics, strict=True)) for x in (words, documents))
        log = sum(math.lgamma(n + beta) - math.lgamma(beta) for n in by_word.values())
        log += sum(
            math.lgamma(n + alpha[cell]) - math.lgamma(alpha[cell]) for cell, n in by_doc.items()
        )
        log -= sum(
            math.lgamma(n + all_words) - math.lgamma(all_words) for n in Counter(topics).values()
        )
        weights[topics] = math.exp(log)
    total = sum(weights.values())
    return {topics: weight / total for topics, weight in weights.items()}


def deviation_from_posterior(chain, alpha, beta, draws=4000, thinning=3):
    """Pearson's statistic over the chain's states, in standard deviations above its mean."""
    posterior = enumerated_posterior(*(x.tolist() for x in tokens_of(chain)), alpha, beta)
    seen = Counter()
    for _ in range(draws):
        for _ in range(thinning):
            chain.sweep(ALONE)
        seen[tuple(chain.topics.tolist())] += 1
    expected = np.array(list(posterior.values())) * draws
    observed = np.array([seen[state] for state in posterior])
    common = expected >= 5  # the rest are pooled
    expected, observed = (np.append(x[common], x[~common].sum()) for x in (expected, observed))
    freedom = len(expected) - 1
    return (((observed - expected) ** 2 / expected).sum() - freedom) / math.sqrt(2 * freedom)


@both_kernels
def test_the_exact_chain_samples_the_enumerated_posterior(counts):
    alpha, beta = [0.3, 0.6, 1.2], 0.4
    assert deviation_from_posterior(new_chain(TINY, alpha, beta, counts), alpha, beta) < 4


@both_kernels
def test_with_a_prior_for_each_document_it_samples_that_posterior_and_not_the_plain_one(counts):
    corpus = Corpus.of_terms([["a", "b"], [], ["b", "c", "b"]])
    pulls = Pulls(np.uint16([[2, 0], [1, 2], [1, 0]]), np.uint8([[3, 1], [9, 9], [2, 0]]))
    alpha, own, beta = [0.3, 0.6, 1.2], [[1.3, 0.6, 4.2], [0.3, 2.6, 1.2]], 0.4
    chain = Chain(corpus, np.array(alpha), beta, schedule=EXACT, counts=counts, seed=0, pulls=pulls)
    assert deviation_from_posterior(chain, own, beta) < 4
    assert deviation_from_posterior(chain, alpha, beta) > 8


@both_kernels
def test_with_covariates_it_samples_the_posterior_under_each_profile_s_prior(counts):
    corpus = Corpus.of_terms([["a", "b"], [], ["b", "c", "b"]])
    covariates = Covariates(None, np.array([[1.0, 0], [1, 1]]), np.int32([1, 2, 0]))
    alpha, own, beta = [0.3, 0.6, 1.2], [[2.4, 0.6, 0.3], [0.3, 0.6, 1.2]], 0.4
    chain = Chain(
        corpus, np.array(alpha), beta, schedule=EXACT, counts=counts, seed=0, covariates=covariates
    )
    chain.slopes = np.log([[1, 1, 1], [8, 1, 0.25]])
    assert deviation_from_posterior(chain, own, beta) < 4
    assert deviation_from_posterior(chain, alpha, beta) > 8


@both_kernels
@pytest.mark.parametrize("keeps_documents", [True, False])
def test_each_pull_reaches_its_own_document_in_any_tile(counts, keeps_documents, monkeypatch):
    monkeypatch.setattr("topictool.topics.gibbs.dense.keeps_documents", lambda *_: keeps_documents)
    rng = np.random.default_rng(0)
    lengths, wanted = rng.integers(6, size=900), rng.integers(20, size=900)
    corpus = Corpus.of_terms([list(map(str, rng.integers(30, size=size))) for size in lengths])
    pulls = Pulls(wanted[:, None].astype(np.uint16), np.full((900, 1), 200, np.uint8))
    schedule = Schedule(3, 16, counts.tile_documents)
    chain = Chain(
        corpus, np.full(20, 1e-4), 9.0, schedule=schedule, counts=counts, seed=0, pulls=pulls
    )
    for _ in range(5):
        chain.sweep(ALONE)
    assert np.mean(chain.topics == wanted[lengths > 0][tokens_of(chain)[1]]) > 0.99


@both_kernels
def test_the_exact_chain_is_right_past_one_vector_of_topics(counts):
    corpus, alpha, beta = Corpus.of_terms([["a", "b"]]), np.linspace(0.05, 0.5, 19), 0.4
    assert deviation_from_posterior(new_chain(corpus, alpha, beta, counts), alpha, beta) < 4


@both_kernels
def test_a_sampler_that_redraws_tokens_together_fails_the_enumeration_test(counts):
    alpha, beta = [0.3, 0.6, 1.2], 0.4
    broken = new_chain(TINY, alpha, beta, counts, EXACT._replace(width=2))
    assert deviation_from_posterior(broken, alpha, beta) > 8


@both_kernels
def test_the_fast_schedule_settles_where_the_exact_chain_does(counts):
    corpus, _ = planted_corpus(n_topics=4, n_documents=1000, length=60, seed=0)

    def settled(schedule):
        """The mean log joint probability of each side, and the mean number of non-zero counts."""
        chain, record = new_chain(corpus, [0.1] * 4, 0.05, counts, schedule), []
        words, documents = tokens_of(chain)
        for _ in range(160):
            chain.sweep(ALONE)
            by_word, by_doc = (np.bincount(x * 4 + chain.topics) for x in (words, documents))
            logs = gammaln(by_word + 0.05).sum(), gammaln(by_doc + 0.1).sum()
            record.append((*logs, np.count_nonzero(by_doc)))
        return np.mean(record[80:], axis=0)

    fast = settled(Schedule(2, 16, counts.tile_documents))
    np.testing.assert_allclose(fast, settled(EXACT), rtol=0.01)


@both_kernels
@pytest.mark.parametrize("seed", range(12))
def test_counts_always_equal_a_recount_at_any_thread_count(counts, seed):
    rng = np.random.default_rng(seed)
    n_topics = int(rng.choice([1, 2, 15, 16, 17, 40, 300]))
    lengths = rng.geometric(rng.choice([0.5, 0.01]), rng.integers(2, 200))
    corpus = Corpus.of_terms([list(map(str, rng.zipf(1.4, length) % 500)) for length in lengths])
    schedule = Schedule(int(rng.choice([1, 3, 8])), int(rng.choice([1, 16])), counts.tile_documents)
    alpha, beta = rng.choice([1e-6, 0.1, 1e6], n_topics), float(rng.choice([1e-6, 0.01, 1e6]))
    one, three = (new_chain(corpus, alpha, beta, counts, schedule, seed) for _ in range(2))
    with Workers(3) as workers:
        for _ in range(5):
            score = one.sweep(ALONE, scored=True)
            assert math.isfinite(score)
            assert score == three.sweep(workers, scored=True)

    assert one.topics.tolist() == three.topics.tolist()
    words, documents = tokens_of(one)
    (bags,) = corpus.bags()
    assert sorted(zip(documents, words, strict=True)) == sorted(
        zip(bags.owners(), bags.words, strict=True)
    )
    recount = np.zeros((len(corpus.vocabulary), n_topics))
    np.add.at(recount, (words, one.topics), 1)
    np.testing.assert_array_equal(word_topic_counts(one), recount)
    np.testing.assert_array_equal(one.totals[:n_topics], recount.sum(axis=0))


def test_rebuilding_document_counts_gives_the_same_chain_as_keeping_them(monkeypatch):
    corpus, _ = planted_corpus(n_topics=3, n_documents=300, length=5, seed=1)
    kept = new_chain(corpus, [0.1] * 20, 0.01, DenseCounts, Schedule(4, 16, 64))
    monkeypatch.setattr("topictool.topics.gibbs.dense._SMALL_TABLE", 0)
    rebuilt = new_chain(corpus, [0.1] * 20, 0.01, DenseCounts, Schedule(4, 16, 64))
    for chain in (kept, rebuilt) * 5:
        chain.sweep(ALONE)
    assert kept.topics.tolist() == rebuilt.topics.tolist()


@both_kernels
def test_a_count_may_pass_sixteen_bits(counts):
    chain = new_chain(Corpus.of_terms([["a"] * 40_000] * 2 + [["b"]]), [0.1], 0.01, counts)
    chain.sweep(ALONE)
    assert word_topic_counts(chain).ravel().tolist() == [80_000, 1]


@both_kernels
def test_with_one_topic_the_score_is_each_words_chance_given_the_other_tokens(counts):
    beta, others = 0.4, np.array([1, 1, 1, 1, 0])  # further copies of a, a, b, b and c
    expected = np.log((others + beta) / (4 + 3 * beta)).mean()
    assert new_chain(TINY, [0.3], beta, counts).sweep(ALONE, scored=True) == pytest.approx(expected)
