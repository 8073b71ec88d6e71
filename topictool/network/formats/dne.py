"""Netica's DNET-1 format (.dne, .dnet)."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats
from topictool.network.formats import braces
from topictool.network.formats.braces import Block, Field, listed_in, text_in
from topictool.network.formats.builder import Builder, numbered_states, refusal
from topictool.network.formats.source import (
    Place,
    Source,
    interval_names,
    is_number,
    numbers,
    whole_number,
)
from topictool.network.formats.tables import ROUNDING, Family
from topictool.network.model import Network

_NODE = re.compile(r"(define\s+)?node\s+([^\s(]+)\s*(?:\(([^()]*)\))?", re.IGNORECASE)
_USED = {"kind", "discrete", "chance", "states", "parents", "probs", "title", "evidence"}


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
        titles = listed_in(self.fields, "statetitles")
        if states := listed_in(self.fields, "states") or (titles if all(titles) else []):
            return states
        if self.continuous:
            if not levels:
                raise refusal("a continuous node without levels", self.place)
            return interval_names(levels)
        count = text_in(self.fields, "numstates") or "0"
        return levels or numbered_states(whole_number(count, self.place, "a count"), self.place)


def read(source: Source) -> Network:
    source = braces.masked(source, braces.SLASH_COMMENTS)
    whole = braces.parse(source)
    braces.refuse_statements(whole, "bnet NAME {")
    if len(whole.blocks) != 1:
        raise Place(source, 0).error("a file must hold exactly one 'bnet' block; keep one.")
    [net] = whole.blocks
    builder = Builder(source, net.head[len("bnet") :].strip())
    builder.passed_over |= {"layout", *net.fields()}
    nodes = [node for node in _nodes(net) if _is_variable(node)]
    for node in nodes:
        states = node.states
        label = " ".join(text_in(node.fields, "title").replace("\\n", " ").split())
        builder.add_variable(node.name, states, node.place, label)
        builder.passed_over |= node.fields.keys() - _USED
        _read_finding(node, states, builder)
    builder.add_uniform([family for n in nodes if (family := _read_table(n, builder))], "Netica")
    return builder.build()


def _nodes(net: Block) -> Iterator[_Node]:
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
            classes[name] = fields
            if not is_class:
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
        builder.add_finding(node.name, _state_meant(finding, node, states))


def _state_meant(word: str, node: _Node, states: list[str]) -> str:
    """A state may be given by its name, as #index, or by a value among the node's levels."""
    index = -1
    if re.fullmatch(r"#\d{1,9}", word):
        index = int(word[1:])
    elif word not in states and is_number(word):
        levels = numbers(listed_in(node.fields, "levels"), node.place).tolist()
        value = float(word)
        if not node.continuous:
            index = levels.index(value) if value in levels else -1
        elif levels and min(levels) <= value <= max(levels):
            # An interval holds its lower bound, and the highest one its upper bound too.
            rank = min(bisect_right(sorted(levels), value), len(levels) - 1) - 1
            index = rank if levels[0] < levels[-1] else len(levels) - 2 - rank
    return states[index] if 0 <= index < len(states) else word


def _read_table(node: _Node, builder: Builder) -> Family | None:
    """Add the table, or return the family of a node that has none."""
    family = builder.family(node.name, listed_in(node.fields, "parents"), node.place)
    words = listed_in(node.fields, "probs") or listed_in(node.fields, "functable")
    if undefined := {"@undef", "@imposs", "*"}.intersection(words):
        raise node.place.error(
            f"its table has entries marked {min(undefined)}; fill them in and save again."
        )
    if words and "probs" in node.fields:
        values = numbers(words, node.fields["probs"].place)
        builder.add_table(family, _with_last_column(values, family))
    elif words:
        states = list(family.variables[-1].states)
        meant = {word: _state_meant(word, node, states) for word in set(words)}
        builder.add_table(family, family.certain_rows([meant[word] for word in words]))
    elif text_in(node.fields, "equation"):
        raise node.place.error(
            "it has an equation but no table; in Netica, use Equation to Table and save again."
        )
    return None if words else family


def _with_last_column(values: Floats, family: Family) -> Floats:
    """The earliest files leave out the last number of each row."""
    if values.size != family.row_count * (family.shape[-1] - 1):
        return values
    rows = values.reshape(family.row_count, -1)
    with np.errstate(all="ignore"):
        rest = 1 - rows.sum(axis=1)
    return np.column_stack([rows, np.where((rest < 0) & (rest > -ROUNDING), 0, rest)])
