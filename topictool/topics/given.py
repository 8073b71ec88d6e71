"""Documents as Python programs hold them: texts, lists of terms, paths, or a matrix of counts."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from topictool.core.arrays import offsets_of
from topictool.core.errors import InputError
from topictool.core.machine import memory_limit
from topictool.corpus.bags import Bags
from topictool.corpus.batches import in_batches
from topictool.corpus.corpus import Corpus
from topictool.corpus.ingest import Size, corpus_of_shards, read_corpus, stream_shards
from topictool.corpus.processes import analyse_batches
from topictool.sources.document import Document, Reading
from topictool.text.analyzer import Analyzer
from topictool.text.options import TermChoices
from topictool.text.shard import Shard
from topictool.topics.inference.inferring import Inferred, infer_shards
from topictool.topics.model import TopicModel


class Matrix(Protocol):
    """Counts with a row per document, sparse or dense."""

    @property
    def shape(self) -> tuple[int, ...]: ...


type Given = str | Sequence[str] | os.PathLike[str]
type Documents = Given | Iterable[Given] | Mapping[Any, Given] | Matrix

_TOKENS_PER_SHARD = 1_000_000
_TOKEN_BYTES = 16


def corpus_of(
    documents: Documents,
    vocabulary: Iterable[str] | None,
    reading: Reading,
    choices: TermChoices,
    threads: int | None,
) -> Corpus:
    """The corpus that `topictool train` would make of the same documents."""
    reading, choices = _as_meant(reading), _as_meant(choices)
    paths, texts, shards = _sorted_out(documents, vocabulary, reading)
    if paths:
        return read_corpus(paths, reading, choices, threads=threads)
    if shards and choices.concern_words:
        raise InputError("Terms and counts are not analysed, so `choices` can only prune them.")
    analyzer, size = Analyzer(ready_made=True), Size()
    if texts:
        analyzer = choices.analyzer([document.text for document in texts])
        shards = list(analyse_batches(in_batches(texts), analyzer, threads))
    for shard in shards:
        size.add(shard)
    if not size.tokens:
        raise InputError("The documents have no terms; give some that have words in them.")
    return corpus_of_shards(shards, size, analyzer, choices)


def infer_documents(
    model: TopicModel,
    documents: Documents,
    vocabulary: Iterable[str] | None,
    reading: Reading | None,
    threads: int | None,
) -> Inferred:
    """All the documents at once. One with no known word has a row of NaN."""
    reading, analyzer = _as_meant(reading or Reading()), model.analyzer
    if vocabulary is None and _is_matrix(documents):
        vocabulary = model.vocabulary.words
    paths, texts, ready = _sorted_out(documents, vocabulary, reading)
    shards: Iterable[Shard] = ready
    if paths:
        shards = stream_shards(paths, reading, analyzer, threads=threads)
    elif texts:
        shards = map(analyzer.join_phrases, analyse_batches(in_batches(texts), analyzer, threads))
    parts = list(infer_shards(model, shards, threads=threads))
    none = np.empty(0, np.int64)
    inferred = Inferred(
        [name for part in parts for name in part.ids],
        {name: [cell for part in parts for cell in part.columns[name]] for name in reading.keep},
        np.concatenate([none, *(part.tokens for part in parts)]),
        np.concatenate([none, *(part.unknown for part in parts)]),
        np.concatenate([np.empty((0, model.n_topics)), *(part.mixtures for part in parts)]),
        any(part.passages for part in parts),
    )
    inferred.mixtures[inferred.tokens == 0] = np.nan
    return inferred


def _as_meant[Options: (Reading, TermChoices)](options: Options) -> Options:
    """A string in the place of a tuple is one name, not its letters."""
    lone: dict[str, Any] = {
        field.name: (given,)
        for field in fields(options)
        if field.default == () and isinstance(given := getattr(options, field.name), str)
    }
    return replace(options, **lone)


def _is_matrix(documents: object) -> bool:
    return getattr(documents, "ndim", None) == 2


def _sorted_out(
    documents: Any, vocabulary: Iterable[str] | None, reading: Reading
) -> tuple[list[Path], list[Document], list[Shard]]:
    """The documents as paths, or as texts, or as shards of ready-made terms."""
    if _is_matrix(documents):
        _refuse_reading(reading)
        return [], [], list(count_shards(documents, vocabulary))
    if vocabulary is not None:
        raise InputError("`vocabulary` names the columns of a matrix of counts; leave it out.")
    if isinstance(documents, str | os.PathLike):
        documents = [documents]
    named = documents.items() if isinstance(documents, Mapping) else enumerate(documents)
    pairs = [(str(name), item) for name, item in named]
    if pairs and all(isinstance(item, os.PathLike) for _, item in pairs):
        return [Path(item) for _, item in pairs], [], []
    _refuse_reading(reading)
    if pairs and all(isinstance(item, tuple) and len(item) == 2 for _, item in pairs):
        raise InputError("The documents look like (id, text) pairs; give dict(pairs), or lists.")
    if not all(isinstance(item, str) for _, item in pairs):
        terms = [_terms(name, item) for name, item in pairs if not isinstance(item, str)]
        if len(terms) < len(pairs):
            raise InputError("Some documents are texts and some are lists of terms; give one kind.")
        return [], [], [replace(Shard.of_terms(terms), ids=[name for name, _ in pairs])]
    if pairs and all(os.path.isfile(item) for _, item in pairs):  # noqa: PTH113 (never raises)
        raise InputError("A string is taken as text, but these name files; give pathlib.Path.")
    return [], [Document(name, text) for name, text in pairs], []


def _refuse_reading(reading: Reading) -> None:
    if reading != Reading():
        raise InputError("`reading` is for files; give pathlib.Path, or leave it out.")


def _terms(name: str, item: Any) -> list[str]:
    terms = list(item) if isinstance(item, Iterable) and not isinstance(item, Mapping) else [None]
    if not all(isinstance(term, str) for term in terms):
        raise InputError(
            f"Document {name} ({type(item).__name__}) cannot be read; give all texts, all lists"
            ' of terms, or all paths, with "" or [] for a missing document.'
        )
    return list(filter(None, map(_as_term, terms)))


def _as_term(word: Any) -> str:
    return "_".join(str(word).split())


def count_shards(matrix: Any, vocabulary: Iterable[str] | None) -> Iterator[Shard]:
    """The rows of a matrix of counts as documents, whose ids are their positions."""
    from scipy import sparse

    matrix = matrix if sparse.issparse(matrix) else np.asarray(matrix)
    if matrix.dtype.kind not in "biuf":
        raise InputError("A matrix must hold counts; of a table of text, give just the one column.")
    counts, n_words = sparse.csr_array(matrix, dtype=np.float64), matrix.shape[1]
    words = list(map(_as_term, _column_names(vocabulary, n_words)))
    if len(words) != n_words or "" in words:
        raise InputError(
            f"The matrix has {n_words:,} columns and the vocabulary {sum(map(bool, words)):,}"
            " words; give a `vocabulary` with a word for each column."
        )
    if not np.all((counts.data >= 0) & (counts.data == counts.data.round())):
        raise InputError("Counts must be whole numbers from 0 up, not weights such as TF-IDF.")
    if counts.data.sum() * _TOKEN_BYTES > memory_limit():
        raise InputError("The matrix counts more tokens than memory holds; give fewer rows.")
    tokens = np.repeat(counts.indices.astype(np.int32), counts.data.astype(np.int64))
    bags, first = Bags(tokens, offsets_of(counts.sum(axis=1).astype(np.int64))), 0
    for part in bags.pieces(_TOKENS_PER_SHARD):
        ids = list(map(str, range(first, first := first + len(part))))
        yield Shard(ids, words, part.words, part.offsets, ordered=False)


def _column_names(vocabulary: Iterable[str] | None, n_words: int) -> Iterable[str]:
    if isinstance(vocabulary, Mapping):  # scikit-learn's vocabulary_ is not in column order
        columns = {column: word for word, column in vocabulary.items()}
        return [columns.get(column, "") for column in range(len(columns))]
    return (f"x{column}" for column in range(n_words)) if vocabulary is None else vocabulary
