"""How alike topics are, within a model or between two."""

import numpy as np

from topictool.core.arrays import Floats, Longs, Singles
from topictool.topics.model import TopicModel

_CELLS_AT_ONCE = 1 << 22


def likeness(ours: TopicModel, theirs: TopicModel) -> Singles:
    """From 0 (no word shared) to 1 (the same), with a row for each of our topics.

    It is the Bhattacharyya coefficient of the topics' word counts, so that smoothing cannot make
    empty topics alike. For LSA it is the size of the cosine. Words are paired by their spelling.
    """
    their_words = np.arange(len(ours.vocabulary))
    if theirs is not ours:
        positions = theirs.vocabulary.positions
        their_words = np.array([positions.get(word, -1) for word in ours.vocabulary.words])
    shared = np.flatnonzero(their_words >= 0)
    products = np.zeros((ours.n_topics, theirs.n_topics), np.float32)
    n_parts = len(shared) * max(products.shape) // _CELLS_AT_ONCE + 1
    for words in np.array_split(shared, n_parts):
        rows = _directions(ours, words)  # NumPy does half the work for a table times itself
        products += rows.T @ (rows if theirs is ours else _directions(theirs, their_words[words]))
    return np.minimum(np.abs(products, out=products), 1, out=products)


def matched_likeness(ours: TopicModel, theirs: TopicModel) -> Floats:
    """Of each pair, in the one-to-one pairing with the greatest total."""
    from scipy.optimize import linear_sum_assignment

    alike = likeness(ours, theirs).astype(np.float64)
    return np.asarray(alike[linear_sum_assignment(alike, maximize=True)])


def _directions(model: TopicModel, words: Longs) -> Singles:
    """Some rows of a table whose columns have length 1, as LSA's already have."""
    if not model.probabilistic:
        return model.weights[words]
    return np.sqrt(model.weights[words] / np.maximum(model.sizes, 1e-30).astype(np.float32))
