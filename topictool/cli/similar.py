"""`topictool similar`"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from topictool.cli.options import (
    PATH,
    count_option,
    format_option,
    inputs_argument,
    model_option,
    threads_option,
)
from topictool.cli.reading import check_kept, reading_options
from topictool.cli.rows import Row, write_rows
from topictool.cli.terminal import progress_bar, say
from topictool.core.errors import counted

if TYPE_CHECKING:
    from topictool.sources.document import Reading

_COLUMNS = ["rank", "id", "distance", "shared_words", "best"]
_SHOWN_CHARACTERS = 160  # of a passage, in a table


@click.command()
@click.argument("query", type=PATH)
@inputs_argument(metavar="INPUT...", required=True)
@count_option("-n", "--top", default=10, help="Documents to list.  [default: 10]")
@reading_options
@model_option
@threads_option
@format_option
def similar(
    query: Path,
    inputs: tuple[Path, ...],
    top: int,
    reading: Reading,
    model_path: Path,
    threads: int | None,
    output_format: str,
) -> None:
    """List the documents whose topics are nearest to those of QUERY.

    QUERY is a file with one document, or - for stdin. Options such as --lines are for INPUT.
    With --split, it lists passages and quotes them.

    \b
    Example:
      topictool similar corpora/triage/note.txt corpora/triage/notes.txt --lines
    """
    from topictool.core.machine import Workers
    from topictool.topics.inference.similarity import PASSAGE, Search, read_query, shards_to_search
    from topictool.topics.storage import load_model

    if query == Path("-") and query in inputs:
        raise click.UsageError("QUERY and INPUT cannot both be stdin; put one in a file.")
    quoted = [PASSAGE] if reading.split and reading.input_format != "terms" else []
    check_kept(reading, [*_COLUMNS, *quoted])
    model, kept = load_model(model_path), [*reading.keep, *quoted]
    with Workers(threads) as workers, progress_bar("Searching", "documents") as advance:
        search = Search(model, read_query(query, reading, model), top, kept, workers)
        for shard in shards_to_search(model, inputs, reading, threads, quoting=bool(quoted)):
            search.add(shard)
            advance(len(shard.ids))
    rows: Iterator[Row] = (
        (rank, near.id, near.distance, near.shared_words, model.labels[near.best], *near.kept)
        for rank, near in enumerate(search.nearest(), 1)
    )
    if quoted and output_format == "table":
        rows = ((*row[:-1], _opening(str(row[-1]))) for row in rows)
    write_rows([*_COLUMNS, *kept], rows, output_format)
    if not model.probabilistic:
        say("LSA gives coordinates, not probabilities, so these are cosine distances.")
    if search.unread:
        say(f"{counted(search.unread, 'document')} had no word that the model knows, so no rank.")


def _opening(passage: str) -> str:
    line = " ".join(passage.split())
    return line[:_SHOWN_CHARACTERS] + "…" * (len(line) > _SHOWN_CHARACTERS)
