"""Hidden Markov models: a function for each `topictool hmm` command.

A model is a `HiddenMarkovModel` or the path of its file. Sequences are the path of a file ("-" for
stdin), a data frame, or an iterable of them, each a list of symbols or a string of symbols with
spaces between. A file has a sequence on each line, or is FASTA or a table. A table has a row for
each step, with a `symbol_column` and perhaps a `sequence_column`. Gaps, such as ?, NA and None, are
summed over, as with `unknown_as_gap` is any symbol that the model lacks. With `stream=True`, a
result's rows are worked out as they are read.
"""

import json
import logging
import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from topictool.bn.model import Factor, Network, Variable
from topictool.core.batches import in_batches
from topictool.core.errors import InputError, UsageError, whole
from topictool.core.escaping import printable
from topictool.core.machine import Workers
from topictool.core.streams import STDIN
from topictool.core.table import Table
from topictool.core.table_text import Columns
from topictool.hmm.formats import Reading, SequenceSource
from topictool.hmm.inference import Engine
from topictool.hmm.model import (
    HiddenMarkovModel,
    ModelSource,
    as_model,
    draw_sequences,
    paths_among,
    read_model,
)
from topictool.hmm.sequences import Sequences, read_batches
from topictool.hmm.training import TrainedModel, train

__all__ = ["HiddenMarkovModel", "TrainedModel", "read_model", "sample", "train", "unroll"]
__all__ += ["decode", "filter", "score", "smooth"]

log = logging.getLogger(__name__)

_STEP_COLUMNS = ("sequence", "position", "symbol", "best", "probabilities")
_MOST_STATES_WITH_BARS = 3
_WRITTEN_AT_ONCE = 4096  # rows, or characters of lines
_MOST_STEPS, _MOST_ENTRIES = 100_000, 20_000_000  # of an unrolled model


def filter(
    model: ModelSource,
    sequences: SequenceSource,
    *,
    symbol_column: str | None = None,
    sequence_column: str | None = None,
    unknown_as_gap: bool = False,
    threads: int | None = None,
    stream: bool = False,
) -> Table:
    """P(state) at each step, from the symbols so far. There is a column for each state."""
    reading = Reading(symbol_column, sequence_column, unknown_as_gap=unknown_as_gap)
    table = _beliefs(*_opened(model, sequences, reading), Workers(threads), smooth=False)
    return table if stream else table.collect()


def smooth(
    model: ModelSource,
    sequences: SequenceSource,
    *,
    symbol_column: str | None = None,
    sequence_column: str | None = None,
    unknown_as_gap: bool = False,
    threads: int | None = None,
    stream: bool = False,
) -> Table:
    """P(state) at each step, from the whole sequence. There is a column for each state."""
    reading = Reading(symbol_column, sequence_column, unknown_as_gap=unknown_as_gap)
    table = _beliefs(*_opened(model, sequences, reading), Workers(threads), smooth=True)
    return table if stream else table.collect()


def decode(
    model: ModelSource,
    sequences: SequenceSource,
    *,
    segments: bool = False,
    symbol_column: str | None = None,
    sequence_column: str | None = None,
    unknown_as_gap: bool = False,
    threads: int | None = None,
    stream: bool = False,
) -> Table:
    """Each sequence's most probable path of `states` (Viterbi), and log P(path, symbols).

    `segments` gives a row for each run of one `state` instead, from its `start` to its `end`.
    """
    reading = Reading(symbol_column, sequence_column, unknown_as_gap=unknown_as_gap)
    engine, batches = _opened(model, sequences, reading)
    table = (_segments if segments else _paths)(engine, batches, Workers(threads))
    return table if stream else table.collect()


def score(
    model: ModelSource,
    sequences: SequenceSource,
    *,
    symbol_column: str | None = None,
    sequence_column: str | None = None,
    unknown_as_gap: bool = False,
    threads: int | None = None,
    stream: bool = False,
) -> Table:
    """The natural logarithm of each sequence's probability: -inf for an impossible one."""
    reading = Reading(symbol_column, sequence_column, unknown_as_gap=unknown_as_gap)
    (engine, read), workers = _opened(model, sequences, reading), Workers(threads)

    def batches() -> Iterator[Columns]:
        for block, sums in _by_block(engine, read, workers, engine.sum_paths):
            for index in np.flatnonzero(sums.log_probabilities == -math.inf).tolist():
                log.info(engine.why_impossible(block, index, sums.possible_steps[index]))
            yield from _cut([block.names, sums.log_probabilities.tolist()])

    table = Table(["sequence", "log_probability"], batches=batches())
    return table if stream else table.collect()


