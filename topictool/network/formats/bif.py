"""BIF, the Bayesian Interchange Format (Cozman 1998), in the dialects that programs write."""

import re
from collections.abc import Iterator, Sequence

from topictool.core.arrays import Floats
from topictool.network.formats import braces, writing
from topictool.network.formats.braces import Block
from topictool.network.formats.builder import Builder, check_state_count
from topictool.network.formats.rows import (
    Label,
    LabelledRows,
    noisy_max_refusal,
    placed,
    row_places,
    split_rows,
)
from topictool.network.formats.source import Source, numbers, observed_state, property_name
from topictool.network.formats.tables import Family
from topictool.network.model import Network

# A property is free text up to a semicolon. Where that is forgotten, the next entry ends it.
_PROPERTY = (
    r'(?<![^\s;{}])property(?=[\s"])(?!\s*[{},|)])'
    rf'(?P<text>(?:{braces.STRING}(?=\s*;)|"[^"\n]*"|"|[^;"\n]++'
    r"|\n(?![ \t]*(?:[}(]|(?:property|type|table|default|variable|probability)\b)))*+);?"
)
_KEYWORD = re.compile(r"[A-Za-z]*")
_TYPE = re.compile(r"type\s+discrete\s*(?:\[\s*(\d{1,9})\s*\])?\s*=?", re.IGNORECASE)


def read(source: Source) -> Network:
    source = _masked(source)
    builder = Builder(source)
    whole = braces.parse(source)
    braces.refuse_statements(whole, "variable NAME {")
    blocks = []
    for block in whole.blocks:
        keyword, name = _split_keyword(block.head)
        if keyword == "network":
            builder.name = braces.unquoted(name)
        blocks += block.blocks if keyword == "network" else [block]
    tables = []
    for block in blocks:
        keyword, name = _split_keyword(block.head)
        if keyword == "variable":
            _read_variable(braces.unquoted(name), block, builder)
        elif keyword == "probability":
            tables.append(block)
        else:
            raise braces.unexpected(block.head, block.place, "variable' or 'probability")
    _read_tables(tables, builder)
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
        for label, row in writing.rows(table, [states[parent] for parent in parents], ", "):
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


def _split_keyword(text: str) -> tuple[str, str]:
    keyword = _KEYWORD.findall(text[:20])[0]
    return keyword.lower(), text[len(keyword) :].strip()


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
        states = _between_commas(listing) if "," in listing else states
        check_state_count(int(declared[1]), states, place)
    builder.add_variable(name, states, place)
    for statement, at in block.statements(name):
        keyword, text = _split_keyword(statement)
        if keyword != "property":
            raise braces.unexpected(statement, at, "property")
        if finding := observed_state(braces.unquoted(text)):
            builder.add_finding(name, finding if finding in states else braces.unquoted(finding))
        else:
            builder.passed_over.add(property_name(braces.unquoted(text)))


def _between_commas(text: str) -> list[str]:
    """The names of a list whose writer left spaces in them unquoted."""
    return [braces.unquoted(name.strip()) for name in text.split(",")]


def _read_tables(blocks: list[Block], builder: Builder) -> None:
    """Pedigrees and time slices repeat a few tables many times, so each is parsed only once."""
    parsed: dict[object, Floats] = {}
    for block in blocks:
        family = builder.family(*braces.family_names(block.head, block.place), block.place)
        key = block.text, len(block.blocks), *[variable.states for variable in family.variables]
        if (table := parsed.get(key)) is None:
            table = parsed[key] = _table(block, family)
        builder.add_table(family, table.copy())


def _table(block: Block, family: Family) -> Floats:
    labels, texts, others = split_rows(block)
    entries = _entries(others, family, complete=len(labels) == family.row_count)
    if "table" in entries:
        if labels:
            raise family.place.error("it has both a 'table' and labelled rows; keep one form.")
        return family.from_child_slowest(numbers(braces.names(entries["table"]), family.place))
    states = [parent.states for parent in family.variables[:-1]]
    rows = LabelledRows(_labels(labels, states), texts, entries.get("default"), row_places(block))
    return placed(rows, family, states)


def _entries(statements: list[str], family: Family, complete: bool) -> dict[str, str]:
    """The numbers after `table` and after `default`."""
    entries = {}
    for statement in statements:
        keyword, text = _split_keyword(statement)
        if not keyword and len(family.scope) == 1:
            keyword = "table"
        if keyword == "property":
            if not complete and re.fullmatch(r"function\W+max", braces.unquoted(text)):
                raise noisy_max_refusal(family)
        elif keyword in ("table", "default") and keyword not in entries:
            entries[keyword] = text
        else:
            raise braces.unexpected(statement, family.place, "(states) numbers;")
    return entries


def _labels(texts: Sequence[str], states: Sequence[Sequence[str]]) -> list[Label]:
    if '"' in "".join(texts):
        return list(map(tuple, map(braces.names, texts)))
    if " " in "".join(map("".join, states)):
        return list(map(tuple, map(_between_commas, texts)))
    return list(map(tuple, braces.words_of_each(texts)))
