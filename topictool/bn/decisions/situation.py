"""A device that does not work: what can be done to it, and what has been seen and done so far."""

import logging
import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress

import numpy as np

from topictool.bn.decisions.costs import Costs
from topictool.bn.decisions.repairs import Stages
from topictool.bn.exact.batches import answer_findings, plan_cases
from topictool.bn.exact.junction_tree import log_mass
from topictool.bn.findings import merge_findings
from topictool.bn.graph import ancestors
from topictool.bn.model import Network
from topictool.bn.question import Evidence
from topictool.bn.reduction import ImpossibleError
from topictool.core.errors import InputError, listed

MOST_PARTS = 100
ROUNDING = 1e-10

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Situation:
    network: Network
    problem: tuple[int, int]  # a variable and its unwanted state
    costs: Mapping[int, Costs]
    evidence: Evidence = field(default_factory=Evidence)  # from before any repair
    repaired: Collection[int] = ()  # parts whose repair did not end the problem
    later_findings: Mapping[int, int] = field(default_factory=dict)  # from after those repairs

    @cached_property
    def normal_states(self) -> dict[int, int]:
        """The state that a repair gives each part."""
        return {
            variable: row.normal
            for variable, row in self.costs.items()
            if variable != self.problem[0] and row.repair is not None and row.normal is not None
        }

    @cached_property
    def observable(self) -> dict[int, float]:
        """The cost of observing each variable that is not a part."""
        return {
            variable: row.check
            for variable, row in self.costs.items()
            if variable != self.problem[0] and row.repair is None and row.check is not None
        }

    @property
    def problem_costs(self) -> Costs:
        return self.costs.get(self.problem[0], Costs(None, None, None))

    def check(self) -> None:
        """Refuse what cannot be planned for, and mention parts that cannot matter."""
        (problem, state), parts = self.problem, self.normal_states
        name, states, _ = self.network.variables[problem]
        if not self.network.directed:
            raise InputError("Repairs need a network whose arrows say what causes what.")
        if len(parts) > MOST_PARTS:
            raise InputError(f"The costs list {len(parts):,} parts; the limit is {MOST_PARTS}.")
        if unknown := self._names(part for part in self.repaired if part not in parts):
            raise InputError(f"{unknown} cannot be repaired; give it a repair cost first.")
        if self.problem_costs.normal == state:
            raise InputError(
                f"The costs call {name}={states[state]} normal; give the unwanted state."
            )
        causes = ancestors(self.network, [problem])
        if idle := self._names(part for part in parts if part not in causes):
            log.info(f"Left out, as no arrows lead from them to {name}: {idle}.")

    def flag_problem(self, stages: Stages) -> int:
        """Add a variable that is 1 when the problem is there after the newest stage."""
        (problem, state), normal = self.problem, self.problem_costs.normal
        states = set(range(self.network.state_counts[problem]))
        return stages.indicator(problem, {state} if normal is None else states - {normal})

    def history(self) -> tuple[Stages, dict[int, int]]:
        """The stages up to now, and all that is known about them."""
        network, likelihoods, later = self.network, self.evidence.likelihoods, self.later_findings
        findings = merge_findings(network, [*self.evidence.findings.items(), self.problem])
        log_mass(network, Evidence(findings, likelihoods))  # names any clash in its own terms
        stages = Stages(network)
        repairs = {part: self.normal_states[part] for part in self.repaired}
        switches = stages.repair(repairs, [self.problem[0], *later, *self.observable])
        flags = [*switches.values(), self.flag_problem(stages)]
        flags += [stages.indicator(variable, [state]) for variable, state in later.items()]
        findings |= dict.fromkeys(flags, 1)
        try:
            log_mass(stages.network, Evidence(findings, likelihoods))
        except ImpossibleError as error:
            cause = "give these later findings and leave" if later else "leave"
            raise ImpossibleError(
                f"By this network, the repair of {self._names(repairs)} cannot {cause} the "
                "problem as it was; check the findings and the repairs."
            ) from error
        return stages, findings

    def mention_harmful_repairs(self) -> None:
        """Name the parts whose repair can break a working device, which plans take to be none."""
        stages = Stages(self.network)
        before = self.flag_problem(stages)
        switches = stages.repair(self.normal_states, [self.problem[0]])
        after = self.flag_problem(stages)
        plan = plan_cases(stages.network, [before, after, *switches.values()], [])
        if not (switches and plan.fits):
            return
        cases = [[0, 1, *(int(part == repaired) for part in switches)] for repaired in switches]
        log_weights = answer_findings(plan, np.array(cases)).log_evidence
        risks = np.exp(log_weights + len(switches) * math.log(2))  # each switch is a fair coin
        if harmful := self._names(compress(switches, risks > ROUNDING)):
            log.info(
                f"By this network, repairing {harmful} can bring the problem on, so the "
                "probabilities and costs are approximate; check the normal states in the costs."
            )

    def _names(self, variables: Iterable[int]) -> str:
        return listed(self.network.names(variables))
