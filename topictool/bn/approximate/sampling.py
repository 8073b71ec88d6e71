"""Forward sampling with the evidence folded in, the counts of its draws, and `sample`."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise, starmap
from typing import NamedTuple, Unpack

import numpy as np

from topictool.bn.approximate.problem import Problem, aligned, log_sum, prepare, scaled
from topictool.bn.evidence import EvidenceOptions, Findings, load_with_evidence
from topictool.bn.exact.junction_tree import clash_error
from topictool.bn.exact.ordering import find_order
from topictool.bn.exact.plan import PATIENCE, usable_memory
from topictool.bn.formats import NetworkLike
from topictool.bn.model import Evidence, Factor, Marginals, Network, Query, cell_numbers
from topictool.core.arrays import Floats, Ints
from topictool.core.errors import InputError, in_bytes, whole
from topictool.core.progress import progress
from topictool.core.table import Table
from topictool.core.table_text import Coded

# Tables for one block are made once; those for several are made again by every chain at every step.
WHOLE_BLOCK_CELLS = 2**25
_BYTES_A_TABLE_CELL = 64  # at worst, while a table is being made

STREAMS = 128
TARGET_ERROR = 0.002
MOST_JOINT_CELLS = 100_000
_BYTES_A_CELL = 8 * 8 * STREAMS  # up to eight arrays of counts are held at once

_CELLS_PER_BATCH = 2**17
_FEWEST_IN_BATCH = 128  # each variable costs a batch several calls, however few its cases


def sample(
    network: NetworkLike,
    count: int = 10,
    evidence: Findings = None,
    *,
    seed: int = 0,
    stream: bool = False,
    **given: Unpack[EvidenceOptions],
) -> Table:
    """Draw independent cases that agree with the evidence, with a column for each variable."""
    count, rng = whole("count", count), np.random.default_rng(whole("seed", seed, least=0))
    model, known = load_with_evidence(network, evidence, **given)
    draw = case_sampler(model, known)
    size = max(_FEWEST_IN_BATCH, 1 + _CELLS_PER_BATCH // len(model.variables))
    names = tuple(state for variable in model.variables for state in variable.states)
    firsts = np.cumsum(model.state_counts) - model.state_counts

    def batches() -> Iterator[Coded]:
        with progress("Sampling", "cases", count) as advance:
            for start in range(0, count, size):
                # Whole batches are drawn, so that a longer run starts with a shorter one's cases.
                states = draw(size, rng)[: count - start]
                yield Coded(names, states + firsts)
                advance(len(states))

    table = Table([variable.name for variable in model.variables], batches=batches())
    return table if stream else table.collect()


class Conditional:
    """Draws the last variable of a factor's scope, given the others. Rows need not sum to one."""

    def __init__(self, factor: Factor) -> None:
        *self._context, self._variable = factor.scope
        *self._context_shape, state_count = factor.table.shape
        running = factor.table.reshape(-1, state_count).cumsum(axis=1)
        totals = running[:, -1:]
        # Rows are padded to a power of two, so that every case takes the same bisection steps.
        self._depth = (state_count - 1).bit_length()
        thresholds = np.ones((len(running), 1 << self._depth))
        np.divide(running, totals, out=thresholds[:, :state_count], where=totals > 0)
        self._thresholds = thresholds.ravel()

    def draw(self, states: Ints, rng: np.random.Generator) -> None:
        """Fill in this variable's row of `states` (variables, cases)."""
        position = cell_numbers(states, self._context, self._context_shape)
        uniforms = rng.random(states.shape[1])
        for level in reversed(range(self._depth)):
            position *= 2
            midpoints = self._thresholds[(1 << level) - 1 :]
            position += uniforms >= midpoints.take(position << level if level else position)
        np.bitwise_and(position, (1 << self._depth) - 1, out=states[self._variable])


class Proposal(NamedTuple):
    """Up to a constant, the conditionals and weights have the same product as the factors."""

    conditionals: list[Conditional]  # in the order of sampling
    log_weights: list[Factor]  # none if the draws come from the posterior itself


