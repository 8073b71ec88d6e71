"""Hugin's NET language, which SamIam, GeNIe, UnBBayes and bnlearn also write."""

import re
from collections.abc import Iterator
from itertools import count

from topictool.core.arrays import Floats
from topictool.core.errors import listed
from topictool.network.formats import braces, writing
from topictool.network.formats.braces import Block, Field, listed_in, text_in
from topictool.network.formats.builder import Builder, numbered_states, refusal
from topictool.network.formats.source import Place, Source, interval_names, numbers
from topictool.network.formats.tables import Family
from topictool.network.model import Network

_NODE = re.compile(
    r"(?:(?:discrete\s+)?(?P<chance>node)|(?:discrete\s+)?(?P<other>decision|function|utility)"
    r'|(?P<continuous>continuous)\s+node)\s+(?P<name>"[^"]*"|\S+)',
    re.IGNORECASE,
)
_KEYWORDS = {
    "net",
    "class",
    "instance",
    "potential",
    "node",
    "discrete",
    "continuous",
    "decision",
    "utility",
    "function",
    "temporal",
}


def read(source: Source) -> Network:
    source = braces.masked(source, f"%.*|{braces.SLASH_COMMENTS}")
    builder = Builder(source)
    whole = braces.parse(source)
    braces.refuse_statements(whole, "node NAME {")
    potentials = []
    for block in whole.blocks:
        head = block.head.lower()
        if head.startswith(("class", "instance")):
            raise block.place.error(
                "this is a class of an object-oriented network; "
                "in Hugin, create a runtime domain and save that as a NET file."
            )
        braces.refuse_blocks(block)
        if head == "net":
            builder.name = text_in(block.fields(), "name")
        elif head.startswith("potential"):
            potentials.append(block)
        else:
            _read_node(block, builder)
    without_data = [family for block in potentials if (family := _read_potential(block, builder))]
    builder.add_uniform(without_data, "Hugin")
    return builder.build(rescaled_by="Hugin")


def write(network: Network) -> Iterator[str]:
    writing.check_directed(network)
    writing.mention_findings(network, "NET")
    names = _identifiers(network)
    yield f"net\n{{\n  name = {writing.quoted(network.name)};\n}}"
    for name, variable in zip(names, network.variables, strict=True):
        yield f"node {name}\n{{"
        yield f"  label = {writing.quoted(variable.label or variable.name)};"
        yield f"  states = ({' '.join(map(writing.quoted, variable.states))});\n}}"
    for (*parents, child), table in network.factors:
        given = " | " + " ".join(names[parent] for parent in parents) if parents else ""
        yield f"potential ({names[child]}{given})\n{{\n  data = {_nested(table)};\n}}"


def _read_node(block: Block, builder: Builder) -> None:
    declared = _NODE.fullmatch(block.head)
    if not declared:
        raise braces.unexpected(block.head, block.place, "node NAME' or 'potential (...)")
    name = braces.unquoted(declared["name"])
    place = block.place.about(name)
    if not declared["chance"]:
        raise refusal(f"a {(declared['other'] or declared['continuous']).lower()} node", place)
    fields = block.fields(name)
    builder.add_variable(name, _states(fields, place), place, text_in(fields, "label"))
    builder.passed_over |= fields.keys() - {"states", "label"}


def _states(fields: dict[str, Field], place: Place) -> list[str]:
    """Hugin leaves the states of numbered, interval and Boolean nodes without labels."""
    labels = [label.strip() for label in listed_in(fields, "states")]  # UnBBayes pads them
    implied = listed_in(fields, "state_values")
    subtype = text_in(fields, "subtype").lower()
    if subtype == "interval":
        implied = interval_names(implied)
    elif subtype == "boolean":
        implied = ["false", "true"]
    if not labels:
        return implied
    if len(implied) != len(labels):
        implied = numbered_states(len(labels), place)
    return [label or other for label, other in zip(labels, implied, strict=True)]


def _read_potential(block: Block, builder: Builder) -> Family | None:
    """Add the table, or return the family of a potential that has none."""
    family = builder.family(*braces.family_names(block.head, block.place), block.place)
    fields = block.fields(family.place.node)
    builder.passed_over |= fields.keys() - {"data"}
    if "data" in fields:
        builder.add_table(family, numbers(listed_in(fields, "data"), fields["data"].place))
        return None
    if listed_in(fields, "model_data"):
        raise family.place.error(
            "its table is an expression (model_data) with no numbers; "
            "in Hugin, turn the expression into a table and save again."
        )
    return family


def _identifiers(network: Network) -> list[str]:
    """NET names are C identifiers. A name that is not one is kept as the node's label."""
    names = [variable.name for variable in network.variables]
    taken = set(names) | _KEYWORDS
    renamed = []
    for position, name in enumerate(names):
        stem = writing.identifier(name)
        if stem != name or name in _KEYWORDS:
            candidates = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
            names[position] = next(other for other in candidates if other not in taken)
            taken.add(names[position])
            renamed.append(f"{name} (now {names[position]})")
    if renamed:
        writing.mention_loss("NET", f"the names {listed(renamed)}")
    return names


def _nested(table: Floats) -> str:
    parts = [f"({row})" for row in writing.row_texts(table)]
    for size in reversed(table.shape[:-1]):
        groups = (parts[start : start + size] for start in range(0, len(parts), size))
        parts = ["(" + "\n    ".join(group) + ")" for group in groups]
    return parts[0]
