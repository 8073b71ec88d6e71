"""Continuing a model on new documents.

The model's counts are a prior that never decays, and the batch's expected counts are added to them
(streaming Bayes; Broderick et al. 2013). So every token ever seen has the same weight.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats, Longs, Singles, aligned_zeros
from topictool.core.errors import InputError, counted, in_bytes, listed
from topictool.core.machine import Workers, memory_limit
from topictool.core.streams import display_name
from topictool.core.vectors import padded
from topictool.corpus.analyzer import Analyzer
from topictool.corpus.corpus import Corpus
from topictool.corpus.counting import count_terms
from topictool.corpus.documents import Reading
from topictool.corpus.inputs import Inputs
from topictool.corpus.shard import Shard
from topictool.corpus.vocabulary import Vocabulary
from topictool.topics.model import TopicModel
from topictool.topics.provenance import fingerprint
from topictool.topics.ranking import top_words
from topictool.topics.settings import OnStep, Step
from topictool.topics.variational.expectation import Rule, expect

log = logging.getLogger(__name__)

# From this many documents, a new word must be in that many. It is milder than in training,
# since a word's documents may be spread over several batches.
_MIN_DOCUMENTS = {0: 1, 50: 2, 1_000: 3, 5_000: 5}
_MOST_NEW_WORDS = 100_000
_CELLS_AT_ONCE = 1 << 24  # tokens x topics
_ROUNDS = 10
_SETTLED = 0.001  # change in the batch's perplexity over a pass
_MOST_PASSES = 50


class Movement(NamedTuple):
    """What an update did to each topic."""

    distances: Floats  # total variation: the part of P(word | topic) that went to other words
    rising: list[list[str]]  # the words that gained most


def read_batch(
    model: TopicModel,
    inputs: Sequence[Path],
    reading: Reading,
    min_documents: int | None = None,
    *,
    threads: int | None = None,
    on_documents: Callable[[int], object] = lambda count: None,
) -> Corpus:
    """The inputs, over those of the model's words that they use and the new words worth adding."""
    model.require_probabilities("an update")
    sizes: list[int] = []

    def on_shard(shard: Shard) -> None:
        sizes.append(len(shard.ids))
        on_documents(len(shard.ids))

    shards = Inputs(inputs, reading).kept_shards(model.analyzer, threads, on_shard)
    names = listed(map(display_name, inputs), 3)
    if fingerprint(shards) in model.training.batches:
        raise InputError(
            f"The model has already learned from the documents in {names}, and would count them"
            " twice; give it new ones."
        )
    by_size = max(least for size, least in _MIN_DOCUMENTS.items() if sum(sizes) >= size)
    least = min_documents or (1 if model.analyzer.ready_made else by_size)
    vocabulary = _batch_vocabulary(model, shards, least)
    if not len(vocabulary):
        raise InputError(f"There is no term to learn from in {names}; check the input.")
    batch = Corpus(shards, model.analyzer, vocabulary)
    size = f"{counted(batch.n_documents, 'document')} with {counted(batch.n_tokens, 'token')}"
    empty = sum(int((bags.lengths == 0).sum()) for bags in batch.bags())
    log.info("Read %s%s.", size, f"; no term is left in {empty:,} of them" if empty else "")
    return batch


def updated(
    model: TopicModel,
    batch: Corpus,
    *,
    threads: int | None = None,
    on_step: OnStep = lambda step: None,
) -> TopicModel:
    """The model with the batch's tokens added. Old words and topics keep their places."""
    vocabulary, places = _grown(model.vocabulary, batch.vocabulary)
    _check_room(len(vocabulary), len(places), model.n_topics)
    weights = np.pad(model.weights, ((0, len(vocabulary) - len(model.vocabulary)), (0, 0)))
    grown = replace(model, vocabulary=vocabulary, weights=weights)
    with Workers(threads) as workers:
        added = _expected_counts(grown, places, batch, workers, on_step)
    weights[places] += added
    training = model.training._replace(
        documents=model.training.documents + batch.n_documents,
        tokens=model.training.tokens + batch.n_tokens,
        batches=[*model.training.batches, fingerprint(batch.shards)],
    )
    analyzer = Analyzer.for_terms(vocabulary.words) if model.analyzer.ready_made else model.analyzer
    sizes = weights.sum(axis=0, dtype=np.float64)
    return replace(grown, analyzer=analyzer, sizes=sizes, training=training)


def movement(before: TopicModel, after: TopicModel, n_words: int = 5) -> Movement:
    """Compares the counts without smoothing, which moves a little whenever words are added."""
    gains = _proportions(after)
    gains[: len(before.vocabulary)] -= _proportions(before)
    np.maximum(gains, 0, out=gains)
    least = 0.5 / np.maximum(after.sizes, 1)  # half a token
    rising = [
        [after.vocabulary.words[word] for word in words if gains[word, topic] >= least[topic]]
        for topic, words in enumerate(top_words(gains, n_words).tolist())
    ]
    return Movement(gains.sum(axis=0, dtype=np.float64), rising)


