"""The one route from whatever a user gives as documents to shards of terms."""

import logging
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, groupby, islice, takewhile
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple, Protocol

from topictool.cluster import connected
from topictool.core.batches import in_batches, is_pipe
from topictool.core.errors import InputError, listed, whole
from topictool.core.machine import available_cores
from topictool.core.processes import ProcessPool
from topictool.core.progress import progress
from topictool.core.streams import STDIN, display_name
from topictool.corpus import count_files
from topictool.corpus.corpus import Corpus
from topictool.corpus.spool import Lazy, Spool
from topictool.corpus.stored import (
    PackedShards,
    StoredCorpus,
    is_stored_corpus,
    packed_shard,
    read_stored,
)
from topictool.sources import read_documents
from topictool.sources.document import AnyPath, Document, Reading, by_source
from topictool.sources.kinds import TABLES, kind_of
from topictool.sources.memory import CountMatrix, Texts, sort_out
from topictool.text.analyzer import Analyzer, texts_of
from topictool.text.lexicon import Cut
from topictool.text.options import TermChoices
from topictool.text.shard import Shard, Size

log = logging.getLogger(__name__)

BATCH_CHARACTERS = 1_000_000

_DOCUMENT_CHARACTERS = 50  # what a document weighs beside its text
_LANGUAGE_BATCHES = 6  # from which the language is found
_BATCHES_WORTH_PROCESSES = 6
_MOST_PROCESSES = 8  # one reader cannot feed more
_TEXT, _TERMS, _COUNTS, _STORED = "text", "terms", "counts", "stored"
_ANALYSING = Lock()  # the threads of a cluster's worker share one analyzer, and so its cache


class Matrix(Protocol):
    """A data frame, or a sparse or dense matrix of counts with a row per document."""

    @property
    def shape(self) -> tuple[int, ...]: ...


type _One = AnyPath | Sequence[str]
type Given = _One | Iterable[_One] | Mapping[Any, _One] | Matrix | Corpus
type Batch = list[Document]  # an empty one marks a pause in a pipe


class _Part(NamedTuple):
    """Consecutive inputs of one kind."""

    kind: str
    name: str
    content: Any  # batches of text or terms, shards of counts, or a StoredCorpus


