"""`predict` and `evaluate`: a network put to work on a table of cases."""

import logging
import math
from collections.abc import Iterator

from topictool.bn.by_case import masses
from topictool.bn.cases import CaseReader, Rows
from topictool.bn.evidence import RowsLike, naming_the_file
from topictool.bn.formats import NetworkLike, as_network, input_paths
from topictool.bn.model import UNOBSERVED, Evidence, Network
from topictool.bn.names import find_variable
from topictool.bn.scorecard import Scorecard, best_states
from topictool.core.errors import InputError
from topictool.core.progress import progress
from topictool.core.table import Table
from topictool.core.table_text import Batch

log = logging.getLogger(__name__)


def predict(
    network: NetworkLike, target: str | int, cases: RowsLike, *, stream: bool = False
) -> Table:
    """For each case, the `best` state of `target` given its other cells, and its `probability`."""
    input_paths(network, cases)
    model = as_network(network)
    variable = _target_of(model, network, target)
    names = model.variables[variable].states

    def batches() -> Iterator[Batch]:
        for ids, _, posteriors in masses(model, Evidence(), cases, variable):
            found = zip(best_states(posteriors), posteriors.max(axis=1).tolist(), strict=True)
            cells = (("impossible", None) if math.isnan(p) else (names[s], p) for s, p in found)
            yield [ids, *zip(*cells, strict=True)]

    table = Table(["case", "best", "probability"], batches=batches(), bars=["probability"])
    return table if stream else table.collect()


def evaluate(
    network: NetworkLike,
    cases: RowsLike,
    *,
    target: str | int | None = None,
    weights: str | None = None,
) -> Table:
    """The log likelihood of held-out `cases`, and how well `target` is predicted from the rest.

    `weights` names a column that says how many cases each row stands for.
    """
    input_paths(network, cases)
    model, rows = as_network(network), Rows(cases)
    variable = None if target is None else _target_of(model, network, target)
    card, has_findings = Scorecard(variable, alone=True), False
    with progress("Scoring", "cases") as advance:
        for ids, states, counts in CaseReader(rows, model, weights=weights).whole(weighted=True):
            card.add(model, states, counts)
            needed = states if variable is None else states[:, variable]
            has_findings |= bool((needed[counts > 0] != UNOBSERVED).any())
            advance(len(ids))
    if not has_findings:
        what = "any variable" if variable is None else model.variables[variable].name
        raise InputError(f"{rows.name} has no case with a state of {what}, so nothing to score.")
    if variable is not None and model.state_counts[variable] > 2:
        log.info("AUC is the plain mean over the states, each taken against the rest.")
    return card.table()


def _target_of(network: Network, source: NetworkLike, name: str | int) -> int:
    with naming_the_file(source):
        return find_variable(network, str(name))
