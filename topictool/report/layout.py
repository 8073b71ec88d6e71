"""The map: a circle per topic, near the topics that use the same words, and overlapping none."""

import numpy as np
from numpy.typing import NDArray

from topictool.core.arrays import Floats, Singles

Points = NDArray[np.complex128]

SIDE = 500

_FILLED = 0.2  # of the map's area
_LEAST_RADIUS = 3.5
_FEW_TOPICS = 12  # so few fit on a plane without much distortion
_MOST_PUSHES = 150
_GOLDEN_ANGLE = 2.39996


def place_topics(likeness: Singles, shares: Floats, margin: float) -> tuple[Floats, Floats]:
    """Centres and radii. Areas follow the shares, and each circle has `margin` to itself."""
    radii = SIDE * np.sqrt(_FILLED * shares / np.pi / max(1, 2.5 * shares.max()))
    radii = np.maximum(radii, _LEAST_RADIUS)
    points = _embedded(likeness)
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    points *= 0.4 * SIDE / np.maximum(np.abs(points).max(axis=0), 0.3 * np.abs(points).max() + 1e-3)
    centres = _parted(points.astype(np.complex128) @ [1, 1j], radii + margin)
    return np.column_stack([centres.real, centres.imag]) + SIDE / 2, radii


def _embedded(likeness: Singles) -> Floats:
    """Principal coordinates of the Hellinger distances; for many topics, refined by t-SNE."""
    centred = likeness.astype(np.float64) - likeness.mean(axis=0)
    values, vectors = np.linalg.eigh(centred - centred.mean(axis=1, keepdims=True))
    coordinates = np.pad((vectors * np.sqrt(values.clip(0)))[:, ::-1], ((0, 0), (0, 1)))
    if len(likeness) <= _FEW_TOPICS or values[-1] < 1e-4:
        return coordinates[:, :2]
    from sklearn.manifold import TSNE
    from threadpoolctl import threadpool_limits

    embedding = TSNE(perplexity=min(10, len(likeness) / 4), random_state=0)
    with threadpool_limits(1):  # so that the map is the same on any number of cores
        return np.asarray(embedding.fit_transform(coordinates), np.float64)


def _parted(centres: Points, reaches: Floats) -> Points:
    """Push circles apart and keep them on the map."""
    bound = SIDE / 2 - reaches
    # Circles on one spot would have no direction in which to part.
    nudges = 0.01 * np.exp(1j * _GOLDEN_ANGLE * np.arange(len(centres)))
    for _ in range(_MOST_PUSHES):
        centres = centres.real.clip(-bound, bound) + 1j * centres.imag.clip(-bound, bound)
        centres += nudges
        offsets = centres[:, None] - centres
        overlaps = np.maximum(reaches[:, None] + reaches - np.abs(offsets), 0)
        np.fill_diagonal(overlaps, 0)
        if overlaps.max() < 0.5:
            break
        centres += 0.5 * (overlaps * np.sign(offsets)).sum(axis=1)
    return centres
