"""Decision-theoretic troubleshooting, after Heckerman, Breese and Rommelse (1995).

The next part is always the one with the best ratio of the chance that its repair ends the problem
to the cost of trying it, which is the best order if just one part is faulty. An observation comes
first if looking one step ahead shows that it pays for itself.
"""

import logging
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, Unpack

import numpy as np

from topictool.bn.decisions.repairs import ROUNDING, Situation, read_costs
from topictool.bn.evidence import (
    EvidenceOptions,
    Findings,
    Names,
    RowsLike,
    findings_of,
    load_with_evidence,
    merge_findings,
    naming_the_file,
    variables_named,
)
from topictool.bn.exact.junction_tree import answer_findings, plan_cases
from topictool.bn.formats import NetworkLike
from topictool.bn.model import UNOBSERVED, Evidence, Network
from topictool.core.arrays import Floats
from topictool.core.errors import UsageError
from topictool.core.table import Table
from topictool.core.table_text import Batch

log = logging.getLogger(__name__)


class Step(NamedTuple):
    action: str  # observe, check (and repair if faulty), repair (unchecked) or service
    variable: int
    fault: float | None  # the probability that the part is faulty, if this step is reached
    solved: float  # the probability that the problem is gone after this step
    expected_cost: float  # of this step and the rest, if this step is reached


class Advice(NamedTuple):
    steps: list[Step]
    observations: dict[int, float]  # the expected cost in all, if that variable is observed first

    @property
    def expected_cost(self) -> float:
        return _expected_cost(self.steps)

    @property
    def best_observation(self) -> int | None:
        worthwhile = self.expected_cost * (1 - ROUNDING)
        best = min(self.observations, key=self.observations.__getitem__, default=None)
        return best if best is not None and self.observations[best] < worthwhile else None


class _Outlook(NamedTuple):
    """The device after some repairs, supposing that they have not ended the problem."""

    log_weight: float  # of that supposition, up to a constant that all outlooks share
    faults: Mapping[int, float]  # by part


class _Trial(NamedTuple):
    action: str
    part: int
    fault: float
    cost: float  # expected, with the repair that may follow a check
    cure: float  # the probability that it ends the problem, if it is reached


def troubleshoot(
    network: NetworkLike,
    problem: Findings,
    costs: RowsLike,
    evidence: Findings = None,
    *,
    repaired: Names = (),
    after: Findings = None,
    stream: bool = False,
    **given: Unpack[EvidenceOptions],
) -> Table:
    """Order the checks and repairs so as to end a `problem`, such as "Starts=no", cheaply.

    `costs` has the columns variable, normal, check and repair. `repaired` names the repairs that
    did not end the problem, and `after` gives the findings made since.
    """
    model, known = load_with_evidence(network, evidence, costs, **given)
    with naming_the_file(network):
        unwanted = findings_of(model, problem)
        later = merge_findings(model, findings_of(model, after))
    parts = variables_named(model, network, repaired)
    if len(unwanted) != 1:
        raise UsageError("`problem` must be one variable and its unwanted state.")
    if later and not parts:
        raise UsageError("`after` needs `repaired`; until then, give findings with `evidence`.")
    prices = read_costs(costs, model, unwanted[0][0])
    advice = advise(Situation(model, unwanted[0], prices, known, parts, later))
    steps = advice.steps
    if (first := advice.best_observation) is not None:
        steps = [Step("observe", first, None, 0.0, advice.observations[first]), *steps]

    def batches() -> Iterator[Batch]:
        if steps:
            actions, variables, *figures = zip(*steps, strict=True)
            yield range(1, len(steps) + 1), actions, model.names(variables), *figures
        _summarise(model, advice, "after" if parts else "evidence")

    table = Table(["step", *Step._fields], batches=batches(), bars=["solved"])
    return table if stream else table.collect()


def _summarise(network: Network, advice: Advice, parameter: str) -> None:
    if not advice.steps:
        log.info("No repair in the costs can end the problem; its cause is something else.")
        return
    if (first := advice.best_observation) is None:
        log.info(f"Expected cost: {advice.expected_cost:,.2f}.")
    else:
        name = network.variables[first].name
        log.info(
            f"Expected cost: {advice.observations[first]:,.2f} if you observe {name} and run "
            f"again with `{parameter}` {name}=STATE; {advice.expected_cost:,.2f} by the other "
            "steps alone."
        )
    if (unsolved := 1 - advice.steps[-1].solved) > 0:
        log.info(f"With probability {unsolved:.3g} the problem outlasts all these steps.")