class Documents:
    """Paths, texts, terms, counts, a data frame or a corpus, to be read once."""

    def __init__(
        self,
        given: Given,
        reading: Reading | None = None,
        *,
        threads: int | None = None,
        cluster: str | None = None,
        live: bool = False,
        model_words: Sequence[str] | None = None,
    ) -> None:
        """If `live`, what has come down a pipe is handed over without waiting for more.

        `model_words` name the columns of a matrix that has no names of its own.
        """
        self.reading = reading or Reading()
        self.threads = available_cores() if threads is None else whole("threads", threads)
        self.n_processes = min(self.threads, _MOST_PROCESSES)
        self.cluster, self._live, self._model_words = cluster, live, model_words
        self._given = given if isinstance(given, Corpus) else sort_out(given, self.reading)
        self.paths = self._given if isinstance(self._given, list) else []
        self.name = listed(map(display_name, self.paths), 3) or "the input"

    @property
    def files(self) -> list[Path]:
        """The inputs, and the files that are read with them."""
        named = (self.reading.vocabulary, self.reading.metadata)
        beside = map(count_files.vocabulary_beside, self.paths)
        return [*self.paths, *beside, *(path for path in named if isinstance(path, Path))]

    def pass_over(self, *outputs: Path) -> None:
        """Take none of these files as a document. Call it before reading."""
        self.reading = replace(self.reading, outputs=(*self.reading.outputs, *outputs))

    @property
    def stored(self) -> list[StoredCorpus]:
        return [part.content for part in self._parts if part.kind == _STORED]

    def analyzer_for(self, choices: TermChoices) -> Analyzer:
        """That of a stored corpus, or else the one that the choices and the first texts ask for."""
        texts = [index for index, part in enumerate(self._parts) if part.kind == _TEXT]
        if self.stored or not texts:
            if choices.concern_words:
                raise InputError(
                    "The input is already cut into terms, so options can only prune it; leave out"
                    " those about languages, stop words, stemming and negation, or give the text."
                )
            return self.stored[0].analyzer if self.stored else Analyzer(ready_made=True)
        part = self._parts[texts[0]]
        first = list(islice(takewhile(bool, part.content), _LANGUAGE_BATCHES))
        pause: list[Batch] = [[]] if len(first) < _LANGUAGE_BATCHES else []
        self._parts[texts[0]] = part._replace(content=chain(iter(first), pause, part.content))
        return choices.analyzer([document.text for batch in first for document in batch])

    def require_text(self) -> None:
        for part in self._parts:
            if part.kind != _TEXT:
                raise InputError(f"{part.name} is already cut into terms; give the text itself.")

    def keep_texts(self, part_of: Callable[[Document], str], spool: Spool) -> None:
        """Put a part of each document in the spool as it is read. Call it before reading."""

        def keeping(batch: Batch) -> Batch:
            for document in batch:
                spool.append(part_of(document).encode())
            return batch

        self.require_text()
        self._parts[:] = [part._replace(content=map(keeping, part.content)) for part in self._parts]

    def exceed(self, most: int) -> bool:
        """Whether there are more, found by reading them ahead. If not, they can still be read."""
        count = 0
        for index, part in enumerate(self._parts):
            spool = Spool()
            for batch in part.content.shards if part.kind == _STORED else part.content:
                count += len(batch.ids if isinstance(batch, Shard) else batch)
                if count > most:
                    return True
                if part.kind != _STORED:
                    spool.append(pickle.dumps(batch))
            if part.kind != _STORED:
                self._parts[index] = part._replace(content=iter(spool.items(pickle.loads)))
        return False

    def texts(self) -> Iterator[Document]:
        self.require_text()
        return (document for part in self._parts for batch in part.content for document in batch)

    def shards(self, analyzer: Analyzer, title: str = "") -> Iterator[Shard]:
        """Every document in order, as the analyzer's terms. A `title` shows the progress."""
        with ExitStack() as stack:
            advance = stack.enter_context(progress(title, "documents")) if title else None
            for shard in self._unjoined_shards(analyzer):
                yield analyzer.finish(shard)
                if advance:
                    advance(len(shard.ids))

    def kept_shards(self, analyzer: Analyzer, size: Size) -> Sequence[Shard]:
        """Shards to be read again and again, with phrases not yet joined. They add to `size`."""
        is_stored = [part.kind for part in self._parts] == [_STORED]
        spool = Spool()
        with progress("Reading", "documents") as advance:
            for shard in self._unjoined_shards(analyzer):
                size.add(shard)
                advance(len(shard.ids))
                if not is_stored:
                    spool.append(packed_shard(shard))
        return (
            self._stored_shards(self._parts[0]) if is_stored else PackedShards(spool.items(bytes))
        )

    def _unjoined_shards(self, analyzer: Analyzer) -> Iterator[Shard]:
        for part in self._parts:
            if part.kind == _STORED:
                _check_same_terms(analyzer, part.content.analyzer, part.name)
        with ExitStack() as stack:
            cluster = (
                stack.enter_context(connected(self.cluster)) if self.cluster is not None else None
            )
            for part in self._parts:
                if part.kind == _TEXT and cluster:
                    spread = partial(cluster.map, _analysed_on_worker, shared=analyzer)
                    yield from _analysed(spread, filter(None, part.content))
                elif part.kind == _TEXT:
                    yield from self._analysed_here(part.content, analyzer)
                elif part.kind == _TERMS:
                    for batch in filter(None, part.content):
                        yield Shard.of_terms(each.text.split() for each in batch).of(batch)
                else:
                    yield from self._stored_shards(part) if part.kind == _STORED else part.content

    def _analysed_here(self, batches: Iterator[Batch], analyzer: Analyzer) -> Iterator[Shard]:
        """Other processes help with any long stretch of batches that has no pause."""
        may_spread = self.n_processes > 1 and analyzer.own_vectorizer is None
        with ExitStack() as stack:
            pool = None
            for first in filter(None, batches):
                until_pause = chain([first], takewhile(bool, batches))
                ahead = list(islice(until_pause, _BATCHES_WORTH_PROCESSES if may_spread else 0))
                is_long, stretch = (
                    len(ahead) == _BATCHES_WORTH_PROCESSES,
                    chain(iter(ahead), until_pause),
                )
                del ahead
                if is_long:
                    pool = pool or stack.enter_context(
                        ProcessPool(analyzer.analyse, self.n_processes)
                    )
                    yield from _analysed(pool.map, stretch)
                else:
                    yield from _analysed(partial(map, analyzer.analyse), stretch)

    @cached_property
    def _parts(self) -> list[_Part]:
        match self._given:
            case Corpus() as corpus:
                return [_Part(_STORED, "the corpus", corpus.as_stored())]
            case Texts(documents, are_terms):
                return [
                    _Part(_TERMS if are_terms else _TEXT, "The input", self._batched(documents))
                ]
            case CountMatrix() as matrix:
                from topictool.corpus.count_reading import matrix_shards

                return [_Part(_COUNTS, "The input", matrix_shards(matrix, self._model_words))]
        runs = groupby(self.paths, self._format_of)
        return [part for form, paths in runs for part in self._file_parts(form, list(paths))]

    def _format_of(self, path: Path) -> str:
        if is_stored_corpus(path):
            return _STORED
        by_name = None if path.is_dir() else count_files.format_by_ending(path)
        given = self.reading.input_format or by_name
        return str(given) if given in (_TERMS, *count_files.FORMATS) else _TEXT

    def _file_parts(self, form: str, paths: list[Path]) -> list[_Part]:
        """Refuses the options that would otherwise be ignored."""
        reading, name = self.reading, display_name(paths[0])
        if form in (_TEXT, _TERMS):
            if reading.vocabulary:
                raise InputError(f"If {name} holds counts, add `input_format='ldac'`, uci or mm.")
            documents = read_documents(paths, _with_folder_column(reading, paths))
            return [_Part(form, name, self._batched(documents))]
        if reading.split:
            raise InputError(f"{name} has no text for `split` to cut; give the text itself.")
        if form == _STORED:
            return [_Part(form, str(path), read_stored(path)) for path in paths]
        if reading.keep:
            raise InputError(f"{name} holds only counts, so it has no column {reading.keep[0]}.")
        from topictool.corpus.count_reading import read_counts

        shards = (read_counts(path, form, reading, self._batched) for path in paths)
        return [_Part(_COUNTS, name, chain.from_iterable(shards))]

    def _batched(self, documents: Iterator[Document]) -> Iterator[Batch]:
        live = self._live and any(map(is_pipe, self.paths))
        batches = in_batches(by_source(documents), _size_of, BATCH_CHARACTERS, live=live)
        return (list(chain.from_iterable(batch)) for batch in batches)

    def _stored_shards(self, part: _Part) -> Sequence[Shard]:
        return Lazy(part.content.shards, partial(_with_columns, self.reading, part.name))


