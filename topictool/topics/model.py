"""What every kind of topic model has and does. lda.py and lsa.py hold the kinds."""

import logging
import math
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from topictool.core.arrays import Floats, Ints, Longs, Singles
from topictool.core.machine import Workers
from topictool.corpus.bags import Bags, Counts
from topictool.corpus.corpus import Corpus
from topictool.corpus.vocabulary import Vocabulary
from topictool.native.portable import compiled
from topictool.text.analyzer import Analyzer
from topictool.text.shard import Shard
from topictool.topics.history import Edit
from topictool.topics.settings import OnStep, Settings

type Arrays = dict[str, NDArray[Any]]
type Prepare = Callable[[Any], Any]  # a kernel, to be run as plain Python or compiled

_TOKENS_WORTH_COMPILING = 6000  # plain Python takes as long over these as Numba takes to load
_TOKENS_PER_JOB = 1 << 14
_CELLS_PER_BATCH, _CELLS_RANKED_AT_ONCE, _CELLS_COMPARED_AT_ONCE = 1 << 19, 1 << 16, 1 << 22

_tokens_placed = 0  # by this process, so that a loop over single notes is compiled too


class Training(NamedTuple):
    """How a model was made."""

    documents: int
    tokens: int
    seed: int
    fixed_priors: bool
    iterations: int
    stop_reason: str
    curve: Sequence[tuple[int, float]]  # step and training perplexity
    batches: Sequence[str] = ()  # fingerprints of the training corpus and of each update
    too_common: Sequence[str] = ()  # words that training left out, which an update must not add
    record: Mapping[str, Any] = {}  # versions and thresholds, for a methods section

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        settings: Settings,
        iterations: int,
        stop_reason: str,
        curve: Sequence[tuple[int, float]] = (),
    ) -> Self:
        return cls(
            documents=corpus.n_documents,
            tokens=corpus.n_tokens,
            seed=settings.seed,
            fixed_priors=settings.fixed_priors or settings.method == "plsa",
            iterations=iterations,
            stop_reason=stop_reason,
            curve=curve,
            too_common=sorted(corpus.too_common),
            record=corpus.thresholds,
        )


class Heldout(NamedTuple):
    """How well a model predicted some tokens."""

    log_probability: float = 0.0
    tokens: int = 0
    too_short: int = 0  # documents with under two known terms, which leave nothing to predict

    @property
    def perplexity(self) -> float | None:
        return math.exp(-self.log_probability / self.tokens) if self.tokens else None

    def plus(self, other: Heldout) -> Heldout:
        return Heldout._make(ours + theirs for ours, theirs in zip(self, other, strict=True))


class Context(NamedTuple):
    """What is known of documents beyond their terms. A table has a row for each, or is None."""

    scores: Singles | None = None  # an encoder's, of their texts
    factors: Floats | None = None  # on alpha, from their covariates

    def between(self, start: int, stop: int) -> Context:
        return Context._make(None if table is None else table[start:stop] for table in self)


