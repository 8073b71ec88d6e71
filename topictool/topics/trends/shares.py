"""Topic shares by group, with intervals over source documents, from running sums."""

import logging
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats, Longs
from topictool.core.errors import InputError, UsageError, counted, one_of
from topictool.core.machine import check_memory
from topictool.core.table import Table
from topictool.core.table_text import Row
from topictool.topics.inference.mixtures import Placed
from topictool.topics.trends.dates import PERIODS
from topictool.topics.trends.grouping import Grouping, Groups, Slots

log = logging.getLogger(__name__)

LEVEL = 0.95
WEIGHTINGS = {
    "documents": "Each document counts equally",
    "tokens": "Each document counts by its number of terms",
}

_COLUMNS = ("documents", "topics", "topic", "label", "low", "high", "share")
_SHOWN_TOPICS = 5
_FEW_DOCUMENTS = 5  # the interval of a smaller group spans much of 0 to 1, whatever its share

# A slot's running sums, where a document has the weight w and the topic shares y. These four are
# followed by the sums of w * y, w * w * y and w * w * y * y.
_UNREAD, _DOCUMENTS, _WEIGHT, _SQUARED_WEIGHT, _TOTALS = range(5)


class Trends(NamedTuple):
    """Arrays have a row per group, which is NaN if no document of the group has a known word."""

    groups: Groups
    documents: Longs
    shares: Floats
    low: Floats
    high: Floats
    weighting: str

    @property
    def method(self) -> str:
        documents = counted(int(self.documents.sum()), "source document")
        return f"{WEIGHTINGS[self.weighting]}; intervals are {LEVEL:.0%}, over {documents}."

    @property
    def banded(self) -> bool:
        """Whether a band of intervals would say anything. With a book a year it fills the chart."""
        return bool(np.median(self.documents[self.documents > 0]) >= _FEW_DOCUMENTS)

    @property
    def tops(self) -> Floats:
        """How high each topic's timeline must reach. Small groups' intervals may run off it."""
        fitted = self.banded & (self.documents >= _FEW_DOCUMENTS)
        tops: Floats = np.nanmax(np.where(fitted[:, None], self.high, self.shares), axis=0)
        return tops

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

    def __init__(self, n_topics: int, grouping: Grouping) -> None:
        self._column, self._weighting = grouping.column, grouping.weight
        if not isinstance(grouping.column, str):
            raise UsageError("Give `by` the name of one column; to cross two, join them first.")
        one_of("weight", grouping.weight, WEIGHTINGS)
        one_of("per", grouping.per, (*PERIODS, "value"))
        self._slots = Slots(grouping)
        self._sums = np.zeros((0, _TOTALS + 3 * n_topics))
        # The last document is held back, since the next batch may bring more of its passages.
        self._last_id = ""
        self._open_slot = np.zeros(0, np.int64)
        self._open_tokens = np.zeros((0, n_topics))

    def trends(self, batches: Iterable[Placed]) -> Trends:
        for batch in batches:
            self._add(batch)
        self._count(self._open_slot, self._open_tokens)
        if not self._sums[:, _DOCUMENTS].any():
            raise InputError(
                "No document has a word that the model knows; check `documents` and `model`."
            )
        groups = self._slots.groups(self._sums[:, _DOCUMENTS].tolist())
        sums = np.zeros((len(groups.names), self._sums.shape[1]))
        np.add.at(sums, groups.of_slot, self._sums[: len(self._slots)])
        self._log_gaps(groups, sums)
        return Trends(
            groups, sums[:, _DOCUMENTS].astype(np.int64), *_estimates(sums), self._weighting
        )

    def _add(self, batch: Placed) -> None:
        shard, lengths = batch.shard, batch.tokens
        numbered = map(self._slots.number, shard.columns[self._column], shard.ids, strict=True)
        slots = np.concatenate([self._open_slot, np.fromiter(numbered, np.int64)])
        tokens = np.concatenate([self._open_tokens, batch.mixtures * lengths[:, None]])
        if shard.passages:
            begins = [True] * len(self._open_slot) + self._beginnings(shard.ids)
            starts = np.flatnonzero(np.array(begins) | (np.diff(slots, prepend=-1) != 0))
            slots, tokens = slots[starts], np.add.reduceat(tokens, starts)
        else:
            self._last_id = ""
        self._count(slots[:-1], tokens[:-1])
        self._open_slot, self._open_tokens = slots[-1:], tokens[-1:]

    def _beginnings(self, ids: Sequence[str]) -> list[bool]:
        """Whether each starts a document, and is not passage ID#n coming after ID#(n - 1)."""
        begins = []
        for name in ids:
            source, mark, number = self._last_id.rpartition("#")
            numbered = mark and number.isdecimal() and len(number) < 10
            begins.append(not (numbered and name == f"{source}#{int(number) + 1}"))
            self._last_id = name
        return begins

    def _count(self, slots: Longs, tokens: Floats) -> None:
        """Add whole documents, given as their expected tokens of each topic."""
        self._make_room()
        lengths = tokens.sum(axis=1, keepdims=True)
        read, shares = lengths > 0, tokens / np.maximum(lengths, 1e-30)
        weights = lengths if self._weighting == "tokens" else read.astype(float)
        weighted = weights * shares
        terms = np.hstack(
            [~read, read, weights, weights**2, weighted, weights * weighted, weighted**2]
        )
        order = np.argsort(slots, kind="stable")
        present, starts = np.unique(slots[order], return_index=True)
        self._sums[present] += np.add.reduceat(terms[order], starts)

    def _make_room(self) -> None:
        if len(self._slots) <= len(self._sums):
            return
        needed = 4 * len(self._slots) * self._sums.shape[1] * 8
        check_memory(f"Grouping by {self._column}", needed, "choose a column with fewer values")
        self._sums = np.pad(self._sums, ((0, len(self._slots)), (0, 0)))

    def _log_gaps(self, groups: Groups, sums: Floats) -> None:
        if unread := int(sums[:, _UNREAD].sum()):
            log.info("Left out %s with no word that the model knows.", counted(unread, "document"))
        if groups.names[-1] is None:
            blank = counted(int(sums[-1, _UNREAD] + sums[-1, _DOCUMENTS]), "document")
            log.info("The last group holds %s with no value for %s.", blank, self._column)


