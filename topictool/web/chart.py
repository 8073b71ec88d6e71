"""The geometry of every chart: trends, the training curve and coherence.

plots.svg.jinja turns it into SVG, for the chart of trends and for the report alike.
"""

import math
from collections.abc import Sequence
from itertools import accumulate, count
from typing import Any, NamedTuple

import numpy as np

from topictool.core.arrays import Floats, Longs
from topictool.core.errors import InputError
from topictool.core.table_text import text_width
from topictool.topics.trends.shares import Trends
from topictool.web import render

type _Size = tuple[int, int]

CATEGORY_LIMIT = 100

# The chart of trends, in pixels.
_WIDTH = 720
_GAP = 26
_TIME_HEIGHT = 104
_ROW_HEIGHT = 15
_ABOVE, _BELOW = 28, 26  # room for a panel's title and for its axis
_LETTER = 6.2  # the mean width of a letter
_LONGEST_NAME = 28

# Plots on the page. Their width is nominal, as they stretch to fit.
_SIZE_ON_PAGE = (1000, 158)
_CURVE_POINTS = 500


class _Series(NamedTuple):
    """A line, perhaps in a band, as SVG's lists of points."""

    y_ticks: list[tuple[float, str]]
    line: str
    band: str


class _LinePlot:
    """Series over one x axis, on which each place has a name.

    With no `size` the plot is for the page, where it stretches to fit.
    """

    def __init__(
        self, places: list[int], names: list[str], size: _Size | None = None, decimals: int = 1
    ) -> None:
        self.names, self._stretches = names, size is None
        self.width, self.height = size or _SIZE_ON_PAGE
        self._x = (np.array(places) - places[0]) / (places[-1] - places[0]) * self.width
        self._points = [f"{x:.{decimals}f},%.{decimals}f" for x in self._x.tolist()]

    def series(
        self, ticks: dict[float, str], values: Floats, band: tuple[Floats, Floats] | None = None
    ) -> _Series:
        """What lies above the last tick is drawn at its height."""
        bottom, top = min(ticks), max(ticks)

        def heights(numbers: Sequence[float] | Floats) -> list[float]:
            parts = (top - np.array(numbers)).clip(0) / (top - bottom)
            return list((self.height * parts).round(1).tolist())

        outline = ""
        if band:
            low, high = map(heights, band)
            outline = " ".join(self._points + self._points[::-1]) % (*high, *low[::-1])
        y_ticks = list(zip(heights(list(ticks)), ticks.values(), strict=True))
        return _Series(y_ticks, " ".join(self._points) % tuple(heights(values)), outline)

    def dots(self, series: _Series) -> list[tuple[str, str]]:
        heights = (point.partition(",")[2] for point in series.line.split())
        return list(zip(map(self._across, self._x), heights, strict=True))

    def x_ticks(self, pixels: int) -> list[tuple[str, str, str]]:
        """The place, name and anchor of as many ticks as fit on an axis this long."""
        room = (max(map(len, self.names)) * 1.5 + 2) * _LETTER * self.width / pixels
        ticks: list[tuple[str, str, str]] = []
        last = -math.inf
        for x, name in zip(self._x.round(1).tolist(), self.names, strict=True):
            if x - last >= room:
                anchor = "start" if not ticks else "end" if x > self.width - 8 else "middle"
                ticks.append((self._across(x), name, anchor))
                last = x
        return ticks

    def _across(self, x: float) -> str:
        return f"{100 * x / self.width:.1f}%" if self._stretches else f"{x:.1f}"


class _TimePlot(_LinePlot):
    def __init__(self, trends: Trends, size: _Size | None, decimals: int = 1) -> None:
        self._trends, self._groups, self._banded = trends, _dated_groups(trends), trends.banded
        times = np.array(trends.groups.times)[self._groups].tolist()
        names = [str(trends.groups.names[group]) for group in self._groups]
        super().__init__(times, names, size, decimals)

    def timeline(self, topic: int, top: float) -> _Series:
        trends, cells = self._trends, (self._groups, topic)
        band = (trends.low[cells], trends.high[cells]) if self._banded else None
        return self.series(_share_ticks(top), trends.shares[cells], band)


