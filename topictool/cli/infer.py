"""`topictool infer`"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from topictool.cli.options import (
    cluster_option,
    format_option,
    inputs_argument,
    model_option,
    number,
    threads_option,
)
from topictool.cli.reading import check_kept, reading_options
from topictool.cli.rows import Row, RowWriter
from topictool.cli.terminal import discard, is_closed_pipe, say
from topictool.core.errors import InputError, counted

if TYPE_CHECKING:
    from topictool.sources.document import Reading
    from topictool.topics.inference.inferring import Inferred
    from topictool.topics.model import TopicModel

_SHOWN_TOPICS = 5
_LEAST_SHOWN = 0.02


@click.command()
@inputs_argument(metavar="[INPUT]...")
@click.option("--explain", is_flag=True, help="Show each word's topic, and how sure each share is.")
@click.option(
    "--max-unknown",
    type=number(float, 0, 1),
    metavar="SHARE",
    help="Exit 1, after the last row, if more than this share (0 to 1) of the terms was unknown.",
)
@reading_options
@model_option
@cluster_option
@threads_option
@format_option
def infer(
    inputs: tuple[Path, ...],
    explain: bool,
    max_unknown: float | None,
    reading: Reading,
    model_path: Path,
    cluster: str | None,
    threads: int | None,
    output_format: str,
) -> None:
    """Give the topic mixture of each document. Reads stdin when there is no INPUT.

    An LSA model gives coordinates instead.

    \b
    Example:
      topictool infer corpora/triage/note.txt
      topictool infer corpora/triage/note.txt --explain
    """
    from topictool.topics.inference.inferring import infer_inputs
    from topictool.topics.storage import load_model

    if explain and (max_unknown, cluster) != (None, None):
        raise click.UsageError("--explain goes with neither --max-unknown nor --cluster.")
    model, inputs = load_model(model_path, by_row=not cluster), inputs or (Path("-"),)
    if explain:
        from topictool.cli.explain import print_explanations

        unread, known, unknown = print_explanations(model, inputs, reading, output_format), 0, 0
    else:
        batches = infer_inputs(model, inputs, reading, threads=threads, cluster=cluster)
        to_the_end = max_unknown is not None
        unread, known, unknown = _print_mixtures(model, batches, reading, output_format, to_the_end)
    if unread:
        say(f"{counted(unread, 'document')} had no word that the model knows, and so no topics.")
    _judge_coverage(known, unknown, max_unknown, model_path)


def _judge_coverage(known: int, unknown: int, most: float | None, model_path: Path) -> None:
    share = unknown / max(1, known + unknown)
    found = (
        f"{unknown:,} of {counted(known + unknown, 'term')} ({share:.1%}) are unknown to"
        f" {model_path}"
    )
    if most is not None and share > most:
        raise InputError(
            f"{found}, which is over --max-unknown {most:g}; check the input, or teach the model"
            " its words with `topictool update` or `topictool train`."
        )
    if most is None and unknown > known > 0:
        say(f"{found}, so the result rests on a small part of the text.")


def _print_mixtures(
    model: TopicModel,
    batches: Iterator[Inferred],
    reading: Reading,
    output_format: str,
    to_the_end: bool,
) -> tuple[int, int, int]:
    """Returns the numbers of documents with no known word, of known terms and of unknown ones.

    With `to_the_end`, all are counted even if the reader of the rows has gone.
    """
    from topictool.topics.model import topic_columns

    leading, names = ["id", "tokens", "unknown"], topic_columns(model.n_topics)
    check_kept(reading, [*leading, "best", "topics", *names])
    if not model.probabilistic:
        say("An LSA model gives coordinates from -1 to 1, not probabilities.")
    if output_format == "table":
        measure = "share" if model.probabilistic else "coordinate"
        columns = [*leading, *reading.keep, "topic", "label", measure]
        writer, rows_of = RowWriter(columns, output_format, bars=["share"]), _main_topics
    else:
        columns = [*leading, "best", "topics", *reading.keep]
        writer, rows_of = RowWriter(columns, output_format, spread={"topics": names}), _full_rows
    unread = known = unknown = 0
    for batch in batches:
        try:
            writer.write(list(rows_of(model, batch, reading.keep)))
        except OSError as error:
            if not (to_the_end and is_closed_pipe(error)):
                raise
            discard(sys.stdout)
        unread += int((batch.tokens == 0).sum())
        known, unknown = known + int(batch.tokens.sum()), unknown + int(batch.unknown.sum())
    writer.write([])
    return unread, known, unknown


def _full_rows(model: TopicModel, batch: Inferred, keep: tuple[str, ...]) -> Iterator[Row]:
    mixtures, best = batch.mixtures, abs(batch.mixtures).argmax(axis=1).tolist()
    for index, (start, kept) in enumerate(_documents(batch, keep)):
        answer = (model.labels[best[index]], mixtures[index]) if start[1] else (None, None)
        yield (*start, *answer, *kept)


def _main_topics(model: TopicModel, batch: Inferred, keep: tuple[str, ...]) -> Iterator[Row]:
    """For people: a line for each of a document's larger topics, and one for all the rest."""
    for mixture, (start, kept) in zip(batch.mixtures, _documents(batch, keep), strict=True):
        if not start[1]:
            yield (*start, *kept, None, "(no known words)", None)
            continue
        largest, *others = (-abs(mixture)).argsort(kind="stable")[:_SHOWN_TOPICS].tolist()
        shown = [largest, *(topic for topic in others if abs(mixture[topic]) >= _LEAST_SHOWN)]
        lines: list[Row] = [(topic, model.labels[topic], float(mixture[topic])) for topic in shown]
        if rest := model.n_topics - len(shown):
            remainder = float(1 - mixture[shown].sum()) if model.probabilistic else None
            lines.append((None, f"({counted(rest, 'other')})", remainder))
        yield (*start, *kept, *lines[0])
        yield from ((*[None] * (len(start) + len(kept)), *line) for line in lines[1:])


def _documents(batch: Inferred, keep: tuple[str, ...]) -> Iterator[tuple[Row, Row]]:
    """Each document's id, tokens and unknown terms, and its kept cells."""
    starts = zip(batch.ids, batch.tokens.tolist(), batch.unknown.tolist(), strict=True)
    for index, start in enumerate(starts):
        yield start, [batch.columns[name][index] for name in keep]
