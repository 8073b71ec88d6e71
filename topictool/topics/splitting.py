"""Dividing one topic: a small model is trained on the tokens that documents have in it.

That model says only how each word is shared out, so the new topics add up to the old one.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from topictool.core.arrays import Bools, Floats, Singles, offsets_of
from topictool.core.errors import InputError, counted, whole
from topictool.core.machine import Workers, one_blas_thread
from topictool.corpus.bags import Bags
from topictool.corpus.corpus import Corpus
from topictool.corpus.vocabulary import Vocabulary
from topictool.text.analyzer import Analyzer
from topictool.text.shard import Shard
from topictool.topics.automatic_labels import with_automatic_labels
from topictool.topics.editing import described, recorded
from topictool.topics.inference.mixtures import Placed
from topictool.topics.lda import Lda
from topictool.topics.neighbours.landmarks import Landmarks
from topictool.topics.neighbours.trial import with_own_priors
from topictool.topics.parts import Columns
from topictool.topics.settings import Settings

MOST_PIECES = 100
LEAST_SHARE = 0.1  # that the topic must have of a document

_MOST_DOCUMENTS, _MOST_TOKENS, _LONGEST = 3000, 200_000, 2000
_CELLS_AT_ONCE = 1 << 18
_EVEN_TOKENS = 0.1  # of each word, which go to the new topics by their sizes
_SWEEPS = 150
_ODD_MULTIPLIER = 0x5851F42D4C957F2D


def split(
    model: Lda, topic: int, batches: Iterable[Placed], into: int, seed: int, threads: int | None
) -> Lda:
    """`batches` are placed among the parts. The largest piece keeps the topic's number."""
    into, seed = whole("into", into, 2, MOST_PIECES), whole("seed", seed, 0)
    is_split = model.owners == topic
    bags, shares = _sample(batches, is_split)
    bags = _tokens_of_topic(model.by_part, is_split, bags, shares, seed)
    if len(bags) < into or len(set(bags.words.tolist())) < into:
        raise InputError(
            f"These have only {counted(len(bags), 'different document')} of topic {topic}, too few"
            f" to split it into {into}; give the documents that the model was trained on."
        )
    with one_blas_thread("scipy.linalg"), Workers(threads) as workers:
        portions = _portions(model.vocabulary, bags, Settings(into, seed=seed), workers)
    after = _with_pieces(model, topic, portions * model.weights[:, [topic]])
    numbers = [topic, *range(model.n_topics, after.n_topics)]
    moves = [(old, old) for old in range(model.n_topics)] + [(topic, new) for new in numbers[1:]]
    summary = (
        f"split {described(model, [topic])} into {described(after, numbers)}, with seed {seed}"
    )
    return recorded(model, after, summary, moves, topic)


def _sample(batches: Iterable[Placed], is_split: Bools) -> tuple[Bags, Floats]:
    """Documents of the topic, and their shares. They are drawn by a hash, so copies count once."""
    bags, shares = Bags(np.empty(0, np.int32), np.zeros(1, np.int64)), np.empty((0, len(is_split)))
    for batch in batches:
        has_topic = (batch.mixtures @ is_split >= LEAST_SHARE) & (batch.tokens > 0)
        bags = Bags.joined([bags, batch.bags.at(np.flatnonzero(has_topic), _LONGEST)])
        shares = np.concatenate([shares, batch.mixtures[has_topic]])
        codes = (bags.words.astype(np.int64) + 1) * _ODD_MULTIPLIER
        hashes = np.diff(offsets_of((codes ^ codes >> 29) * _ODD_MULTIPLIER)[bags.offsets])
        kept = np.unique(hashes, return_index=True)[1][:_MOST_DOCUMENTS]
        bags, shares = bags.at(kept), shares[kept]
    n_kept = int(np.searchsorted(bags.offsets[1:], _MOST_TOKENS, "right"))
    return bags.between(0, n_kept), shares[:n_kept]


def _tokens_of_topic(parts: Lda, is_split: Bools, bags: Bags, shares: Floats, seed: int) -> Bags:
    """Each token is kept with its probability of being in the topic."""
    owners, chances = bags.owners(), np.empty(len(bags.words))
    scaled = (shares / parts.smoothed_sizes).astype(np.float32)
    for start in range(0, len(owners), step := _CELLS_AT_ONCE // parts.n_topics):
        some = slice(start, start + step)
        weights = (parts.weights[bags.words[some]] + parts.word_prior) * scaled[owners[some]]
        chances[some] = weights[:, is_split].sum(axis=1) / weights.sum(axis=1)
    bags = bags.tokens_where(np.random.default_rng(seed).random(len(chances)) < chances)
    return bags.documents_where(bags.lengths > 0)


def _portions(vocabulary: Vocabulary, bags: Bags, settings: Settings, workers: Workers) -> Singles:
    """P(new topic | word), with a row for each word of the vocabulary."""
    used, tokens = np.unique(bags.words, return_inverse=True)
    words = vocabulary.at(used.astype(np.int64)).words
    shard = Shard([""] * len(bags), words, tokens.astype(np.int32), bags.offsets, ordered=False)
    corpus = Corpus([shard], Analyzer(ready_made=True), Vocabulary.of_shard(shard))
    landmarks = Landmarks.of(corpus, workers)
    settings, _ = with_own_priors(corpus, settings, landmarks, workers, fills_every_topic=True)
    small = Lda.train(corpus, replace(settings, iterations=_SWEEPS), workers, lambda step: None)
    evenly = (small.sizes + 1) / (small.sizes + 1).sum()
    counts = np.tile((_EVEN_TOKENS * evenly).astype(np.float32), (len(vocabulary), 1))
    counts[used] += small.weights
    portions: Singles = counts / counts.sum(axis=1, keepdims=True)
    return portions


def _with_pieces(model: Lda, topic: int, weights: Singles) -> Lda:
    """The topic's parts give way to new ones, which come after all the others."""
    sizes = weights.sum(axis=0, dtype=np.float64)
    doc_prior = model.doc_prior[topic] * (sizes + 1) / (sizes + 1).sum()
    old = model.by_part.columns.take(np.flatnonzero(model.owners == topic))
    slopes = np.outer(old.slopes @ old.doc_prior / old.doc_prior.sum(), np.ones(len(sizes)))
    pieces = Columns(weights, sizes, doc_prior, slopes).take(np.argsort(-sizes, kind="stable"))
    kept, parts = np.flatnonzero(model.owners != topic), model.by_part
    columns = parts.columns.take(kept).beside(pieces)
    owners = np.r_[model.owners[kept], topic, model.n_topics + np.arange(len(sizes) - 1)]
    places = {part: [new] for new, part in enumerate(kept.tolist())}
    successors = [places.get(part, range(len(kept), len(owners))) for part in range(parts.n_topics)]
    labels = [*model.labels[:topic], "", *model.labels[topic + 1 :], *[""] * (len(sizes) - 1)]
    parts = replace(
        parts,
        meaning=model.meaning and model.meaning.after_split(successors),
        seed_words={name: words for name, words in model.seed_words.items() if name in labels},
        **columns._asdict(),
    )
    return with_automatic_labels(parts.grouped(owners, labels))
