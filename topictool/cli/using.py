"""The commands that use a model."""

import os
import sys
from pathlib import Path
from typing import Any

import click

import topictool
from topictool.cli.options import (
    MODEL_DEFAULT,
    PATH,
    STDIN_BY_DEFAULT,
    cluster_option,
    count_option,
    format_option,
    inputs_argument,
    load_lazily,
    model_option,
    model_path_option,
    number,
    reading_options,
    seed_option,
    threads_option,
)
from topictool.cli.terminal import show

_EXPORTS = ("topic-words", "topic-keys", "doc-topics", "pyldavis", "ldac", "uci", "mm")


@click.command()
@inputs_argument(metavar="[INPUT]...", default=STDIN_BY_DEFAULT)
@click.option(
    "-o",
    "--output",
    type=PATH,
    metavar="FILE",
    help="Write .csv, .tsv, .jsonl or .parquet; or .xlsx, which is a workbook for a person.",
)
@click.option("--explain", is_flag=True, help="Show each word's topic, and how sure each share is.")
@click.option(
    "--max-unknown",
    type=number(float, 0, 1),
    metavar="SHARE",
    help="Exit 1, after the last row, if more than this share (0 to 1) of the terms was unknown.",
)
@reading_options
@model_option
@cluster_option
@threads_option
@format_option
def infer(model: Path, output_format: str, output: Path | None, **options: Any) -> None:
    """Give the topic mixture of each document. Reads stdin when there is no INPUT.

    An LSA model gives coordinates instead.

    \b
    Example:
      topictool infer corpora/triage/note.txt
      topictool infer corpora/triage/note.txt --explain
      topictool infer corpora/triage/visits.csv --keep site -o results.xlsx
    """
    loaded = topictool.load(model) if options["cluster"] else load_lazily(model)
    if output and output != Path("-"):
        loaded.infer(output=output, **options)
        return
    in_colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    if options["explain"] and output_format == "table" and in_colour:
        output_format = "colour"
    table = loaded.infer(stream=True, **options)
    show(table, output_format, to_the_end=options["max_unknown"] is not None)


@click.command()
@count_option("--top", default=10, help="Words a topic.  [default: 10]")
@click.option(
    "--rank",
    type=click.Choice(["probability", "distinctiveness"]),
    default="probability",
    show_default=True,
    help="Distinctiveness holds back words that are common everywhere.",
)
@model_option
@format_option
def topics(model: Path, output_format: str, **options: Any) -> None:
    """Show each topic's label, share of the corpus and top words.

    \b
    Example:
      topictool topics --top 5
    """
    show(topictool.load(model).topics(**options), output_format)


@click.command()
@model_option
@format_option
def info(model: Path, output_format: str) -> None:
    """Show how the model was made.

    \b
    Example:
      topictool info
    """
    show(load_lazily(model).info(), output_format)


@click.command()
@inputs_argument(metavar="INPUT...", required=True)
@click.option(
    "--against",
    metavar="COLUMN",
    help="Score each document's best topic against the known labels in this column instead.",
)
@count_option(
    "--top",
    type=number(int, 2, 64),
    default=10,
    help="Words a topic for coherence and diversity.  [default: 10]",
)
@reading_options
@model_option
@threads_option
@format_option
def evaluate(model: Path, output_format: str, **options: Any) -> None:
    """Judge a model: held-out perplexity, coherence, diversity and doubtful topics.

    The first row is for the whole model, and the others for its topics. Lower perplexity is better,
    and it is only fair on documents that the model was not trained on. For the rest, higher is
    better. With --against, the other rows are for the column's values.

    \b
    Example:
      topictool evaluate corpora/triage/notes.txt --lines
      topictool evaluate corpora/triage/visits.csv --against site
    """
    show(topictool.load(model).evaluate(**options), output_format)


