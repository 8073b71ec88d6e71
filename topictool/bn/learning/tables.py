"""A graph's tables learned from cases: by counting, and by EM where cells are missing."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from topictool.bn.exact.junction_tree import answer_findings, plan_cases
from topictool.bn.model import HIDDEN, UNOBSERVED, Factor, Network, cell_numbers
from topictool.core.arrays import Floats, Ints
from topictool.core.errors import InputError
from topictool.core.machine import Workers, one_blas_thread
from topictool.core.progress import progress

MOST_ITERATIONS = 1000
_TOLERANCE = 1e-7  # the gain in nats a case at which EM has converged
_STARTS = 5  # when a variable is never observed, and so local optima are common
_CLEAR_GAIN = 0.1  # nats by which a later start must win, to be more than states swapped
_ENTRIES_PER_CHUNK = 2**22
_STRENGTHS = 2.0 ** np.arange(-2, 11)  # of a row's prior, in cases


class Fit(NamedTuple):
    network: Network
    log_likelihood: float
    objectives: list[float]  # at the start and after each step of EM
    converged: bool
    hidden: list[int]
    empty_rows: dict[int, int]  # how many of a variable's rows no case reaches


def fit_tables(
    graph: Network,
    cases: Ints,
    weights: Floats | None = None,
    *,
    prior: float | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Fit:
    """`cases` is (cases, variables), with UNOBSERVED for cells that are missing at random.

    Each row of a table is its counts plus the prior's, normalised. So EM climbs the log likelihood
    plus the prior's counts times the logs of their entries. The tables of `graph` matter only as
    the first start for variables that are never observed, whose states so keep their meaning.
    """
    if not graph.directed:
        raise InputError("Only a directed network's tables can be learned; this one has no arrows.")
    rng = np.random.default_rng(seed)
    with one_blas_thread(), Workers(threads) as workers, progress("Fitting", "steps") as advance:
        counter = _Counter(
            graph, cases, np.ones(len(cases)) if weights is None else weights, workers
        )
        priors = counter.priors(prior)
        best = _climb(counter, counter.start(rng, 0.9), priors, advance)
        for _ in range(_STARTS - 1 if counter.hidden else 0):
            other = _climb(counter, counter.start(rng, 0.0), priors, advance)
            if other.objectives[-1] > best.objectives[-1] + _CLEAR_GAIN:
                best = other
    remarks = {key: numbers for key, numbers in graph.remarks.items() if key[0] != HIDDEN}
    remarks |= {(HIDDEN, variable): (1.0,) for variable in counter.hidden}
    return best._replace(network=replace(best.network, remarks=remarks))


def counted_tables(graph: Network, cases: Ints, weights: Floats) -> Network:
    """The same for cases that have no gap, without the likelihood."""
    counts = _available_counts(graph, cases, weights)
    return _with_tables(graph, [table + _suited_prior(table) for table in counts])


class _Counter:
    """Expected counts. Complete cases are counted once, and each distinct other is inferred."""

    def __init__(self, graph: Network, cases: Ints, weights: Floats, workers: Workers) -> None:
        self._graph, self._workers, self.n_cases = graph, workers, float(weights.sum())
        missing = (cases == UNOBSERVED) | (weights == 0)[:, None]
        complete = ~missing.any(axis=1)
        gapped = ~complete & (weights > 0)
        self._complete_counts = _available_counts(graph, cases[complete], weights[complete])
        self._partial_counts = _available_counts(graph, cases[gapped], weights[gapped])
        self.hidden: list[int] = np.flatnonzero(missing.all(axis=0)).tolist()
        self._observed: list[int] = np.flatnonzero(~missing.all(axis=0)).tolist()
        partial = cases[gapped][:, self._observed].astype(np.int64)
        self._patterns, owners = np.unique(partial, axis=0, return_inverse=True)
        self._repeats = np.bincount(owners.ravel(), weights[gapped])
        has_gaps = missing[gapped].any(axis=0)
        self.inferred = [i for i, f in enumerate(graph.factors) if has_gaps[list(f.scope)].any()]

    def priors(self, prior: float | None) -> list[Floats]:
        """The counts to add to each row of each table."""
        return [
            _suited_prior(whole + partial) if prior is None else np.full(whole.shape[-1], prior)
            for whole, partial in zip(self._complete_counts, self._partial_counts, strict=True)
        ]

    def start(self, rng: np.random.Generator, trust: float) -> Network:
        """Smoothed counts; beside a hidden variable, noise and a share `trust` of the old table."""
        tables = []
        for (scope, old), complete, partial in zip(
            self._graph.factors, self._complete_counts, self._partial_counts, strict=True
        ):
            if set(scope).isdisjoint(self.hidden):
                tables.append(complete + partial + 1)
            else:
                noise = rng.dirichlet(np.ones(old.shape[-1]), old.shape[:-1])
                tables.append(trust * old + (1 - trust) * noise)
        return _with_tables(self._graph, tables)

    def expect(self, network: Network) -> tuple[list[Floats], float]:
        """The expected counts and the log likelihood under this network."""
        pairs = list(zip(network.factors, self._complete_counts, self._partial_counts, strict=True))
        counts = [complete + partial for _, complete, partial in pairs]
        log_likelihood = sum(
            _weighted_logs(complete, factor.table) for factor, complete, _ in pairs
        )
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
            counts[variable] = self._complete_counts[variable].copy()
        for logs, totals in self._workers.map(chunk_totals, range(0, len(self._repeats), size)):
            log_likelihood += logs
            for variable, total in zip(self.inferred, totals, strict=True):
                counts[variable] += total
        return counts, log_likelihood


def _climb(
    counter: _Counter, network: Network, priors: list[Floats], advance: Callable[[], object]
) -> Fit:
    """Run EM from one start. Without gaps its first step is already the answer."""
    counts, log_likelihood = counter.expect(network)
    objectives, converged = [log_likelihood + _log_prior(network, priors)], False
    while not converged and len(objectives) <= MOST_ITERATIONS:
        network = _with_tables(network, list(map(np.add, counts, priors, strict=True)))
        counts, log_likelihood = counter.expect(network)
        objectives.append(log_likelihood + _log_prior(network, priors))
        gain = objectives[-1] - objectives[-2]
        converged = not counter.inferred or gain < _TOLERANCE * counter.n_cases
        advance()
    empty = (int(np.count_nonzero(~table.any(axis=-1))) for table in counts)
    empty_rows = {variable: count for variable, count in enumerate(empty) if count}
    return Fit(network, log_likelihood, objectives, converged, counter.hidden, empty_rows)


def _suited_prior(counts: Floats) -> Floats:
    """The child's overall shares, with the strength that makes the rows most likely."""
    rows = counts.reshape(-1, counts.shape[-1])
    rows = rows[rows.any(axis=1)]
    if counts.ndim == 1 or not len(rows):
        return np.ones(counts.shape[-1])
    from scipy.special import gammaln

    shares = (rows.sum(axis=0) + 1) / (rows.sum() + counts.shape[-1])
    cells, totals = rows[rows > 0], rows.sum(axis=1)
    own_shares = np.broadcast_to(shares, rows.shape)[rows > 0]

    def likelihood(strength: float) -> float:
        of_cells = gammaln(cells + strength * own_shares) - gammaln(strength * own_shares)
        return float(of_cells.sum() - (gammaln(totals + strength) - gammaln(strength)).sum())

    return np.asarray(shares * max(_STRENGTHS, key=likelihood))


def _available_counts(graph: Network, cases: Ints, weights: Floats) -> list[Floats]:
    """Count each family in the cases that observe all of it."""
    states = np.ascontiguousarray(cases.T)
    seen, counts = states != UNOBSERVED, []
    for scope, table in graph.factors:
        is_whole = seen[list(scope)].all(axis=0)
        cells = cell_numbers(states, scope, table.shape)[is_whole]
        found = np.bincount(cells, weights[is_whole], table.size)
        counts.append(found.reshape(table.shape).astype(float))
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


def _log_prior(network: Network, priors: Sequence[Floats]) -> float:
    pairs = zip(network.factors, priors, strict=True)
    return sum(float((prior * np.log(table)).sum()) for (_, table), prior in pairs if prior.any())
