"""Topic shares by group, with intervals over source documents, from running sums."""

import logging
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from topictool.core.arrays import Floats, Longs
from topictool.core.errors import InputError, counted, one_of
from topictool.core.machine import check_memory
from topictool.core.table import Table
from topictool.core.table_text import Row
from topictool.topics.comparisons.intervals import LEVEL, Estimates, dispersions, pull_of_one
from topictool.topics.comparisons.sources import Pooling, Sources
from topictool.topics.covariates.grouping import Grouping, Groups, Slots
from topictool.topics.inference.mixtures import Placed
from topictool.topics.lda import Lda

log = logging.getLogger(__name__)

WEIGHTINGS = {
    "documents": "Each document counts equally",
    "tokens": "Each document counts by its number of terms",
}

_COLUMNS = ("documents", "topics", "topic", "label", "low", "high", "share")
_SHOWN_TOPICS = 5

# A slot's running sums, where a document has the weight w and the topic shares y. These are
# followed by the sums of w y, w² y and w² y², and of w² times the variance of y's own estimate.
_UNREAD, _DOCUMENTS, _WEIGHT, _SQUARED_WEIGHT, _CUBED_WEIGHT, _TOTALS = range(6)


class Trends:
    """Arrays have a row per group, which is NaN if no document of the group has a known word."""

    def __init__(self, groups: Groups, sums: Floats, weighting: str) -> None:
        self.groups, self._sums, self._weighting = groups, sums, weighting
        self.documents: Longs = sums[:, _DOCUMENTS].astype(np.int64)
        estimates = _estimates(sums)
        self.shares = estimates.values
        self.low, self.high = (end.clip(0, 1) for end in estimates.interval())

    @property
    def method(self) -> str:
        documents = counted(int(self.documents.sum()), "source document")
        return f"{WEIGHTINGS[self._weighting]}; intervals are {LEVEL:.0%}, over {documents}."

    @cached_property
    def dated(self) -> Longs:
        """The groups that have a date and documents."""
        return np.flatnonzero(self.documents[: len(self.groups.times or ())])

    def pooled(self, rows: Longs, into: Longs) -> Trends:
        """Of fewer groups, which have no names: row `rows[i]` goes to group `into[i]`."""
        sums = np.zeros((into.max() + 1, self._sums.shape[1]))
        np.add.at(sums, into, self._sums[rows])
        return Trends(self.groups._replace(names=[], times=None), sums, self._weighting)

    def most_varied(self, count: int) -> list[int]:
        """The topics whose shares differ most between the groups, in order of number."""
        weights, shares = self.documents / self.documents.sum(), np.nan_to_num(self.shares)
        variances = weights @ (shares - weights @ shares) ** 2
        return sorted(np.argsort(-variances, kind="stable")[:count].tolist())


def trend_table(trends: Trends, by: str, labels: Sequence[str], chosen: Sequence[int]) -> Table:
    """A row per group. Without `chosen` topics it has them all, and shows people the largest."""
    topics = list(chosen or range(len(labels)))
    prefixes = {"topics": "topic", "low": "low", "high": "high"}
    leading = ["group" if by in _COLUMNS or by.startswith("topic_") else by, "documents"]
    tables = (trends.shares, trends.low, trends.high)
    groups = enumerate(zip(trends.groups.names, trends.documents.tolist(), strict=True))

    def lines(name: str | None, size: int, shares: Floats, low: Floats, high: Floats) -> list[Row]:
        if not size:
            return [(name or "(none)", size, None, "(no known words)", None, None, None)]
        shown = range(len(topics)) if chosen else (-shares).argsort(kind="stable")[:_SHOWN_TOPICS]
        ends: list[Row] = [
            (topics[k], labels[topics[k]], low[k], high[k], shares[k]) for k in shown
        ]
        if rest := len(topics) - len(shown):
            ends.append((None, f"({counted(rest, 'other')})", None, None, 1 - shares[shown].sum()))
        return [(name or "(none)", size, *ends[0]), *((None, None, *end) for end in ends[1:])]

    return Table(
        [*leading, *prefixes],
        [(name, n, *(t[row, topics] if n else None for t in tables)) for row, (name, n) in groups],
        spread={name: [f"{prefix}_{k}" for k in topics] for name, prefix in prefixes.items()},
        forms={"table": lambda t: t.reshaped([*leading, *_COLUMNS[2:]], lines, bars=["share"])},
    )


