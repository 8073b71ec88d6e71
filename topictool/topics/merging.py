"""Merging the most alike topics.

Training with spare topics and then merging escapes LDA's commonest trap, in which two themes share
one topic while another theme has two.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from topictool.core.arrays import Floats, Longs, Singles
from topictool.topics.settings import Settings

_MOST_MERGED = 500  # topics, as the work of merging grows with their cube


def spare_topics(settings: Settings) -> int:
    """How many extra to start with: none if seed words or pulls give topics their numbers."""
    if settings.seed_words or settings.pulls or settings.n_topics > _MOST_MERGED:
        return 0
    return max(10, round(0.6 * settings.n_topics))


def merge_plan(blocks: Iterable[Singles], n_topics: int) -> Longs:
    """The new number of each topic, given the word-topic weights as blocks of rows.

    This is Ward's method on the Hellinger distance, which approximates the likelihood lost.
    """
    products = np.asarray(sum(roots.T @ roots for roots in map(np.sqrt, blocks)), np.float64)
    sizes = products.diagonal() + 1e-9
    overlaps = products / np.sqrt(np.outer(sizes, sizes))
    plans = ward_merges(1 - overlaps, sizes)
    return np.unique(next(islice(plans, len(sizes) - n_topics, None)), return_inverse=True)[1]


def ward_merges(distances: Floats, sizes: Floats) -> Iterator[Longs]:
    """Yield the group of each item before any merge, and after each. `distances` are squared."""
    sizes = sizes.copy()
    costs = distances / np.add.outer(1 / sizes, 1 / sizes)
    np.fill_diagonal(costs, np.inf)
    merged_into = np.arange(len(sizes))
    for _ in range(len(sizes) - 1):
        yield merged_into
        kept, gone = divmod(int(costs.argmin()), len(sizes))
        # The Lance-Williams update
        joint = (sizes + sizes[kept]) * costs[kept] + (sizes + sizes[gone]) * costs[gone]
        joint = (joint - sizes * costs[kept, gone]) / (sizes + sizes[kept] + sizes[gone])
        costs[kept] = costs[:, kept] = joint
        costs[gone] = costs[:, gone] = np.inf
        sizes[kept] += sizes[gone]
        merged_into = np.where(merged_into == gone, kept, merged_into)
    yield merged_into
