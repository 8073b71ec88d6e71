"""A command's inputs as shards, whether they are text, ready-made terms, counts or stored."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, islice, takewhile
from pathlib import Path
from typing import Any

from topictool.core.errors import InputError, listed
from topictool.core.streams import STDIN, display_name
from topictool.corpus import count_files
from topictool.corpus.batches import PAUSE, Batch, in_batches, labelled, with_pauses
from topictool.corpus.count_reading import read_counts
from topictool.corpus.processes import analyse_batches
from topictool.corpus.spool import Lazy, Spool
from topictool.corpus.stored import PackedShards, is_stored_corpus, packed_shard, read_stored
from topictool.sources import read_documents
from topictool.sources.document import Document, Reading
from topictool.text.analyzer import Analyzer
from topictool.text.options import REVISABLE, TermChoices
from topictool.text.shard import Shard

log = logging.getLogger(__name__)

_TEXT, _TERMS, _STORED = "text", "terms", "stored"
_LANGUAGE_BATCHES = 6


class Inputs:
    """Can be read once. If `live`, what has come down a pipe does not wait for what is to come."""

    def __init__(self, paths: Sequence[Path], reading: Reading, *, live: bool = False) -> None:
        self._reading = reading
        self._may_pause = live and any(str(path) == STDIN or path.is_fifo() for path in paths)
        self._stored = {path: read_stored(path) for path in paths if is_stored_corpus(path)}
        self._runs = [(kind, list(run)) for kind, run in groupby(paths, self._kind_of)]
        self._check_options()
        self._batches = {
            index: self._batched(read_documents(run, reading))
            for index, (kind, run) in enumerate(self._runs)
            if kind in (_TEXT, _TERMS)
        }

    def analyzer_for(self, choices: TermChoices) -> Analyzer:
        """That of a stored corpus, or else the one that the choices and the first texts ask for."""
        texts = [index for index, (kind, _) in enumerate(self._runs) if kind == _TEXT]
        if self._stored or not texts:
            if choices.concern_words:
                raise InputError(
                    "The input is already cut into terms, so options about languages, stop words,"
                    " stemming and negation cannot apply; leave them out, or give the text itself."
                )
            stored = next(iter(self._stored.values()), None)
            return stored.analyzer if stored else Analyzer(ready_made=True)
        batches = self._batches[texts[0]]
        first = list(islice(takewhile(bool, batches), _LANGUAGE_BATCHES))
        pause = [PAUSE] if len(first) < _LANGUAGE_BATCHES else []
        self._batches[texts[0]] = chain(iter(first), pause, batches)
        return choices.analyzer([document.text for batch in first for document in batch])

    def completed(self, choices: TermChoices) -> TermChoices:
        """The choices, with those that are left open taken from when a corpus was stored."""
        for stored in self._stored.values():
            earlier: dict[str, Any] = {
                name: stored.choices[name]
                for name in REVISABLE
                if getattr(choices, name) is None
                and isinstance(stored.choices.get(name), REVISABLE[name])
            }
            choices = replace(choices, **earlier)
        return choices

    def shards(self, analyzer: Analyzer, threads: int | None) -> Iterator[Shard]:
        """Every document in order, before phrases are joined."""
        for path, stored in self._stored.items():
            if differences := analyzer.differences(stored.analyzer):
                raise InputError(
                    f"{path} was made by another analyzer (it differs in {listed(differences)});"
                    " give the text itself, or ingest it again with the same options."
                )
            if stored.analyzer.version < analyzer.version:
                log.info(
                    "%s has the terms of an earlier topictool; ingest again for today's.", path
                )
        for index, (kind, paths) in enumerate(self._runs):
            if kind == _TEXT:
                yield from analyse_batches(self._batches[index], analyzer, threads)
            elif kind == _TERMS:
                for batch in filter(None, self._batches[index]):
                    terms = (document.text.split() for document in batch)
                    yield labelled(Shard.of_terms(terms), batch)
            elif kind == _STORED:
                yield from chain.from_iterable(map(self._stored_shards, paths))
            else:
                for path in paths:
                    yield from read_counts(path, kind, self._reading, self._batched)

    def kept_shards(
        self, analyzer: Analyzer, threads: int | None, on_shard: Callable[[Shard], object]
    ) -> Sequence[Shard]:
        """The same, to be read again and again. A lone stored corpus is used where it lies."""
        is_lone = [kind for kind, paths in self._runs for _ in paths] == [_STORED]
        spool = Spool()
        for shard in self.shards(analyzer, threads):
            on_shard(shard)
            if not is_lone:
                spool.append(packed_shard(shard))
        return self._stored_shards(*self._stored) if is_lone else PackedShards(spool.items(bytes))

    def texts(self) -> Iterator[Document]:
        for kind, paths in self._runs:
            if kind != _TEXT:
                name = display_name(paths[0])
                raise InputError(f"{name} is already cut into terms; give the text to explain.")
        return chain.from_iterable(chain.from_iterable(self._batches.values()))

    def _kind_of(self, path: Path) -> str:
        if path in self._stored:
            return _STORED
        by_name = None if path.is_dir() else count_files.format_by_ending(path)
        given = self._reading.input_format or by_name
        return str(given) if given in (_TERMS, *count_files.FORMATS) else _TEXT

    def _check_options(self) -> None:
        """Refuse the options that would otherwise be ignored."""
        reading = self._reading
        for kind, paths in self._runs:
            name = display_name(paths[0])
            if reading.vocabulary and kind in (_TEXT, _TERMS):
                raise InputError(f"If {name} holds counts, add --input-format ldac, uci or mm.")
            if reading.split and kind not in (_TEXT, _TERMS):
                raise InputError(f"{name} has no text for --split to cut; give the text itself.")
            if reading.keep and kind in count_files.FORMATS:
                raise InputError(
                    f"{name} holds only counts, so it has no column {reading.keep[0]}."
                )

    def _batched(self, documents: Iterator[Document]) -> Iterator[Batch]:
        return in_batches(with_pauses(documents) if self._may_pause else documents)

    def _stored_shards(self, path: Path) -> Sequence[Shard]:
        return Lazy(self._stored[path].shards, partial(_with_columns, self._reading.keep, path))


def _with_columns(names: Sequence[str], path: Path, shard: Shard) -> Shard:
    stored = {name.casefold(): cells for name, cells in shard.columns.items()}
    for name in names:
        if name.casefold() not in stored:
            raise InputError(f"{path} has no column {name}; ingest with --keep {name}.")
    return replace(shard, columns={name: stored[name.casefold()] for name in names})
