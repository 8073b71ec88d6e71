"""The charts that a page has of documents' columns."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from topictool.core.errors import InputError
from topictool.topics.comparisons.grouping import Grouping
from topictool.topics.comparisons.trends import Trends, TrendTally
from topictool.topics.inference.mixtures import Placed
from topictool.topics.lda import Lda
from topictool.web.charts.trends import TrendCharts

TREND_LIMIT = 500_000  # groups times topics


class Questions(NamedTuple):
    """What the user wants the documents compared by."""

    grouping: Grouping | None = None

    @property
    def columns(self) -> list[str]:
        return [self.grouping.column] if self.grouping else []


class Findings:
    def __init__(self, model: Lda, questions: Questions, batches: Iterable[Placed]) -> None:
        """It reads all the batches."""
        tally = questions.grouping and TrendTally(model, questions.grouping)
        for batch in batches:
            if tally:
                tally.add(batch)
        self._trends = tally.trends() if tally else None
        if self._trends and self._trends.shares.size > TREND_LIMIT:
            raise InputError(
                f"{len(self._trends.shares):,} groups are too many for a page on this model;"
                " choose a column with fewer, or a longer `per`."
            )
        self._trend_charts = self._trends and TrendCharts(self._trends, model.labels)

    def of_model(self) -> dict[str, Any]:
        groups = []
        if trends := self._trends:
            names = (name or "(none)" for name in trends.groups.names)
            groups = [
                pair for pair in zip(names, trends.documents.tolist(), strict=True) if pair[1]
            ]
        return {"groups": groups, "charts": []}

    def of_topic(self, topic: int) -> list[dict[str, Any]]:
        charts: list[dict[str, Any]] = []
        if self._trends and self._trend_charts:
            figures = {"figures": _per_mille(self._trends, topic)}
            charts.append(self._trend_charts.of_one(topic).for_page() | figures)
        return charts


def _per_mille(trends: Trends, topic: int) -> list[list[int]]:
    """The share, and the ends of its interval, for each group that has documents."""
    tables = np.stack([table[:, topic] for table in (trends.shares, trends.low, trends.high)])
    rows: list[list[int]] = np.rint(1000 * tables[:, trends.documents > 0]).astype(int).tolist()
    return rows
