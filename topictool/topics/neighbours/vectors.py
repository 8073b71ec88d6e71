"""Words and documents as vectors of what they mean: LSA's, joined to pretrained ones."""

from collections.abc import Sequence
from functools import partial
from operator import call
from typing import Any, NamedTuple

import numpy as np

from topictool.core.arrays import Bools, Longs, Singles
from topictool.core.machine import Workers
from topictool.core.progress import progress
from topictool.corpus.bags import Bags
from topictool.corpus.corpus import Corpus
from topictool.corpus.vocabulary import Vocabulary
from topictool.topics import pretrained

_LSA_DIMENSIONS = 200
# As documents go from 5 tokens to 50, LSA counts for more beside static vectors of length 1, and an
# encoder for less beside both.
_LENGTHS, _LSA_WEIGHTS, _ENCODER_WEIGHTS = (5, 50), (0.2, 1.0), (3.0, 1.5)
_SHORT = 30  # tokens, on average


class Vectors(NamedTuple):
    source: str  # for people
    words: Singles
    documents: Singles  # of length 1; the first dimensions are those of the words
    mixture_weight: float  # of plain LDA's mixtures beside them: less, the better they are
    encoded: Singles | None = None  # as the sentence encoder gave them

    def with_encoder(
        self, encoder: str, texts: Sequence[str], length: float, workers: Workers
    ) -> Vectors:
        with progress("Encoding", "documents", len(texts)) as advance:
            encoded = pretrained.encode(encoder, texts, workers, advance)
        weight = float(np.interp(length, _LENGTHS, _ENCODER_WEIGHTS))
        joined = np.hstack([self.documents, weight * unit(encoded - encoded.mean(axis=0))])
        return Vectors(f"{encoder}, {self.source}", self.words, unit(joined), 0.15, encoded)


def vectors_of(
    corpus: Corpus, numbers: Longs, counts: Any, is_held_out: Bools, workers: Workers
) -> Vectors:
    """For the corpus's words, and for its documents that have these numbers and counts."""
    length = counts.sum() / counts.shape[0]
    jobs = [
        partial(_lsa_vectors, counts[~is_held_out]),
        partial(_static_vectors, corpus, numbers if length < _SHORT else numbers[:0]),
    ]
    lsa, (static, pruned_counts) = workers.map(call, jobs)
    lsa = _centred(lsa, counts)
    if static is None:
        return Vectors("the corpus", lsa, unit(counts @ lsa), 0.5)
    lsa *= np.interp(length, _LENGTHS, _LSA_WEIGHTS)
    static, pruned = np.split(_centred(static, counts), [len(lsa)])
    documents = counts @ (words := np.hstack([lsa, static]))
    if len(pruned):
        documents[:, lsa.shape[1] :] += pruned_counts @ pruned
    return Vectors("WordLlama and the corpus", words, unit(documents), 0.3)


def unit(rows: Any) -> Singles:
    lengths = np.sqrt(np.vecdot(rows, rows))[:, None]
    return np.asarray(rows / np.maximum(lengths, 1e-20), np.float32)


def damped_counts(bags: Bags, n_words: int) -> Any:
    """A sparse matrix of 1 + ln(count)."""
    counts = bags.counts()
    return counts._replace(counts=1 + np.log(counts.counts)).matrix(n_words)


def _lsa_vectors(counts: Any) -> Any:
    """A vector for each word, such that a document's sum of them is its LSA of TF-IDF."""
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.utils.extmath import randomized_svd

    weighting = TfidfTransformer().fit(counts)
    _, _, axes = randomized_svd(
        weighting.transform(counts), _LSA_DIMENSIONS, n_iter=2, random_state=0
    )
    return np.asarray(axes.T * weighting.idf_[:, None], np.float32, order="C")


def _static_vectors(corpus: Corpus, documents: Longs) -> Any:
    """Those of the vocabulary and then of the terms pruned from these documents, and their counts.

    A word that is too rare for topics may be most of what a short text says.
    """
    if corpus.analyzer.languages[:1] not in ((), ("english",)):
        return None, None
    shards = list(corpus.final_shards_of(documents))
    pruned = Vocabulary.of_shards(shards)
    pruned = pruned.where((corpus.vocabulary.find(pruned.words) < 0) & (pruned.term_counts > 0))
    vectors = pretrained.static_vectors(Vocabulary.joined([corpus.vocabulary, pruned]))
    if not len(pruned):
        return vectors, None
    return vectors, damped_counts(Bags.joined(list(map(pruned.encode, shards))), len(pruned))


def _centred(word_vectors: Singles, counts: Any) -> Singles:
    """Less the direction that all documents share, and so that a document's length is about 1."""
    counted = word_vectors[: counts.shape[1]]
    shared = unit(unit(counts @ counted).mean(axis=0, keepdims=True))
    word_vectors -= word_vectors @ shared.T * shared
    word_vectors /= max(np.linalg.norm(counts @ counted, axis=1).mean(), 1e-20)
    return word_vectors
