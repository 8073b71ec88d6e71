"""`topictool generate`"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from topictool.cli.options import (
    MODEL_DEFAULT,
    count_option,
    model_path_option,
    number,
    seed_option,
    threads_option,
)
from topictool.cli.rows import RowWriter
from topictool.core.escaping import printable

if TYPE_CHECKING:
    from topictool.topics.inference.generation import Generated, Process

_LONGEST = 10_000_000
_LENGTH_FROM_TABLE = 50


def _checked_mixture(_: click.Context, __: click.Parameter, text: str | None) -> list[float] | None:
    if text is None:
        return None
    try:
        shares = [float(share) for share in text.split(",")]
    except ValueError:
        shares = []
    if not any(shares) or not all(0 <= share < 1e300 for share in shares):
        raise click.BadParameter("give a share for each topic, such as 0.8,0.2.")
    return [share / sum(shares) for share in shares]


@click.command()
@count_option(
    "-n",
    "--documents",
    "count",
    type=number(int, 0, 10**15),
    default=10,
    help="Number of documents.  [default: 10]",
)
@click.option(
    "--length",
    type=number(int, 1, _LONGEST),
    metavar="L",
    help=f"Terms a document.  [default: the training mean; from a table, {_LENGTH_FROM_TABLE}]",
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
    callback=_checked_mixture,
    metavar="SHARES",
    help="Give every document this mixture, such as 0.8,0.2.",
)
@click.option("--explain", is_flag=True, help="Show each token's topic, as word/topic.")
@model_path_option(
    "-m",
    "--model",
    "model_path",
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
def generate(
    count: int,
    length: int | None,
    alpha: float | None,
    mixture: list[float] | None,
    explain: bool,
    model_path: Path,
    seed: int,
    threads: int | None,
    output_format: str | None,
) -> None:
    """Draw documents at random from a model's topics.

    Each is a line of terms, as `tokenize` writes and `train --input-format terms` reads.

    \b
    Example:
      topictool generate -m corpora/bank/topics.tsv -n 3 --length 12 --explain
    """
    from topictool.topics.inference.generation import Process
    from topictool.topics.model import topic_columns

    if alpha and mixture:
        raise click.UsageError("--mixture leaves nothing for --alpha to do; give one of them.")
    process = Process.of_file(model_path).with_mixing(alpha, mixture)
    length = length or min(process.usual_length or _LENGTH_FROM_TABLE, _LONGEST)
    batches = process.generate(count, length, seed=seed, threads=threads)
    spelled = _spelled(process, batches, explain)
    if not output_format:
        sys.stdout.writelines("\n".join(texts) + "\n" for texts, _ in spelled)
        return
    spread = {"topics": topic_columns(len(process.doc_prior))}
    writer, done = RowWriter(["id", "topics", "text"], output_format, spread=spread), 0
    for texts, batch in spelled:
        ids = map(str, range(done + 1, done + len(texts) + 1))
        writer.write(list(zip(ids, batch.mixtures, texts, strict=True)))
        done += len(texts)
    writer.write([])


def _spelled(
    process: Process, batches: Iterator[Generated], explain: bool
) -> Iterator[tuple[list[str], Generated]]:
    import numpy as np

    words = np.array(list(map(printable, process.words)), dtype=object)
    marks = np.array([f"/{topic}" for topic in range(len(process.doc_prior))], dtype=object)
    for batch in batches:
        terms = words[batch.words] + marks[batch.topics] if explain else words[batch.words]
        yield list(map(" ".join, terms.tolist())), batch
