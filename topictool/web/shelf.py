"""The workbench's documents: held in memory with their shares, which follow the model's edits."""

import zlib
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from topictool.core.arrays import Floats, Longs, Singles
from topictool.core.errors import InputError, in_bytes
from topictool.core.machine import Workers, memory_limit
from topictool.corpus.bags import Bags
from topictool.corpus.documents import Documents
from topictool.sources.document import Document
from topictool.text.analyzer import texts_of
from topictool.text.shard import Shard
from topictool.topics.inference.mixtures import Placed, place_shards
from topictool.topics.inference.typical import LEAST_SHARE, Example, credit_for_length, first_unlike
from topictool.topics.lda import Lda
from topictool.topics.model import NO_CONTEXT, Context
from topictool.topics.parts import DROPPED
from topictool.web.excerpts import Marks, excerpt, in_pieces, telling_words
from topictool.web.searching import phrases_of, places_of, searchable

PAGE = 10  # documents

_UNLIKE_FIRST, _UNLIKE_AMONG = 20, 60
_NEGLIGIBLE = 0.02  # a document with less of a split topic is not placed again
_BYTES_PER_CHARACTER, _BYTES_PER_DOCUMENT, _BYTES_PER_SHARE = 4, 600, 8


class Shelf:
    _model: Lda
    _bags: Bags
    _shares: Singles  # a row for each part

    def __init__(self, model: Lda, documents: Documents) -> None:
        self._threads = documents.threads
        self._shards = list(_within_memory(documents.shards(model.analyzer, "Reading"), model))
        self._documents = [each for shard in self._shards for each in shard.readable()]
        self._searchable = [searchable(f"{each.id} {each.text}") for each in self._documents]
        self._place_all(model)
        if not len(self._bags.words):
            raise InputError(
                "No document has a word that the model knows; check `documents` and `model`."
            )

    def __len__(self) -> int:
        return len(self._documents)

    def following(self, model: Lda) -> Shelf:
        """For an edited model. After a split, only that topic's documents are placed again."""
        shelf, old, new = copy(self), signatures(self._model), signatures(model)
        if self._model.vocabulary.words != model.vocabulary.words or set(old).isdisjoint(new):
            shelf._shards = [_analysed_again(shard, model) for shard in self._shards]
            shelf._place_all(model)
        elif old != new:
            shelf._place_again(model, [old.index(each) if each in old else None for each in new])
        shelf._model = model
        return shelf

    def batches(self) -> Iterator[Placed]:
        """As `place_shards` gives them."""
        first, model = 0, self._model
        for shard in self._shards:
            rows = slice(first, first := first + len(shard.ids))
            bags, shares = self._bags.between(rows.start, rows.stop), self._shares[:, rows].T
            yield Placed(shard, bags, *model.weighed(shares.astype(np.float64), bags, NO_CONTEXT))

    def by_part(self, topic: int, least: float) -> Placed:
        """The documents that have this much of a topic, placed among the parts."""
        rows = np.flatnonzero(self._shares[self._model.owners == topic].sum(axis=0) >= least)
        bags = self._bags.at(rows)
        shares = self._shares[:, rows].T.astype(np.float64)
        return Placed(self._shards[0], bags, shares, bags.lengths.astype(np.float64))

    def sample(self, most_tokens: int) -> Shard:
        bags = self._bags.at(np.arange(0, len(self), len(self._bags.words) // most_tokens + 1))
        words, ordered = self._model.vocabulary.words, self._shards[0].ordered
        return Shard([], words, bags.words, bags.offsets, ordered=ordered)

    def page(self, topic: int | None, query: str, number: int) -> dict[str, Any]:
        """Of all documents, or of a topic's with the best first, that have every word asked for."""
        rows = np.arange(len(self)) if topic is None else self._ranked(topic, is_varied=not query)
        for phrase in phrases_of(query):
            texts = map(self._searchable.__getitem__, rows.tolist())
            rows = rows[np.array([phrase in text for text in texts], np.bool_)]
        number = max(1, min(number, -(-len(rows) // PAGE)))
        shown = rows[(number - 1) * PAGE : number * PAGE]
        quoted = []
        for row, document, mixture, marks in self._marked(shown, topic, query, whole=False):
            best = int(mixture.argmax()) if topic is None else topic
            share = round(float(mixture[best]), 3) if mixture.any() else None
            quote = excerpt(document.id, share, document.text, marks)
            is_cut = quote["cut"] or len(document.whole) > len(document.text)
            quoted.append(
                quote | {"row": row, "topic": best, "cut": is_cut, "columns": document.columns}
            )
        return {"total": len(rows), "page": number, "size": PAGE, "excerpts": quoted}

    def whole(self, row: int, topic: int | None, query: str) -> list[str]:
        """Of a passage, it is the document that it was cut from."""
        ((_, document, _, marks),) = self._marked(np.array([row]), topic, query, whole=True)
        moved = [(start + document.start, end + document.start) for start, end in marks]
        return in_pieces(document.whole or document.text, moved)

    def _ranked(self, topic: int, *, is_varied: bool) -> Longs:
        owners = self._model.owners
        shares = self._shares[owners == topic].sum(axis=0)
        kept = 1 - self._shares[owners == DROPPED].sum(axis=0)
        rows: Longs = np.flatnonzero((shares >= LEAST_SHARE * kept) & (self._credits > 0))
        rows = rows.take(np.argsort(-(shares * self._credits)[rows], kind="stable"))
        if not is_varied:
            return rows
        head = [Example(0, self._documents[row], np.empty(0)) for row in rows[:_UNLIKE_AMONG]]
        chosen = first_unlike(head, _UNLIKE_FIRST)
        is_first = np.array(
            [each in chosen for each in head] + [False] * (len(rows) - len(head)), bool
        )
        return rows.take(np.argsort(~is_first, kind="stable"))

    def _marked(
        self, rows: Longs, topic: int | None, query: str, *, whole: bool
    ) -> Iterator[tuple[int, Document, Floats, Marks]]:
        model, documents = self._model, [self._documents[row] for row in rows]
        with Workers(1) as alone:
            context = self._context(model, documents, alone)
            mixtures, tokens = model.place_and_weigh(self._bags.at(rows), alone, context)
        mixtures *= (tokens > 0)[:, None]
        for row, document, mixture in zip(rows.tolist(), documents, mixtures, strict=True):
            marks = places_of(phrases_of(query), document.text)
            if topic is not None and not query:
                marks = telling_words(model, topic, document.text, mixture, whole=whole)
            yield row, document, mixture, marks

    def _context(self, model: Lda, documents: Sequence[Document], workers: Workers) -> Context:
        return model.context(replace(self._shards[0], documents=documents, columns={}), workers)

    def _place_all(self, model: Lda) -> None:
        bags, first = [], 0
        self._model, self._shares = model, np.empty((len(model.owners), len(self)), np.float32)
        for batch in place_shards(model.by_part.without_covariates, self._shards, self._threads):
            bags.append(batch.bags)
            self._shares[:, first : (first := first + len(batch.bags))] = batch.mixtures.T
        self._bags = Bags.joined(bags)
        distinct = np.concatenate([np.diff(each.counts().offsets) for each in bags])
        self._credits = credit_for_length(distinct)

    def _place_again(self, model: Lda, old_parts: Sequence[int | None]) -> None:
        """`old_parts` has the number that each of the model's parts had, unless it is new."""
        kept = [old for old in old_parts if old is not None]
        is_new = np.array([old is None for old in old_parts])
        freed = self._shares[sorted(set(range(len(self._shares))) - set(kept))].sum(axis=0)
        shares: Singles = np.empty((len(old_parts), len(self)), np.float32)
        sizes = model.by_part.sizes[is_new] + 1
        shares[is_new] = np.outer(sizes / sizes.sum(), freed)
        for part, old in zip(np.flatnonzero(~is_new), kept, strict=True):
            shares[part] = self._shares[old]
        rows = np.flatnonzero(freed >= _NEGLIGIBLE)
        with Workers(self._threads) as workers:
            context = self._context(model, [self._documents[row] for row in rows], workers)
            shares[:, rows] = model.by_part.place(self._bags.at(rows), workers, context).T
        self._shares = shares


def _within_memory(shards: Iterator[Shard], model: Lda) -> Iterator[Shard]:
    needed, limit = 0, memory_limit() / 2
    for shard in shards:
        needed += _BYTES_PER_CHARACTER * max(shard.characters[0], 6 * len(shard.tokens))
        needed += len(shard.ids) * (_BYTES_PER_DOCUMENT + _BYTES_PER_SHARE * len(model.owners))
        if needed > limit:
            raise InputError(
                f"These documents need over {in_bytes(limit)}, which is half of the memory;"
                " explore a sample of them."
            )
        yield shard


def signatures(model: Lda) -> list[int]:
    """One for each part, that stays the same for as long as the part does."""
    parts = model.by_part
    return [
        zlib.crc32(pair.tobytes()) for pair in np.column_stack([parts.sizes, parts.weights[:8].T])
    ]


def _analysed_again(shard: Shard, model: Lda) -> Shard:
    if not shard.documents:
        return shard
    analysed = model.analyzer.analyse(texts_of(shard.documents))
    return model.analyzer.finish(analysed).of(shard.documents)