def sample(
    model: ModelSource,
    *,
    count: int = 10,
    length: int = 20,
    with_states: bool = False,
    seed: int = 0,
    stream: bool = False,
) -> Table:
    """Draw `count` sequences of `length` steps. Each row has one's `symbols`.

    `with_states` gives a row for each step instead, with its `symbol` and its true `state`.
    """
    sizes = whole("count", count, 0), whole("length", length)
    draw = partial(draw_sequences, as_model(model), *sizes, whole("seed", seed, 0))
    if with_states:
        rows = (
            (number, position, symbol, state)
            for number, steps in enumerate(draw(), 1)
            for position, (state, symbol) in enumerate(steps, 1)
        )
        table = Table(["sequence", "position", "symbol", "state"], rows)
    else:
        table = _Lines(draw)
    return table if stream else table.collect()


def unroll(model: ModelSource, *, steps: int, output: Path | str | None = None) -> Network:
    """The chain-shaped network of state_1, symbol_1, state_2 and so on, also saved to `output`."""
    from topictool.bn.formats import network_writer

    steps = whole("steps", steps, 1, _MOST_STEPS)
    write = network_writer(Path(output), inputs=paths_among(model)) if output else None
    model = as_model(model)
    entries = steps * (model.transition.size + model.emission.size)
    if entries > _MOST_ENTRIES:
        raise InputError(
            f"{steps:,} steps make tables of {entries:,} entries, and the limit is "
            f"{_MOST_ENTRIES:,}; use fewer `steps`, or `hmm smooth` for long sequences."
        )
    variables, factors = [], [Factor((0,), model.start)]
    for step in range(1, steps + 1):
        state = 2 * (step - 1)
        variables.append(Variable(f"state_{step}", model.states))
        variables.append(Variable(f"symbol_{step}", model.symbols))
        if step > 1:
            factors.append(Factor((state - 2, state), model.transition))
        factors.append(Factor((state, state + 1), model.emission))
    network = Network("hidden_markov_model", tuple(variables), tuple(factors))
    if write:
        write(network)
        log.info(f"Wrote {output}: state_1 to state_{steps} and symbol_1 to symbol_{steps}.")
    return network


class _Lines(Table):
    """Drawn sequences. In every format their text is one to a line, as the commands read them."""

    def __init__(self, draw: Callable[[], Iterator[Iterator[tuple[str, str]]]]) -> None:
        self._draw = draw
        lists = ([symbol for _, symbol in steps] for steps in draw())
        super().__init__(["sequence", "symbols"], enumerate(lists, 1))

    def chunks(self, output_format: str) -> Iterator[str]:
        return map("".join, in_batches(self._pieces(), len, _WRITTEN_AT_ONCE))

    def _pieces(self) -> Iterator[str]:
        """The same draws again, in pieces, since a line may be longer than memory."""
        for steps in self._draw():
            start = ""
            while symbols := [symbol for _, symbol in islice(steps, _WRITTEN_AT_ONCE)]:
                yield start + printable(" ".join(symbols))
                start = " "
            yield "\n"


def _opened(
    model: ModelSource, sequences: SequenceSource, reading: Reading
) -> tuple[Engine, Iterator[Sequences]]:
    if paths_among(model, sequences) == [Path(STDIN)] * 2:
        raise UsageError("`model` and `sequences` cannot both be stdin; name a file for one.")
    model = as_model(model)
    return Engine(model), read_batches(sequences, model.symbols, reading)