def advise(situation: Situation) -> Advice:
    situation.check()
    planner = _Planner(situation)
    weight, steps = planner.steps_given({})
    observations = {}
    for variable, cost in situation.observable.items():
        states = range(situation.network.state_counts[variable])
        for state in states:
            outcome_weight, outcome_steps = planner.steps_given({variable: state})
            cost += math.exp(outcome_weight - weight) * _expected_cost(outcome_steps)
        observations[variable] = cost
    situation.mention_harmful_repairs()
    return Advice(steps, observations)


def _expected_cost(steps: Sequence[Step]) -> float:
    return steps[0].expected_cost if steps else 0.0


class _Planner:
    def __init__(self, situation: Situation) -> None:
        self._problem, self._costs = situation.problem[0], situation.costs
        self._situation = situation
        self._retest = situation.problem_costs.check or 0.0
        self._service = situation.problem_costs.repair
        stages, findings = situation.history()
        observed = [stages.latest[variable] for variable in situation.observable]
        self._switches = stages.repair(situation.normal_states, [self._problem])
        findings[situation.flag_problem(stages)] = 1
        self._plan = plan_cases(
            stages.network,
            [*self._switches.values(), *observed],
            [(stages.latest[part],) for part in self._switches],
            Evidence(findings, situation.evidence.likelihoods),
        )
        self._plan.check_fits("list fewer parts in the costs, or give more findings")

    def steps_given(self, observation: Mapping[int, int]) -> tuple[float, list[Step]]:
        """The log weight of an observation, and the steps to take once it has been made."""
        done = [part for part in self._switches if part in self._situation.repaired]
        outlook = start = self._outlooks(observation, [done])[0]
        trials: list[_Trial] = []
        while suspects := self._suspects(outlook, done):
            futures = self._outlooks(observation, [[*done, part] for part in suspects])
            cures = (-math.expm1(future.log_weight - outlook.log_weight) for future in futures)
            options = [
                self._trial(part, outlook.faults[part], cure, start.faults[part] > 1 - ROUNDING)
                for part, cure in zip(suspects, cures, strict=True)
            ]
            best = max(range(len(options)), key=lambda option: self._merit(options[option]))
            trials.append(options[best])
            done.append(suspects[best])
            outlook = futures[best]
        return start.log_weight, self._priced(trials)

    def _outlooks(
        self, observation: Mapping[int, int], repairs: Sequence[Collection[int]]
    ) -> list[_Outlook]:
        seen = [observation.get(variable, UNOBSERVED) for variable in self._situation.observable]
        cases = [[*(int(part in parts) for part in self._switches), *seen] for parts in repairs]
        log_weights, tables = answer_findings(self._plan, np.array(cases))
        faults: dict[int, Floats] = {
            part: np.delete(table, self._situation.normal_states[part], axis=1).sum(axis=1)
            for part, table in zip(self._switches, tables, strict=True)
        }
        return [
            _Outlook(float(weight), {part: float(each[case]) for part, each in faults.items()})
            for case, weight in enumerate(log_weights)
        ]

    def _suspects(self, outlook: _Outlook, done: Collection[int]) -> list[int]:
        if outlook.log_weight == -math.inf:
            return []
        return [
            part
            for part, fault in outlook.faults.items()
            if part not in done and fault > 0 and self._repair(part) < self._service_or(math.inf)
        ]

    def _trial(self, part: int, fault: float, cure: float, known_faulty: bool) -> _Trial:
        check, repair = self._costs[part].check, self._repair(part)
        cure = cure if cure > ROUNDING else 0.0
        if check is None or check >= repair or known_faulty:
            return _Trial("repair", part, fault, repair, cure)
        return _Trial("check", part, fault, check + fault * repair, cure)

    def _merit(self, trial: _Trial) -> tuple[float, float]:
        """A repair that follows a check is owed in any order, so only the check counts."""
        cost = self._costs[trial.part].check if trial.action == "check" else trial.cost
        return trial.cure / (cost or ROUNDING), trial.fault / (cost or ROUNDING)

    def _priced(self, trials: list[_Trial]) -> list[Step]:
        """Work back from the end, handing over to the service wherever going on would cost more."""
        while trials and not trials[-1].cure:
            trials.pop()
        remaining = np.cumprod([1.0, *(1 - trial.cure for trial in trials)]).tolist()
        service = [Step("service", self._problem, None, 1.0, self._service_or(0.0))]
        steps = service if self._service is not None and remaining[-1] else []
        for action, part, fault, cost, cure in reversed(trials):
            left = remaining.pop()
            cost += (1 - cure) * _expected_cost(steps)
            worthwhile = cost < self._service_or(math.inf)
            steps = [Step(action, part, fault, 1 - left, cost), *steps] if worthwhile else service
        return steps

    def _repair(self, part: int) -> float:
        return (self._costs[part].repair or 0.0) + self._retest

    def _service_or(self, default: float) -> float:
        return default if self._service is None else self._service
