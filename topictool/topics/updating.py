"""Continuing a model on new documents.

The model's counts are a prior that never decays, and the batch's expected counts are added to them
(streaming Bayes; Broderick et al. 2013). So every token ever seen has the same weight.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from topictool.core.arrays import Floats, Longs, Singles, aligned_zeros
from topictool.core.errors import InputError, counted, listed
from topictool.core.machine import Workers, check_memory
from topictool.core.progress import progress
from topictool.core.table import Table
from topictool.corpus.bags import Counts
from topictool.corpus.corpus import Corpus
from topictool.corpus.documents import Documents
from topictool.corpus.duplicates import clean, log_set_aside
from topictool.corpus.vocabulary import TermTotals, Vocabulary, count_terms
from topictool.native.portable import compiled
from topictool.native.vectors import padded
from topictool.text.boilerplate import joined_boilerplate, learn_boilerplate
from topictool.text.confidentiality import in_several_sources
from topictool.text.shard import Shard, Size
from topictool.topics.fingerprints import (
    check_counts_are_new,
    fingerprints_of,
    remembered,
    without_repeats,
)
from topictool.topics.history import Edit
from topictool.topics.lda import Lda
from topictool.topics.model import NO_CONTEXT, top_words
from topictool.topics.settings import OnStep, Step
from topictool.topics.variational.expectation import Rule, expect, own_words

log = logging.getLogger(__name__)

# From this many documents, a new word must be in that many. It is milder than in training,
# since a word's documents may be spread over several batches.
_MIN_DOCUMENTS = {0: 2, 1_000: 3, 5_000: 5}
_MOST_NEW_WORDS = 100_000
_CELLS_AT_ONCE = 1 << 24  # tokens x topics
_ROUNDS = 10
_SETTLED = 0.0002  # change in perplexity over a pass; a new subject finds its topics slowly
_MOST_PASSES = 50
_RISING_WORDS = 5
_MOVED_FAR = 0.3


def update_model(
    model: Lda, documents: Documents, min_documents: int | None, allow_repeats: bool
) -> tuple[Lda, Table]:
    """The continued model, and how far each topic moved."""
    batch = _read_batch(model, documents, min_documents, allow_repeats)
    with progress("Updating", "passes") as advance:
        after = updated(model, batch, threads=documents.threads, on_step=lambda step: advance())
    new = [word for word in after.vocabulary.words if word not in model.vocabulary.positions]
    log.info(f"Added {counted(len(new), 'word')}: {listed(new)}." if new else "No word is new.")
    return after, _movement(model, after)


def _read_batch(
    model: Lda, documents: Documents, min_documents: int | None, allow_repeats: bool
) -> Corpus:
    """The documents, over the model's words that they use and the new words worth adding."""
    size, names = Size(), documents.name
    shards = documents.kept_shards(model.analyzer, size)
    if not allow_repeats:
        shards = without_repeats(model, shards, names)
    analyzer, originals = model.analyzer, shards
    if analyzer.drops_boilerplate and size.tokens:
        found = learn_boilerplate(shards, size.tokens, size.sources)
        analyzer = replace(analyzer, boilerplate=joined_boilerplate(analyzer.boilerplate, found))
        cleaned = clean(shards, analyzer, 1, keep_duplicates=allow_repeats)
        shards = cleaned.shards
        log_set_aside(size, cleaned, "")
    by_size = max(least for n, least in _MIN_DOCUMENTS.items() if size.documents >= n)
    least = min_documents or (2 if model.analyzer.ready_made else by_size)
    vocabulary = _batch_vocabulary(model, shards, least, size.has_passages)
    if not len(vocabulary):
        raise InputError(f"There is no term to learn from in {names}; check the input.")
    if not allow_repeats:
        check_counts_are_new(model, vocabulary, names)
    batch = Corpus(shards, analyzer, vocabulary, originals=originals)
    amount = f"{counted(batch.n_documents, 'document')} with {counted(batch.n_tokens, 'token')}"
    empty = sum(int((bags.lengths == 0).sum()) for bags in batch.bags())
    log.info("Read %s%s.", amount, f"; no term is left in {empty:,} of them" if empty else "")
    return batch


