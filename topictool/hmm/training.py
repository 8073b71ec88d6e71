"""Learning a model: by counting where every state is known, and else by Baum-Welch."""

import logging
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, islice, product
from pathlib import Path

import numpy as np

from topictool.core.arrays import Floats, Ints
from topictool.core.errors import InputError, UsageError, counted, in_bytes, listed, whole
from topictool.core.machine import Workers, memory_limit
from topictool.core.outputs import Output
from topictool.core.progress import progress
from topictool.core.table import Table
from topictool.hmm.formats import Reading, SequenceSource
from topictool.hmm.inference import NO_CLAMPS, Clamps, Counts, Engine, PathSums
from topictool.hmm.model import (
    HMM,
    HiddenMarkovModel,
    ModelSource,
    as_model,
    check_state_count,
    paths_among,
    write_model,
)
from topictool.hmm.sequences import Labels, Sequences, read_sequences

log = logging.getLogger(__name__)

_RESTARTS, _MOST_RESTARTS, _MOST_ITERATIONS = 6, 1000, 1000
_CONVERGED_GAIN = 1e-7  # in log likelihood per symbol
# No expected count falls below this, so what the data never shows stays possible in new sequences.
# It is too small to change the likelihood by one bit, yet large enough to need no logarithms.
_LEAST_COUNT = 1e-40
_COPIES_OF_TABLES = 6  # the model, its two layouts, counts and their sum, and the next model
_NUMBER = re.compile(r"[-+\u2212]?(?:\d+[.,]?\d*|\.\d+)(?:[eE][-+]?\d+)?[,;]?")
_FRACTION = re.compile(r"[.,]\d")
# Distinct numbers look like measurements beyond a tenth of the steps, kept within these bounds.
_FEW_NUMBERS, _MANY_NUMBERS = 10, 200


@dataclass(eq=False)
class Run:
    """Training from one start. `curve[i]` is the log likelihood after i iterations."""

    model: HiddenMarkovModel
    curve: list[float] = field(default_factory=list)
    converged: bool = False


@dataclass(frozen=True, eq=False)
class TrainedModel(HiddenMarkovModel):
    runs: Table = field(repr=False)  # the log likelihood that each start reached


