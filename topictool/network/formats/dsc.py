"""DSC, the text format of Microsoft's MSBN, which bnlearn and GeNIe also write."""

import re
from itertools import repeat

from topictool.network.formats import braces
from topictool.network.formats.braces import Block
from topictool.network.formats.builder import Builder, check_state_count, numbered_states, refusal
from topictool.network.formats.rows import (
    LabelledRows,
    noisy_max_refusal,
    placed,
    row_places,
    split_rows,
)
from topictool.network.formats.source import Source
from topictool.network.formats.tables import Family
from topictool.network.model import Network

# The header has no semicolon, so it is part of the first block's head.
_HEADER = re.compile(r'\s*\w+\s+network\s*"([^"]*)"', re.IGNORECASE)
_NODE = re.compile(r'(?:^|\s)node\s+("[^"]*"|\S+)$', re.IGNORECASE)
_PROBABILITY = re.compile(r"(?:^|\s)probability\s*\(", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"([A-Za-z_]\w*)?\s*(?:[:=]|is\s)?\s*(.*)", re.DOTALL)
_DISCRETE = re.compile(r"discrete\s*\[\s*(\d{1,9})\s*\]", re.IGNORECASE)


def read(source: Source) -> Network:
    source = braces.masked(source, braces.SLASH_COMMENTS)
    header = _HEADER.match(source.text)
    builder = Builder(source, braces.unquoted(f'"{header[1]}"') if header else "")
    blocks = braces.parse(source).blocks
    for block in blocks:
        if node := _NODE.search(block.head):
            _read_node(braces.unquoted(node[1]), block, builder)
    for block in blocks:
        if _PROBABILITY.search(block.head):
            _read_table(block, builder)
    return builder.build()


def _attribute(statement: str) -> tuple[str, str]:
    key, value = _ATTRIBUTE.findall(statement)[0]
    return key.lower(), value


def _read_node(name: str, block: Block, builder: Builder) -> None:
    place = block.place.about(name)
    attributes = dict(_attribute(text) for text, _ in block.statements())
    states = None
    for inner in block.blocks:
        key, value = _attribute(inner.head)
        attributes[key] = value
        if key == "type":
            states = braces.names(inner.text)
    if "type" not in attributes:
        raise place.error('it has no type; add one like \'type: discrete[2] = {"no", "yes"};\'.')
    declared = _DISCRETE.match(attributes["type"])
    if not declared:
        raise refusal(f"of the type '{braces.shown(attributes['type'])}'", place)
    if states is None:
        states = numbered_states(int(declared[1]), place)
    check_state_count(int(declared[1]), states, place)
    builder.add_variable(name, states, place, braces.unquoted(attributes.get("name", "")))
    builder.passed_over |= attributes.keys() - {"type", "name", ""}


def _read_table(block: Block, builder: Builder) -> None:
    family = builder.family(*braces.family_names(block.head, block.place), block.place)
    labels, texts, others = split_rows(block)
    default = _default_row(others, family, complete=len(labels) == family.row_count)
    rows = LabelledRows(
        list(map(tuple, braces.words_of_each(labels))),
        list(map(str.lstrip, texts, repeat(":= \t\n"))),
        default,
        row_places(block),
    )
    indices = [numbered_states(size, family.place) for size in family.shape[:-1]]
    builder.add_table(family, placed(rows, family, indices))


def _default_row(statements: list[str], family: Family, complete: bool) -> str | None:
    """The numbers after `default`, or the one bare row of a root."""
    default = None
    for statement in statements:
        key, value = _attribute(statement)
        if key == "function":
            if not complete:
                raise noisy_max_refusal(family)
        elif default is None and (key == "default" or (not key and len(family.scope) == 1)):
            default = value
        else:
            raise braces.unexpected(statement, family.place, "(state numbers): probabilities;")
    return default
