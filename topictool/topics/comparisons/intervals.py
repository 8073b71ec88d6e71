"""Intervals and p-values for a mean of topic shares, or a difference of means.

Shares are skewed: most documents have none of a topic and a few have much. A sample that happens to
miss those few has a mean that is too low and also a variance that is too small, so the estimate
plus or minus t errors covers too seldom. Here the side that such documents would pull it to is
lengthened by the pull of one, and both sides are bent as a gamma distribution's are, after Fay and
Feuer (1997). docs/research.md has the formulas.
"""

from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats

LEVEL = 0.95

# Chosen by simulation, for coverage of at least 93% at the least width
_PRIOR_DOCUMENTS = 6  # that have much of a topic: what the level above is worth in a dispersion
_LEAST_EVIDENCE = 0.05
_UNSEEN_VARIANCE, _NEAR_SKEW = 0.3, 0.5


class _Side(NamedTuple):
    error: Floats
    skew: Floats
    freedom: Floats


class Estimates(NamedTuple):
    """Arrays that broadcast together, with a column for each topic."""

    values: Floats
    variances: Floats
    pulls: Floats  # how far one more document with much of the topic would move the value
    freedom: Floats  # degrees of it

    def interval(self) -> tuple[Floats, Floats]:
        from scipy.special import stdtrit

        far, near = self._sides()
        tail = (1 - LEVEL) / 2
        steps = (
            abs(self.pulls) + far.error * _bent(-stdtrit(far.freedom, tail), far.skew),
            near.error * _bent(stdtrit(near.freedom, tail), near.skew),
        )
        ends = [self.values + np.where(self.pulls < 0, -step, step) for step in steps]
        return np.minimum(*ends), np.maximum(*ends)

    def p_values(self) -> Floats:
        """For a true value of 0. One is under 0.05 just when the interval leaves 0 out."""
        from scipy.special import stdtr

        far, near = self._sides()
        to_zero = np.where(self.pulls < 0, self.values, -self.values)
        tails = (
            stdtr(far.freedom, -_unbent((to_zero - abs(self.pulls)) / far.error, far.skew)),
            stdtr(near.freedom, _unbent(to_zero / near.error, near.skew)),
        )
        return np.asarray(np.minimum(2 * np.minimum(*tails), 1))

    def _sides(self) -> tuple[_Side, _Side]:
        """The one that the pull is to, and the other."""
        near, pulls = np.sqrt(np.maximum(self.variances, 1e-30)), abs(self.pulls)
        far = np.sqrt(near**2 + _UNSEEN_VARIANCE * pulls**2)
        freedom = self.freedom * (far / near) ** 4  # Satterthwaite's, as the added part is known
        near_skew = _NEAR_SKEW * np.minimum(pulls / near, 1)
        return _Side(far, pulls / far, freedom.clip(max=1e6)), _Side(near, near_skew, self.freedom)


def dispersions(squares: Floats, most: Floats) -> Floats:
    """Each group's variance in each topic, as a part of the most that its mean allows.

    The arguments are sums of squares. A group borrows from its topic's dispersion in all groups,
    and a topic from that of all topics.
    """

    def shrunk(axis: int | tuple[()], above: Floats | np.float64) -> Floats:
        evidence = _PRIOR_DOCUMENTS * above
        return (np.nansum(squares, axis) + evidence * above) / (np.nansum(most, axis) + evidence)

    overall = (np.nansum(squares) + _LEAST_EVIDENCE) / (np.nansum(most) + _LEAST_EVIDENCE)
    return np.minimum(shrunk((), shrunk(0, overall)), 1)


def pull_of_one(dispersion: Floats, mean: Floats) -> Floats:
    """The third moment of a share over its variance, were it beta distributed."""
    return 2 * dispersion / (1 + dispersion) * (1 - 2 * mean)


def _bent(t: Floats, skew: Floats) -> Floats:
    """Wilson and Hilferty's (1931) cube: from a normal quantile to a standardised gamma one."""
    skew = np.maximum(skew, 1e-6)
    return np.asarray(((1 + skew * t / 3 - skew**2 / 9) ** 3 - 1) / skew)


def _unbent(deviation: Floats, skew: Floats) -> Floats:
    skew = np.maximum(skew, 1e-6)
    return np.asarray(3 * (np.cbrt(1 + skew * deviation) - 1 + skew**2 / 9) / skew)
