"""The documents nearest to a query in topic space."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats, Ints
from topictool.core.errors import InputError
from topictool.core.machine import Workers
from topictool.core.streams import display_name
from topictool.corpus.bags import Bags
from topictool.corpus.batches import in_batches
from topictool.corpus.ingest import stream_shards
from topictool.corpus.inputs import Inputs
from topictool.corpus.processes import analyse_batches
from topictool.sources.document import Reading
from topictool.text.shard import Shard
from topictool.topics.inference.fold_in import FoldIn
from topictool.topics.inference.inferring import documents_per_batch
from topictool.topics.model import TopicModel

PASSAGE = "passage"


class Neighbour(NamedTuple):
    distance: float
    id: str
    shared_words: int  # distinct known terms that the query has too; no part of the distance
    best: int  # its largest topic
    kept: list[str]  # its cells in the columns asked for


class Search:
    """Is shown shard after shard, and keeps only the nearest. Ties go to the earlier document."""

    def __init__(
        self, model: TopicModel, query: Ints, count: int, keep: Sequence[str], workers: Workers
    ) -> None:
        """`query` holds positions in the model's vocabulary."""
        self._model, self._query, self._count, self._keep = model, query, count, keep
        self._fold_in = FoldIn(model, workers)
        self._target = self._fold_in.mixtures(Bags(query, np.array([0, len(query)])))[0]
        self._found: list[Neighbour] = []
        self._farthest = np.inf  # that can still get in
        self.unread = 0  # documents with no known word, which have no place in topic space

    def add(self, shard: Shard) -> None:
        bags, step = self._model.vocabulary.encode(shard), documents_per_batch(self._model)
        self.unread += int((bags.lengths == 0).sum())
        for start in range(0, len(bags), step):
            self._consider(shard, start, bags.between(start, start + step))
            if len(self._found) >= 2 * self._count:
                self._found = self.nearest()
                self._farthest = self._found[-1].distance

    def nearest(self) -> list[Neighbour]:
        return sorted(self._found, key=lambda neighbour: neighbour.distance)[: self._count]

    def _consider(self, shard: Shard, start: int, bags: Bags) -> None:
        mixtures = self._fold_in.mixtures(bags)
        apart = distances(self._model, self._target, mixtures)
        candidates = np.flatnonzero((apart < self._farthest) & (bags.lengths > 0))
        for doc in candidates[np.argsort(apart[candidates], kind="stable")[: self._count]].tolist():
            self._found.append(
                Neighbour(
                    round(float(apart[doc]), 12),  # so that a copy of the query is at 0, not 1e-16
                    shard.ids[start + doc],
                    len(np.intersect1d(self._query, bags.between(doc, doc + 1).words)),
                    int(np.abs(mixtures[doc]).argmax()),
                    [shard.columns[name][start + doc] for name in self._keep],
                )
            )


def read_query(query: Path, reading: Reading, model: TopicModel) -> Ints:
    as_terms = "terms" if reading.input_format == "terms" else None
    name, documents, bags = display_name(query), 0, None
    alone = Reading(as_terms, encoding=reading.encoding)
    for shard in stream_shards([query], alone, model.analyzer):
        bags, documents = model.vocabulary.encode(shard), documents + len(shard.ids)
        if documents > 1:
            raise InputError(f"{name} holds several documents; give one as QUERY, before INPUT.")
    if bags is None or not len(bags.words):
        raise InputError(f"{name} has no word that the model knows; give a longer query.")
    return bags.words


def shards_to_search(
    model: TopicModel,
    inputs: tuple[Path, ...],
    reading: Reading,
    threads: int | None,
    *,
    quoting: bool,
) -> Iterator[Shard]:
    """An id such as book.txt#515 cannot be looked up, so passages carry their text as a column."""
    analyzer = model.analyzer
    if not quoting:
        return stream_shards(inputs, reading, analyzer, threads=threads)
    passages = (
        passage._replace(columns={**passage.columns, PASSAGE: passage.text})
        for passage in Inputs(inputs, reading).texts()
    )
    return map(analyzer.join_phrases, analyse_batches(in_batches(passages), analyzer, threads))


def directions(model: TopicModel, mixtures: Floats) -> Floats:
    """Vectors of length 1, whose products are greater the nearer the documents are."""
    if model.probabilistic:
        return np.sqrt(mixtures)
    lengths: Floats = np.linalg.norm(mixtures, axis=-1, keepdims=True)
    return mixtures / np.where(lengths > 0, lengths, 1)


def distances(model: TopicModel, target: Floats, mixtures: Floats) -> Floats:
    """Hellinger distances, from 0 to 1; for LSA, cosine distances, from 0 to 2."""
    ours, theirs = directions(model, target), directions(model, mixtures)
    apart: Floats = ((theirs - ours) ** 2).sum(axis=1) / 2
    if model.probabilistic:
        return np.sqrt(apart)
    return np.where(theirs.any(axis=1) & ours.any(), apart, 1)  # no direction: unrelated
