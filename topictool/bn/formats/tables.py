"""A node's table: its shape, its layouts, and whether its rows are probabilities."""

import logging
from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from topictool.bn.formats.source import Place, excerpt
from topictool.bn.model import Variable
from topictool.core.arrays import Bools, Floats
from topictool.core.errors import counted, listed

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

    def check_count(self, values: Floats) -> None:
        if values.size != prod(self.shape):
            raise self.place.error(
                f"the table has {counted(values.size, 'number')} but needs "
                f"{prod(self.shape):,} ({counted(self.row_count, 'row')} of "
                f"{self.shape[-1]}); check it against the states and parents."
            )

    def from_child_slowest(self, values: Floats) -> Floats:
        """The rows of a table that lists every number for the child's first state first."""
        self.check_count(values)
        return values.reshape(self.shape[-1], -1).T.copy()

    def uniform_rows(self) -> Floats:
        return np.full(self.shape, 1 / self.shape[-1])

    def certain_rows(self, states: Sequence[str]) -> Floats:
        """The table of a node whose state is a function of its parents'."""
        if len(states) != self.row_count:
            raise self.place.error(
                f"{counted(len(states), 'resulting state')} for "
                f"{counted(self.row_count, 'combination')} of parents; give one for each."
            )
        index = {name: _state_index(self.variables[-1], name, self.place) for name in set(states)}
        table = np.zeros((len(states), self.shape[-1]))
        table[np.arange(len(states)), list(map(index.__getitem__, states))] = 1
        return table


def check_rows(tables: list[tuple[Family, Floats]], file_name: str, rescaled_by: str) -> None:
    """Refuse rows that are not probabilities, or rescale them in place if the format says so."""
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
        f"{file_name}: rows of {node_names([family for family, _ in uneven])} do not "
        f"sum to 1 (one sums to {rows.sums[errors.argmax()]:.6g}); they are {outcome}."
    )


def node_names(families: Sequence[Family]) -> str:
    return listed(family.variables[-1].name for family in families)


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


def _state_index(variable: Variable, state: str, place: Place) -> int:
    if state not in variable.states:
        raise place.error(
            f"'{excerpt(state)}' is not a state of {variable.name}; "
            f"its states are {listed(variable.states)}."
        )
    return variable.states.index(state)
