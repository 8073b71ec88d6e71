"""Hugin's NET language, which SamIam, GeNIe, UnBBayes and bnlearn also write."""

import re
from collections import Counter
from collections.abc import Iterator

from topictool.bn.formats import braces, writing
from topictool.bn.formats.braces import Block, Field, listed_in, text_in
from topictool.bn.formats.builder import Builder, interval_names, refusal, state_names
from topictool.bn.formats.source import Place, Source, numbers
from topictool.bn.model import BOUNDS, REMARKS, Network
from topictool.core.arrays import Floats
from topictool.core.errors import listed

_NODE = re.compile(
    r"(?:(?:discrete\s+)?(?P<chance>node)|(?:discrete\s+)?(?P<other>decision|function|utility)"
    r'|(?P<continuous>continuous)\s+node)\s+(?P<name>"[^"]*"|\S+)',
    re.IGNORECASE,
)
_INSTANCE = re.compile(r"\binstance\s+\w+\s*:")
_KEYWORDS = re.compile(
    "net|class|instance|potential|node|discrete|continuous|decision|utility|function|temporal"
)


def read(source: Source) -> Network:
    source = braces.masked(source, f"%.*|{braces.SLASH_COMMENTS}")
    builder = Builder(source)
    whole = braces.parse(source)
    braces.refuse_statements(whole, "node NAME {")
    blocks = whole.blocks
    if blocks and (opening := braces.split_keyword(blocks[0].head))[0] == "class":
        builder.name, blocks = opening[1], _class_members(whole)
    potentials = []
    for block in blocks:
        braces.refuse_blocks(block)
        keyword, _ = braces.split_keyword(block.head)
        if keyword == "net":
            builder.name = text_in(block.fields(), "name")
        elif keyword == "potential":
            potentials.append(block)
        else:
            _read_node(block, builder)
    for block in potentials:
        _read_potential(block, builder)
    return builder.build("Hugin", rescale=True)


def write(network: Network) -> Iterator[str]:
    writing.check_directed(network)
    writing.mention_findings(network, "NET")
    names = _identifiers(network)
    yield f"net\n{{\n  name = {writing.quoted(network.name)};\n}}"
    for position, (name, variable) in enumerate(zip(names, network.variables, strict=True)):
        yield f"node {name}\n{{"
        yield from (f'  {kind} = "{text}";' for kind, text in writing.remarks_on(network, position))
        yield f"  label = {writing.quoted(variable.label or variable.name)};"
        yield f"  states = ({' '.join(map(writing.quoted, variable.states))});\n}}"
    for (*parents, child), table in network.factors:
        given = " | " + " ".join(names[parent] for parent in parents) if parents else ""
        yield f"potential ({names[child]}{given})\n{{\n  data = {_nested(table)};\n}}"


def _class_members(whole: Block) -> list[Block]:
    """Hugin saves even a plain network as a class, which is whole unless it uses other classes."""
    first, *others = whole.blocks
    if others or _INSTANCE.search(first.place.source.text):
        raise first.place.error(
            "this network is made of several classes; "
            "in Hugin, create a runtime domain and save that as a NET file."
        )
    return first.blocks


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
    builder.passed_over |= fields.keys() - {"states", "label", *REMARKS}
    for kind in fields.keys() & set(REMARKS):
        builder.add_remark(name, kind, text_in(fields, kind).split())
    if text_in(fields, "subtype").lower() == "interval":
        builder.add_remark(name, BOUNDS, listed_in(fields, "state_values"))


def _states(fields: dict[str, Field], place: Place) -> list[str]:
    """Hugin leaves the states of numbered, interval and Boolean nodes without labels."""
    labels = [label.strip() for label in listed_in(fields, "states")]  # UnBBayes pads them
    values = listed_in(fields, "state_values")
    subtype = text_in(fields, "subtype").lower()
    if subtype == "interval":
        values = interval_names(values)
    elif subtype == "boolean":
        values = ["false", "true"]
    return state_names(labels, values, place)


def _read_potential(block: Block, builder: Builder) -> None:
    family = builder.family(*braces.family_names(block.head, block.place), block.place)
    fields = block.fields(family.place.node)
    builder.passed_over |= fields.keys() - {"data"}
    words = listed_in(fields, "data")
    # A table that Hugin has not yet filled in is left out, or is all ones.
    if listed_in(fields, "model_data") and set(words) <= {"1"}:
        raise family.place.error(
            "its table is an expression (model_data) with no numbers; "
            "in Hugin, turn the expression into a table and save again."
        )
    if "data" in fields:
        builder.add_table(family, numbers(words, fields["data"].place))
    else:
        builder.assume_uniform(family)


def _identifiers(network: Network) -> list[str]:
    """NET names are C identifiers. A name that is not one is kept as the node's label."""
    names = [variable.name for variable in network.variables]
    taken, renamed = set(names), []
    clashes: Counter[str] = Counter()
    for position, name in enumerate(names):
        stem = chosen = writing.identifier(name)
        if stem != name or _KEYWORDS.fullmatch(name):
            while chosen in taken or _KEYWORDS.fullmatch(chosen):
                clashes[stem] += 1
                chosen = f"{stem}_{clashes[stem] + 1}"
            names[position] = chosen
            taken.add(chosen)
            renamed.append(f"{name} (now {chosen})")
    if renamed:
        writing.mention_loss("NET", f"the names {listed(renamed)}")
    return names


def _nested(table: Floats) -> str:
    parts = [f"({row})" for row in writing.row_texts(table)]
    for size in reversed(table.shape[:-1]):
        groups = (parts[start : start + size] for start in range(0, len(parts), size))
        parts = ["(" + "\n    ".join(group) + ")" for group in groups]
    return parts[0]
