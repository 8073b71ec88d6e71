"""Reading a stream of cases: a column a variable, a row a case."""

import io
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from topictool.bn.findings import ID_COLUMNS, is_id_column, state_in_cell
from topictool.bn.model import Network
from topictool.bn.names import find_variable
from topictool.bn.question import UNOBSERVED
from topictool.core.arrays import Longs
from topictool.core.errors import InputError, counted, located
from topictool.core.records import Record, read_records
from topictool.core.streams import display_name, open_input
from topictool.core.text import read_lines

_MOST_CELLS = 1 << 19
_MOST_CASES = 4096


class Cases(NamedTuple):
    ids: list[int | str]
    observed: tuple[int, ...]  # the variables of every column met so far
    states: Longs  # (cases, observed), with UNOBSERVED for an empty cell


def read_cases(source: Path | str, network: Network) -> Iterator[Cases]:
    """Yield cases in batches, each as soon as no more have arrived."""
    name = display_name(source)
    with open_input(source) as stream:
        arrivals = _Arrivals(stream)
        lines = read_lines(cast(io.BufferedReader, arrivals), name=name)
        expected = [text for each in network.variables for text in (each.name, each.label) if text]
        table = read_records(lines, name, [*expected, *ID_COLUMNS], keep_empty=True)
        columns = _Columns(network, name)
        columns.add(table.columns, name)
        most = max(1, min(_MOST_CASES, _MOST_CELLS // max(1, len(table.columns))))
        batch = []
        for record in table.records:
            batch.append(record)
            if len(batch) == most or record.line == arrivals.n_lines:
                yield columns.read(batch)
                batch = []
        if batch:
            yield columns.read(batch)
    if columns.n_empty:
        logging.getLogger(__name__).info(f"{counted(columns.n_empty, 'case')} had no finding.")


class _Arrivals:
    """A stream that counts the lines it has handed over: a read past them may have to wait."""

    def __init__(self, stream: io.BufferedReader) -> None:
        self._stream, self.n_lines = stream, 0

    def read1(self, size: int) -> bytes:
        chunk = self._stream.read1(size)
        self.n_lines += chunk.count(b"\n")
        return chunk


class _Columns:
    """What each column's name and cells mean. JSON rows may bring new columns at any time."""

    def __init__(self, network: Network, name: str) -> None:
        self._network, self._name = network, name
        self._seen: set[str] = set()
        self._id: str | None = None
        self._spellings: dict[int, list[str]] = {}  # by variable
        self._n_cases = self.n_empty = 0

    def add(self, columns: Iterable[str], place: str) -> None:
        for column in (column for column in columns if column not in self._seen):
            self._seen.add(column)
            if self._id is None and is_id_column(self._network, column):
                self._id = column
            else:
                with located(f"{place}, column '{column}'"):
                    variable = find_variable(self._network, column)
                self._spellings.setdefault(variable, []).append(column)

    def read(self, records: list[Record]) -> Cases:
        for line, cells in records:
            if not self._seen.issuperset(cells):
                self.add(cells, f"{self._name}, line {line}")
        states = np.full((len(self._spellings), len(records)), UNOBSERVED)
        for merged, (variable, columns) in zip(states, self._spellings.items(), strict=True):
            for column in columns:
                found = self._states(variable, column, records)
                clashes = (found != merged) & (found != UNOBSERVED) & (merged != UNOBSERVED)
                if clashes.any():
                    raise InputError(
                        f"{self._name}, line {records[clashes.argmax()].line}: the columns "
                        f"{' and '.join(columns)} are one variable but disagree; keep one."
                    )
                np.maximum(merged, found, out=merged)
        self.n_empty += int((states == UNOBSERVED).all(axis=0).sum())
        return Cases(self._ids(records), tuple(self._spellings), states.T)

    def _ids(self, records: list[Record]) -> list[int | str]:
        numbered = enumerate(records, self._n_cases + 1)
        self._n_cases += len(records)
        if self._id is None:
            return [number for number, _ in numbered]
        return [cells.get(self._id) or str(n) for n, (_, cells) in numbered]

    def _states(self, variable: int, column: str, records: list[Record]) -> Longs:
        texts = [record.cells.get(column, "") for record in records]
        meanings = {}
        for text in dict.fromkeys(texts):
            try:
                meanings[text] = state_in_cell(self._network, variable, text)
            except InputError as error:
                line = records[texts.index(text)].line
                raise InputError(f"{self._name}, line {line}: {error}") from error
        return np.fromiter(map(meanings.__getitem__, texts), np.int64, len(texts))
