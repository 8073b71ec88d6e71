"""The parts that an edited model's topics are made of.

Documents are placed among the parts, and a topic's share is the sum of its parts'. So merging or
dropping some topics cannot move a word into any other.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topictool.core.arrays import Floats, Longs, Singles

DROPPED = -1  # as a part's owner


class Columns(NamedTuple):
    """What some topics or parts have learned. Each array's last axis runs over them."""

    weights: Singles
    sizes: Floats
    doc_prior: Floats
    slopes: Floats  # on covariates, with no row if there are none

    def take(self, columns: Sequence[int] | Longs) -> Columns:
        return Columns._make(array.take(columns, axis=-1) for array in self)

    def beside(self, other: Columns) -> Columns:
        return Columns._make(np.hstack([self[field], other[field]]) for field in range(len(self)))


class Parts(NamedTuple):
    columns: Columns
    owners: Longs  # the topic of each part


def summed_by_owner[Number: np.floating](values: NDArray[Number], owners: Longs) -> NDArray[Number]:
    """From a value for each part, along the last axis, to one for each topic."""
    topics, firsts = np.unique(owners, return_index=True)
    sums: NDArray[Number] = values.take(firsts[topics != DROPPED], axis=-1)
    is_later = owners != DROPPED
    is_later[firsts] = False
    for part in np.flatnonzero(is_later).tolist():
        sums[..., owners[part]] += values[..., part]
    return sums


def kept_shares(shares: Floats, owners: Longs) -> Floats:
    """Mixtures of the parts as mixtures of the topics: what was dropped does not count."""
    sums = summed_by_owner(shares, owners)
    if DROPPED in owners:
        sums /= np.maximum(sums.sum(axis=-1, keepdims=True), 1e-300)
    return sums
