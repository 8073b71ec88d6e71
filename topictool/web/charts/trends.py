"""Charts of topic shares over time or by group, and of the training curve."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from topictool.core.arrays import Floats, Longs
from topictool.core.errors import InputError, counted
from topictool.topics.comparisons.trends import Trends
from topictool.topics.covariates.dates import period_name
from topictool.topics.methods import METHODS
from topictool.topics.model import Model
from topictool.web.charts.panels import (
    Chart,
    Lines,
    Rows,
    Ticks,
    number_ticks,
    share_ticks,
    shortened,
)

CATEGORY_LIMIT = 100

_GROUPS_ON_A_PAGE = 24
_MOST_POINTS, _FEWEST_POINTS = 48, 8  # of a timeline
_ENOUGH_DOCUMENTS = 10  # for a point
_FEW_DOCUMENTS = 5  # the interval of a smaller group says little
_CURVE_POINTS = 500
_ROUND_YEARS = (1, 2, 5, 10, 20, 25, 50, 100, 200, 500, 1000, 2000, 5000, 10_000)
_ROUND_SPANS = {
    "day": (1, 2, 7, 14, 28, 91, 182, *(365 * years for years in _ROUND_YEARS)),
    "month": (1, 2, 3, 6, *(12 * years for years in _ROUND_YEARS)),
    "quarter": (1, 2, *(4 * years for years in _ROUND_YEARS)),
}


class TrendCharts:
    def __init__(self, trends: Trends, labels: Sequence[str]) -> None:
        self._trends, self._labels = trends, labels
        self._timeline = _Timeline(trends) if len(trends.dated) > 1 else None

    def of_topics(self, topics: Sequence[int]) -> Chart:
        """A panel for each, all on one scale."""
        groups = np.flatnonzero(self._trends.documents)
        if not self._timeline and len(groups) > CATEGORY_LIMIT:
            column = self._trends.groups
            curves = f"draw curves with topictool effects and the formula s({column.title})"
            raise InputError(
                f"A chart has room for {CATEGORY_LIMIT} groups and there are {len(groups):,};"
                f" {curves if column.are_numbers else 'choose a column with fewer'}."
            )
        title = f"Topic shares by {self._trends.groups.title}"
        if len(topics) < len(self._labels):
            title += f" ({len(topics)} of {len(self._labels)} topics)"
        return self._chart(title, {k: f"{k}  {self._labels[k]}" for k in topics}, groups)

    def of_one(self, topic: int) -> Chart:
        """For the topic's own page. Of many groups, it has those with the most of it."""
        trends, groups = self._trends, np.flatnonzero(self._trends.documents)
        title = f"Share by {trends.groups.title}"
        if len(groups) > _GROUPS_ON_A_PAGE and not self._timeline:
            title += f": the highest {_GROUPS_ON_A_PAGE} of {len(groups):,}"
        highest = np.argsort(-trends.shares[groups, topic], kind="stable")[:_GROUPS_ON_A_PAGE]
        return self._chart(title, {topic: ""}, groups[highest])

    def _chart(self, title: str, topics: dict[int, str], groups: Longs) -> Chart:
        trends = self._trends
        if timeline := self._timeline:
            ticks = share_ticks(0, timeline.top(list(topics)))
            lines = [timeline.panel(topic, name, ticks) for topic, name in topics.items()]
            return Chart(title, timeline.caption, lines)
        names = [
            f"{shortened(trends.groups.names[group] or '(none)', 21)} ({trends.documents[group]:,})"
            for group in groups
        ]
        shares, low, high = (table[groups] for table in (trends.shares, trends.low, trends.high))
        ticks = share_ticks(0, _top(shares, high, trends.documents[groups], list(topics)))
        rows = [
            Rows(name, names, shares[:, k], ticks, (low[:, k], high[:, k]))
            for k, name in topics.items()
        ]
        return Chart(title, f"{trends.method} Numbers in brackets count documents.", rows)


