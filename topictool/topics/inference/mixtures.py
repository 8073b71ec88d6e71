"""Each document's place among the topics, a batch at a time, and the table of them."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from topictool.cluster import connected
from topictool.core.arrays import Floats, Longs
from topictool.core.errors import InputError, counted
from topictool.core.machine import Workers
from topictool.core.table import Table
from topictool.core.table_text import Columns, Row
from topictool.corpus.bags import Bags
from topictool.corpus.documents import Documents
from topictool.sources.kinds import LEADING_COLUMNS
from topictool.text.shard import Shard
from topictool.topics.model import Model, topic_columns

log = logging.getLogger(__name__)

COLUMNS = (*LEADING_COLUMNS["infer"], "best", "topics")
LEAST_SHOWN = 0.02  # of a topic's share, for people

_SHOWN_TOPICS = 5


class Placed(NamedTuple):
    """A batch of documents."""

    shard: Shard
    bags: Bags  # the terms that the model knows
    mixtures: Floats  # a row per document; it says nothing of one that has no `tokens`
    tokens: Floats  # of the bags, less those of dropped topics

    @property
    def unknown(self) -> Longs:
        return np.diff(self.shard.offsets) - self.bags.lengths

    @property
    def best_topics(self) -> list[int | None]:
        """None for a document with no word in any topic."""
        largest, tokens = abs(self.mixtures).argmax(axis=1).tolist(), self.tokens.tolist()
        return [topic if n else None for topic, n in zip(largest, tokens, strict=True)]


def place_documents(model: Model, documents: Documents, title: str = "") -> Iterator[Placed]:
    """The batches are the same on this machine as on a cluster."""
    if model.reads_text:
        documents.require_text()
    shards = documents.shards(model.analyzer, title)
    if documents.cluster is None:
        yield from place_shards(model, shards, documents.threads)
        return
    with connected(documents.cluster) as cluster:
        if not model.reads_text:
            shards = (replace(shard, documents=()) for shard in shards)
        for batches in cluster.map(_placed_on_worker, shards, model):
            yield from batches


def _placed_on_worker(shard: Shard, model: Model) -> list[Placed]:
    return list(place_shards(model, [shard], 1))


def place_shards(model: Model, shards: Iterable[Shard], threads: int | None) -> Iterator[Placed]:
    """Yield every document in order, in batches whose size does not grow with the input."""
    with Workers(threads) as workers:
        for shard in shards:
            bags = model.vocabulary.encode(shard)
            for start in range(0, len(bags), model.batch_size):
                part = bags.between(start, stop := start + model.batch_size)
                some = shard.between(start, stop)
                context = model.context(some, workers)
                yield Placed(some, part, *model.place_and_weigh(part, workers, context))


class Inferred(Table):
    """The rows of `infer`. Its properties give them as arrays, and so end any streaming."""

    def __init__(self, keep: Sequence[str], header: Sequence[str], **content: Any) -> None:
        super().__init__(header, **content)
        self._keep = keep

    @cached_property
    def ids(self) -> list[str]:
        return list(self["id"])

    @cached_property
    def tokens(self) -> Longs:
        """How many of each document's terms the model knows."""
        return np.array(self["tokens"], np.int64)

    @cached_property
    def unknown(self) -> Longs:
        return np.array(self["unknown"], np.int64)

    @cached_property
    def mixtures(self) -> Floats:
        """A row for each document. That of one with no known word is NaN."""
        blank = np.full(len(self._layout.spread["topics"]), np.nan)
        rows = [blank if row is None else row for row in self["topics"]]
        return np.array(rows, np.float64).reshape(len(rows), len(blank))

    @cached_property
    def columns(self) -> dict[str, list[str]]:
        """The kept columns."""
        return {name: self[name] for name in self._keep}


