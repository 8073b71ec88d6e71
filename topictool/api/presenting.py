"""The calls that compare groups of documents, and those that show a model in a browser."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Unpack

from topictool.api.corpora import as_path
from topictool.api.held import HeldModel, Topic
from topictool.core.errors import UsageError, in_bytes, several
from topictool.core.table import Table
from topictool.corpus.documents import Given
from topictool.sources.document import AnyPath, ReadingOptions
from topictool.topics.inference.mixtures import place_documents
from topictool.topics.lda import Lda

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
        from topictool.topics.labels import find_topic
        from topictool.topics.trends.grouping import Grouping
        from topictool.topics.trends.shares import TrendTally, trend_table
        from topictool.web import chart_output
        from topictool.web.chart import draw_trends

        model = Lda.needed(self.fitted, "trends")
        chosen = list(dict.fromkeys(find_topic(model, topic) for topic in several(topics)))
        tally = TrendTally(model.n_topics, Grouping(by, per, date_format, weight))
        source = self._documents(as_path(documents), options | {"keep": by}, threads)
        if file := chart_output(Path(chart), self._files(source)) if chart else None:
            source.pass_over(file.path)
        found = tally.trends(place_documents(model, source))
        log.info(found.method)
        if file:
            drawn = chosen or found.most_varied(_CHARTED_TOPICS)
            file.write(draw_trends(found, model.labels, drawn).encode())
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
        from topictool.topics.trends.grouping import Grouping
        from topictool.web import page_output
        from topictool.web.page import Survey, render_report, reportable, survey_documents

        if (excerpts or by) and documents is None:
            raise UsageError(f"`{'by' if by else 'excerpts'}` needs documents; give `documents`.")
        if not by and (per or date_format or weight != "documents"):
            raise UsageError("`per`, `date_format` and `weight` go with `by`.")
        model, source, survey, file = reportable(self.fitted), None, Survey(), None
        if documents is not None:
            source = self._documents(as_path(documents), options | {"keep": by or ()}, threads)
        if output:
            file = page_output(Path(output), self._files(source), with_excerpts=excerpts)
        if source:
            source.pass_over(*several(file.path if file else None))
            grouping = Grouping(by, per, date_format, weight) if by else None
            survey = survey_documents(model, source, grouping, excerpts)
        page = render_report(model, self._path.name if self._path else "Topic model", survey)
        if file:
            file.write(content := page.encode())
            warning = " It quotes the documents, so share it as you would them." if excerpts else ""
            log.info("Wrote %s (%s).%s", output, in_bytes(len(content)), warning)
        return page
