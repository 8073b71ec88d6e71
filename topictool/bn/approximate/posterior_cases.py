"""Independent cases drawn exactly from the posterior, however unlikely the evidence."""

from collections.abc import Callable

import numpy as np

from topictool.bn.approximate.draws import whole_block_order
from topictool.bn.approximate.integration import draw_all, integrate
from topictool.bn.approximate.problem import prepare
from topictool.bn.model import Network
from topictool.bn.question import Evidence, Question
from topictool.bn.sampling import Conditional
from topictool.core.arrays import Ints
from topictool.core.errors import InputError


def case_sampler(
    network: Network, evidence: Evidence
) -> Callable[[int, np.random.Generator], Ints]:
    """A function from a number of cases to their states (cases, variables)."""
    problem = prepare(Question(network, evidence, tuple(range(len(network.variables)))))
    if (order := whole_block_order(problem)) is None:
        raise InputError(
            "Too many variables are tied together, by the findings or by undirected factors, to "
            "draw independent cases; estimate probabilities with bn query instead."
        )
    conditionals = integrate(problem, order).conditionals
    conditionals += map(Conditional, problem.downstream)

    def sample(count: int, rng: np.random.Generator) -> Ints:
        states = problem.blank_states(count)
        draw_all(conditionals, states, rng)
        for variable, original_numbers in problem.states.items():
            states[variable] = original_numbers[states[variable]]
        return states.T

    return sample