def integrate(problem: Problem, order: Sequence[int], most_cells: float = math.inf) -> Proposal:
    """Sum the core variables out in `order`, keeping the conditional of each given the later ones.

    A factor that would grow a table past `most_cells` only steers the draws, and leaves a weight.
    """
    rank = {variable: place for place, variable in enumerate(order)}
    buckets: dict[int, list[Factor]] = {variable: [] for variable in order}
    conditionals, log_weights = [], []

    def file(factor: Factor) -> None:
        if factor.table.max() == -np.inf:
            raise clash_error(problem.query.network, problem.query.evidence)
        if np.ptp(factor.table) >= 1e-12:  # a flat table says nothing, so need not widen another
            buckets[min(factor.scope, key=rank.__getitem__)].append(factor)

    for factor in problem.log_factors:
        file(factor)
    for variable in order:
        fitting, left_out = _split(buckets.pop(variable), problem.state_counts, most_cells)
        context = tuple(sorted({v for factor in fitting for v in factor.scope} - {variable}))
        scope = (*context, variable)
        for factor in left_out:
            message, hint, remainder = _factorised(factor, scope)
            file(message)
            fitting.append(hint)
            log_weights.append(remainder)
        flat = np.zeros(problem.state_counts[variable])
        product = sum((aligned(factor, scope) for factor in fitting), start=flat)
        conditionals.append(Conditional(Factor(scope, scaled(product, -1)[0])))
        file(Factor(context, log_sum(product, -1)))
    return Proposal(conditionals[::-1], log_weights)


def whole_block_order(problem: Problem) -> list[int] | None:
    """An order in which to eliminate the whole core, if there is one whose tables are small."""
    scopes = (factor.scope for factor in problem.log_factors)
    cliques, cells = find_order(scopes, dict(enumerate(problem.state_counts)), PATIENCE)
    fits = not cliques or cells <= min(WHOLE_BLOCK_CELLS, usable_memory() / _BYTES_A_TABLE_CELL)
    return [clique[0] for clique in cliques] if fits else None


def draw_all(conditionals: Iterable[Conditional], states: Ints, rng: np.random.Generator) -> None:
    for conditional in conditionals:
        conditional.draw(states, rng)


def log_products(log_factors: Iterable[Factor], states: Ints) -> Floats:
    """The log of the factors' product at each case of `states` (variables, cases)."""
    total = np.zeros(states.shape[1])
    for scope, table in log_factors:
        total += table.take(cell_numbers(states, scope, table.shape))
    return total


def _split(
    bucket: list[Factor], state_counts: Sequence[int], most_cells: float
) -> tuple[list[Factor], list[Factor]]:
    """The factors that fit in one table, of which the first always does, and the rest."""
    fitting, left_out = [], []
    scope = set(bucket[0].scope if bucket else ())
    for factor in bucket:
        wider = scope.union(factor.scope)
        if wider == scope or math.prod(state_counts[variable] for variable in wider) <= most_cells:
            fitting.append(factor)
            scope = wider
        else:
            left_out.append(factor)
    return fitting, left_out


def _factorised(factor: Factor, scope: Sequence[int]) -> tuple[Factor, Factor, Factor]:
    """Three factors with this product: one without the last of `scope`, one within `scope`, and
    the flatter one that remains."""
    others = tuple(variable for variable in factor.scope if variable != scope[-1])
    axes = (*others, scope[-1])
    table = aligned(factor, axes)
    message = Factor(others, log_sum(table, -1))
    table = table - np.nan_to_num(aligned(message, axes), neginf=0)
    outside = tuple(axis for axis, variable in enumerate(axes) if variable not in scope)
    hint = Factor(tuple(v for v in axes if v in scope), log_sum(table, outside))
    remainder = Factor(axes, table - np.nan_to_num(aligned(hint, axes), neginf=0))
    return message, hint, remainder


