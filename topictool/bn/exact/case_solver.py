"""The exact probability of each of many cases, and the posterior of one variable in each."""

import numpy as np

from topictool.bn.exact import junction_tree
from topictool.bn.exact.plan import Plan
from topictool.bn.model import UNOBSERVED, Evidence, ImpossibleError, Network
from topictool.core.arrays import Floats, Ints

_CURE = "fill more cells, or use a network with fewer arrows"


class CaseSolver:
    """Cases without gaps are read from the tables, and the rest share a plan.

    If that plan does not fit, each case is planned alone, or with `alone=False` it is an error.
    """

    def __init__(
        self,
        network: Network,
        target: int | None = None,
        evidence: Evidence | None = None,
        *,
        alone: bool = True,
    ) -> None:
        self._network, self._target, self._alone = network, target, alone
        self._evidence = evidence or Evidence()
        self._wanted = [] if target is None else [(target,)]
        self._width = 1 if target is None else network.state_counts[target]
        self._plan: Plan | None = None

    def solve(self, states: Ints) -> tuple[Floats, Floats]:
        """Each case's log mass, and the target's posterior, which is NaN in an impossible case.

        `states` is (cases, variables). The target's own column is never read.
        """
        is_known = states != UNOBSERVED
        if self._target is not None:
            is_known[:, self._target] = True
        is_full = is_known.all(axis=1) & (not self._evidence.variables)
        logs, posteriors = np.empty(len(states)), np.empty((len(states), self._width))
        for chosen, way in ((is_full, self._look_up), (~is_full, self._sum_over_gaps)):
            if chosen.any():
                logs[chosen], posteriors[chosen] = way(states[chosen])
        return logs, posteriors

    def _look_up(self, states: Ints) -> tuple[Floats, Floats]:
        columns = list(np.ascontiguousarray(states.T)[:, :, None])
        if self._target is not None:
            columns[self._target] = np.arange(self._width)
        # Only the factors of the Markov blanket tell the target's states apart.
        blanket, rest = np.zeros((len(states), self._width)), np.zeros((len(states), 1))
        with np.errstate(divide="ignore", invalid="ignore"):
            for scope, table in self._network.factors:
                total = blanket if self._target in scope else rest
                total += np.log(table[tuple(columns[variable] for variable in scope)])
            log_sums = np.logaddexp.reduce(blanket, axis=1, keepdims=True)
            posteriors = np.where(np.isneginf(rest), np.nan, np.exp(blanket - log_sums))
        return (rest + log_sums)[:, 0], posteriors

    def _sum_over_gaps(self, states: Ints) -> tuple[Floats, Floats]:
        seen = set(np.flatnonzero((states != UNOBSERVED).any(axis=0)).tolist())
        planned = set(self._plan.per_case or ()) if self._plan else set()
        observed = sorted(v for v in seen | planned if v != self._target)
        if self._plan is None or self._plan.per_case != observed:
            self._plan = junction_tree.plan_cases(
                self._network, observed, self._wanted, self._evidence
            )
        cells = states[:, observed].astype(np.int64)
        if self._plan.fits or not self._alone:
            self._plan.check_fits(_CURE)
            return _unpacked(junction_tree.answer_findings(self._plan, cells))
        found = [self._solve_alone(dict(zip(observed, row, strict=True))) for row in cells.tolist()]
        logs, posteriors = map(np.concatenate, zip(*found, strict=True))
        return logs, posteriors

    def _solve_alone(self, cells: dict[int, int]) -> tuple[Floats, Floats]:
        try:
            plan = Plan(self._network, with_case(self._evidence, cells), self._wanted)
        except ImpossibleError:
            return np.full(1, -np.inf), np.full((1, self._width), np.nan)
        plan.check_fits(_CURE)
        return _unpacked(junction_tree.calibrate(plan))


def with_case(evidence: Evidence, cells: dict[int, int]) -> Evidence:
    """The evidence that all cases share, and the findings of one."""
    own = {variable: state for variable, state in cells.items() if state != UNOBSERVED}
    if any(own.get(variable, state) != state for variable, state in evidence.findings.items()):
        raise ImpossibleError
    return Evidence({**evidence.findings, **own}, evidence.likelihoods)


def _unpacked(found: junction_tree.Posteriors) -> tuple[Floats, Floats]:
    logs = found.log_evidence
    return logs, found.tables[0] if found.tables else np.ones((len(logs), 1))
