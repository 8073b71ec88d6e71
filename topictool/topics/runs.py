"""Runs of words that a corpus repeats: the phrases that may be labels, and templates."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Bools, Floats, Ints, Longs, offsets_of
from topictool.corpus.corpus import Corpus
from topictool.text.shard import Shard, with_sources

_LEAST_SOURCES = 3
_BY_LUCK = 2  # documents, which are taken off each count: among many rare runs some seem frequent
_LOW_BITS = 0xFFFFFFFF
_TOKENS_PER_TOPIC, _LEAST_TOKENS, _MOST_TOKENS = 8000, 300_000, 2_000_000  # of a sample
_MOST_TOKENS_READ = 8_000_000
_LEAST_ORDER = 3  # times that "a b" outnumbers "b a"
_TEMPLATE_WORDS, _TEMPLATE_SOURCES = 12, 20
_GOLDEN_RATIO = 0.6180339887498949  # its multiples are evenly spread, and keep no step with a cycle


class Run(NamedTuple):
    words: tuple[str, ...]  # as written
    terms: list[int]  # their positions in the vocabulary, where two words may be one term
    documents: float  # that have it, scaled up to the whole corpus
    alone: float  # the share of those in which it is no part of its commonest longer run


class Sample(NamedTuple):
    """Some documents as one shard, with their words as they were written."""

    corpus: Corpus
    shard: Shard
    adjacent: Bools  # whether each token stood right after the one before it
    sources: Longs  # of each token
    share: float  # of the corpus


def sample_of(corpus: Corpus, n_topics: int) -> Sample | None:
    """Enough documents for so many topics, from all over. None if there is no order of words."""
    n_tokens = int(np.clip(_TOKENS_PER_TOPIC * n_topics, _LEAST_TOKENS, _MOST_TOKENS))
    shards = corpus.shards[:: 1 + corpus.n_tokens // _MOST_TOKENS_READ]
    read = len(shards) / len(corpus.shards)
    chance = min(1, n_tokens / (read * corpus.n_tokens))
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    parts, n_documents = [], 0
    for whole, sources in with_sources(shards):
        kept = (n_documents + np.arange(len(sources))) * _GOLDEN_RATIO % 1 < chance
        n_documents += len(sources)
        if whole.adjacent is not None:
            shard = corpus.analyzer.without_boilerplate(whole.documents_where(kept))
            words = np.fromiter(map(numbers.__getitem__, shard.terms), np.int32, len(shard.terms))
            parts.append(
                (words[shard.tokens], shard.adjacent, np.diff(shard.offsets), sources[kept])
            )
    if not parts:
        return None
    tokens, adjacent, lengths, sources = map(np.concatenate, zip(*parts, strict=True))
    offsets = offsets_of(lengths)
    adjacent[offsets[:-1][lengths > 0]] = False  # a passage may start in the middle of a sentence
    shard = Shard([""] * len(lengths), list(numbers), tokens, offsets, adjacent=adjacent)
    if shard.is_alphabetical():
        return None
    return Sample(corpus, shard, adjacent, np.repeat(sources, lengths), read * chance)


class _Level(NamedTuple):
    """The frequent runs of one length."""

    length: int
    numbers: Longs  # at each token, that of the run which starts there, or -1
    keys: Longs  # the numbers of the two shorter runs that make each
    counts: Longs  # of source documents
    starts: Longs  # of one use of each


def frequent_runs(sample: Sample, wanted: Sequence[int]) -> list[Run]:
    """The runs of two or three words, with nothing between them, whose terms are all `wanted`."""
    tokens, none = sample.shard.tokens, np.empty(0, np.int64)
    pairs = _longer(sample, _Level(1, tokens.astype(np.int64), none, none, none))
    triples = _longer(sample, pairs)
    runs, shares = [], np.bincount(tokens) / len(tokens)
    for level, longer in ((pairs, triples), (triples, _longer(sample, triples))):
        in_longer = np.zeros_like(level.counts)
        for part in (longer.keys >> 32, longer.keys & _LOW_BITS):
            np.maximum.at(in_longer, part, longer.counts)
        counts = level.counts + (_counts_apart(sample, level.keys) if level is pairs else 0)
        words = tokens[level.starts[:, None] + np.arange(level.length)]
        by_chance = _BY_LUCK + len(tokens) * shares[words].prod(axis=1)
        documents = np.maximum(counts - by_chance, 0) / sample.share
        alone = 1 - in_longer / level.counts
        terms, offsets = _terms_of(words, sample)
        unwanted = np.diff(
            offsets_of(np.isin(terms, wanted, invert=True).astype(np.int64))[offsets]
        )
        for run in np.flatnonzero(unwanted == 0).tolist():
            written = tuple(sample.shard.terms[word] for word in words[run])
            own = terms[offsets[run] : offsets[run + 1]].tolist()
            runs.append(Run(written, own, float(documents[run]), float(alone[run])))
    return runs


def _longer(sample: Sample, level: _Level) -> _Level:
    """A model spells out its labels, so a run must be in more documents than a term has to be."""
    numbers = level.numbers
    starts = np.flatnonzero((numbers[:-1] >= 0) & (numbers[1:] >= 0))
    starts = starts[sample.adjacent[starts + level.length]]
    keys, owners, counts = _count_sources(
        numbers[starts] << 32 | numbers[starts + 1], sample.sources[starts]
    )
    kept = counts >= max(_LEAST_SOURCES, sample.corpus.choices.get("min_documents") or 0)
    if level.length == 1:  # words that only share a topic meet as often in either order
        backwards = _looked_up((keys & _LOW_BITS) << 32 | keys >> 32, keys, counts)
        kept &= counts >= _LEAST_ORDER * backwards
    numbers, examples = np.full(len(numbers), -1), np.empty(len(keys), np.int64)
    numbers[starts], examples[owners] = np.where(kept, kept.cumsum() - 1, -1)[owners], starts
    return _Level(level.length + 1, numbers, keys[kept], counts[kept], examples[kept])


def _counts_apart(sample: Sample, pairs: Longs) -> Longs:
    """With dropped words between them: `lost my card` speaks for `lost card`."""
    tokens, sources = sample.shard.tokens.astype(np.int64), sample.sources
    starts = np.flatnonzero(~sample.adjacent[1:] & (np.diff(sources) == 0))
    keys, _, counts = _count_sources(tokens[starts] << 32 | tokens[starts + 1], sources[starts])
    return _looked_up(pairs, keys, counts)


def _count_sources(keys: Longs, sources: Longs) -> tuple[Longs, Longs, Longs]:
    """The distinct keys, which of them each key is, and how many sources have each."""
    order = np.argsort(keys, kind="stable")  # the sources ascend, and so stay in order
    keys, sources = keys[order], sources[order]
    is_first = np.ones(len(keys), np.bool_)
    is_first[1:] = keys[1:] != keys[:-1]
    groups, owners = is_first.cumsum() - 1, np.empty(len(keys), np.int64)
    owners[order] = groups
    is_new_source = is_first | (np.diff(sources, prepend=-1) != 0)
    return keys[is_first], owners, np.bincount(groups[is_new_source])


def _looked_up(wanted: Longs, keys: Longs, counts: Longs) -> Longs:
    """The count of each wanted key among the ascending `keys`, or 0."""
    places = np.searchsorted(keys, wanted)
    return np.where(np.append(keys, -1)[places] == wanted, np.append(counts, 0)[places], 0)


def _terms_of(runs: Ints, sample: Sample) -> tuple[Ints, Longs]:
    """Each row of words as a document of positions in the vocabulary, or -1."""
    corpus, spellings = sample.corpus, sample.shard.terms
    used, tokens = np.unique(runs.ravel(), return_inverse=True)
    offsets = np.arange(len(runs) + 1) * runs.shape[1]
    shard = Shard([], [spellings[word] for word in used], tokens.astype(np.int32), offsets)
    adjacent = np.arange(runs.size) % runs.shape[1] > 0
    shard = corpus.analyzer.finish(replace(shard, adjacent=adjacent))
    return shard.numbered(corpus.vocabulary.positions), shard.offsets


def template_shares(sample: Sample) -> Floats:
    """How much of each term's use is in long runs that many documents repeat."""
    corpus = sample.corpus
    shard, n_terms = corpus.analyzer.finish(sample.shard), len(corpus.vocabulary)
    lengths = np.diff(shard.offsets)
    ends = np.repeat(shard.offsets[1:], lengths)
    starts = np.flatnonzero(np.arange(len(ends)) + _TEMPLATE_WORDS <= ends)
    hashes = shard.span_hashes(starts, starts + _TEMPLATE_WORDS)
    _, owners, counts = _count_sources(hashes, ends[starts])
    starts = starts[counts[owners] >= _TEMPLATE_SOURCES]
    opened, closed = (
        np.bincount(edges, minlength=len(ends) + 1) for edges in (starts, starts + _TEMPLATE_WORDS)
    )
    terms = shard.numbered(corpus.vocabulary.positions)
    is_repeated, terms = ((opened - closed).cumsum()[:-1] > 0)[terms >= 0], terms[terms >= 0]
    uses = np.maximum(np.bincount(terms, minlength=n_terms), 1)
    return np.bincount(terms, is_repeated, n_terms) / uses
