"""Tables of cases, with a column for each variable: from a file, a data frame or dicts."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from topictool.bn.model import UNOBSERVED, Network
from topictool.bn.names import find_state, find_variable, is_variable
from topictool.core import records
from topictool.core.arrays import Floats, Ints, Longs
from topictool.core.batches import in_batches, is_pipe
from topictool.core.errors import InputError, counted, listed, located
from topictool.core.records import Record, Records, frame_records, is_frame, read_records
from topictool.core.streams import display_name, open_input
from topictool.core.text import read_lines

ID_COLUMNS = ("case", "id", "case_id", "idnum", "column 1")  # the last is a nameless first column
MISSING = records.MISSING | {"*", "null"}  # a state of such a name is that state
WEIGHT_COLUMN = "numcases"  # Netica's, as are "idnum" and "*"

_MOST_CELLS, _MOST_CASES = 1 << 19, 4096  # in a batch
MOST_WEIGHT = 1e15
_ALIKE = 0.75  # difflib's ratio for four letters of which two are swapped

log = logging.getLogger(__name__)


class Rows:
    """A table as the user gave it: a path, a pandas or Polars frame, or a dict for each row."""

    def __init__(self, source: Any) -> None:
        self._source, self._is_file = source, isinstance(source, str | PathLike)
        self.name = display_name(fspath(source)) if self._is_file else "The table"
        self.is_live = self._is_file and is_pipe(Path(source))

    def place(self, line: int) -> str:
        return f"{self.name}, {'line' if self._is_file else 'row'} {line}"

    @contextmanager
    def open(self, expected: Iterable[str], keep_empty: bool = False) -> Iterator[Records]:
        """`expected` names, as in `read_records`, show which line of a file is the header."""
        if not self._is_file:
            yield frame_records(self._source) if is_frame(self._source) else self._of_dicts()
            return
        with open_input(fspath(self._source)) as stream:
            lines = read_lines(stream, name=self.name)
            yield read_records(lines, self.name, expected, keep_empty=keep_empty)

    def _of_dicts(self) -> Records:
        rows = list(self._source) if isinstance(self._source, Iterable) else [self._source]
        if not all(hasattr(row, "items") for row in rows):
            raise InputError("Give a table as a path, a data frame, or a list of dicts.")
        cells = list(map(_as_cells, rows))
        columns = dict.fromkeys(column for row in cells for column in row)
        return Records(list(columns), (Record(*numbered) for numbered in enumerate(cells, 1)))


class Cases(NamedTuple):
    ids: list[int | str]
    observed: tuple[int, ...]  # the variables of every column met so far
    states: Longs  # (cases, observed), with UNOBSERVED for an empty cell


class WholeCases(NamedTuple):
    ids: list[int | str]
    states: Ints  # (cases, all variables)
    weights: Floats


class CaseReader:
    """Turns columns into variables and cells into states. JSON may bring a column at any time.

    `weights` names the column that counts each case, and the cells of `unread` are not looked at.
    """

    def __init__(
        self,
        rows: Rows,
        network: Network,
        *,
        weights: str | None = None,
        unread: int | None = None,
    ) -> None:
        self._rows, self._network = rows, network
        self._state_of = cache(partial(state_in_cell, network))
        self._seen: set[str] = set()
        self._id: str | None = None
        self._weights, self._unread, self._n_cases = weights, unread, 0
        self.columns: dict[int, list[str]] = {}  # by variable, which may be spelt in several ways

    def __iter__(self) -> Iterator[Cases]:
        """Batches, each as soon as it is full or a pipe has paused."""
        return map(self._cases, self._batches())

    def whole(self, *, weighted: bool = False) -> Iterator[WholeCases]:
        """The same with a column for every variable. Unless `weighted`, each case weighs 1."""
        for batch in self._batches():
            ids, observed, cells = self._cases(batch)
            states = np.full((len(ids), len(self._network.variables)), UNOBSERVED, np.int32)
            states[:, list(observed)] = cells
            has_weights = weighted and self._weights is not None
            weights = np.array(list(map(self._weight, batch))) if has_weights else np.ones(len(ids))
            yield WholeCases(ids, states, weights)

    def _weight(self, record: Record) -> float:
        if self._weights not in self._seen:
            raise InputError(
                f"{self._rows.name} has no column '{self._weights}' for `weights`; its columns "
                f"are {listed(sorted(self._seen))}."
            )
        text = record.cells.get(self._weights, "")
        with suppress(ValueError):
            if 0 <= (weight := float(text)) <= MOST_WEIGHT:
                return weight
        raise InputError(
            f"{self._rows.place(record.line)}: {self._weights} is '{text}'; a case's weight must "
            f"be a number from 0 to {MOST_WEIGHT:g}."
        )

    def _batches(self) -> Iterator[list[Record]]:
        least = _MOST_CELLS // _MOST_CASES
        batches = in_batches(
            self._records(),
            lambda record: max(least, len(record.cells)),
            _MOST_CELLS,
            live=self._rows.is_live,
        )
        return filter(None, batches)

    def _records(self) -> Iterator[Record]:
        names = [text for each in self._network.variables for text in (each.name, each.label)]
        with self._rows.open([*filter(None, names), *ID_COLUMNS], keep_empty=True) as table:
            self._add(table.columns, self._rows.name)
            yield from table.records

    def _add(self, columns: Iterable[str], place: str) -> None:
        strangers = []
        for column in (column for column in columns if column not in self._seen):
            self._seen.add(column)
            if is_id_column(self._network, column) and self._id is None:
                self._id = column
            elif self._is_weight(column):
                self._weights = column
            elif not is_variable(self._network, column):
                strangers.append(column)
            else:
                with located(f"{place}, column '{column}'"):
                    self.columns.setdefault(find_variable(self._network, column), []).append(column)
        if strangers:
            self._pass_over(strangers, place)

    def _is_weight(self, column: str) -> bool:
        if self._weights is not None:
            return column.lower() == self._weights.lower()
        return column.lower() == WEIGHT_COLUMN and not is_variable(self._network, column)

    def _pass_over(self, columns: list[str], place: str) -> None:
        """To pass over a misspelt variable would drop its findings from every case."""
        from difflib import get_close_matches

        lacking = {
            text.casefold(): variable.name
            for position, variable in enumerate(self._network.variables)
            for text in (variable.name, variable.label)
            if text and position not in self.columns
        }
        for column in columns:
            if close := get_close_matches(column.casefold(), lacking, 1, _ALIKE):
                raise InputError(
                    f"{place}, column '{column}': The network has no such variable. Did you mean "
                    f"{lacking[close[0]]}? If not, remove the column."
                )
        log.info(
            f"Passed over {counted(len(columns), 'column')} that the network lacks: "
            f"{listed(columns)}."
        )

    def _cases(self, batch: list[Record]) -> Cases:
        for line, cells in batch:
            if not self._seen.issuperset(cells):
                self._add(cells, self._rows.place(line))
        states = np.full((len(self.columns), len(batch)), UNOBSERVED)
        for merged, (variable, columns) in zip(states, self.columns.items(), strict=True):
            for column in columns if variable != self._unread else ():
                found = self._states(variable, column, batch)
                clashes = (found != merged) & (found != UNOBSERVED) & (merged != UNOBSERVED)
                if clashes.any():
                    raise InputError(
                        f"{self._rows.place(batch[clashes.argmax()].line)}: the columns "
                        f"{' and '.join(columns)} are one variable but disagree; keep one."
                    )
                np.maximum(merged, found, out=merged)
        return Cases(self._ids(batch), tuple(self.columns), states.T)

    def _ids(self, batch: list[Record]) -> list[int | str]:
        numbered = enumerate(batch, self._n_cases + 1)
        self._n_cases += len(batch)
        if self._id is None:
            return [number for number, _ in numbered]
        return [cells.get(self._id) or str(n) for n, (_, cells) in numbered]

    def _states(self, variable: int, column: str, batch: list[Record]) -> Longs:
        texts = [record.cells.get(column, "") for record in batch]
        meanings = {}
        for text in dict.fromkeys(texts):
            try:
                meanings[text] = self._state_of(variable, text)
            except InputError as error:
                place = self._rows.place(batch[texts.index(text)].line)
                raise InputError(f"{place}: {error}") from error
        return np.fromiter(map(meanings.__getitem__, texts), np.int64, len(texts))


def _as_cells(row: Any) -> dict[str, str]:
    """A mapping or a Series as text. None, NaN and pandas' nulls are empty, but "None" is not."""

    def text(value: object) -> str:
        is_null = not isinstance(value, str) and str(value).lower() in (
            "none",
            "nan",
            "<na>",
            "nat",
        )
        return "" if is_null else str(value)

    return {str(name): text(value) for name, value in row.items()}


def findings_in(network: Network, cells: Mapping[str, str]) -> list[tuple[int, int]]:
    """The variable and state of each cell of one case that is not missing."""
    named = ((find_variable(network, c), cells[c]) for c in cells if not is_id_column(network, c))
    found = ((variable, state_in_cell(network, variable, text)) for variable, text in named)
    return [finding for finding in found if finding[1] != UNOBSERVED]


def state_in_cell(network: Network, variable: int, text: str) -> int:
    """The state that a table's cell names, or UNOBSERVED."""
    try:
        return find_state(network, variable, text)
    except InputError:
        if text.strip().lower() in MISSING:
            return UNOBSERVED
        raise


def is_id_column(network: Network, heading: str) -> bool:
    return heading.lower() in ID_COLUMNS and not is_variable(network, heading)