def train(
    sequences: SequenceSource,
    *,
    n_states: int | None = None,
    start_from: ModelSource | None = None,
    output: Path | str | None = None,
    symbol_column: str | None = None,
    sequence_column: str | None = None,
    state_column: str | None = None,
    tag_separator: str | None = None,
    gaps: bool = True,
    restarts: int | None = None,
    iterations: int | None = None,
    curve: bool = False,
    seed: int = 0,
    threads: int | None = None,
) -> TrainedModel:
    """Learn a model from sequences, and save it if given `output`.

    The best of `restarts` (6) random starts with `n_states` is kept, or else `start_from` is
    improved. Each runs for `iterations`, or until it converges. The model's `runs` has a row for
    each start, or with `curve` for each iteration.

    Known states come from a table's `state_column`, from words such as `dog/NOUN` with a
    `tag_separator`, or from (symbol, state) tuples. If all are known, the model is counted.
    With `gaps=False`, words such as ? and NA are symbols like any other.
    """
    file = Output(Path(output), HMM, paths_among(sequences, start_from)) if output else None
    iterations = None if iterations is None else whole("iterations", iterations)
    n_states = None if n_states is None else whole("n_states", n_states)
    if start_from is not None and (n_states or restarts is not None):
        raise UsageError("Give `n_states=N`, or `start_from=MODEL` without `restarts`.")
    restarts = _RESTARTS if restarts is None else whole("restarts", restarts, 1, _MOST_RESTARTS)
    seed, given = whole("seed", seed, 0), None if start_from is None else as_model(start_from)
    reading = Reading(symbol_column, sequence_column, state_column, tag_separator, gaps)
    names = (given.symbols, given.states) if given else ((), ())
    data, symbols = read_sequences(sequences, *names, reading)
    if not given:
        _check_discrete(data, symbols)
    _check_learnable(data, symbols)
    if data.labels and data.labels.states.min() >= 0:
        starts, iterations = [_counted_model(data, data.labels, symbols, n_states, given)], 0
    elif given:
        starts = [given]
    elif data.labels:
        starts = _labelled_starts(data, data.labels, symbols, n_states, restarts, seed)
    elif n_states:
        starts = random_models(data, symbols, n_states, restarts, seed)
    else:
        raise UsageError(
            "Give `n_states=N` or `start_from=MODEL`, or else known states by `state_column` or "
            "`tag_separator`."
        )
    with Workers(threads) as workers:
        runs = baum_welch(data, starts, workers, iterations)
    best = max(runs, key=lambda run: run.curve[-1])
    if file:
        write_model(best.model, file)
        known = ""
        if labels := data.labels:
            known = f", {(labels.states >= 0).sum():,} with a known state ({listed(labels.names)})"
        log.info(
            f"Wrote {output}: {counted(len(best.model.states), 'state')} and "
            f"{counted(len(symbols), 'symbol')}, from {counted(len(data), 'sequence')} "
            f"of {counted(data.symbols.size, 'step')} in all{known}."
        )
    if iterations is None and not best.converged:
        value = f"={str(output)!r}" if output else ""
        log.info(f"It was still improving; go on with `start_from{value}`.")
    rows = [
        (restart, iteration, run.curve[iteration], "yes" if run is best else "no")
        for restart, run in enumerate(runs, 1)
        for iteration in range(0 if curve else len(run.curve) - 1, len(run.curve))
    ]
    table = Table(["restart", "iteration", "log_likelihood", "kept"], rows)
    return TrainedModel(**vars(best.model), runs=table)


def _check_discrete(sequences: Sequences, symbols: Sequence[str]) -> None:
    """Whole numbers may well be the ids of symbols, so they get only a warning."""
    numbers = list(filter(_NUMBER.fullmatch, symbols))
    most = min(max(sequences.symbols.size / 10, _FEW_NUMBERS), _MANY_NUMBERS)
    if len(numbers) <= most or len(numbers) < len(symbols) / 2:
        return
    found = f"{sequences.source} has {len(numbers):,} different numbers"
    cure = "put them into a few classes, such as low, middle and high"
    if any(map(_FRACTION.search, numbers)):
        raise InputError(
            f"{found}, which look like measurements, but a model's symbols are discrete; {cure}, "
            "or if they are codes, put a letter before each."
        )
    if len(numbers) > sequences.symbols.size / 10:
        log.info(f"{found}, and each is a symbol; if they are measurements, {cure}.")


def _check_learnable(sequences: Sequences, symbols: Sequence[str]) -> None:
    """Any word passes as a symbol in training, so a file laid out wrongly must be caught here."""
    cure = (
        "write a whole sequence on each line, with only spaces between its symbols, or name a "
        "table's `symbol_column`."
    )
    if sequences.longest == 1:
        raise InputError(
            f"{sequences.source} has one symbol on each line, so it shows no transitions; {cure}"
        )
    marks = [symbol.endswith((",", ";")) for symbol in symbols]
    is_marked = np.array([*marks, False])[sequences.symbols]
    is_marked[sequences.offsets[1:] - 1] = True  # a line's last symbol needs no separator
    if is_marked.all():
        raise InputError(f"{sequences.source} has commas or semicolons between its symbols; {cure}")


def _check_room(n_runs: int, n_states: int, n_symbols: int) -> None:
    check_state_count(n_states)
    size = n_runs * _COPIES_OF_TABLES * n_states * (2 * n_states + n_symbols) * 8
    if size > memory_limit():
        raise InputError(
            f"{counted(n_states, 'state')} and {counted(n_symbols, 'symbol')} need "
            f"{in_bytes(size)}, more than there is; use fewer `n_states` or `restarts`."
        )


