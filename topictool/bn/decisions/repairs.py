"""A device before and after repairs, as one network.

A repair is an intervention: it changes what lies below the part and nothing else. So each stage
copies only those variables. What was chance must stay as it fell (a plug that misfired before an
unrelated repair misfires after it), so a variable and its copies are made functions of their
parents and of one shared noise variable.
"""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from topictool.bn.graph import ancestors, descendants, topological_order
from topictool.bn.model import Factor, Network, Variable
from topictool.core.arrays import Floats
from topictool.core.errors import InputError

MOST_ENTRIES = 2**24  # in one table, once its noise is a parent


class Stages:
    """Grows a network stage by stage. The original variables keep their numbers."""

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
