"""A node's table: its shape, its layouts, its labelled rows and whether they sum to 1."""

import logging
from collections.abc import Collection, Iterable, Sequence
from itertools import count, filterfalse, product, repeat
from math import prod
from typing import NamedTuple

import numpy as np

from topictool.bn.formats.braces import shown
from topictool.bn.formats.source import Place, excerpt, is_number
from topictool.bn.model import Variable
from topictool.core.arrays import Bools, Floats
from topictool.core.errors import InputError, counted, listed

ROUNDING = 1e-5  # rows this near to 1 pass without a notice
COARSE_ROUNDING = 1.001e-3  # three times 0.333 passes with a notice

_JOINT = "\0"  # a label is held as one string, which takes a tenth of the memory of its words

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
        name, known, _ = self.variables[-1]
        index = dict(zip(known, count()))
        if (unknown := next(filterfalse(index.__contains__, states), None)) is not None:
            raise self.place.error(
                f"'{excerpt(unknown)}' is not a state of {name}; its states are {listed(known)}."
            )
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


class LabelledRows(NamedTuple):
    """Rows labelled with their parents' states, as in BIF, DSC and XMLBIF 0.2."""

    labels: Iterable[Sequence[str]]
    texts: Sequence[str]  # the numbers of each row
    default: str | None  # the numbers of every row that is not listed
    places: Iterable[Place]  # of the rows; walked only to report a fault


def placed(rows: LabelledRows, family: Family, keys: Sequence[Sequence[str]]) -> Floats:
    """Put the rows in order. `keys` holds the words that labels use for each parent's states.

    NumPy converts the whole table in one call, in which a row that repeats appears once.
    """
    labels = list(map(_JOINT.join, rows.labels))
    texts = rows.texts if rows.default is None else (*rows.texts, rows.default)
    distinct = dict(zip(dict.fromkeys(texts), count()))
    unlisted = -1 if rows.default is None else distinct[rows.default]
    unplaced = dict(zip(labels, map(distinct.__getitem__, rows.texts), strict=True))
    twice = len(unplaced) < len(labels)
    order = list(map(unplaced.pop, map(_JOINT.join, product(*keys)), repeat(unlisted)))
    values = _parsed(list(distinct), family.shape[-1])
    if twice or unplaced or values is None:
        words = (label.split(_JOINT) if label else [] for label in labels)
        raise _first_fault(rows._replace(labels=words), family, keys)
    if rows.default is None and len(labels) < len(order):
        raise family.place.error(
            f"{family.row_name(order.index(unlisted))} is missing ({len(labels):,} of "
            f"{counted(len(order), 'row')} given); add it, or a default row."
        )
    return values.take(order, axis=0)


def _parsed(texts: list[str], width: int) -> Floats | None:
    """A row for each text, unless one of them is not `width` numbers."""
    if not texts:
        return np.empty((0, width))
    lines = [text.replace(",", " ").replace("\n", " ") for text in texts]
    if not any(map(str.strip, lines)):
        return None
    try:
        values = np.loadtxt(lines, comments=None, ndmin=2)
    except ValueError:
        return None
    return values if values.shape == (len(texts), width) else None


def _first_fault(rows: LabelledRows, family: Family, keys: Sequence[Sequence[str]]) -> InputError:
    seen: set[tuple[str, ...]] = set()
    known = [dict.fromkeys(words) for words in keys]
    for label, text, place in zip(map(tuple, rows.labels), rows.texts, rows.places, strict=False):
        if fault := _label_fault(label, seen, family, known) or _number_fault(text, family):
            return place.about(family.place.node).error(f"this row {fault}")
        seen.add(label)
    return family.place.error(f"the default row {_number_fault(rows.default or '', family)}")


def _label_fault(
    label: tuple[str, ...],
    seen: set[tuple[str, ...]],
    family: Family,
    keys: Sequence[Collection[str]],
) -> str:
    if label in seen:
        return f"repeats ({excerpt(', '.join(label))}); remove one of the two."
    if len(label) != len(keys):
        states, parents = counted(len(label), "state"), counted(len(keys), "parent")
        return f"names {states} for {parents}; name one for each."
    for word, known, parent in zip(label, keys, family.variables, strict=False):
        if word not in known:
            return f"names '{excerpt(word)}', but the states of {parent.name} are {listed(known)}."
    return ""


def _number_fault(text: str, family: Family) -> str:
    words = text.replace(",", " ").split()
    if word := next(filterfalse(is_number, words), ""):
        return f"has '{shown(word)}' where a number or a semicolon should be."
    if len(words) != family.shape[-1]:
        states = counted(family.shape[-1], "state")
        return f"has {counted(len(words), 'number')} for {states}; give one for each."
    return ""
