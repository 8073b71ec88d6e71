"""A device that does not work: the costs of checks and repairs, and its network after repairs."""

import logging
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from topictool.bn.cases import Rows
from topictool.bn.evidence import RowsLike, merge_findings
from topictool.bn.exact.junction_tree import answer_findings, log_mass, plan_cases
from topictool.bn.graph import ancestors, descendants, topological_order
from topictool.bn.model import Evidence, Factor, ImpossibleError, Network, Variable
from topictool.bn.names import find_state, find_variable
from topictool.core.arrays import Floats
from topictool.core.errors import InputError, listed, located
from topictool.core.records import MISSING

_SYNONYMS = {"component": "variable", "node": "variable", "part": "variable"}
_REQUIRED = ("variable", "check", "repair")
_DECIMAL_COMMA = re.compile(r",(?=\d\d?$)")  # 15,5 is clear; 1,200 is not
_NORMAL_STATES = {"normal", "ok", "okay", "good", "working", "fine"}

MOST_ENTRIES = 2**24  # in one table, once its noise is a parent
MOST_PARTS = 100
ROUNDING = 1e-10

log = logging.getLogger(__name__)


class Costs(NamedTuple):
    """One variable's row. A cost of None means that the action is not possible."""

    normal: int | None  # the state that a repair restores
    check: float | None
    repair: float | None


def read_costs(source: RowsLike, network: Network, problem: int) -> dict[int, Costs]:
    rows, costs = Rows(source), dict[int, Costs]()
    with rows.open([*_REQUIRED, *_SYNONYMS]) as table:
        with located(rows.name):
            columns = _columns(table.columns)
        for line, cells in table.records:
            row = {role: cells.get(column, "").strip() for role, column in columns.items()}
            with located(rows.place(line)):
                variable = find_variable(network, row["variable"])
                if variable in costs:
                    raise InputError(f"{row['variable']} has a row already; remove one.")
                costs[variable] = _row_costs(network, variable, row, variable == problem)
    if all(row.repair is None for variable, row in costs.items() if variable != problem):
        raise InputError(
            f"{rows.name} has nothing to repair; give at least one part a repair cost."
        )
    return costs


def _columns(header: Sequence[str]) -> dict[str, str]:
    """The column for each role, so that `Repair cost` and `normal_state` are understood."""
    columns: dict[str, str] = {}
    for column in header:
        word = re.sub(r"(?<![\s_-])[\s_-]*+(costs?|state)$", "", column.strip().lower())
        role = _SYNONYMS.get(word, word)
        if role in (*_REQUIRED, "normal") and columns.setdefault(role, column) != column:
            raise InputError(f"both {columns[role]} and {column} give the {role}; remove one.")
    if missing := [role for role in _REQUIRED if role not in columns]:
        raise InputError(
            f"no column is called {listed(missing)}; "
            "start the table with the line variable,normal,check,repair."
        )
    return columns


def _row_costs(network: Network, variable: int, row: Mapping[str, str], is_problem: bool) -> Costs:
    check, repair = _cost(row, "check"), _cost(row, "repair")
    if row.get("normal"):
        return Costs(find_state(network, variable, row["normal"]), check, repair)
    if is_problem or repair is None:
        return Costs(None, check, repair)
    name, states, _ = network.variables[variable]
    normal = [index for index, state in enumerate(states) if state.lower() in _NORMAL_STATES]
    if len(normal) != 1:
        raise InputError(
            f"cannot tell which state a repair gives {name}; "
            f"put one of {listed(states)} in a column called normal."
        )
    return Costs(normal[0], check, repair)


def _cost(row: Mapping[str, str], role: str) -> float | None:
    if row[role].lower() in MISSING or row[role] == "-":
        return None
    try:
        cost = float(_DECIMAL_COMMA.sub(".", row[role]))
    except ValueError:
        cost = math.nan
    if not 0 <= cost < math.inf:
        raise InputError(
            f"the {role} cost '{row[role]}' is not a plain number of 0 or more; "
            "write it like 1200.5, or leave it empty if the action is not possible."
        )
    return cost


