"""The calls that compare groups of documents, and those that show a model in a browser."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Unpack

from topictool.api.corpora import as_path, reading_of
from topictool.api.held import HeldModel, Topic
from topictool.core.errors import InputError, UsageError, in_bytes, several, whole
from topictool.core.outputs import Output
from topictool.core.table import Table
from topictool.corpus.documents import Documents, Given
from topictool.sources.document import AnyPath, ReadingOptions
from topictool.topics.covariates.grouping import Grouping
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
        from topictool.topics.comparisons.trends import TrendTally, trend_table
        from topictool.topics.labels import find_topics
        from topictool.web.charts.files import write_chart
        from topictool.web.charts.trends import TrendCharts

        model = Lda.needed(self.fitted, "trends").without_covariates
        chosen = find_topics(model, several(topics))
        tally = TrendTally(model, Grouping(by, per, date_format, weight))
        source, file = self._compared(documents, [by], chart, options, threads)
        found = tally.trends(place_documents(model, source))
        log.info(found.method)
        if file:
            drawn = chosen or found.most_varied(_CHARTED_TOPICS)
            write_chart(TrendCharts(found, model.labels).of_topics(drawn), file)
        return trend_table(found, by, model.labels, chosen)

    def effects(
        self,
        documents: Given,
        formula: str,
        *,
        errors_by: str | None = None,
        topics: Topic | Sequence[Topic] = (),
        terms: str | Sequence[str] = (),
        chart: AnyPath | None = None,
        threads: int | None = None,
        **options: Unpack[ReadingOptions],
    ) -> Table:
        """Regress each topic's share on the documents' columns, as in "party + s(year)".

        Documents with one value of `errors_by` may be alike. `topics` and `terms` choose what is
        shown; `q` always corrects for all the topics.
        """
        from topictool.topics.comparisons.effects import EffectTally, effect_table
        from topictool.topics.covariates.formula import read_formula
        from topictool.topics.labels import find_topics
        from topictool.web.charts.files import write_chart

        model, parsed = (
            Lda.needed(self.fitted, "an effect").without_covariates,
            read_formula(formula),
        )
        chosen = find_topics(model, several(topics)) or range(model.n_topics)
        source, file = self._compared(
            documents, [*parsed.columns, *several(errors_by)], chart, options, threads
        )
        found = EffectTally(model, parsed, errors_by).effects(
            place_documents(model, source, "Reading")
        )
        rows = found.rows_of(several(terms))
        log.info(found.method)
        if file:
            from topictool.web.charts.effects import effects_chart

            write_chart(effects_chart(found, model.labels, chosen, rows), file)
        return effect_table(found, model.labels, chosen, rows)

    def wording(
        self,
        topic: Topic,
        documents: Given,
        by: str,
        *,
        top: int = 10,
        per: str | None = None,
        date_format: str | None = None,
        chart: AnyPath | None = None,
        threads: int | None = None,
        **options: Unpack[ReadingOptions],
    ) -> Table:
        """The words of a topic that each group or period uses more than the others do."""
        from topictool.topics.comparisons.wording import WordingTally
        from topictool.topics.labels import find_topic
        from topictool.web.charts.effects import wording_chart
        from topictool.web.charts.files import write_chart

        model = Lda.needed(self.fitted, "wording").without_covariates
        number, top = find_topic(model, topic), whole("top", top)
        tally = WordingTally(model, Grouping(by, per, date_format), [number])
        source, file = self._compared(documents, [by], chart, options, threads)
        (found,) = tally.wordings(top, place_documents(model, source, "Reading"))
        if not (drawn := wording_chart(found, f"topic {number} ({model.labels[number]})")):
            raise InputError(
                f"No group has a word of topic {number} more than the others; give more documents."
            )
        if file:
            write_chart(drawn, file)
        return found.table()

    def _compared(
        self,
        documents: Given,
        columns: Sequence[str],
        chart: AnyPath | None,
        options: ReadingOptions,
        threads: int | None,
    ) -> tuple[Documents, Output | None]:
        """The documents with these columns, and the file for a chart of them."""
        from topictool.web.charts.files import chart_output

        source = self._documents(
            as_path(documents), options | {"keep": columns}, threads, live=False
        )
        if file := chart_output(Path(chart), self._files(source)) if chart else None:
            source.pass_over(file.path)
        return source, file

    def report(
        self,
        documents: Given | None = None,
        *,
        output: AnyPath | None = None,
        excerpts: bool = False,
        formula: str | None = None,
        errors_by: str | None = None,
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
        questions = _questions(
            documents, Grouping(by or "", per, date_format, weight), formula, errors_by
        )
        model, source, file = viewable(self.fitted).without_covariates, None, None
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
        formula: str | None = None,
        errors_by: str | None = None,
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
        questions = _questions(
            documents, Grouping(by or "", per, date_format, weight), formula, errors_by
        )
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
    documents: Given | None, grouping: Grouping, formula: str | None, errors_by: str | None
) -> Questions:
    from topictool.topics.covariates.formula import read_formula
    from topictool.web.findings import Questions

    if (grouping.column or formula) and documents is None:
        raise UsageError(f"`{'formula' if formula else 'by'}` needs documents; give `documents`.")
    if not grouping.column and grouping != Grouping(""):
        raise UsageError("`per`, `date_format` and `weight` go with `by`.")
    if errors_by and not formula:
        raise UsageError("`errors_by` goes with `formula`.")
    parsed = read_formula(formula) if formula else None
    return Questions(grouping if grouping.column else None, parsed, errors_by)
