"""`diagnose`: ranking conditions, the findings behind them, and what to observe next."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Unpack

import numpy as np

from topictool.bn.evidence import (
    EvidenceOptions,
    Findings,
    Names,
    as_names,
    load_with_evidence,
    naming_the_file,
    variables_named,
)
from topictool.bn.exact.junction_tree import answer, answer_likelihoods, plan_cases
from topictool.bn.exact.plan import plan_in_parts
from topictool.bn.formats import NetworkLike
from topictool.bn.graph import ancestors
from topictool.bn.model import Evidence, Network, Query
from topictool.bn.names import find_finding, is_variable
from topictool.core.arrays import Floats
from topictool.core.errors import UsageError, counted, listed
from topictool.core.table import Table
from topictool.core.table_text import Row

_ALL_CLEAR = {"false", "no", "absent", "none", "negative", "normal", "healthy", "ok", "good"}
_COLUMNS = ("kind", "variable", "state", "probability", "prior", "finding", "change", "bits")
_FINDINGS_SHOWN, _OBSERVATIONS_SHOWN = 3, 10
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


def diagnose(
    network: NetworkLike,
    targets: Names = (),
    evidence: Findings = None,
    *,
    observable: Names = (),
    **given: Unpack[EvidenceOptions],
) -> Table:
    """Rank conditions, say which findings moved each, and which `observable` would tell most.

    A target is "VARIABLE=STATE", or a variable, which stands for all its states but those named
    like "false", "absent" or "normal".
    """
    model, known = load_with_evidence(network, evidence, **given)
    if isinstance(targets, Mapping):
        targets = [f"{variable}={state}" for variable, state in targets.items()]
    named = (each for name in as_names(targets) for each in _conditions(model, network, name))
    if not (conditions := list(dict.fromkeys(named))):
        raise UsageError(f"Name the conditions to rank as `targets`.{_hint(model, known)}")
    candidates = set(variables_named(model, network, observable))
    candidates = candidates or {*range(len(model.variables))} - {v for v, _ in conditions}
    diagnoses = rank_conditions(model, known, conditions)
    observations = rank_observations(model, known, conditions, sorted(candidates))
    report = _Report(model, known, diagnoses, observations)
    return Table(_COLUMNS, list(report.rows()), forms={"table": report.for_people})


def _conditions(network: Network, source: NetworkLike, target: str) -> Iterator[Condition]:
    if "=" in target and not is_variable(network, target):
        with naming_the_file(source):
            yield Condition(*find_finding(network, target))
        return
    for variable in variables_named(network, source, target):
        states = network.variables[variable].states
        abnormal = [index for index, name in enumerate(states) if name.lower() not in _ALL_CLEAR]
        yield from (Condition(variable, state) for state in abnormal or range(len(states)))


def _hint(network: Network, evidence: Evidence) -> str:
    """A network does not say which variables are conditions, but they tend to have no parents."""
    if not network.directed:
        return ""
    observed = set(evidence.variables)
    causes = sorted(ancestors(network, observed or range(len(network.variables))) - observed)
    names = network.names(cause for cause in causes if not network.parents(cause))
    owner = "these findings" if observed else "this network"
    return f" The root causes of {owner} are {listed(names, most=20)}." if names else ""


def rank_conditions(
    network: Network, evidence: Evidence, conditions: Sequence[Condition]
) -> list[Diagnosis]:
    """The most probable first."""
    targets = tuple(dict.fromkeys(variable for variable, _ in conditions))
    posteriors = answer(Query(network, evidence, targets)).tables
    priors = answer(Query(network, Evidence(), targets)).tables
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


@dataclass(frozen=True)
class _Report:
    network: Network
    evidence: Evidence
    diagnoses: Sequence[Diagnosis]
    observations: Sequence[Observation]

    def rows(self) -> Iterator[Row]:
        for condition, probability, prior, _ in self.diagnoses:
            yield "diagnosis", *self._names(condition), probability, prior, None, None, None
        for condition, _, _, changes in self.diagnoses:
            for variable, change in changes.items():
                finding = self._finding(variable)
                yield "finding", *self._names(condition), None, None, finding, change, None
        for variable, bits, _ in self.observations:
            yield "observe", self._name(variable), None, None, None, None, None, bits

    def for_people(self, _: Table) -> Table:
        named, best = self.network.finding_name, self.observations[:_OBSERVATIONS_SHOWN]
        ranking = [
            (named(*each.condition), each.probability, each.prior, self._why(each))
            for each in self.diagnoses
        ]
        header = ["condition", "probability", "prior", "moved most by"]
        lines = [*Table(header, ranking, bars=["probability"]).to_text().splitlines(), ""]
        advice = [(self._name(variable), bits, self._name(about)) for variable, bits, about in best]
        if advice:
            lines += Table(["observe next", "bits", "mostly about"], advice).to_text().splitlines()
        else:
            lines.append("Nothing left to observe would tell more about these conditions.")
        if rest := len(self.observations) - len(best):
            lines.append(
                f"and {counted(rest, 'other')}; name those you can check with --observable"
            )
        return Table((), batches=[[lines]])

    def _why(self, diagnosis: Diagnosis) -> str:
        """The largest changes, of those that reach 0.01 or a twentieth of the probability."""
        noticeable = min(0.01, diagnosis.probability / 20)
        return ", ".join(
            f"{self._finding(variable)} {change:+.2g}"
            for variable, change in list(diagnosis.changes.items())[:_FINDINGS_SHOWN]
            if abs(change) >= noticeable
        )

    def _name(self, variable: int) -> str:
        return self.network.variables[variable].name

    def _names(self, condition: tuple[int, int]) -> tuple[str, str]:
        variable, state = condition
        return self._name(variable), self.network.variables[variable].states[state]

    def _finding(self, variable: int) -> str:
        if variable not in self.evidence.findings:
            return f"likelihood of {self._name(variable)}"
        return self.network.finding_name(variable, self.evidence.findings[variable])
