"""`fit`: the tables of a given graph, learned from a table of cases."""

import logging
from collections import defaultdict
from numbers import Real
from os import PathLike
from pathlib import Path

import numpy as np

from topictool.bn.cases import ID_COLUMNS, Rows, is_id_column
from topictool.bn.evidence import RowsLike
from topictool.bn.formats import NetworkLike, input_paths, network_writer
from topictool.bn.formats.sketch import Sketch, read_graph
from topictool.bn.learning.columns import CaseTable, Column, mention_cuts, read_table
from topictool.bn.learning.tables import fit_tables
from topictool.bn.model import UNOBSERVED, Network
from topictool.bn.names import find_variable, is_variable
from topictool.core.arrays import Ints
from topictool.core.errors import InputError, UsageError, counted, listed, located, whole

log = logging.getLogger(__name__)


def fit(
    graph: NetworkLike,
    cases: RowsLike,
    output: PathLike[str] | str | None = None,
    *,
    prior: float | None = None,
    weights: str | None = None,
    bins: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Network:
    """The graph with tables learned from the cases, which is also written to any `output`.

    `graph` is a network or a file of arrows, whose states are then taken from the cases, with
    numbers cut into `bins` intervals. `prior` is a Dirichlet count to add to every cell; without
    it, rows with few cases lean towards the variable's overall shares. `weights` names a column.
    """
    if prior is not None and not (isinstance(prior, Real) and 0 <= float(prior) <= 1e12):
        raise UsageError(f"`prior` must be a number from 0 to 1e+12, not {prior!r}.")
    seed, inputs = whole("seed", seed, least=0), input_paths(graph, cases)
    bins = None if bins is None else whole("bins", bins, 2, 100)
    write = network_writer(Path(output), inputs=inputs) if output else None
    shape = graph if isinstance(graph, Network) else read_graph(graph)
    named = shape.network(defaultdict(lambda: [""])) if isinstance(shape, Sketch) else shape
    names = [text for each in named.variables for text in (each.name, each.label) if text]
    table = read_table(Rows(cases), [*names, *ID_COLUMNS], weights)
    network, states = _training_cases(table, shape, _columns_by_variable(table, named), bins)
    result = fit_tables(network, states, table.weights, prior=prior, seed=seed, threads=threads)
    if result.hidden:
        log.info(f"Never observed, so learned as hidden: {listed(network.names(result.hidden))}.")
    if empty := result.empty_rows:
        rows = f"{counted(sum(empty.values()), 'row')} of {listed(network.names(empty))}"
        how = "Given the overall shares" if prior is None else "Left uniform"
        log.info(f"{how}, for lack of any case with those parents' states: {rows}.")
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


def _columns_by_variable(table: CaseTable, network: Network) -> dict[int, list[Column]]:
    """A variable may be spelt in several ways."""
    columns, unused = defaultdict(list), []
    for name, column in table.columns.items():
        if is_variable(network, name):
            with located(f"{table.name}, column '{name}'"):
                columns[find_variable(network, name)].append(column)
        elif not is_id_column(network, name):
            unused.append(name)
    lacking = network.names(v for v in range(len(network.variables)) if v not in columns)
    if unused and lacking:  # one may be the other, misspelt
        raise InputError(
            f"{table.name}: there is no column for {listed(lacking)}, and no variable for"
            f" {listed(unused)}; correct the names, or remove the columns that are not needed."
        )
    if unused:
        log.info(f"Columns not in the graph, and so not used: {listed(unused)}.")
    return columns


def _training_cases(
    table: CaseTable, graph: Network | Sketch, columns: dict[int, list[Column]], bins: int | None
) -> tuple[Network, Ints]:
    """The graph with all its states, and the cases as states (cases, variables)."""
    network = graph if isinstance(graph, Network) else _with_states(graph, table, columns, bins)
    cases = np.full((len(network.variables), len(table.weights)), UNOBSERVED, np.int32)
    for variable, own in columns.items():
        for column in own:
            found, merged = column.states_of(network, variable), cases[variable]
            if ((found != merged) & (found != UNOBSERVED) & (merged != UNOBSERVED)).any():
                raise InputError(
                    f"{table.name}: the columns {' and '.join(each.name for each in own)} are one"
                    " variable but disagree; keep one."
                )
            np.maximum(merged, found, out=merged)
    if (cases == UNOBSERVED).all():
        raise InputError(
            f"{table.name} has only empty cells for these variables; give observed cases."
        )
    return network, cases.T


def _with_states(
    sketch: Sketch, table: CaseTable, columns: dict[int, list[Column]], bins: int | None
) -> Network:
    found, cut = {}, {}
    for variable, name in enumerate(sketch.places):
        if name in sketch.states:
            continue
        own = [column for column in columns.get(variable, ()) if column.n_different]
        if not own:
            raise InputError(
                f"{table.name}: no case gives {name}; add its column or, if it is hidden, list its"
                f" states in the graph, as in '{name}: no, yes'."
            )
        if own[0].is_measured:
            cut[name] = own[0].cut_states(table.weights, bins)[0]
        else:
            found[name] = own[0].found_states()[0]
    if found:
        lists = (f"{name} ({listed(each.states, most=6)})" for name, each in found.items())
        log.info(f"States taken from the cases: {listed(lists)}.")
    mention_cuts(list(cut.values()))
    return sketch.network({name: each.states for name, each in (found | cut).items()})
