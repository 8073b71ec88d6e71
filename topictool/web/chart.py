"""Trends as an SVG figure: a panel per topic, all on one scale, legible in black and white."""

import math
import unicodedata
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topictool.core.arrays import Floats, Longs, Singles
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


type Points = NDArray[np.complex128]

SIDE = 500

_FILLED = 0.2  # of the map's area
_LEAST_RADIUS = 3.5
_FEW_TOPICS = 12  # so few fit on a plane without much distortion
_MOST_ROUNDS, _PUSHES_PER_ROUND = 20, 10
_NEAR = 12  # circles that are further apart than this seldom meet within a round
_GOLDEN_ANGLE = 2.39996


def place_topics(likeness: Singles, shares: Floats, margin: float) -> tuple[Floats, Floats]:
    """Centres and radii. Areas follow the shares, and each circle has `margin` to itself."""
    radii = SIDE * np.sqrt(_FILLED * shares / np.pi / max(1, 2.5 * shares.max()))
    radii = np.maximum(radii, _LEAST_RADIUS)
    points = _principal_coordinates(likeness)
    if len(points) > _FEW_TOPICS and points.std() > 1e-3:
        points = _drawn_to_neighbours(points, likeness)
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    points *= 0.4 * SIDE / np.maximum(np.abs(points).max(axis=0), 0.3 * np.abs(points).max() + 1e-3)
    centres = _parted(points.astype(np.complex128) @ [1, 1j], radii + margin)
    return np.column_stack([centres.real, centres.imag]) + SIDE / 2, radii


def _principal_coordinates(likeness: Singles) -> Floats:
    """The plane that best keeps the Hellinger distances."""
    centred = likeness.astype(np.float64) - likeness.mean(axis=0)
    values, vectors = np.linalg.eigh(centred - centred.mean(axis=1, keepdims=True))
    points = np.zeros((len(values), 2))
    points[:, : len(values)] = (vectors * np.sqrt(values.clip(0)))[:, :-3:-1]
    return points


def _drawn_to_neighbours(start: Floats, likeness: Singles) -> Floats:
    """t-SNE, with little exaggeration, as the start already has the large clusters apart."""
    from sklearn.manifold import TSNE

    distances = np.sqrt(np.maximum(1 - likeness, 0))
    np.fill_diagonal(distances, 0)
    start = 1e-4 * start / start.std()
    tsne = TSNE(perplexity=5, early_exaggeration=2, max_iter=400, metric="precomputed", init=start)
    return np.asarray(tsne.fit_transform(distances), np.float64)


def _parted(centres: Points, reaches: Floats) -> Points:
    """Push circles apart and keep them on the map."""
    bound = SIDE / 2 - reaches
    # Circles on one spot would have no direction in which to part.
    nudges = 0.01 * np.exp(1j * _GOLDEN_ANGLE * np.arange(len(centres)))

    def on_map(places: Points) -> Points:
        x, y = places.real.clip(-bound, bound), places.imag.clip(-bound, bound)
        return np.asarray(x + 1j * y + nudges)

    centres = on_map(centres)
    for _ in range(_MOST_ROUNDS):
        gaps = np.abs(centres[:, None] - centres) - reaches[:, None] - reaches
        np.fill_diagonal(gaps, np.inf)
        if gaps.min() > -0.5:
            break
        ones, others = np.nonzero(gaps < _NEAR)
        for _ in range(_PUSHES_PER_ROUND):
            offsets = centres[ones] - centres[others]
            overlaps = np.maximum(reaches[ones] + reaches[others] - np.abs(offsets), 0)
            np.add.at(centres, ones, 0.5 * overlaps * np.sign(offsets))
            centres = on_map(centres)
    return centres