def _estimates(sums: Floats) -> tuple[Floats, Floats, Floats]:
    """Each mean share, and the ends of its interval.

    Shares are skewed, and most documents have none of a topic, so mean ± t × error covers too
    seldom. This is the Bayesian bootstrap with half a document added at 0 and half at 1, as the
    beta distribution of the same mean and variance. For shares of only 0 and 1 it is Jeffreys'.
    """
    from scipy.special import betaincinv

    sums = np.where(sums[:, [_DOCUMENTS]] > 0, sums, np.nan)
    weight, squared_weight = sums[:, [_WEIGHT]], sums[:, [_SQUARED_WEIGHT]]
    weighted, cross, squares = np.hsplit(sums[:, _TOTALS:], 3)
    shares, size = weighted / weight, weight**2 / squared_weight  # Kish's effective sample size
    spread = np.maximum((squares - 2 * shares * cross) / squared_weight + shares**2, 0)
    mean = (size * shares + 0.5) / (size + 1)
    variance = ((size * (spread + shares**2) + 0.5) / (size + 1) - mean**2) / (size + 2)
    strength = np.maximum(mean * (1 - mean) / variance - 1, 1)
    low, high = (
        betaincinv(mean * strength, (1 - mean) * strength, (1 + side * LEVEL) / 2)
        for side in (-1, 1)
    )
    return shares, np.minimum(low, shares), np.maximum(high, shares)
