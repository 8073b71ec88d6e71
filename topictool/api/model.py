"""The model that users hold, with a method for each command that takes one."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Unpack, overload

from topictool.api.corpora import as_path, stop_word_table, term_table
from topictool.api.editing import Editing
from topictool.api.held import Topic
from topictool.api.presenting import Presenting
from topictool.core.arrays import Floats
from topictool.core.errors import UsageError, counted, one_of, whole
from topictool.core.files import exclusive, previous_version
from topictool.core.outputs import Output, format_suffix
from topictool.core.progress import Stop, stop_requests
from topictool.core.table import Table
from topictool.core.table_files import write_table
from topictool.corpus import count_files
from topictool.corpus.documents import Documents, Given
from topictool.corpus.vocabulary import Vocabulary
from topictool.sources.document import AnyPath, ReadingOptions
from topictool.sources.kinds import LEADING_COLUMNS
from topictool.text.analyzer import Analyzer
from topictool.topics.inference.mixtures import (
    Coverage,
    Inferred,
    mixture_table,
    place_documents,
)
from topictool.topics.lda import Lda
from topictool.topics.storage import load_model, model_output, save_model

log = logging.getLogger(__name__)


class InferOptions(ReadingOptions, total=False):
    explain: bool
    max_unknown: float | None
    stream: bool
    cluster: str | None
    threads: int | None


def generate(
    model: TopicModel | AnyPath,
    n_documents: int = 10,
    *,
    length: int | None = None,
    alpha: float | None = None,
    mixture: Sequence[float] | None = None,
    explain: bool = False,
    seed: int = 0,
    stream: bool = False,
    threads: int | None = None,
) -> Table:
    """Draw documents at random, from a model or from a file with a column for each topic."""
    from topictool.topics.inference.generation import LONGEST, Process

    process = (
        Process.of_model(model.fitted)
        if isinstance(model, TopicModel)
        else Process.of_file(Path(model))
    )
    process = process.with_mixing(alpha, mixture)
    length = process.usual_length if length is None else whole("length", length, 1, LONGEST)
    count, seed = whole("n_documents", n_documents, 0), whole("seed", seed, 0)
    table = process.table(process.generate(count, length, seed=seed, threads=threads), explain)
    return table if stream else table.collect()


class TopicModel(Editing, Presenting):
    """Made by `train` or `load`. Edits change it in memory, and `save` writes it.

    Methods that take documents also take the options that say how to read them.
    """

    def __repr__(self) -> str:
        size = f"{counted(self.n_topics, 'topic')} over {counted(len(self.vocabulary), 'word')}"
        return f"<TopicModel: {size}, by {self.fitted.method}>"

    @property
    def n_topics(self) -> int:
        return self.fitted.n_topics

    @property
    def labels(self) -> tuple[str, ...]:
        return self.fitted.labels

    @property
    def vocabulary(self) -> Vocabulary:
        return self.fitted.vocabulary

    @property
    def analyzer(self) -> Analyzer:
        """A callable from a text to its terms."""
        return self.fitted.analyzer

    def word_probabilities(self) -> Floats:
        """P(word | topic), with a row for each of `vocabulary.words`."""
        return Lda.needed(self.fitted, "P(word | topic)").word_probabilities()

    def top_words(self, count: int = 10, *, distinctive: bool = False) -> list[list[str]]:
        """Each topic's heaviest words. `distinctive` holds back those common everywhere."""
        return self.fitted.word_lists(whole("count", count), distinctive=distinctive)["words"]

    def topics(
        self, top: int = 10, *, rank: Literal["probability", "distinctiveness"] = "probability"
    ) -> Table:
        """Each topic's label, share of the corpus and top words. People also see which are junk."""
        from topictool.topics.junk import junk_kinds, marked

        one_of("rank", rank, ("probability", "distinctiveness"))
        self.fitted.remark("topics")
        words = self.fitted.word_lists(whole("top", top), distinctive=rank == "distinctiveness")

        def table(labels: Sequence[str], **forms: Table) -> Table:
            columns = [range(self.n_topics), labels, self.fitted.shares.tolist(), *words.values()]
            header = [*LEADING_COLUMNS["topics"], *words]
            return Table(header, batches=[columns], bars=["share"], forms=forms)

        shown = list(map(marked, self.labels, junk_kinds(self.fitted), strict=True))
        return table(self.labels, table=table(shown))

    def info(self) -> Table:
        """How the model was made and edited, and what to cite, as properties and values."""
        from topictool.topics.provenance import facts_of

        facts = facts_of(self.fitted)
        forms = {
            "table": _brief_facts,
            "jsonl": lambda table: Table(table["property"], [table["value"]]),
        }
        return Table(["property", "value"], list(facts.items()), forms=forms)

    @overload
    def infer(
        self, documents: Given, *, output: None = None, **options: Unpack[InferOptions]
    ) -> Inferred: ...
    @overload
    def infer(
        self, documents: Given, *, output: AnyPath, **options: Unpack[InferOptions]
    ) -> None: ...
    def infer(
        self,
        documents: Given,
        *,
        output: AnyPath | None = None,
        explain: bool = False,
        max_unknown: float | None = None,
        stream: bool = False,
        cluster: str | None = None,
        threads: int | None = None,
        **options: Unpack[ReadingOptions],
    ) -> Inferred | None:
        """Each document's mixture of the topics. A lone string is a text.

        `explain` adds each word's topic and an interval for each share. If more than the share
        `max_unknown` of the terms is unknown, an error follows the last row. With `output`, the
        rows go to that file instead; .xlsx is a workbook for a person.
        """
        if explain and (max_unknown, cluster) != (None, None):
            raise UsageError("`explain` goes with neither `max_unknown` nor `cluster`.")
        if max_unknown is not None and not 0 <= max_unknown <= 1:
            raise UsageError(f"`max_unknown` must be a share from 0 to 1, not {max_unknown}.")
        suffix = format_suffix(Path(output or ""))
        if (explain and suffix in (".xlsx", ".parquet")) or (cluster and suffix == ".xlsx"):
            other = "explain" if explain else "cluster"
            raise UsageError(f"`{other}` cannot write {suffix}; end `output` in .csv or .jsonl.")
        source = self._documents(documents, options, threads, cluster, live=not output)
        coverage, keep, file = Coverage(self._name, max_unknown), source.reading.keep, None
        if output:
            from topictool.topics.inference.results import results_output

            file = results_output(Path(output), self._files(source))
            source.pass_over(file.path)
        if explain:
            from topictool.topics.inference.explanations import explanation_table

            table = explanation_table(Lda.needed(self.fitted, "`explain`"), source.texts(), keep)
        elif file and suffix == ".xlsx":
            self._write_workbook(source, coverage, file)
        else:
            batches = coverage.counting(place_documents(self.fitted, source), then_report=not file)
            table = mixture_table(self.fitted, batches, keep)
            self.fitted.remark("infer")
        if not file:
            return table if stream else table.collect()
        if suffix != ".xlsx":
            write_table(table, file)
        log.info("Wrote %s.", output)
        coverage.report()
        return None

    def _write_workbook(self, source: Documents, coverage: Coverage, file: Output) -> None:
        from topictool.topics.inference.results import check_fits_a_sheet, write_results

        model = Lda.needed(self.fitted, "a workbook")
        check_fits_a_sheet(source)
        model.remark("infer")
        batches = coverage.counting(place_documents(model, source, "Reading"), then_report=False)
        write_results(model, batches, source.reading.keep, file)

    def tokenize(
        self,
        documents: Given,
        *,
        explain: bool = False,
        list_stop_words: bool = False,
        stream: bool = False,
        threads: int | None = None,
        **options: Unpack[ReadingOptions],
    ) -> Table:
        """Each document's terms, or with `explain` each word's. A lone string is a text."""
        if list_stop_words:
            return stop_word_table(self.analyzer)
        source = self._documents(documents, options, threads)
        table = term_table(source, self.analyzer, explain, self.vocabulary.positions)
        return table if stream else table.collect()

    def evaluate(
        self,
        documents: Given,
        *,
        against: str | None = None,
        top: int = 10,
        threads: int | None = None,
        **options: Unpack[ReadingOptions],
    ) -> Table:
        """Held-out perplexity, coherence and diversity: for the model, then for each topic.

        With `against`, it is instead the agreement of the best topics with that column's labels.
        """
        from topictool.topics.agreement import agreement_table
        from topictool.topics.coherence import MOST_TOP_WORDS
        from topictool.topics.evaluation import evaluation_table

        if against is not None:
            if not (isinstance(against, str) and against.strip()):
                raise UsageError("`against` must be the name of a column.")
            source = self._documents(as_path(documents), options | {"keep": against}, threads)
            batches = place_documents(self.fitted.without_covariates, source, "Evaluating")
            return agreement_table(batches, against, self.labels)
        source = self._documents(as_path(documents), options, threads)
        shards = source.shards(self.analyzer, "Evaluating")
        return evaluation_table(self.fitted, shards, whole("top", top, 2, MOST_TOP_WORDS), threads)

    def similar(
        self,
        query: Given,
        documents: Given,
        *,
        top: int = 10,
        threads: int | None = None,
        **options: Unpack[ReadingOptions],
    ) -> Table:
        """The documents whose topics are nearest to those of `query`, which is a text or a Path."""
        from topictool.topics.inference.similarity import similar_table

        source = self._documents(as_path(documents), options, threads)
        if isinstance(query, Path) and str(query) == "-" and query in source.paths:
            raise UsageError("`query` and `documents` cannot both be stdin; put one in a file.")
        alone: ReadingOptions = {}
        if isinstance(query, Path):
            as_terms = "terms" if source.reading.input_format == "terms" else None
            alone = {"input_format": as_terms, "encoding": source.reading.encoding}
        target = self._documents(query, alone, threads)
        return similar_table(self.fitted, target, source, whole("top", top))

    def documents(
        self,
        topic: Topic,
        documents: Given,
        *,
        top: int = 10,
        threads: int | None = None,
        **options: Unpack[ReadingOptions],
    ) -> Table:
        """The documents that show a topic best, with no two from one source or nearly the same."""
        from topictool.topics.inference.typical import typical_table
        from topictool.topics.labels import find_topic

        number, top = find_topic(self.fitted, topic), whole("top", top)
        source = self._documents(as_path(documents), options, threads)
        return typical_table(self.fitted, number, source, top)

    def themes(self, n_themes: int | None = None) -> Table:
        """Each topic's broad theme. Fewer themes join those of a larger number."""
        from topictool.topics.themes import find_themes, theme_table

        model = Lda.needed(self.fitted, "a theme")
        return theme_table(model, find_themes(model, n_themes))

    generate = generate

    def export(
        self,
        what: str,
        documents: Given | None = None,
        *,
        output: AnyPath | None = None,
        stream: bool = False,
        threads: int | None = None,
        **options: Unpack[ReadingOptions],
    ) -> Table | None:
        """Topics, mixtures or counts for another tool, written to `output` or else returned.

        `what` is "topic-words", "topic-keys", "doc-topics", "pyldavis", "ldac", "uci" or "mm".
        """
        from topictool.topics import exports

        one_of("what", what, (*exports.SUFFIXES, *count_files.FORMATS))
        source = (
            None if documents is None else self._documents(as_path(documents), options, threads)
        )
        if what != "pyldavis" and bool(source) == what.startswith("topic-"):
            raise UsageError(
                f"{what} takes no `documents`; to name the model, use `model`."
                if source
                else f"{what} needs `documents`."
            )
        if output is None:
            if what in count_files.FORMATS:
                raise UsageError(
                    f"{what} writes two files, so it cannot go to stdout; name a file."
                )
            table = exports.export_table(what, self.fitted, source)
            return table if stream else table.collect()
        if source and what in count_files.FORMATS:
            counts = count_files.CountsOutput(Path(output), what, self._files(source))
            source.pass_over(*counts.paths)
            exports.export_counts(self.fitted, source, counts)
            log.info("Wrote %s and %s.", *counts.paths)
            return None
        file = exports.export_output(what, Path(output), self._files(source))
        if source:
            source.pass_over(file.path)
        write_table(exports.export_table(what, self.fitted, source), file)
        log.info("Wrote %s.", output)
        return None


def load(path: AnyPath, *, vectorizer: Any = None) -> TopicModel:
    """Open a model file. One that was trained with a `vectorizer` that runs code needs it again."""
    model = load_model(Path(path))
    return TopicModel(replace(model, analyzer=model.analyzer.given(vectorizer)), Path(path))


@contextmanager
def edit(path: AnyPath) -> Iterator[TopicModel]:
    """Open a model for a `with` block, keep other writers out, and save any change at the end."""
    path = Path(path)
    with exclusive(path):
        model = load(path)
        before, output = model.fitted, model_output(path)
        yield model
        if model.fitted is not before:
            stop_requests.get(Stop()).answer()  # so that the exit status tells whether it changed
            save_model(model.fitted, output)
            log.info("Saved %s; the model it replaces is %s.", path, previous_version(path))


def _brief_facts(table: Table) -> Table:
    def brief(value: Any) -> str:
        if isinstance(value, list):  # a number for each topic
            return f"{min(value):.3g} to {max(value):.3g}"
        return format(value, {int: ",", float: ".3g"}.get(type(value), ""))

    return table.reshaped(table.header, lambda name, value: [(name, brief(value))])