def mixture_table(model: Model, batches: Iterable[Placed], keep: Sequence[str]) -> Inferred:
    topics = topic_columns(model.n_topics)
    check_kept(keep, [*COLUMNS, *topics])
    return Inferred(
        keep,
        [*COLUMNS, *keep],
        batches=(_columns(batch, model.labels, keep) for batch in batches),
        spread={"topics": topics},
        forms={"table": partial(_for_people, model.labels, model.MEASURE, keep)},
    )


def check_kept(keep: Iterable[str], columns: Iterable[str]) -> None:
    if clashes := set(columns).intersection(keep):
        raise InputError(f"`keep={min(clashes)!r}` would repeat a column of the output; rename it.")


class Coverage:
    """How much of the text a model did not know."""

    def __init__(self, model_name: str, max_unknown: float | None) -> None:
        self._model_name, self._max_unknown = model_name, max_unknown
        self._unread = self._dropped = self._known = self._unknown = 0

    def counting(self, batches: Iterable[Placed], *, then_report: bool) -> Iterator[Placed]:
        for batch in batches:
            self._unread += int((batch.bags.lengths == 0).sum())
            self._dropped += int((batch.bags.lengths[batch.tokens == 0] > 0).sum())
            self._known += len(batch.bags.words)
            self._unknown += int(batch.unknown.sum())
            yield batch
        if then_report:
            self.report()

    def report(self) -> None:
        note_unread(self._unread)
        note_dropped(self._dropped)
        known, unknown, most = self._known, self._unknown, self._max_unknown
        share, terms = unknown / max(1, known + unknown), counted(known + unknown, "term")
        found = f"{unknown:,} of {terms} ({share:.1%}) are unknown to {self._model_name}"
        if most is not None and share > most:
            raise InputError(
                f"{found}, which is over `max_unknown={most:g}`; check the input, or teach the"
                " model its words with `topictool update` or `topictool train`."
            )
        if most is None and unknown > known > 0:
            log.info("%s, so the result rests on a small part of the text.", found)


def why_unplaced(known_tokens: int) -> str:
    return "(only dropped topics)" if known_tokens else "(no known words)"


def note_unread(count: int, outcome: str = "and so no topics") -> None:
    if count:
        log.info("%s had no word that the model knows, %s.", counted(count, "document"), outcome)


def note_dropped(count: int) -> None:
    if count:
        log.info("%s had only dropped topics.", counted(count, "document"))


def _columns(batch: Placed, labels: Sequence[str], keep: Sequence[str]) -> Columns:
    tokens = batch.bags.lengths.tolist()
    best = [None if topic is None else labels[topic] for topic in batch.best_topics]
    mixtures = [row if n else None for row, n in zip(batch.mixtures, batch.tokens, strict=True)]
    kept = (batch.shard.columns[name] for name in keep)
    return [batch.shard.ids, tokens, batch.unknown.tolist(), best, mixtures, *kept]


def _for_people(labels: Sequence[str], measure: str, keep: Sequence[str], table: Table) -> Table:
    """A line for each of a document's larger topics, and one for all the rest."""

    def lines(name: str, tokens: int, unknown: int, _: str, mixture: Any, *kept: str) -> list[Row]:
        start = (name, tokens, unknown, *kept)
        if mixture is None:
            return [(*start, None, why_unplaced(tokens), None)]
        largest, *others = (-abs(mixture)).argsort(kind="stable")[:_SHOWN_TOPICS].tolist()
        shown = [largest, *(topic for topic in others if abs(mixture[topic]) >= LEAST_SHOWN)]
        topics: list[Row] = [(topic, labels[topic], float(mixture[topic])) for topic in shown]
        if rest := len(labels) - len(shown):
            remainder = float(1 - mixture[shown].sum()) if measure == "share" else None
            topics.append((None, f"({counted(rest, 'other')})", remainder))
        return [(*start, *topics[0]), *((*[None] * len(start), *line) for line in topics[1:])]

    header = [*LEADING_COLUMNS["infer"], *keep, "topic", "label", measure]
    return table.reshaped(header, lines, bars=["share"])
