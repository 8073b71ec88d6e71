"""Charts of effects and of wording."""

from collections.abc import Sequence
from datetime import date
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from topictool.core.errors import InputError
from topictool.topics.comparisons.effects import SIGNIFICANT, Curve, Effects
from topictool.topics.covariates.dates import period_number
from topictool.topics.covariates.variables import DATE, DAYS_PER_YEAR
from topictool.web.charts.panels import Chart, Lines, Rows, Ticks, number_ticks, share_ticks
from topictool.web.charts.trends import time_ticks

if TYPE_CHECKING:
    from topictool.topics.comparisons.wording import Wording

MOST_PANELS = 12

_MOST_ROWS = 40
_DAYS_PER_MONTH = DAYS_PER_YEAR / 12


def effects_chart(
    effects: Effects, labels: Sequence[str], topics: Sequence[int], rows: Sequence[int]
) -> Chart:
    """A forest plot of these coefficients, or the curves if they are all of smooth terms."""
    if plain := forest_rows(effects, rows):
        if len(plain) > MOST_PANELS:
            raise InputError(
                f"A chart has room for {MOST_PANELS} coefficients; choose some with `terms`."
            )
        return forest_plot(effects, labels, topics, plain)
    curves = [curve for curve in effects.curves if curve.term in effects.terms[rows[0]].split(":")]
    if not curves:
        raise InputError(
            f"To draw {effects.terms[rows[0]]}, put its smooth part in the formula alone too."
        )
    ranges = np.ptp(np.vstack([effects.estimates[curve.rows] for curve in curves]), axis=0)
    most = max(1, MOST_PANELS // len(curves))
    drawn = sorted(sorted(topics, key=lambda topic: -ranges[topic])[:most])
    chart = curve_chart(effects, curves, {topic: f"{topic}  {labels[topic]}" for topic in drawn})
    return chart._replace(title=chart.title + _part_of(drawn, topics, "that vary most"))


def forest_rows(effects: Effects, rows: Sequence[int]) -> list[int]:
    """Those that are no part of a smooth curve, and that have an interval."""
    is_smooth = [any(part.startswith("s(") for part in term.split(":")) for term in effects.terms]
    return [row for row in rows if not (is_smooth[row] or np.isnan(effects.p[row]).all())]


def forest_plot(
    effects: Effects, labels: Sequence[str], topics: Sequence[int], rows: Sequence[int]
) -> Chart:
    """A panel for each coefficient, with the topics in the order of the first."""
    surest = sorted(topics, key=lambda topic: effects.p[rows, topic].min())[:_MOST_ROWS]
    drawn = sorted(surest, key=lambda topic: -effects.estimates[rows[0], topic])
    panels = []
    for row in rows:
        low, high = effects.low[row, drawn], effects.high[row, drawn]
        reach = max(abs(low).max(), abs(high).max()) / 10  # so that zero is never at the edge
        panels.append(
            Rows(
                effects.names[row],
                [labels[topic] for topic in drawn],
                effects.estimates[row, drawn],
                share_ticks(min(low.min(), -reach), max(high.max(), reach), ""),
                (low, high),
                effects.q[row, drawn] < SIGNIFICANT,
            )
        )
    title = "Change in share, in percentage points" + _part_of(
        drawn, topics, "with the clearest effects"
    )
    units = {effects.terms[row]: effects.units[row] for row in rows if effects.units[row]}
    title += ":" * bool(units) + ";".join(f" {term} {unit}" for term, unit in units.items())
    return Chart(title, f"{effects.method} A solid dot has q under {SIGNIFICANT}.", panels)


def curve_chart(effects: Effects, curves: Sequence[Curve], topics: dict[int, str]) -> Chart:
    """`topics` has the title of each. The curves are of one term."""
    variable, columns = curves[0].variable, list(topics)
    tops = np.fmax(effects.estimates, effects.high)
    ticks = share_ticks(0, min(1, max(tops[curve.rows][:, columns].max() for curve in curves)))
    panels = []
    for topic, title in topics.items():
        for curve in curves:
            shares, low, high = (
                each[curve.rows, topic] for each in (effects.estimates, effects.low, effects.high)
            )
            x, x_ticks = curve.x, partial(_number_ticks, curve.x[0], curve.x[-1])
            if variable.kind == DATE:
                x = variable.origin + x * DAYS_PER_YEAR
                x_ticks = partial(_date_ticks, x[0], x[-1])
            band = None if np.isnan(low).any() else (low, high)
            name = ": ".join(filter(None, [curve.level, title]))
            panels.append(Lines(name, x, shares, x_ticks, ticks, band, is_smooth=True))
    across = len(curves) if len(curves) in (2, 3) else 0
    caption = f"{effects.method} Other columns are averaged over."
    return Chart(f"Expected share by {variable.column}", caption, panels, across)


def wording_chart(
    wording: Wording, subject: str = "", most_groups: int = MOST_PANELS
) -> Chart | None:
    """Of many groups, it has those whose words differ most."""
    found = {group: pairs for group, pairs in wording.words.items() if pairs}
    if not found:
        return None
    clearest = sorted(found, key=lambda group: -found[group][0][1])[:most_groups]
    ticks = number_ticks(0, found[clearest[0]][0][1])
    panels = [
        Rows(
            group,
            [word.replace("_", " ") for word, _ in pairs],
            np.array([score for _, score in pairs]),
            ticks,
        )
        for group, pairs in found.items()
        if group in clearest
    ]
    title = f"Wording{f' of {subject}' if subject else ''} by {wording.title}"
    if len(clearest) < len(found):
        title += f": the {len(clearest)} most distinct of {len(found):,} groups"
    caption = "The topic's words that each group uses more than the others do, with z-scores."
    return Chart(title, f"{caption} A score under 3 is often chance.", panels)


def _part_of(drawn: Sequence[int], topics: Sequence[int], which: str) -> str:
    return f" (the {len(drawn)} of {len(topics)} topics {which})" * (len(drawn) < len(topics))


def _number_ticks(low: float, high: float, letters: int) -> Ticks:
    return number_ticks(low, high, max(4, letters // 8), ".12g")


def _date_ticks(first: float, last: float, letters: int) -> Ticks:
    """The ends are days' numbers."""
    if last - first < 3 * _DAYS_PER_MONTH:
        return time_ticks("day", first, last, letters)
    period, months = ("month", 1) if last - first < 3 * DAYS_PER_YEAR else ("year", 12)
    start, end = (period_number(date.fromordinal(round(day)), period) for day in (first, last))
    ticks = time_ticks(period, start, end, letters).items()
    starts = ((divmod(int(number) * months, 12), text) for number, text in ticks)
    return {date(year, month + 1, 1).toordinal(): text for (year, month), text in starts}
