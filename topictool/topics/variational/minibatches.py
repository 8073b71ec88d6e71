"""A corpus as shuffled minibatches, the same on every pass: in bounded memory, or on a cluster."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from topictool.cluster import Cluster, Future, LostError
from topictool.core.arrays import Floats, Ints, Longs, Singles, offsets_of
from topictool.core.machine import Workers
from topictool.corpus.bags import Bags, Counts
from topictool.corpus.corpus import Corpus
from topictool.corpus.spool import Spool
from topictool.topics.settings import Pulls, Settings
from topictool.topics.variational.expectation import Expected, Rule, expect, own_words

_WINDOW_TOKENS = 1 << 22  # shuffled together; a corpus no larger is counted once and kept
_LEAST_TOKENS = 1000
_LEAST_DOCUMENTS = 30  # with fewer, each update fits a few long documents and forgets the rest
_MOST_TOKENS = 250_000
_TOKENS_PER_WORD = 5  # so that the M-step, which visits every word, does not dominate
_PER_PASS = 6
_MOST_LOSSES = 5  # of workers, in one step


class Minibatch(NamedTuple):
    expect: Callable[..., Expected]  # the E-step, given all its arguments but the counts
    lengths: Longs  # no document is empty
    share: float  # of the corpus's tokens
    pulls: Pulls | None
    profiles: Ints | None

    def priors(self, doc_prior: Floats) -> Floats:
        """A row for each document, or one for all. With covariates, give one for each profile."""
        doc_prior = doc_prior if self.profiles is None else doc_prior[self.profiles]
        return self.pulls.added_to(doc_prior) if self.pulls else doc_prior


class _Window(NamedTuple):
    bags: Bags
    numbers: Longs  # of its documents, in the corpus


class Minibatches:
    def __init__(self, corpus: Corpus, settings: Settings, workers: Workers) -> None:
        self._corpus, self._workers = corpus, workers
        self._seed, self._pulls, self._covariates = settings.seed, settings.pulls, settings.profiles
        self._firsts = offsets_of(np.array([len(bags) for bags in corpus.bags()]))
        self._n_tokens = corpus.n_tokens
        self._size = minibatch_tokens(corpus)
        self.kept = list(self._read()) if self._n_tokens <= _WINDOW_TOKENS else None
        # An estimate, unless they are kept.
        self.per_pass = len(self.kept) if self.kept else self._count_in(self._n_tokens)

    def __iter__(self) -> Iterator[Minibatch]:
        return iter(self.kept or self._read())

    def _count_in(self, n_tokens: int) -> int:
        return max(1, round(n_tokens / self._size))

    def _read(self) -> Iterator[Minibatch]:
        return (
            self._minibatch(partial(expect, counts), *rest) for counts, *rest in self._counted()
        )

    def _counted(self) -> Iterator[tuple[Counts, Longs, Longs]]:
        """Each minibatch's counts, and its documents' lengths and numbers in the corpus."""
        rng = np.random.default_rng(self._seed)
        for window in self._windows(rng):
            yield from self._workers.map(self._count, self._divided(window, rng))
            del window  # before the next is read

    def _windows(self, rng: np.random.Generator) -> Iterator[_Window]:
        """Shards in random order, since files often come sorted by subject."""
        shards, unread = self._corpus.shard_bags, self._n_tokens
        held: list[_Window] = []
        for index in rng.permutation(len(shards)).tolist():
            held.append(_Window(shards[index], np.arange(*self._firsts[index : index + 2])))
            n_tokens = sum(len(bags.words) for bags, _ in held)
            if n_tokens >= _WINDOW_TOKENS and unread - n_tokens >= self._size:
                yield _drained(held)
                unread -= n_tokens
        yield _drained(held)

    def _divided(
        self, window: _Window, rng: np.random.Generator
    ) -> Iterator[tuple[_Window, Longs]]:
        """Share out the documents, longest first, so that the minibatches weigh about the same."""
        lengths = window.bags.lengths
        docs = rng.permutation(np.flatnonzero(lengths))
        docs = docs[np.argsort(-lengths[docs], kind="stable")]
        count = min(len(docs), self._count_in(len(window.bags.words)))
        return ((window, docs[first::count]) for first in range(count))

    def _count(self, job: tuple[_Window, Longs]) -> tuple[Counts, Longs, Longs]:
        window, docs = job
        bags = window.bags.at(docs)
        return bags.counts(), bags.lengths, window.numbers[docs]

    def _minibatch(
        self, step: Callable[..., Expected], lengths: Longs, numbers: Longs
    ) -> Minibatch:
        share = int(lengths.sum()) / self._n_tokens
        profiles = self._covariates.profiles[numbers] if self._covariates else None
        return Minibatch(step, lengths, share, self._pulls and self._pulls.of(numbers), profiles)


def minibatch_tokens(corpus: Corpus) -> float:
    of_documents = _LEAST_DOCUMENTS * corpus.n_tokens / corpus.n_documents
    least = max(_LEAST_TOKENS, min(of_documents, _WINDOW_TOKENS))
    most = max(_MOST_TOKENS, _TOKENS_PER_WORD * len(corpus.vocabulary))
    return max(least, min(corpus.n_tokens / _PER_PASS, most))


def _drained(parts: list[_Window]) -> _Window:
    """Join the parts, and empty their list to free its memory."""
    bags, numbers = zip(*parts, strict=True)
    parts.clear()
    return _Window(Bags.joined(bags), np.concatenate(numbers))


class RemoteMinibatches(Minibatches):
    """The same minibatches, kept on a cluster, each cut into a piece for every thread there.

    At each step a piece is sent the rows of the words that it uses, and sends back its counts of
    those words. Only the order of the sums differs from that on one machine.
    """

    def __init__(
        self, corpus: Corpus, settings: Settings, workers: Workers, cluster: Cluster
    ) -> None:
        self._cluster, self._spool = cluster, Spool()
        self._arrays = self._spool.items(_unpacked)
        self._pieces: list[list[Future]] = []  # by minibatch; empty if they were lost on the way
        self._cuts: list[list[int]] = []  # by minibatch: the documents at which pieces begin
        self._records: list[int] = []  # by minibatch: its lengths, numbers and each piece's words
        super().__init__(corpus, settings, workers)

    def _read(self) -> Iterator[Minibatch]:
        if not self._pieces:
            self._scatter()
        for index, record in enumerate(self._records):
            yield self._minibatch(partial(self._expect, index), *self._arrays[record : record + 2])

    def _scatter(self) -> None:
        for counts, lengths, numbers in self._counted():
            marks = np.linspace(0, len(counts.words), self._cluster.threads + 1)
            cuts = np.unique(np.searchsorted(counts.offsets, marks)).tolist()
            words, pieces = zip(*_cut(counts, cuts), strict=True)
            self._cuts.append(cuts)
            self._records.append(len(self._spool.items(_unpacked)))
            self._pieces.append(self._sent(list(pieces)))
            for array in (lengths, numbers, *words):
                self._spool.append(np.asarray(array, np.int64).tobytes())
        self._arrays = self._spool.items(_unpacked)

    def _send_again(self) -> None:
        """Replace what has been lost, from the corpus here."""
        for index, (counts, _, _) in enumerate(self._counted()):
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
        spans, first = list(pairwise(self._cuts[index])), self._records[index] + 2
        words = list(self._arrays[first : first + len(spans)])
        starts = [None if start is None else start[slice(*span)] for span in spans]
        priors = [doc_prior[slice(*span)] if doc_prior.ndim > 1 else doc_prior for span in spans]
        jobs = [
            partial(_expect_piece, rows[used], prior, rule, rounds, its_start)
            for used, prior, its_start in zip(words, priors, starts, strict=True)
        ]
        word_topics, doc_topics, affinities, logs = zip(*self._results(index, jobs), strict=True)
        out.fill(0)
        for used, counts in zip(words, word_topics, strict=True):
            out[used] += counts
        return Expected(out, np.concatenate(doc_topics), np.concatenate(affinities), sum(logs))

    def _results(self, index: int, jobs: list[partial[Expected]]) -> list[Expected]:
        for _ in range(_MOST_LOSSES):
            with suppress(LostError):
                if pieces := self._pieces[index]:
                    running = list(map(self._cluster.submit, jobs, pieces, strict=True))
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
