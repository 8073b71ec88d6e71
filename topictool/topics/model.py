"""A trained topic model."""

# Unquoted, a name imported only for type checkers would make inspect.signature fail.
# ruff: noqa: UP037

import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from topictool.core.arrays import Floats, Ints, Longs, Singles
from topictool.core.errors import InputError, counted
from topictool.core.files import exclusive
from topictool.corpus.vocabulary import Vocabulary
from topictool.text.analyzer import Analyzer
from topictool.topics.ranking import ranked_words
from topictool.topics.weighting import Weighting

if TYPE_CHECKING:
    from topictool.sources.document import Reading
    from topictool.topics.given import Documents
    from topictool.topics.inference.inferring import Inferred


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
    too_common: Sequence[str] = ()  # words that training left out, and so an update must


@dataclass(frozen=True, eq=False, repr=False)
class TopicModel:
    """`weights[w, k]` is the expected number of tokens of word w in topic k, without the prior.

    In LSA each column is a singular vector, `sizes` are the squared singular values, and the priors
    mean nothing.
    """

    method: str
    analyzer: Analyzer
    vocabulary: Vocabulary
    weights: Singles
    sizes: Floats  # per topic: the sum of its weights
    doc_prior: Floats  # alpha, per topic
    word_prior: float  # beta, per word
    labels: tuple[str, ...]
    training: Training
    seed_words: Mapping[str, Sequence[str]] = field(default_factory=dict)
    weighting: Weighting | None = None  # LSA only
    fingerprints: Longs = field(default_factory=lambda: np.empty(0, np.int64))  # see provenance.py
    edits: tuple[str, ...] = ()  # a mark for each naming or update, which training cannot redo
    check_rows: Callable[[Ints | Longs], None] | None = None  # for weights that are not yet checked

    def __repr__(self) -> str:
        size = f"{counted(self.n_topics, 'topic')} over {counted(len(self.vocabulary), 'word')}"
        return f"<TopicModel: {size}, by {self.method}>"

    @property
    def n_topics(self) -> int:
        return len(self.labels)

    @property
    def probabilistic(self) -> bool:
        """False for LSA, which gives coordinates."""
        return self.method != "lsa"

    def edited(self) -> Self:
        """The same model, marked as changed by its user."""
        mark = zlib.crc32(repr([*self.labels, *self.training.batches]).encode())
        return replace(self, edits=(*self.edits, f"{mark:08x}"))

    def require_probabilities(self, purpose: str) -> None:
        if not self.probabilistic:
            raise InputError(
                f"An LSA model has coordinates, and {purpose} needs probabilities; "
                "train with another --method."
            )

    @property
    def shares(self) -> Floats:
        """Each topic's part of the training tokens; in LSA, of the variance that is kept."""
        return self.sizes / float(self.sizes.sum())

    @property
    def smoothed_sizes(self) -> Floats:
        return self.sizes + len(self.vocabulary) * self.word_prior

    def word_probabilities(self, words: slice | Ints | Longs = slice(None)) -> Floats:
        """P(word | topic), with a row per word."""
        self.require_probabilities("P(word | topic)")
        if self.check_rows:
            self.check_rows(np.arange(len(self.vocabulary))[words])
        smoothed: Floats = self.weights[words].astype(np.float64) + self.word_prior
        return smoothed / self.smoothed_sizes

    def top_words(self, count: int = 10, *, distinctive: bool = False) -> list[list[str]]:
        """Each topic's heaviest words. `distinctive` holds back those common everywhere."""
        return ranked_words(
            self.weights,
            self.vocabulary,
            count,
            probabilistic=self.probabilistic,
            distinctive=distinctive,
        )

    def infer(
        self,
        documents: "Documents",
        *,
        vocabulary: Iterable[str] | None = None,
        reading: "Reading | None" = None,
        threads: int | None = None,
    ) -> "Inferred":
        """The mixtures of a text, texts, lists of terms, paths, or a matrix of counts.

        A document with no known word has a row of NaN.
        """
        from topictool.topics.given import infer_documents

        return infer_documents(self, documents, vocabulary, reading, threads)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model atomically. A model already there is kept as NAME.previous."""
        from topictool.topics.storage import model_output, save_model

        output = model_output(Path(path))
        with exclusive(output.path):
            save_model(self, output)


def topic_columns(n_topics: int) -> list[str]:
    return [f"topic_{topic}" for topic in range(n_topics)]
