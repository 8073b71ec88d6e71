"""The documents that show a topic best: pure, not too short, and unlike each other."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from heapq import merge, nsmallest

import numpy as np

from topictool.core.arrays import Floats, Longs
from topictool.core.table import Table
from topictool.corpus.documents import Documents
from topictool.sources.document import Document
from topictool.text.languages import UNSPACED_LETTER
from topictool.topics.inference.mixtures import Placed, check_kept, note_unread, place_documents
from topictool.topics.inference.similarity import with_short_text
from topictool.topics.model import Model

LEAST_SHARE = 0.05  # of a document, for it to show a topic at all

_HALF_CREDIT = 10  # distinct terms: a short or repetitive document is pure, but shows little
_WORD = re.compile(rf"{UNSPACED_LETTER}|[^\W\u0e00-\u9fff]+|[^\x00-\u2069]")
_COMPARED_CHARACTERS = 20_000
_MOST_SHARED = 0.6  # of a text's pairs of words
_LONG_ENOUGH = 20  # pairs, for a text within a longer one to count as its copy
_KEYS = 8


def credit_for_length(distinct_terms: Longs) -> Floats:
    return distinct_terms / (distinct_terms + float(_HALF_CREDIT))


class Example:
    """A document or passage, and how well it shows a topic."""

    def __init__(self, score: float, document: Document, mixture: Floats) -> None:
        self.score, self.document, self.mixture = score, document, mixture

    @cached_property
    def pairs(self) -> frozenset[int]:
        """Hashes of its neighbouring words."""
        words = _WORD.findall(self.document.text[:_COMPARED_CHARACTERS].casefold())
        pairs = map(" ".join, zip(words, words[1:] or [""], strict=False))
        return frozenset(zlib.crc32(pair.encode(errors="replace")) for pair in pairs)

    @cached_property
    def keys(self) -> list[int | str]:
        """It shares one of these with a near copy (MinHash), or with a passage of its source."""
        source = self.document.source
        return [*nsmallest(_KEYS, self.pairs), *([] if source is None else [source])]

    def repeats(self, other: Example) -> bool:
        ours, theirs = self.document, other.document
        if ours.source is not None and (ours.source, ours.whole) == (theirs.source, theirs.whole):
            return True
        shorter, longer = sorted([len(self.pairs), len(other.pairs)])
        size = shorter if shorter >= _LONG_ENOUGH else longer
        return len(self.pairs & other.pairs) >= _MOST_SHARED * size


def first_unlike(examples: Iterable[Example], count: int) -> list[Example]:
    """The first `count`, passing over any that has the source or the words of one before it."""
    chosen: list[Example] = []
    by_key = defaultdict[int | str, list[Example]](list)
    for example in examples:
        suspects = {other for key in example.keys for other in by_key[key]}
        if not any(map(example.repeats, suspects)):
            chosen.append(example)
            if len(chosen) == count:
                break
            for key in example.keys:
                by_key[key].append(example)
    return chosen


class BestExamples:
    """Keeps the best few for each of some topics as the documents stream by."""

    def __init__(self, topics: Iterable[int], count: int) -> None:
        self.of_topic: dict[int, list[Example]] = {topic: [] for topic in topics}
        self._count = count

    def add(self, batch: Placed) -> None:
        is_kept = batch.tokens / np.maximum(batch.bags.lengths, 1)
        credits = credit_for_length(np.diff(batch.bags.counts().offsets)) * is_kept
        documents = batch.shard.readable()
        for topic, best in self.of_topic.items():
            shares = batch.mixtures[:, topic]
            scores = shares * credits * (shares >= LEAST_SHARE)
            rows = np.flatnonzero(scores > (best[-1].score if len(best) == self._count else 0))
            if len(rows):
                rivals = self._ranked(rows, scores, documents, batch.mixtures)
                both = merge(best, rivals, key=lambda example: -example.score)
                self.of_topic[topic] = first_unlike(both, self._count)

    @staticmethod
    def _ranked(
        rows: Longs, scores: Floats, documents: Sequence[Document], mixtures: Floats
    ) -> Iterable[Example]:
        for row in rows[np.argsort(-scores[rows], kind="stable")].tolist():
            yield Example(scores[row], documents[row], mixtures[row].copy())


def typical_table(model: Model, topic: int, documents: Documents, count: int) -> Table:
    """The chosen documents, from the largest share down."""
    keep, best, unread = documents.reading.keep, BestExamples([topic], count), 0
    check_kept(keep, columns := ("id", model.MEASURE, "text"))
    for batch in place_documents(model, documents, "Searching"):
        best.add(batch)
        unread += int((batch.bags.lengths == 0).sum())
    note_unread(unread, "so no rank")
    chosen = sorted(best.of_topic[topic], key=lambda example: -example.mixture[topic])
    rows = [
        (
            document.id,
            float(example.mixture[topic]),
            document.text,
            *map(document.columns.get, keep),
        )
        for example in chosen
        for document in [example.document]
    ]
    header = [*columns, *keep]
    return Table(header, rows, forms={"table": lambda table: with_short_text(table, "text")})
