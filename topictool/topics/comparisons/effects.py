"""How the documents' columns change each topic's share. docs/research.md has the method."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Bools, Floats, Longs
from topictool.core.errors import InputError, counted, listed
from topictool.core.machine import one_blas_thread
from topictool.core.records import MISSING
from topictool.core.table import Table
from topictool.corpus.spool import Spool
from topictool.sources.kinds import LEADING_COLUMNS
from topictool.topics.comparisons.intervals import LEVEL, Estimates
from topictool.topics.comparisons.regression import Chunk, regress
from topictool.topics.comparisons.sources import Pooling, Sources
from topictool.topics.covariates.design import Design, Observations, Values, only, triangular_factor
from topictool.topics.covariates.formula import SMOOTH, Formula
from topictool.topics.covariates.variables import DATE, Variable
from topictool.topics.inference.mixtures import Placed
from topictool.topics.lda import Lda

log = logging.getLogger(__name__)

SIGNIFICANT = 0.05  # a q-value below which an effect is pointed out

_FEWEST_CLUSTERS = 3
_CURVE_POINTS, _MOST_CURVES, _DOCUMENTS_AVERAGED = 40, 6, 200
_ROWS_AT_ONCE = 4096


class Curve(NamedTuple):
    """The shares that the regression expects along one column, averaged over the others."""

    term: str
    variable: Variable
    level: str  # of a category that it interacts with, if any
    x: Floats
    rows: slice  # of the estimates


class Effects:
    """Arrays have a column per topic, and rows for the coefficients and then for the curves."""

    def __init__(
        self, design: Design, curves: list[Curve], estimates: Estimates, method: str
    ) -> None:
        self.formula, self.curves, self.method = design.formula, curves, method
        self.terms, self.names = map(list, zip(*design.coefficients, strict=True))
        self.units = [_unit(design, name) for name in self.names]
        self.estimates = estimates.values
        self.low, self.high = estimates.interval()
        self.p = estimates.p_values()[: len(self.names)]
        self.q = _q_values(self.p)

    def rows_of(self, wanted: Sequence[str]) -> list[int]:
        """The coefficients that have these names or terms, in any letter case; or else all."""
        keys = [
            {term.casefold(), name.casefold()}
            for term, name in zip(self.terms, self.names, strict=True)
        ]
        for name in wanted:
            if not any(name.casefold() in own for own in keys):
                raise InputError(
                    f"There is no term {name}; there are {listed(dict.fromkeys(self.terms))}."
                )
        asked = set(map(str.casefold, wanted))
        return [row for row, own in enumerate(keys) if own & asked or not wanted]


def effect_table(
    effects: Effects, labels: Sequence[str], topics: Sequence[int], rows: Sequence[int]
) -> Table:
    """People see each term's topics together, from the largest rise to the largest fall."""
    tables = (effects.estimates, effects.low, effects.high, effects.p, effects.q)

    def line(topic: int, row: int) -> tuple[object, ...]:
        figures = (
            None if np.isnan(table[row, topic]) else float(table[row, topic]) for table in tables
        )
        return (topic, labels[topic], effects.names[row], *figures)

    header = [*LEADING_COLUMNS["effects"], "low", "high", "p", "q"]
    shown = [
        (*line(topic, row), "*" if effects.q[row, topic] < SIGNIFICANT else "")
        for row in rows
        for topic in sorted(topics, key=lambda topic: -effects.estimates[row, topic])
    ]
    lines = [line(topic, row) for topic in topics for row in rows]
    return Table(header, lines, forms={"table": Table([*header, ""], shown)})


