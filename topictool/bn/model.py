"""A discrete network: variables, and factors whose product is their joint distribution."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from topictool.core.arrays import Floats


class Variable(NamedTuple):
    name: str
    states: tuple[str, ...]
    label: str = ""  # the readable name, in formats that keep one beside the id


class Factor(NamedTuple):
    """A table with one axis for each variable in `scope`, in that order."""

    scope: tuple[int, ...]
    table: Floats


@dataclass(frozen=True, eq=False)
class Network:
    """Variables and states are known by their positions.

    When `directed`, the graph is acyclic and factors[i] is P(variable i | parents) with the scope
    (*parents, i). Otherwise the factors are any non-negative tables, normalised as a whole.
    """

    name: str
    variables: tuple[Variable, ...]
    factors: tuple[Factor, ...]
    directed: bool = True
    saved_findings: Mapping[int, int] = field(default_factory=dict)  # variable -> state
    passed_over: tuple[str, ...] = ()  # what else the file holds, such as "position"

    @cached_property
    def state_counts(self) -> tuple[int, ...]:
        return tuple(len(variable.states) for variable in self.variables)

    def parents(self, variable: int) -> tuple[int, ...]:
        return self.factors[variable].scope[:-1]

    def names(self, variables: Iterable[int]) -> list[str]:
        return [self.variables[variable].name for variable in variables]

    def finding_name(self, variable: int, state: int) -> str:
        return f"{self.variables[variable].name}={self.variables[variable].states[state]}"
