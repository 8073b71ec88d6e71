"""Forward-backward and Viterbi (Rabiner 1989), as source that runs plain or compiled.

Forward-backward is written once over two arithmetics. It runs on scaled probabilities, and starts
a sequence again in logarithms if any possible state grows too faint for a float. Nothing is
floored, so a path that was 10^-5000 times as likely as the rest can still turn out the only one.

A batch of sequences is `symbols`, cut at `offsets`.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topictool.core.arrays import Floats, Ints, Longs
from topictool.hmm.lanes import (
    WIDTH,
    Lanes,
    exp,
    if_greater,
    load,
    log_add,
    log_total,
    splat,
    store,
    total,
)


class Tables(NamedTuple):
    """A model's probabilities, or their logarithms. Columns are states, padded with zeros."""

    start: Floats  # one row
    transition: Floats  # a row for each earlier state
    reverse: Floats  # a row for each later state
    emission: Floats  # a row for each symbol


class Counts(NamedTuple):
    """Expected counts, laid out like the tables of the same names."""

    start: Floats
    reverse: Floats
    emission: Floats


class Trellis(NamedTuple):
    """Working space. With fewer rows than a sequence has steps, only the last rows are kept."""

    beliefs: Floats  # P(state | symbols), a row for each step
    scales: Floats  # 1 / P(symbol | earlier symbols) at each step
    ratios: Floats  # two rows of smoothed over predicted probabilities


def sum_paths(
    plain: Tables,
    logs: Tables,
    faintest: float,
    symbols: Ints,
    offsets: Longs,
    space: Trellis,
    counts: Counts,
    smooth: bool,
) -> tuple[Floats, Longs]:
    """Give each sequence's log probability, and how many of its steps are possible.

    Beliefs are left in `space`, sequence after sequence if it has a row for every step of the
    batch. With `smooth` they are given the whole sequence, and `counts` are added to.
    """
    log_probabilities = np.empty(offsets.size - 1)
    possible_steps = np.empty(offsets.size - 1, np.int64)
    for index in range(offsets.size - 1):
        first, end = offsets[index], offsets[index + 1]
        sequence = symbols[first:end]
        row, end_row = (first, end) if len(space.scales) == symbols.size else (0, end - first)
        trellis = Trellis(space.beliefs[row:end_row], space.scales[row:end_row], space.ratios)
        # The flags are constants, so that each call is compiled for its own arithmetic.
        log_probability, steps, reliable = forward(plain, sequence, trellis, faintest, False)
        if not reliable:
            log_probability, steps, _ = forward(logs, sequence, trellis, faintest, True)
        if smooth and steps == sequence.size:
            if reliable:
                backward(plain, sequence, trellis, counts, False)
            else:
                backward(logs, sequence, trellis, counts, True)
        elif not reliable:
            np.exp(trellis.beliefs, trellis.beliefs)
        log_probabilities[index], possible_steps[index] = log_probability, steps
    return log_probabilities, possible_steps


def forward(
    tables: Tables, sequence: Ints, trellis: Trellis, faintest: float, in_logs: bool
) -> tuple[float, int, bool]:
    """Filter. Gives the log probability, the possible steps, and whether nothing underflowed."""
    beliefs, (n_states, width) = trellis.beliefs, tables.transition.shape
    log_probability, faint, previous, row = 0.0, splat(0.0), 0, 0
    for step in range(sequence.size):
        sums = splat(zero(in_logs))
        for column in range(0, width, WIDTH):
            if step == 0:
                predicted = load(tables.start, 0, column)
            else:
                predicted = splat(zero(in_logs))
                for state in range(n_states):
                    belief = splat(beliefs[previous, state])
                    arriving = times(belief, load(tables.transition, state, column), in_logs)
                    predicted = plus(predicted, arriving, in_logs)
            joint = times(predicted, load(tables.emission, sequence[step], column), in_logs)
            store(beliefs, row, column, joint)
            sums = plus(sums, joint, in_logs)
        evidence = log_total(sums) if in_logs else total(sums)
        if evidence == zero(in_logs):
            return -math.inf, step, total(faint) == 0 and faintest < 1
        trellis.scales[row] = scale = -evidence if in_logs else 1 / evidence
        for column in range(0, width, WIDTH):
            filtered = times(load(beliefs, row, column), splat(scale), in_logs)
            store(beliefs, row, column, filtered)
            faint = faint + if_greater(splat(faintest), filtered, filtered, splat(0.0))
        log_probability += evidence if in_logs else math.log(evidence)
        previous, row = row, row + 1 if row + 1 < len(beliefs) else 0
    return log_probability, sequence.size, total(faint) == 0 and faintest < 1


