"""Evidence as people give it: findings, likelihoods, interventions and files of findings."""

import logging
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from os import PathLike, fspath
from typing import Any, TypedDict

import numpy as np

from topictool.bn.formats import NetworkLike, as_network, input_paths
from topictool.bn.model import Evidence, ImpossibleError, Network, intervene
from topictool.bn.names import (
    find_finding,
    find_state,
    find_variable,
    is_variable,
    split_assignment,
)
from topictool.core.arrays import Floats
from topictool.core.errors import InputError, counted, listed, located, several
from topictool.core.streams import display_name, read_whole
from topictool.core.text import TEXT_LIMIT, decode

type Names = str | int | Iterable[str | int]
type Findings = Mapping[Any, object] | Iterable[str] | None  # or a Series, or a frame of one row
type RowsLike = PathLike[str] | str | Iterable[Any]  # a path, a data frame or a list of dicts

_TABLE_START = re.compile(r"[{[]|[^=]*$|sep=[,;|]$")

log = logging.getLogger(__name__)


class EvidenceOptions(TypedDict, total=False):
    """What any call that takes `evidence` takes as well."""

    evidence_file: PathLike[str] | str | None
    likelihoods: Mapping[Any, Iterable[Any] | None] | Iterable[str] | None  # a weight a state
    do: Findings
    saved_findings: bool


def load_with_evidence(
    source: NetworkLike,
    evidence: Findings,
    other_input: object = None,
    asked: Names = (),
    /,
    *,
    evidence_file: PathLike[str] | str | None = None,
    likelihoods: Any = None,
    do: Findings = None,
    saved_findings: bool = False,
) -> tuple[Network, Evidence]:
    """The network, with any interventions made, and the evidence about it.

    The call's `other_input` is only checked not to compete for stdin. `asked` has the
    variables that it is about, if not all.
    """
    input_paths(source, evidence_file, other_input)
    network = as_network(source)
    with naming_the_file(source):
        stated = findings_of(network, evidence)
        settings = merge_findings(network, findings_of(network, do))
        weights = _likelihoods_of(network, likelihoods)
    if evidence_file:
        filed = _read_findings(fspath(evidence_file), network)
        if not filed:
            log.info(f"{display_name(fspath(evidence_file))} holds no finding.")
        stated += filed
    merge_findings(network, [*stated, *settings.items()])
    saved = _saved_findings(network, saved_findings)
    observed = {v: state for v, state in saved.items() if v not in settings} | dict(stated)
    known = Evidence(observed, weights)
    if settings and network.remarks:
        from topictool.bn.causes import check_intervention

        # Each of many cases may observe any variable.
        about = [] if other_input is not None else variables_named(network, source, asked)
        everything = range(len(network.variables))
        check_intervention(network, settings, [*(about or everything), *known.variables])
    return intervene(network, settings), known


def naming_the_file(source: NetworkLike) -> AbstractContextManager[None]:
    return nullcontext() if isinstance(source, Network) else located(display_name(fspath(source)))


def variables_named(network: Network, source: NetworkLike, names: Names | None) -> list[int]:
    """Each variable once, in the order named. A name may be several, with commas between."""
    if hasattr(names, "items"):
        raise InputError("Name variables without their states; give findings as `evidence`.")
    variables = []
    for name in as_names(names):
        if "=" in name and not is_variable(network, name):
            raise InputError(
                f"'{name}' is not a variable; if it is a finding, put `evidence` before it."
            )
        parts = [name] if is_variable(network, name) else name.strip(", ").split(",")
        with naming_the_file(source):
            variables += [find_variable(network, part.strip() or name) for part in parts]
    return list(dict.fromkeys(variables))


def as_names(given: object) -> Iterator[str]:
    """One name or several, as text: those of a UAI file are whole numbers."""
    return map(str, several(given))


