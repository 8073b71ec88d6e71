"""BIF, the Bayesian Interchange Format (Cozman 1998), in the dialects that programs write."""

import re
from collections.abc import Iterator
from itertools import product

from topictool.bn.formats import braces, writing
from topictool.bn.formats.braces import Block, split_keyword
from topictool.bn.formats.builder import Builder, check_state_count
from topictool.bn.formats.probability_blocks import read_tables
from topictool.bn.formats.source import Source
from topictool.bn.model import Network

# A property is free text up to a semicolon. Where that is forgotten, the next entry ends it.
_PROPERTY = (
    r'(?<![^\s;{}])property(?=[\s"])(?!\s*[{},|)])'
    rf'(?P<text>(?:(?<!\\){braces.STRING}(?=\s*;)|"[^"\n]*"|"|[^;"\n]++'
    r"|\n(?![ \t]*(?:[}(]|(?:property|type|table|default|variable|probability)\b)))*+);?"
)
_TYPE = re.compile(r"type\s+discrete\s*+(?:\[\s*(\d{1,9})\s*\])?\s*=?", re.IGNORECASE)


def read(source: Source) -> Network:
    source = _masked(source)
    builder = Builder(source)
    whole = braces.parse(source)
    braces.refuse_statements(whole, "variable NAME {")
    blocks = []
    for block in whole.blocks:
        keyword, name = split_keyword(block.head)
        if keyword == "network":
            builder.name = braces.unquoted(name)
        blocks += block.blocks if keyword == "network" else [block]
    tables = []
    for block in blocks:
        keyword, name = split_keyword(block.head)
        if keyword == "variable":
            _read_variable(braces.unquoted(name), block, builder)
        elif keyword == "probability":
            tables.append(block)
        else:
            raise braces.unexpected(block.head, block.place, "variable' or 'probability")
    read_tables(tables, builder, by_number=False)
    return builder.build()


def write(network: Network) -> Iterator[str]:
    writing.check_directed(network)
    writing.mention_labels(network, "BIF")
    names = [_spelled(variable.name) for variable in network.variables]
    states = [list(map(_spelled, variable.states)) for variable in network.variables]
    yield f"network {writing.identifier(network.name)} {{\n}}"
    for variable, name in enumerate(names):
        yield f"variable {name} {{"
        yield f"  type discrete [ {len(states[variable])} ] {{ {', '.join(states[variable])} }};"
        if variable in network.saved_findings:
            yield f"  property observed {states[variable][network.saved_findings[variable]]};"
        yield "}"
    for (*parents, child), table in network.factors:
        given = " | " + ", ".join(names[parent] for parent in parents) if parents else ""
        yield f"probability ( {names[child]}{given} ) {{"
        labels = product(*(states[parent] for parent in parents))
        for label, row in zip(labels, writing.row_texts(table, ", "), strict=True):
            yield f"  ({', '.join(label)}) {row};" if parents else f"  table {row};"
        yield "}"


def _spelled(name: str) -> str:
    bare = re.fullmatch(r'(?:(?!/[/*])[^\s{}()\[\];,|"])+', name) and name != "property"
    return name if bare else writing.quoted(name)


def _masked(source: Source) -> Source:
    if not any(mark in source.text for mark in ('"', "/", "property")):
        return source
    pattern = f"{braces.STRING}|{braces.SLASH_COMMENTS}|{_PROPERTY}"
    return Source(source.name, re.sub(pattern, _mask, source.text))


def _mask(match: re.Match[str]) -> str:
    if match["text"] is None:
        return braces.mask(match)
    text = match["text"].strip()
    text = text[1:-1] if re.fullmatch(braces.STRING, text) else text
    return f"property {braces.quoted(text)};" + "\n" * match[0].count("\n")


def _read_variable(name: str, block: Block, builder: Builder) -> None:
    place = block.place.about(name)
    declared = _TYPE.fullmatch(block.blocks[0].head) if len(block.blocks) == 1 else None
    if not declared:
        raise place.error(
            "it needs one line like 'type discrete [ 2 ] { yes, no };' "
            "(only discrete nodes can be read)."
        )
    listing = block.blocks[0].text
    states = braces.names(listing)
    if declared[1] and len(states) != int(declared[1]):
        states = braces.between_commas(listing) if "," in listing else states
        check_state_count(int(declared[1]), states, place)
    builder.add_variable(name, states, place)
    for statement, at in block.statements(name):
        keyword, text = split_keyword(statement)
        if keyword != "property":
            raise braces.unexpected(statement, at, "property")
        builder.add_property(name, braces.unquoted(text), braces.unquoted)