def report_plots(
    curve: Sequence[tuple[int, float]], trends: Trends | None, coherence: Floats | None
) -> dict[str, Any]:
    """What the report's template draws. A plot that has too few points is left out."""
    plots: dict[str, Any] = {}
    if len(curve) > 1:
        curve = [*curve[:-1][:: len(curve) // _CURVE_POINTS + 1], curve[-1]]
        steps, values = [step for step, _ in curve], np.array([value for _, value in curve])
        plot = _LinePlot(steps, [f"{step:,}" for step in steps])
        ticks = {tick: f"{tick:,.12g}" for tick in _ticks(values.min(), values.max())}
        titles = [f"{step}: {value:,.0f}" for step, value in curve]
        plots["curve"] = plot, plot.series(ticks, values), titles
    if trends and len(_dated_groups(trends)):
        # Whole numbers keep the page small, since it holds a series for every topic.
        plot = _TimePlot(trends, None, decimals=0)
        plots["timelines"] = plot, [plot.timeline(*each) for each in enumerate(trends.tops)]
    if coherence is not None:
        axis = _ticks(min(0, coherence.min()), coherence.max())
        places = 100 * (np.append(axis, coherence) - axis[0]) / (axis[-1] - axis[0])
        across = [f"{place:.1f}%" for place in places]
        plots["coherence"] = zip(across, axis, strict=False), across[len(axis) :]
    return plots


def _dated_groups(trends: Trends) -> Longs:
    """The groups that a timeline shows: those with a date and documents, if there are several."""
    dated = np.flatnonzero(trends.documents[: len(trends.groups.times or ())])
    return dated if len(dated) > 1 else dated[:0]


def draw_trends(trends: Trends, labels: Sequence[str], topics: Sequence[int]) -> str:
    """An SVG figure with a panel per topic, all on one scale, legible in black and white."""
    groups, drawn = trends.groups, np.flatnonzero(trends.documents)
    in_time = len(_dated_groups(trends)) > 0
    if not in_time and len(drawn) > CATEGORY_LIMIT:
        raise InputError(
            f"A chart has room for {CATEGORY_LIMIT} groups and there are {len(drawn):,};"
            " choose a column with fewer, or leave out `chart`."
        )
    figure = _Timelines(trends, topics) if in_time else _Rows(trends, drawn, topics)
    panels = [
        {
            "x": figure.left + index % figure.columns * (figure.width + _GAP),
            "y": _ABOVE + index // figure.columns * (_ABOVE + figure.height + _BELOW),
            "first": index % figure.columns == 0,
            "label": labels[topic],
            "title": _shortened(f"{topic}  {labels[topic]}", (figure.width + _GAP) / _LETTER - 1),
            **figure.marks(topic),
        }
        for index, topic in enumerate(topics)
    ]
    subject = f"Topic shares by {groups.title}"
    if len(topics) < len(labels):
        subject += f" ({len(topics)} of {len(labels)} topics)"
    caption = [f"{subject}.", trends.method]
    if not in_time:
        caption[0] += " Numbers in brackets count documents."
    else:
        if not trends.banded:
            caption.append("The groups have too few documents for their intervals to be drawn.")
        if undated := trends.documents[len(groups.times or ()) :].sum():
            caption.append(f"Documents with no date ({undated:,}) are not drawn.")
    return render(
        "chart.svg.jinja",
        figure=figure,
        panels=panels,
        in_time=in_time,
        width=_WIDTH,
        bottom=panels[-1]["y"] + figure.height + _BELOW,
        caption=caption,
    )


class _Timelines:
    """Time runs across, with a band for the interval."""

    left, height = 40, _TIME_HEIGHT

    def __init__(self, trends: Trends, topics: Sequence[int]) -> None:
        self._top = trends.tops[topics].max()
        self.columns = _columns(len(topics))
        self.width = (_WIDTH - self.left) // self.columns - _GAP + 20 // self.columns
        self._plot = _TimePlot(trends, (self.width, self.height))
        self.x_ticks = self._plot.x_ticks(self.width)

    def marks(self, topic: int) -> dict[str, Any]:
        series = self._plot.timeline(topic, self._top)
        has_room = len(self._plot.names) <= self.width / 8
        return {**series._asdict(), "dots": self._plot.dots(series) if has_room else []}


class _Rows:
    """A row per group, with a dot for the share and a whisker for the interval."""

    def __init__(self, trends: Trends, groups: Longs, topics: Sequence[int]) -> None:
        self._trends, self._groups = trends, groups
        names = [
            _shortened(trends.groups.names[group] or "(none)", _LONGEST_NAME)
            + f" ({trends.documents[group]:,})"
            for group in groups
        ]
        self.left = round(max(sum(map(_width, name)) for name in names) * _LETTER) + 12
        self.columns, self.height = _columns(len(topics)), _ROW_HEIGHT * len(groups)
        self.width = (_WIDTH - self.left) // self.columns - _GAP
        self._y = [(row + 0.5) * _ROW_HEIGHT for row in range(len(groups))]
        self._y_ticks = list(zip(self._y, names, strict=True))
        ticks = _share_ticks(trends.high[groups][:, topics].max())
        self._scale = self.width / max(ticks)
        self.x_ticks = [(f"{self._scale * tick:.1f}", ticks[tick], "middle") for tick in ticks]

    def marks(self, topic: int) -> dict[str, Any]:
        shares, low, high = (
            (self._scale * table[self._groups, topic]).round(1).tolist()
            for table in (self._trends.shares, self._trends.low, self._trends.high)
        )
        whiskers = "".join(map("M{},{}H{}".format, low, self._y, high, strict=True))
        dots = zip(shares, self._y, strict=True)
        return {"y_ticks": self._y_ticks, "whiskers": whiskers, "dots": dots}


def _columns(n_panels: int) -> int:
    return 2 if n_panels == 4 else min(3, n_panels)


def _ticks(low: float, high: float) -> list[float]:
    """A few round numbers that span the range."""
    span = high - low or abs(high)
    steps = (first * 10.0**power for power in count(-6) for first in (1, 2, 2.5, 5))
    step = next(step for step in steps if span <= 4 * step + 1e-9)
    first = math.floor(low / step)
    last = max(first + 1, math.ceil(high / step - 1e-6))
    return [round(tick * step, 9) for tick in range(first, last + 1)]


def _share_ticks(largest: float) -> dict[float, str]:
    return {tick: f"{100 * tick:.3g}%" for tick in _ticks(0, largest)}


def _shortened(text: str, room: float) -> str:
    fitting = sum(used <= room for used in accumulate(map(_width, text)))
    return text if fitting == len(text) else f"{text[: fitting - 1]}…"


def _width(letter: str) -> float:
    return text_width(letter) * (1.25 if letter.isupper() else 1)
