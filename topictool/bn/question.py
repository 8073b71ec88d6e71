"""What every engine is asked, and what it answers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from topictool.bn.model import Network
from topictool.core.arrays import Floats

UNOBSERVED = -1  # in an array of cases, in place of a state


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
class Question:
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
class Effort:
    """How an engine may work. Each takes what applies to it."""

    seed: int = 0
    threads: int | None = None
    samples: int | None = None  # by default a sampler runs until its errors are small


@dataclass(frozen=True)
class Marginals:
    """A table for each target, or for a joint question one table with an axis for each."""

    method: str
    tables: tuple[Floats, ...]
    errors: tuple[Floats, ...] | None = None  # standard errors, from samplers
