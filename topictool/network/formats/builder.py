"""Turns what a reader finds into a Network, checking all that the formats have in common."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from math import prod
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Bools, Floats
from topictool.core.errors import InputError, counted, listed
from topictool.network.formats.source import Place, Source, excerpt
from topictool.network.model import Factor, Network, Variable

MOST_NUMBERS = 100_000_000
MOST_AXES = 60
MOST_STATES = 1_000_000
ROUNDING = 1e-5  # rows this near to 1 pass without a word
COARSE_ROUNDING = 1.001e-3  # three times 0.333 passes with a notice

log = logging.getLogger(__name__)


class Family(NamedTuple):
    """A node and its parents, in the order of its table's axes: (*parents, child)."""

    scope: tuple[int, ...]
    variables: tuple[Variable, ...]
    shape: tuple[int, ...]
    place: Place

    @property
    def row_count(self) -> int:
        return prod(self.shape[:-1])

    def row_name(self, row: int) -> str:
        if len(self.scope) == 1:
            return "the table"
        states = zip(self.variables, np.unravel_index(row, self.shape[:-1]), strict=False)
        return "the row for " + listed(f"{parent.name}={parent.states[i]}" for parent, i in states)

    def certain_rows(self, states: Sequence[str]) -> Floats:
        """The table of a node whose state is a function of its parents'."""
        if len(states) != self.row_count:
            raise self.place.error(
                f"{counted(len(states), 'resulting state')} for "
                f"{counted(self.row_count, 'combination')} of parents; give one for each."
            )
        index = {name: state_index(self.variables[-1], name, self.place) for name in set(states)}
        table = np.zeros((len(states), self.shape[-1]))
        table[np.arange(len(states)), list(map(index.__getitem__, states))] = 1
        return table


class Builder:
    """Declare every variable first, and then give each its table."""

    def __init__(self, source: Source, name: str = "") -> None:
        self.source = source
        self.name = name
        self.passed_over: set[str] = set()
        self._variables: list[Variable] = []
        self._places: list[Place] = []
        self._index: dict[str, int] = {}
        self._tables: dict[int, tuple[Family, Floats]] = {}
        self._findings: dict[int, int] = {}
        self._size = 0

    def add_variable(self, name: str, states: Iterable[str], place: Place, label: str = "") -> None:
        states, place = tuple(states), place.about(name)
        if not name:
            raise place.error("a node has no name; give it one.")
        if name in self._index:
            raise place.error("it is declared twice; rename or remove one.")
        if not states:
            raise place.error("it has no states; list them.")
        if len(set(states)) < len(states):
            raise place.error(f"the state '{_repeated(states)}' is listed twice; rename one.")
        self._index[name] = len(self._variables)
        self._variables.append(Variable(name, states, "" if label == name else label))
        self._places.append(place)

    def add_finding(self, name: str, state: str) -> None:
        """Note a saved finding. One that is not a single state does not spoil the network."""
        variable = self._index[name]
        if state in (states := self._variables[variable].states):
            self._findings[variable] = states.index(state)
        else:
            log.info(
                f"{self.source.name}: the saved finding '{excerpt(state)}' is not a state of "
                f"{name}, so it cannot be applied."
            )

    def family(self, child: str, parents: Sequence[str], place: Place) -> Family:
        place = place.about(child)
        try:
            scope = tuple(map(self._index.__getitem__, (*parents, child)))
        except KeyError as error:
            raise place.error(
                f"'{excerpt(error.args[0])}' is not a declared node; check its spelling."
            ) from None
        if child in parents:
            raise place.error(f"the arrow {child} -> {child} is a cycle; remove it.")
        if len(set(scope)) < len(scope):
            raise place.error(f"the parent {_repeated(parents)} is listed twice; remove one.")
        if scope[-1] in self._tables:
            raise place.error("it has two tables; remove one.")
        variables = tuple(map(self._variables.__getitem__, scope))
        shape = tuple([len(variable.states) for variable in variables])
        self._size += prod(shape)
        check_size(len(shape), self._size, place)
        return Family(scope, variables, shape, place)

    def add_table(self, family: Family, values: Floats, *, child_slowest: bool = False) -> None:
        """The last parent always changes quicker than the others."""
        if values.size != prod(family.shape):
            raise family.place.error(
                f"the table has {counted(values.size, 'number')} but needs "
                f"{prod(family.shape):,} ({counted(family.row_count, 'row')} of "
                f"{family.shape[-1]}); check it against the states and parents."
            )
        if child_slowest:
            values = values.reshape(family.shape[-1], -1).T.copy()
        self._tables[family.scope[-1]] = family, values.reshape(family.shape)

    def add_uniform(self, families: Sequence[Family], program: str) -> None:
        """Fill in the missing tables of a format that defines them to be uniform."""
        for family in families:
            self.add_table(family, np.full(family.shape, 1 / family.shape[-1]))
        if families:
            log.info(
                f"{self.source.name}: no table for {_node_names(families)}; "
                f"taken as uniform, as {program} does."
            )

    def build(self, rescaled_by: str = "") -> Network:
        """`rescaled_by` names the program of a format whose rows are weights, not probabilities."""
        if not self._variables:
            raise InputError(f"{self.source.name} declares no variables; give a whole network.")
        for variable, place in enumerate(self._places):
            if variable not in self._tables:
                raise place.error("it has no probability table; add one.")
        tables = [self._tables[variable] for variable in range(len(self._variables))]
        self._check_acyclic()
        self._check_rows(tables, rescaled_by)
        return Network(
            default_name(self.source) if self.name in ("", "unknown") else self.name,
            tuple(self._variables),
            tuple([Factor(family.scope, table) for family, table in tables]),
            saved_findings=self._findings,
            passed_over=tuple(sorted(self.passed_over)),
        )

    def _check_acyclic(self) -> None:
        parents = {child: family.scope[:-1] for child, (family, _) in self._tables.items()}
        try:
            TopologicalSorter(parents).prepare()
        except CycleError as error:
            cycle = error.args[1]
            arrows = " -> ".join(self._variables[variable].name for variable in cycle)
            raise self._tables[cycle[0]][0].place.error(
                f"the arrows {arrows} form a cycle; remove one of them."
            ) from None

    def _check_rows(self, tables: list[tuple[Family, Floats]], rescaled_by: str) -> None:
        rows = _Rows(tables)
        rows.refuse(~np.isfinite(rows.sums), "holds a number that is not finite; correct it.")
        rows.refuse(rows.negative, "holds a negative number; correct it.")
        errors = np.abs(rows.sums - 1)
        faulty = rows.sums == 0 if rescaled_by else errors > COARSE_ROUNDING
        rows.refuse(faulty, "sums to {sum:.6g}, not 1; correct it.")
        if not (uneven := rows.tables_with(errors > ROUNDING)):
            return
        if rescaled_by:
            for _, table in uneven:
                sums = table.sum(axis=-1, keepdims=True)
                np.divide(table, sums, out=table, where=np.abs(sums - 1) > ROUNDING)
        outcome = f"rescaled, as {rescaled_by} does" if rescaled_by else "used as written"
        log.info(
            f"{self.source.name}: rows of {_node_names([family for family, _ in uneven])} do not "
            f"sum to 1 (one sums to {rows.sums[errors.argmax()]:.6g}); they are {outcome}."
        )


