"""`query`, `probability` and `explain`: the choice of an engine, and the rows of its answers."""

import logging
import math
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import chain, compress, islice, product
from typing import Any, NamedTuple, Unpack, overload

import numpy as np

from topictool.bn.evidence import (
    EvidenceOptions,
    Findings,
    Names,
    RowsLike,
    load_with_evidence,
    variables_named,
)
from topictool.bn.exact import junction_tree
from topictool.bn.exact.case_solver import CaseSolver, with_case
from topictool.bn.exact.plan import Plan, TooLargeError
from topictool.bn.formats import NetworkLike
from topictool.bn.model import (
    AUTO,
    EXACT,
    METHODS,
    SAMPLERS,
    UNOBSERVED,
    ImpossibleError,
    Marginals,
    Query,
    SamplerOptions,
)
from topictool.core.arrays import Bools, Floats, Longs
from topictool.core.errors import InputError, counted, listed, located, one_of, whole
from topictool.core.machine import one_blas_thread
from topictool.core.progress import progress
from topictool.core.table import Table
from topictool.core.table_text import Batch, Grid, Row, columns_of

type ByState = dict[str, dict[str, float]]

_COLUMNS = ("variable", "state", "probability", "method", "error")
_MOST_JOINT_ROWS, _MOST_JOINT_VARIABLES = 2_000_000, 50
_MOST_NUMBERS = 1 << 19  # in one batch of answers to cases
_LARGEST_LOG = -math.log(sys.float_info.min)

log = logging.getLogger(__name__)


class QueryOptions(EvidenceOptions, total=False):
    joint: bool
    method: str
    samples: int | None
    seed: int
    threads: int | None
    stream: bool


class Answer(dict[str, dict[str, float]], Table):
    """answer[variable][state] is a probability. A sampler gives standard `errors` in that shape.

    It prints, and becomes a data frame, as a table with a row for each state.
    """

    def __init__(self, labels: Sequence[tuple[str, str]], found: Marginals) -> None:
        def by_state(numbers: list[float]) -> ByState:
            nested: ByState = {}
            for (variable, state), number in zip(labels, numbers, strict=True):
                nested.setdefault(variable, {})[state] = number
            return nested

        probabilities = np.concatenate(found.tables, axis=None).tolist()
        columns: list[Any] = [*zip(*labels, strict=True), probabilities]
        dict.__init__(self, by_state(probabilities))
        self.method, self.errors = found.method, None
        if found.method != EXACT:
            columns.append([found.method] * len(labels))
        if found.errors is not None:
            columns.append(np.concatenate(found.errors, axis=None).tolist())
            self.errors = by_state(columns[-1])
        rows = list(zip(*columns, strict=True))
        Table.__init__(self, _COLUMNS[: len(columns)], rows, bars=["probability"])

    __repr__ = Table.__repr__


@overload
def query(
    network: NetworkLike,
    variables: Names = (),
    evidence: Findings = None,
    *,
    cases: None = None,
    **options: Unpack[QueryOptions],
) -> Answer: ...
@overload
def query(
    network: NetworkLike,
    variables: Names = (),
    evidence: Findings = None,
    *,
    cases: RowsLike,
    **options: Unpack[QueryOptions],
) -> Table: ...
def query(
    network: NetworkLike,
    variables: Names = (),
    evidence: Findings = None,
    *,
    cases: RowsLike | None = None,
    joint: bool = False,
    method: str = AUTO,
    samples: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    stream: bool = False,
    **given: Unpack[EvidenceOptions],
) -> Table:
    """The probability of each state of `variables` (by default of all), given the evidence.

    `evidence` and `do` give a state for each variable, and `likelihoods` a weight for each state.
    With `cases`, the result is a table that answers for each of their rows, and the cells of
    the `variables` named are not evidence.
    """
    one_of("method", str(method), METHODS)
    options = SamplerOptions(
        whole("seed", seed, least=0),
        None if threads is None else whole("threads", threads),
        None if samples is None else whole("samples", samples),
    )
    variables = list(variables) if isinstance(variables, Iterator) else variables
    model, known = load_with_evidence(network, evidence, cases, variables, **given)
    named = variables_named(model, network, variables)
    asked = Query(model, known, tuple(named or range(len(model.variables))), joint)
    if joint:
        _check_joint(asked)
    if cases is not None:
        table = CaseAnswerer(asked, method, options, named).table(cases)
        return table if stream else table.collect()
    found = marginals(asked, method, options)
    _mention_unused_samples(options, [found.method])
    return Answer(_labels(asked), found)


