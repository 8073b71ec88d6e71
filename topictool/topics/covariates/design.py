"""The design matrix of a formula: a column of numbers for each of its coefficients."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import combinations, permutations, product
from math import prod
from typing import Any, NamedTuple

import numpy as np

from topictool.core.arrays import Bools, Floats
from topictool.core.errors import InputError, counted, listed
from topictool.topics.covariates import formula as formulas
from topictool.topics.covariates.formula import LOG, MOST_COEFFICIENTS, SMOOTH, Factor, Formula
from topictool.topics.covariates.variables import CATEGORY, DATE, ColumnReader, Variable

log = logging.getLogger(__name__)

type Values = Mapping[str, Floats]  # by column

_MOST_BENDS, _DOCUMENTS_PER_BEND = 10, 30  # of a smooth curve, unless the formula says
_CELLS_AT_ONCE, _MOST_AVERAGED = 1 << 20, 100_000
_LEAST_NEW = 1e-8  # the part of a column that the earlier ones must leave unexplained


class Coding(NamedTuple):
    """How a factor of a term becomes columns."""

    variable: Variable
    function: str
    knots: Sequence[float] = ()
    first: int = 1  # the levels or knots before this are what the others are compared with
    centre: Sequence[float] = ()  # what is taken from its columns

    @property
    def name(self) -> str:
        return str(Factor(self.variable.column, self.function))

    @property
    def names(self) -> list[str]:
        marks = self.variable.levels or list(map(self.variable.written, self.knots))
        return [f"{self.name}[{mark}]" for mark in marks[self.first :]] if marks else [self.name]

    @property
    def baseline(self) -> str:
        """Where its columns are 0."""
        if self.centre:
            return f"averaged over {self.variable.column}"
        zero = self.knots[0] if self.knots else int(self.function == LOG)
        return f"taken at {self.variable.column} = {self.variable.written(zero)}"

    def columns(self, values: Floats) -> Floats:
        columns = self._uncentred(values)
        return columns - self.centre if self.centre else columns

    def _uncentred(self, values: Floats) -> Floats:
        """A natural cubic spline's coefficients are its heights at the knots, over the first's."""
        if self.variable.levels:
            return np.eye(len(self.variable.levels))[values.astype(np.int64), self.first :]
        if self.knots:
            from scipy.interpolate import CubicSpline

            basis = CubicSpline(self.knots, np.eye(len(self.knots)), bc_type="natural")
            return np.asarray(basis(values.clip(self.knots[0], self.knots[-1]))[:, self.first :])
        return (np.log(values) if self.function == LOG else values)[:, None]


class Design(NamedTuple):
    formula: str
    terms: Sequence[Sequence[Coding]]
    ranges: Mapping[str, Sequence[float]]  # of each column's values

    @property
    def variables(self) -> dict[str, Variable]:
        return {each.variable.column: each.variable for term in self.terms for each in term}

    @property
    def coefficients(self) -> list[tuple[str, str]]:
        """Each one's term and own name, for the columns after the intercept's."""
        return [
            (":".join(each.name for each in term), ":".join(names))
            for term in self.terms
            for names in product(*(each.names for each in term))
        ]

    def conditions(self) -> list[str]:
        """Where the coefficients of a factor hold, if it is also crossed with others."""
        alone = {term[0].name for term in self.terms if len(term) == 1}
        crossed: dict[str, dict[str, None]] = {}
        for term in self.terms:
            for own, other in permutations(term, 2):
                if own.name in alone:
                    crossed.setdefault(own.name, {})[other.baseline] = None
        return [f"{name} is {' and '.join(where)}" for name, where in crossed.items()]

    def matrix(self, values: Values) -> Floats:
        def crossed(ours: Floats, theirs: Floats) -> Floats:
            return (ours[:, :, None] * theirs[:, None, :]).reshape(
                len(ours), ours.shape[1] * theirs.shape[1]
            )

        blocks = [
            reduce(crossed, (each.columns(values[each.variable.column]) for each in term))
            for term in self.terms
        ]
        return np.hstack([np.ones((len(blocks[0]), 1)), *blocks])

    def rows_of(self, columns: Mapping[str, Sequence[str]]) -> tuple[Floats, Bools]:
        """The matrix of the new documents that have every value, and which those are.

        A number beyond those of training counts as the nearest of them.
        """
        values = {
            name: variable.values_of(columns[name]).clip(
                min(self.ranges[name]), max(self.ranges[name])
            )
            for name, variable in self.variables.items()
        }
        return self.matrix(only(values, is_complete := complete(values))), is_complete

    @classmethod
    def from_json(cls, stored: Any) -> Design:
        formula, terms, ranges = stored
        codings = [[Coding(Variable(*each[0]), *each[1:]) for each in term] for term in terms]
        return cls(str(formula), codings, dict(ranges))


class Observations:
    """A formula's columns, read a batch of documents at a time."""

    def __init__(self, formula: Formula) -> None:
        self._formula = formula
        factors = [factor for term in formula.terms for factor in term]
        categories = {each.column for each in factors if each.function == formulas.CATEGORY}
        self._readers = {
            name: ColumnReader(name, as_category=name in categories) for name in formula.columns
        }

    def add(self, columns: Mapping[str, Sequence[str]], ids: Sequence[str]) -> None:
        for name, reader in self._readers.items():
            reader.add(columns[name], ids)

    def design(self, is_usable: Bools, outcome: str) -> tuple[Design, Values, Bools]:
        """For the usable documents that have every value: also those values, and which they are.

        `outcome` says what becomes of the others.
        """
        read = {name: reader.finish() for name, reader in self._readers.items()}
        values = {name: numbers for name, (_, numbers) in read.items()}
        is_used = is_usable & complete(values)
        gaps = {name: int(np.isnan(each[is_usable]).sum()) for name, each in values.items()}
        where = listed(f"{name} in {count:,}" for name, count in gaps.items() if count)
        if not is_used.any():
            raise InputError(f"No document has every column of the formula: they lack {where}.")
        if missing := int((is_usable & ~is_used).sum()):
            log.info(
                "%s %s with a missing value (empty, NA or the like): %s.",
                outcome,
                counted(missing, "document"),
                where,
            )
        values, variables = only(values, is_used), {}
        for name, (variable, _) in read.items():
            variables[name], values[name] = _with_levels_in_use(
                variable, values[name], self._formula.reference_of(name)
            )
        terms = [self._codings(term, variables, values) for term in self._formula.terms]
        sizes = {":".join(c.name for c in term): prod(len(c.names) for c in term) for term in terms}
        if sum(sizes.values()) >= min(MOST_COEFFICIENTS, int(is_used.sum()) - 1):
            largest = max(sizes, key=sizes.__getitem__)
            raise InputError(
                f"The term {largest} takes {counted(sizes[largest], 'coefficient')}, too many for"
                f" {counted(int(is_used.sum()), 'document')} or the limit of {MOST_COEFFICIENTS}"
                " in all; leave it out, or group its values."
            )
        ranges = {name: [float(each.min()), float(each.max())] for name, each in values.items()}
        return Design(self._formula.text, terms, ranges), values, is_used

    def _codings(
        self, term: formulas.Term, variables: Mapping[str, Variable], values: Values
    ) -> list[Coding]:
        """As in R, a category keeps its first level if the formula lacks the rest of its term."""
        others = [set(), *map(set, self._formula.terms)]
        codings = []
        for factor in term:
            variable, numbers = variables[factor.column], values[factor.column]
            _check_suits(factor, variable, numbers)
            knots = _knots(factor, numbers) if factor.function == SMOOTH else ()
            is_relative = set(term) - {factor} in others or not variable.levels
            codings.append(Coding(variable, factor.function, knots, int(is_relative)))
        centred = [_centred(coding, values[coding.variable.column]) for coding in codings]
        moved = [factor for factor, coding in zip(term, centred, strict=True) if coding.centre]
        # Centring leaves the fit as it is, provided that the formula has what it adds to the term.
        taken = (some for size in range(len(moved)) for some in combinations(moved, size + 1))
        is_same_fit = all(set(term).difference(some) in others for some in taken)
        return centred if len(term) > 1 and is_same_fit else codings


