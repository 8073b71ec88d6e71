"""Each topic's most typical passages, kept as the documents stream by."""

from collections.abc import Sequence
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats
from topictool.sources.document import Document
from topictool.sources.passages import passages
from topictool.text.analyzer import texts_of
from topictool.topics.inference.mixtures import place_shards
from topictool.topics.lda import Lda

_PER_TOPIC = 3
_SHORTLIST = 50
_MOST_SHARED = 0.7  # of a passage's words
_SHOWN_CHARACTERS = 420
_HALF_CREDIT = 10  # distinct terms: a short or repetitive passage is pure, but shows little


class Excerpt(NamedTuple):
    id: str
    share: float
    pieces: list[str]  # the text, of which every second piece is a word of the topic


class _Candidate(NamedTuple):
    score: float
    passage: Document
    mixture: Floats


class Excerpts:
    def __init__(self, model: Lda, threads: int | None) -> None:
        self._model, self._threads = model, threads
        self._best: list[list[_Candidate]] = [[] for _ in range(model.n_topics)]

    def add(self, documents: Sequence[Document]) -> None:
        model, cut = self._model, list(passages(documents, "paragraphs"))
        shard = model.analyzer.finish(model.analyzer.analyse(texts_of(cut)))
        for batch in place_shards(model, [shard.of(cut)], self._threads):
            distinct = np.diff(batch.bags.counts().offsets)
            scores = batch.mixtures.T * (distinct / (distinct + _HALF_CREDIT))
            for topic in range(model.n_topics):
                self._offer(topic, scores[topic], batch.shard.documents, batch.mixtures)

    def of_topic(self, topic: int) -> list[Excerpt]:
        excerpts = (self._excerpt(candidate, topic) for candidate in self._best[topic])
        return list(filter(None, excerpts))

    def _offer(self, topic: int, scores: Floats, cut: Sequence[Document], mixtures: Floats) -> None:
        best = self._best[topic]
        rows = np.flatnonzero(scores > (best[-1].score if len(best) == _PER_TOPIC else 0))
        if len(rows):
            rows = rows[np.argsort(-scores[rows], kind="stable")[:_SHORTLIST]]
            rivals = [_Candidate(scores[row], cut[row], mixtures[row]) for row in rows.tolist()]
            self._best[topic] = _best_unlike(best + rivals)

    def _marks(self, text: str, mixture: Floats, topic: int) -> list[tuple[int, int]]:
        """Where the words are whose likeliest topic, given the mixture, is this one."""
        numbers = self._model.vocabulary.positions
        known = [span for span in self._model.analyzer.explain(text) if span.term in numbers]
        words = np.array([numbers[str(span.term)] for span in known], np.int64)
        likeliest = (self._model.word_probabilities(words) * mixture).argmax(axis=1)
        return [(span.start, span.end) for span in compress(known, likeliest == topic)]

    def _excerpt(self, candidate: _Candidate, topic: int) -> Excerpt | None:
        """The stretch of the passage that has the most words of the topic."""
        _, passage, mixture = candidate
        text, marks = passage.text, self._marks(passage.text, mixture, topic)
        if not marks:
            return None
        starts = np.array([start for start, _ in marks])
        within = np.searchsorted(starts, starts + 0.8 * _SHOWN_CHARACTERS) - np.arange(len(marks))
        start = min(starts[within.argmax()] - 30, len(text) - _SHOWN_CHARACTERS)
        start, stop = _at_space(text, start), _at_space(text, max(start, 0) + _SHOWN_CHARACTERS)
        edges = [edge for mark in marks if start <= mark[0] and mark[1] <= stop for edge in mark]
        pieces = [text[left:right] for left, right in pairwise([start, *edges, stop])]
        if start > 0:
            pieces[0] = "…" + pieces[0]
        if stop < len(text):
            pieces[-1] += " …"
        return Excerpt(passage.source or "", round(float(mixture[topic]), 3), pieces)


def _best_unlike(candidates: list[_Candidate]) -> list[_Candidate]:
    chosen: list[_Candidate] = []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        if len(chosen) == _PER_TOPIC:
            break
        if not any(_repeats(candidate.passage, other.passage) for other in chosen):
            # A copy, since a view would keep its whole batch in memory.
            chosen.append(candidate._replace(mixture=candidate.mixture.copy()))
    return chosen


def _repeats(passage: Document, other: Document) -> bool:
    """Whether they come from one document, or one mostly quotes the other."""
    if passage.source == other.source:
        return True
    ours, theirs = set(passage.text.split()), set(other.text.split())
    return len(ours & theirs) > _MOST_SHARED * max(len(ours), len(theirs))


def _at_space(text: str, position: int) -> int:
    """A place near the position that does not cut a word, in scripts that have spaces."""
    if not 0 < position < len(text):
        return 0 if position <= 0 else len(text)
    space = text.find(" ", position, position + 25)
    return int(position) if space < 0 else space
