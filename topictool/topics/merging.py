"""Merging the most alike topics.

Training with spare topics and then merging escapes LDA's commonest trap, in which two themes share
one topic while another theme has two.
"""

import numpy as np

from topictool.core.arrays import Longs, Singles


def merge_plan(weights: Singles, n_topics: int) -> Longs:
    """The new number of each topic, by Ward's method on the Hellinger distance.

    That approximates the likelihood that a merge loses. `weights` is overwritten.
    """
    sizes = weights.sum(axis=0, dtype=np.float64) + 1e-9
    roots = np.sqrt(weights, out=weights)
    overlaps = (roots.T @ roots) / np.sqrt(np.outer(sizes, sizes))
    costs = (1 - overlaps) / np.add.outer(1 / sizes, 1 / sizes)
    np.fill_diagonal(costs, np.inf)
    homes = np.arange(len(sizes))
    for _ in range(len(sizes) - n_topics):
        kept, gone = divmod(int(costs.argmin()), len(sizes))
        # The Lance-Williams update
        joint = (sizes + sizes[kept]) * costs[kept] + (sizes + sizes[gone]) * costs[gone]
        joint = (joint - sizes * costs[kept, gone]) / (sizes + sizes[kept] + sizes[gone])
        costs[kept] = costs[:, kept] = joint
        costs[gone] = costs[:, gone] = np.inf
        sizes[kept] += sizes[gone]
        homes[homes == gone] = kept
    return np.unique(homes, return_inverse=True)[1]