def _label_counts(sequences: Sequences, labels: Labels, n_states: int, gap: int) -> Counts:
    """The starts, moves and emissions that the known states show."""

    def pairs(rows: Ints, states: Ints, n_rows: int) -> Floats:
        cells = (rows.astype(np.int64) * n_states + states)[(rows >= 0) & (states >= 0)]
        return np.bincount(cells, minlength=n_rows * n_states).reshape(n_rows, -1).astype(float)

    states, firsts = labels.states, sequences.offsets[:-1]
    earlier = np.roll(states, 1)
    earlier[firsts] = -1
    return Counts(
        pairs(np.zeros(firsts.size, np.int32), states[firsts], 1),
        pairs(states, earlier, n_states),
        pairs(sequences.symbols, states, gap + 1)[:gap],
    )


def _counted_model(
    sequences: Sequences,
    labels: Labels,
    symbols: tuple[str, ...],
    n_states: int | None,
    given: HiddenMarkovModel | None,
) -> HiddenMarkovModel:
    """A row with no counts is that of the `given` model, or else uniform."""
    size, gap = len(labels.names), len(symbols)
    if n_states not in (None, size):
        raise UsageError(f"The steps have {counted(size, 'known state')}; leave out `n_states`.")
    _check_room(1, size, gap)
    uniform = (np.full(shape, 1 / shape[-1]) for shape in [(size,), (size, size), (size, gap)])
    model = given or HiddenMarkovModel(labels.names, symbols, *uniform)
    return _maximise(model, _label_counts(sequences, labels, size, gap), NO_CLAMPS)


def _labelled_starts(
    sequences: Sequences,
    labels: Labels,
    symbols: tuple[str, ...],
    n_states: int | None,
    restarts: int,
    seed: int,
) -> list[HiddenMarkovModel]:
    """Random starts, each row of which weighs as one step beside the counts of the known states."""
    size = n_states or len(labels.names)
    if size < len(labels.names):
        raise UsageError(f"The steps have {len(labels.names):,} known states; raise `n_states`.")
    starts = random_models(sequences, symbols, size, restarts, seed)
    unnamed = (name for number in count() if (name := f"s{number}") not in labels.names)
    states = (*labels.names, *islice(unnamed, size - len(labels.names)))
    start, reverse, emission = _label_counts(sequences, labels, size, len(symbols))
    return [
        _maximise(
            replace(model, states=states),
            Counts(start + model.start, reverse + model.transition.T, emission + model.emission.T),
            NO_CLAMPS,
        )
        for model in starts
    ]


def random_models(
    sequences: Sequences, symbols: tuple[str, ...], n_states: int, restarts: int, seed: int
) -> list[HiddenMarkovModel]:
    """Starts whose states differ, but all emit common symbols more often.

    Every other one begins with states that persist: real ones often do, and EM is slow to find it.
    """
    _check_room(restarts, n_states, len(symbols))
    states = tuple(f"s{number}" for number in range(n_states))
    frequencies = np.bincount(sequences.symbols, minlength=len(symbols))[: len(symbols)]
    models = []
    for restart in range(restarts):
        rng = np.random.default_rng([seed, restart])
        staying = 0.0 if restart % 2 else 0.7
        moves = rng.dirichlet(np.ones(n_states), n_states)
        transition = staying * np.eye(n_states) + (1 - staying) * moves
        emission = frequencies * rng.exponential(size=(n_states, len(symbols)))
        emission /= emission.sum(axis=1, keepdims=True)
        start = np.full(n_states, 1 / n_states)
        models.append(HiddenMarkovModel(states, symbols, start, transition, emission))
    return models


