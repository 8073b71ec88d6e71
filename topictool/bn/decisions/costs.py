"""The table that says what can be checked or repaired, and at what cost."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from topictool.bn.model import Network
from topictool.bn.names import find_state, find_variable
from topictool.core.errors import InputError, listed, located
from topictool.core.records import read_records
from topictool.core.streams import display_name, open_input
from topictool.core.text import read_lines

_SYNONYMS = {"component": "variable", "node": "variable", "part": "variable"}
_REQUIRED = ("variable", "check", "repair")
_DECIMAL_COMMA = re.compile(r",(?=\d\d?$)")  # 15,5 is clear; 1,200 is not
_NORMAL_STATES = {"normal", "ok", "okay", "good", "working", "fine"}


class Costs(NamedTuple):
    """One variable's row. A cost of None means that the action is not possible."""

    normal: int | None  # the state that a repair restores
    check: float | None
    repair: float | None


def read_costs(source: Path | str, network: Network, problem: int) -> dict[int, Costs]:
    name = display_name(source)
    costs: dict[int, Costs] = {}
    with open_input(source) as stream:
        table = read_records(read_lines(stream, name=name), name, [*_REQUIRED, *_SYNONYMS])
        with located(name):
            columns = _columns(table.columns)
        for line, cells in table.records:
            row = {role: cells.get(column, "").strip() for role, column in columns.items()}
            with located(f"{name}, line {line}"):
                variable = find_variable(network, row["variable"])
                if variable in costs:
                    raise InputError(f"{row['variable']} has a row already; remove one.")
                costs[variable] = _row_costs(network, variable, row, variable == problem)
    if all(row.repair is None for variable, row in costs.items() if variable != problem):
        raise InputError(f"{name} has nothing to repair; give at least one part a repair cost.")
    return costs


def _columns(header: Sequence[str]) -> dict[str, str]:
    """The column for each role, so that `Repair cost` and `normal_state` are understood."""
    columns: dict[str, str] = {}
    for column in header:
        word = re.sub(r"(?<![\s_-])[\s_-]*+(costs?|state)$", "", column.strip().lower())
        role = _SYNONYMS.get(word, word)
        if role in (*_REQUIRED, "normal") and columns.setdefault(role, column) != column:
            raise InputError(f"both {columns[role]} and {column} give the {role}; remove one.")
    if missing := [role for role in _REQUIRED if role not in columns]:
        raise InputError(
            f"no column is called {listed(missing)}; "
            "start the table with the line variable,normal,check,repair."
        )
    return columns


def _row_costs(network: Network, variable: int, row: Mapping[str, str], is_problem: bool) -> Costs:
    check, repair = _cost(row, "check"), _cost(row, "repair")
    if row.get("normal"):
        return Costs(find_state(network, variable, row["normal"]), check, repair)
    if is_problem or repair is None:
        return Costs(None, check, repair)
    name, states, _ = network.variables[variable]
    normal = [index for index, state in enumerate(states) if state.lower() in _NORMAL_STATES]
    if len(normal) != 1:
        raise InputError(
            f"cannot tell which state a repair gives {name}; "
            f"put one of {listed(states)} in a column called normal."
        )
    return Costs(normal[0], check, repair)


def _cost(row: Mapping[str, str], role: str) -> float | None:
    if row[role].lower() in ("", "-", "na", "n/a", "nan"):
        return None
    try:
        cost = float(_DECIMAL_COMMA.sub(".", row[role]))
    except ValueError:
        cost = math.nan
    if not 0 <= cost < math.inf:
        raise InputError(
            f"the {role} cost '{row[role]}' is not a plain number of 0 or more; "
            "write it like 1200.5, or leave it empty if the action is not possible."
        )
    return cost
