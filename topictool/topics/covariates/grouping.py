"""Which group each cell of a column belongs to: its own value, or the period of its date."""

import logging
import re
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats, Longs
from topictool.core.errors import InputError, UsageError, listed, one_of
from topictool.core.records import MISSING
from topictool.topics.covariates.dates import (
    PERIODS,
    WrittenDate,
    looks_like_date,
    period_name,
    period_number,
    read_date,
)

log = logging.getLogger(__name__)

GROUP_LIMIT = 100_000

NO_VALUE = MISSING | {"-", ".", "nat", "null", "none", "unknown", "n.d."}
_TO_PART = "; `per='value'` keeps them apart"
_MOST_PERIODS = 40  # when the period is left to us
_LONGEST_QUOTE = 40
_SHORT_DATES = ("%d/%m/%y", "%m/%d/%y", "%y/%m/%d", "%d/%b/%y")
_YEAR = re.compile(r"(1[0-9]|2[01])[0-9]{2}")
_NUMBER = re.compile(r"[-+]?\d{1,15}(\.\d+)?")


class Grouping(NamedTuple):
    column: str
    per: str | None = None  # a period, "value" for cells as they are, or "category" for no dates
    date_format: str | None = None
    weight: str = "documents"  # or "tokens"


class Groups(NamedTuple):
    """Groups in order. Documents with no value come last, in a group named None."""

    title: str
    names: list[str | None]
    times: list[int] | None  # for dates and years: each named group's place on a time axis
    of_slot: list[int]
    period: str = "year"  # the unit of `times`

    @property
    def are_numbers(self) -> bool:
        return all(name is None or _NUMBER.fullmatch(name) for name in self.names)


