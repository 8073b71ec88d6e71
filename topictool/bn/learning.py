"""`fit`: a network's tables learned from cases, by counting, and by EM where cells are missing."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from topictool.bn.cases import MISSING, CaseReader, Rows, state_in_cell
from topictool.bn.evidence import RowsLike
from topictool.bn.exact.junction_tree import answer_findings, plan_cases
from topictool.bn.formats import NetworkLike, input_paths, network_writer
from topictool.bn.formats.sketch import Sketch, read_graph
from topictool.bn.model import UNOBSERVED, Factor, Network, cell_numbers
from topictool.core.arrays import Floats, Ints
from topictool.core.errors import InputError, UsageError, counted, listed, located, whole
from topictool.core.escaping import unguarded
from topictool.core.machine import Workers, one_blas_thread
from topictool.core.progress import progress

MOST_FOUND_STATES = 200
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


def fit(
    graph: NetworkLike,
    cases: RowsLike,
    output: PathLike[str] | str | None = None,
    *,
    prior: float = 1.0,
    seed: int = 0,
    threads: int | None = None,
) -> Network:
    """The graph with tables learned from the cases, which is also written to any `output`.

    `graph` is a network or a file of arrows, whose states are then taken from the cases. `prior`
    is a Dirichlet count that is added to every cell.
    """
    if not (isinstance(prior, Real) and 0 <= float(prior) <= 1e12):
        raise UsageError(f"`prior` must be a number from 0 to 1e+12, not {prior!r}.")
    seed, inputs = whole("seed", seed, least=0), input_paths(graph, cases)
    write = network_writer(Path(output), inputs=inputs) if output else None
    shape = graph if isinstance(graph, Network) else read_graph(graph)
    network, states = training_cases(Rows(cases), shape)
    result = fit_tables(network, states, prior=prior, seed=seed, threads=threads)
    if write:
        write(result.network)
    summary = f"Fitted {counted(states.shape[1], 'table')} to {counted(len(states), 'case')}"
    if gaps := int((states == UNOBSERVED).sum()):
        steps = counted(len(result.objectives) - 1, "step")
        summary += f" with {counted(gaps, 'missing cell')}, in {steps} of EM"
    log.info(f"{summary}; the log likelihood is {result.log_likelihood:,.2f}.")
    if not result.converged:
        log.info("EM was still climbing at its limit, so the tables are not yet the most probable.")
    return result.network


def fit_tables(
    graph: Network, cases: Ints, *, prior: float = 1.0, seed: int = 0, threads: int | None = None
) -> Fit:
    """`cases` is (cases, variables), with UNOBSERVED for cells that are missing at random.

    Each row of a table is its counts plus `prior`, normalised. So EM climbs the log likelihood plus
    `prior` times the sum of the logs of all entries. The tables of `graph` matter only as the first
    start for variables that are never observed, whose states so keep their meaning.
    """
    if not graph.directed:
        raise InputError("Only a directed network's tables can be learned; this one has no arrows.")
    rng = np.random.default_rng(seed)
    with one_blas_thread(), Workers(threads) as workers, progress("Fitting", "steps") as advance:
        counter = _Counter(graph, cases, workers)
        if counter.hidden:
            log.info(
                f"Never observed, so learned as hidden: {listed(graph.names(counter.hidden))}."
            )
        best, counts = _climb(counter, counter.start(rng, 0.9), prior, advance)
        for _ in range(_STARTS - 1 if counter.hidden else 0):
            other, other_counts = _climb(counter, counter.start(rng, 0.0), prior, advance)
            if other.objectives[-1] > best.objectives[-1] + _CLEAR_GAIN:
                best, counts = other, other_counts
    _mention_empty_rows(graph, counts)
    return best


class _Counter:
    """Expected counts. Complete cases are counted once, and each distinct other is inferred."""

    def __init__(self, graph: Network, cases: Ints, workers: Workers) -> None:
        self._graph, self._workers, self.n_cases = graph, workers, len(cases)
        missing = cases == UNOBSERVED
        complete = ~missing.any(axis=1)
        self._complete_counts = _available_counts(graph, cases[complete])
        self._partial_counts = _available_counts(graph, cases[~complete])
        self.hidden: list[int] = np.flatnonzero(missing.all(axis=0)).tolist()
        self._observed: list[int] = np.flatnonzero(~missing.all(axis=0)).tolist()
        partial = cases[~complete][:, self._observed].astype(np.int64)
        self._patterns, self._repeats = np.unique(partial, axis=0, return_counts=True)
        has_gaps = missing.any(axis=0)
        self.inferred = [i for i, f in enumerate(graph.factors) if has_gaps[list(f.scope)].any()]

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
    counter: _Counter, network: Network, prior: float, advance: Callable[[], object]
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
        advance()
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


def training_cases(rows: Rows, graph: Network | Sketch) -> tuple[Network, Ints]:
    """The graph with all its states, and the cases as states (cases, variables)."""
    network = graph.network(defaultdict(lambda: [""])) if isinstance(graph, Sketch) else graph
    texts: dict[int, dict[str, int]] = {}  # numbered as they are met, where no states are listed
    if isinstance(graph, Sketch):
        texts = {v: {} for v, name in enumerate(graph.places) if name not in graph.states}

    def state_of(variable: int, cell: str) -> int:
        if variable not in texts:
            return state_in_cell(network, variable, cell)
        text, met = unguarded(cell.strip()), texts[variable]
        return UNOBSERVED if text.lower() in MISSING else met.setdefault(text, len(met))

    reader, parts = CaseReader(rows, network, for_training=True, state_of=state_of), []
    for ids, observed, states in reader:
        parts.append(np.full((len(network.variables), len(ids)), UNOBSERVED, np.int32))
        parts[-1][list(observed)] = states.T
    with located(rows.name):
        if not parts:
            raise InputError("it holds no cases; give a header of variables, then a row a case.")
        _check_columns(reader, network)
        names = network.names(texts)
        found = {n: _found_states(n, met) for n, met in zip(names, texts.values(), strict=True)}
    cases = np.hstack(parts)
    if isinstance(graph, Sketch) and found:
        lists = (f"{name} ({listed(states, most=6)})" for name, states in found.items())
        log.info(f"States taken from the cases: {listed(lists)}.")
        network = graph.network(found)
        for variable, met in texts.items():
            in_order = [*map(network.variables[variable].states.index, met), UNOBSERVED]
            cases[variable] = np.array(in_order)[cases[variable]]
    if (cases == UNOBSERVED).all():
        raise InputError(
            f"{rows.name} has only empty cells for these variables; give observed cases."
        )
    return network, cases.T


def _check_columns(reader: CaseReader, network: Network) -> None:
    lacking = network.names(v for v in range(len(network.variables)) if v not in reader.columns)
    if (unused := listed(reader.unused)) and lacking:  # one may be the other, misspelt
        raise InputError(
            f"there is no column for {listed(lacking)}, and no variable for {unused}; "
            "correct the names, or remove the columns that are not needed."
        )
    if unused:
        log.info(f"Columns not in the graph, and so not used: {unused}.")


def _found_states(name: str, texts: Collection[str]) -> Sequence[str]:
    cure = f"list its states in the graph, as in '{name}: no, yes'"
    if not texts:
        raise InputError(f"no case gives {name}; add its column or, if it is hidden, {cure}.")
    if len(texts) > MOST_FOUND_STATES:
        raise InputError(
            f"{name} has {len(texts):,} different values and the limit is {MOST_FOUND_STATES}; "
            "group them into a few ranges or kinds."
        )
    spellings: dict[tuple[float, str], str] = {}
    for text in sorted(texts):
        if (first := spellings.setdefault(_sort_key(text), text)) != text:
            raise InputError(
                f"{name} has both '{first}' and '{text}'; spell them alike, or {cure}."
            )
    return [spellings[key] for key in sorted(spellings)]


def _sort_key(text: str) -> tuple[float, str]:
    """Numbers by value, and then words."""
    return (float(text), "") if re.fullmatch(r"-?\d+(\.\d*)?", text) else (np.inf, text.casefold())
