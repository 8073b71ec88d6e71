"""Covariates in training: Dirichlet-multinomial regression (Mimno and McCallum 2008).

A document's prior is alpha times exp(x slopes), a factor for each topic whose mean over the corpus
is 1. Documents with the same covariates share a profile, so nothing is documents x topics.
"""

from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats, Ints, Longs
from topictool.core.errors import InputError
from topictool.corpus.corpus import Corpus
from topictool.topics.covariates.design import Design, Observations, Values, triangular_factor
from topictool.topics.covariates.formula import Formula

MOST_PROFILES = 100_000

_ENOUGH_PROFILES = 4096  # beyond it, numbers are rounded to fewer values
_ROUNDINGS = (256, 128, 64, 32, 16, 8)
_LARGEST_LOG = 8  # of a factor
_PRECISION = 2  # of the normal prior on the slope of a column with variance 1
_STEPS = 15


class Covariates(NamedTuple):
    design: Design
    rows: Floats  # of the design matrix, one for each profile; a last profile lacks a value
    profiles: Ints  # of each document

    @classmethod
    def of(cls, formula: Formula, corpus: Corpus) -> Covariates:
        observations = Observations(formula)
        lengths = np.concatenate([bags.lengths for bags in corpus.bags()])
        for shard in corpus.shards:
            observations.add(shard.columns, shard.ids)
        design, values, is_used = observations.design(lengths > 0, "Gave the usual prior to")
        triangular_factor(design, values)
        distinct, used_profiles = _profiles(design, values)
        profiles = np.full(len(lengths), used_profiles.max() + 1, np.int32)
        profiles[is_used] = used_profiles
        return cls(design, design.matrix(distinct), profiles)

    def no_slopes(self, n_topics: int) -> Floats:
        return np.zeros((self.rows.shape[1], n_topics))

    def priors(self, doc_prior: Floats, slopes: Floats) -> Floats:
        """A row for each profile."""
        return np.vstack([doc_prior * factors(self.rows, slopes), doc_prior])

    def refitted(self, slopes: Floats, draws: Floats, exposures: Floats) -> Floats:
        """One step of EM, in which the draws are Poisson with the mean exposure times prior.

        A draw is a token whose topic came from its document's prior and not from its other tokens
        (Teh et al. 2006). Both arguments are expected sums over the documents of each profile.
        """
        from scipy.optimize import minimize

        draws, exposures = draws[:-1], exposures[:-1, None]
        weights = np.bincount(self.profiles, minlength=len(self.rows))[: len(self.rows)]
        means = np.average(self.rows, 0, weights)
        spreads = np.sqrt(np.average((self.rows - means) ** 2, 0, weights))[1:, None]
        standard = (self.rows - means)[:, 1:] / np.maximum(spreads.T, 1e-12)
        totals = draws.sum(axis=0)
        units = 1 / np.sqrt(totals + _PRECISION)  # in which the loss curves alike for all topics

        def loss(flat: Floats) -> tuple[float, Floats]:
            """With each topic's intercept at its best."""
            trial = flat.reshape(len(spreads), -1) * units
            logs = standard @ trial
            logs -= logs.max(axis=0)
            rates = exposures * np.exp(logs)
            sums = rates.sum(axis=0)
            value = totals @ np.log(sums) - (draws * logs).sum() + _PRECISION / 2 * (trial**2).sum()
            gradient = standard.T @ (rates * (totals / sums) - draws) + _PRECISION * trial
            return float(value), (gradient * units).ravel()

        start = (slopes[1:] * spreads / units).ravel()
        best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS}).x
        found = best.reshape(len(spreads), -1) * units / np.maximum(spreads, 1e-12)
        centred = np.vstack([-means[1:] @ found, found])
        centred[0] -= np.log(np.average(factors(self.rows, centred), 0, weights))
        return centred


def factors(rows: Floats, slopes: Floats) -> Floats:
    return np.exp((rows @ slopes).clip(-_LARGEST_LOG, _LARGEST_LOG))


def _profiles(design: Design, values: Values) -> tuple[Values, Longs]:
    """Each profile's values, and each document's profile."""
    for most in (None, *_ROUNDINGS):
        profiles = np.zeros(len(next(iter(values.values()))), np.int64)
        for name, each in values.items():
            is_rounded = most and not design.variables[name].levels
            cuts = (
                np.quantile(each, np.linspace(0, 1, most or 0)) if is_rounded else np.unique(each)
            )
            codes = np.searchsorted(cuts, each)
            profiles = np.unique_inverse(profiles * (codes.max() + 1) + codes)[1]
        if profiles.max() < _ENOUGH_PROFILES:
            break
    if profiles.max() >= MOST_PROFILES:
        raise InputError(
            f"The columns of `covariates` have over {MOST_PROFILES:,} combinations; give fewer."
        )
    sizes = np.bincount(profiles)
    return {name: np.bincount(profiles, each) / sizes for name, each in values.items()}, profiles
