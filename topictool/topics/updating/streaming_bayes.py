"""Continuing a model on new documents.

The model's counts are a prior that never decays, and the batch's expected counts are added to them
(streaming Bayes; Broderick et al. 2013). So every token ever seen has the same weight.
"""

from dataclasses import replace

import numpy as np

from topictool.core.arrays import Floats, Longs, Singles, aligned_zeros
from topictool.core.machine import Workers, check_memory
from topictool.corpus.corpus import Corpus
from topictool.corpus.vocabulary import TermTotals, Vocabulary
from topictool.native.vectors import padded
from topictool.text.analyzer import Analyzer
from topictool.topics.model import TopicModel
from topictool.topics.provenance import fingerprints_of, remembered
from topictool.topics.settings import OnStep, Step
from topictool.topics.variational.expectation import Rule, expect, own_words

_CELLS_AT_ONCE = 1 << 24  # tokens x topics
_ROUNDS = 10
_SETTLED = 0.0002  # change in perplexity over a pass; a new subject finds its topics slowly
_MOST_PASSES = 50


def updated(
    model: TopicModel,
    batch: Corpus,
    *,
    threads: int | None = None,
    on_step: OnStep = lambda step: None,
) -> TopicModel:
    """The model with the batch's tokens added. Topics keep their places."""
    vocabulary = _grown(model, batch.vocabulary)
    places = _places(batch.vocabulary, vocabulary)
    needed = 4 * padded(model.n_topics) * (2 * len(vocabulary) + 5 * len(places))
    check_memory("This update", needed, "give fewer documents at a time, or raise --min-documents")
    weights = np.zeros((len(vocabulary), model.n_topics), np.float32)
    weights[_places(model.vocabulary, vocabulary)] = model.weights
    grown = replace(model, vocabulary=vocabulary, weights=weights)
    with Workers(threads) as workers:
        added = _expected_counts(grown, places, batch, workers, on_step)
    weights[places] += added
    fingerprints = fingerprints_of(batch.shards)
    training = model.training._replace(
        documents=model.training.documents + batch.n_documents,
        tokens=model.training.tokens + batch.n_tokens,
        batches=[*model.training.batches, fingerprints.batch],
    )
    analyzer = Analyzer.for_terms(vocabulary.words) if model.analyzer.ready_made else model.analyzer
    return replace(
        grown,
        analyzer=analyzer,
        sizes=weights.sum(axis=0, dtype=np.float64),
        training=training,
        fingerprints=remembered(model.fingerprints, fingerprints.documents),
    ).edited()


def _grown(model: TopicModel, batch: Vocabulary) -> Vocabulary:
    """Both vocabularies together, sorted again so that the order does not show what was added."""
    totals = TermTotals()
    totals.add(model.vocabulary)
    totals.add(batch)
    both = totals.take()
    # The order of a model of counts is that of its user's columns, for as long as they fit.
    is_users = model.analyzer.ready_made and len(both) == len(model.vocabulary)
    return both if is_users else both.most_frequent()


def _places(part: Vocabulary, whole: Vocabulary) -> Longs:
    return np.array([whole.positions[word] for word in part.words], np.int64)


def _expected_counts(
    model: TopicModel, places: Longs, batch: Corpus, workers: Workers, on_step: OnStep
) -> Singles:
    """Divide the batch's tokens among the topics, pass after pass until that settles."""
    prior = _pseudo_counts(model, places, batch.vocabulary)
    # A word's own document must not vote for it, or a rare word stays wherever it first fell.
    from_others = (1 - 1 / np.maximum(batch.vocabulary.document_counts, 1)).astype(np.float32)
    rule = Rule.EM if model.method == "plsa" else Rule.COLLAPSED
    added, before = np.zeros_like(prior), np.inf
    for number in range(1, _MOST_PASSES + 1):
        sizes = model.smoothed_sizes + added.sum(axis=0, dtype=np.float64)
        rows = added * from_others[:, None]
        rows += prior
        rows /= sizes.astype(np.float32)
        perplexity = _one_pass(batch, rows, model.doc_prior, rule, workers, out=added)
        on_step(Step(number, perplexity))
        if abs(before - perplexity) < _SETTLED * perplexity:
            break
        before = perplexity
    return added


def _pseudo_counts(model: TopicModel, places: Longs, batch: Vocabulary) -> Singles:
    """The old counts of the batch's words. As in training, a seed word is held in its topic."""
    prior = model.weights[places] + np.float32(model.word_prior)
    for name, words in model.seed_words.items():
        rows = [batch.positions[word] for word in words if word in batch.positions]
        prior[rows, model.labels.index(name)] += model.vocabulary.term_counts[places[rows]]
    return prior


def _one_pass(
    batch: Corpus, rows: Singles, doc_prior: Floats, rule: Rule, workers: Workers, *, out: Singles
) -> float:
    """Put the batch's expected counts in `out`, and return its perplexity."""
    n_topics, log_likelihood = len(doc_prior), 0.0
    out.fill(0)
    for bags in batch.bags():
        for piece in bags.documents_where(bags.lengths > 0).pieces(_CELLS_AT_ONCE // n_topics):
            used, counts = own_words(piece.counts())
            own_rows = aligned_zeros((len(used), padded(n_topics)), np.float32)
            own_rows[:, :n_topics] = rows[used]
            expected = expect(counts, own_rows, doc_prior, rule, _ROUNDS, workers)
            out[used] += expected.word_topics[:, :n_topics]
            log_likelihood += expected.log_likelihood(piece.lengths)
    return float(np.exp(-log_likelihood / batch.n_tokens))
