"""Evidence as people write it: findings, likelihoods and files of findings."""

import math
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from topictool.bn.model import Network
from topictool.bn.names import (
    find_finding,
    find_state,
    find_variable,
    is_variable,
    split_assignment,
)
from topictool.bn.question import UNOBSERVED
from topictool.bn.reduction import ImpossibleError
from topictool.core.arrays import Floats
from topictool.core.errors import InputError, counted, listed, located
from topictool.core.streams import display_name, read_whole
from topictool.core.text import TEXT_LIMIT, decode

ID_COLUMNS = ("case", "id", "case_id", "column 1")  # the last is a nameless first column
MISSING = ("", "?", "*", "na", "n/a", "nan")  # unless the variable has a state of that name

_TABLE_START = re.compile(r"[{[]|[^=]*$|sep=[,;|]$")


def merge_findings(network: Network, findings: Iterable[tuple[int, int]]) -> dict[int, int]:
    merged: dict[int, int] = {}
    for variable, state in findings:
        if merged.setdefault(variable, state) != state:
            first, second = (network.finding_name(variable, s) for s in (merged[variable], state))
            raise ImpossibleError(f"{first} together with {second} is impossible; keep one.")
    return merged


def parse_likelihoods(network: Network, texts: Iterable[str]) -> dict[int, Floats]:
    """Read each VARIABLE=WEIGHT,WEIGHT,... Reports on one variable multiply."""
    likelihoods: dict[int, Floats] = {}
    for text in texts:
        variable, numbers = split_assignment(network, text)
        name, states, _ = network.variables[variable]
        try:
            weights = [float(number) for number in numbers.split(",")]
        except ValueError:
            weights = []
        if len(weights) != len(states) or not all(0 <= weight < math.inf for weight in weights):
            raise InputError(
                f"The likelihood of {name} needs {counted(len(states), 'weight')} of 0 or more, "
                f"with commas between, for its states in order: {listed(states)}."
            )
        try:
            with np.errstate(all="raise"):
                likelihoods[variable] = np.array(weights) * likelihoods.get(variable, 1.0)
        except FloatingPointError as error:
            raise InputError(f"The likelihoods of {name} are too extreme; rescale them.") from error
    return likelihoods


def state_in_cell(network: Network, variable: int, text: str) -> int:
    """The state that a table's cell names, or UNOBSERVED."""
    try:
        return find_state(network, variable, text)
    except InputError:
        if text.strip().lower() in MISSING:
            return UNOBSERVED
        raise


def is_id_column(network: Network, heading: str) -> bool:
    return heading.lower() in ID_COLUMNS and not is_variable(network, heading)


def read_findings(source: Path | str, network: Network) -> list[tuple[int, int]]:
    """Read lines of VARIABLE=STATE, a UAI evidence file, or a table or JSON object of findings."""
    name = display_name(source)
    text = decode(read_whole(source, TEXT_LIMIT, "findings"), name=name)
    lines = [
        (number, line.strip())
        for number, line in enumerate(text.splitlines(), 1)
        if line.strip() and not line.lstrip().startswith("#")
    ]
    if re.fullmatch(r"\s*\d[\d\s]*", text):
        from topictool.bn.formats.uai import parse_evidence

        return list(parse_evidence(text, name, network).items())
    if lines and _TABLE_START.match(lines[0][1]):
        return _tabled_findings(text, name, network)
    findings = []
    for number, line in lines:
        with located(f"{name}, line {number}"):
            findings.append(find_finding(network, line))
    return findings


def _tabled_findings(text: str, name: str, network: Network) -> list[tuple[int, int]]:
    """One case with a column a variable, or the columns `variable` and `state`."""
    from topictool.core.records import read_records

    expected = ["variable", "state", *(variable.name for variable in network.variables)]
    table = read_records(text.splitlines(keepends=True), name, expected)
    records = list(table.records)
    headings = {column.lower(): column for column in table.columns}
    is_long = headings.keys() >= {"variable", "state"}
    if not is_long and len(records) != 1:
        raise InputError(
            f"{name} is neither one case nor a list of findings; write a VARIABLE=STATE on each "
            "line, or give many cases to `bn query --cases`."
        )
    findings = []
    for line, cells in records:
        if is_long:
            cells = {cells[headings["variable"]]: cells[headings["state"]]}
        with located(f"{name}, line {line}"):
            for column in (column for column in cells if not is_id_column(network, column)):
                variable = find_variable(network, column)
                if (state := state_in_cell(network, variable, cells[column])) != UNOBSERVED:
                    findings.append((variable, state))
    return findings
