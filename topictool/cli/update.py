"""`topictool update`"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from topictool.cli.options import (
    count_option,
    format_option,
    inputs_argument,
    model_option,
    threads_option,
)
from topictool.cli.reading import files_read, reading_options
from topictool.cli.rows import write_rows
from topictool.cli.stopping import stoppable
from topictool.cli.terminal import progress_bar, say
from topictool.core.errors import counted, listed
from topictool.core.files import exclusive, previous_version

if TYPE_CHECKING:
    from topictool.sources.document import Reading
    from topictool.topics.model import TopicModel

_MOVED_FAR = 0.3


@click.command()
@inputs_argument(metavar="INPUT...", required=True)
@count_option(
    "--min-documents",
    help="Add only words that N new documents have.  [default: 2 to 5, by the batch's size]",
)
@click.option(
    "--allow-repeats",
    is_flag=True,
    help="Count documents that have the same terms as earlier ones.",
)
@reading_options
@model_option
@threads_option
@format_option
def update(
    inputs: tuple[Path, ...],
    min_documents: int | None,
    allow_repeats: bool,
    reading: Reading,
    model_path: Path,
    threads: int | None,
    output_format: str,
) -> None:
    """Continue a model on new documents and words, and show how far each topic moved.

    Topics keep their numbers and labels. The model as it was is kept with the ending .previous.

    \b
    Example:
      topictool update corpora/triage/note.txt
    """
    from topictool.topics.storage import load_model, model_output, save_model
    from topictool.topics.updating.batch import read_batch
    from topictool.topics.updating.streaming_bayes import updated

    output = model_output(model_path, files_read(reading, *inputs))
    reading = replace(reading, outputs=(model_path, previous_version(model_path)))
    with stoppable() as stop, exclusive(model_path):
        before = load_model(model_path)
        with progress_bar("Reading", "documents") as advance:
            batch = read_batch(
                before,
                inputs,
                reading,
                min_documents,
                allow_repeats,
                threads=threads,
                on_documents=advance,
            )
        with progress_bar("Updating", "passes") as advance:
            after = updated(before, batch, threads=threads, on_step=lambda step: advance())
        stop.answer()  # so that the exit status tells whether the model changed
        save_model(after, output)
    new = [word for word in after.vocabulary.words if word not in before.vocabulary.positions]
    say(f"Added {counted(len(new), 'word')}: {listed(new)}." if new else "No word is new.")
    say(f"Saved {model_path}; the model it replaces is {previous_version(model_path)}.")
    _print_movement(before, after, output_format)


def _print_movement(before: TopicModel, after: TopicModel, output_format: str) -> None:
    from topictool.topics.updating.movement import movement

    distances, rising = movement(before, after)
    order = (-distances).argsort(kind="stable").tolist()
    if far := [f"{k} ({after.labels[k]})" for k in order if distances[k] >= _MOVED_FAR]:
        say(f"These topics moved far, so check that their labels still fit: {listed(far)}.")
    figures = [column.tolist() for column in (distances, before.shares, after.shares)]
    rows = list(zip(range(after.n_topics), after.labels, *figures, rising, strict=True))
    columns = ["topic", "label", "moved", "old_share", "share", "rising"]
    write_rows(columns, [rows[topic] for topic in order], output_format, bars=["moved"])
