"""`topictool export`: a model's results as files for other tools."""

import codecs
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TextIO, cast

import click

from topictool.cli.options import PATH, inputs_argument, model_option, threads_option
from topictool.cli.reading import files_read, reading_options
from topictool.cli.rows import write_rows
from topictool.cli.terminal import say

if TYPE_CHECKING:
    from topictool.core.outputs import Output
    from topictool.sources.document import Reading
    from topictool.topics.model import TopicModel

_OF_THE_MODEL = ("topic-words", "topic-keys")
_COUNTS = ("ldac", "uci", "mm")
_WHAT = (*_OF_THE_MODEL, "doc-topics", "pyldavis", *_COUNTS)
_ROW_FORMATS = {".csv": "csv", ".jsonl": "jsonl"}
_STANDARD_STREAM = Path("-")


@click.command()
@click.argument("what", metavar="WHAT", type=click.Choice(_WHAT, case_sensitive=False))
@inputs_argument(metavar="[INPUT]...")
@click.option(
    "-o", "--output", required=True, type=PATH, metavar="FILE", help="File to write; - is stdout."
)
@model_option
@reading_options
@threads_option
def export(
    what: str,
    inputs: tuple[Path, ...],
    output: Path,
    model_path: Path,
    reading: Reading,
    threads: int | None,
) -> None:
    """Write topics, mixtures or counts for another tool.

    \b
    WHAT is one of:
      topic-words    P(word | topic), a row per word: TSV, or .csv or .jsonl
      topic-keys     MALLET's list of each topic's top words
      doc-topics     MALLET's table of the mixtures of INPUT
      pyldavis       the arguments of pyLDAvis.prepare as JSON; INPUT is optional
      ldac, uci, mm  INPUT as counts of the model's words, listed in FILE.vocab

    \b
    Example:
      topictool export topic-words -o topic-words.tsv
      topictool export doc-topics corpora/triage/notes.txt --lines -o doc-topics.txt
    """
    from topictool.core.outputs import format_suffix
    from topictool.corpus.count_files import CountsOutput
    from topictool.topics import exports
    from topictool.topics.storage import load_model

    if what in _OF_THE_MODEL and inputs:
        raise click.UsageError(f"{what} takes no INPUT; to name the model, use -m.")
    if what in _COUNTS and output == _STANDARD_STREAM:
        raise click.UsageError(f"{what} writes two files, so it cannot go to stdout; name a file.")
    model = load_model(model_path)
    if what == "doc-topics" or what in _COUNTS:
        inputs = inputs or (_STANDARD_STREAM,)
    read = files_read(reading, model_path, *inputs)
    if what in _COUNTS:
        counts = CountsOutput(output, what, read)
        reading = replace(reading, outputs=counts.paths)
        exports.export_counts(model, inputs, reading, counts, threads)
    else:
        file = None if output == _STANDARD_STREAM else exports.export_output(what, output, read)
        reading = replace(reading, outputs=(output,) if file else ())
        with _stdout_as(file):
            if what == "topic-words":
                _print_topic_words(model, _ROW_FORMATS.get(format_suffix(output), "tsv"))
            else:
                sys.stdout.writelines(exports.text_of(what, model, inputs, reading, threads))
    if reading.outputs:
        say(f"Wrote {' and '.join(map(str, reading.outputs))}.")


@contextmanager
def _stdout_as(output: Output | None) -> Iterator[None]:
    if output is None:
        yield
        return
    with output.open() as file:
        text = codecs.getwriter("utf-8")(file, "backslashreplace")
        with redirect_stdout(cast(TextIO, text)):
            yield


def _print_topic_words(model: TopicModel, output_format: str) -> None:
    from topictool.topics.exports import topic_words
    from topictool.topics.model import topic_columns

    if not model.probabilistic:
        say("This is an LSA model, so the numbers are loadings and not probabilities.")
    spread = {"topics": topic_columns(model.n_topics)}
    write_rows(["word", "topics"], topic_words(model), output_format, spread=spread)