def _proportions(model: TopicModel) -> Singles:
    sizes: Singles = np.maximum(model.sizes, 1e-30).astype(np.float32)
    return model.weights / sizes


def _batch_vocabulary(model: TopicModel, shards: Sequence[Shard], least: int) -> Vocabulary:
    known = new = Vocabulary.of_shards([])
    positions, barred, n_unknown = model.vocabulary.positions, set(model.training.too_common), 0
    pieces = (Vocabulary.of_shard(model.analyzer.join_phrases(shard)) for shard in shards)
    for part in count_terms(pieces):
        used = part.term_counts > 0  # a file of counts may list words that it does not use
        is_known = np.array([word in positions for word in part.words], bool)
        is_new = used & ~is_known & np.array([word not in barred for word in part.words], bool)
        n_unknown += int(is_new.sum())
        known = Vocabulary.joined([known, part.where(used & is_known)])
        suitable = part.where(is_new & (part.document_counts >= least))
        new = Vocabulary.joined([new, suitable]).most_frequent(_MOST_NEW_WORDS)
    if n_rare := n_unknown - len(new):
        log.info("Left out %s too rare to learn from.", counted(n_rare, "unknown term"))
    return Vocabulary.joined([known.most_frequent(), new])


def _grown(old: Vocabulary, batch: Vocabulary) -> tuple[Vocabulary, Longs]:
    """Both together, and the place there of each of the batch's words."""
    new = [word for word in batch.words if word not in old.positions]
    totals = (np.pad(part, (0, len(new))) for part in (old.term_counts, old.document_counts))
    grown = Vocabulary([*old.words, *new], *totals)
    places = np.array([grown.positions[word] for word in batch.words], np.int64)
    grown.term_counts[places] += batch.term_counts
    grown.document_counts[places] += batch.document_counts
    return grown, places


def _check_room(n_words: int, n_batch_words: int, n_topics: int) -> None:
    needed = 4 * padded(n_topics) * (2 * n_words + 5 * n_batch_words)
    if needed > memory_limit():
        raise InputError(
            f"This update needs {in_bytes(needed)} and there is {in_bytes(memory_limit())};"
            " give fewer documents at a time, or raise --min-documents."
        )


def _expected_counts(
    model: TopicModel, places: Longs, batch: Corpus, workers: Workers, on_step: OnStep
) -> Singles:
    """Divide the batch's tokens among the topics, pass after pass until that settles."""
    prior = _pseudo_counts(model, places, batch.vocabulary)
    # A word's own document must not vote for it, or a rare word stays wherever it first fell.
    from_others = (1 - 1 / np.maximum(batch.vocabulary.document_counts, 1)).astype(np.float32)
    rule = Rule.EM if model.method == "plsa" else Rule.COLLAPSED
    added, before = np.zeros_like(prior), np.inf
    for number in count(1):
        sizes = model.smoothed_sizes + added.sum(axis=0, dtype=np.float64)
        rows = (prior + added * from_others[:, None]) / sizes.astype(np.float32)
        added, perplexity = _one_pass(batch, rows, model.doc_prior, rule, workers)
        on_step(Step(number, perplexity))
        if abs(before - perplexity) < _SETTLED * perplexity or number == _MOST_PASSES:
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
    batch: Corpus, rows: Singles, doc_prior: Floats, rule: Rule, workers: Workers
) -> tuple[Singles, float]:
    """The batch's expected counts and perplexity. Each piece visits only its own words' rows."""
    n_topics, added, log_likelihood = len(doc_prior), np.zeros_like(rows), 0.0
    for bags in batch.bags():
        for piece in bags.documents_where(bags.lengths > 0).pieces(_CELLS_AT_ONCE // n_topics):
            counts = piece.counts()
            used = np.bincount(counts.words, minlength=len(rows)) > 0
            counts = counts._replace(words=np.cumsum(used, dtype=np.int32)[counts.words] - 1)
            own_rows = aligned_zeros((int(used.sum()), padded(n_topics)), np.float32)
            own_rows[:, :n_topics] = rows[used]
            expected = expect(counts, own_rows, doc_prior, rule, _ROUNDS, workers)
            added[used] += expected.word_topics[:, :n_topics]
            masses = expected.affinities[:, :n_topics].sum(axis=1)
            log_likelihood += expected.log_normalisers - float(piece.lengths @ np.log(masses))
    return added, float(np.exp(-log_likelihood / batch.n_tokens))