@click.command()
@click.argument("query", type=PATH)
@inputs_argument(metavar="INPUT...", required=True)
@count_option("-n", "--top", default=10, help="Documents to list.  [default: 10]")
@reading_options
@model_option
@threads_option
@format_option
def similar(model: Path, output_format: str, **options: Any) -> None:
    """List the documents whose topics are nearest to those of QUERY.

    QUERY is a file with one document, or - for stdin. Options such as --lines are for INPUT.
    With --split, it lists passages and quotes them.

    \b
    Example:
      topictool similar corpora/triage/note.txt corpora/triage/notes.txt --lines
    """
    show(topictool.load(model).similar(**options), output_format)


@click.command()
@click.argument("topic")
@inputs_argument(metavar="INPUT...", required=True)
@count_option("-n", "--top", default=10, help="Documents to list.  [default: 10]")
@reading_options
@model_option
@threads_option
@format_option
def documents(model: Path, output_format: str, **options: Any) -> None:
    """List the documents that show a topic best.

    No two come from one source or are nearly the same. A terminal shows the start of each text,
    and the other formats all of it.

    \b
    Example:
      topictool documents 0 corpora/triage/notes.txt --lines -n 3
    """
    show(topictool.load(model).documents(**options), output_format)


@click.command()
@count_option("-n", "--themes", "n_themes", help="Number of themes.  [default: 12 for 100 topics]")
@model_option
@format_option
def themes(model: Path, output_format: str, **options: Any) -> None:
    """Group the topics into broad themes.

    Fewer themes join those of a larger number. `topictool merge --to N` makes each a topic.

    \b
    Example:
      topictool themes -n 3
    """
    show(topictool.load(model).themes(**options), output_format)


def _shares(text: str) -> list[float]:
    try:
        return [float(share) for share in text.split(",")]
    except ValueError as error:
        raise click.BadParameter("give a share for each topic, such as 0.8,0.2.") from error


@click.command()
@count_option(
    "-n",
    "--documents",
    "n_documents",
    type=number(int, 0, 10**15),
    default=10,
    help="Number of documents.  [default: 10]",
)
@click.option(
    "--length",
    type=number(int, 1, 10_000_000),
    metavar="L",
    help="Terms a document.  [default: the training mean; from a table, 50]",
)
@click.option(
    "--alpha",
    type=number(float, 1e-6, 1e6),
    metavar="A",
    help="Prior weight of each topic: the lower, the purer the documents."
    "  [default: the model's; from a table, 1 / topics]",
)
@click.option(
    "--mixture",
    type=_shares,
    metavar="SHARES",
    help="Give every document this mixture, such as 0.8,0.2.",
)
@click.option("--explain", is_flag=True, help="Show each token's topic, as word/topic.")
@model_path_option(
    "-m",
    "--model",
    callback=None,
    help="A model, or a table with a column called word and a column per topic." + MODEL_DEFAULT,
)
@seed_option
@threads_option
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "tsv", "csv", "jsonl"]),
    help="Give rows, with each document's true mixture.  [default: a line of terms a document]",
)
def generate(output_format: str | None, **options: Any) -> None:
    """Draw documents at random from a model's topics.

    Each is a line of terms, as `tokenize` writes and `train --input-format terms` reads.

    \b
    Example:
      topictool generate -m corpora/bank/topics.tsv -n 3 --length 12 --explain
    """
    show(topictool.generate(stream=True, **options), output_format or "lines")


@click.command()
@click.argument("what", metavar="WHAT", type=click.Choice(_EXPORTS, case_sensitive=False))
@inputs_argument(metavar="[INPUT]...")
@click.option(
    "-o", "--output", required=True, type=PATH, metavar="FILE", help="File to write; - is stdout."
)
@model_option
@reading_options
@threads_option
def export(
    model: Path, what: str, documents: tuple[Path, ...], output: Path, **options: Any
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
    if not (documents or what.startswith(("topic-", "pyldavis"))):
        documents = STDIN_BY_DEFAULT
    options |= {"output": None if output == Path("-") else output, "stream": True}
    if table := topictool.load(model).export(what, documents or None, **options):
        show(table, "tsv")
