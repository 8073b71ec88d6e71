"""A table of cases held by column, and the variable that each column makes."""

import logging
import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import batched, count, islice
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from topictool.bn.cases import MISSING, MOST_WEIGHT, WEIGHT_COLUMN, Rows, state_in_cell
from topictool.bn.intervals import interval_states, intervals_of, states_holding
from topictool.bn.model import UNOBSERVED, Network, Variable
from topictool.core.arrays import Floats, Ints
from topictool.core.errors import InputError, counted, listed, located
from topictool.core.escaping import unguarded
from topictool.core.progress import progress
from topictool.core.records import Record, number_in

MOST_FOUND_STATES = 200

_MOST_TEXTS = 5000  # past which a column is held as numbers
_MOST_PLAIN_NUMBERS = 12  # with more different ones, a column is cut into intervals
_NO_NUMBER = MISSING | {".", "-", "none", "unknown"}
_CELLS_AT_ONCE = 1 << 16
_SLACK = 0.12  # of an interval's share of the cases, by which a cut may move to be a round number

log = logging.getLogger(__name__)


class Column:
    """Each cell as the number of its text; or, once the texts are very many, as its own number."""

    def __init__(self, name: str, rows: Rows, n_before: int = 0) -> None:
        self.name, self._rows = name, rows
        self._codes: dict[str, int] | None = defaultdict(count(1).__next__, {"": 0})
        self._lines = [0]  # where each text is first met
        self._parts: list[np.ndarray] = [np.zeros(n_before, np.int16)]
        self._word: tuple[str, int] | None = None  # the first among very many numbers

    def add(self, cells: Sequence[str], lines: Sequence[int]) -> None:
        if (codes := self._codes) is None:
            self._parts.append(self._numbers_in(cells, lines))
            return
        part = np.fromiter(map(codes.__getitem__, cells), np.int16, len(cells))
        self._parts.append(part)
        if len(codes) > len(self._lines):
            found, firsts = np.unique(part, return_index=True)
            self._lines += [lines[first] for first in firsts[found >= len(self._lines)].tolist()]
        if len(codes) > _MOST_TEXTS:
            self._parts, self._codes = [self.numbers(check=False)], None

    @property
    def texts(self) -> list[str]:
        """The different ones that are not missing, or none if they are very many."""
        return [text for text in self._codes or () if text.lower() not in MISSING]

    @property
    def is_measured(self) -> bool:
        """Whether it has many different numbers, perhaps with a few slips."""
        if self._codes is None:
            return bool(np.isfinite(self._cells).mean() > 0.5 or not self._word)
        numbers = [number_in(text) for text in self.texts if text.lower() not in _NO_NUMBER]
        n_numbers = len({number for number in numbers if not math.isnan(number)})
        return n_numbers > max(_MOST_PLAIN_NUMBERS, len(numbers) / 2)

    @property
    def n_different(self) -> int:
        return len(self.texts) if self._codes else _MOST_TEXTS

    def numbers(self, *, check: bool = True) -> Floats:
        """NaN where one is missing."""
        numbers = self._cells
        if self._codes:
            numbers = self._numbers_in(list(self._codes), self._lines)[numbers]
        if check and self._word:
            word, line = self._word
            raise InputError(
                f"{self._rows.place(line)}: {self.name} holds numbers, and '{word[:40]}' is not"
                " plainly one; mend or empty it."
            )
        return numbers

    def found_states(self) -> tuple[Variable, Ints]:
        """Numbers by value, then words. A word's spellings are one state, named as first met."""
        if self.n_different > MOST_FOUND_STATES:
            raise InputError(
                f"{self._rows.name}: {self.name} has more different values than the limit of"
                f" {MOST_FOUND_STATES}; group them into a few kinds."
            )
        names: dict[tuple[float, str], str] = {}
        for text in self.texts:
            name = unicodedata.normalize("NFC", unguarded(text))
            key = _sort_key(text)
            first = names.setdefault(key, name if key[1] else name.replace(",", "."))
            if first != name and key[1] and not _is_one_word(first, name):
                raise InputError(
                    f"{self._rows.name}: {self.name} has both '{first}' and '{name}', which may be"
                    " one state or two; spell them alike, or more differently."
                )
        places = {key: place for place, key in enumerate(sorted(names))}
        states = [places.get(_sort_key(text), UNOBSERVED) for text in self._codes or ()]
        variable = Variable(self.name, tuple(map(names.__getitem__, places)))
        return variable, np.array(states, np.int32)[self._cells]

    def cut_states(self, weights: Floats, n_bins: int | None) -> tuple[Variable, Ints]:
        """The cuts rest on the cases that have weight, and every case gets its interval."""
        numbers = self.numbers()
        is_used = np.isfinite(numbers) & (weights > 0)
        if not (cuts := _cuts(numbers[is_used], weights[is_used], n_bins)):
            cuts = [float(np.nanmax(numbers))]
        states = np.searchsorted(cuts, numbers, side="right").astype(np.int32)
        states[np.isnan(numbers)] = UNOBSERVED
        return Variable(self.name, interval_states(cuts)), states

    def states_of(self, network: Network, variable: int) -> Ints:
        """For a variable whose states are known."""
        intervals = intervals_of(network, variable)
        if self._codes is None or (intervals and self.is_measured):
            states = states_holding(intervals, numbers := self.numbers())
            for stray in numbers[(states == UNOBSERVED) & ~np.isnan(numbers)][:1].tolist():
                raise InputError(f"{self._rows.name}: no state of {self.name} holds {stray:g}.")
            return states
        meanings = [UNOBSERVED]
        for text, line in islice(zip(self._codes, self._lines, strict=True), 1, None):
            with located(self._rows.place(line)):
                meanings.append(state_in_cell(network, variable, text))
        return np.array(meanings, np.int32).take(self._cells)

    @property
    def _cells(self) -> np.ndarray:
        if len(self._parts) > 1:
            self._parts = [np.concatenate(self._parts)]
        return self._parts[0]

    def _numbers_in(self, cells: Sequence[str], lines: Sequence[int]) -> Floats:
        numbers = np.fromiter(map(number_in, cells), np.float64, len(cells))
        for at in () if self._word else np.flatnonzero(np.isnan(numbers)).tolist():
            if cells[at].lower() not in _NO_NUMBER:
                self._word = cells[at], lines[at]
                break
        return numbers