def _batch_vocabulary(
    model: Lda, shards: Sequence[Shard], least: int, has_passages: bool
) -> Vocabulary:
    known = new = Vocabulary.of_shards([])
    barred, n_unknown = set(model.training.too_common), 0
    pieces = (Vocabulary.of_shard(model.analyzer.finish(shard)) for shard in shards)
    for part in count_terms(pieces):
        used = part.term_counts > 0  # a file of counts may list words that it does not use
        is_known = model.vocabulary.find(part.words) >= 0
        is_new = used & ~is_known & np.array([word not in barred for word in part.words], bool)
        n_unknown += int(is_new.sum())
        known = Vocabulary.joined([known, part.where(used & is_known)])
        suitable = part.where(is_new & (part.document_counts >= least))
        new = Vocabulary.joined([new, suitable]).most_frequent(_MOST_NEW_WORDS)
    if has_passages and least > 1:
        new = new.where(in_several_sources(new.words, map(model.analyzer.finish, shards)))
    if n_rare := n_unknown - len(new):
        amount = counted(n_rare, "unknown term")
        log.info("Left out %s in fewer than %d documents; see `min_documents`.", amount, least)
    return Vocabulary.joined([known.most_frequent(), new])


def updated(
    model: Lda,
    batch: Corpus,
    *,
    threads: int | None = None,
    on_step: OnStep = lambda step: None,
) -> Lda:
    """The model with the batch's tokens added. Topics keep their places."""
    after = _with_batch(model.by_part, batch, threads, on_step).grouped(model.owners, model.labels)
    # Earlier edits are undone on the earlier model, and their columns would show the batch's words.
    history = tuple(Edit(edit.summary) for edit in model.history)
    summary = f"updated on {counted(batch.n_documents, 'document')}"
    return replace(after, history=history).edited(
        Edit(summary, marks_before_update=len(model.marks))
    )


def _with_batch(model: Lda, batch: Corpus, threads: int | None, on_step: OnStep) -> Lda:
    vocabulary = _grown(model, batch.vocabulary)
    places = vocabulary.find(batch.vocabulary.words)
    needed = 4 * padded(model.n_topics) * (2 * len(vocabulary) + 5 * len(places))
    check_memory("This update", needed, "give fewer documents at a time, or raise `min_documents`")
    weights = np.zeros((len(vocabulary), model.n_topics), np.float32)
    weights[old_places := vocabulary.find(model.vocabulary.words)] = model.weights
    meaning = model.meaning and model.meaning.for_words(old_places, len(vocabulary))
    grown = replace(model, vocabulary=vocabulary, weights=weights, meaning=meaning)
    with Workers(threads) as workers:
        added = _expected_counts(grown, places, batch, workers, on_step)
    weights[places] += added
    fingerprints = fingerprints_of(batch.as_read)
    training = model.training._replace(
        documents=model.training.documents + batch.n_documents,
        tokens=model.training.tokens + batch.n_tokens,
        batches=[*model.training.batches, fingerprints.batch],
    )
    return replace(
        grown,
        analyzer=batch.analyzer.with_terms(vocabulary.words),
        sizes=weights.sum(axis=0, dtype=np.float64),
        training=training,
        fingerprints=remembered(model.fingerprints, fingerprints.documents),
    )


def _grown(model: Lda, batch: Vocabulary) -> Vocabulary:
    """Both vocabularies together, sorted again so that the order does not show what was added."""
    totals = TermTotals()
    totals.add(model.vocabulary)
    totals.add(batch)
    both = totals.take()
    # The order of a model of counts is that of its user's columns, for as long as they fit.
    is_users = model.analyzer.ready_made and len(both) == len(model.vocabulary)
    return both if is_users else both.most_frequent()