def _paths(engine: Engine, batches: Iterator[Sequences], workers: Workers) -> Table:
    names = np.array(engine.model.states, object)
    words = {name: _one_word(name) for name in names}

    def columns(block: Sequences) -> tuple[Columns, str]:
        scores, paths = engine.best_paths(block)
        possible, error = engine.possible_part(block, scores)
        states = names[paths[: possible.symbols.size]].tolist()
        paths_by_name = [states[span] for span in possible.spans()]
        return [possible.names, scores[: len(possible)].tolist(), paths_by_name], error

    def quoted(table: Table) -> Table:
        return table.reshaped(table.header, lambda *row: [(*row[:2], [*map(words.get, row[2])])])

    needs_quotes = any(word != name for name, word in words.items())
    return Table(
        ["sequence", "log_probability", "states"],
        batches=_answers(engine, batches, workers, columns),
        forms=dict.fromkeys(["table", "tsv", "csv"], quoted) if needs_quotes else None,
    )


def _segments(engine: Engine, batches: Iterator[Sequences], workers: Workers) -> Table:
    states = np.array(engine.model.states, object)

    def columns(block: Sequences) -> tuple[Columns, str]:
        scores, paths = engine.best_paths(block)
        possible, error = engine.possible_part(block, scores)
        changes = np.flatnonzero(np.diff(paths[: possible.symbols.size])) + 1
        edges = np.union1d(changes, possible.offsets)
        firsts, lengths = edges[:-1], np.diff(edges)
        owners = np.searchsorted(possible.offsets, firsts, "right") - 1
        names, before = np.array(possible.names, object)[owners], firsts - possible.offsets[owners]
        return [names, states[paths[firsts]], before + 1, before + lengths, lengths], error

    header = ["sequence", "state", "start", "end", "length"]
    return Table(header, batches=_answers(engine, batches, workers, columns))


def _beliefs(engine: Engine, batches: Iterator[Sequences], workers: Workers, smooth: bool) -> Table:
    states = np.array(engine.model.states, object)
    symbols = np.array([*engine.model.symbols, None], object)  # a gap has none

    def columns(block: Sequences) -> tuple[Columns, str]:
        sums = engine.sum_paths(block, smooth=smooth, keep_beliefs=True)
        possible, error = engine.possible_part(block, sums.log_probabilities)
        beliefs, lengths = sums.beliefs[: possible.symbols.size], np.diff(possible.offsets)
        beliefs /= beliefs.sum(axis=1, keepdims=True)  # rounding drifts over long runs
        positions = np.arange(1, len(beliefs) + 1) - possible.offsets[:-1].repeat(lengths)
        names = symbols[possible.symbols], states[beliefs.argmax(axis=1)]
        return [np.array(possible.names, object).repeat(lengths), positions, *names, beliefs], error

    clash = any(state in _STEP_COLUMNS for state in states)
    headings = [f"P({state})" if clash else state for state in states]
    return Table(
        _STEP_COLUMNS,
        batches=_answers(engine, batches, workers, columns),
        bars=headings if len(headings) <= _MOST_STATES_WITH_BARS else [],
        spread={"probabilities": headings},
    )


def _by_block[Result](
    engine: Engine,
    batches: Iterator[Sequences],
    workers: Workers,
    answer: Callable[[Sequences], Result],
) -> Iterator[tuple[Sequences, Result]]:
    with workers:
        for batch in batches:
            engine.prepare_for(batch.symbols.size)
            blocks = batch.blocks(engine.block_steps)
            yield from zip(blocks, workers.map(answer, blocks), strict=True)


def _answers(
    engine: Engine,
    batches: Iterator[Sequences],
    workers: Workers,
    answer: Callable[[Sequences], tuple[Columns, str]],
) -> Iterator[Columns]:
    """An impossible sequence is an error, raised after the rows of those before it."""
    for _, (columns, error) in _by_block(engine, batches, workers, answer):
        yield from _cut(columns)
        if error:
            raise InputError(error)


def _cut(columns: Columns) -> Iterator[Columns]:
    for first in range(0, len(columns[0]), _WRITTEN_AT_ONCE):
        parts = (column[first : first + _WRITTEN_AT_ONCE] for column in columns)
        yield [part.tolist() if getattr(part, "ndim", 0) == 1 else part for part in parts]


def _one_word(name: str) -> str:
    return name if name.split() == [name] else json.dumps(name, ensure_ascii=False)
