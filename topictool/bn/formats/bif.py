"""BIF, the Bayesian Interchange Format (Cozman 1998), in the dialects that programs write."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, product, repeat
from operator import not_

from topictool.bn.formats import braces, writing
from topictool.bn.formats.braces import Block, split_keyword
from topictool.bn.formats.builder import Builder, check_state_count, numbered_states
from topictool.bn.formats.source import Source, numbers
from topictool.bn.formats.tables import Family, LabelledRows, placed
from topictool.bn.model import Network
from topictool.core.arrays import Floats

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
        yield from (f"  property {k} = {v};" for k, v in writing.remarks_on(network, variable))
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


def read_tables(blocks: Iterable[Block], builder: Builder, *, by_number: bool) -> None:
    """Read the `probability (child | parents) { ... }` blocks, which DSC has too.

    Rows are labelled with the names of the parents' states, or else `by_number`.
    Pedigrees and time slices repeat a few tables many times, so each is parsed only once.
    """
    parsed: dict[object, Floats] = {}
    for block in blocks:
        braces.refuse_blocks(block)
        family = builder.family(*braces.family_names(block.head, block.place), block.place)
        key = block.text, *[variable.states for variable in family.variables]
        if (table := parsed.get(key)) is None:
            table = parsed[key] = _table(block, family, by_number)
        builder.add_table(family, table.copy())


def _table(block: Block, family: Family, by_number: bool) -> Floats:
    labels, texts, others = _split_rows(block.text)
    entries = _entries(others, family, complete=len(labels) == family.row_count)
    if "table" in entries:
        if labels:
            raise family.place.error("it has both a 'table' and labelled rows; keep one form.")
        return family.from_child_slowest(numbers(braces.names(entries["table"]), family.place))
    keys = [
        numbered_states(len(parent.states), family.place) if by_number else parent.states
        for parent in family.variables[:-1]
    ]
    places = (place for text, place in block.statements() if text.startswith("("))
    rows = LabelledRows(_label_words(labels, keys), texts, entries.get("default"), places)
    return placed(rows, family, keys)


def _split_rows(body: str) -> tuple[Sequence[str], Sequence[str], list[str]]:
    """The labels of the `(label) numbers;` rows, their numbers, and all other statements."""
    statements = list(filter(None, map(str.strip, body.split(";"))))
    is_row = list(map(str.startswith, statements, repeat("(")))
    others = list(compress(statements, map(not_, is_row)))
    if len(others) == len(statements):
        return (), (), others
    rows = map(str.removeprefix, compress(statements, is_row), repeat("("))
    labels, _, texts = zip(*map(str.rpartition, rows, repeat(")")), strict=True)
    return labels, texts, others


def _entries(statements: list[str], family: Family, complete: bool) -> dict[str, str]:
    """The numbers after `table`, which a root may leave unsaid, and after `default`."""
    entries = {}
    for statement in statements:
        keyword, text = braces.split_keyword(statement)
        if not keyword and len(family.scope) == 1:
            keyword = "table"
        if keyword in ("table", "default") and keyword not in entries:
            entries[keyword] = text
        elif keyword not in ("property", "function"):
            raise braces.unexpected(statement, family.place, "(states) numbers;")
        elif not complete and (keyword == "function" or _says_noisy_max(text)):
            raise family.place.error(
                "it is a noisy-MAX node that lists only some of its rows, and the format does not "
                "define the others; save the network with full tables, or as XDSL."
            )
    return entries


def _says_noisy_max(property_text: str) -> bool:
    return bool(re.fullmatch(r"function\W+max", braces.unquoted(property_text)))


def _label_words(labels: Sequence[str], keys: Sequence[Sequence[str]]) -> Iterator[list[str]]:
    if '"' in "".join(labels):
        return map(braces.names, labels)
    if " " in "".join(map("".join, keys)):
        return map(braces.between_commas, labels)
    # The usual case takes no Python step for each row.
    return map(str.split, map(str.replace, labels, repeat(","), repeat(" ")))
