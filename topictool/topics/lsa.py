"""Latent semantic analysis (Deerwester et al. 1990): a truncated SVD of the weighted counts."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from topictool.core.arrays import Floats, Longs, Singles, offsets_of
from topictool.core.errors import InputError, counted
from topictool.core.machine import Workers, check_memory
from topictool.corpus.bags import Bags, Counts
from topictool.corpus.corpus import Corpus
from topictool.topics.fold_in import project
from topictool.topics.methods import WEIGHTINGS
from topictool.topics.model import Arrays, Context, Model, Prepare, Training
from topictool.topics.settings import OnStep, Settings, Step

_MOST_DENSE = 500  # documents or words
_TOLERANCE = 1e-4
_AXES_AT_ONCE = 16
_NEGLIGIBLE = 1e-10  # a squared singular value, as a part of the largest


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Lsa(Model):
    """Each column of `weights` is a singular vector, and `sizes` are the squared singular values.

    A document is placed at the coordinates of its weighted counts, scaled to length 1.
    """

    MEASURE, LEAST_WEIGHT = "coordinate", 1e-6
    REMARKS: ClassVar = {
        "topics": "LSA gives axes from `opposite` to `words`, not probabilities;"
        " share is of variance.",
        "infer": "An LSA model gives coordinates from -1 to 1, not probabilities.",
        "evaluate": "There is no perplexity, because LSA gives coordinates and not probabilities.",
        "similar": "LSA gives coordinates, not probabilities, so these are cosine distances.",
        "export": "This is an LSA model, so the numbers are loadings and not probabilities.",
    }

    weighting: str
    word_weights: Floats  # low for a word that is everywhere, but never zero

    @classmethod
    def train(cls, corpus: Corpus, settings: Settings, workers: Workers, on_step: OnStep) -> Self:
        """Nothing here depends on the seed."""
        counts = _joined(list(workers.map(Bags.counts, corpus.bags())))
        matrix, weighting = (
            counts.matrix(len(corpus.vocabulary)),
            settings.weighting or WEIGHTINGS[0],
        )
        word_weights = _idf(matrix) if weighting == "tf-idf" else _entropy_weights(counts, corpus)
        matrix.data = _weighted(counts, weighting, word_weights)
        squares, axes = _decomposed(matrix, settings.n_topics, settings.iterations)
        passes, reason = settings.iterations or 1, "as asked" if settings.iterations else "solved"
        on_step(Step(passes))
        order = np.argsort(-squares, kind="stable")
        return cls(
            method=settings.method,
            analyzer=corpus.analyzer,
            vocabulary=corpus.vocabulary,
            weights=_oriented(axes.take(order, axis=1)),
            sizes=squares[order],
            labels=("",) * len(order),
            training=Training.of(corpus, settings, passes, reason),
            weighting=weighting,
            word_weights=word_weights,
        )

    @classmethod
    def from_stored(cls, description: Mapping[str, Any], arrays: Arrays, **common: Any) -> Self:
        weighting, per_word = description["weighting"], arrays["word_weights"]
        has_all = per_word.shape == arrays["term_counts"].shape and per_word.min() > 0
        if weighting not in WEIGHTINGS or not has_all:
            raise ValueError("the weighting is unsound")
        return cls(weighting=weighting, word_weights=per_word, **common)

    def to_stored(self) -> tuple[dict[str, Any], Arrays]:
        return {"weighting": self.weighting}, {"word_weights": self.word_weights}

    def adds_up(self) -> bool:
        return np.allclose(np.einsum("wk,wk->k", self.weights, self.weights, dtype=np.float64), 1)

    def parameters(self) -> dict[str, Any]:
        return {"weighting": self.weighting, "singular_values": (self.sizes**0.5).tolist()}

    def word_values(self, words: slice) -> Singles:
        return self.weights[words]

    def word_lists(self, count: int, *, distinctive: bool = False) -> dict[str, list[list[str]]]:
        """Both ends of each axis. The weighting has already held back common words."""
        return super().word_lists(count) | {"opposite": self._ranked_words(-self.weights, count)}

    def unit_rows(self, words: Longs) -> Singles:
        return self.weights[words]

    def distances(self, target: Floats, places: Floats) -> Floats:
        """Cosine distances, from 0 to 2. A document at the origin is unrelated to all, at 1."""
        ours, theirs = _directions(target), _directions(places)
        return np.where(theirs.any(axis=1) & ours.any(), ((theirs - ours) ** 2).sum(axis=1) / 2, 1)

    def _place(self, counts: Counts, context: Context, prepare: Prepare) -> Floats:
        places = np.zeros((len(counts.offsets) - 1, self.n_topics))
        values = _weighted(counts, self.weighting, self.word_weights)
        prepare(project)(self.weights, counts.words, values, counts.offsets, places)
        return places


def _directions(places: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(places, axis=-1, keepdims=True)
    return places / np.where(lengths > 0, lengths, 1)


def _joined(parts: list[Counts]) -> Counts:
    words, counts, offsets = zip(*parts, strict=True)
    lengths = np.concatenate([np.diff(part) for part in offsets])
    return Counts(np.concatenate(words), np.concatenate(counts), offsets_of(lengths))


def _idf(matrix: Any) -> Floats:
    from sklearn.feature_extraction.text import TfidfTransformer

    return np.asarray(TfidfTransformer().fit(matrix.astype(np.float64)).idf_)


def _entropy_weights(counts: Counts, corpus: Corpus) -> Floats:
    """It counts one document more than there are, so that no word weighs nothing."""
    parts = counts.counts / corpus.vocabulary.term_counts[counts.words]
    entropies = -np.bincount(counts.words, parts * np.log(parts), len(corpus.vocabulary))
    return np.asarray(1 - entropies / np.log(corpus.n_documents + 1))


def _weighted(counts: Counts, weighting: str, word_weights: Floats) -> Floats:
    """What stands in place of each count, so that each document is a vector of length 1."""
    amounts = counts.counts.astype(np.float64)
    local = np.log1p(amounts) if weighting == "log-entropy" else amounts
    values = local * word_weights[counts.words]
    owners = counts.owners()
    normalised: Floats = values / np.sqrt(np.bincount(owners, values**2))[owners]
    return normalised


def _decomposed(matrix: Any, n_axes: int, passes: int | None) -> tuple[Floats, Singles]:
    """The largest squared singular values, and their directions among the words as columns."""
    wanted = min(n_axes, *matrix.shape)
    # The solver keeps about eight doubles for each axis and each row of the shorter side.
    needed = wanted * (64 * min(matrix.shape) + 4 * matrix.shape[1])
    check_memory(f"LSA with {wanted:,} axes", needed)
    squares, axes = (
        _by_power_iterations(matrix, wanted, passes) if passes else _exactly(matrix, wanted)
    )
    if (rank := int((squares > _NEGLIGIBLE * squares.max()).sum())) < n_axes:
        raise InputError(
            f"LSA finds only {counted(rank, 'independent direction')} in these documents; "
            f"give `n_topics={rank}`, or more documents."
        )
    return squares, axes


def _exactly(matrix: Any, count: int) -> tuple[Floats, Singles]:
    """From the eigenvectors of the Gram matrix of the shorter side."""
    from scipy import linalg
    from scipy.sparse.linalg import aslinearoperator, eigsh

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


def _by_power_iterations(matrix: Any, count: int, passes: int) -> tuple[Floats, Singles]:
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
