"""`learn`: a network's graph and tables from a table of cases, and how far they can be trusted."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from os import PathLike
from pathlib import Path

import numpy as np

from topictool.bn.cases import ID_COLUMNS, Rows
from topictool.bn.causes import Arrow, marked_unoriented, unoriented_arrows
from topictool.bn.evidence import Names, RowsLike, as_names
from topictool.bn.formats import input_paths, network_writer
from topictool.bn.formats.sketch import typed_arrows
from topictool.bn.learning.columns import (
    MOST_FOUND_STATES,
    CaseTable,
    Column,
    mention_cuts,
    read_table,
)
from topictool.bn.learning.families import MOST_PARENTS
from topictool.bn.learning.learner import Learner, held_out
from topictool.bn.learning.scores import MOST_CELLS
from topictool.bn.learning.search import Rules
from topictool.bn.model import STRENGTHS, UNORIENTED, Network, Variable
from topictool.bn.names import find_variable
from topictool.bn.scorecard import Scorecard
from topictool.core.arrays import Bools, Floats, Ints
from topictool.core.errors import InputError, counted, listed, located, whole
from topictool.core.machine import Workers
from topictool.core.progress import progress
from topictool.core.table import Table

MOST_VARIABLES = 5000

_ID_NAME = re.compile(r"(?i:(?:.*[\W_])?(?:id|idnum|mrn|uuid))|.*[a-z]I[Dd]")
_NUMBERING_NAME = re.compile(r"(?i)(?:id|key|no|nr|number|#)\.?$")
_FEWEST_TO_TELL = 10  # different values, from which an identifier is known by its values

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class Learned(Network):
    """A network like any other. With `folds`, `validation` has the rows of `evaluate`."""

    validation: Table | None = None

    @property
    def arrows(self) -> Table:
        """`from`, `to`, whether the cases `oriented` it, and with `bootstrap` its `strength`."""
        unoriented, rows = set(marked_unoriented(self)), []
        for child in range(len(self.variables)):
            strengths = self.remark(STRENGTHS, child)
            for at, parent in enumerate(self.parents(child)):
                is_oriented = "no" if (parent, child) in unoriented else "yes"
                rows.append((*self.names([parent, child]), is_oriented, *strengths[at : at + 1]))
        header = ["from", "to", "oriented", "strength"][: len(rows[0]) if rows else 3]
        return Table(header, rows, bars=header[3:])


def learn(
    cases: RowsLike,
    output: PathLike[str] | str | None = None,
    *,
    require: Names = (),
    forbid: Names = (),
    target: str | None = None,
    folds: int | None = None,
    bootstrap: int | None = None,
    ignore: Names = (),
    weights: str | None = None,
    bins: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Learned:
    """The network that the cases support best, which is also written to any `output`.

    `require` and `forbid` are arrows such as "A -> B", where * stands for every other variable.
    """
    rng = np.random.default_rng(whole("seed", seed, least=0))
    folds = None if folds is None else whole("folds", folds, 2, 100)
    bootstrap = None if bootstrap is None else whole("bootstrap", bootstrap, 2, 10_000)
    bins = None if bins is None else whole("bins", bins, 2, 100)
    write = network_writer(Path(output), inputs=input_paths(cases)) if output else None
    table = read_table(Rows(cases), [*ID_COLUMNS, *filter(None, [target, weights])], weights)
    columns = _usable_columns(table, ignore)
    variables, states = _coded(columns, table.weights, bins)
    mention_cuts([v for v, column in zip(variables, columns, strict=True) if column.is_measured])
    named = Network("", variables, ())
    rules = _rules(named, require, forbid)
    with located("`target`"):
        aim = None if target is None else find_variable(named, str(target))
    start = learner = Learner(variables, states, rules, rng, threads)
    if aim is not None:
        kind, learner = start.suited_to(aim, table.weights)
        log.info(f"For predicting {variables[aim].name}, {kind} did best on held-out cases.")
    network = learner.network(table.weights)
    unoriented = _unoriented(network, rules, is_causal=learner.rules is rules)
    remarks: dict[tuple[str, int], tuple[float, ...]] = {}
    if bootstrap:
        strengths, unsteady = _resampled(learner, network, table.weights, bootstrap, rules)
        unoriented |= unsteady
        remarks |= _by_child(network, STRENGTHS, strengths)
    remarks |= _by_child(network, UNORIENTED, dict.fromkeys(unoriented, 1.0))
    validation = _validated(start, columns, table.weights, bins, aim, folds) if folds else None
    result = Learned("learned", variables, network.factors, remarks=remarks, validation=validation)
    if write:
        write(result)
    _sum_up(result, states)
    return result


def _usable_columns(table: CaseTable, ignore: Names) -> list[Column]:
    columns = list(table.columns.values())
    headings = Network("", tuple(Variable(name, ()) for name in table.columns), ())
    with located("`ignore`"):
        ignored = {find_variable(headings, name) for name in as_names(ignore)}
    reasons: dict[str, list[str]] = {}
    usable = []
    for column in (column for at, column in enumerate(columns) if at not in ignored):
        if reason := _why_unusable(column, len(table.weights)):
            reasons.setdefault(reason, []).append(column.name)
        else:
            usable.append(column)
    for reason, names in reasons.items():
        log.info(f"Left out, as {reason}: {listed(names)}.")
    if not 2 <= len(usable) <= MOST_VARIABLES:
        raise InputError(
            f"{table.name} has {counted(len(usable), 'usable column')}, and a network takes from 2"
            f" to {MOST_VARIABLES:,}; give a header of variables, then a row a case."
        )
    return usable


def _why_unusable(column: Column, n_cases: int) -> str | None:
    count = column.n_different
    if count < 2:
        return "they have one value or none"
    is_varied = count > min(max(n_cases / 2, _FEWEST_TO_TELL), MOST_FOUND_STATES)
    is_plain_id = column.name.lower() in ID_COLUMNS and count > min(n_cases / 2, _FEWEST_TO_TELL)
    if is_plain_id or (is_varied and _ID_NAME.fullmatch(column.name)):
        return "they identify cases"
    if not column.is_measured:
        return "they identify cases, or are dates or free text" if is_varied else None
    numbers = column.numbers()
    steps = np.diff(np.sort(numbers))
    are_distinct = (numbers % 1 == 0).all() and steps.all()
    are_serial = (steps == 1).all() or (np.diff(numbers) > 0).all()
    is_id = are_distinct and (are_serial or _NUMBERING_NAME.search(column.name))
    return "they identify cases" if is_id else None


def _coded(
    columns: Sequence[Column], weights: Floats, bins: int | None
) -> tuple[tuple[Variable, ...], Ints]:
    coded = [
        column.cut_states(weights, bins) if column.is_measured else column.found_states()
        for column in columns
    ]
    return tuple(variable for variable, _ in coded), np.array([states for _, states in coded])


def _rules(named: Network, require: Names, forbid: Names) -> Rules:
    required, forbidden = _arrows(named, require, "`require`"), _arrows(named, forbid, "`forbid`")
    for arrow in np.argwhere(required & forbidden)[:1]:
        raise InputError(f"{' -> '.join(named.names(arrow))} is both required and forbidden.")
    parents = {child: np.flatnonzero(own).tolist() for child, own in enumerate(required.T)}
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        cycle = " -> ".join(named.names(error.args[1]))
        raise InputError(f"The required arrows {cycle} form a cycle; remove one.") from None
    for child, own in parents.items():
        cells = np.prod([named.state_counts[v] for v in (child, *own)], dtype=float)
        if len(own) >= MOST_PARENTS or cells > MOST_CELLS:
            raise InputError(
                f"The required parents of {named.variables[child].name} make a table too large"
                f" to learn; require under {MOST_PARENTS}, with at most {MOST_CELLS:,} cells."
            )
    return Rules(required, forbidden)


def _arrows(named: Network, given: Names, parameter: str) -> Bools:
    n = len(named.variables)
    arrows = np.zeros((n, n), np.bool_)
    for text in as_names(given):
        for ends in typed_arrows(text, parameter):
            with located(parameter):
                arrows[*(slice(n) if end == "*" else find_variable(named, end) for end in ends)] = 1
    return arrows & ~np.eye(n, dtype=np.bool_)


def _arrows_of(network: Network) -> Iterator[Arrow]:
    return ((parent, child) for (*parents, child), _ in network.factors for parent in parents)


def _unoriented(network: Network, rules: Rules, *, is_causal: bool) -> set[Arrow]:
    """Arrows that only serve to predict have no direction but what the user gave."""
    arrows = set(_arrows_of(network))
    known = {arrow for arrow in arrows if rules.required[arrow] or rules.forbidden[arrow[::-1]]}
    parents = [scope[:-1] for scope, _ in network.factors]
    return unoriented_arrows(parents, known) if is_causal else arrows - known


def _resampled(
    learner: Learner, network: Network, weights: Floats, count: int, given: Rules
) -> tuple[dict[Arrow, float], set[Arrow]]:
    """Each arrow's strength, and the arrows that most of their resamples do not orient alike."""
    are_counts = bool((weights % 1 == 0).all())

    def resample(rng: np.random.Generator) -> tuple[set[Arrow], set[Arrow]]:
        shares = weights / weights.sum() if are_counts else np.full(len(weights), 1 / len(weights))
        drawn = rng.multinomial(int(weights.sum()) if are_counts else len(weights), shares)
        own = replace(learner, rng=rng, threads=1)
        graph = own.arrows(drawn.astype(np.float64) if are_counts else weights * drawn)
        return set(_arrows_of(graph)), _unoriented(graph, given, is_causal=True)

    joined, oriented = Counter[Arrow](), Counter[Arrow]()
    with Workers(learner.threads) as workers, progress("Resampling", "graphs", count) as advance:
        for arrows, unoriented in workers.map(resample, learner.rng.spawn(count)):
            joined.update([*arrows, *(arrow[::-1] for arrow in arrows)])
            oriented.update(arrows - unoriented)
            advance()
    strengths = {arrow: round(joined[arrow] / count, 4) for arrow in _arrows_of(network)}
    return strengths, {arrow for arrow in strengths if 2 * oriented[arrow] < joined[arrow]}