class Histogram:
    """The layout of counts (cells, streams): the tables asked for, then the `watched` variables.

    Independent streams of samples are counted apart, as their spread gives the errors.
    """

    def __init__(self, problem: Problem, watched: Sequence[int] = ()) -> None:
        targets, asked = problem.query.targets, problem.query.scopes
        self.scopes = list(dict.fromkeys([*asked, *((variable,) for variable in watched)]))
        self._problem, self._asked = problem, asked
        self._shapes = {scope: [problem.state_counts[v] for v in scope] for scope in self.scopes}
        sizes = list(map(math.prod, self._shapes.values()))
        all_counts = problem.query.network.state_counts
        if problem.query.joint and math.prod(all_counts[v] for v in targets) > MOST_JOINT_CELLS:
            raise InputError(
                f"A sampler cannot estimate a joint of more than {MOST_JOINT_CELLS:,} rows; "
                "name fewer variables."
            )
        if (needed := _BYTES_A_CELL * sum(sizes)) > usable_memory():
            raise InputError(
                f"A sampler needs about {in_bytes(needed)} of memory to count {sum(sizes):,} "
                "states; name fewer variables, or use `method='belief-propagation'`."
            )
        self.bounds = [0, *accumulate(sizes)]
        self._cells = dict(zip(self.scopes, starmap(slice, pairwise(self.bounds)), strict=True))

    def empty(self) -> Floats:
        """No counts yet. The last row holds each stream's total."""
        return np.zeros((self.bounds[-1] + 1, STREAMS))

    def count(self, states: Ints, weights: Floats | None = None) -> Floats:
        """Count `states` (variables, cases), whose cases are dealt to the streams in turn."""
        streams = np.arange(states.shape[1]) % STREAMS
        counts = []
        for scope, shape in self._shapes.items():
            bins = cell_numbers(states, scope, shape) * STREAMS + streams
            counts.append(np.bincount(bins, weights, math.prod(shape) * STREAMS))
        counts.append(np.bincount(streams, weights, STREAMS))
        return np.concatenate(counts, dtype=float).reshape(-1, STREAMS)

    def largest_error(self, counts: Floats) -> float:
        _, variances = estimate(counts)
        return math.sqrt(max((variances[self._cells[s]].max() for s in self._asked), default=0.0))

    def marginals(self, method: str, counts: Floats, effective_samples: float) -> Marginals:
        probabilities, variances = estimate(counts)
        # Two errors reach the far end of Wilson's interval, so a state drawn seldom or never is not
        # given an error near zero.
        all_errors = 1 / effective_samples + np.sqrt(variances + 1 / effective_samples**2)
        tables, errors = [], []
        for scope in self._asked:
            cells, shape = self._cells[scope], self._shapes[scope]
            own_errors = all_errors[cells] if math.prod(shape) > 1 else np.zeros(1)
            tables.append(self._problem.over_all_states(scope, probabilities[cells].reshape(shape)))
            errors.append(self._problem.over_all_states(scope, own_errors.reshape(shape)))
        return Marginals(method, tuple(tables), tuple(errors))


def estimate(counts: Floats) -> tuple[Floats, Floats]:
    """Each cell's share of the total, and the variance of that ratio by the delta method."""
    cells, totals = counts[:-1], counts[-1]
    probabilities = cells.sum(axis=1) / totals.sum()
    residuals = (cells - np.outer(probabilities, totals)) / totals.sum()
    return probabilities, (residuals**2).sum(axis=1) * STREAMS / (STREAMS - 1)


def batch_cases(problem: Problem) -> int:
    """How many cases to hold at once: enough to hide NumPy's cost per call, within 64 MB."""
    return min(128, max(8, 2**24 // STREAMS // len(problem.state_counts))) * STREAMS


def case_sampler(
    network: Network, evidence: Evidence
) -> Callable[[int, np.random.Generator], Ints]:
    """A function that draws so many cases (cases, variables), however unlikely the evidence."""
    problem = prepare(Query(network, evidence, tuple(range(len(network.variables)))))
    if (order := whole_block_order(problem)) is None:
        raise InputError(
            "Too many variables are tied together, by the findings or by undirected factors, to "
            "draw independent cases; estimate probabilities with bn query instead."
        )
    conditionals = integrate(problem, order).conditionals
    conditionals += map(Conditional, problem.downstream)

    def draw(count: int, rng: np.random.Generator) -> Ints:
        states = problem.blank_states(count)
        draw_all(conditionals, states, rng)
        for variable, original_numbers in problem.states.items():
            states[variable] = original_numbers[states[variable]]
        return states.T

    return draw
