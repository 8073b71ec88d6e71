"""A column's cells as numbers: its own, dates in years, or the numbers of its categories."""

import math
import re
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats
from topictool.core.errors import InputError
from topictool.core.records import MISSING, number_in
from topictool.topics.covariates.dates import looks_like_date, read_date
from topictool.topics.covariates.grouping import NO_VALUE, Grouping, Slots, quoted_cell

NUMBER, DATE, CATEGORY = "number", "date", "category"
DAYS_PER_YEAR = 365.2425

_NO_CATEGORY = MISSING | {"null", "."}  # "none" and "unknown" may be answers
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d{1,2})?")


class Variable(NamedTuple):
    """What a column holds. A model keeps it, to read the column of new documents."""

    column: str
    kind: str
    levels: Sequence[str] = ()
    origin: int = 0  # the first date, as a day's number: dates are years since then
    order: str = "day_first"  # of dates such as 01/02/2024

    def values_of(self, cells: Sequence[str]) -> Floats:
        """NaN for a cell that is missing, or that is no value of this variable."""
        places = {level.casefold(): place for place, level in enumerate(self.levels)}

        def value_of(cell: str) -> float | None:
            if self.kind != DATE:
                return places.get(cell.casefold()) if self.levels else _number(cell)
            day = getattr(read_date(cell), self.order, None)
            return day and (day.toordinal() - self.origin) / DAYS_PER_YEAR

        known = {cell: value_of(cell.strip()) for cell in set(cells)}
        return np.array(list(map(known.get, cells)), np.float64)

    def written(self, value: float) -> str:
        if self.kind == DATE:
            return date.fromordinal(self.origin + round(value * DAYS_PER_YEAR)).isoformat()
        return self.levels[int(value)] if self.levels else f"{value:.10g}"


class ColumnReader:
    """Takes a column's cells in batches, and holds a number for each. The first tells its kind."""

    def __init__(self, column: str, *, as_category: bool = False) -> None:
        self._column, self._kind = column, CATEGORY if as_category else None
        self._is_asked, self._slots = as_category, Slots(Grouping(column, "category"))
        self._parts: list[Floats] = [np.empty(0)]  # numbers, or else slots

    def add(self, cells: Sequence[str], ids: Sequence[str]) -> None:
        if self._kind is None:
            self._find_kind(cells)
        if self._kind == NUMBER:
            self._parts.append(self._numbers(cells, ids))
            return
        absent = NO_VALUE if self._kind == DATE else _NO_CATEGORY
        cells = ["" if cell.strip().casefold() in absent else cell for cell in cells]
        self._parts.append(self._slots.numbers(cells, ids).astype(np.float64))

    def finish(self) -> tuple[Variable, Floats]:
        values = np.concatenate(self._parts)
        if self._kind == NUMBER:
            return Variable(self._column, NUMBER), values
        slots = np.nan_to_num(values, nan=len(self._slots)).astype(np.int64)
        if self._kind == DATE:
            days, order = self._slots.days()
            origin = int(np.nanmin(days))
            years = np.append((days - origin) / DAYS_PER_YEAR, np.nan)
            return Variable(self._column, DATE, origin=origin, order=order), years[slots]
        groups = self._slots.groups(np.bincount(slots, minlength=len(self._slots)).tolist())
        levels = [name for name in groups.names if name is not None]
        self._check_not_numbers(levels)
        places = np.array([*groups.of_slot, len(levels)], np.float64)
        return Variable(self._column, CATEGORY, levels), np.where(
            places < len(levels), places, np.nan
        )[slots]

    def _find_kind(self, cells: Sequence[str]) -> None:
        first = next(
            (cell for cell in map(str.strip, cells) if cell.casefold() not in NO_VALUE), None
        )
        if first is None:
            return
        self._kind = (
            NUMBER if _NUMBER.fullmatch(first) else DATE if looks_like_date(first) else CATEGORY
        )
        if self._kind != CATEGORY:  # so the cells before it had no value
            self._parts = [np.full(sum(map(len, self._parts)), np.nan)]
            self._slots = Slots(Grouping(self._column), in_formula=True)

    def _numbers(self, cells: Sequence[str], ids: Sequence[str]) -> Floats:
        values = Variable(self._column, NUMBER).values_of(cells)
        for row in np.flatnonzero(np.isnan(values)).tolist():
            if (cell := cells[row].strip()).casefold() not in NO_VALUE:
                raise self._not_a_number(quoted_cell(cell, self._column, ids[row]))
        return values

    def _check_not_numbers(self, levels: Sequence[str]) -> None:
        words = [level for level in levels if _number(level) is None]
        if not self._is_asked and 0 < 3 * len(words) < len(levels):
            raise self._not_a_number(quoted_cell(words[0], self._column, "the input"))

    def _not_a_number(self, place: str) -> InputError:
        return InputError(
            f"Cannot read {place} as a plain number, like the others; mend or empty it,"
            f" or write C({self._column}) to take the values as categories."
        )


def _number(cell: str) -> float | None:
    """Only one so small that its square is finite."""
    number = number_in(cell) if _NUMBER.fullmatch(cell) and len(cell) < 40 else math.nan
    return None if math.isnan(number) else number
