"""A question cut down to what an approximation has to work on."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from topictool.core.arrays import Bools, Floats
from topictool.core.errors import InputError
from topictool.inference.estimation.tables import absorbed_log, aligned
from topictool.inference.question import Question
from topictool.network.graph import ancestors, topological_order
from topictool.network.model import Factor


class NoEstimateError(InputError):
    """This method cannot vouch for an answer to this question, though another might."""


@dataclass(frozen=True)
class Problem:
    """The evidence couples the `core` variables; those `downstream` just follow their parents.

    In a directed network the core is in topological order, and `log_factors` begins with each core
    variable's own table.
    """

    question: Question
    state_counts: tuple[int, ...]
    core: tuple[int, ...]
    log_factors: tuple[Factor, ...]  # over core variables alone, with the findings absorbed
    log_constant: float  # what the findings left of factors with no other variable
    downstream: tuple[Factor, ...]  # conditional tables, parents first
    possible: Sequence[Bools]  # by variable; False where the zeros rule a state out

    @property
    def has_zeros(self) -> bool:
        return any(np.isneginf(factor.table).any() for factor in self.log_factors)


def prepare(question: Question) -> Problem:
    """Drop what bears on neither evidence nor targets, and refuse plainly impossible evidence."""
    network, evidence = question.network, question.evidence
    if network.directed:
        coupled = ancestors(network, [*evidence.findings, *evidence.likelihoods])
        wanted = ancestors(network, question.targets) - coupled
        order = topological_order(network)
        core = [v for v in order if v in coupled and v not in evidence.findings]
        own = [network.factors[variable] for variable in core]
        others = [network.factors[variable] for variable in evidence.findings]
        downstream = [network.factors[variable] for variable in order if variable in wanted]
    else:
        core = [v for v in range(len(network.variables)) if v not in evidence.findings]
        own = [
            Factor((variable,), np.ones(len(network.variables[variable].states)))
            for variable in core
        ]
        others, downstream = list(network.factors), []
    others += [Factor((variable,), weights) for variable, weights in evidence.likelihoods.items()]
    merged = _merged(absorbed_log(factor, evidence.findings) for factor in others)
    log_constant = float(merged.pop((), 0.0))
    log_factors = [absorbed_log(factor, evidence.findings) for factor in own]
    log_factors += [Factor(scope, table) for scope, table in merged.items()]
    below = [
        absorbed_log(factor, evidence.findings) for factor in downstream if not factor.table.all()
    ]
    possible = _possible_states(question, [*log_factors, *below])
    if possible is None or log_constant == -np.inf:
        raise impossible(question)
    return Problem(
        question,
        network.state_counts,
        tuple(core),
        tuple(log_factors),
        log_constant,
        tuple(downstream),
        possible,
    )


def impossible(question: Question) -> InputError:
    return InputError("The evidence is impossible in this network; check the findings.")


def _merged(log_factors: Iterable[Factor]) -> dict[tuple[int, ...], Floats]:
    """One table for each set of variables, so that 2,000 findings of one cause cost one factor."""
    merged: dict[tuple[int, ...], Floats] = {}
    for factor in log_factors:
        scope = tuple(sorted(factor.scope))
        merged[scope] = merged.get(scope, 0.0) + aligned(factor, scope)
    return merged


def _possible_states(question: Question, log_factors: Iterable[Factor]) -> list[Bools] | None:
    """Strike out states that some table forbids, until none is left to strike (arc consistency).

    None if a variable loses every state. Around a loop an impossible state can survive.
    """
    possible = [np.ones(count, bool) for count in question.network.state_counts]
    for variable, state in question.evidence.findings.items():
        possible[variable] = np.arange(len(possible[variable])) == state
    constraints = [
        (scope, table > -np.inf) for scope, table in log_factors if table.min() == -np.inf
    ]
    constraints_on = defaultdict(list)
    for number, (scope, _) in enumerate(constraints):
        for variable in scope:
            constraints_on[variable].append(number)
    waiting = set(range(len(constraints)))
    while waiting:
        scope, allowed = constraints[waiting.pop()]
        for mask in np.meshgrid(*(possible[v] for v in scope), indexing="ij", sparse=True):
            allowed = allowed & mask
        if not allowed.any():
            return None
        for axis, variable in enumerate(scope):
            supported = allowed.any(axis=tuple(set(range(len(scope))) - {axis}))
            if (supported != possible[variable]).any():
                possible[variable] = supported
                waiting.update(constraints_on[variable])
    return possible