def complete(values: Values) -> Bools:
    return np.asarray(~np.any([np.isnan(each) for each in values.values()], axis=0))


def only(values: Values, rows: Any) -> dict[str, Floats]:
    return {name: each[rows] for name, each in values.items()}


def in_chunks(design: Design, values: Values) -> Iterator[Floats]:
    step = _CELLS_AT_ONCE // (len(design.coefficients) + 1)
    for start in range(0, len(next(iter(values.values()))), step):
        yield design.matrix(only(values, slice(start, start + step)))


def triangular_factor(design: Design, values: Values) -> Floats:
    """R of the matrix's QR decomposition. Refuses a coefficient that cannot be estimated."""
    factor = np.zeros((size := len(design.coefficients) + 1, size))
    for chunk in in_chunks(design, values):
        factor = np.linalg.qr(np.vstack([factor, chunk]), mode="r")
    lengths = np.linalg.norm(factor, axis=0)
    for (term, name), new, length in zip(
        design.coefficients, abs(factor.diagonal())[1:], lengths[1:], strict=True
    ):
        if new <= _LEAST_NEW * length:
            cause = (
                f"the terms before it already determine {name}"
                if length
                else f"no document has {name}"
            )
            raise InputError(
                f"The term {term} cannot be estimated, as {cause}; leave it or one of those out."
            )
    return factor


