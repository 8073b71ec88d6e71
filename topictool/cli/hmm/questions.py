"""`hmm filter`, `smooth`, `decode` and `score`: questions about sequences under a model."""

import json
import select
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from topictool.cli.options import PATH, format_option, threads_option
from topictool.cli.rows import Row, RowWriter

if TYPE_CHECKING:
    from topictool.hmm.inference import Inference
    from topictool.hmm.model import HiddenMarkovModel
    from topictool.hmm.sequences import Sequences

_STEPS_PER_BATCH = 1_000_000
_ROWS_PER_WRITE = 4096
_MOST_STATES_WITH_BARS = 3
_STEP_COLUMNS = ("sequence", "position", "symbol", "best", "probabilities")


def _question(command: Callable[..., None]) -> Callable[..., None]:
    command = format_option(threads_option(command))
    command = click.argument("source", metavar="[SEQUENCES]", type=PATH, default="-")(command)
    return click.argument("model_path", metavar="MODEL", type=PATH)(command)


@click.command("filter")
@_question
def filter_states(model_path: Path, source: Path, threads: int | None, output_format: str) -> None:
    """Give P(state) at each step, from the symbols so far.

    \b
    Example:
      topictool hmm filter corpora/hmm/weather.json corpora/hmm/week.txt
    """
    _write_beliefs(_read_model(model_path, source), source, threads, output_format, smooth=False)


@click.command()
@_question
def smooth(model_path: Path, source: Path, threads: int | None, output_format: str) -> None:
    """Give P(state) at each step, from the whole sequence.

    \b
    Example:
      topictool hmm smooth corpora/hmm/weather.json corpora/hmm/week.txt
    """
    _write_beliefs(_read_model(model_path, source), source, threads, output_format, smooth=True)


@click.command()
@_question
def decode(model_path: Path, source: Path, threads: int | None, output_format: str) -> None:
    """Find each sequence's most probable path of states (Viterbi).

    log_probability is the natural logarithm of P(path, symbols).

    \b
    Example:
      topictool hmm decode corpora/hmm/weather.json corpora/hmm/week.txt
    """
    model, numbers = _read_model(model_path, source), count(1)
    names = [name if output_format == "jsonl" else _one_word(name) for name in model.states]

    def rows(inference: Inference, batch: Sequences) -> Iterator[Row]:
        for log_probability, path in inference.decode(batch):
            yield next(numbers), log_probability, [names[state] for state in path.tolist()]

    writer = RowWriter(["sequence", "log_probability", "states"], output_format)
    _stream(model, source, threads, rows, writer)


@click.command()
@_question
def score(model_path: Path, source: Path, threads: int | None, output_format: str) -> None:
    """Give the natural logarithm of each sequence's probability.

    \b
    Example:
      topictool hmm score corpora/hmm/weather.json corpora/hmm/week.txt
    """
    model, numbers = _read_model(model_path, source), count(1)

    def rows(inference: Inference, batch: Sequences) -> Iterator[Row]:
        return ((next(numbers), log_probability) for log_probability in inference.score(batch))

    _stream(model, source, threads, rows, RowWriter(["sequence", "log_probability"], output_format))


def _read_model(path: Path, source: Path) -> HiddenMarkovModel:
    from topictool.core.streams import STDIN
    from topictool.hmm.model_file import read_model

    if str(path) == str(source) == STDIN:
        raise click.UsageError("MODEL and SEQUENCES cannot both be stdin; name a file for one.")
    return read_model(path)


def _write_beliefs(
    model: HiddenMarkovModel, source: Path, threads: int | None, output_format: str, *, smooth: bool
) -> None:
    numbers = count(1)

    def rows(inference: Inference, batch: Sequences) -> Iterator[Row]:
        answers = inference.smooth(batch) if smooth else inference.filter(batch)
        for span, beliefs in zip(batch.spans(), answers, strict=True):
            number, best = next(numbers), beliefs.argmax(axis=1).tolist()
            for step, symbol in enumerate(batch.symbols[span].tolist()):
                names = model.symbols[symbol], model.states[best[step]]
                yield number, step + 1, *names, beliefs[step]

    clash = any(state in _STEP_COLUMNS for state in model.states)
    headings = [f"P({state})" if clash else state for state in model.states]
    bars = headings if len(headings) <= _MOST_STATES_WITH_BARS else []
    writer = RowWriter(_STEP_COLUMNS, output_format, bars=bars, spread={"probabilities": headings})
    _stream(model, source, threads, rows, writer)


def _stream(
    model: HiddenMarkovModel,
    source: Path,
    threads: int | None,
    rows_of: Callable[[Inference, Sequences], Iterator[Row]],
    writer: RowWriter,
) -> None:
    """Answer batch by batch. An error leaves the rows of every earlier sequence written."""
    from topictool.core.machine import Workers
    from topictool.core.streams import STDIN
    from topictool.hmm.inference import Inference
    from topictool.hmm.sequences import read_batches

    is_full = partial(_is_full, from_stdin=str(source) == STDIN)
    with Workers(threads) as workers:
        inference = Inference(model, workers)
        for batch in read_batches(source, model.symbols, is_full):
            _write_all(rows_of(inference, batch), writer)
    writer.write([])  # the header, if there was no sequence


def _write_all(rows: Iterator[Row], writer: RowWriter) -> None:
    """Write in chunks, even the part of one that came before an error."""
    while True:
        chunk: list[Row] = []
        try:
            chunk.extend(islice(rows, _ROWS_PER_WRITE))
        finally:
            if chunk:
                writer.write(chunk)
        if not chunk:
            return


def _is_full(steps: int, *, from_stdin: bool) -> bool:
    """A batch ends early when stdin has nothing more yet, so that a live feed gets its answers."""
    if steps >= _STEPS_PER_BATCH:
        return True
    try:
        return from_stdin and not select.select([sys.stdin], [], [], 0)[0]
    except OSError:  # not every system can watch a pipe
        return False


def _one_word(name: str) -> str:
    return name if name.split() == [name] else json.dumps(name, ensure_ascii=False)
