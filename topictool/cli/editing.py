"""The commands that change a model."""

from pathlib import Path
from typing import Any

import click

import topictool
from topictool.cli.options import (
    PATH,
    count_option,
    format_option,
    inputs_argument,
    model_option,
    number,
    reading_options,
    seed_option,
    threads_option,
)
from topictool.cli.stopping import stoppable
from topictool.cli.terminal import show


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
def update(model: Path, output_format: str, **options: Any) -> None:
    """Continue a model on new documents and words, and show how far each topic moved.

    Topics keep their numbers and labels. The model as it was is kept with the ending .previous.

    \b
    Example:
      topictool update corpora/triage/note.txt
    """
    with stoppable(), topictool.edit(model) as edited:
        movement = edited.update(**options)
    show(movement, output_format)


@click.command()
@click.argument("topic", required=False)
@click.argument("name", required=False)
@click.option(
    "--from",
    "names",
    type=PATH,
    metavar="FILE",
    help="Name many topics: lines such as '3: Allergy', or the edited rows of `topics`.",
)
@model_option
def label(model: Path, **options: Any) -> None:
    """Name a topic. The name is saved in the model and used in every output.

    TOPIC is a number or a present label. The model as it was is kept with the ending .previous.

    \b
    Example:
      topictool label 0 "Commonest complaint"
    """
    with topictool.edit(model) as edited:
        edited.label(**options)


@click.command()
@click.argument("topics", nargs=-1, metavar="[TOPIC]...")
@click.option("--label", metavar="NAME", help="Name the merged topic.")
@count_option("--to", help="Instead of naming topics, merge each of N themes into one.")
@model_option
@format_option
def merge(model: Path, output_format: str, topics: tuple[str, ...], **options: Any) -> None:
    """Join topics into one, and print the old and new numbers.

    A document's share of it is the sum of its shares of them. No other topic changes.

    \b
    Example:
      topictool merge 0 1 --label "Two in one"
      topictool merge --to 3
    """
    with topictool.edit(model) as edited:
        numbers = edited.merge(topics, **options)
    show(numbers, output_format)


@click.command()
@click.argument("topic")
@inputs_argument(metavar="INPUT...", required=True)
@count_option("--into", type=number(int, 2), default=2, help="Number of new topics.  [default: 2]")
@reading_options
@model_option
@seed_option
@threads_option
@format_option
def split(model: Path, output_format: str, **options: Any) -> None:
    """Divide a topic, using its documents, and print the numbers.

    The largest new topic keeps the number, and the others come last.

    \b
    Example:
      topictool split 0 corpora/triage/notes.txt --lines
    """
    with stoppable(), topictool.edit(model) as edited:
        numbers = edited.split(**options)
    show(numbers, output_format)


@click.command()
@click.argument("topics", nargs=-1, required=True, metavar="TOPIC...")
@model_option
@format_option
def drop(model: Path, output_format: str, topics: tuple[str, ...]) -> None:
    """Take topics out of every result, and print the numbers.

    Their words go to no other topic. Shares are then of what is left of a document.

    \b
    Example:
      topictool drop 2
    """
    with topictool.edit(model) as edited:
        numbers = edited.drop(topics)
    show(numbers, output_format)


@click.command()
@model_option
@format_option
def undo(model: Path, output_format: str) -> None:
    """Take back the last edit, as often as wanted.

    The edits are label, merge, split, drop and update. `topictool info` lists them.

    \b
    Example:
      topictool drop 2
      topictool undo
    """
    with topictool.edit(model) as edited:
        numbers = edited.undo()
    show(numbers, output_format)