def baum_welch(
    sequences: Sequences,
    starts: Sequence[HiddenMarkovModel],
    workers: Workers,
    iterations: int | None = None,
) -> list[Run]:
    """Train each start for exactly `iterations`, or else until it converges.

    The runs advance together, so that even one long sequence gives every thread work.
    """
    last, steps = _MOST_ITERATIONS if iterations is None else iterations, sequences.symbols.size
    n_states, gap = starts[0].emission.shape
    sequences, clamps = _clamped(sequences, gap)
    if clamps.states.size:
        _check_room(len(starts), n_states, gap + clamps.states.size)
    runs = active = [Run(model) for model in starts]
    with progress("Training", "iterations") as advance:
        for iteration in range(last + 1):
            engines = [Engine(run.model, clamps) for run in active]
            for engine in engines:
                engine.prepare_for(len(starts) * (2 * last + 1) * steps)  # forward and backward
            if iteration == 0:
                blocks = sequences.blocks(engines[0].block_steps)
            jobs = product(engines, blocks, [iteration < last])
            results = workers.map(lambda job: _expect(*job), jobs)
            for run in active:
                log_likelihood, counts = _summed(islice(results, len(blocks)))
                gain = log_likelihood - run.curve[-1] if run.curve else math.inf
                run.curve.append(log_likelihood)
                run.converged = gain <= _CONVERGED_GAIN * steps
                if iteration < last and (iterations or not run.converged):
                    run.model = _maximise(run.model, counts, clamps)
            advance(1, f"{max(run.curve[-1] for run in runs):.2f}")
            if not iterations and not (active := [run for run in active if not run.converged]):
                break
    return runs


def _clamped(sequences: Sequences, gap: int) -> tuple[Sequences, Clamps]:
    """Give each step of a known state the number of its clamp."""
    if not sequences.labels:
        return sequences, NO_CLAMPS
    (names, states), symbols = sequences.labels, sequences.symbols.copy()
    known = states >= 0
    pairs = symbols[known].astype(np.int64) * len(names) + states[known]
    distinct, numbers = np.unique(pairs, return_inverse=True)
    symbols[known] = gap + 1 + numbers
    return replace(sequences, symbols=symbols), Clamps(*np.divmod(distinct, len(names)))


def _expect(engine: Engine, block: Sequences, with_counts: bool) -> PathSums:
    sums = engine.sum_paths(block, smooth=with_counts)
    if error := engine.possible_part(block, sums.log_probabilities)[1]:
        raise InputError(error)
    return sums


def _summed(results: Iterator[PathSums]) -> tuple[float, Counts]:
    first = next(results)
    log_likelihood = first.log_probabilities.sum()
    for sums in results:
        log_likelihood += sums.log_probabilities.sum()
        for total, part in zip(first.counts, sums.counts, strict=True):
            total += part
    return float(log_likelihood), first.counts


def _maximise(model: HiddenMarkovModel, counts: Counts, clamps: Clamps) -> HiddenMarkovModel:
    """Changes `counts`. Gaps are left out of the emissions, as they say nothing about them."""
    gap = len(model.symbols)
    np.add.at(counts.emission, clamps.symbols, counts.emission[gap + 1 :])
    start, transition, emission = (table[:, : len(model.states)].T for table in counts)
    return replace(
        model,
        start=_shares(start.T, model.start[None])[0],
        transition=_shares(transition, model.transition),
        emission=_shares(emission[:, :gap], model.emission),
    )


def _shares(counts: Floats, old_rows: Floats) -> Floats:
    """Normalise each row, keeping its zeros. One that the data says nothing about is unchanged."""
    is_seen = counts.max(axis=1, keepdims=True) >= _LEAST_COUNT
    counts = np.where(old_rows > 0, np.maximum(counts, _LEAST_COUNT), 0.0)
    totals = counts.sum(axis=1, keepdims=True)
    shares: Floats = np.divide(counts, totals, out=old_rows.copy(), where=is_seen)
    return shares
