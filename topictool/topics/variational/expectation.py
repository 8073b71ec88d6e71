"""The E-step: which topics a run of documents' tokens belong to, with the topics held fixed.

In the symbols of Hoffman, Blei and Bach (2010), algorithm 1, the updates are

    phi_dwk is in proportion to rows[w, k] affinities[d, k]
    gamma_dk = alpha_k + sum over w of n_dw phi_dwk

and `doc_topics` is gamma - alpha. The responsibilities phi are never stored. A first kernel
iterates each document. A second adds up each word's counts in document order, so no job needs a
table of its own and the result does not depend on the threads.
"""

from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats, Ints, Longs, Singles, aligned_zeros
from topictool.core.machine import Workers
from topictool.corpus.bags import Counts
from topictool.native.jit import helper, kernel
from topictool.native.vectors import LANES, Vector, load, maximum, splat, store, sum_lanes

_CELLS_PER_JOB = 1 << 20
_LEAST_ARGUMENT = 1 / 30  # exp(digamma) is 5e-14 there, so products of two stay within float32


class Rule(IntEnum):
    """How a document's affinity for a topic follows from alpha and its n tokens there."""

    EM = 0  # alpha + n
    BAYES = 1  # exp(digamma(alpha + n)); Blei, Ng and Jordan 2003
    COLLAPSED = 2  # alpha + n less a typical token's own part, after Asuncion et al. 2009


class Expected(NamedTuple):
    """Rows are padded to whole vectors. Runs merge by adding up their `word_topics`."""

    word_topics: Singles  # tokens of each word in each topic
    doc_topics: Singles  # tokens of each document in each topic
    affinities: Singles  # the document weights that gave those counts
    log_normalisers: float  # summed over tokens

    def log_likelihood(self, lengths: Longs) -> float:
        """Of the tokens, if each document's mixture is in proportion to its affinities.

        The padding's affinities must be zero, which needs two rounds and a rule other than BAYES.
        """
        masses = self.affinities.sum(axis=1, dtype=np.float64)
        return self.log_normalisers - float((lengths * np.log(masses)).sum())