def probability(
    network: NetworkLike,
    evidence: Findings = None,
    *,
    cases: RowsLike | None = None,
    stream: bool = False,
    **given: Unpack[EvidenceOptions],
) -> Table:
    """The probability of the evidence, None if too small for a float, and its log.

    That is one row, or a row for each of `cases`.
    """
    model, known = load_with_evidence(network, evidence, cases, **given)
    log_total = junction_tree.log_normaliser(model)
    header = ["probability", "log_probability", "log_partition"][: 2 if model.directed else 3]

    def cells(log_weight: float) -> tuple[float | None, ...]:
        logarithm = log_weight - log_total
        # A tiny number must not pass for zero, which means impossible.
        fits = math.isinf(logarithm) or abs(logarithm) <= _LARGEST_LOG
        return (math.exp(logarithm) if fits else None, logarithm, log_weight)[: len(header)]

    def in_digits(table: Table, always: bool = False) -> Table:
        def spelt(*row: Any) -> list[Row]:
            case, (number, *logs) = row[: -len(header)], row[-len(header) :]
            return [(*case, _digits(logs[0]) if always or number is None else number, *logs)]

        return table.reshaped(table.header, spelt)

    forms: dict[str, Callable[[Table], Table]] = {
        "table": partial(in_digits, always=True),
        "tsv": in_digits,
        "csv": in_digits,
    }
    if cases is not None:
        from topictool.bn.by_case import masses

        batches = (
            [ids, *zip(*map(cells, logs.tolist()), strict=True)]
            for ids, logs, _ in masses(model, known, cases)
        )
        table = Table(["case", *header], batches=batches, forms=forms)
        return table if stream else table.collect()
    try:
        log_weight = junction_tree.log_mass(model, known)
    except ImpossibleError as clash:  # here zero is an answer, and not an error
        log.info(str(clash))
        log_weight = -math.inf
    return Table(header, [cells(log_weight)], forms=forms)


def explain(
    network: NetworkLike,
    evidence: Findings = None,
    *,
    cases: RowsLike | None = None,
    stream: bool = False,
    **given: Unpack[EvidenceOptions],
) -> Table:
    """The most probable states of all variables together. Their probability is logged.

    With `cases`, there is instead a row for each case and variable.
    """
    model, known = load_with_evidence(network, evidence, cases, **given)
    if cases is not None:
        from topictool.bn.by_case import explanations

        table = explanations(model, known, cases)
        return table if stream else table.collect()
    states, log_weight = junction_tree.explain(model, known)

    def batches() -> Iterator[Batch]:
        yield (
            [variable.name for variable in model.variables],
            [each.states[state] for each, state in zip(model.variables, states, strict=True)],
            ["given" if v in known.findings else "inferred" for v in range(len(states))],
        )
        conditional = _digits(log_weight - junction_tree.log_mass(model, known))
        summary = f"This explanation has probability {conditional} given the evidence"
        with suppress(TooLargeError):  # an undirected network may be too wide without its evidence
            jointly = _digits(log_weight - junction_tree.log_normaliser(model))
            summary += f", and {jointly} jointly with it"
        log.info(f"{summary}.")

    table = Table(["variable", "state", "source"], batches=batches())
    return table if stream else table.collect()


def marginals(asked: Query, method: str, options: SamplerOptions) -> Marginals:
    """Answer by the method named. `auto` is exact whenever that fits in memory."""
    if method in (AUTO, EXACT):
        try:
            return junction_tree.answer(asked)
        except TooLargeError as error:
            if method == EXACT:
                raise
            log.info(f"{error.cause}, so this answer is approximate.")
    from topictool.bn import approximate

    with one_blas_thread():
        return approximate.answer(asked, options, method)


