"""`topictool info`"""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from topictool.cli.options import format_option, model_option
from topictool.cli.rows import Cell, write_rows
from topictool.topics.methods import METHODS

if TYPE_CHECKING:
    from topictool.core.arrays import Floats
    from topictool.topics.model import TopicModel


@click.command()
@model_option
@format_option
def info(model_path: Path, output_format: str) -> None:
    """Show how the model was made.

    \b
    Example:
      topictool info
    """
    from topictool.topics.storage import load_model

    model = load_model(model_path, by_row=True)
    training = model.training
    facts: dict[str, Cell] = {
        "method": model.method,
        "description": METHODS[model.method].title,
        "topics": model.n_topics,
        "documents": training.documents,
        "tokens": training.tokens,
        "words": len(model.vocabulary),
        "seed": training.seed,
        "iterations": training.iterations,
        "stopped": training.stop_reason,
        "updates": len(training.batches[1:]),
        **_parameters(model, brief=output_format == "table"),
        **model.analyzer.describe(),
    }
    if output_format == "jsonl":
        click.echo(json.dumps(facts))
        return
    if output_format == "table":
        facts = {name: f"{v:,}" if isinstance(v, int) else v for name, v in facts.items()}
    write_rows(["property", "value"], facts.items(), output_format)


def _parameters(model: TopicModel, *, brief: bool) -> dict[str, Cell]:
    def per_topic(values: Floats) -> Cell:
        return f"{values.min():.3g} to {values.max():.3g}" if brief else list(map(float, values))

    if model.weighting:
        return {"weighting": model.weighting.name, "singular_values": per_topic(model.sizes**0.5)}
    return {
        "priors": "fixed" if model.training.fixed_priors else "learned",
        "alpha": per_topic(model.doc_prior),
        "beta": f"{model.word_prior:.3g}" if brief else model.word_prior,
    }
