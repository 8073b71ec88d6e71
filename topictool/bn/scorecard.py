"""How well networks fit cases that they have not seen, and predict one variable of them."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from topictool.bn.exact import junction_tree
from topictool.bn.exact.case_solver import CaseSolver
from topictool.bn.model import UNOBSERVED, Network
from topictool.core.arrays import Bools, Floats, Ints, Longs
from topictool.core.table import Table

_BINS = 10
_DIGITS = 12  # so that rounding error breaks no tie between equal predictions


class Line(NamedTuple):
    measure: str
    cases: float
    value: float | None = None
    base_rate: float | None = None
    observed: float | None = None


class Scorecard:
    """Weighted means over all the cases added, each judged by the network that it came with.

    The base rate gives every variable the frequencies that it has in these cases.
    """

    def __init__(self, target: int | None, *, alone: bool = False) -> None:
        """With `alone`, cases are planned one by one where a plan for all would not fit."""
        self._target, self._alone = target, alone
        self._network: Network | None = None
        self._counts: list[Floats] = []  # of each state of each variable
        self._parts: list[tuple[Any, ...]] = []

    def add(self, network: Network, states: Ints, weights: Floats | None = None) -> None:
        """`states` is (cases, variables), with UNOBSERVED for the gaps, which are summed over."""
        weights = np.ones(len(states)) if weights is None else weights
        states, weights = states[weights > 0], weights[weights > 0]
        if network is not self._network:
            self._network, self._log_total = network, junction_tree.log_normaliser(network)
            self._whole = CaseSolver(network, alone=self._alone)
            self._predictor = CaseSolver(network, self._target, alone=self._alone)
        logs = self._whole.solve(states)[0]
        part: tuple[Any, ...] = (weights, logs - self._log_total)
        if self._target is not None:
            log_rest, posteriors = self._predictor.solve(states)
            with np.errstate(invalid="ignore"):
                part += (states[:, self._target].copy(), posteriors, log_rest - logs)
        self._parts.append(part)
        self._count(network, states, weights)

    def _count(self, network: Network, states: Ints, weights: Floats) -> None:
        self._counts = self._counts or [np.zeros(0)] * len(network.variables)
        for variable, column in enumerate(states.T):
            # One fold's network may cut a variable into more intervals than another's.
            before = self._counts[variable]
            size = max(len(before), network.state_counts[variable])
            counts = np.bincount(column - UNOBSERVED, weights, 1 + size)[1:]
            self._counts[variable] = counts + np.pad(before, (0, size - len(before)))

    def measures(self) -> dict[str, float]:
        """The table's scores and counts by name. A score that no case defines is NaN."""
        lines = (line for line in self._lines() if line.observed is None)
        return {line.measure: line.cases if line.value is None else line.value for line in lines}

    def table(self) -> Table:
        rows = [
            (name, round(n) if n % 1 == 0 else n, *(None if x != x else x for x in numbers))
            for name, n, *numbers in self._lines()
        ]
        width = len(Line._fields) - (self._target is None)
        return Table(Line._fields[:width], [row[:width] for row in rows])

    def _lines(self) -> Iterator[Line]:
        weights, logs, *predictions = map(np.concatenate, zip(*self._parts, strict=True))
        total, possible = float(weights.sum()), np.isfinite(logs)
        base = -sum(_entropy(counts) * float(counts.sum()) for counts in self._counts)
        mean = _mean(logs, weights)
        yield Line("log_likelihood", total, mean, base / total if total else math.nan)
        if not possible.all():
            mean = _mean(logs[possible], weights[possible])
            yield Line("log_likelihood_of_possible", float(weights[possible].sum()), mean)
        yield Line("impossible", float(weights[~possible].sum()))
        if predictions:
            yield from self._about_target(weights, *predictions)

    def _about_target(
        self, weights: Floats, labels: Ints, posteriors: Floats, losses: Floats
    ) -> Iterator[Line]:
        has_label, is_predicted = labels != UNOBSERVED, np.isfinite(posteriors[:, 0])
        yield Line("no_target", float(weights[~has_label].sum()))
        yield Line("no_prediction", float(weights[has_label & ~is_predicted].sum()))
        kept = has_label & is_predicted
        weights, labels, posteriors = weights[kept], labels[kept], posteriors[kept].round(_DIGITS)
        total, n_states = float(weights.sum()), posteriors.shape[1]
        if not total:
            yield from (
                Line(name, 0, math.nan) for name in ("accuracy", "auc", "brier", "log_loss")
            )
            return
        truth = labels[:, None] == np.arange(n_states)
        rates, is_right = weights @ truth / total, best_states(posteriors) == labels
        yield Line("accuracy", total, _mean(is_right, weights), float(rates.max()))
        mixed = np.flatnonzero(truth.any(axis=0) & ~truth.all(axis=0))
        areas = [_auc(posteriors[:, state], truth[:, state], weights) for state in mixed]
        yield Line("auc", total, sum(areas) / len(areas) if areas else math.nan, 0.5)
        scale = 0.5 if n_states == 2 else 1  # by custom, two states count as one event
        brier = _mean(((posteriors - truth) ** 2).sum(axis=1), weights)
        yield Line("brier", total, scale * brier, scale * float(rates @ (1 - rates)))
        yield Line("log_loss", total, _mean(losses[kept], weights), _entropy(rates))
        if n_states == 2:
            assert self._network is not None and self._target is not None
            rare = int(rates.argmin())
            event = self._network.finding_name(self._target, rare)
            yield from _calibration(
                event, posteriors[:, rare], truth[:, rare], weights, rates[rare]
            )
        else:
            yield from _calibration("best", posteriors.max(axis=1), is_right, weights, rates.max())


def best_states(posteriors: Floats) -> Longs:
    """The most probable state in each row; of tied states, the first."""
    best: Longs = posteriors.round(_DIGITS).argmax(axis=1)
    return best


def _calibration(
    event: str, predicted: Floats, happened: Bools, weights: Floats, rate: float
) -> Iterator[Line]:
    bins = np.minimum(predicted * _BINS, _BINS - 1).astype(int)
    for number in np.unique(bins).tolist():
        inside = bins == number
        name = f"P({event}) {number / _BINS:.1f}-{(number + 1) / _BINS:.1f}"
        said, seen = (_mean(each[inside], weights[inside]) for each in (predicted, happened))
        yield Line(name, float(weights[inside].sum()), said, float(rate), seen)


def _auc(scores: Floats, is_positive: Bools, weights: Floats) -> float:
    """The chance that a positive case outranks a negative one, with a tie as a half."""
    ranks = np.unique(scores, return_inverse=True)[1]
    positive, negative = (np.bincount(ranks, weights * m) for m in (is_positive, ~is_positive))
    return float(positive @ (negative.cumsum() - negative / 2) / positive.sum() / negative.sum())


def _entropy(counts: Floats) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(shares @ np.log(1 / shares))


def _mean(values: Floats | Bools, weights: Floats) -> float:
    return float(np.average(values, weights=weights)) if len(weights) else math.nan
