"""Ranking conditions, the findings behind them, and what to observe next."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from topictool.bn.exact.batches import answer_likelihoods, plan_cases
from topictool.bn.exact.junction_tree import answer
from topictool.bn.exact.plan import plan_in_parts
from topictool.bn.model import Network
from topictool.bn.question import Evidence, Question
from topictool.core.arrays import Floats

_ALL_CLEAR = {"false", "no", "absent", "none", "negative", "normal", "healthy", "ok", "good"}
_ROUNDING = 1e-12
_FINDINGS_AT_ONCE = 256  # their weights take memory by the square of this


class Condition(NamedTuple):
    variable: int
    state: int


class Diagnosis(NamedTuple):
    condition: Condition
    probability: float
    prior: float
    changes: dict[int, float]  # by finding, largest first: the probability less that without it


class Observation(NamedTuple):
    variable: int
    bits: float  # mutual information with each target variable, summed
    about: int  # the target variable that it tells most about


def conditions_of(network: Network, variable: int) -> list[Condition]:
    """Every state but one that is named like `false`, `absent` or `normal`."""
    states = network.variables[variable].states
    abnormal = [index for index, name in enumerate(states) if name.lower() not in _ALL_CLEAR]
    return [Condition(variable, state) for state in abnormal or range(len(states))]


def rank_conditions(
    network: Network, evidence: Evidence, conditions: Sequence[Condition]
) -> list[Diagnosis]:
    """The most probable first."""
    targets = tuple(dict.fromkeys(variable for variable, _ in conditions))
    posteriors = answer(Question(network, evidence, targets)).tables
    priors = answer(Question(network, Evidence(), targets)).tables
    findings = evidence.variables
    batches = [
        _without_each(network, evidence, findings[start : start + _FINDINGS_AT_ONCE], targets)
        for start in range(0, len(findings), _FINDINGS_AT_ONCE)
    ]
    diagnoses = []
    for condition in conditions:
        target, state = targets.index(condition.variable), condition.state
        probability, prior = float(posteriors[target][state]), float(priors[target][state])
        without = (rest for tables in batches for rest in tables[target][:, state].tolist())
        changes = {v: probability - rest for v, rest in zip(findings, without, strict=True)}
        movers = [variable for variable in changes if abs(changes[variable]) > _ROUNDING]
        movers.sort(key=lambda variable: -abs(changes[variable]))
        diagnoses.append(Diagnosis(condition, probability, prior, {v: changes[v] for v in movers}))
    return sorted(diagnoses, key=lambda diagnosis: -diagnosis.probability)


def rank_observations(
    network: Network, evidence: Evidence, conditions: Collection[Condition], among: Iterable[int]
) -> list[Observation]:
    """The most informative first, leaving out those that tell nothing.

    One batch gives every candidate's distribution under each alternative of each target.
    """
    targets = list(dict.fromkeys(variable for variable, _ in conditions))
    alternatives = [_alternatives(network, target, conditions) for target in targets]
    owners = np.repeat(targets, [len(rows) for rows in alternatives])
    weights = {}
    for target, rows in zip(targets, alternatives, strict=True):
        weights[target] = np.ones((len(owners), rows.shape[1]))
        weights[target][owners == target] = rows
    wanted = [(candidate,) for candidate in among]
    observations = []
    for plan in plan_in_parts(network, evidence, wanted, targets, len(owners)):
        log_weights, tables = answer_likelihoods(plan, weights, len(owners))
        for (candidate,), table in zip(plan.wanted, tables, strict=True):
            bits = [_information(log_weights[owners == t], table[owners == t]) for t in targets]
            if sum(bits) > _ROUNDING:
                observations.append(Observation(candidate, sum(bits), targets[np.argmax(bits)]))
    return sorted(observations, key=lambda observation: -observation.bits)


def _without_each(
    network: Network, evidence: Evidence, findings: Sequence[int], targets: Sequence[int]
) -> tuple[Floats, ...]:
    """For each target, a row of its posterior with each of `findings` left out in turn."""
    weights = {}
    for case, variable in enumerate(findings):
        states = np.arange(network.state_counts[variable])
        row = evidence.likelihoods.get(variable, np.ones(len(states)))
        row = row * (states == evidence.findings.get(variable, states))
        weights[variable] = np.tile(row, (len(findings), 1))
        weights[variable][case] = 1
    others = evidence.about(v for v in evidence.variables if v not in weights)
    plan = plan_cases(network, findings, [(target,) for target in targets], others)
    return answer_likelihoods(plan, weights, len(findings)).tables


def _alternatives(network: Network, target: int, conditions: Collection[Condition]) -> Floats:
    """A row of weights for each named state, and one for all the others together."""
    named = [state for variable, state in conditions if variable == target]
    rows = np.eye(network.state_counts[target])[named]
    return np.vstack([rows, 1 - rows.sum(axis=0)])


def _information(log_weights: Floats, outcomes: Floats) -> float:
    """Mutual information in bits, from each alternative's weight and distribution of outcomes."""
    possible = np.isfinite(log_weights)
    shares, outcomes = np.exp(log_weights[possible] - log_weights.max()), outcomes[possible]
    shares /= shares.sum()
    return float(_entropy(shares @ outcomes) - shares @ _entropy(outcomes))


def _entropy(distributions: Floats) -> Floats:
    logs = np.log2(distributions, out=np.zeros_like(distributions), where=distributions > 0)
    entropies: Floats = -(distributions * logs).sum(axis=-1)
    return entropies
