"""A discrete network, what can be asked of it, and what the engines answer."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats, Ints
from topictool.core.errors import InputError, counted

UNOBSERVED = -1  # in an array of cases, in place of a state
AUTO, EXACT = "auto", "junction-tree"
SAMPLERS = ("gibbs", "likelihood-weighting")
METHODS = (AUTO, EXACT, "belief-propagation", *SAMPLERS, "mean-field")

# What a file may remark of a variable, beside its table. Each is a few numbers.
BOUNDS = "bounds"  # of its states' intervals
HIDDEN = "hidden"  # 1 if it was learned from cases that never observed it
UNORIENTED = "unoriented"  # for each parent, 1 if the cases could not tell the arrow's direction
STRENGTHS = "strengths"  # for each parent, the share of resamples that joined the two
REMARKS = (BOUNDS, HIDDEN, UNORIENTED, STRENGTHS)


class ImpossibleError(InputError):
    """The evidence has probability zero."""

    def __init__(self, message: str = "The evidence is impossible; check the findings.") -> None:
        super().__init__(message)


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
    intervened: tuple[int, ...] = ()  # the variables that were set from outside
    remarks: Mapping[tuple[str, int], tuple[float, ...]] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<Network {self.name!r}: {counted(len(self.variables), 'variable')}>"

    @cached_property
    def state_counts(self) -> tuple[int, ...]:
        return tuple(len(variable.states) for variable in self.variables)

    def parents(self, variable: int) -> tuple[int, ...]:
        return self.factors[variable].scope[:-1]

    def remark(self, kind: str, variable: int) -> tuple[float, ...]:
        return self.remarks.get((kind, variable), ())

    def names(self, variables: Iterable[int]) -> list[str]:
        return [self.variables[variable].name for variable in variables]

    def finding_name(self, variable: int, state: int) -> str:
        return f"{self.variables[variable].name}={self.variables[variable].states[state]}"


@dataclass(frozen=True)
class Evidence:
    findings: Mapping[int, int] = field(default_factory=dict)  # variable -> observed state
    likelihoods: Mapping[int, Floats] = field(default_factory=dict)  # variable -> weight per state

    @property
    def variables(self) -> list[int]:
        return list(dict.fromkeys([*self.findings, *self.likelihoods]))

    def about(self, variables: Iterable[int]) -> Evidence:
        """The part that concerns these variables."""
        kept = set(variables)
        return Evidence(
            {v: state for v, state in self.findings.items() if v in kept},
            {v: weights for v, weights in self.likelihoods.items() if v in kept},
        )


@dataclass(frozen=True)
class Query:
    """The marginals of `targets`, or their joint. Interventions are already in the network."""

    network: Network
    evidence: Evidence
    targets: tuple[int, ...]
    joint: bool = False

    @property
    def scopes(self) -> list[tuple[int, ...]]:
        """The variables of each table of the answer."""
        return [self.targets] if self.joint else [(target,) for target in self.targets]


@dataclass(frozen=True)
class SamplerOptions:
    """Belief propagation and mean field use these too, to search for a possible state."""

    seed: int = 0
    threads: int | None = None
    samples: int | None = None  # by default a sampler runs until its errors are small


@dataclass(frozen=True)
class Marginals:
    """A table for each target, or for a joint query one table with an axis for each."""

    method: str
    tables: tuple[Floats, ...]
    errors: tuple[Floats, ...] | None = None  # standard errors, from samplers


def intervene(network: Network, settings: Mapping[int, int]) -> Network:
    """Pearl's do(): cut each variable from its parents and fix its state."""
    if not settings:
        return network
    if not network.directed:
        raise InputError(
            "An undirected network has no causes to cut; use `evidence` in place of `do`."
        )
    factors = list(network.factors)
    for variable, state in settings.items():
        table = np.zeros(len(network.variables[variable].states))
        table[state] = 1
        factors[variable] = Factor((variable,), table)
    return replace(network, factors=tuple(factors), intervened=tuple(settings))


def cell_numbers(states: Ints, scope: Iterable[int], shape: Sequence[int]) -> Ints:
    """Where each case of `states` (variables, cases) falls in a flattened table over `scope`."""
    cells = np.zeros(states.shape[1], np.int32)
    for variable, state_count in zip(scope, shape, strict=True):
        cells *= state_count
        cells += states[variable]
    return cells
