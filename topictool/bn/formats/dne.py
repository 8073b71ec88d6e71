"""Netica's DNET-1 format (.dne, .dnet)."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from topictool.bn.formats import braces
from topictool.bn.formats.braces import Block, Field, listed_in, text_in
from topictool.bn.formats.builder import (
    Builder,
    interval_names,
    numbered_states,
    refusal,
    state_names,
)
from topictool.bn.formats.source import Place, Source, is_number, numbers, whole_number
from topictool.bn.formats.tables import ROUNDING, Family
from topictool.bn.model import BOUNDS, Network
from topictool.core.arrays import Floats

_NODE = re.compile(r"(define\s+)?node\s+([^\s(]+)\s*(?:\(([^()]*)\))?", re.IGNORECASE)
_STATE_NUMBER = re.compile(r"#(\d{1,9})")
_USED = {"kind", "discrete", "chance", "states", "parents", "probs", "title", "evidence"}
_INHERITED = _USED | {"levels", "numstates", "statetitles", "delays", "likelihood", "value"}
_INHERITED |= {"functable", "equation"}  # all that is read, so that no node copies more


class _Node(NamedTuple):
    name: str
    fields: dict[str, Field]
    place: Place

    @property
    def continuous(self) -> bool:
        return text_in(self.fields, "discrete").upper() == "FALSE"

    @property
    def states(self) -> list[str]:
        """Unnamed states are known by their titles, their levels or their numbers."""
        levels = listed_in(self.fields, "levels")
        values = interval_names(levels) if self.continuous else levels
        labels = listed_in(self.fields, "states") or self._titles
        if states := state_names(labels, values, self.place):
            return states
        if self.continuous:
            raise refusal("a continuous node without levels", self.place)
        count = text_in(self.fields, "numstates") or "0"
        return numbered_states(whole_number(count, self.place, "a count"), self.place)

    @property
    def _titles(self) -> list[str]:
        """Netica leaves a gap between two commas for a state without a title."""
        if not listed_in(self.fields, "statetitles"):
            return []
        return braces.between_commas(self.fields["statetitles"].text.strip("()"))


def read(source: Source) -> Network:
    source = braces.masked(source, braces.SLASH_COMMENTS)
    whole = braces.parse(source)
    braces.refuse_statements(whole, "bnet NAME {")
    if len(whole.blocks) != 1:
        raise Place(source, 0).error("a file must hold exactly one 'bnet' block; keep one.")
    [net] = whole.blocks
    builder = Builder(source, net.head[len("bnet") :].strip())
    builder.passed_over |= {"layout", *net.fields()}
    declared = list(_nodes(net, builder))
    nodes = list(filter(_is_variable, declared))
    constants = {node.name for node in declared} - {node.name for node in nodes}
    for node in nodes:
        states = node.states
        label = " ".join(text_in(node.fields, "title").replace("\\n", " ").split())
        builder.add_variable(node.name, states, node.place, label)
        builder.passed_over |= node.fields.keys() - _USED
        _read_finding(node, states, builder)
        if node.continuous:
            builder.add_remark(node.name, BOUNDS, listed_in(node.fields, "levels"))
    for node in nodes:
        _read_table(node, constants, builder)
    return builder.build("Netica")


def _nodes(net: Block, builder: Builder) -> Iterator[_Node]:
    """Each node, with the fields that it inherits from the classes named after its own name."""
    classes: dict[str, dict[str, Field]] = {}
    for block in net.blocks:
        if declared := _NODE.fullmatch(block.head):
            is_class, name, bases = declared.groups("")
            place, fields = block.place.about(name), block.fields(name)
            for base in reversed(braces.names(bases)):
                if base not in classes:
                    raise place.error(f"its class {braces.shown(base)} is not defined above it.")
                fields = classes[base] | fields
            classes[name] = {key: fields[key] for key in _INHERITED if key in fields}
            if is_class:
                builder.passed_over |= fields.keys() - _INHERITED
            else:
                yield _Node(name, fields, place)
        elif {"parents", "states"} & block.fields().keys() or re.search(r"\bnode\s", block.head):
            raise braces.unexpected(block.head, block.place, "node NAME")


def _is_variable(node: _Node) -> bool:
    kind = text_in(node.fields, "kind").lower() or "nature"
    if kind in ("constant", "assume"):  # captions and parameters
        return False
    if kind != "nature":
        raise refusal(f"a {braces.shown(kind)} node", node.place)
    if set(listed_in(node.fields, "delays")) - {"0"}:
        raise node.place.error("it has time-delay links; in Netica, expand time and save again.")
    return True


def _read_finding(node: _Node, states: list[str], builder: Builder) -> None:
    if "likelihood" in node.fields:
        builder.add_finding(node.name, f"likelihood {node.fields['likelihood'].text}")
    elif finding := text_in(node.fields, "evidence") or text_in(node.fields, "value"):
        builder.add_finding(node.name, *_states_meant([finding], node, states))


def _states_meant(words: list[str], node: _Node, states: Sequence[str]) -> list[str]:
    """A state may be given by its name, as #index, or by a value among the node's levels."""
    values = set(filter(is_number, set(words).difference(states)))
    indexes = dict(_intervals_of(values, node)) if values else {}
    indexes |= {word: int(word[1:]) for word in set(words) if _STATE_NUMBER.fullmatch(word)}
    meant = {word: states[index] for word, index in indexes.items() if index < len(states)}
    return [meant.get(word, word) for word in words]