class _Rows:
    """Every row of every table, so that a thousand small tables are checked in a few calls."""

    def __init__(self, tables: list[tuple[Family, Floats]]) -> None:
        self._tables = tables
        counts = [table.size // table.shape[-1] for _, table in tables]
        widths = np.repeat([table.shape[-1] for _, table in tables], counts)
        starts = widths.cumsum() - widths
        values = np.concatenate([table.ravel() for _, table in tables])
        self._first_rows = np.cumsum(counts) - counts
        with np.errstate(all="ignore"):
            self.sums: Floats = np.add.reduceat(values, starts)
        self.negative: Bools = np.logical_or.reduceat(values < 0, starts)

    def tables_with(self, marked: Bools) -> list[tuple[Family, Floats]]:
        found = np.logical_or.reduceat(marked, self._first_rows)
        return [self._tables[table] for table in np.flatnonzero(found)]

    def refuse(self, faulty: Bools, problem: str) -> None:
        if faulty.any():
            row = int(faulty.argmax())
            family, _ = self.tables_with(faulty)[0]
            name = family.row_name(row - self._first_rows[family.scope[-1]])
            raise family.place.error(f"{name} {problem.format(sum=self.sums[row])}")


def check_size(axes: int, numbers: int, place: Place) -> None:
    if axes > MOST_AXES:
        raise place.error(f"the table spans {axes:,} variables; the limit is {MOST_AXES}.")
    if numbers > MOST_NUMBERS:
        raise place.error(
            f"with this table the network has over {MOST_NUMBERS:,} numbers, which is the limit; "
            "use fewer parents or states."
        )


def numbered_states(count: int, place: Place) -> list[str]:
    """Names for states that the file only counts."""
    if count > MOST_STATES:
        raise place.error(f"it has {count:,} states; the limit is {MOST_STATES:,}.")
    return list(map(str, range(count)))


def check_state_count(declared: int, states: Sequence[str], place: Place) -> None:
    if declared != len(states):
        raise place.error(
            f"it declares {counted(declared, 'state')} but lists {len(states):,}; "
            "make the two agree."
        )


def refusal(kind: str, place: Place) -> InputError:
    return place.error(
        f"it is {kind}, and only networks of discrete chance nodes can be read; "
        "remove it or make it one."
    )


def state_index(variable: Variable, state: str, place: Place) -> int:
    if state not in variable.states:
        raise place.error(
            f"'{excerpt(state)}' is not a state of {variable.name}; "
            f"its states are {listed(variable.states)}."
        )
    return variable.states.index(state)


def default_name(source: Source) -> str:
    return PurePath(source.name).name.partition(".")[0] or "network"


def _repeated(names: Iterable[str]) -> str:
    return excerpt(Counter(names).most_common(1)[0][0])


def _node_names(families: Sequence[Family]) -> str:
    return listed(family.variables[-1].name for family in families)