def _expected_counts(
    model: Lda, places: Longs, batch: Corpus, workers: Workers, on_step: OnStep
) -> Singles:
    """Divide the batch's tokens among the topics, pass after pass until that settles."""
    prior = _pseudo_counts(model, places, batch.vocabulary)
    # A word's own document must not vote for it, or a rare word stays wherever it first fell.
    from_others = (1 - 1 / np.maximum(batch.vocabulary.document_counts, 1)).astype(np.float32)
    rule = Rule.EM if model.method == "plsa" else Rule.COLLAPSED

    def priors_of(counts: Counts) -> Floats:
        return model.priors(
            counts._replace(words=places[counts.words].astype(np.int32)), NO_CONTEXT, compiled
        )

    added, before = np.zeros_like(prior), np.inf
    for number in range(1, _MOST_PASSES + 1):
        sizes = model.smoothed_sizes + added.sum(axis=0, dtype=np.float64)
        rows = added * from_others[:, None]
        rows += prior
        rows /= sizes.astype(np.float32)
        perplexity = _one_pass(batch, rows, priors_of, rule, workers, out=added)
        on_step(Step(number, perplexity))
        if abs(before - perplexity) < _SETTLED * perplexity:
            break
        before = perplexity
    return added


def _pseudo_counts(model: Lda, places: Longs, batch: Vocabulary) -> Singles:
    """The old counts of the batch's words. As in training, a seed word is held in its topic."""
    prior = model.weights[places] + np.float32(model.word_prior)
    for name, words in model.seed_words.items():
        rows = [batch.positions[word] for word in words if word in batch.positions]
        is_part = np.array(model.labels) == name
        likeliest = (prior[rows] * is_part).argmax(axis=1)
        prior[rows, likeliest] += model.vocabulary.term_counts[places[rows]]
    return prior


def _one_pass(
    batch: Corpus,
    rows: Singles,
    priors_of: Callable[[Counts], Floats],
    rule: Rule,
    workers: Workers,
    *,
    out: Singles,
) -> float:
    """Put the batch's expected counts in `out`, and return its perplexity."""
    n_topics, log_likelihood = rows.shape[1], 0.0
    out.fill(0)
    for bags in batch.bags():
        for piece in bags.documents_where(bags.lengths > 0).pieces(_CELLS_AT_ONCE // n_topics):
            priors = priors_of(counts := piece.counts())
            used, counts = own_words(counts)
            own_rows = aligned_zeros((len(used), padded(n_topics)), np.float32)
            own_rows[:, :n_topics] = rows[used]
            expected = expect(counts, own_rows, priors, rule, _ROUNDS, workers)
            out[used] += expected.word_topics[:, :n_topics]
            log_likelihood += expected.log_likelihood(piece.lengths)
    return float(np.exp(-log_likelihood / batch.n_tokens))


def _movement(before: Lda, after: Lda) -> Table:
    """For each topic, the part of P(word | topic) that went to other words, and which gained most.

    It compares the counts without smoothing, which moves a little whenever words are added.
    """
    gains = _proportions(after)
    gains[after.vocabulary.find(before.vocabulary.words)] -= _proportions(before)
    np.maximum(gains, 0, out=gains)
    least = 0.5 / np.maximum(after.sizes, 1)  # half a token
    rising = [
        [after.vocabulary.words[word] for word in words if gains[word, topic] >= least[topic]]
        for topic, words in enumerate(top_words(gains, _RISING_WORDS).tolist())
    ]
    moved = gains.sum(axis=0, dtype=np.float64)
    order = (-moved).argsort(kind="stable").tolist()
    if far := [f"{k} ({after.labels[k]})" for k in order if moved[k] >= _MOVED_FAR]:
        log.info("These topics moved far, so check that their labels still fit: %s.", listed(far))
    figures = [column.tolist() for column in (moved, before.shares, after.shares)]
    rows = list(zip(range(after.n_topics), after.labels, *figures, rising, strict=True))
    header = ["topic", "label", "moved", "old_share", "share", "rising"]
    return Table(header, [rows[topic] for topic in order], bars=["moved"])


def _proportions(model: Lda) -> Singles:
    sizes: Singles = np.maximum(model.sizes, 1e-30).astype(np.float32)
    return model.weights / sizes
