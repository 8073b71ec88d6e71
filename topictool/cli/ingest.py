"""`topictool ingest`: analyse documents once, for topictool or for another tool."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from topictool.cli.options import (
    PATH,
    cluster_option,
    output_file_option,
    threads_option,
)
from topictool.cli.reading import reading_options, with_outputs
from topictool.cli.terminal import progress_bar, say
from topictool.cli.terms import term_options

if TYPE_CHECKING:
    from topictool.corpus.choices import TermChoices
    from topictool.corpus.documents import Reading


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=PATH)
@output_file_option(metavar="CORPUS", help="File to write.")
@click.option(
    "--output-format",
    type=click.Choice(["corpus", "ldac", "uci", "mm"], case_sensitive=False),
    help="Counts for another tool have their words in CORPUS.vocab."
    "  [default: by the ending .ldac, .uci or .mm, else corpus]",
)
@reading_options
@term_options
@threads_option
@cluster_option
def ingest(
    inputs: tuple[Path, ...],
    output: Path,
    output_format: str | None,
    reading: Reading,
    choices: TermChoices,
    threads: int | None,
    cluster: str | None,
) -> None:
    """Analyse documents once and store the result.

    Every command takes the stored corpus in place of the documents.

    \b
    Example:
      topictool ingest corpora/triage/notes.txt --lines -o notes.corpus
      topictool ingest notes.corpus -o notes.mm
    """
    from topictool.cluster.reading import read_corpus_on
    from topictool.corpus.count_files import format_by_ending, vocabulary_beside, write_counts
    from topictool.corpus.ingest import check_replaceable, write_corpus

    form = output_format or format_by_ending(output) or "corpus"
    outputs = (output,) if form == "corpus" else (output, vocabulary_beside(output))
    reading = with_outputs(reading, outputs, [*inputs, *choices.files])
    check_replaceable(output)
    with progress_bar("Reading", "documents") as advance:
        corpus = read_corpus_on(
            cluster, inputs, reading, choices, threads=threads, on_documents=advance
        )
    if form == "corpus":
        write_corpus(output, corpus, choices)
    else:
        write_counts(output, form, corpus.vocabulary.words, corpus.bags())
    say(f"Wrote {' and '.join(map(str, outputs))}.")
