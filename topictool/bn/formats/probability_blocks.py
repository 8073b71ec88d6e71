"""The `probability (child | parents) { ... }` blocks that BIF and DSC share."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, repeat
from operator import not_

from topictool.bn.formats import braces
from topictool.bn.formats.braces import Block
from topictool.bn.formats.builder import Builder, numbered_states
from topictool.bn.formats.rows import LabelledRows, placed
from topictool.bn.formats.source import numbers
from topictool.bn.formats.tables import Family
from topictool.core.arrays import Floats


def read_tables(blocks: Iterable[Block], builder: Builder, *, by_number: bool) -> None:
    """Rows are labelled with the names of the parents' states, or else `by_number`.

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