class Answers(NamedTuple):
    """Each case has a row: the entries of the query's tables, or NaN if it is impossible."""

    ids: list[int | str]
    method: str
    probabilities: Floats
    errors: Floats | None = None


class CaseAnswerer:
    """Plans once for all cases. Where that plan would not fit, it takes them one by one.

    A case's cells for the `withheld` variables can make it impossible, but move no probability.
    """

    def __init__(
        self, asked: Query, method: str, options: SamplerOptions, withheld: Sequence[int] = ()
    ) -> None:
        self._withheld, self._has_warned = withheld, False
        self._checker = CaseSolver(asked.network, evidence=asked.evidence, alone=False)
        self._query, self._method, self._options = asked, method, options
        self._labels = _labels(asked)
        self._plan: Plan | None = None
        self._may_approximate = method not in (AUTO, EXACT)
        with suppress(TooLargeError):  # impossible shared evidence is an error, not a marked row
            junction_tree.log_mass(asked.network, asked.evidence)

    def table(self, cases: RowsLike) -> Table:
        answers = self.answer(cases)
        first = list(islice(answers, 1))  # which settles the columns
        marks = 0 if not self._may_approximate else 2 if self._method in (AUTO, *SAMPLERS) else 1
        batches = (self._batch(each, marks) for each in chain(first, answers))
        return Table(["case", *_COLUMNS[: 3 + marks]], batches=batches, bars=["probability"])

    def _batch(self, answers: Answers, marks: int) -> Batch:
        grid = Grid(answers.ids, self._labels, answers.probabilities, (None, "impossible", None))
        if not marks:
            return grid
        *columns, numbers = columns_of(grid)
        methods = [None if number is None else answers.method for number in numbers]
        errors = [None] * len(numbers) if answers.errors is None else answers.errors
        return [*columns, numbers, *[methods, errors][:marks]]

    def answer(self, cases: RowsLike) -> Iterator[Answers]:
        from topictool.bn.cases import CaseReader, Rows

        n_cases, n_empty, by_method = 0, 0, Counter[str]()
        with progress("Answering", "cases") as advance:
            for ids, observed, states in CaseReader(Rows(cases), self._query.network):
                n_cases += len(ids)
                n_empty += int((states == UNOBSERVED).all(axis=1).sum())
                clashes = self._withhold(ids, observed, states)
                for answers in self._answers(ids, observed, states):
                    own, clashes = np.split(clashes, [len(answers.ids)])
                    answers.probabilities[own] = np.nan
                    yield answers._replace(errors=None) if own.all() else answers
                    by_method[answers.method] += int(np.isfinite(answers.probabilities[:, 0]).sum())
                    advance(len(answers.ids))
        if n_empty:
            log.info(f"{counted(n_empty, 'case')} had no finding.")
        if not n_cases:
            log.info("There were no cases to answer.")
        if set(by_method) - {EXACT}:
            counts = (f"{counted(count, 'case')} by {name}" for name, count in (+by_method).items())
            log.info(f"Answered {', '.join(counts)}.")
        if n_impossible := n_cases - by_method.total():
            log.info(f"Marked {n_impossible:,} of {counted(n_cases, 'case')} as impossible.")
        _mention_unused_samples(self._options, list(+by_method))

    def _withhold(self, ids: list[int | str], observed: tuple[int, ...], states: Longs) -> Bools:
        """Empty the withheld cells of `states`, and say which cases are impossible with them."""
        network, is_withheld = self._query.network, np.isin(observed, self._withheld)
        labelled = (states[:, is_withheld] != UNOBSERVED).any(axis=1)
        clashes = np.zeros(len(states), bool)
        whole = np.full((labelled.sum(), len(network.variables)), UNOBSERVED, np.int32)
        whole[:, list(observed)] = states[labelled]
        try:
            clashes[labelled] = np.isneginf(self._checker.solve(whole)[0])
        except TooLargeError:  # every method refuses impossible evidence
            answers = self._answers(list(compress(ids, labelled)), observed, states[labelled])
            clashes[labelled] = np.isnan(np.concatenate([a.probabilities[:, 0] for a in answers]))
        states[:, is_withheld] = UNOBSERVED
        if (labelled & ~clashes).any() and not self._has_warned:
            names = listed(network.names(v for v in observed if v in self._withheld))
            log.info(f"The cells of {names} are not used as evidence, being what is asked about.")
            self._has_warned = True
        return clashes

    def _answers(
        self, ids: list[int | str], observed: tuple[int, ...], states: Longs
    ) -> Iterator[Answers]:
        plan = self._plan_for(observed)
        if plan is None or not plan.fits:
            for case_id, row in zip(ids, states.tolist(), strict=True):
                with located(f"Case {case_id}"):
                    alone = self._answer_alone(case_id, dict(zip(observed, row, strict=True)))
                yield alone
            return
        size = _MOST_NUMBERS // (1 + len(self._labels)) + 1
        for start in range(0, len(ids), size):
            tables = junction_tree.answer_findings(plan, states[start : start + size]).tables
            rows = np.hstack([table.reshape(len(table), -1) for table in tables])
            yield Answers(ids[start : start + size], EXACT, rows)

    def _plan_for(self, observed: tuple[int, ...]) -> Plan | None:
        if self._method not in (AUTO, EXACT):
            return None
        if self._plan is None or self._plan.per_case != observed:
            asked, is_first = self._query, self._plan is None
            self._plan = junction_tree.plan_cases(
                asked.network, observed, asked.scopes, asked.evidence
            )
            # The first batch settles the columns, and no unmarked row may be approximate.
            if is_first and self._method == AUTO and not self._plan.fits:
                self._may_approximate = True
        return self._plan

    def _answer_alone(self, case_id: int | str, states: dict[int, int]) -> Answers:
        asked, method = self._query, self._method if self._may_approximate else EXACT
        try:
            asked = replace(asked, evidence=with_case(asked.evidence, states))
            with _without_notices():
                found = marginals(asked, method, self._options)
        except ImpossibleError:
            return Answers([case_id], EXACT, np.full((1, len(self._labels)), np.nan))
        errors = np.concatenate(found.errors, axis=None) if found.errors else None
        return Answers([case_id], found.method, np.concatenate(found.tables, None)[None], errors)