def _size_of(passages: list[Document]) -> int:
    return len(passages[0].whole or passages[0].text) + len(passages) * _DOCUMENT_CHARACTERS


def _analysed(analyse_all: Any, batches: Iterable[Batch]) -> Iterator[Shard]:
    """`analyse_all` maps lists of texts to their shards, in order, and may read ahead."""
    waiting: deque[Batch] = deque()

    def texts() -> Iterator[list[str | Cut]]:
        for batch in batches:
            waiting.append(batch)
            yield texts_of(batch)

    return (shard.of(waiting.popleft()) for shard in analyse_all(texts()))


def _analysed_on_worker(texts: list[str | Cut], analyzer: Analyzer) -> Shard:
    with _ANALYSING:
        return analyzer.analyse(texts)


def _with_folder_column(reading: Reading, paths: list[Path]) -> Reading:
    """Files that are no tables have a column called folder."""
    has_tables = any(str(path) == STDIN or kind_of(path.name) in TABLES for path in paths)
    if (
        "folder" not in map(str.casefold, (*reading.keep, *reading.wanted))
        or has_tables
        or reading.metadata
    ):
        return reading
    return replace(reading, path_pattern=reading.path_pattern or "{folder}/*")


def _check_same_terms(analyzer: Analyzer, stored: Analyzer, name: str) -> None:
    if differences := analyzer.differences(stored):
        raise InputError(
            f"{name} was made by another analyzer (it differs in {listed(differences)});"
            " give the text itself, or ingest it again with the same options."
        )
    if stored.version < analyzer.version:
        log.info("%s has the terms of an earlier topictool; ingest again for today's.", name)


def _with_columns(reading: Reading, corpus_name: str, shard: Shard) -> Shard:
    stored = {name.casefold(): cells for name, cells in shard.columns.items()}
    names = [*reading.keep, *(name for name in reading.wanted if name.casefold() in stored)]
    for name in names:
        if name.casefold() not in stored:
            raise InputError(f"{corpus_name} has no column {name}; ingest with `keep={name!r}`.")
    return replace(shard, columns={name: stored[name.casefold()] for name in names})
