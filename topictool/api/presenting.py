"""The calls that compare groups of documents, and those that show a model in a browser."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Unpack

from topictool.api.corpora import as_path, reading_of
from topictool.api.held import HeldModel, Topic
from topictool.core.errors import UsageError, in_bytes, several, whole
from topictool.core.table import Table
from topictool.corpus.documents import Given
from topictool.sources.document import AnyPath, ReadingOptions
from topictool.topics.inference.mixtures import place_documents
from topictool.topics.lda import Lda

if TYPE_CHECKING:
    from topictool.web.findings import Questions

log = logging.getLogger(__name__)

_CHARTED_TOPICS = 12


class Presenting(HeldModel):
    def trends(
        self,
        documents: Given,
        by: str,
        *,
        per: str | None = None,
        date_format: str | None = None,
        weight: Literal["documents", "tokens"] = "documents",
        topics: Topic | Sequence[Topic] = (),
        chart: AnyPath | None = None,
        threads: int | None = None,
        **options: Unpack[ReadingOptions],
    ) -> Table:
        """Topic shares by the groups or dates of a column, with 95% intervals."""
        from topictool.topics.comparisons.grouping import Grouping
        from topictool.topics.comparisons.trends import TrendTally, trend_table
        from topictool.topics.labels import find_topics
        from topictool.web.charts.files import chart_output, write_chart
        from topictool.web.charts.trends import TrendCharts

        model = Lda.needed(self.fitted, "trends")
        chosen = find_topics(model, several(topics))
        tally = TrendTally(model, Grouping(by, per, date_format, weight))
        source = self._documents(as_path(documents), options | {"keep": by}, threads)
        if file := chart_output(Path(chart), self._files(source)) if chart else None:
            source.pass_over(file.path)
        found = tally.trends(place_documents(model, source))
        log.info(found.method)
        if file:
            drawn = chosen or found.most_varied(_CHARTED_TOPICS)
            write_chart(TrendCharts(found, model.labels).of_topics(drawn), file)
        return trend_table(found, by, model.labels, chosen)

    def report(
        self,
        documents: Given | None = None,
        *,
        output: AnyPath | None = None,
        excerpts: bool = False,
        by: str | None = None,
        per: str | None = None,
        date_format: str | None = None,
        weight: Literal["documents", "tokens"] = "documents",
        threads: int | None = None,
        **options: Unpack[ReadingOptions],
    ) -> str:
        """One offline web page about the model, which is also written to any `output`.

        It holds no document's text or id unless `excerpts` is given.
        """
        from topictool.web import page_output
        from topictool.web.report import render_report
        from topictool.web.views import viewable

        if excerpts and documents is None:
            raise UsageError("`excerpts` needs documents; give `documents`.")
        questions = _questions(documents, by, per, date_format, weight)
        model, source, file = viewable(self.fitted), None, None
        if documents is not None:
            source = self._documents(
                as_path(documents), options | {"keep": questions.columns}, threads
            )
        if output:
            file = page_output(Path(output), self._files(source), with_excerpts=excerpts)
        if source and file:
            source.pass_over(file.path)
        title = self._path.name if self._path else "Topic model"
        page = render_report(model, title, source, questions, excerpts)
        if file:
            file.write(content := page.encode())
            warning = " It quotes the documents, so share it as you would them." if excerpts else ""
            log.info("Wrote %s (%s).%s", output, in_bytes(len(content)), warning)
        return page

    def explore(
        self,
        documents: Given | None = None,
        *,
        port: int = 0,
        on_ready: Callable[[str], object] = print,
        by: str | None = None,
        per: str | None = None,
        date_format: str | None = None,
        weight: Literal["documents", "tokens"] = "documents",
        threads: int | None = None,
        **options: Unpack[ReadingOptions],
    ) -> None:
        """Serve the workbench on 127.0.0.1 until Ctrl-C. Its edits are saved to the model's file.

        `on_ready` is given the address. With a `port` of 0, a free one is chosen.
        """
        from topictool.web.server import serve
        from topictool.web.views import viewable
        from topictool.web.workbench import Workbench

        if not self._path:
            raise UsageError("The workbench edits a model's file; `save` the model first.")
        port, source = whole("port", port, 0, 65_535), None
        questions = _questions(documents, by, per, date_format, weight)
        if documents is not None:
            keep = [*reading_of(options).keep, *questions.columns]
            source = self._documents(
                as_path(documents), options | {"keep": keep}, threads, live=False
            )
        workbench = Workbench(viewable(self.fitted), self._path, source, questions)
        try:
            serve(workbench, port, on_ready)
        finally:
            self.fitted = workbench.edition.model


def _questions(
    documents: Given | None, by: str | None, per: str | None, date_format: str | None, weight: str
) -> Questions:
    from topictool.topics.comparisons.grouping import Grouping
    from topictool.web.findings import Questions

    if by and documents is None:
        raise UsageError("`by` needs documents; give `documents`.")
    if not by and (per or date_format or weight != "documents"):
        raise UsageError("`per`, `date_format` and `weight` go with `by`.")
    return Questions(Grouping(by, per, date_format, weight) if by else None)