class CaseTable(NamedTuple):
    name: str
    columns: dict[str, Column]
    weights: Floats


def read_table(rows: Rows, expected: Iterable[str], weights: str | None) -> CaseTable:
    """`expected` names show which line is the header, and `weights` names a column."""
    columns: dict[str, Column] = {}
    n_cases = 0
    with rows.open(expected) as table, progress("Reading", "cases") as advance:
        size = min(max(_CELLS_AT_ONCE // (len(table.columns) + 1), 256), _MOST_TEXTS)
        for batch in batched(table.records, size, strict=False):
            lines = [record.line for record in batch]
            for name, cells in _by_column(batch, table.columns, columns).items():
                if name not in columns:
                    columns[name] = Column(name, rows, n_cases)
                columns[name].add(cells, lines)
            n_cases += len(batch)
            advance(len(batch))
    if not n_cases:
        raise InputError(
            f"{rows.name}: it holds no cases; give a header of variables, then a row a case."
        )
    return CaseTable(rows.name, columns, _taken_weights(rows, columns, weights, n_cases))


def mention_cuts(variables: Sequence[Variable]) -> None:
    if variables:
        cuts = (
            f"{name} at {'/'.join(state.split('_')[1] for state in states[1:])}"
            for name, states, _ in variables
        )
        log.info(f"Cut {counted(len(variables), 'column')} into intervals: {listed(cuts)}.")


def _by_column(
    batch: Sequence[Record], first: list[str], met: Iterable[str]
) -> dict[str, Sequence[str]]:
    """Every row has the first columns, and JSON may bring more."""
    rows, width = [record.cells for record in batch], len(first)
    picked = map(itemgetter(*first, first[0]), rows) if first else ()  # a tuple even of one
    found: dict[str, Sequence[str]] = dict(zip(first, zip(*picked, strict=True), strict=False))
    later = dict.fromkeys([*met, *(name for row in rows if len(row) > width for name in row)])
    return found | {
        name: [row.get(name, "") for row in rows] for name in later if name not in found
    }


def _taken_weights(rows: Rows, columns: dict[str, Column], name: str | None, n: int) -> Floats:
    found = {each.lower(): each for each in columns}.get((name or WEIGHT_COLUMN).lower())
    if found is None:
        if name:
            raise InputError(f"{rows.name} has no column {name}; it has {listed(columns)}.")
        return np.ones(n)
    weights = columns.pop(found).numbers()
    if not ((weights >= 0) & (weights < MOST_WEIGHT)).all() or not weights.any():
        raise InputError(
            f"{rows.name}: every case needs a weight of 0 or more in {found}, and some above 0."
        )
    log.info(f"Weighted by {found}: the {counted(n, 'row')} count as {weights.sum():,.10g} cases.")
    return weights


def _cuts(numbers: Floats, weights: Floats, n_bins: int | None) -> list[float]:
    """Round numbers near even quantiles. An interval includes its lower cut."""
    values, owners = np.unique(numbers, return_inverse=True)
    if len(values) < 2:
        return []
    n_bins = n_bins or int(np.clip(round(math.log10(weights.sum() + 1)), 3, 6))
    shares = np.bincount(owners, weights).cumsum()[:-1] / weights.sum()  # below each gap
    cuts = set()
    for wanted in np.arange(1, n_bins) / n_bins:
        misses = abs(shares - wanted)
        gaps = np.flatnonzero(misses <= max(misses.min(), _SLACK / n_bins))
        cuts.add(_roundest(values[gaps[0]], values[gaps[-1] + 1], values[misses.argmin() + 1]))
    ordered = sorted(cuts)
    _, firsts = np.unique(np.searchsorted(values, ordered), return_index=True)  # none is empty
    return [ordered[first] for first in firsts]


def _roundest(low: float, high: float, aim: float) -> float:
    """The number of fewest digits above `low` and up to `high`, and of those the nearest `aim`."""
    for digits in range(-math.ceil(math.log10(max(abs(low), abs(high)))), 18):
        near = (round(float(aim) + step * 10.0**-digits, digits) for step in (0, -1, 1))
        if fitting := [number for number in near if low < number <= high]:
            return fitting[0]
    return float(aim)


def _is_one_word(*spellings: str) -> bool:
    """Unlike Yes and YES, genotypes such as Aa and aa differ by their case alone."""
    word = spellings[0].lower()
    usual = {word, word.upper(), word.title(), word.capitalize()}
    return usual.issuperset(spellings) and (len(word) > 2 or word in ("no", *"ynmft"))


def _sort_key(text: str) -> tuple[float, str]:
    number = number_in(text := unguarded(text))
    word = unicodedata.normalize("NFC", text).casefold()
    return (math.inf, word) if math.isnan(number) else (number, "")
