"""`topictool similar`"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from topictool.cli.options import PATH, format_option, model_option, threads_option
from topictool.cli.reading import reading_options
from topictool.cli.rows import Row, write_rows
from topictool.cli.terminal import progress_bar, say
from topictool.core.errors import InputError, counted

if TYPE_CHECKING:
    from topictool.core.arrays import Ints
    from topictool.corpus.documents import Reading
    from topictool.topics.model import TopicModel

_COLUMNS = ["rank", "id", "distance", "shared_words", "best"]


@click.command()
@click.argument("query", type=PATH)
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=PATH)
@click.option(
    "-n",
    "--top",
    type=click.IntRange(min=1),
    default=10,
    metavar="N",
    help="Documents to list.  [default: 10]",
)
@reading_options
@model_option
@threads_option
@format_option
def similar(
    query: Path,
    inputs: tuple[Path, ...],
    top: int,
    reading: "Reading",
    model_path: Path,
    threads: int | None,
    output_format: str,
) -> None:
    """List the documents whose topics are nearest to those of QUERY.

    QUERY is a file with one document, or - for stdin. Options such as --lines are for INPUT.

    \b
    Example:
      topictool similar corpora/triage/note.txt corpora/triage/notes.txt --lines
    """
    from topictool.core.machine import Workers
    from topictool.corpus.ingest import stream_shards
    from topictool.topics.similarity import Search
    from topictool.topics.storage import load_model

    if query == Path("-") and query in inputs:
        raise click.UsageError("QUERY and INPUT cannot both be stdin; put one in a file.")
    if clashes := set(_COLUMNS) & set(reading.keep):
        raise InputError(f"--keep {min(clashes)} would repeat a column of the output; rename it.")
    model = load_model(model_path)
    with Workers(threads) as workers, progress_bar("Searching", "documents") as advance:
        search = Search(model, _read_query(query, reading, model), top, reading.keep, workers)
        for shard in stream_shards(inputs, reading, model.analyzer, threads=threads):
            search.add(shard)
            advance(len(shard.ids))
    rows: Iterator[Row] = (
        (rank, near.id, near.distance, near.shared_words, model.labels[near.best], *near.kept)
        for rank, near in enumerate(search.nearest(), 1)
    )
    write_rows([*_COLUMNS, *reading.keep], rows, output_format)
    if not model.probabilistic:
        say("LSA gives coordinates, not probabilities, so these are cosine distances.")
    if search.unread:
        say(f"{counted(search.unread, 'document')} had no word that the model knows, so no rank.")


def _read_query(query: Path, reading: "Reading", model: "TopicModel") -> "Ints":
    from topictool.core.streams import display_name
    from topictool.corpus.documents import Reading
    from topictool.corpus.ingest import stream_shards

    as_terms = "terms" if reading.input_format == "terms" else None
    name, documents, bags = display_name(query), 0, None
    for shard in stream_shards(
        [query], Reading(as_terms, encoding=reading.encoding), model.analyzer
    ):
        bags, documents = model.vocabulary.encode(shard), documents + len(shard.ids)
        if documents > 1:
            raise InputError(f"{name} holds several documents; give one as QUERY, before INPUT.")
    if bags is None or not len(bags.words):
        raise InputError(f"{name} has no word that the model knows; give a longer query.")
    return bags.words
