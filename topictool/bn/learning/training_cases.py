"""The cases that tables are learned from, which may also have to tell each variable's states."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from topictool.bn.findings import MISSING, is_id_column, state_in_cell
from topictool.bn.model import Network
from topictool.bn.names import find_variable, is_variable
from topictool.bn.question import UNOBSERVED
from topictool.bn.sketch import Sketch
from topictool.core.arrays import Ints
from topictool.core.errors import InputError, listed, located
from topictool.core.escaping import unguarded
from topictool.core.records import Record, read_records
from topictool.core.streams import display_name, open_input
from topictool.core.text import read_lines

MOST_FOUND_STATES = 200
_ROWS_PER_BATCH = 1024

log = logging.getLogger(__name__)


class _Column(NamedTuple):
    texts: list[str]  # each distinct one
    codes: Ints  # for each case, a position in `texts`


def read_training_cases(source: Path | str, graph: Network | Sketch) -> tuple[Network, Ints]:
    """The graph with all its states, and the cases as states (cases, variables)."""
    name = display_name(source)
    network = graph.network(defaultdict(lambda: [""])) if isinstance(graph, Sketch) else graph
    expected = [text for each in network.variables for text in (each.name, each.label) if text]
    with open_input(source) as stream:
        table = read_records(read_lines(stream, name=name), name, expected)
        lines, by_heading = _coded(table.records)
    with located(name):
        if not lines:
            raise InputError("it holds no cases; give a header of variables, then a row a case.")
        columns = _by_variable(by_heading, network)
        found = _unlisted_states(graph, columns) if isinstance(graph, Sketch) else {}
    if isinstance(graph, Sketch):
        network = graph.network(found)
    cases = np.full((len(network.variables), len(lines)), UNOBSERVED, np.int32)
    for variable, (texts, codes) in columns.items():
        states = []
        for code, text in enumerate(texts):
            try:
                states.append(state_in_cell(network, variable, text))
            except InputError as error:
                line = lines[np.argmax(codes == code)]
                raise InputError(f"{name}, line {line}: {error}") from error
        cases[variable] = np.array(states)[codes]
    if (cases == UNOBSERVED).all():
        raise InputError(f"{name} has only empty cells for these variables; give observed cases.")
    return network, cases.T


def _coded(records: Iterator[Record]) -> tuple[list[int], dict[str, _Column]]:
    """Each case's line, and each column. A key that JSON brings late is empty before that."""
    lines: list[int] = []
    codes: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(count(1).__next__, {"": 0}))
    parts: dict[str, list[Ints]] = defaultdict(lambda: [np.zeros(len(lines), np.int32)])
    while batch := list(islice(records, _ROWS_PER_BATCH)):
        for heading in dict.fromkeys([*parts, *(key for row in batch for key in row.cells)]):
            texts = [row.cells.get(heading, "") for row in batch]
            parts[heading].append(np.fromiter(map(codes[heading].__getitem__, texts), np.int32))
        lines += [row.line for row in batch]
    return lines, {
        _plain(heading): _Column([*map(_plain, codes[heading])], np.concatenate(arrays))
        for heading, arrays in parts.items()
    }


def _plain(text: str) -> str:
    return unguarded(text.strip())


def _by_variable(columns: dict[str, _Column], network: Network) -> dict[int, _Column]:
    headings: dict[int, str] = {}
    for heading in (heading for heading in columns if is_variable(network, heading)):
        first = headings.setdefault(find_variable(network, heading), heading)
        if first != heading:
            raise InputError(f"the columns {first} and {heading} are one variable; keep one.")
    unused = [h for h in columns if not (is_variable(network, h) or is_id_column(network, h))]
    lacking = [each.name for index, each in enumerate(network.variables) if index not in headings]
    if unused and lacking:  # one may be the other, misspelt
        raise InputError(
            f"there is no column for {listed(lacking)}, and no variable for {listed(unused)}; "
            "correct the names, or remove the columns that are not needed."
        )
    if unused:
        log.info(f"Columns not in the graph, and so not used: {listed(unused)}.")
    return {variable: columns[heading] for variable, heading in headings.items()}


def _unlisted_states(sketch: Sketch, columns: dict[int, _Column]) -> dict[str, Sequence[str]]:
    found = {
        name: _found_states(name, columns.get(variable))
        for variable, name in enumerate(sketch.places)
        if name not in sketch.states
    }
    if found:
        lists = (f"{name} ({listed(states, most=6)})" for name, states in found.items())
        log.info(f"States taken from the cases: {listed(lists)}.")
    return found


def _found_states(name: str, column: _Column | None) -> Sequence[str]:
    texts = {text for text in column.texts if text.lower() not in MISSING} if column else set()
    cure = f"list its states in the graph, as in '{name}: no, yes'"
    if not texts:
        raise InputError(f"no case gives {name}; add its column or, if it is hidden, {cure}.")
    if len(texts) > MOST_FOUND_STATES:
        raise InputError(
            f"{name} has {len(texts):,} different values and the limit is {MOST_FOUND_STATES}; "
            "group them into a few ranges or kinds."
        )
    spellings: dict[tuple[float, str], str] = {}
    for text in sorted(texts):
        if (first := spellings.setdefault(_sort_key(text), text)) != text:
            raise InputError(
                f"{name} has both '{first}' and '{text}'; spell them alike, or {cure}."
            )
    return [spellings[key] for key in sorted(spellings)]


def _sort_key(text: str) -> tuple[float, str]:
    """Numbers by value, and then words."""
    return (float(text), "") if re.fullmatch(r"-?\d+(\.\d*)?", text) else (np.inf, text.casefold())
