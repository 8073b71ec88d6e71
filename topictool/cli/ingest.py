"""`topictool ingest`: analyse documents once, for topictool or for another tool."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from topictool.cli.options import (
    cluster_option,
    inputs_argument,
    output_file_option,
    threads_option,
)
from topictool.cli.reading import files_read, reading_options
from topictool.cli.terminal import progress_bar, say
from topictool.cli.terms import term_options

if TYPE_CHECKING:
    from topictool.sources.document import Reading
    from topictool.text.options import TermChoices


@click.command()
@inputs_argument(metavar="INPUT...", required=True)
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
    from topictool.core.outputs import Output
    from topictool.corpus.count_files import CountsOutput, format_by_ending
    from topictool.corpus.ingest import write_corpus
    from topictool.corpus.stored import CORPUS

    form = output_format or format_by_ending(output) or "corpus"
    read = files_read(reading, *inputs, *choices.files)
    target = Output(output, CORPUS, read) if form == "corpus" else CountsOutput(output, form, read)
    reading = replace(reading, outputs=(output,) if isinstance(target, Output) else target.paths)
    with progress_bar("Reading", "documents") as advance:
        corpus = read_corpus_on(
            cluster, inputs, reading, choices, threads=threads, on_documents=advance
        )
    if isinstance(target, Output):
        write_corpus(target, corpus, choices)
    else:
        target.write(corpus.vocabulary.words, corpus.bags())
    say(f"Wrote {' and '.join(map(str, reading.outputs))}.")