def _intervals_of(values: set[str], node: _Node) -> Iterator[tuple[str, int]]:
    """A bound belongs to an interval that is only that point, or else to the one above it."""
    levels = numbers(listed_in(node.fields, "levels"), node.place).tolist()
    bounds = pairwise(levels) if node.continuous else zip(levels, levels, strict=True)
    intervals = sorted((*sorted(ends), index) for index, ends in enumerate(bounds))
    points = {low: index for low, high, index in reversed(intervals) if low == high}
    for word in values:
        value = float(word)
        last = bisect_right(intervals, value, key=lambda interval: interval[0]) - 1
        if value in points or (last >= 0 and value <= intervals[last][1]):
            yield word, points.get(value, intervals[last][2])


def _read_table(node: _Node, constants: set[str], builder: Builder) -> None:
    parents = listed_in(node.fields, "parents")
    if fixed := constants.intersection(parents):
        raise node.place.error(
            f"its parent {braces.shown(min(fixed))} is a constant; "
            "in Netica, remove that link or make it a nature node."
        )
    family = builder.family(node.name, parents, node.place)
    probabilities, results = listed_in(node.fields, "probs"), listed_in(node.fields, "functable")
    if undefined := {"@undef", "@imposs", "*"}.intersection(probabilities or results):
        raise node.place.error(
            f"its table has entries marked {min(undefined)}; fill them in and save again."
        )
    if probabilities:
        text, place = node.fields["probs"]
        if "#" in text:
            probabilities = list(_spelled_out(probabilities, family.shape[-1]))
        builder.add_table(family, _with_last_column(numbers(probabilities, place), family))
    elif results:
        states = _states_meant(results, node, family.variables[-1].states)
        builder.add_table(family, family.certain_rows(states))
    elif text_in(node.fields, "equation"):
        raise node.place.error(
            "it has an equation but no table; in Netica, use Equation to Table and save again."
        )
    else:
        builder.assume_uniform(family)


def _spelled_out(words: list[str], width: int) -> Iterator[str]:
    """Among probabilities, #index stands for a whole row in which that state is certain."""
    for word in words:
        if numbered := _STATE_NUMBER.fullmatch(word):
            yield from ("1" if state == int(numbered[1]) else "0" for state in range(width))
        else:
            yield word


def _with_last_column(values: Floats, family: Family) -> Floats:
    """The earliest files leave out the last number of each row."""
    if values.size != family.row_count * (family.shape[-1] - 1):
        return values
    rows = values.reshape(family.row_count, -1)
    with np.errstate(all="ignore"):
        rest = 1 - rows.sum(axis=1)
    return np.column_stack([rows, np.where((rest < 0) & (rest > -ROUNDING), 0, rest)])
