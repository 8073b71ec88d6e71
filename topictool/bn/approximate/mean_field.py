"""Mean-field variational inference: the independent marginals that come closest to the posterior.

Only the ancestors of the evidence are fitted. Those below keep their own tables, which costs the
bound nothing and spares their zeros.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from topictool.bn.approximate.draws import possible_states
from topictool.bn.approximate.edges import Bundle, Edge, StateVector, bundled, refuse_joint
from topictool.bn.approximate.problem import Problem, prepare
from topictool.bn.graph import neighbourhoods
from topictool.bn.model import Factor
from topictool.bn.question import Effort, Marginals, Question
from topictool.core.arrays import Floats, Ints, Longs
from topictool.core.errors import counted

STARTS = 16
TOLERANCE = 1e-7
MOST_SWEEPS = 500

_TRIAL_SWEEPS = 3
# Finite, so that a zero in a table costs nothing while the beliefs give it no weight.
_LOG_ZERO = -1e200


def answer(question: Question, effort: Effort) -> Marginals:
    refuse_joint(question, "mean-field")
    problem = prepare(question)
    field = MeanField(problem)
    # A state of positive probability has a finite bound, and no sweep can then lose that.
    starts = possible_states(problem, np.random.default_rng(effort.seed), effort.threads)
    trials = (field.after(_TRIAL_SWEEPS, field.certain_of(start)) for start in starts.T[:STARTS])
    beliefs = max(trials, key=field.bound)
    ascent, sweeps, converged = field.ascend(beliefs), 0, False
    while not converged and sweeps < MOST_SWEEPS:
        before, beliefs, sweeps = beliefs, next(ascent), sweeps + 1
        converged = bool(np.abs(beliefs - before).max() <= TOLERANCE)
    logging.getLogger(__name__).info(
        f"Mean field {'converged' if converged else 'did not converge'} in "
        f"{counted(sweeps, 'sweep')}, with a lower bound of {field.bound(beliefs):.6g} on "
        f"{'log P(evidence)' if question.network.directed else 'the log partition function'}. "
        "It tends to be too sure."
    )
    _pass_downstream(problem, field.states, beliefs)
    method = "mean-field" if converged else "mean-field (not converged)"
    return Marginals(method, field.states.tables(beliefs))


class MeanField:
    """Coordinate ascent on beliefs held in one flat vector.

    Variables of one colour share no factor, so updating them at once is the same as one by one.
    """

    def __init__(self, problem: Problem) -> None:
        self.states = StateVector(problem)
        self._log_constant = problem.log_constant
        colours = _colours(problem)
        edges = defaultdict(list)
        for scope, table in problem.log_factors:
            factor = Factor(scope, np.maximum(table, _LOG_ZERO))
            starts = [self.states.starts[variable] for variable in scope]
            for axis, variable in enumerate(scope):
                edges[colours[variable]].append(Edge(factor, axis, starts))
        state_colours = np.repeat(colours, problem.state_counts)
        self._groups = [(state_colours == colour, bundled(edges[colour])) for colour in edges]

    def certain_of(self, states: Ints) -> Floats:
        beliefs = np.zeros(self.states.size)
        beliefs[self.states.starts + states] = 1
        return beliefs

    def ascend(self, beliefs: Floats) -> Iterator[Floats]:
        """The beliefs after each sweep."""
        while True:
            for members, bundles in self._groups:
                logs = np.zeros(self.states.size)
                for bundle in bundles:
                    np.add.at(logs, bundle.places[0], _expected_logs(bundle, beliefs))
                beliefs = np.where(members, self.states.distributions(logs), beliefs)
            yield beliefs

    def after(self, sweeps: int, beliefs: Floats) -> Floats:
        return next(islice(self.ascend(beliefs), sweeps - 1, None))

    def bound(self, beliefs: Floats) -> float:
        """Expected log probability plus entropy, which is at most log P(evidence)."""
        expected = sum(
            # A factor is met once from each of its variables.
            (_expected_logs(bundle, beliefs) * beliefs[bundle.places[0]]).sum() / len(bundle.places)
            for _, bundles in self._groups
            for bundle in bundles
        )
        held = beliefs[beliefs > 0]
        return float(self._log_constant + expected - (held * np.log(held)).sum())


def _expected_logs(bundle: Bundle, beliefs: Floats) -> Floats:
    tables = bundle.tables
    for places in reversed(bundle.places[1:]):
        tables = np.einsum("...se,se->...e", tables, beliefs[places])
    return tables


def _colours(problem: Problem) -> Longs:
    """A colour for each core variable that none of its neighbours has, and -1 for the others."""
    around = neighbourhoods(scope for scope, _ in problem.log_factors)
    colours = np.full(len(problem.state_counts), -1)
    for variable in problem.core:
        taken = set(colours[list(around[variable])].tolist())
        colours[variable] = next(colour for colour in count() if colour not in taken)
    return colours


def _pass_downstream(problem: Problem, states: StateVector, beliefs: Floats) -> None:
    """Fill in the beliefs below the evidence, taking each variable's parents as independent."""
    for (*parents, variable), table in problem.downstream:
        for parent in parents:
            table = np.tensordot(states.of(beliefs, parent), table, 1)
        states.of(beliefs, variable)[:] = table / table.sum()
