"""`topictool tokenize`: show the terms that documents become."""

import sys
from collections.abc import Container, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from topictool.cli.options import format_option, inputs_argument, model_option, threads_option
from topictool.cli.reading import reading_options
from topictool.cli.rows import Row, RowWriter
from topictool.cli.terms import word_options
from topictool.core.escaping import printable

if TYPE_CHECKING:
    from topictool.sources.document import Document, Reading
    from topictool.text.analyzer import Span
    from topictool.text.options import TermChoices
    from topictool.text.shard import Shard
    from topictool.topics.model import TopicModel


@click.command()
@inputs_argument(metavar="[INPUT...]")
@click.option("--explain", is_flag=True, help="A row for each word: its term, or why it has none.")
@model_option
@format_option
@reading_options
@word_options
@threads_option
def tokenize(
    inputs: Sequence[Path],
    explain: bool,
    model_path: Path,
    output_format: str,
    reading: Reading,
    choices: TermChoices,
    threads: int | None,
) -> None:
    """Print a line of terms for each document.

    Uses the model's analyzer. With no model, or with options about words, it uses the one that
    `train` would, but for phrases. With --format, the lines become rows that have ids.

    \b
    Example:
      topictool tokenize corpora/triage/note.txt
      topictool tokenize corpora/triage/note.txt --explain
    """
    from topictool.corpus.ingest import explain_documents, stream_shards

    inputs, model = inputs or [Path("-")], _model_in_use(model_path, choices)
    analyzer = model.analyzer if model else choices
    if explain:
        writer = RowWriter(["id", "start", "end", "text", "term", "dropped"], output_format)
        known = model.vocabulary.positions if model else None
        for document, spans in explain_documents(inputs, reading, analyzer):
            writer.write([_explanation(document, span, known) for span in spans])
        writer.write([])
    elif _was_given("output_format"):
        writer = RowWriter(["id", *reading.keep, "terms"], output_format)
        for shard in stream_shards(inputs, reading, analyzer, threads=threads):
            kept = [shard.columns[name] for name in reading.keep]
            writer.write(list(zip(shard.ids, *kept, shard.documents(), strict=True)))
        writer.write([])
    else:
        for shard in stream_shards(inputs, reading, analyzer, threads=threads):
            _write_lines(shard)


def _model_in_use(path: Path, choices: TermChoices) -> TopicModel | None:
    if not _was_given("model_path") and not path.exists():
        return None
    if not choices.concern_words:
        from topictool.topics.storage import load_model

        return load_model(path, by_row=True)
    if _source_of("model_path") is ParameterSource.COMMANDLINE:
        raise click.UsageError("A model's words are settled; leave out --model or those options.")
    return None


def _source_of(parameter: str) -> ParameterSource | None:
    return click.get_current_context().get_parameter_source(parameter)


def _was_given(parameter: str) -> bool:
    return _source_of(parameter) is not ParameterSource.DEFAULT


def _write_lines(shard: Shard) -> None:
    sys.stdout.writelines(printable(" ".join(terms)) + "\n" for terms in shard.documents())
    sys.stdout.flush()


def _explanation(document: Document, span: Span, known: Container[str] | None) -> Row:
    unknown = span.term is not None and known is not None and span.term not in known
    reason = "not in the model's vocabulary" if unknown else span.reason
    text = document.text[span.start : span.end]
    return document.id, span.start, span.end, text, span.term, reason
