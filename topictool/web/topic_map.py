"""The map: a circle per topic, near the topics that use the same words, and overlapping none."""

import numpy as np
from numpy.typing import NDArray

from topictool.core.arrays import Floats, Singles

type Points = NDArray[np.complex128]

SIDE = 500

_FILLED = 0.2  # of the map's area
_LEAST_RADIUS = 3.5
_FEW_TOPICS = 12  # so few fit on a plane without much distortion
_MOST_ROUNDS, _PUSHES_PER_ROUND = 40, 10
_NEAR = 12  # circles that are further apart than this seldom meet within a round
_GOLDEN_ANGLE = 2.39996


def place_topics(likeness: Singles, shares: Floats, margin: float) -> tuple[Floats, Floats]:
    """The map's centres and radii: a circle per topic, near those that use the same words.

    Areas follow the shares, and each circle has `margin` to itself.
    """
    radii = SIDE * np.sqrt(_FILLED * shares / np.pi / max(1, 2.5 * shares.max()))
    radii = np.maximum(radii, _LEAST_RADIUS)
    points = _principal_coordinates(likeness)
    if len(points) > _FEW_TOPICS and points.std() > 1e-3:
        points = _tsne(points, likeness)
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    points *= 0.4 * SIDE / np.maximum(np.abs(points).max(axis=0), 0.3 * np.abs(points).max() + 1e-3)
    centres = _pushed_apart(points.astype(np.complex128) @ [1, 1j], radii + margin)
    return np.column_stack([centres.real, centres.imag]) + SIDE / 2, radii


def _principal_coordinates(likeness: Singles) -> Floats:
    """The plane that best keeps the Hellinger distances."""
    centred = likeness.astype(np.float64) - likeness.mean(axis=0)
    values, vectors = np.linalg.eigh(centred - centred.mean(axis=1, keepdims=True))
    points = np.zeros((len(values), 2))
    points[:, : len(values)] = (vectors * np.sqrt(values.clip(0)))[:, :-3:-1]
    return points


def _tsne(start: Floats, likeness: Singles) -> Floats:
    """t-SNE, with little exaggeration, as the start already has the large clusters apart."""
    from sklearn.manifold import TSNE

    distances = np.sqrt(np.maximum(1 - likeness, 0))
    np.fill_diagonal(distances, 0)
    start = 1e-4 * start / start.std()
    tsne = TSNE(perplexity=5, early_exaggeration=2, max_iter=400, metric="precomputed", init=start)
    return np.asarray(tsne.fit_transform(distances), np.float64)


def _pushed_apart(centres: Points, reaches: Floats) -> Points:
    """Push circles apart and keep them on the map."""
    bound = SIDE / 2 - reaches
    # Circles on one spot would have no direction in which to part.
    nudges = 0.01 * np.exp(1j * _GOLDEN_ANGLE * np.arange(len(centres)))

    def on_map(places: Points) -> Points:
        x, y = places.real.clip(-bound, bound), places.imag.clip(-bound, bound)
        return np.asarray(x + 1j * y + nudges)

    centres = on_map(centres)
    for _ in range(_MOST_ROUNDS):
        gaps = np.abs(centres[:, None] - centres) - reaches[:, None] - reaches
        np.fill_diagonal(gaps, np.inf)
        if gaps.min() > -0.5:
            break
        ones, others = np.nonzero(gaps < _NEAR)
        for _ in range(_PUSHES_PER_ROUND):
            offsets = centres[ones] - centres[others]
            overlaps = np.maximum(reaches[ones] + reaches[others] - np.abs(offsets), 0)
            # Undamped, the pushes of a crowd would throw a circle far from its neighbours.
            crowds = np.maximum(np.bincount(ones, overlaps > 0), 1)[ones]
            np.add.at(centres, ones, 0.5 * overlaps * np.sign(offsets) / np.sqrt(crowds))
            centres = on_map(centres)
    return centres