def backward(
    tables: Tables, sequence: Ints, trellis: Trellis, counts: Counts, in_logs: bool
) -> None:
    """Turn filtered beliefs into smoothed probabilities, and add to the expected counts."""
    beliefs, ratios, (n_states, width) = trellis.beliefs, trellis.ratios, tables.reverse.shape
    nothing = splat(zero(in_logs))
    for step in range(sequence.size - 1, -1, -1):
        for column in range(0, width, WIDTH):
            filtered = load(beliefs, step, column)
            if step == sequence.size - 1:
                future = splat(0.0 if in_logs else 1.0)
            else:
                future = nothing
                for state in range(n_states):
                    ratio = splat(ratios[(step + 1) & 1, state])
                    leaving = times(ratio, load(tables.reverse, state, column), in_logs)
                    future = plus(future, leaving, in_logs)
                    add_to(counts.reverse, state, column, probability(filtered, leaving, in_logs))
            smoothed = probability(filtered, future, in_logs)
            store(beliefs, step, column, smoothed)
            add_to(counts.emission, sequence[step], column, smoothed)
            emitted = load(tables.emission, sequence[step], column)
            ratio = times(times(emitted, splat(trellis.scales[step]), in_logs), future, in_logs)
            # The ratio of a state that cannot be reached has no bound, and would overflow.
            store(ratios, step & 1, column, if_greater(filtered, nothing, ratio, nothing))
    for column in range(0, width, WIDTH):
        add_to(counts.start, 0, column, load(beliefs, 0, column))


def best_paths(
    logs: Tables, symbols: Ints, offsets: Longs, scores: Floats, origins: NDArray[np.uint16]
) -> tuple[Floats, Ints]:
    """Give each sequence's best log probability, and the best path's state at every step.

    `scores` (two rows) and `origins` (a row for each step of one sequence) are working space.
    """
    log_probabilities = np.empty(offsets.size - 1)
    paths = np.empty(symbols.size, np.int32)
    for index in range(offsets.size - 1):
        first, end = offsets[index], offsets[index + 1]
        viterbi(logs, symbols[first:end], scores, origins)
        final_scores = scores[(end - first - 1) & 1]
        state = int(final_scores.argmax())
        log_probabilities[index] = final_scores[state]
        for step in range(end - first - 1, 0, -1):
            paths[first + step] = state
            state = int(origins[step, state])
        paths[first] = state
    return log_probabilities, paths


def viterbi(logs: Tables, sequence: Ints, scores: Floats, origins: NDArray[np.uint16]) -> None:
    """Find the best way into each state at each step. A tie goes to the first state."""
    n_states, width = logs.transition.shape
    for column in range(0, width, WIDTH):
        emitted = load(logs.emission, sequence[0], column)
        store(scores, 0, column, load(logs.start, 0, column) + emitted)
    for step in range(1, sequence.size):
        for column in range(0, width, WIDTH):
            best, origin, candidate = splat(-math.inf), splat(0.0), splat(0.0)
            for state in range(n_states):
                score = splat(scores[(step - 1) & 1, state]) + load(logs.transition, state, column)
                origin = if_greater(score, best, candidate, origin)
                best = if_greater(score, best, score, best)
                candidate = candidate + splat(1.0)
            store(scores, step & 1, column, best + load(logs.emission, sequence[step], column))
            store(origins, step, column, origin)


def zero(in_logs: bool) -> float:
    return -math.inf if in_logs else 0.0


def plus(left: Lanes, right: Lanes, in_logs: bool) -> Lanes:
    return log_add(left, right) if in_logs else left + right


def times(left: Lanes, right: Lanes, in_logs: bool) -> Lanes:
    return left + right if in_logs else left * right


def probability(left: Lanes, right: Lanes, in_logs: bool) -> Lanes:
    """The product, as a plain probability."""
    return exp(left + right) if in_logs else left * right


def add_to(table: Floats, row: int, column: int, lanes: Lanes) -> None:
    store(table, row, column, load(table, row, column) + lanes)


HELPERS = (forward, backward, viterbi, zero, plus, times, probability, add_to)
