"""`topictool info`"""

import json
from pathlib import Path

import click

from topictool.cli.options import format_option, model_option
from topictool.cli.rows import Cell, write_rows
from topictool.topics.methods import METHODS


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

    model = load_model(model_path)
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
        "priors": "fixed" if training.fixed_priors else "learned",
        "alpha": model.doc_prior.tolist(),
        "beta": model.word_prior,
        **model.analyzer.describe(),
    }
    if output_format == "jsonl":
        click.echo(json.dumps(facts))
        return
    if output_format == "table":
        facts["alpha"] = f"{model.doc_prior.min():.3g} to {model.doc_prior.max():.3g}"
        facts["beta"] = f"{model.word_prior:.3g}"
        facts = {name: f"{v:,}" if isinstance(v, int) else v for name, v in facts.items()}
    write_rows(["property", "value"], facts.items(), output_format)
