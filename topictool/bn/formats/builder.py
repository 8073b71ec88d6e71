"""Turns what a reader finds into a Network, checking all that the formats have in common."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from math import prod
from pathlib import PurePath

from topictool.bn.formats.source import Place, Source, excerpt
from topictool.bn.formats.tables import Family, check_rows, node_names
from topictool.bn.model import BOUNDS, HIDDEN, REMARKS, Factor, Network, Variable
from topictool.core.arrays import Floats
from topictool.core.errors import InputError, counted

MOST_NUMBERS = 100_000_000
MOST_AXES = 60
MOST_STATES = 5_000_000

log = logging.getLogger(__name__)


class Builder:
    """Declare every variable first, and then give each its table."""

    def __init__(self, source: Source, name: str = "") -> None:
        self.source = source
        self.name = name
        self.passed_over: set[str] = set()
        self._variables: list[Variable] = []
        self._places: list[Place] = []
        self._index: dict[str, int] = {}
        self._tables: dict[int, tuple[Family, Floats]] = {}
        self._findings: dict[int, int] = {}
        self._remarks: dict[tuple[str, int], tuple[float, ...]] = {}
        self._state_indexes: dict[str, dict[str, int]] = {}
        self._assumed_uniform: list[Family] = []
        self._size = self._state_count = 0

    def add_variable(self, name: str, states: Iterable[str], place: Place, label: str = "") -> None:
        states, place = tuple(states), place.about(name)
        if not name:
            raise place.error("a node has no name; give it one.")
        if name in self._index:
            raise place.error("it is declared twice; rename or remove one.")
        if not states:
            raise place.error("it has no states; list them.")
        if len(set(states)) < len(states):
            raise place.error(f"the state '{_repeated(states)}' is listed twice; rename one.")
        self._state_count += len(states)
        check_state_limit(self._state_count, place)
        self._index[name] = len(self._variables)
        self._variables.append(Variable(name, states, "" if label == name else label))
        self._places.append(place)

    def add_finding(self, name: str, state: str) -> None:
        """Note a saved finding. One that is not a single state does not spoil the network."""
        if state in (states := self._states_of(name)):
            self._findings[self._index[name]] = states[state]
        else:
            log.info(
                f"{self.source.name}: the saved finding '{excerpt(state)}' is not a state of "
                f"{name}, so it cannot be applied."
            )

    def add_remark(self, name: str, kind: str, words: Iterable[str]) -> None:
        """Another program may use the same name for something else, which is passed over."""
        try:
            self._remarks[kind, self._index[name]] = tuple(map(float, words))
        except ValueError:
            self.passed_over.add(kind)

    def add_property(self, name: str, text: str, plain: Callable[[str], str]) -> None:
        """Note JavaBayes' "observed Weak" as a finding, and pass over "position = (1, 2)".

        `plain` takes the format's quotes off a state.
        """
        if finding := re.fullmatch(r"observed\s+([^=\s].*)", text, re.DOTALL):
            is_state = finding[1] in self._states_of(name)
            self.add_finding(name, finding[1] if is_state else plain(finding[1]))
        elif (parts := text.partition("="))[0].strip() in REMARKS:
            self.add_remark(name, parts[0].strip(), parts[2].split())
        else:
            self.passed_over.add(re.split(r"[\s=]", text.strip(), maxsplit=1)[0][:40] or "property")

    def family(self, child: str, parents: Sequence[str], place: Place) -> Family:
        place = place.about(child)
        try:
            scope = tuple(map(self._index.__getitem__, (*parents, child)))
        except KeyError as error:
            raise place.error(
                f"'{excerpt(error.args[0])}' is not a declared node; check its spelling."
            ) from None
        if child in parents:
            raise place.error(f"the arrow {child} -> {child} is a cycle; remove it.")
        if len(set(scope)) < len(scope):
            raise place.error(f"the parent {_repeated(parents)} is listed twice; remove one.")
        if scope[-1] in self._tables:
            raise place.error("it has two tables; remove one.")
        check_size(len(scope), 0, place)  # before a product of any number of factors
        variables = tuple(map(self._variables.__getitem__, scope))
        shape = tuple([len(variable.states) for variable in variables])
        self._size += prod(shape)
        check_size(len(shape), self._size, place)
        return Family(scope, variables, shape, place)

    def add_table(self, family: Family, values: Floats) -> None:
        """The child's state changes quickest in `values`, and then the last parent's."""
        family.check_count(values)
        self._tables[family.scope[-1]] = family, values.reshape(family.shape)

    def assume_uniform(self, family: Family) -> None:
        """Fill in a missing table, in a format that defines it so."""
        self.add_table(family, family.uniform_rows())
        self._assumed_uniform.append(family)

    def build(self, program: str = "", *, rescale: bool = False) -> Network:
        """Notices name the `program` whose rules were used. With `rescale`, rows are weights."""
        if not self._variables:
            raise InputError(f"{self.source.name} declares no variables; give a whole network.")
        for variable, place in enumerate(self._places):
            if variable not in self._tables:
                raise place.error("it has no probability table; add one.")
        tables = [self._tables[variable] for variable in range(len(self._variables))]
        self._check_acyclic()
        check_rows(tables, self.source.name, rescaled_by=program if rescale else "")
        if self._assumed_uniform:
            log.info(
                f"{self.source.name}: no table for {node_names(self._assumed_uniform)}; "
                f"taken as uniform, as {program} does."
            )
        remarks = {key: numbers for key, numbers in self._remarks.items() if self._fits(*key)}
        return Network(
            default_name(self.source) if self.name in ("", "unknown") else self.name,
            tuple(self._variables),
            tuple([Factor(family.scope, table) for family, table in tables]),
            saved_findings=self._findings,
            passed_over=tuple(sorted(self.passed_over)),
            remarks=remarks,
        )

    def _fits(self, kind: str, variable: int) -> bool:
        family, count = self._tables[variable][0], len(self._remarks[kind, variable])
        expected = {BOUNDS: family.shape[-1] + 1, HIDDEN: 1}.get(kind, len(family.scope) - 1)
        if count != expected:
            self.passed_over.add(kind)
        return count == expected

    def _states_of(self, name: str) -> dict[str, int]:
        if name not in self._state_indexes:
            states = self._variables[self._index[name]].states
            self._state_indexes[name] = {state: index for index, state in enumerate(states)}
        return self._state_indexes[name]

    def _check_acyclic(self) -> None:
        parents = {child: family.scope[:-1] for child, (family, _) in self._tables.items()}
        try:
            TopologicalSorter(parents).prepare()
        except CycleError as error:
            cycle = error.args[1]
            arrows = " -> ".join(self._variables[variable].name for variable in cycle)
            raise self._tables[cycle[0]][0].place.error(
                f"the arrows {arrows} form a cycle; remove one of them."
            ) from None


def check_size(axes: int, numbers: int, place: Place) -> None:
    if axes > MOST_AXES:
        raise place.error(f"the table spans {axes:,} variables; the limit is {MOST_AXES}.")
    if numbers > MOST_NUMBERS:
        raise place.error(
            f"with this table the network has over {MOST_NUMBERS:,} numbers, which is the limit; "
            "use fewer parents or states."
        )


def check_state_limit(count: int, place: Place) -> None:
    if count > MOST_STATES:
        raise place.error(f"the network has over {MOST_STATES:,} states, which is the limit.")


def numbered_states(count: int, place: Place) -> list[str]:
    """Names for states that the file only counts."""
    check_state_limit(count, place)
    return list(map(str, range(count)))


def interval_names(bounds: Sequence[str]) -> list[str]:
    return [f"{low} to {high}" for low, high in pairwise(bounds)]


def state_names(labels: list[str], values: list[str], place: Place) -> list[str]:
    """A state without a label is known by its value or interval, or else by its number."""
    if not labels:
        return values
    if len(values) != len(labels):
        values = numbered_states(len(labels), place)
    return [label or value for label, value in zip(labels, values, strict=True)]


def check_state_count(declared: int, states: Sequence[str], place: Place) -> None:
    if declared != len(states):
        raise place.error(
            f"it declares {counted(declared, 'state')} but lists {len(states):,}; "
            "make the two agree."
        )


def refusal(kind: str, place: Place) -> InputError:
    return place.error(
        f"it is {kind}, and only networks of discrete chance nodes can be read; "
        "remove it or make it one."
    )


def default_name(source: Source) -> str:
    return PurePath(source.name).name.partition(".")[0] or "network"


def _repeated(names: Iterable[str]) -> str:
    return excerpt(Counter(names).most_common(1)[0][0])