@contextmanager
def _without_notices() -> Iterator[None]:
    """An engine sums up each answer in a line, which over many cases would bury all else."""
    engines = logging.getLogger(__package__)
    level = engines.level
    engines.setLevel(logging.WARNING)
    try:
        yield
    finally:
        engines.setLevel(level)


def _check_joint(asked: Query) -> None:
    counts = [asked.network.state_counts[variable] for variable in asked.targets]
    if len(counts) > _MOST_JOINT_VARIABLES or math.prod(counts) > _MOST_JOINT_ROWS:
        raise InputError(
            f"The joint of {counted(len(counts), 'variable')} is over the limit of "
            f"{_MOST_JOINT_ROWS:,} rows and {_MOST_JOINT_VARIABLES} variables; "
            "name fewer, or leave out `joint`."
        )


def _labels(asked: Query) -> list[tuple[str, str]]:
    """The variable and state of each entry of the answer. A joint lists them with commas."""
    labels = []
    for scope in asked.scopes:
        variables = [asked.network.variables[variable] for variable in scope]
        word = _as_list_item if len(scope) > 1 else str
        name = ",".join(word(variable.name) for variable in variables)
        combinations = product(*(map(word, variable.states) for variable in variables))
        labels += [(name, ",".join(states)) for states in combinations]
    return labels


def _as_list_item(name: str) -> str:
    """So that a list of names reads in only one way. Quotes would mislead readers of TSV."""
    return name.replace("\\", "\\\\").replace(",", "\\,")


def _mention_unused_samples(options: SamplerOptions, methods: list[str]) -> None:
    if options.samples and methods and set(methods).isdisjoint(SAMPLERS):
        log.info(
            f"`samples` was not used, as {listed(methods)} draws none; to sample, give `method` "
            f"{' or '.join(SAMPLERS)}."
        )


def _digits(log_probability: float) -> str:
    """Seven digits of a probability, however small it is."""
    from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal

    context = Context(prec=7, Emin=MIN_EMIN, Emax=MAX_EMAX)
    return f"{Decimal(log_probability).exp(context).normalize(context):g}"