def _centred(coding: Coding, values: Floats) -> Coding:
    """So that what it is crossed with is averaged over it, not taken at a year 0 or a first day."""
    kind, zero = coding.variable.kind, int(coding.function == LOG)
    if kind == CATEGORY or (
        kind != DATE and not coding.knots and values.min() <= zero <= values.max()
    ):
        return coding
    some = values[:: 1 + len(values) // _MOST_AVERAGED]
    return coding._replace(centre=coding.columns(some).mean(axis=0).tolist())


def _with_levels_in_use(
    variable: Variable, values: Floats, reference: str | None
) -> tuple[Variable, Floats]:
    if variable.kind != CATEGORY:
        return variable, values
    used, places = np.unique(values.astype(np.int64), return_inverse=True)
    levels = [variable.levels[k] for k in used]
    is_other = [level.casefold() != (reference or levels[0]).casefold() for level in levels]
    if all(is_other):
        raise InputError(f"{variable.column} has no value {reference}; it has {listed(levels)}.")
    order = np.argsort(is_other, stable=True)
    new_places = order.argsort().astype(np.float64)
    return variable._replace(levels=[levels[k] for k in order]), new_places[places]


def _check_suits(factor: Factor, variable: Variable, values: Floats) -> None:
    fault = None
    if values.min() == values.max():
        fault = "has the same value in every document; leave it out"
    elif factor.function in (SMOOTH, LOG) and variable.kind == CATEGORY:
        fault = f"needs numbers, and {factor.column} has categories; write it plain"
    elif factor.function == LOG and (variable.kind == DATE or values.min() <= 0):
        fault = "needs numbers above 0; use s() or the column itself"
    if fault:
        raise InputError(f"The term {factor} {fault}.")


def _knots(factor: Factor, values: Floats) -> list[float]:
    """Values that documents have, at even quantiles."""
    distinct = np.unique(values)
    if factor.freedom and factor.freedom >= len(distinct):
        raise InputError(
            f"The term {factor} has only {len(distinct)} values, too few for {factor.freedom}"
            " degrees of freedom; give fewer."
        )
    usual = min(max(len(values) // _DOCUMENTS_PER_BEND, 3), _MOST_BENDS, len(distinct) - 1)
    quantiles = np.linspace(0, 1, (factor.freedom or usual) + 1)
    knots = np.unique(np.quantile(values, quantiles, method="nearest"))
    if len(knots) < len(quantiles):  # many documents share a value
        knots = np.quantile(distinct, quantiles, method="nearest")
    return list(knots.tolist())
