"""Baum-Welch: expectation-maximisation over many sequences, from several starts."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, product
from pathlib import Path

import numpy as np

from topictool.core.arrays import Floats
from topictool.core.errors import InputError, UsageError, counted, in_bytes, whole
from topictool.core.machine import Workers, memory_limit
from topictool.core.outputs import Output
from topictool.core.progress import progress
from topictool.core.table import Table
from topictool.hmm.inference import Counts, Engine, PathSums
from topictool.hmm.model import (
    HMM,
    HiddenMarkovModel,
    ModelSource,
    as_model,
    check_state_count,
    paths_among,
    write_model,
)
from topictool.hmm.sequences import Sequences, SequenceSource, read_sequences

log = logging.getLogger(__name__)

_RESTARTS, _MOST_RESTARTS, _MOST_ITERATIONS = 6, 1000, 1000
_CONVERGED_GAIN = 1e-7  # in log likelihood per symbol
# No expected count falls below this, so what the data never shows stays possible in new sequences.
# It is too small to change the likelihood by one bit, yet large enough to need no logarithms.
_LEAST_COUNT = 1e-40
_COPIES_OF_TABLES = 6  # the model, its two layouts, counts and their sum, and the next model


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
    restarts: int | None = None,
    iterations: int | None = None,
    curve: bool = False,
    seed: int = 0,
    threads: int | None = None,
) -> TrainedModel:
    """Learn a model from sequences alone, and save it if given `output`.

    The best of `restarts` (6) random starts with `n_states` is kept, or else `start_from` is
    improved. Each runs for `iterations`, or until it converges. The model's `runs` has a row for
    each start, or with `curve` for each iteration.
    """
    file = Output(Path(output), HMM, paths_among(sequences, start_from)) if output else None
    iterations = None if iterations is None else whole("iterations", iterations)
    if start_from is not None and n_states is None and restarts is None:
        starts = [as_model(start_from)]
        data, symbols = read_sequences(sequences, starts[0].symbols)
    elif start_from is None and n_states is not None:
        n_states, seed = whole("n_states", n_states), whole("seed", seed, 0)
        restarts = _RESTARTS if restarts is None else whole("restarts", restarts, 1, _MOST_RESTARTS)
        data, symbols = read_sequences(sequences)
        starts = random_models(data, symbols, n_states, restarts, seed)
    else:
        raise UsageError("Give `n_states=N`, or `start_from=MODEL` without `restarts`.")
    _check_learnable(data, symbols)
    with Workers(threads) as workers:
        runs = baum_welch(data, starts, workers, iterations)
    best = max(runs, key=lambda run: run.curve[-1])
    if file:
        write_model(best.model, file)
        log.info(
            f"Wrote {output}: {counted(len(best.model.states), 'state')} and "
            f"{counted(len(symbols), 'symbol')}, from {counted(len(data), 'sequence')} "
            f"of {counted(data.symbols.size, 'step')} in all."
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


def _check_learnable(sequences: Sequences, symbols: Sequence[str]) -> None:
    """Any word passes as a symbol in training, so a file laid out wrongly must be caught here."""
    cure = "write a whole sequence on each line, with only spaces between its symbols."
    if sequences.longest == 1:
        raise InputError(
            f"{sequences.source} has one symbol on each line, so it shows no transitions; {cure}"
        )
    is_marked = np.array([symbol.endswith((",", ";")) for symbol in symbols])[sequences.symbols]
    is_marked[sequences.offsets[1:] - 1] = True  # a line's last symbol needs no separator
    if is_marked.all():
        raise InputError(f"{sequences.source} has commas or semicolons between its symbols; {cure}")


def random_models(
    sequences: Sequences, symbols: tuple[str, ...], n_states: int, restarts: int, seed: int
) -> list[HiddenMarkovModel]:
    """Starts whose states differ, but all emit common symbols more often.

    Every other one begins with states that persist: real ones often do, and EM is slow to find it.
    """
    check_state_count(n_states)
    size = restarts * _COPIES_OF_TABLES * n_states * (2 * n_states + len(symbols)) * 8
    if size > memory_limit():
        raise InputError(
            f"{counted(n_states, 'state')} and {counted(len(symbols), 'symbol')} need "
            f"{in_bytes(size)}, more than there is; use fewer `n_states` or `restarts`."
        )
    states = tuple(f"s{number}" for number in range(n_states))
    frequencies = np.bincount(sequences.symbols, minlength=len(symbols))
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
    last, steps = iterations or _MOST_ITERATIONS, sequences.symbols.size
    runs = active = [Run(model) for model in starts]
    with progress("Training", "iterations") as advance:
        for iteration in range(last + 1):
            engines = [Engine(run.model) for run in active]
            for engine in engines:
                engine.prepare_for(len(starts) * last * 2 * steps)  # forward and backward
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
                    run.model = _maximise(run.model, counts)
            advance(1, f"{max(run.curve[-1] for run in runs):.2f}")
            if not iterations and not (active := [run for run in active if not run.converged]):
                break
    return runs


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


def _maximise(model: HiddenMarkovModel, counts: Counts) -> HiddenMarkovModel:
    start, transition, emission = (table[:, : len(model.states)].T for table in counts)
    return replace(
        model,
        start=_shares(start.T, model.start[None])[0],
        transition=_shares(transition, model.transition),
        emission=_shares(emission, model.emission),
    )


def _shares(counts: Floats, old_rows: Floats) -> Floats:
    """Normalise each row, keeping its zeros. One that the data says nothing about is unchanged."""
    is_seen = counts.max(axis=1, keepdims=True) >= _LEAST_COUNT
    counts = np.where(old_rows > 0, np.maximum(counts, _LEAST_COUNT), 0.0)
    totals = counts.sum(axis=1, keepdims=True)
    shares: Floats = np.divide(counts, totals, out=old_rows.copy(), where=is_seen)
    return shares
