"""The calls that need no model: `ingest`, `tokenize` and `examples`."""

import logging
from collections.abc import Container, Iterator, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Unpack

from topictool.core.errors import InputError, counted, one_of
from topictool.core.escaping import printable
from topictool.core.outputs import Kind, Output
from topictool.core.table import Table
from topictool.core.table_text import Columns
from topictool.corpus import count_files
from topictool.corpus.corpus import Corpus
from topictool.corpus.documents import Documents, Given
from topictool.corpus.stored import CORPUS, write_stored
from topictool.sources.document import AnyPath, Reading, ReadingOptions
from topictool.sources.kinds import LEADING_COLUMNS
from topictool.text.analyzer import Analyzer
from topictool.text.options import TermChoices, TermOptions, WordOptions

log = logging.getLogger(__name__)

_IN_A_WHEEL = Path(__file__).parents[1] / "corpora"
_IN_A_CLONE = Path(__file__).parents[2] / "corpora"


class CorpusOptions(ReadingOptions, TermOptions, total=False):
    """How to read documents, and what their terms are to be."""


class TokenizeOptions(ReadingOptions, WordOptions, total=False):
    """The same, less what only a whole corpus can settle."""


def ingest(
    documents: Given,
    *,
    output: AnyPath | None = None,
    output_format: str | None = None,
    threads: int | None = None,
    cluster: str | None = None,
    **options: Unpack[CorpusOptions],
) -> Corpus:
    """Analyse documents once. Every call takes the corpus, or its file, in their place.

    `output_format` is "corpus", or "ldac", "uci" or "mm" for counts; by default `output` tells.
    """
    one_of("output_format", output_format, ("corpus", *count_files.FORMATS))
    ingestion = Ingestion(documents, options, threads, cluster)
    if output is None:
        return ingestion.corpus()
    path = Path(output)
    form = output_format or count_files.format_by_ending(path) or "corpus"
    if form == "corpus":
        file, written = Output(path, CORPUS, ingestion.files), [path]
        ingestion.documents.pass_over(path)
        corpus = ingestion.corpus()
        write_stored(file, corpus.as_stored())
    else:
        counts = count_files.CountsOutput(path, form, ingestion.files)
        ingestion.documents.pass_over(*counts.paths)
        written, corpus = list(counts.paths), ingestion.corpus()
        counts.write(corpus.vocabulary.words, corpus.all_bags())
    log.info("Wrote %s.", " and ".join(map(str, written)))
    return corpus


def tokenize(
    documents: Given,
    *,
    explain: bool = False,
    list_stop_words: bool = False,
    stream: bool = False,
    threads: int | None = None,
    **options: Unpack[TokenizeOptions],
) -> Table:
    """Each document's terms, as `train` would make them but for word forms and phrases.

    A string is a text. With `explain` there is a row for each word: its term, or why it has none.
    With `list_stop_words` the rows are the stop words in force.
    """
    choices = gathered(TermChoices, "choices", options)
    source = Documents(documents, reading_of(options, TokenizeOptions), threads=threads, live=True)
    if list_stop_words:  # the documents can only tell their language
        analyzer = choices.analyzer([]) if choices.languages else source.analyzer_for(choices)
        return stop_word_table(analyzer)
    table = term_table(source, source.analyzer_for(choices), explain)
    return table if stream else table.collect()


def examples(folder: AnyPath) -> None:
    """Copy the bundled corpora, networks and models into a folder."""
    bundled = _IN_A_WHEEL if _IN_A_WHEEL.is_dir() else _IN_A_CLONE
    files = sorted(filter(Path.is_file, bundled.rglob("*")))
    contents = {Path(folder) / file.relative_to(bundled): file.read_bytes() for file in files}
    for target, content in contents.items():
        if target.exists() and target.read_bytes() != content:
            raise InputError(f"{target} differs from the example; move it, or name a new folder.")
    for target, content in contents.items():
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            kind = Kind("an example", (target.suffix,), recognises=lambda path: False)
            Output(target, kind).write(content)
    log.info(
        "%s has the %s; README.md there lists them.", folder, counted(len(files), "example file")
    )


def stop_word_table(analyzer: Analyzer) -> Table:
    batches = [[list(analyzer.stop_words)]]
    return Table(["word"], batches=batches, forms={"lines": _lines_of_words}).collect()


def _lines_of_words(table: Table) -> Table:
    return table.reshaped((), lambda word: [(printable(word),)])


def term_table(
    documents: Documents, analyzer: Analyzer, explain: bool, known: Container[str] | None = None
) -> Table:
    """The form "lines" has just a line of terms for each document."""
    if explain:
        header = [*LEADING_COLUMNS["tokenize"], "dropped"]
        return Table(header, batches=_explained_words(documents, analyzer, known))
    keep = documents.reading.keep
    batches = (
        [shard.ids, *(shard.columns[name] for name in keep), list(shard.term_lists())]
        for shard in documents.shards(analyzer)
    )
    return Table(["id", *keep, "terms"], batches=batches, forms={"lines": _lines_of_terms})


def _lines_of_terms(table: Table) -> Table:
    return table.reshaped((), lambda *row: [(printable(" ".join(row[-1])),)])


def _explained_words(
    documents: Documents, analyzer: Analyzer, known: Container[str] | None
) -> Iterator[Columns]:
    for (name, text, *_), spans in analyzer.explain_all(documents.texts()):
        rows = []
        for start, end, term, reason in spans:
            if term is not None and known is not None and term not in known:
                reason = "not in the model's vocabulary"
            rows.append((name, start, end, text[start:end], term, reason))
        if rows:
            yield list(zip(*rows, strict=True))


class Ingestion:
    """Documents that are to become a corpus, with their options checked."""

    def __init__(
        self,
        documents: Given,
        options: Mapping[str, Any],
        threads: int | None,
        cluster: str | None,
        vectorizer: Any = None,
    ) -> None:
        reading = reading_of(options, CorpusOptions)
        self._choices, self._vectorizer = gathered(TermChoices, "choices", options), vectorizer
        if vectorizer is not None and self._choices != TermChoices():
            raise InputError("A `vectorizer` settles the terms; leave out the options about them.")
        self.documents = Documents(as_path(documents), reading, threads=threads, cluster=cluster)
        self.files = [*self.documents.files, *self._choices.files]

    def corpus(self) -> Corpus:
        from topictool.corpus.vectorizer import Vectorizer, corpus_by

        return corpus_by(self._vectorizer or Vectorizer(**vars(self._choices)), self.documents)


def as_path(documents: Given) -> Given:
    """For the calls to which one text is of no use, a lone string is a path."""
    return Path(documents) if isinstance(documents, str) else documents


def reading_of(options: Mapping[str, Any], allowed: Any = ReadingOptions) -> Reading:
    """Refuses an argument that is not `allowed`, as Python would for a plain signature."""
    if unknown := options.keys() - allowed.__optional_keys__:
        raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
    return gathered(Reading, "reading", options)


def gathered[Holder: (Reading, TermChoices)](
    kind: type[Holder], name: str, options: Mapping[str, Any]
) -> Holder:
    """The holder that is given under `name`, or a new one, with the fields that are given alone."""
    alone = {each.name: options[each.name] for each in fields(kind) if each.name in options}
    return replace(options.get(name) or kind(), **alone)
