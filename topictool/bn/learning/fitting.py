"""Learning a network's tables from cases: by counting, and by EM where cells are missing."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from topictool.bn.exact.batches import answer_findings, plan_cases
from topictool.bn.model import Factor, Network
from topictool.bn.question import UNOBSERVED
from topictool.bn.sampling import cell_numbers
from topictool.core.arrays import Floats, Ints
from topictool.core.errors import InputError, counted, listed
from topictool.core.machine import Workers

MOST_ITERATIONS = 1000
_TOLERANCE = 1e-7  # the gain in nats a case at which EM has converged
_STARTS = 5  # when a variable is never observed, and so local optima are common
_CLEAR_GAIN = 0.1  # nats by which a later start must win, to be more than states swapped
_ENTRIES_PER_CHUNK = 2**22

log = logging.getLogger(__name__)


class Fit(NamedTuple):
    network: Network
    log_likelihood: float
    objectives: list[float]  # at the start and after each step of EM
    converged: bool


def fit_tables(
    graph: Network,
    cases: Ints,
    *,
    prior: float = 1.0,
    seed: int = 0,
    threads: int | None = None,
    on_iteration: Callable[[], object] = lambda: None,
) -> Fit:
    """`cases` is (cases, variables), with UNOBSERVED for cells that are missing at random.

    Each row of a table is its counts plus `prior`, normalised. So EM climbs the log likelihood plus
    `prior` times the sum of the logs of all entries. The tables of `graph` matter only as the first
    start for variables that are never observed, whose states so keep their meaning.
    """
    if not graph.directed:
        raise InputError("Only a directed network's tables can be learned; this one has no arrows.")
    rng = np.random.default_rng(seed)
    with Workers(threads) as workers:
        counter = _Counter(graph, cases, workers)
        if counter.hidden:
            log.info(
                f"Never observed, so learned as hidden: {listed(graph.names(counter.hidden))}."
            )
        best, counts = _climb(counter, counter.start(rng, 0.9), prior, on_iteration)
        for _ in range(_STARTS - 1 if counter.hidden else 0):
            other, other_counts = _climb(counter, counter.start(rng, 0.0), prior, on_iteration)
            if other.objectives[-1] > best.objectives[-1] + _CLEAR_GAIN:
                best, counts = other, other_counts
    _mention_empty_rows(graph, counts)
    return best


class _Counter:
    """Expected counts. Whole cases are counted once, and each other distinct case is inferred."""

    def __init__(self, graph: Network, cases: Ints, workers: Workers) -> None:
        self._graph, self._workers, self.n_cases = graph, workers, len(cases)
        missing = cases == UNOBSERVED
        whole = ~missing.any(axis=1)
        self._whole_counts = _available_counts(graph, cases[whole])
        self._partial_counts = _available_counts(graph, cases[~whole])
        self.hidden: list[int] = np.flatnonzero(missing.all(axis=0)).tolist()
        self._observed: list[int] = np.flatnonzero(~missing.all(axis=0)).tolist()
        partial = cases[~whole][:, self._observed].astype(np.int64)
        self._patterns, self._repeats = np.unique(partial, axis=0, return_counts=True)
        has_gaps = missing.any(axis=0)
        self.inferred = [i for i, f in enumerate(graph.factors) if has_gaps[list(f.scope)].any()]

    def start(self, rng: np.random.Generator, trust: float) -> Network:
        """Smoothed counts; beside a hidden variable, noise and a share `trust` of the old table."""
        tables = []
        for (scope, old), whole, partial in zip(
            self._graph.factors, self._whole_counts, self._partial_counts, strict=True
        ):
            if set(scope).isdisjoint(self.hidden):
                tables.append(whole + partial + 1)
            else:
                noise = rng.dirichlet(np.ones(old.shape[-1]), old.shape[:-1])
                tables.append(trust * old + (1 - trust) * noise)
        return _with_tables(self._graph, tables)

    def expect(self, network: Network) -> tuple[list[Floats], float]:
        """The expected counts and the log likelihood under this network."""
        pairs = list(zip(network.factors, self._whole_counts, self._partial_counts, strict=True))
        counts = [whole + partial for _, whole, partial in pairs]
        log_likelihood = sum(_weighted_logs(whole, factor.table) for factor, whole, _ in pairs)
        if not self.inferred:
            return counts, log_likelihood
        families = [network.factors[variable] for variable in self.inferred]
        plan = plan_cases(network, self._observed, [family.scope for family in families])
        plan.check_fits("use a sparser graph, or only cases without gaps")
        size = max(1, _ENTRIES_PER_CHUNK // sum(family.table.size for family in families))

        def chunk_totals(start: int) -> tuple[float, list[Floats]]:
            repeats = self._repeats[start : start + size].astype(float)
            logs, joints = answer_findings(plan, self._patterns[start : start + size])
            return float(repeats @ logs), [np.tensordot(repeats, joint, 1) for joint in joints]

        for variable in self.inferred:
            counts[variable] = self._whole_counts[variable].copy()
        for logs, totals in self._workers.map(chunk_totals, range(0, len(self._repeats), size)):
            log_likelihood += logs
            for variable, total in zip(self.inferred, totals, strict=True):
                counts[variable] += total
        return counts, log_likelihood


def _climb(
    counter: _Counter, network: Network, prior: float, on_iteration: Callable[[], object]
) -> tuple[Fit, list[Floats]]:
    """Run EM from one start. Without gaps its first step is already the answer."""
    counts, log_likelihood = counter.expect(network)
    objectives, converged = [log_likelihood + _log_prior(network, prior)], False
    while not converged and len(objectives) <= MOST_ITERATIONS:
        network = _with_tables(network, [table + prior for table in counts])
        counts, log_likelihood = counter.expect(network)
        objectives.append(log_likelihood + _log_prior(network, prior))
        gain = objectives[-1] - objectives[-2]
        converged = not counter.inferred or gain < _TOLERANCE * counter.n_cases
        on_iteration()
    return Fit(network, log_likelihood, objectives, converged), counts


def _available_counts(graph: Network, cases: Ints) -> list[Floats]:
    """Count each family in the cases that observe all of it."""
    states = np.ascontiguousarray(cases.T)
    seen, counts = states != UNOBSERVED, []
    for scope, table in graph.factors:
        cells = cell_numbers(states, scope, table.shape)[seen[list(scope)].all(axis=0)]
        counts.append(np.bincount(cells, minlength=table.size).reshape(table.shape).astype(float))
    return counts


def _with_tables(graph: Network, weights: Sequence[Floats]) -> Network:
    """Normalise each row. A row with no weight at all is uniform."""
    factors = []
    for (scope, _), table in zip(graph.factors, weights, strict=True):
        table = table + ~table.any(axis=-1, keepdims=True)
        factors.append(Factor(scope, table / table.sum(axis=-1, keepdims=True)))
    return replace(graph, factors=tuple(factors))


def _weighted_logs(counts: Floats, table: Floats) -> float:
    return float(counts[counts > 0] @ np.log(table[counts > 0]))


def _log_prior(network: Network, prior: float) -> float:
    return prior and prior * sum(float(np.log(table).sum()) for _, table in network.factors)


def _mention_empty_rows(graph: Network, counts: Sequence[Floats]) -> None:
    empty = [int(np.count_nonzero(~table.any(axis=-1))) for table in counts]
    if names := [variable.name for variable, n in zip(graph.variables, empty, strict=True) if n]:
        log.info(
            f"Left uniform, for lack of any case with those parents' states: "
            f"{counted(sum(empty), 'row')} of {listed(names)}."
        )
