"""Dividing the landmarks into clusters, one for each topic, and how many clusters there are.

Vectors are first averaged along the links, which draws each dense region together. Ward's method
joins small clusters of those into as many as are wanted. A few steps of EM then let each document's
vector, words and neighbours all vote.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from topictool.core.arrays import Floats, Longs, Singles
from topictool.topics.meaning import softmax
from topictool.topics.merging import ward_merges
from topictool.topics.neighbours.landmarks import Landmarks
from topictool.topics.neighbours.vectors import unit
from topictool.topics.seeds import Anchors

_SMOOTHING_STEPS = 12
_SMALL_CLUSTERS, _LEAST_SMALL_CLUSTER = 300, 4
_K_MEANS_STEPS, _EM_STEPS = 10, 6
MOST_CHOSEN, _LEAST_CHOSEN_SIZE = 100, 15  # clusters, and documents in one on average
_PRICE, _NEARLY_AS_WELL = 0.0005, 0.015  # in modularity
_NEAR = 1.6  # times the best number
_ELBOW = 4  # how many times less one more cluster explains than the last did

_CONCENTRATION = 10.0  # of a cluster's von Mises-Fisher distribution
_WORD_WEIGHT, _MOST_WORDS = 0.5, 30  # words are far from independent
_WORD_PRIOR = 0.05
_NEIGHBOUR_WEIGHT, _LEAST_NEIGHBOUR_SHARE = 1.5, 0.02


class Clusters(NamedTuple):
    chances: Singles  # of each landmark's being in each cluster
    centres: Singles  # a row per cluster
    word_logs: Singles  # ln P(word | cluster), with a row per word

    def chances_of(self, counts: Any, word_vectors: Singles) -> Singles:
        """For documents that are no landmarks, and so have no neighbours."""
        cosines = unit(counts @ word_vectors) @ unit(self.centres[:, : word_vectors.shape[1]]).T
        scores: Singles = _CONCENTRATION * cosines + _word_weights(counts) * (
            counts @ self.word_logs
        )
        return softmax(scores)


def cluster_count(landmarks: Landmarks) -> int:
    """The number that best keeps neighbours together, or a larger one that nearly does.

    Modularity is known to join small clusters (Fortunato and Barthélemy 2007), and a topic that is
    split in two misleads less than two that are fused. A clear elbow near that number comes first.
    """
    vectors = _smoothed(landmarks.vectors.documents, landmarks.links)
    scores, explained = {}, {}
    for groups in _ever_fewer(vectors, min(MOST_CHOSEN, len(vectors) // _LEAST_CHOSEN_SIZE)):
        count = int(groups.max()) + 1
        sums = _members(groups, count) @ vectors
        scores[count] = landmarks.togetherness(groups)
        explained[count] = (np.vecdot(sums, sums, dtype=np.float64) / np.bincount(groups)).sum()
    best = max(scores, key=lambda count: scores[count] - _PRICE * count)
    near = [count for count in sorted(scores) if best / _NEAR <= count <= best * _NEAR]
    gains = {count: explained[count] - explained[count - 1] for count in scores if count > 1}
    for count in near:
        if gains.get(count, 0) > _ELBOW * gains.get(count + 1, np.inf):
            return count
    return max(count for count in near if scores[count] >= scores[best] - _NEARLY_AS_WELL)


def find_clusters(landmarks: Landmarks, mixtures: Floats, anchors: Anchors) -> Clusters | None:
    """One for each column of `mixtures`, which plain LDA gave. None if they are too alike for that.

    Seeded topic i gets cluster i.
    """
    n_clusters, roots = mixtures.shape[1], np.sqrt(mixtures, dtype=np.float32)
    roots = landmarks.vectors.mixture_weight * unit(roots - roots.mean(axis=0))
    alike = np.column_stack([np.vecdot(roots, roots[other]) for other in landmarks.candidates.T])
    links = landmarks.links_by(landmarks.likeness + alike)
    vectors = np.hstack([landmarks.vectors.documents, roots])
    smoothed = _smoothed(vectors, links)
    groups = next(_ever_fewer(smoothed, n_clusters))
    if groups.max() + 1 < n_clusters:
        return None
    centres = unit(_members(groups, n_clusters) @ smoothed)
    n_seeded = _seed(centres, landmarks.counts, smoothed, anchors)
    groups = _k_means(smoothed, centres, n_seeded)
    return _refined(landmarks.counts, unit(vectors), links, groups, anchors)


def _smoothed(vectors: Singles, links: Any) -> Singles:
    for _ in range(_SMOOTHING_STEPS):
        vectors = unit(links @ vectors)
    return vectors


def _ever_fewer(vectors: Singles, most: int) -> Iterator[Longs]:
    """Yield each vector's cluster, for every number of clusters from `most` down."""
    count = max(most, min(len(vectors) // _LEAST_SMALL_CLUSTER, most + _SMALL_CLUSTERS))
    starts = np.random.default_rng(0).permutation(len(vectors))[:count]
    small = np.unique(_k_means(vectors, vectors[starts]), return_inverse=True)[1]
    sizes = np.bincount(small).astype(np.float64)
    means = _members(small, len(sizes)) @ vectors / sizes[:, None]
    squares = np.vecdot(means, means)
    for merged in ward_merges(np.add.outer(squares, squares) - 2 * means @ means.T, sizes):
        kept, numbers = np.unique(merged, return_inverse=True)
        if len(kept) <= most:
            yield numbers[small]


def _members(groups: Longs, n_groups: int) -> Any:
    """A sparse row for each group, with a 1 for each of its members."""
    ones = np.ones(len(groups), np.float32)
    return sparse.csr_array((ones, (groups, np.arange(len(groups)))), (n_groups, len(groups)))


def _k_means(vectors: Singles, centres: Singles, n_fixed: int = 0) -> Longs:
    """On the sphere. The first `n_fixed` centres do not move."""
    for _ in range(_K_MEANS_STEPS):
        groups = _best_with_none_empty(vectors @ centres.T)
        centres[n_fixed:] = unit(_members(groups, len(centres)) @ vectors)[n_fixed:]
    return groups


def _best_with_none_empty(scores: Singles) -> Longs:
    """Each row's best column. A column that none chose takes the row that loses least by it."""
    groups: Longs = scores.argmax(axis=1)
    sizes = np.bincount(groups, minlength=scores.shape[1])
    for empty in np.flatnonzero(sizes == 0):
        losses = scores[np.arange(len(groups)), groups] - scores[:, empty]
        moved = np.where(sizes[groups] > 1, losses, np.inf).argmin()
        sizes[groups[moved]] -= 1
        groups[moved], sizes[empty] = empty, 1
    return groups


def _seed(centres: Singles, counts: Any, vectors: Singles, anchors: Anchors) -> int:
    """Put the seeded topics' centres first, in place of those most like them. Returns how many."""
    if not len(anchors.words):
        return 0
    from scipy.optimize import linear_sum_assignment

    uses = counts[:, anchors.words] @ _members(anchors.topics, int(anchors.topics.max()) + 1).T
    seeded = unit((uses * uses).T @ vectors)
    _, replaced = linear_sum_assignment(seeded @ centres.T, maximize=True)
    centres[:] = np.vstack([seeded, np.delete(centres, replaced, axis=0)])
    return len(seeded)


def _refined(
    counts: Any, vectors: Singles, links: Any, groups: Longs, anchors: Anchors
) -> Clusters:
    n_clusters, entries = int(groups.max()) + 1, counts.tocoo()
    lengths, landmarks = counts.sum(axis=1), np.arange(len(groups))
    spread = counts.sum(axis=0) * np.float32(counts.shape[1] / lengths.sum())
    chances = _members(groups, n_clusters).T.toarray()
    for _ in range(_EM_STEPS):
        members = _members(groups, n_clusters)
        centres = unit(members @ vectors)
        word_counts = (members @ counts).T.toarray() + (_WORD_PRIOR * (1 + spread) / 2)[:, None]
        word_counts[anchors.words, anchors.topics] += anchors.counts
        sizes = word_counts.sum(axis=0)
        fits = counts @ (word_logs := np.log(word_counts / sizes, order="C"))
        # A document's own words must not vote for its cluster.
        others = word_counts[entries.col, groups[entries.row]] - entries.data
        logs = np.bincount(entries.row, entries.data * np.log(others.clip(_WORD_PRIOR / 2)))
        fits[landmarks, groups] = logs - lengths * np.log(sizes[groups] - lengths)
        scores = _CONCENTRATION * vectors @ centres.T + _word_weights(counts) * fits
        scores += _NEIGHBOUR_WEIGHT * np.log(links @ chances + _LEAST_NEIGHBOUR_SHARE)
        groups, chances = _best_with_none_empty(scores), softmax(scores)
    forced = np.flatnonzero(groups != scores.argmax(axis=1))
    chances[forced] = np.eye(n_clusters)[groups[forced]]
    return Clusters(chances, centres, word_logs)


def _word_weights(counts: Any) -> Singles:
    lengths = np.maximum(counts.sum(axis=1), _MOST_WORDS)
    return np.asarray(_WORD_WEIGHT * _MOST_WORDS / lengths[:, None], np.float32)