class _Timeline:
    """Periods that are many or small are pooled for the line, and drawn singly as dots."""

    def __init__(self, trends: Trends) -> None:
        self._trends, self._period = trends, trends.groups.period
        self._times = np.array(trends.groups.times)[trends.dated]
        self._sizes = trends.documents[trends.dated]
        self._span = self._pooled_span()
        self._bin_of = _bins(self._times, self._span)
        self._bins, into = np.unique(self._bin_of, return_inverse=True)
        self._line = trends.pooled(trends.dated, into)
        self._x = np.bincount(into, self._times * self._sizes) / self._line.documents
        self._is_banded = bool(np.median(self._line.documents) >= _FEW_DOCUMENTS)
        # Elections every four years are no gap, but a missing one is.
        steps = np.diff(self._bins)
        usual = np.median(steps) if self._span == 1 and self._period == "year" else 1
        self._breaks = (np.flatnonzero(steps > usual) + 1).tolist()

    @property
    def caption(self) -> str:
        notes = [self._line.method]
        if self._span > 1:
            notes.append(f"Dots are single {self._period}s, and the line pools {self._span}.")
        if self._breaks:
            notes.append("The line is broken where there are no documents.")
        if not self._is_banded:
            notes.append("The groups have too few documents for their intervals to be drawn.")
        if undated := int(self._trends.documents.sum() - self._sizes.sum()):
            notes.append(f"Not drawn: {counted(undated, 'document')} with no date.")
        return " ".join(notes)

    def top(self, topics: list[int]) -> float:
        line = self._line
        top = _top(line.shares, line.high, line.documents * self._is_banded, topics)
        return max(top, self._trends.shares[self._trends.dated][:, topics].max())

    def panel(self, topic: int, title: str, ticks: Ticks) -> Lines:
        line, each = self._line, self._trends.shares[self._trends.dated, topic]
        shares = line.shares[:, topic]
        members = self._times[self._bin_of == self._bins[shares.argmax()]]
        when = " to ".join(period_name(time, self._period) for time in sorted({*members[[0, -1]]}))
        return Lines(
            title,
            self._x,
            shares,
            partial(time_ticks, self._period, self._times[0], self._times[-1]),
            ticks,
            band=(line.low[:, topic], line.high[:, topic]) if self._is_banded else None,
            breaks=self._breaks,
            dots=(self._times.astype(np.float64), each) if self._span > 1 else None,
            peak=f"{when}: {shares.max():.1%}",
        )

    def _pooled_span(self) -> int:
        spans = _ROUND_SPANS.get(self._period, _ROUND_YEARS)
        for span, wider in pairwise(spans):
            sizes = np.bincount(np.unique_inverse(self._times // span)[1], self._sizes)
            is_widest = len(np.unique(self._times // wider)) < _FEWEST_POINTS
            if len(sizes) <= _MOST_POINTS and (np.median(sizes) >= _ENOUGH_DOCUMENTS or is_widest):
                break
        return span


def _bins(times: Longs, span: int) -> Longs:
    """A first or last bin that the times cover under half of joins its neighbour."""
    first, last = (times[0] + span // 2) // span, (times[-1] + 1 - (span + 1) // 2) // span
    return (times // span).clip(first, max(last, first + 1))


def time_ticks(period: str, first: float, last: float, letters: int) -> Ticks:
    """At round times, as many as have room."""
    most = max(2, letters // (len(period_name(int(last), period)) + 3))
    span = next(s for s in _ROUND_SPANS.get(period, _ROUND_YEARS) if (last - first) / s < most)
    times = range(-int(-first // span) * span, int(last) + 1, span)
    return {time: period_name(time, period) for time in times or [int(last)]}


def training_chart(model: Model) -> Chart | None:
    if len(curve := model.training.curve) < 2:
        return None
    steps, values = np.array([*curve[:-1][:: len(curve) // _CURVE_POINTS + 1], curve[-1]]).T
    ticks = number_ticks(values.min(), values.max())
    panel = Lines("", steps, values, lambda _: number_ticks(steps[0], steps[-1], 6), ticks)
    caption = "Lower is better, and a level end means that training had settled."
    return Chart(f"Training perplexity by {METHODS[model.method].step}", caption, [panel])


def _top(shares: Floats, high: Floats, sizes: Longs, topics: list[int]) -> float:
    """How high a scale must reach. Small groups' intervals may run off it."""
    return float(np.where(sizes[:, None] >= _FEW_DOCUMENTS, high, shares)[:, topics].max())
