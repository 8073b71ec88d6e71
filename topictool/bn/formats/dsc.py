"""DSC, the text format of Microsoft's MSBN, which bnlearn and GeNIe also write."""

import re

from topictool.bn.formats import braces
from topictool.bn.formats.bif import read_tables
from topictool.bn.formats.braces import Block
from topictool.bn.formats.builder import Builder, check_state_count, numbered_states, refusal
from topictool.bn.formats.source import Source
from topictool.bn.model import Network

# The header has no semicolon, so it is part of the first block's head.
_HEADER = re.compile(r'\s*\w+\s+network\s*"([^"]*)"', re.IGNORECASE)
_NODE = re.compile(r'(?:^|\s)node\s+("[^"]*"|\S+)$', re.IGNORECASE)
_PROBABILITY = re.compile(r"(?:^|\s)probability\s*\(", re.IGNORECASE)
_DISCRETE = re.compile(r"discrete\s*\[\s*(\d{1,9})\s*\]", re.IGNORECASE)


def read(source: Source) -> Network:
    source = braces.masked(source, braces.SLASH_COMMENTS)
    # Writers differ in which of these marks, if either, stands between a key and its value.
    source = Source(source.name, source.text.replace(":", " ").replace("=", " "))
    header = _HEADER.match(source.text)
    builder = Builder(source, braces.unquoted(f'"{header[1]}"') if header else "")
    blocks = braces.parse(source).blocks
    for block in blocks:
        if node := _NODE.search(block.head):
            _read_node(braces.unquoted(node[1]), block, builder)
    tables = (block for block in blocks if _PROBABILITY.search(block.head))
    read_tables(tables, builder, by_number=True)
    return builder.build()


def _attribute(statement: str) -> tuple[str, str]:
    key, value = braces.split_keyword(statement)
    return key, re.sub(r"^is\s+", "", value)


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
