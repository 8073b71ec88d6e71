"""`topictool evaluate`"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from topictool.cli.options import (
    count_option,
    format_option,
    inputs_argument,
    model_option,
    number,
    threads_option,
)
from topictool.cli.reading import reading_options
from topictool.cli.rows import Row, write_rows
from topictool.cli.terminal import progress_bar, say
from topictool.core.errors import counted

if TYPE_CHECKING:
    from topictool.sources.document import Reading
    from topictool.topics.evaluation.evaluation import Evaluation
    from topictool.topics.model import TopicModel

_COLUMNS = ["topic", "label", "perplexity", "npmi", "umass", "c_v", "diversity", "missing", "flags"]


@click.command()
@inputs_argument(metavar="INPUT...", required=True)
@count_option(
    "--top",
    type=number(int, 2, 64),
    default=10,
    help="Words a topic for coherence and diversity.  [default: 10]",
)
@reading_options
@model_option
@threads_option
@format_option
def evaluate(
    inputs: tuple[Path, ...],
    top: int,
    reading: Reading,
    model_path: Path,
    threads: int | None,
    output_format: str,
) -> None:
    """Judge a model: held-out perplexity, coherence, diversity and doubtful topics.

    The first row is for the whole model, and the others for its topics. Lower perplexity is better,
    and it is only fair on documents that the model was not trained on. For the rest, higher is
    better.

    \b
    Example:
      topictool evaluate corpora/triage/notes.txt --lines
    """
    from topictool.corpus.ingest import stream_shards
    from topictool.topics.evaluation.evaluation import evaluate_model
    from topictool.topics.storage import load_model

    model = load_model(model_path)
    with progress_bar("Evaluating", "documents") as advance:
        shards = stream_shards(inputs, reading, model.analyzer, threads=threads)
        evaluation = evaluate_model(model, shards, top=top, threads=threads, on_documents=advance)
    write_rows(_COLUMNS, _rows(model, evaluation), output_format)
    for remark in _remarks(model, evaluation):
        say(remark)


def _rows(model: TopicModel, evaluation: Evaluation) -> Iterator[Row]:
    *measures, missing = evaluation.coherence
    measures.append(evaluation.diversity)
    means = (float(values.mean()) for values in measures)
    yield ("all", None, evaluation.perplexity, *means, int(missing.sum()), None)
    for topic, (label, flags) in enumerate(zip(model.labels, evaluation.flags, strict=True)):
        scores = (float(values[topic]) for values in measures)
        yield (topic, label, None, *scores, int(missing[topic]), str(flags) or None)


def _remarks(model: TopicModel, evaluation: Evaluation) -> Iterator[str]:
    census = evaluation.census
    yield (
        f"Read {counted(census.documents, 'document')} with {counted(census.tokens, 'token')}"
        f" that the model knows, and {census.unknown:,} that it does not."
    )
    if not model.probabilistic:
        yield "There is no perplexity, because LSA gives coordinates and not probabilities."
    elif census.too_short:
        yield (
            f"Perplexity leaves out {counted(census.too_short, 'document')}"
            " with fewer than two known terms."
        )
    if model.probabilistic and census.documents == model.training.documents:
        yield "If these are the training documents, the perplexity flatters; give unseen ones."
    if census.unordered:
        yield "Counts have no word order, so coherence takes each such document as one window."
    if missing := int(evaluation.coherence.missing.sum()):
        yield (
            f"Coherence leaves out {counted(missing, 'top word')} that these documents lack;"
            " more text would give a surer figure."
        )