class EffectTally:
    """Takes batches in order. Shares wait on disk, and memory holds a number for each cell used."""

    def __init__(self, model: Lda, formula: Formula, errors_by: str | None) -> None:
        self._pooling, self._observations = Pooling(model), Observations(formula)
        self._errors_by, self._n_topics = errors_by, model.n_topics
        self._records, self._are_read = Spool(), [np.empty(0, np.bool_)]
        self._clusters: list[Longs] = []

    def add(self, batch: Placed) -> None:
        self._hold(self._pooling.add(batch))

    def effects(self, batches: Iterable[Placed] = ()) -> Effects:
        """Of these last batches too."""
        for batch in batches:
            self.add(batch)
        self._hold(self._pooling.last())
        is_usable, hashes = self._usable()
        design, values, is_used = self._observations.design(is_usable, "Left out")
        clusters, n_clusters = None, 0
        if hashes is not None:
            clusters = _in_order_met(hashes[is_used])
            if (n_clusters := int(clusters.max()) + 1) < _FEWEST_CLUSTERS:
                raise InputError(
                    f"`errors_by` needs {_FEWEST_CLUSTERS} groups or more, and {self._errors_by}"
                    f" has {n_clusters}; give another column."
                )
        with one_blas_thread():
            triangle = triangular_factor(design, values)
            curves, points = _curves(design, values)
            contrasts = np.vstack([np.eye(len(triangle))[1:], *points])
            estimates = regress(
                partial(self._chunks, design, values, is_used, clusters),
                triangle,
                contrasts,
                n_clusters,
            )
        grouped = (
            f"clustered by {self._errors_by} ({n_clusters:,} groups)" if n_clusters else "robust"
        )
        sources = counted(int(is_used.sum()), "source document")
        method = (
            f"Least squares on {design.formula}, over {sources}; errors are {grouped},"
            f" and intervals {LEVEL:.0%}."
        )
        if conditions := design.conditions():
            method += f" By itself, {'; '.join(conditions)}."
        effects = Effects(design, curves, estimates, method)
        self._check_errors(effects)
        return effects

    def _hold(self, sources: Sources) -> None:
        if not sources.ids:
            return
        self._observations.add(sources.columns, sources.ids)
        self._are_read.append(sources.tokens > 0)
        table = np.column_stack([sources.shares, sources.noise])
        for start in range(0, len(table), _ROWS_AT_ONCE):
            self._records.append(table[start : start + _ROWS_AT_ONCE].tobytes())
        if self._errors_by:
            keys = (cell.strip().casefold() for cell in sources.columns[self._errors_by])
            hashes = (0 if key in MISSING else hash(key) or 1 for key in keys)
            self._clusters.append(np.fromiter(hashes, np.int64))

    def _usable(self) -> tuple[Bools, Longs | None]:
        """Which documents have shares and a cluster, and a hash of each one's cluster."""
        is_read = np.concatenate(self._are_read)
        if not is_read.any():
            raise InputError(
                "No document has a word that the model knows; check `documents` and `model`."
            )
        if unread := int((~is_read).sum()):
            log.info("Left out %s with no word in any topic.", counted(unread, "document"))
        if not self._errors_by:
            return is_read, None
        hashes = np.concatenate(self._clusters)
        if not (is_usable := is_read & (hashes != 0)).any():
            raise InputError(
                f"No document has a value for {self._errors_by}; give another `errors_by`."
            )
        if missing := int((is_read & ~is_usable).sum()):
            log.info(
                "Left out %s with no value for %s.", counted(missing, "document"), self._errors_by
            )
        return is_usable, hashes

    def _chunks(
        self,
        design: Design,
        values: Values,
        is_used: Bools,
        clusters: Longs | None,
        some: range | None = None,
    ) -> Iterator[Chunk]:
        read = used = 0
        for table in self._records.items(
            lambda record: np.frombuffer(record).reshape(-1, self._n_topics + 1)
        ):
            places = np.flatnonzero(is_used[read : (read := read + len(table))])
            rows = np.arange(used, used := used + len(places))
            if some and clusters is not None:
                is_wanted = (clusters[rows] >= some.start) & (clusters[rows] < some.stop)
                places, rows = places[is_wanted], rows[is_wanted]
            own = None if clusters is None else clusters[rows]
            yield Chunk(
                design.matrix(only(values, rows)), table[places, :-1], table[places, -1], own
            )

    def _check_errors(self, effects: Effects) -> None:
        lone = [name for name, p in zip(effects.names, effects.p, strict=True) if np.isnan(p).all()]
        cause = f"a single {'group of ' + self._errors_by if self._errors_by else 'document'}"
        if len(lone) == len(effects.names):
            term, unit = effects.terms[0], effects.units[0]
            is_category = unit.startswith("against")
            cure = f"compare with another by C({term}, 'value')" if is_category else "add documents"
            raise InputError(
                f"The term {term} cannot be tested{f' {unit}' * is_category}, as a value of it"
                f" rests on {cause}; group its values, or {cure}."
            )
        if lone:
            log.info("These have no interval, as each rests on %s: %s.", cause, listed(lone, 5))


def _in_order_met(hashes: Longs) -> Longs:
    """Numbers from 0 that do not depend on the hashes, which differ from run to run."""
    _, firsts, owners = np.unique(hashes, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[owners]


def _curves(design: Design, values: Values) -> tuple[list[Curve], list[Floats]]:
    """For each smooth term and date, and the rows of the design matrix at its points."""
    size = len(next(iter(values.values())))
    sample = only(values, np.random.default_rng(0).permutation(size)[:_DOCUMENTS_AVERAGED])
    curves: list[Curve] = []
    points: list[Floats] = []
    for coding in (term[0] for term in design.terms if len(term) == 1):
        if coding.function != SMOOTH and coding.variable.kind != DATE:
            continue
        column = coding.variable.column
        with_it = (term for term in design.terms if coding.name in (each.name for each in term))
        crossed = (each.variable for term in with_it for each in term)
        by = next((each for each in crossed if 0 < len(each.levels) <= _MOST_CURVES), None)
        for level, name in enumerate(by.levels if by else [""]):
            own = values[column][values[by.column] == level] if by else values[column]
            x, fixed = (
                np.linspace(own.min(), own.max(), _CURVE_POINTS),
                {by.column: level} if by else {},
            )
            first = len(design.coefficients) + len(points)
            points += [_mean_row(design, sample, fixed | {column: each}) for each in x]
            curves.append(
                Curve(coding.name, coding.variable, name, x, slice(first, first + len(x)))
            )
    return curves, points


def _mean_row(design: Design, sample: Values, fixed: dict[str, float]) -> Floats:
    values = {
        name: each * 0 + fixed[name] if name in fixed else each for name, each in sample.items()
    }
    return np.asarray(design.matrix(values).mean(axis=0))


def _unit(design: Design, name: str) -> str:
    """What the coefficient of a plain column compares."""
    for column, variable in design.variables.items():
        if name == column:
            return "per year" if variable.kind == DATE else "per unit"
        if variable.levels and name in (f"{column}[{level}]" for level in variable.levels):
            return f"against {variable.levels[0]}"
    return ""


def _q_values(p: Floats) -> Floats:
    """Benjamini and Hochberg's, over the topics of each row."""
    from scipy.stats import false_discovery_control

    return np.where(np.isnan(p), np.nan, false_discovery_control(np.nan_to_num(p, nan=1), axis=1))
