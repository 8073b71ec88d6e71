"""The geometry of a chart: panels of lines or of rows, laid out in a grid as SVG."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, count, pairwise
from textwrap import wrap
from typing import Any, NamedTuple

import numpy as np

from topictool.core.arrays import Bools, Floats
from topictool.core.table_text import text_width
from topictool.web import render

type Ticks = dict[float, str]

_PAPER_WIDTH, _PAGE_WIDTH = 720, 440  # pixels; the first is 190 mm
_LETTER = 6.1  # the mean width of one
_LINE_HEIGHT, _ROW_HEIGHT = 15, 17
_ABOVE, _BELOW, _GAP = 26, 26, 24  # room for a panel's title, for its axis, and beside it
_LONGEST_NAME = 30


class Lines(NamedTuple):
    """Values over an axis, perhaps in a band."""

    title: str
    x: Floats
    y: Floats
    x_ticks: Callable[[int], Ticks]  # given the most letters that they may have in all
    y_ticks: Ticks  # they span the plot
    band: tuple[Floats, Floats] | None = None
    breaks: Sequence[int] = ()  # points that are not joined to the one before
    dots: tuple[Floats, Floats] | None = None  # paler ones, of which the line is a summary
    peak: str = ""  # written by the highest point
    is_smooth: bool = False  # so its points are no data, and get no dots

    @property
    def left(self) -> float:
        return _room_for(self.y_ticks.values())

    def height(self, width: float) -> float:
        return round(min(0.5 * width, 200))

    def marks(self, width: float) -> dict[str, Any]:
        height, ticks = self.height(width), list(self.y_ticks)
        first, last = (end(self.dots[0] if self.dots else self.x) for end in (min, max))
        across = _scale(first, last, 0, width)
        up = _scale(ticks[0], ticks[-1], height, 0)
        x, y = across(self.x), up(self.y)
        runs = [slice(*ends) for ends in pairwise([0, *self.breaks, len(x)])]
        low, high = map(up, self.band) if self.band else (y, y)
        outlines = (
            _points(np.r_[x[at], x[at][::-1]], np.r_[high[at], low[at][::-1]]) for at in runs
        )
        is_dot = np.full(len(x), len(x) <= width / 12 and not self.is_smooth)
        is_dot[[at.start for at in runs if at.stop == at.start + 1]] = True
        x_ticks = self.x_ticks(int(width / _LETTER))
        x_ticks = {at: text for at, text in x_ticks.items() if first <= at <= last}
        return {
            "y_ticks": list(zip(up(np.array(ticks)), self.y_ticks.values(), strict=True)),
            "x_ticks": list(zip(across(np.array(list(x_ticks))), x_ticks.values(), strict=True)),
            "band": "".join(f"M{outline}Z" for outline in outlines) if self.band else "",
            "line": "".join(f"M{_points(x[at], y[at])}" for at in runs),
            "dots": _dots(x[is_dot], y[is_dot]),
            "pale_dots": _dots(across(self.dots[0]), up(self.dots[1])) if self.dots else "",
            "note": self._peak_note(x, y, width),
        }

    def _peak_note(self, x: Floats, y: Floats, width: float) -> tuple[float, float, str] | None:
        top, half = int(self.y.argmax()), _room_for([self.peak]) / 2
        return (
            (min(max(x[top], half), width - half), max(y[top] - 7, 4), self.peak)
            if self.peak
            else None
        )


class Rows(NamedTuple):
    """A dot for each name, with a whisker for its interval or else a stem from zero."""

    title: str
    names: Sequence[str]
    values: Floats
    ticks: Ticks
    ends: tuple[Floats, Floats] | None = None
    is_solid: Bools | None = None  # the other dots are hollow

    @property
    def left(self) -> float:
        return _room_for(self._names)

    @property
    def _names(self) -> list[str]:
        return [shortened(name, _LONGEST_NAME) for name in self.names]

    def height(self, width: float) -> float:
        return _ROW_HEIGHT * len(self.names)

    def marks(self, width: float) -> dict[str, Any]:
        ticks = list(self.ticks)
        across = _scale(ticks[0], ticks[-1], 0, width)
        x, y = across(self.values), _ROW_HEIGHT * (np.arange(len(self.names)) + 0.5)
        low, high = map(across, self.ends or (0 * self.values, self.values))
        is_solid = np.ones(len(x), np.bool_) if self.is_solid is None else self.is_solid
        step = 1 + int(sum(map(len, self.ticks.values())) * 1.3 * _LETTER > width)
        shown = ticks[ticks.index(0) % step if 0 in ticks else 0 :: step]
        return {
            "y_ticks": list(zip(y, self._names, strict=True)),
            "x_ticks": [(across(np.array(tick)), self.ticks[tick]) for tick in shown],
            "zero": across(np.array(0.0)) if ticks[0] < 0 else None,
            "line": "".join(map("M{:g} {:g}H{:g}".format, low, y, high, strict=True)),
            "dots": _dots(x, y),
            "holes": _dots(x[~is_solid], y[~is_solid]),
        }


class Chart(NamedTuple):
    title: str
    caption: str
    panels: Sequence[Lines | Rows]
    across: int = 0  # panels that belong in one row, if that matters

    def for_paper(self) -> str:
        """With its title and caption. It is legible in black and white."""
        has_names = isinstance(self.panels[0], Rows)
        shares_names = len({tuple(getattr(panel, "names", ())) for panel in self.panels}) == 1
        most = 2 if len(self.panels) == 4 or (has_names and not shares_names) else 3
        return self._drawn(_PAPER_WIDTH, self.across or most, self.title, self.caption)

    def for_page(self) -> dict[str, str]:
        """The page sets the title and caption itself."""
        svg = self._drawn(_PAGE_WIDTH, 2 if len(self.panels) > 1 else 1)
        return {"title": self.title, "caption": self.caption, "svg": svg}

    def _drawn(self, width: int, most_columns: int, title: str = "", caption: str = "") -> str:
        titles, captions = (
            wrap(text, int(width / size)) for text, size in ((title, 7.6), (caption, 5.7))
        )
        top = 8 + (_LINE_HEIGHT + 3) * len(titles)
        panels = list(self._placed(width, min(most_columns, len(self.panels)), top))
        bottom = max(panel["y"] + panel["height"] for panel in panels) + _BELOW
        height = bottom + (_LINE_HEIGHT * len(captions) + 8 if captions else 0)
        texts = {"label": self.title, "titles": titles, "captions": captions}
        return render(
            "charts/chart.svg.jinja",
            width=width,
            height=height,
            bottom=bottom,
            panels=panels,
            **texts,
        )

    def _placed(self, width: int, n_columns: int, top: float) -> Iterator[dict[str, Any]]:
        """Panels with the same names or scale down their left side have it written once a row."""
        sides = {tuple(p.names if isinstance(p, Rows) else p.y_ticks) for p in self.panels}
        left = min(
            max(panel.left for panel in self.panels), 0.6 * width / n_columns ** (len(sides) > 1)
        )
        between = _GAP + (left if len(sides) > 1 else 0)
        inner = (width - left - _GAP - (n_columns - 1) * between) // n_columns
        above = _ABOVE if any(panel.title for panel in self.panels) else 6
        for first in range(0, len(self.panels), n_columns):
            row = self.panels[first : first + n_columns]
            for column, panel in enumerate(row):
                yield panel.marks(inner) | {
                    "x": round(left + column * (inner + between)),
                    "y": top + above,
                    "width": inner,
                    "height": panel.height(inner),
                    "title": shortened(panel.title, (inner + _GAP) / _LETTER / 1.1),
                    "has_side": column == 0 or len(sides) > 1,
                }
            top += above + max(panel.height(inner) for panel in row) + _BELOW


def round_numbers(low: float, high: float, most_steps: int = 4) -> list[float]:
    """A few that span the range."""
    span = high - low or abs(high) or 1
    least = math.floor(math.log10(span)) - 2
    steps = (first * 10.0**power for power in count(least) for first in (1, 2, 5))
    step = next(step for step in steps if span <= most_steps * step * (1 + 1e-9))
    first = math.floor(low / step + 1e-9)
    last = max(first + 1, math.ceil(high / step - 1e-6))
    return [float(f"{tick * step:.12g}") for tick in range(first, last + 1)]


def number_ticks(low: float, high: float, most_steps: int = 4, style: str = ",.12g") -> Ticks:
    return {
        tick: f"{tick:{style}}".replace("-", "−") for tick in round_numbers(low, high, most_steps)
    }


def share_ticks(low: float, high: float, unit: str = "%") -> Ticks:
    ticks = round_numbers(min(low, 0), max(high, 0), 5)
    return {tick: f"{100 * tick:.3g}{unit}".replace("-", "−") for tick in ticks}


def shortened(text: str, room: float) -> str:
    fitting = sum(used <= room for used in accumulate(map(_width, text)))
    return text if fitting == len(text) else f"{text[: max(fitting - 1, 1)]}…"


def _width(letter: str) -> float:
    return text_width(letter) * (1.25 if letter.isupper() else 1)


def _room_for(texts: Iterable[str]) -> float:
    return round(max(sum(map(_width, text)) for text in texts) * _LETTER) + 16


def _scale(low: float, high: float, start: float, stop: float) -> Callable[[Floats], Floats]:
    """What lies off the scale is drawn at its end."""
    return lambda values: np.interp(values, [low, high], [start, stop]).round(1)


def _points(x: Floats, y: Floats) -> str:
    return " ".join(map("{:g} {:g}".format, x.tolist(), y.tolist(), strict=True))


def _dots(x: Floats, y: Floats) -> str:
    """A path of strokes with no length, which round caps turn into dots."""
    return "".join(map("M{:g} {:g}h0".format, x.tolist(), y.tolist(), strict=True))