class TrendTally:
    """Takes batches of documents or passages in order. Its memory grows only with the groups."""

    def __init__(self, model: Lda, grouping: Grouping) -> None:
        self._column, self._weighting = grouping.column, grouping.weight
        one_of("weight", grouping.weight, WEIGHTINGS)
        self._slots, self._pooling = Slots(grouping), Pooling(model)
        self._sums = np.zeros((0, _TOTALS + 4 * model.n_topics))

    def add(self, batch: Placed) -> None:
        self._count(self._pooling.add(batch))

    def trends(self, batches: Iterable[Placed] = ()) -> Trends:
        """Of these last batches too."""
        for batch in batches:
            self.add(batch)
        self._count(self._pooling.last())
        if not self._sums[:, _DOCUMENTS].any():
            raise InputError(
                "No document has a word that the model knows; check `documents` and `model`."
            )
        groups = self._slots.groups(self._sums[:, _DOCUMENTS].tolist())
        sums = np.zeros((len(groups.names), self._sums.shape[1]))
        np.add.at(sums, groups.of_slot, self._sums[: len(self._slots)])
        self._log_gaps(groups, sums)
        return Trends(groups, sums, self._weighting)

    def _count(self, sources: Sources) -> None:
        if not sources.ids:
            return
        slots = self._slots.numbers(sources.columns[self._column], sources.ids)
        self._make_room()
        order = np.argsort(slots, kind="stable")
        shares, tokens = sources.shares[order], sources.tokens[order, None]
        read = tokens > 0
        weights = tokens if self._weighting == "tokens" else read.astype(float)
        weighted = weights * shares
        noise = weighted * (weights - weighted) * sources.noise[order, None]
        totals = [~read, read, weights, weights**2, weights**3]
        terms = np.hstack([*totals, weighted, weights * weighted, weighted**2, noise])
        present, starts = np.unique(slots[order], return_index=True)
        self._sums[present] += np.add.reduceat(terms, starts)

    def _make_room(self) -> None:
        if len(self._slots) <= len(self._sums):
            return
        needed = 4 * len(self._slots) * self._sums.shape[1] * 8
        check_memory(f"Grouping by {self._column}", needed, "choose a column with fewer values")
        self._sums = np.pad(self._sums, ((0, len(self._slots)), (0, 0)))

    def _log_gaps(self, groups: Groups, sums: Floats) -> None:
        if unread := int(sums[:, _UNREAD].sum()):
            log.info("Left out %s with no word in any topic.", counted(unread, "document"))
        if groups.names[-1] is None:
            blank = counted(int(sums[-1, _UNREAD] + sums[-1, _DOCUMENTS]), "document")
            log.info("The last group holds %s with no value for %s.", blank, self._column)


def _estimates(sums: Floats) -> Estimates:
    sums = np.where(sums[:, [_DOCUMENTS]] > 0, sums, np.nan)
    weight, squared, cubed = (sums[:, [at]] for at in (_WEIGHT, _SQUARED_WEIGHT, _CUBED_WEIGHT))
    weighted, cross, squares, noise = np.hsplit(sums[:, _TOTALS:], 4)
    shares, size = weighted / weight, weight**2 / squared  # Kish's effective sample size
    spread = np.maximum((squares - 2 * shares * cross) / squared + shares**2, 0)
    most, freedom = shares * (1 - shares), size - 1
    dispersion = dispersions(size * spread, freedom * most)
    variances = np.where(freedom > 1e-9, spread / np.maximum(freedom, 1e-9), dispersion * most)
    pulls = pull_of_one(dispersion, shares) * cubed / (squared * weight)
    return Estimates(shares, np.maximum(variances, noise / weight**2), pulls, freedom.clip(min=1))