def expect(
    counts: Counts,
    rows: Singles,
    doc_prior: Floats,
    rule: Rule,
    rounds: int,
    workers: Workers,
    *,
    start: Singles | None = None,
    out: Singles | None = None,
) -> Expected:
    """`rows[w]` is word w's weight in each topic, padded with zeros to whole vectors.

    `doc_prior` is for all documents, or has a row for each. They begin at `start`, the
    `doc_topics` of an earlier step, which is then overwritten, or else evenly spread. `out` is a
    table to reuse for `word_topics`.
    """
    shape = (len(counts.offsets) - 1, rows.shape[1])
    n_rows, n_topics = np.atleast_2d(doc_prior).shape
    prior = aligned_zeros((n_rows, shape[1]), np.float32)
    prior[:, :n_topics] = doc_prior
    doc_topics = aligned_zeros(shape, np.float32) if start is None else start
    affinities, ratios = aligned_zeros(shape, np.float32), np.empty_like(counts.counts)
    word_topics = aligned_zeros(rows.shape, np.float32) if out is None else out
    spread = 1 / n_topics if start is None else 0.0
    arguments = (counts, rows, prior, int(rule), rounds, spread, doc_topics, affinities, ratios)
    n_jobs = 1 + len(ratios) * shape[1] // _CELLS_PER_JOB
    doc_cuts = np.searchsorted(counts.offsets, np.arange(n_jobs) * len(ratios) // n_jobs)
    runs = pairwise([*doc_cuts.tolist(), shape[0]])
    parts = pairwise([0, *_word_cuts(counts.words, min(n_jobs, workers.threads)), len(rows)])
    workers.run(lambda docs: _update_documents(*arguments, *docs), runs)
    workers.run(lambda at: _count_words(counts, rows, affinities, ratios, word_topics, *at), parts)
    logs = counts.counts * np.log(counts.counts / ratios)
    return Expected(word_topics, doc_topics, affinities, float(logs.sum(dtype=np.float64)))


def own_words(counts: Counts) -> tuple[Longs, Counts]:
    """The words that the counts use, and the counts with those words numbered from zero."""
    used = np.bincount(counts.words) > 0
    numbers = np.cumsum(used, dtype=np.int32) - 1
    return np.flatnonzero(used), counts._replace(words=numbers[counts.words])


def _word_cuts(words: Ints, n_parts: int) -> list[int]:
    """Where to cut the vocabulary so that the parts occur about equally often."""
    sample = np.sort(words[:: 1 + len(words) // 1000])
    return [int(sample[len(sample) * part // n_parts]) for part in range(1, n_parts)]


@kernel
def _update_documents(
    counts: Counts,
    rows: Singles,
    prior: Singles,
    rule: int,
    rounds: int,
    spread: float,
    doc_topics: Singles,
    affinities: Singles,
    ratios: Singles,
    first_doc: int,
    stop_doc: int,
) -> None:
    """Update some documents' topics and affinities, and set `ratios` to n_dw / phi's normaliser.

    If `spread` is not zero, they begin with that part of their distinct words in every topic.
    """
    words, amounts, offsets = counts
    width = rows.shape[1]
    own_parts = np.zeros(width, np.float32)
    for doc in range(first_doc, stop_doc):
        first, stop, here = np.uintp(offsets[doc]), np.uintp(offsets[doc + 1]), doc * width
        own_prior = here if len(prior) > 1 else 0
        for topic in range(0, width, LANES):
            store(own_parts, topic, 0)
            if spread:
                store(doc_topics, here + topic, spread * (stop - first))
        for _ in range(rounds):
            for topic in range(0, width, LANES):
                others = load(doc_topics, here + topic) - load(own_parts, topic)
                weights = maximum(others, 0) + load(prior, own_prior + topic)
                if rule == Rule.BAYES.value:
                    weights = exp_digamma(weights)
                store(affinities, here + topic, weights)
            for entry in range(first, stop):
                ratios[entry] = _inverse_dot(rows, words[entry] * width, affinities, here, width)
            for topic in range(0, width, LANES):
                weights, sums, squares = load(affinities, here + topic), splat(0), splat(0)
                for entry in range(first, stop):
                    shares = load(rows, words[entry] * width + topic) * ratios[entry]
                    tokens = shares * amounts[entry]
                    sums += tokens
                    if rule == Rule.COLLAPSED.value:
                        squares += tokens * shares
                store(doc_topics, here + topic, sums * weights)
                store(own_parts, topic, squares * weights / maximum(sums, 1e-30))
        for entry in range(first, stop):
            ratios[entry] *= amounts[entry]


@helper
def _inverse_dot(rows: Singles, row: int, affinities: Singles, here: int, width: int) -> float:
    sums = load(rows, row) * load(affinities, here)
    for topic in range(LANES, width, LANES):
        sums += load(rows, row + topic) * load(affinities, here + topic)
    return np.float32(1) / sum_lanes(sums)  # type: ignore[return-value]


@kernel
def _count_words(
    counts: Counts,
    rows: Singles,
    affinities: Singles,
    ratios: Singles,
    word_topics: Singles,
    first_word: int,
    stop_word: int,
) -> None:
    """Fill in some words' rows of `word_topics`, with the sum over d of n_dw phi_dwk."""
    words, _, offsets = counts
    width = rows.shape[1]
    for cell in range(first_word * width, stop_word * width, LANES):
        store(word_topics, cell, 0)
    for doc in range(len(affinities)):
        for entry in range(np.uintp(offsets[doc]), np.uintp(offsets[doc + 1])):
            if first_word <= words[entry] < stop_word:
                row, ratio = words[entry] * width, ratios[entry]
                for topic in range(0, width, LANES):
                    added = ratio * load(affinities, doc * width + topic)
                    store(word_topics, row + topic, load(word_topics, row + topic) + added)
    for cell in range(first_word * width, stop_word * width, LANES):
        store(word_topics, cell, load(word_topics, cell) * load(rows, cell))


@helper
def exp_digamma(numbers: Vector) -> Vector:
    """exp(digamma(x)) to five digits from x = 0.1 up, with no call to exp or log.

    digamma(x) = digamma(x + 4) - 1/x - ... - 1/(x + 3), and exp(digamma(y + 1/2)) is nearly y.
    """
    x = maximum(numbers, _LEAST_ARGUMENT)
    y = x + 3.5
    inverse = 1 / y
    shifted = y + inverse * (1 / 24 - 37 / 5760 * inverse * inverse)
    return shifted / _exp(1 / x + 1 / (x + 1) + 1 / (x + 2) + 1 / (x + 3))


@helper
def _exp(numbers: Vector) -> Vector:
    """For numbers from 0 to about 32: Taylor's series at a sixteenth, squared four times."""
    power, small = splat(1), numbers * (1 / 16)
    for term in range(9, 0, -1):
        power = 1 + power * small * (1 / term)
    for _ in range(4):
        power = power * power
    return power