def findings_of(network: Network, given: Findings) -> list[tuple[int, int]]:
    """The variable and state of each finding. None and NaN stand for no finding."""
    is_frame = hasattr(type(given), "columns")
    if not (is_frame or hasattr(given, "items")):
        return [find_finding(network, text) for text in as_names(given)]
    from topictool.bn import cases

    with cases.Rows(given if is_frame else [given]).open(()) as table:
        rows = list(table.records)
    if len(rows) != 1:
        raise InputError(f"Findings are one row, not {len(rows):,}; give a table as `cases`.")
    return cases.findings_in(network, rows[0].cells)


def merge_findings(network: Network, findings: Iterable[tuple[int, int]]) -> dict[int, int]:
    merged: dict[int, int] = {}
    for variable, state in findings:
        if merged.setdefault(variable, state) != state:
            first, second = (network.finding_name(variable, s) for s in (merged[variable], state))
            raise ImpossibleError(f"{first} together with {second} is impossible; keep one.")
    return merged


def _likelihoods_of(network: Network, given: Any) -> dict[int, Floats]:
    """Weights by variable, or each as VARIABLE=WEIGHT,WEIGHT,... Those of one variable multiply."""
    if hasattr(given, "items"):
        reports = [(find_variable(network, str(name)), row) for name, row in given.items()]
    else:
        reports = [split_assignment(network, text) for text in as_names(given)]
    likelihoods: dict[int, Floats] = {}
    for variable, row in (report for report in reports if report[1] is not None):
        weights = _weights(network, variable, row)
        try:
            with np.errstate(all="raise"):
                likelihoods[variable] = weights * likelihoods.get(variable, 1.0)
        except FloatingPointError as error:
            name = network.variables[variable].name
            raise InputError(f"The likelihoods of {name} are too extreme; rescale them.") from error
    return likelihoods


def _weights(network: Network, variable: int, row: Any) -> Floats:
    """They come in the order of the states, or in a mapping by state."""
    name, states, _ = network.variables[variable]
    if isinstance(row, Mapping):
        by_state = {find_state(network, variable, str(state)): row[state] for state in row}
        row = [by_state[state] for state in sorted(by_state)]
    try:
        weights = list(map(float, row.split(",") if isinstance(row, str) else row))
    except TypeError, ValueError:
        weights = []
    if len(weights) != len(states) or not all(0 <= weight < math.inf for weight in weights):
        raise InputError(
            f"The likelihood of {name} needs {counted(len(states), 'weight')} of 0 or more, "
            f"with commas between, for its states in order: {listed(states)}."
        )
    return np.array(weights)


def _saved_findings(network: Network, wanted: bool) -> dict[int, int]:
    saved = network.saved_findings
    names = listed(network.finding_name(*finding) for finding in saved.items())
    summary = f"The file holds {counted(len(saved), 'saved finding')}"
    if saved and not wanted:
        log.info(f"{summary}, not applied ({names}); to apply them add `saved_findings=True`.")
    elif wanted:
        log.info(f"{summary}: {names}." if saved else f"{summary}.")
    return dict(saved) if wanted else {}


def _read_findings(source: str, network: Network) -> list[tuple[int, int]]:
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
    from topictool.bn.cases import findings_in
    from topictool.core.records import read_records

    expected = ["variable", "state", *(variable.name for variable in network.variables)]
    table = read_records(text.splitlines(keepends=True), name, expected)
    records = list(table.records)
    headings = {column.lower(): column for column in table.columns}
    is_long = headings.keys() >= {"variable", "state"}
    if not is_long and len(records) != 1:
        raise InputError(
            f"{name} is neither one case nor a list of findings; write a VARIABLE=STATE on each "
            "line, or give many cases to bn query as `cases`."
        )
    findings = []
    for line, cells in records:
        if is_long:
            cells = {cells[headings["variable"]]: cells[headings["state"]]}
        with located(f"{name}, line {line}"):
            findings += findings_in(network, cells)
    return findings
