"""`topictool topics`"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from topictool.cli.options import count_option, format_option, model_option
from topictool.cli.rows import write_rows
from topictool.cli.terminal import say

if TYPE_CHECKING:
    from topictool.topics.model import TopicModel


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
def topics(top: int, rank: str, model_path: Path, output_format: str) -> None:
    """Show each topic's label, share of the corpus and top words.

    \b
    Example:
      topictool topics --top 5
    """
    from topictool.topics.storage import load_model

    print_topics(load_model(model_path), output_format, top, distinctive=rank == "distinctiveness")


def print_topics(
    model: TopicModel, output_format: str, top: int = 10, *, distinctive: bool = False
) -> None:
    columns = ["topic", "label", "share", "words"]
    words = [model.top_words(top, distinctive=distinctive)]
    if not model.probabilistic:
        say("LSA gives axes from `opposite` to `words`, not probabilities; share is of variance.")
        columns.append("opposite")
        words.append(replace(model, weights=-model.weights).top_words(top))
    rows = zip(range(model.n_topics), model.labels, model.shares.tolist(), *words, strict=True)
    write_rows(columns, rows, output_format, bars=["share"])
