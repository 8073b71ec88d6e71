"""Forward-backward and Viterbi (Rabiner 1989), as source that runs plain or compiled.

Forward-backward runs on scaled probabilities, and starts a sequence again in logarithms if any
possible state is about to underflow; the same code does both. Nothing is floored, so a path that
was 10^-5000 times as likely as the rest can still turn out the only one.

States are taken eight at a time by hand, as loops left to the auto-vectoriser would spend longer
on their set-up than on the arithmetic.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topictool.core.arrays import Floats, Ints, Longs, aligned_zeros
from topictool.core.errors import InputError, in_bytes
from topictool.core.machine import memory_limit
from topictool.hmm.model import HiddenMarkovModel
from topictool.hmm.sequences import Sequences
from topictool.native.portable import compiled
from topictool.native.vectors import (
    DOUBLE_LANES,
    Operand,
    Vector,
    exp,
    if_greater,
    load,
    log_add,
    log_add_lanes,
    padded,
    splat,
    store,
    sum_lanes,
)

# Work is counted in multiply-adds of vectors.
_PLAIN_PYTHON_WORK = 30_000  # takes plain Python about as long as Numba takes to load
_BLOCK_WORK = 2_000_000  # dwarfs the cost of handing a block to a thread
_STEP_WORK = 16  # of a step, besides its transitions

# No product may be smaller than this, which leaves room to divide by it.
_SMALLEST_PRODUCT = 1e-290
_SURELY_FITS = 2**26  # bytes


class Tables(NamedTuple):
    """A model's probabilities, or their logarithms. Columns are states, padded with zeros."""

    start: Floats  # one row
    transition: Floats  # a row for each earlier state
    reverse: Floats  # a row for each later state
    emission: Floats  # a row for each symbol, then for a gap, then for each clamp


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


class PathSums(NamedTuple):
    log_probabilities: Floats
    possible_steps: Longs  # of each sequence, before the first symbol that cannot occur
    beliefs: Floats  # [step, state], if they were to be kept
    counts: Counts


class Clamps(NamedTuple):
    """The distinct pairs of a symbol (or a gap) and a known state, numbered on from a gap."""

    symbols: Longs
    states: Longs


NO_CLAMPS = Clamps(np.empty(0, np.int64), np.empty(0, np.int64))


