"""Trends as an SVG figure: a panel per topic, all on one scale, legible in black and white."""

import math
import unicodedata
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from topictool.core.arrays import Floats, Longs
from topictool.core.errors import InputError
from topictool.topics.trends.shares import Trends
from topictool.web.files import render

CATEGORY_LIMIT = 100

_WIDTH = 720
_GAP = 26
_TIME_HEIGHT = 104
_ROW_HEIGHT = 15
_ABOVE, _BELOW = 28, 26  # room for a panel's title and for its axis
_LETTER = 6.2  # the mean width of a letter
_LONGEST_NAME = 28


def draw_trends(trends: Trends, labels: Sequence[str], topics: Sequence[int]) -> str:
    groups = trends.groups
    drawn = np.flatnonzero(trends.documents)
    dated = drawn[drawn < len(groups.times or ())]
    in_time = len(dated) > 1
    if not in_time and len(drawn) > CATEGORY_LIMIT:
        raise InputError(
            f"A chart has room for {CATEGORY_LIMIT} groups and there are {len(drawn):,};"
            " choose a column with fewer, or leave out --chart."
        )
    figure = _Timelines(trends, dated, topics) if in_time else _Rows(trends, drawn, topics)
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

    def __init__(self, trends: Trends, groups: Longs, topics: Sequence[int]) -> None:
        self._trends, self._groups = trends, groups
        self.columns = _columns(len(topics))
        self.width = (_WIDTH - self.left) // self.columns - _GAP + 20 // self.columns
        times = np.array(trends.groups.times)[groups]
        self._x = (times - times[0]) / (times[-1] - times[0]) * self.width
        self._top, ticks = _scale(trends.tops[topics].max())
        self.y_ticks = [(round(self.height * (1 - part), 1), text) for part, text in ticks]
        names = [str(trends.groups.names[group]) for group in groups]
        room = (len(names[0]) * 1.5 + 2) * _LETTER
        self.x_ticks: list[tuple[float, str]] = []
        for x, name in zip(self._x.round(1).tolist(), names, strict=True):
            if not self.x_ticks or x - self.x_ticks[-1][0] >= room:
                self.x_ticks.append((x, name))

    def marks(self, topic: int) -> dict[str, Any]:
        line, low, high = (
            _points(self._x, self.height * (1 - table[self._groups, topic] / self._top).clip(0))
            for table in (self._trends.shares, self._trends.low, self._trends.high)
        )
        dots = line if len(line) <= self.width / 8 else []
        band = high + low[::-1] if self._trends.banded else []
        return {"line": line, "band": band, "dots": dots}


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
        self._y = (np.arange(len(groups)) + 0.5) * _ROW_HEIGHT
        self.y_ticks = list(zip(self._y.tolist(), names, strict=True))
        self._top, ticks = _scale(trends.high[groups][:, topics].max())
        self.x_ticks = [(round(self.width * part, 1), text) for part, text in ticks]

    def marks(self, topic: int) -> dict[str, Any]:
        dots, low, high = (
            _points(self.width * table[self._groups, topic] / self._top, self._y)
            for table in (self._trends.shares, self._trends.low, self._trends.high)
        )
        return {"whiskers": list(zip(low, high, strict=True)), "dots": dots}


def _columns(n_panels: int) -> int:
    return 2 if n_panels == 4 else min(3, n_panels)


def _scale(largest: float) -> tuple[float, list[tuple[float, str]]]:
    """A round top for an axis of shares, and its ticks as parts of its length."""
    steps = (first * 10.0**power for power in range(-6, 1) for first in (1, 2, 2.5, 5))
    step = next(step for step in steps if largest <= 4 * step + 1e-9)
    count = max(1, math.ceil(largest / step - 1e-6))
    return count * step, [(tick / count, f"{100 * tick * step:.3g}%") for tick in range(count + 1)]


def _points(xs: Floats, ys: Floats) -> list[str]:
    return [f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True)]


def _shortened(text: str, room: float) -> str:
    fitting = sum(used <= room for used in accumulate(map(_width, text)))
    return text if fitting == len(text) else f"{text[: fitting - 1]}…"


def _width(letter: str) -> float:
    return 2 if unicodedata.east_asian_width(letter) in "WF" else 1.25 if letter.isupper() else 1
