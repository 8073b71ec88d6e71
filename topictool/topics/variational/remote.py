"""Minibatches that stay on a cluster, each cut into a piece for every thread there.

They are the minibatches of one machine, so only the order of the pieces' sums differs. At each step
a piece is sent the rows of the words that it uses, and sends back its counts of those words.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise

import numpy as np

from topictool.cluster.connection import Cluster, Future, LostError
from topictool.core.arrays import Floats, Longs, Singles
from topictool.core.machine import Workers
from topictool.corpus.bags import Counts
from topictool.corpus.corpus import Corpus
from topictool.corpus.spool import Spool
from topictool.topics.variational.expectation import Expected, Rule, expect, own_words
from topictool.topics.variational.minibatches import Minibatch, Minibatches

_MOST_LOSSES = 5  # in one step


class RemoteMinibatches(Minibatches):
    def __init__(self, corpus: Corpus, seed: int, workers: Workers, cluster: Cluster) -> None:
        self._cluster, self._spool = cluster, Spool()
        self._arrays = self._spool.items(_unpacked)
        self._pieces: list[list[Future]] = []  # by minibatch; empty if they were lost on the way
        self._cuts: list[list[int]] = []  # by minibatch: the documents at which pieces begin
        self._records: list[int] = []  # by minibatch: its lengths, and then each piece's words
        super().__init__(corpus, seed, workers)

    def _read(self) -> Iterator[Minibatch]:
        if not self._pieces:
            self._deal_out()
        for index, record in enumerate(self._records):
            lengths = self._arrays[record]
            yield Minibatch(partial(self._expect, index), lengths, self._share_of(lengths))

    def _deal_out(self) -> None:
        for counts, lengths in self._counted():
            marks = np.linspace(0, len(counts.words), self._cluster.threads + 1)
            cuts = np.unique(np.searchsorted(counts.offsets, marks)).tolist()
            words, pieces = zip(*_cut(counts, cuts), strict=True)
            self._cuts.append(cuts)
            self._records.append(len(self._spool.items(_unpacked)))
            self._pieces.append(self._sent(list(pieces)))
            for array in (lengths, *words):
                self._spool.append(np.asarray(array, np.int64).tobytes())
        self._arrays = self._spool.items(_unpacked)

    def _send_again(self) -> None:
        """Replace what has been lost, from the corpus here."""
        for index, (counts, _) in enumerate(self._counted()):
            if {piece.status for piece in self._pieces[index]} != {"finished"}:
                pieces = [piece for _, piece in _cut(counts, self._cuts[index])]
                self._pieces[index] = self._sent(pieces)

    def _sent(self, pieces: list[Counts]) -> list[Future]:
        try:
            return self._cluster.keep(pieces)
        except LostError:
            return []

    def _expect(
        self,
        index: int,
        rows: Singles,
        doc_prior: Floats,
        rule: Rule,
        rounds: int,
        workers: Workers,
        *,
        start: Singles | None = None,
        out: Singles,
    ) -> Expected:
        spans, first = list(pairwise(self._cuts[index])), self._records[index] + 1
        words = list(self._arrays[first : first + len(spans)])
        starts = [None if start is None else start[slice(*span)] for span in spans]
        jobs = [
            partial(_expect_piece, rows[used], doc_prior, rule, rounds, its_start)
            for used, its_start in zip(words, starts, strict=True)
        ]
        word_topics, doc_topics, affinities, logs = zip(*self._results(index, jobs), strict=True)
        out.fill(0)
        for used, counts in zip(words, word_topics, strict=True):
            out[used] += counts
        return Expected(out, np.concatenate(doc_topics), np.concatenate(affinities), sum(logs))

    def _results(self, index: int, jobs: list[partial[Expected]]) -> list[Expected]:
        for _ in range(_MOST_LOSSES):
            with suppress(LostError):
                if running := list(
                    map(self._cluster.submit, jobs, self._pieces[index], strict=False)
                ):
                    return list(map(self._cluster.result, running))
            self._send_again()
        raise LostError


def _cut(counts: Counts, cuts: list[int]) -> Iterator[tuple[Longs, Counts]]:
    """For each piece, the words that it uses, and its counts of those."""
    for first, stop in pairwise(cuts):
        offsets = counts.offsets[first : stop + 1]
        entries = slice(offsets[0], offsets[-1])
        yield own_words(Counts(counts.words[entries], counts.counts[entries], offsets - offsets[0]))


def _unpacked(record: memoryview) -> Longs:
    return np.frombuffer(record, np.int64).copy()


def _expect_piece(
    rows: Singles, doc_prior: Floats, rule: Rule, rounds: int, start: Singles | None, piece: Counts
) -> Expected:
    """Runs on a worker. Arrays may arrive read-only, and a job may be run twice: so it copies."""
    counts = Counts(piece.words.copy(), piece.counts.copy(), piece.offsets.copy())
    start = None if start is None else start.copy()
    with Workers(1) as alone:
        return expect(counts, rows.copy(), doc_prior, rule, rounds, alone, start=start)