class Engine:
    """One model, laid out for the kernels, that answers for any block on any thread.

    The kernels know nothing of gaps or labels: to them a gap is a symbol that every state emits
    for sure, and a clamp is a symbol that only its own state emits.
    """

    def __init__(self, model: HiddenMarkovModel, clamps: Clamps = NO_CLAMPS) -> None:
        self.model, self._n_states, self._clamps = model, len(model.states), clamps
        self._width = padded(self._n_states, DOUBLE_LANES)
        gap, n_clamps = len(model.symbols), clamps.states.size
        emitted = np.zeros((gap + 1 + n_clamps, self._n_states))
        emitted[:gap], emitted[gap] = model.emission.T, 1.0
        emitted[gap + 1 + np.arange(n_clamps), clamps.states] = emitted[clamps]
        tables = (model.start[None], model.transition, model.transition.T, emitted)
        self._plain = Tables(*(self._rows(len(table)) for table in tables))
        self._logs = Tables(*(self._rows(len(table)) for table in tables))
        with np.errstate(divide="ignore"):
            for table, plain, logs in zip(tables, self._plain, self._logs, strict=True):
                plain[:, : self._n_states] = table
                np.log(plain, out=logs)
        start, move, _, emission = (float(table[table > 0].min()) for table in tables)
        # A belief under this might underflow in the next step.
        self._least_belief = _SMALLEST_PRODUCT / min(start, move) / emission
        self._sum_paths, self._best_paths, self._work = _sum_paths, _best_paths, 0
        self._step_work = self._n_states * self._width // DOUBLE_LANES + _STEP_WORK
        # A block's steps must also outweigh its own table of counts.
        self.block_steps = max(_BLOCK_WORK // self._step_work, 4 * (gap + n_clamps))

    def prepare_for(self, steps: int) -> None:
        """Compile the kernels once these steps, with the earlier ones, repay loading Numba."""
        self._work += steps * self._step_work
        if self._work > _PLAIN_PYTHON_WORK:
            self._sum_paths, self._best_paths = compiled(_sum_paths), compiled(_best_paths)

    def sum_paths(
        self, block: Sequences, *, smooth: bool = False, keep_beliefs: bool = False
    ) -> PathSums:
        n_rows = block.symbols.size if keep_beliefs else block.longest if smooth else 2
        self._check_memory(block, n_rows * (self._width + 1) * 8)
        space = Trellis(self._rows(n_rows), np.empty(n_rows), self._rows(2))
        counted = (self._plain.start, self._plain.reverse, self._plain.emission)
        counts = Counts(*(self._rows(len(table) if smooth else 1) for table in counted))
        model = (self._plain, self._logs, self._least_belief)
        with np.errstate(over="ignore", invalid="ignore"):  # only in lanes that are then dropped
            sums = self._sum_paths(*model, block.symbols, block.offsets, space, counts, smooth)
        beliefs = space.beliefs[:, : self._n_states] if keep_beliefs else np.empty((0, 0))
        return PathSums(*sums, beliefs, counts)

    def best_paths(self, block: Sequences) -> tuple[Floats, Ints]:
        self._check_memory(block, block.longest * self._width * 2)
        space = self._rows(2), np.empty((block.longest, self._width), np.uint16)
        return self._best_paths(self._logs, block.symbols, block.offsets, *space)

    def possible_part(self, block: Sequences, log_probabilities: Floats) -> tuple[Sequences, str]:
        """The sequences before the first impossible one, and the error for that one, if any."""
        worst = int(log_probabilities.argmin())
        if log_probabilities[worst] > -math.inf:
            return block, ""
        step = self.sum_paths(block.part(worst, worst + 1)).possible_steps[0]
        return block.part(0, worst), self.why_impossible(block, worst, step)

    def why_impossible(self, block: Sequences, index: int, step: int) -> str:
        at, gap = block.offsets[index] + step, len(self.model.symbols)
        if (symbol := block.symbols[at]) > gap:
            state = self.model.states[self._clamps.states[symbol - gap - 1]]
            cause = f"state {state!r} cannot be reached there or cannot emit the symbol"
        else:
            cause = f"no state that can be reached there emits {self.model.symbols[symbol]!r}"
        return (
            f"{block.place(at)}: the sequence is impossible, as {cause}; check it against the "
            "zeros in the model."
        )

    def _rows(self, n_rows: int) -> Floats:
        return aligned_zeros((n_rows, self._width), np.float64)

    def _check_memory(self, block: Sequences, size: int) -> None:
        if size > _SURELY_FITS and size > memory_limit():
            line = block.lines[np.diff(block.offsets).argmax()]
            raise InputError(
                f"{block.source}, line {line}: {block.longest:,} steps of {self._n_states:,} "
                f"states need {in_bytes(size)}, more than there is; cut the sequence shorter."
            )


def _sum_paths(
    plain: Tables,
    logs: Tables,
    least: float,
    symbols: Ints,
    offsets: Longs,
    space: Trellis,
    counts: Counts,
    smooth: bool,
) -> tuple[Floats, Longs]:
    """Give each sequence's log probability, and how many of its steps are possible.

    Beliefs are left in `space`, sequence after sequence if it has a row for every step of the
    batch. With `smooth` they are conditioned on the whole sequence, and `counts` are added to.
    A sequence with a positive belief under `least` is done again in logarithms.
    """
    log_probabilities = np.empty(offsets.size - 1)
    possible_steps = np.empty(offsets.size - 1, np.int64)
    for index in range(offsets.size - 1):
        first, end = offsets[index], offsets[index + 1]
        sequence = symbols[first:end]
        row, end_row = (first, end) if len(space.scales) == symbols.size else (0, end - first)
        trellis = Trellis(space.beliefs[row:end_row], space.scales[row:end_row], space.ratios)
        # The flags are constants, so that each call is compiled for its own arithmetic.
        log_probability, steps, reliable = _forward(plain, sequence, trellis, least, False)
        if not reliable:
            log_probability, steps, _ = _forward(logs, sequence, trellis, least, True)
        if smooth and steps == sequence.size:
            if reliable:
                _backward(plain, sequence, trellis, counts, False)
            else:
                _backward(logs, sequence, trellis, counts, True)
        elif not reliable:
            np.exp(trellis.beliefs, trellis.beliefs)
        log_probabilities[index], possible_steps[index] = log_probability, steps
    return log_probabilities, possible_steps


def _forward(
    tables: Tables, sequence: Ints, trellis: Trellis, least: float, in_logs: bool
) -> tuple[float, int, bool]:
    """Filter. Gives the log probability, the possible steps, and whether nothing underflowed."""
    beliefs, (n_states, width) = trellis.beliefs, tables.transition.shape
    log_probability, at_risk, previous, row = 0.0, splat(0.0), 0, 0
    for step in range(sequence.size):
        sums = splat(_zero(in_logs))
        for column in range(0, width, DOUBLE_LANES):
            if step == 0:
                predicted = load(tables.start, (0, column))
            else:
                predicted = splat(_zero(in_logs))
                for state in range(n_states):
                    moves = load(tables.transition, (state, column))
                    arriving = _times(moves, beliefs[previous, state], in_logs)
                    predicted = _plus(predicted, arriving, in_logs)
            joint = _times(predicted, load(tables.emission, (sequence[step], column)), in_logs)
            store(beliefs, (row, column), joint)
            sums = _plus(sums, joint, in_logs)
        evidence = log_add_lanes(sums) if in_logs else sum_lanes(sums)
        if evidence == _zero(in_logs):
            return -math.inf, step, sum_lanes(at_risk) == 0 and least < 1
        trellis.scales[row] = scale = -evidence if in_logs else 1 / evidence
        for column in range(0, width, DOUBLE_LANES):
            filtered = _times(load(beliefs, (row, column)), scale, in_logs)
            store(beliefs, (row, column), filtered)
            at_risk = at_risk + if_greater(least, filtered, filtered, 0.0)
        log_probability += evidence if in_logs else math.log(evidence)
        previous, row = row, row + 1 if row + 1 < len(beliefs) else 0
    return log_probability, sequence.size, sum_lanes(at_risk) == 0 and least < 1


def _backward(
    tables: Tables, sequence: Ints, trellis: Trellis, counts: Counts, in_logs: bool
) -> None:
    """Turn filtered beliefs into smoothed probabilities, and add to the expected counts."""
    beliefs, ratios, (n_states, width) = trellis.beliefs, trellis.ratios, tables.reverse.shape
    nothing = splat(_zero(in_logs))
    for step in range(sequence.size - 1, -1, -1):
        for column in range(0, width, DOUBLE_LANES):
            filtered = load(beliefs, (step, column))
            if step == sequence.size - 1:
                future = splat(0.0 if in_logs else 1.0)
            else:
                future = nothing
                for state in range(n_states):
                    moves = load(tables.reverse, (state, column))
                    leaving = _times(moves, ratios[(step + 1) & 1, state], in_logs)
                    future = _plus(future, leaving, in_logs)
                    _add_to(counts.reverse, state, column, _probability(filtered, leaving, in_logs))
            smoothed = _probability(filtered, future, in_logs)
            store(beliefs, (step, column), smoothed)
            _add_to(counts.emission, sequence[step], column, smoothed)
            emitted = load(tables.emission, (sequence[step], column))
            ratio = _times(_times(emitted, trellis.scales[step], in_logs), future, in_logs)
            # The ratio of a state that cannot be reached has no bound, and would overflow.
            store(ratios, (step & 1, column), if_greater(filtered, nothing, ratio, nothing))
    for column in range(0, width, DOUBLE_LANES):
        _add_to(counts.start, 0, column, load(beliefs, (0, column)))


def _best_paths(
    logs: Tables, symbols: Ints, offsets: Longs, scores: Floats, origins: NDArray[np.uint16]
) -> tuple[Floats, Ints]:
    """Give each sequence's best log probability, and the best path's state at every step.

    `scores` (two rows) and `origins` (a row for each step of one sequence) are working space.
    """
    log_probabilities = np.empty(offsets.size - 1)
    paths = np.empty(symbols.size, np.int32)
    for index in range(offsets.size - 1):
        first, end = offsets[index], offsets[index + 1]
        _viterbi(logs, symbols[first:end], scores, origins)
        final_scores = scores[(end - first - 1) & 1]
        state = int(final_scores.argmax())
        log_probabilities[index] = final_scores[state]
        for step in range(end - first - 1, 0, -1):
            paths[first + step] = state
            state = int(origins[step, state])
        paths[first] = state
    return log_probabilities, paths


def _viterbi(logs: Tables, sequence: Ints, scores: Floats, origins: NDArray[np.uint16]) -> None:
    """Find the best way into each state at each step. A tie goes to the first state."""
    n_states, width = logs.transition.shape
    for column in range(0, width, DOUBLE_LANES):
        emitted = load(logs.emission, (sequence[0], column))
        store(scores, (0, column), load(logs.start, (0, column)) + emitted)
    for step in range(1, sequence.size):
        for column in range(0, width, DOUBLE_LANES):
            best, origin, candidate = splat(-math.inf), splat(0.0), splat(0.0)
            for state in range(n_states):
                score = load(logs.transition, (state, column)) + scores[(step - 1) & 1, state]
                origin = if_greater(score, best, candidate, origin)
                best = if_greater(score, best, score, best)
                candidate = candidate + 1.0
            store(scores, (step & 1, column), best + load(logs.emission, (sequence[step], column)))
            store(origins, (step, column), origin)


def _zero(in_logs: bool) -> float:
    return -math.inf if in_logs else 0.0


def _plus(left: Vector, right: Vector, in_logs: bool) -> Vector:
    return log_add(left, right) if in_logs else left + right


def _times(left: Vector, right: Operand, in_logs: bool) -> Vector:
    return left + right if in_logs else left * right


def _probability(left: Vector, right: Vector, in_logs: bool) -> Vector:
    """The product, as a plain probability."""
    return exp(left + right) if in_logs else left * right


def _add_to(table: Floats, row: int, column: int, lanes: Vector) -> None:
    store(table, (row, column), load(table, (row, column)) + lanes)