def _by_child(
    network: Network, kind: str, numbers: dict[Arrow, float]
) -> dict[tuple[str, int], tuple[float, ...]]:
    return {
        (kind, child): tuple(numbers.get((parent, child), 0.0) for parent in network.parents(child))
        for _, child in numbers
    }


def _validated(
    start: Learner,
    columns: Sequence[Column],
    weights: Floats,
    bins: int | None,
    target: int | None,
    folds: int,
) -> Table:
    """Each fold makes its own cuts and choices. Only the target's cuts are shared."""
    if max(np.count_nonzero(weights), weights.sum()) < 2 * folds:
        raise InputError(f"There are too few cases for {folds} `folds`; give fewer folds.")
    card, strata = Scorecard(target), start.states[target or 0] * (target is not None)
    with progress("Validating", "folds", folds) as advance:
        for held in held_out(weights, strata, folds, start.rng):
            variables, states = _coded(columns, weights - held, bins)
            learner = replace(start, variables=variables, states=states)
            if target is not None:
                states[target] = start.states[target]
                own = (*variables[:target], start.variables[target], *variables[target + 1 :])
                _, learner = replace(learner, variables=own).suited_to(target, weights - held)
            card.add(learner.network(weights - held), states.T, held)
            advance()
    scores = card.measures()
    shown = ("log_likelihood",) if target is None else ("accuracy", "auc", "brier")
    log.info(f"Over {folds} folds: {', '.join(f'{name} {scores[name]:.4f}' for name in shown)}.")
    return card.table()


def _sum_up(network: Network, states: Ints) -> None:
    arrows, cases = counted(len([*_arrows_of(network)]), "arrow"), counted(states.shape[1], "case")
    gaps = int((states < 0).sum())
    cases += f" with {counted(gaps, 'missing cell')}" * bool(gaps)
    log.info(f"Learned {arrows} among {len(states):,} variables from {cases}.")
    if pairs := [" - ".join(network.names(arrow)) for arrow in marked_unoriented(network)]:
        log.info(f"The cases cannot orient {counted(len(pairs), 'arrow')}: {listed(pairs, 6)}.")