class Stages:
    """Grows a network stage by stage. The original variables keep their numbers.

    A repair is an intervention: it changes what lies below the part and nothing else. So each stage
    copies only those variables. Chance outcomes must carry over (a plug that misfired before an
    unrelated repair misfires after it), so a variable and its copies are made functions of their
    parents and of one shared noise variable.
    """

    def __init__(self, device: Network) -> None:
        self._device = device
        self._variables, self._factors = list(device.variables), list(device.factors)
        self._mechanisms: dict[int, tuple[tuple[int, ...], Floats]] = {}
        self.latest = list(range(len(device.variables)))  # each variable's newest copy

    @property
    def network(self) -> Network:
        return Network(self._device.name, tuple(self._variables), tuple(self._factors))

    def repair(self, normal_states: Mapping[int, int], watched: Iterable[int]) -> dict[int, int]:
        """Add a stage in which each part is normal if its switch is 1, and return the switches.

        Only what bears on the `watched` variables is copied.
        """
        changed = descendants(self._device, normal_states) & ancestors(self._device, watched)
        switches = {}
        for variable in topological_order(self._device):
            if variable not in changed:
                continue
            if not changed.isdisjoint(self._device.parents(variable)):
                self._redo(variable)
            if variable in normal_states:
                switches[variable] = self._add_switch(variable, normal_states[variable])
        return switches

    def indicator(self, variable: int, states: Collection[int]) -> int:
        """Add a variable that is 1 when the newest copy of `variable` is in one of the states."""
        original = self._device.variables[variable]
        inside = [int(state in states) for state in range(len(original.states))]
        return self._add(_flag(original), (self.latest[variable],), np.eye(2)[inside])

    def _redo(self, variable: int) -> None:
        if variable not in self._mechanisms:
            self._expose_noise(variable)
        noise, table = self._mechanisms[variable]
        parents = [self.latest[parent] for parent in self._device.parents(variable)]
        original = self._device.variables[variable]
        self.latest[variable] = self._add(original, (*noise, *parents), table)

    def _add_switch(self, part: int, normal: int) -> int:
        original = self._device.variables[part]
        switch = self._add(_flag(original), (), np.full(2, 0.5))
        unchanged = np.eye(len(original.states))
        repaired = np.broadcast_to(unchanged[normal], unchanged.shape)
        table = np.stack([unchanged, repaired])
        self.latest[part] = self._add(original, (switch, self.latest[part]), table)
        return switch

    def _expose_noise(self, variable: int) -> None:
        """Rewrite the table as a lookup of one uniform draw among each row's cumulative sums.

        The noise needs only a state for each stretch between two such sums.
        """
        original, (scope, table) = self._device.variables[variable], self._device.factors[variable]
        cumulative = (table.cumsum(axis=-1) / table.sum(axis=-1, keepdims=True)).round(14)
        ends = np.unique(cumulative[cumulative > 0])
        if len(ends) == 1:
            self._mechanisms[variable] = (), table
            return
        if len(ends) * table.size > MOST_ENTRIES:
            raise InputError(
                f"{original.name} has too large a table ({table.size:,} entries) to follow "
                "through repairs; group its parents under intermediate variables."
            )
        stretches = Variable(f"chance in {original.name}", tuple(map(str, range(len(ends)))))
        noise = self._add(stretches, (), np.diff(ends, prepend=0.0))
        states = np.greater.outer(ends, cumulative).sum(axis=-1)
        mechanism = np.eye(len(original.states))[states]
        self._factors[variable] = Factor((noise, *scope), mechanism)
        self._mechanisms[variable] = (noise,), mechanism

    def _add(self, variable: Variable, parents: tuple[int, ...], table: Floats) -> int:
        index = len(self._variables)
        self._variables.append(variable)
        self._factors.append(Factor((*parents, index), table))
        return index


def _flag(about: Variable) -> Variable:
    return Variable(about.name, ("no", "yes"))


@dataclass(frozen=True)
class Situation:
    """What can be done to the device, and what has been seen and done so far."""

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
        """Name the parts whose repair can break a working device. Plans assume there are none."""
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
