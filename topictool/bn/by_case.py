"""Exact probabilities and explanations for each row of a table of cases, as the rows arrive."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from itertools import compress

import numpy as np

from topictool.bn.cases import CaseReader, Rows
from topictool.bn.evidence import RowsLike
from topictool.bn.exact import junction_tree
from topictool.bn.exact.case_solver import CaseSolver, with_case
from topictool.bn.exact.plan import Plan, TooLargeError
from topictool.bn.model import UNOBSERVED, Evidence, ImpossibleError, Network
from topictool.core.arrays import Bools, Floats, Longs
from topictool.core.errors import counted, located
from topictool.core.progress import progress
from topictool.core.table import Table
from topictool.core.table_text import Batch, Row

type Solved = tuple[list[int | str], Floats, Floats]  # ids, log masses and posteriors

_ROWS = 1 << 16  # in one batch of explanations

log = logging.getLogger(__name__)


class _Tally:
    """What a user should hear of once the last case has been answered."""

    def __init__(self) -> None:
        self._n_cases = self._n_empty = self._n_impossible = 0

    def add(self, is_empty: Bools, logs: Floats) -> None:
        self._n_cases += len(logs)
        self._n_empty += int(is_empty.sum())
        self._n_impossible += int(np.isneginf(logs).sum())

    def report(self) -> None:
        if self._n_empty:
            log.info(f"{counted(self._n_empty, 'case')} had no finding.")
        if not self._n_cases:
            log.info("There were no cases to answer.")
        if self._n_impossible:
            cases = counted(self._n_cases, "case")
            log.info(f"Marked {self._n_impossible:,} of {cases} as impossible.")


def masses(
    network: Network, evidence: Evidence, cases: RowsLike, target: int | None = None
) -> Iterator[Solved]:
    """Batches of cases with their log masses, and the posterior of any `target`, left unread."""
    _check_shared(network, evidence)
    solver, tally = CaseSolver(network, target, evidence), _Tally()
    with progress("Answering", "cases") as advance:
        for ids, states, _ in CaseReader(Rows(cases), network, unread=target).whole():
            logs, posteriors = solver.solve(states)
            yield ids, logs, posteriors
            tally.add((states == UNOBSERVED).all(axis=1), logs)
            advance(len(ids))
    tally.report()


def explanations(network: Network, evidence: Evidence, cases: RowsLike) -> Table:
    """The most probable states of all variables in each case, or one row if it is impossible."""
    _check_shared(network, evidence)

    def rows_of(case: int | str, given: set[int], states: list[int] | None) -> Iterator[Row]:
        if states is None:
            yield case, None, "impossible", None
        for v, state in enumerate(states or ()):
            variable = network.variables[v]
            yield case, variable.name, variable.states[state], "given" if v in given else "inferred"

    def batches() -> Iterator[Batch]:
        plan, tally = None, _Tally()
        with progress("Explaining", "cases") as advance:
            for ids, observed, cells in CaseReader(Rows(cases), network):
                if plan is None or plan.per_case != observed:
                    wanted = [(variable,) for variable in range(len(network.variables))]
                    plan = junction_tree.plan_cases(network, observed, wanted, evidence)
                size = min(plan.cases_at_once, _ROWS // len(plan.wanted) + 1) if plan.fits else 1
                for start in range(0, len(ids), size):
                    part, rows = cells[start : start + size], list[Row]()
                    with located(f"Case {ids[start]}"):
                        logs, best = _maximise(plan, evidence, part)
                    for n, is_seen in enumerate(part != UNOBSERVED):
                        given = {*evidence.findings, *compress(observed, is_seen)}
                        states = None if logs[n] == -np.inf else best[n].tolist()
                        rows += rows_of(ids[start + n], given, states)
                    yield list(zip(*rows, strict=True))
                    tally.add((part == UNOBSERVED).all(axis=1), logs)
                    advance(len(part))
        tally.report()

    return Table(["case", "variable", "state", "source"], batches=batches())


def _maximise(plan: Plan, evidence: Evidence, cells: Longs) -> tuple[Floats, Longs]:
    """Where the plan for all cases does not fit, `cells` holds one, which is planned alone."""
    if plan.fits:
        return junction_tree.maximise(plan, junction_tree.as_weights(plan, cells), len(cells))
    own = dict(zip(plan.per_case or (), cells[0].tolist(), strict=True))
    try:
        alone = Plan(plan.network, with_case(evidence, own))
    except ImpossibleError:
        return np.full(1, -np.inf), cells
    alone.check_fits()
    return junction_tree.maximise(alone)


def _check_shared(network: Network, evidence: Evidence) -> None:
    """Impossible evidence that all cases share is an error, not a marked row for each."""
    if evidence.variables:
        with suppress(TooLargeError):
            junction_tree.log_mass(network, evidence)
