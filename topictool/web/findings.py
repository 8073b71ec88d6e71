"""The charts that a page has of documents' columns."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from topictool.core.errors import InputError
from topictool.topics.comparisons.effects import EffectTally
from topictool.topics.comparisons.trends import Trends, TrendTally
from topictool.topics.covariates.formula import Formula
from topictool.topics.covariates.grouping import Grouping
from topictool.topics.inference.mixtures import Placed
from topictool.topics.lda import Lda
from topictool.web.charts.effects import (
    MOST_PANELS,
    curve_chart,
    forest_plot,
    forest_rows,
    wording_chart,
)
from topictool.web.charts.trends import TrendCharts

TREND_LIMIT = 500_000  # groups times topics

_WORDS_SHOWN, _WORDINGS_SHOWN = 7, 4


class Questions(NamedTuple):
    """What the user wants the documents compared by."""

    grouping: Grouping | None = None
    formula: Formula | None = None
    errors_by: str | None = None

    @property
    def columns(self) -> list[str]:
        others = [self.grouping and self.grouping.column, self.errors_by]
        return [*filter(None, others), *(self.formula.columns if self.formula else ())]


class Findings:
    def __init__(self, model: Lda, questions: Questions, batches: Iterable[Placed]) -> None:
        """It reads all the batches."""
        from topictool.topics.comparisons.wording import MOST_GROUPS, WordingTally  # loads SciPy

        self._labels, (grouping, formula, errors_by) = model.labels, questions
        trends = grouping and TrendTally(model, grouping)
        wording = grouping and WordingTally(model, grouping, range(model.n_topics))
        effects = formula and EffectTally(model, formula, errors_by)
        for batch in batches:
            for tally in (trends, wording, effects):
                if tally:
                    tally.add(batch)
        self._trends = trends.trends() if trends else None
        self._effects = effects.effects() if effects else None
        n_groups = (
            sum(name is not None for name in self._trends.groups.names) if self._trends else 0
        )
        if n_groups * model.n_topics > TREND_LIMIT:
            raise InputError(
                f"{n_groups:,} groups are too many for a page on this model;"
                " choose a column with fewer, or a longer `per`."
            )
        self._wordings = (
            wording.wordings(_WORDS_SHOWN) if wording and 2 <= n_groups <= MOST_GROUPS else []
        )
        self._trend_charts = self._trends and TrendCharts(self._trends, model.labels)

    def of_model(self) -> dict[str, Any]:
        groups, charts = [], []
        if trends := self._trends:
            names = (name or "(none)" for name in trends.groups.names)
            groups = [
                pair for pair in zip(names, trends.documents.tolist(), strict=True) if pair[1]
            ]
        if effects := self._effects:
            rows = forest_rows(effects, range(len(effects.names)))[:MOST_PANELS]
            topics = range(len(self._labels))
            charts = [forest_plot(effects, self._labels, topics, [row]).for_page() for row in rows]
        return {"groups": groups, "charts": charts}

    def of_topic(self, topic: int) -> list[dict[str, Any]]:
        charts: list[dict[str, Any]] = []
        if self._trends and self._trend_charts:
            figures = {"figures": _per_mille(self._trends, topic)}
            charts.append(self._trend_charts.of_one(topic).for_page() | figures)
        if self._wordings and (
            chart := wording_chart(self._wordings[topic], most_groups=_WORDINGS_SHOWN)
        ):
            charts.append(chart.for_page())
        if effects := self._effects:
            for term in dict.fromkeys(curve.term for curve in effects.curves):
                curves = [curve for curve in effects.curves if curve.term == term]
                charts.append(curve_chart(effects, curves, {topic: ""}).for_page())
        return charts


def _per_mille(trends: Trends, topic: int) -> list[list[int]]:
    """The share, and the ends of its interval, for each group that has documents."""
    tables = np.stack([table[:, topic] for table in (trends.shares, trends.low, trends.high)])
    rows: list[list[int]] = np.rint(1000 * tables[:, trends.documents > 0]).astype(int).tolist()
    return rows