class Slots:
    """Numbers distinct cells as they come. Groups come last, as any date may settle 1/2/2024."""

    def __init__(self, grouping: Grouping, *, in_formula: bool = False) -> None:
        if not isinstance(grouping.column, str):
            raise UsageError("Give `by` the name of one column; to cross two, join them first.")
        one_of("per", grouping.per, (*PERIODS, "value", "category"))
        self._column, self._per, self._format, _ = grouping
        self._in_formula = in_formula
        self._dated = self._per in PERIODS if self._per else bool(self._format) or None
        self._slots: dict[str | WrittenDate | None, int] = {}
        self._examples: dict[WrittenDate, str] = {}  # where each was first met

    def __len__(self) -> int:
        return len(self._slots)

    def number(self, cell: str, document: str) -> int:
        slot = self._slots.setdefault(self._key(cell.strip(), document), len(self._slots))
        if slot >= GROUP_LIMIT:
            raise InputError(
                f"Column {self._column} has over {GROUP_LIMIT:,} different values, which is the"
                " limit; choose a column whose values repeat."
            )
        return slot

    def numbers(self, cells: Sequence[str], documents: Sequence[str]) -> Longs:
        firsts = dict(zip(reversed(cells), reversed(documents), strict=True))
        slots = {cell: self.number(cell, firsts[cell]) for cell in dict.fromkeys(cells)}
        return np.fromiter(map(slots.__getitem__, cells), np.int64, len(cells))

    def groups(self, sizes: Sequence[float]) -> Groups:
        """`sizes` counts the documents of each slot."""
        return self._periods() if self._examples else self._values(sizes)

    def days(self) -> tuple[Floats, str]:
        """Each slot's day by its number, or NaN; and whether the day or the month comes first."""
        readings = self._possible_readings()
        for written, place in self._examples.items():
            if len({days[written] for days in readings.values()}) > 1:
                raise InputError(
                    f"Cannot tell the day from the month in {place}, and no other date settles it;"
                    " write the dates like 2024-03-14."
                )
        order, days = next(iter(readings.items()))
        numbers = [
            days[key].toordinal() if isinstance(key, WrittenDate) else None for key in self._slots
        ]
        return np.array(numbers, np.float64), order

    def _key(self, cell: str, document: str) -> str | WrittenDate | None:
        missing = cell.casefold() in NO_VALUE
        if self._dated is None and not missing:
            self._dated = looks_like_date(cell)
        if not self._dated:
            return cell or None
        if missing:
            return None
        written = read_date(cell, self._format)
        if written is None:
            raise self._unreadable(cell, document)
        if written not in self._examples:
            self._examples[written] = quoted_cell(cell, self._column, document)
        return written

    def _unreadable(self, cell: str, document: str) -> InputError:
        place = quoted_cell(cell, self._column, document)
        if self._in_formula:
            return InputError(
                f"Cannot read {place} as a date with a four-digit year; write it like 2024-03-14,"
                f" or write C({self._column}) to take the values as categories."
            )
        if self._format:
            return InputError(f"Cannot read {place} as {self._format}; mend it or `date_format`.")
        first, *others = [form for form in _SHORT_DATES if read_date(cell, form)] or ["FORMAT"]
        forms = " or ".join([f"`date_format='{first}'`", *others])
        return InputError(
            f"Cannot read {place} as a date with a four-digit year; mend it, give {forms},"
            " or group by the cells as they are with `per='value'`."
        )

    def _spellings(self, sizes: Sequence[float]) -> dict[str, str]:
        """The name of each value's group: of those that differ only in case, the commonest."""
        counts = {key: sizes[slot] for key, slot in self._slots.items() if isinstance(key, str)}
        usual: dict[str, str] = {}
        names = {}
        for value in sorted(counts, key=lambda value: (-counts[value], value)):
            names[value] = (
                value if self._per == "value" else usual.setdefault(value.casefold(), value)
            )
        if joined := [f"{value} as {name}" for value, name in names.items() if value != name]:
            log.info("Counting %s%s.", listed(joined, 3), "" if self._per else _TO_PART)
        return names

    def _values(self, sizes: Sequence[float]) -> Groups:
        spellings = self._spellings(sizes)
        values = list(set(spellings.values()))
        numeric = all(map(_NUMBER.fullmatch, values))
        values.sort(key=(lambda value: (float(value), value)) if numeric else _natural)
        years = all(map(_YEAR.fullmatch, values))
        names: list[str | None] = [*values, None] if None in self._slots else [*values]
        positions: dict[object, int] = {name: index for index, name in enumerate(names)}
        positions.update({value: positions[name] for value, name in spellings.items()})
        times = list(map(int, values)) if years else None
        return Groups(self._column, names, times, [positions[key] for key in self._slots])

    def _periods(self) -> Groups:
        readings = list(self._possible_readings().values())
        period = self._period(readings)
        numbers = {}
        for written, place in self._examples.items():
            numbers[written], *others = {period_number(days[written], period) for days in readings}
            if others:
                raise InputError(
                    f"Cannot tell the day from the month in {place}, and no other date settles it;"
                    " give `date_format='%d/%m/%Y'` or %m/%d/%Y, or use `per='year'`."
                )
        times = sorted(set(numbers.values()))
        positions = {number: index for index, number in enumerate(times)}
        of_slot = [
            positions[numbers[key]] if isinstance(key, WrittenDate) else len(times)
            for key in self._slots
        ]
        names: list[str | None] = [period_name(number, period) for number in times]
        if None in self._slots:
            names.append(None)
        return Groups(period, names, times, of_slot, period)

    def _possible_readings(self) -> dict[str, dict[WrittenDate, date]]:
        """The dates read day first, and month first, unless one of them rules that order out."""
        readings: dict[str, dict[WrittenDate, date]] = {}
        against = []
        for order in ("day_first", "month_first"):
            days = {written: getattr(written, order) for written in self._examples}
            impossible = [self._examples[written] for written, day in days.items() if not day]
            against += impossible[:1]
            readings |= {} if impossible else {order: days}
        if not readings:
            raise InputError(
                f"The month comes first in {against[0]} but the day in {against[1]};"
                " write all the dates one way."
            )
        return readings

    def _period(self, readings: list[dict[WrittenDate, date]]) -> str:
        """The one asked for, else the finest that the dates allow and that makes few groups."""
        vaguest = max(self._examples, key=lambda written: PERIODS.index(written.precision))
        allowed = PERIODS[PERIODS.index(vaguest.precision) :]
        if self._per and self._per not in allowed:
            raise InputError(
                f"There is no {self._per} in {self._examples[vaguest]}; complete it,"
                f" or use `per='{vaguest.precision}'`."
            )
        if self._per:
            return self._per
        days = [day for reading in readings for day in reading.values()]
        for period in allowed:
            first, last = (period_number(end(days), period) for end in (min, max))
            if last - first < _MOST_PERIODS:
                break
        log.info(
            "Grouping the dates of column %s by %s; `per` chooses otherwise.", self._column, period
        )
        return period


def quoted_cell(cell: str, column: str, document: str) -> str:
    """For a message. A long cell may be private, so it is only pointed to."""
    value = f'"{cell}"' if len(cell) <= _LONGEST_QUOTE else "the value"
    return f"{value} (column {column} of {document})"


def in_ranges(groups: Groups, sizes: Floats, count: int) -> Groups:
    """Dates or numbers as a few ranges of about as many documents. `sizes` are by slot."""
    names = [name for name in groups.names if name is not None]
    if not (groups.times or groups.are_numbers):
        return groups
    totals = np.bincount(groups.of_slot, sizes)[: len(names)]
    middles = (totals.cumsum() - totals / 2) / totals.sum()
    _, firsts, ranges = np.unique(
        (count * middles).astype(int), return_index=True, return_inverse=True
    )
    ends = zip(firsts, [*firsts[1:] - 1, len(names) - 1], strict=True)
    joined = [" to ".join(dict.fromkeys([names[first], names[last]])) for first, last in ends]
    log.info("Comparing %d ranges of %s; `per` chooses otherwise.", len(joined), groups.title)
    of_slot = np.append(ranges, len(joined))[groups.of_slot].tolist()
    return Groups(groups.title, [*joined, *groups.names[len(names) :]], None, of_slot)


def _natural(value: str) -> tuple[list[str], str]:
    """An order in which ward 9 comes before Ward 10."""
    pieces = re.split(r"(\d+)", value.casefold())
    return [piece.zfill(20) if piece.isdecimal() else piece for piece in pieces], value
