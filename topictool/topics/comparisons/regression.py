"""Least squares for every topic's share at once, with robust errors, in passes over the documents.

Errors are Bell and McCaffrey's (2002): HC2 for independent documents and CR2 for clusters, with
Satterthwaite's degrees of freedom. The work is in an orthonormal basis Q of the design's columns,
in which a contrast is a vector l, and its estimate is the sum of c y with c = Q l.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats, Longs
from topictool.topics.comparisons.intervals import Estimates, dispersions, pull_of_one

_CELLS_AT_ONCE = 1 << 22
_WHOLE_LEVERAGE = 1 - 1e-8
_MOST_UNSEEN = 0.1  # of a contrast's variance, that may rest on a lone document or cluster


class Chunk(NamedTuple):
    """A row for each of some documents."""

    matrix: Floats
    shares: Floats
    noise: Floats  # see Sources
    clusters: Longs | None  # numbered from 0


@dataclass
class _Sums:
    """Over the independent units. A unit's load is its part of the variance, were all errors 1."""

    variances: Floats  # contrasts x topics
    loads: Floats
    squared_loads: Floats  # each over 1 less the unit's leverage
    unseen_loads: Floats  # of units that fit exactly, and so show no error


def regress(
    chunks: Callable[..., Iterator[Chunk]], triangle: Floats, contrasts: Floats, n_clusters: int = 0
) -> Estimates:
    """A row for each row of `contrasts`. One whose error cannot be told has the variance NaN.

    `chunks` yields all the documents, or those of a range of clusters that it is given.
    """
    inverse = np.linalg.inv(triangle)
    directions = (contrasts @ inverse).T
    fit = totals = np.zeros(())
    size = 0
    for matrix, shares, _, _ in chunks():
        fit, totals = fit + (matrix @ inverse).T @ shares, totals + shares.sum(axis=0)
        size += len(shares)
    sums = _Sums(np.zeros((len(contrasts), len(totals))), *np.zeros((3, len(contrasts))))
    noise, cubes, squares = np.zeros_like(sums.variances), np.zeros(len(contrasts)), 0 * totals
    for matrix, shares, own_noise, _ in chunks():
        basis = matrix @ inverse
        weights, residuals = basis @ directions, shares - basis @ fit
        loads = weights**2
        noise += loads.T @ (shares * (1 - shares) * own_noise[:, None])
        cubes += np.vecdot(loads.T, weights.T)
        squares += np.vecdot(residuals.T, residuals.T)
        if not n_clusters:
            _add_documents(sums, np.vecdot(basis, basis), loads, residuals)
    step = max(1, _CELLS_AT_ONCE // (len(fit) * (len(fit) + len(totals))))
    for first in range(0, n_clusters, step):
        some = range(first, min(first + step, n_clusters))
        products = _cluster_products(chunks(some), inverse, fit, some)
        _add_clusters(sums, products, directions)
    most = np.maximum(totals - np.vecdot(fit.T, fit.T), 0) * (1 - len(fit) / size)
    pull = pull_of_one(dispersions(squares[None], most[None]), totals / size)
    loads = np.vecdot(directions.T, directions.T)
    is_told = (sums.unseen_loads <= _MOST_UNSEEN * loads)[:, None]
    variances = np.where(is_told, np.maximum(sums.variances, noise), np.nan)
    freedom = (sums.loads**2 / np.maximum(sums.squared_loads, 1e-300)).clip(min=1)
    return Estimates(
        directions.T @ fit, variances, pull * (cubes / loads)[:, None], freedom[:, None]
    )


def _add_documents(sums: _Sums, leverages: Floats, loads: Floats, residuals: Floats) -> None:
    is_seen = leverages < _WHOLE_LEVERAGE
    adjusted = loads * (is_seen / np.where(is_seen, 1 - leverages, 1))[:, None]
    sums.variances += adjusted.T @ residuals**2
    sums.loads += is_seen @ loads
    sums.squared_loads += np.vecdot(loads.T, adjusted.T)
    sums.unseen_loads += ~is_seen @ loads


def _cluster_products(chunks: Iterator[Chunk], inverse: Floats, fit: Floats, some: range) -> Floats:
    """For some clusters: Q'Q beside Q' times the residuals, over each one's documents."""
    from scipy.sparse import csr_array

    products = np.zeros((len(some), len(fit), len(fit) + fit.shape[1]))
    for matrix, shares, _, clusters in chunks:
        assert clusters is not None
        basis = matrix @ inverse
        both = np.hstack([basis, shares - basis @ fit])
        present, owners = np.unique(clusters - some.start, return_inverse=True)
        places = (owners[:, None] * len(fit) + np.arange(len(fit))).ravel()
        spread = (basis.ravel(), places, np.arange(len(basis) + 1) * len(fit))
        sums = csr_array(spread, (len(basis), len(present) * len(fit))).T @ both
        products[present] += sums.reshape(len(present), *products.shape[1:])
    return products


def _add_clusters(sums: _Sums, products: Floats, directions: Floats) -> None:
    size = len(directions)
    step = max(1, _CELLS_AT_ONCE // (directions.shape[1] * products.shape[2]))
    for some in np.split(products, range(step, len(products), step)):
        leverages, axes = np.linalg.eigh(some[:, :, :size])
        is_seen = leverages < _WHOLE_LEVERAGE
        stretches = (is_seen / np.sqrt(np.where(is_seen, 1 - leverages, 1)))[:, :, None]
        along = axes.mT @ directions  # clusters x axes x contrasts
        scores = (along * stretches).mT @ (axes.mT @ some[:, :, size:])
        loads = leverages[:, :, None] * along**2
        seen = (loads * is_seen[:, :, None]).sum(axis=1)
        sums.variances += (scores**2).sum(axis=0)
        sums.loads += seen.sum(axis=0)
        sums.squared_loads += (seen * (loads * stretches**2).sum(axis=1)).sum(axis=0)
        sums.unseen_loads += (loads.sum(axis=1) - seen).sum(axis=0)
