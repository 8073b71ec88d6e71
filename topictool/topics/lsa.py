"""Latent semantic analysis (Deerwester et al. 1990): a truncated SVD of the weighted counts."""

import numpy as np
from scipy import linalg
from scipy.sparse import csr_array
from scipy.sparse.linalg import aslinearoperator, eigsh

from topictool.core.arrays import Floats, Singles, offsets_of
from topictool.core.errors import InputError, counted
from topictool.core.machine import Workers, check_memory
from topictool.corpus.bags import Bags, Counts
from topictool.corpus.corpus import Corpus
from topictool.topics.settings import Fit, OnStep, Settings, Step
from topictool.topics.weighting import WEIGHTINGS, Weighting

_MOST_DENSE = 500  # documents or words
_TOLERANCE = 1e-4
_AXES_AT_ONCE = 16
_NEGLIGIBLE = 1e-10  # a squared singular value, as a part of the largest


def fit(corpus: Corpus, settings: Settings, workers: Workers, on_step: OnStep) -> Fit:
    """Nothing here depends on the seed. `sizes` are the squared singular values."""
    counts = _joined(list(workers.map(Bags.counts, corpus.bags())))
    weighting = _learn_weighting(settings.weighting or WEIGHTINGS[0], counts, corpus)
    shape = (corpus.n_documents, len(corpus.vocabulary))
    matrix = counts.matrix(shape[1])
    matrix.data = weighting.values(counts)
    wanted = min(settings.n_topics, *shape)
    # The solver keeps about eight doubles for each axis and each row of the shorter side.
    check_memory(f"LSA with {wanted:,} axes", wanted * (64 * min(shape) + 4 * shape[1]))
    if settings.iterations:
        squares, axes = _by_power_iterations(matrix, wanted, settings.iterations)
    else:
        squares, axes = _exactly(matrix, wanted)
    if (rank := int((squares > _NEGLIGIBLE * squares.max()).sum())) < settings.n_topics:
        raise InputError(
            f"LSA finds only {counted(rank, 'independent direction')} in these documents; "
            f"give -k {rank}, or more documents."
        )
    passes, reason = settings.iterations or 1, "as asked" if settings.iterations else "solved"
    on_step(Step(passes))
    return Fit(_oriented(axes), np.ones(wanted), 1.0, passes, reason, [], squares, weighting)


def _joined(parts: list[Counts]) -> Counts:
    words, counts, offsets = zip(*parts, strict=True)
    lengths = np.concatenate([np.diff(part) for part in offsets])
    return Counts(np.concatenate(words), np.concatenate(counts), offsets_of(lengths))


def _learn_weighting(name: str, counts: Counts, corpus: Corpus) -> Weighting:
    """Both count one document more than there are, so that no word weighs nothing."""
    vocabulary, n_documents = corpus.vocabulary, corpus.n_documents + 1
    if name == "tf-idf":
        return Weighting(name, 1 + np.log(n_documents / (vocabulary.document_counts + 1)))
    parts = counts.counts / vocabulary.term_counts[counts.words]
    entropies = -np.bincount(counts.words, parts * np.log(parts), len(vocabulary))
    return Weighting(name, 1 - entropies / np.log(n_documents))


def _exactly(matrix: csr_array, count: int) -> tuple[Floats, Singles]:
    """The largest squared singular values, and their directions among the words as columns."""
    wide = matrix.shape[0] < matrix.shape[1]
    short = matrix if wide else matrix.T
    size = short.shape[0]
    if size <= max(_MOST_DENSE, 4 * count):
        gram = (short @ short.T).toarray()
        squares, vectors = linalg.eigh(gram, subset_by_index=(size - count, size - 1))
    else:
        product = aslinearoperator(short) @ aslinearoperator(short.T)
        start = np.random.default_rng(0).standard_normal(size)
        squares, vectors = eigsh(product, count, v0=start, tol=_TOLERANCE)
    axes = vectors.astype(np.float32)
    return squares, matrix.T.astype(np.float32) @ axes if wide else axes


def _by_power_iterations(matrix: csr_array, count: int, passes: int) -> tuple[Floats, Singles]:
    from sklearn.utils.extmath import randomized_svd

    _, values, axes = randomized_svd(matrix, count, n_iter=passes, random_state=0)
    return values**2, axes.T.astype(np.float32)


def _oriented(axes: Singles) -> Singles:
    """Columns of length 1 whose heaviest word is positive; of near ties, the first decides."""
    axes = np.ascontiguousarray(axes)
    for first in range(0, axes.shape[1], _AXES_AT_ONCE):
        some = axes[:, first : first + _AXES_AT_ONCE]
        sizes = np.abs(some, dtype=np.float64)
        heaviest = (sizes >= sizes.max(axis=0) * (1 - 1e-4)).argmax(axis=0)
        some *= np.sign(some[heaviest, np.arange(some.shape[1])]) / np.linalg.norm(sizes, axis=0)
    return axes