NO_CONTEXT = Context()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model(ABC):
    """Topics as the columns of `weights`, which has a row for each word of the vocabulary."""

    MEASURE: ClassVar[str]  # what a document's number for a topic is called
    LEAST_WEIGHT: ClassVar[float]  # of a word that counts as being in a topic
    REMARKS: ClassVar[Mapping[str, str]] = {}  # on how to read a result, by its call

    method: str
    analyzer: Analyzer
    vocabulary: Vocabulary
    weights: Singles
    sizes: Floats  # how much of the corpus each topic accounts for
    labels: tuple[str, ...]
    training: Training
    fingerprints: Longs = field(default_factory=lambda: np.empty(0, np.int64))  # of its documents
    history: tuple[Edit, ...] = ()  # the edits that stand
    marks: tuple[str, ...] = ()  # one for every change, by which to tell a model's descendants
    check_rows: Callable[[Ints | Longs], None] | None = None  # for weights that are not yet checked

    @classmethod
    @abstractmethod
    def train(cls, corpus: Corpus, settings: Settings, workers: Workers, on_step: OnStep) -> Self:
        """Topics from the largest down. Those that the user has not named have the label ""."""

    @classmethod
    @abstractmethod
    def from_stored(cls, description: Mapping[str, Any], arrays: Arrays, **common: Any) -> Self:
        """Raises KeyError, TypeError or ValueError if its own part of a file is unsound."""

    @abstractmethod
    def to_stored(self) -> tuple[dict[str, Any], Arrays]:
        """Its own part of the model file."""

    @abstractmethod
    def adds_up(self) -> bool:
        """Whether the weights have their known totals: the check for a file with no checksums."""

    @abstractmethod
    def parameters(self) -> dict[str, Any]:
        """Its own facts for `info`."""

    @abstractmethod
    def word_values(self, words: slice) -> Floats | Singles:
        """What each of these words has in each topic, as users know it."""

    @abstractmethod
    def unit_rows(self, words: Longs) -> Singles:
        """Some rows of a table whose columns are the topics as vectors of length 1."""

    @abstractmethod
    def distances(self, target: Floats, places: Floats) -> Floats:
        """From one placed document to each of others."""

    @abstractmethod
    def _place(self, counts: Counts, context: Context, prepare: Prepare) -> Floats:
        """A row for each document, by kernels that are first passed through `prepare`."""

    def context(self, shard: Shard, workers: Workers) -> Context:
        """What `place` needs to know of these documents beyond their terms."""
        return NO_CONTEXT

    @property
    def covariates(self) -> tuple[str, ...]:
        """The columns that it uses, if documents have them."""
        return ()

    @property
    def without_covariates(self) -> Self:
        """For comparing documents by their columns, which must not have shaped the shares."""
        return self

    @property
    def reads_text(self) -> bool:
        """Whether a document is placed by its text as well as by its terms."""
        return False

    def heldout(self, bags: Bags, workers: Workers, *, ordered: bool = True) -> Heldout:
        """How well it predicts these documents, if it is of a kind that predicts."""
        return Heldout()

    def likeness_to_the_rest(self) -> Floats:
        """As `likeness`, between each topic and all the others together."""
        return np.zeros(self.n_topics)

    def word_lists(self, count: int, *, distinctive: bool = False) -> dict[str, list[list[str]]]:
        """The columns of words that describe the topics."""
        return {"words": self._ranked_words(self.weights, count)}

    def named(self, labels: Sequence[str]) -> Self:
        return replace(self, labels=tuple(labels))

    @property
    def n_topics(self) -> int:
        return len(self.labels)

    @property
    def shares(self) -> Floats:
        return self.sizes / float(self.sizes.sum())

    @property
    def batch_size(self) -> int:
        """How many documents to place at a time."""
        return _CELLS_PER_BATCH // self.n_topics

    def place(self, bags: Bags, workers: Workers, context: Context = NO_CONTEXT) -> Floats:
        """A row for each document and a column for each topic. No row depends on another."""
        global _tokens_placed
        _tokens_placed += len(bags.words) if len(bags) > 1 else len(set(bags.words.tolist()))
        prepare = preparation()
        if self.check_rows:
            self.check_rows(bags.words)

        def place(span: tuple[int, int]) -> Floats:
            return self._place(bags.between(*span).counts(), context.between(*span), prepare)

        parts = workers.map(place, bags.spans(_TOKENS_PER_JOB))
        return np.concatenate([np.empty((0, self.n_topics)), *parts])

    def place_and_weigh(
        self, bags: Bags, workers: Workers, context: Context = NO_CONTEXT
    ) -> tuple[Floats, Floats]:
        """Also how many of each document's tokens its place stands for. With none, it has none."""
        return self.place(bags, workers, context), bags.lengths.astype(np.float64)

    def likeness(self, other: Model) -> Singles:
        """From 0 (no word shared) to 1 (the same), with a row for each of our topics.

        It is the size of the cosine between `unit_rows`. Words are paired by their spelling.
        """
        theirs = np.arange(len(self.vocabulary))
        if other is not self:
            theirs = other.vocabulary.find(self.vocabulary.words)
        shared = np.flatnonzero(theirs >= 0)
        products = np.zeros((self.n_topics, other.n_topics), np.float32)
        n_parts = len(shared) * max(products.shape) // _CELLS_COMPARED_AT_ONCE + 1
        for words in np.array_split(shared, n_parts):
            rows = self.unit_rows(words)  # NumPy does half the work for a table times itself
            products += rows.T @ (rows if other is self else other.unit_rows(theirs[words]))
        return np.minimum(np.abs(products, out=products), 1, out=products)

    def edited(self, edit: Edit) -> Self:
        """The same model, with a record of the edit that made it."""
        return replace(self, history=(*self.history, edit)).marked()

    def marked(self) -> Self:
        """The same model, known to have been changed by its user."""
        state = [*self.labels, *self.training.batches, *self.sizes.tolist()]
        return replace(self, marks=(*self.marks, f"{zlib.crc32(repr(state).encode()):08x}"))

    def remark(self, call: str) -> None:
        if call in self.REMARKS:
            logging.getLogger(__name__).info(self.REMARKS[call])

    def _ranked_words(
        self, weights: Singles, count: int, boost: Singles | None = None
    ) -> list[list[str]]:
        return [
            [self.vocabulary.words[word] for word in row[weights[row, topic] > self.LEAST_WEIGHT]]
            for topic, row in enumerate(top_words(weights, count, boost))
        ]


def preparation() -> Prepare:
    """Kernels run as plain Python until this process has placed enough to repay compiling."""
    return compiled if _tokens_placed > _TOKENS_WORTH_COMPILING else lambda kernel: kernel


def top_words(weights: Singles, count: int, boost: Singles | None = None) -> Longs:
    """Positions of the heaviest words, a row per topic. `boost` multiplies each word's weights."""
    n_words, n_topics = weights.shape
    count, step = min(count, n_words), max(8, _CELLS_RANKED_AT_ONCE // n_words)
    ranked = []
    for first in range(0, n_topics, step):
        scores = np.negative(weights[:, first : first + step].T, order="C")
        if boost is not None:
            scores *= boost
        best = np.sort(np.argpartition(scores, count - 1)[:, :count])
        order = np.argsort(np.take_along_axis(scores, best, axis=1), kind="stable")
        ranked.append(np.take_along_axis(best, order, axis=1))
    return np.concatenate(ranked)


def topic_columns(n_topics: int) -> list[str]:
    return [f"topic_{topic}" for topic in range(n_topics)]
