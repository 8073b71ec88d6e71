"""From inputs to a corpus for training, or to a stream of shards for a trained model."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, compress, groupby, islice, takewhile
from pathlib import Path

from topictool.core.errors import InputError, counted, listed
from topictool.core.streams import STDIN, display_name
from topictool.corpus import count_files
from topictool.corpus.analyzer import Analyzer, Span
from topictool.corpus.batches import Batch, analyse_batches, in_batches, labelled, with_pauses
from topictool.corpus.choices import TermChoices
from topictool.corpus.corpus import Corpus
from topictool.corpus.documents import Document, Reading
from topictool.corpus.negation import PREFIX
from topictool.corpus.phrases import learn_phrases
from topictool.corpus.pruning import Pruning, prune
from topictool.corpus.shard import Shard
from topictool.corpus.sources import read_documents
from topictool.corpus.stored import StoredCorpus, is_stored_corpus, read_stored, write_stored
from topictool.corpus.vocabulary import Vocabulary

__all__ = [
    "TermChoices",
    "check_replaceable",
    "explain_documents",
    "read_corpus",
    "stream_shards",
    "write_corpus",
]

log = logging.getLogger(__name__)

_TEXT, _TERMS, _STORED = "text", "terms", "stored"
_LANGUAGE_BATCHES = 3
# A stored corpus keeps every word, so these can be chosen again whenever it is used.
_REVISABLE = {"phrases": bool, "min_documents": int, "max_share": float, "max_words": int}


def read_corpus(
    inputs: Sequence[Path],
    reading: Reading,
    choices: TermChoices,
    *,
    threads: int | None = None,
    on_documents: Callable[[int], object] = lambda count: None,
) -> Corpus:
    """Read, analyse and prune the inputs, and log a summary of that."""
    source = _Source(inputs, reading)
    analyzer, choices = source.analyzer_for(choices), source.completed(choices)
    shards = []
    for shard in source.shards(analyzer, threads):
        shards.append(shard)
        on_documents(len(shard.ids))
    _refuse_empty(shards, inputs)
    if choices.phrases and not analyzer.ready_made:
        analyzer = replace(analyzer, phrases=learn_phrases(shards))
    vocabulary = Vocabulary.of_shards(map(analyzer.join_phrases, shards))
    corpus = Corpus(shards, analyzer, vocabulary)
    _log_reading(corpus)

    pruning = Pruning(choices.min_documents, choices.max_share, choices.max_words)
    if analyzer.ready_made:
        pruning = Pruning(
            choices.min_documents or 1, choices.max_share or 1, choices.max_words or len(vocabulary)
        )
    # Counts come with a vocabulary, which stays as it is, unused words and order included.
    if any(shard.ordered for shard in shards) or pruning != Pruning(1, 1, len(vocabulary)):
        vocabulary = prune(vocabulary, corpus.n_documents, pruning)
    if analyzer.ready_made:
        analyzer = Analyzer.for_terms(vocabulary.words)
    corpus = Corpus(shards, analyzer, vocabulary)
    _log_result(corpus)
    return corpus


def check_replaceable(path: Path) -> None:
    """Refuse to write a corpus or counts over a file that is neither, such as a model or a text."""
    if not path.is_file() or not path.stat().st_size or is_stored_corpus(path):
        return
    if not (count_files.format_by_ending(path) or count_files.vocabulary_beside(path).exists()):
        raise InputError(f"{path} exists and is not a corpus; remove it, or choose another name.")


def write_corpus(path: Path, corpus: Corpus, choices: TermChoices) -> None:
    """Store a corpus, so that reading it back gives the same one."""
    revisable = {name: getattr(choices, name) for name in _REVISABLE}
    write_stored(path, corpus.analyzer, revisable, corpus.shards)


def stream_shards(
    inputs: Sequence[Path],
    reading: Reading,
    analyzer: Analyzer | TermChoices,
    *,
    threads: int | None = None,
) -> Iterator[Shard]:
    """Yield every document in order, never holding one back to wait for more input.

    Without a model's analyzer, give the choices from which one is to be settled.
    """
    source = _Source(inputs, reading, live=True)
    if isinstance(analyzer, TermChoices):
        analyzer = source.analyzer_for(analyzer)
    yield from map(analyzer.join_phrases, source.shards(analyzer, threads))


def explain_documents(
    inputs: Sequence[Path], reading: Reading, analyzer: Analyzer | TermChoices
) -> Iterator[tuple[Document, list[Span]]]:
    """Each document, with what became of each of its words. Streams like stream_shards."""
    source = _Source(inputs, reading, live=True)
    if isinstance(analyzer, TermChoices):
        analyzer = source.analyzer_for(analyzer)
    return ((document, analyzer.explain(document.text)) for document in source.texts())


class _Source:
    """A command's inputs, as runs of text, of ready-made terms, of counts and of stored corpora."""

    def __init__(self, inputs: Sequence[Path], reading: Reading, *, live: bool = False) -> None:
        self._reading = reading
        self._runs = [(kind, list(paths)) for kind, paths in groupby(inputs, self._kind_of)]
        self._stored = {path: read_stored(path) for path in inputs if is_stored_corpus(path)}
        self._batches = {
            index: self._read_batches(paths, live)
            for index, (kind, paths) in enumerate(self._runs)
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
        self._batches[texts[0]] = chain(first, [[]] * (len(first) < _LANGUAGE_BATCHES), batches)
        return choices.analyzer([document.text for batch in first for document in batch])

    def completed(self, choices: TermChoices) -> TermChoices:
        """The choices, with those that are left open taken from when a corpus was stored."""
        for stored in self._stored.values():
            earlier = {
                name: value
                for name, value in stored.choices.items()
                if type(value) is _REVISABLE.get(name)
                and getattr(choices, name) == getattr(TermChoices, name)
            }
            choices = replace(choices, **earlier)
        return choices

    def shards(self, analyzer: Analyzer, threads: int | None) -> Iterator[Shard]:
        for path, stored in self._stored.items():
            self._check(path, stored, analyzer)
        for index, (kind, paths) in enumerate(self._runs):
            if kind == _TEXT:
                yield from analyse_batches(self._batches[index], analyzer, threads)
            elif kind == _TERMS:
                for batch in filter(None, self._batches[index]):
                    terms = [document.text.split() for document in batch]
                    yield labelled(Shard.of_terms(terms), batch)
            elif kind == _STORED:
                yield from chain.from_iterable(self._stored[path].shards for path in paths)
            else:
                for path in paths:
                    yield from count_files.read_counts(path, kind, self._reading)

    def texts(self) -> Iterator[Document]:
        for kind, paths in self._runs:
            if kind != _TEXT:
                name = display_name(paths[0])
                raise InputError(f"{name} is already cut into terms; give the text to explain.")
        return chain.from_iterable(chain.from_iterable(self._batches.values()))

    def _kind_of(self, path: Path) -> str:
        if is_stored_corpus(path):
            return _STORED
        given = self._reading.input_format or count_files.format_by_ending(path)
        return str(given) if given in (_TERMS, *count_files.FORMATS) else _TEXT

    def _read_batches(self, paths: list[Path], live: bool) -> Iterator[Batch]:
        documents = read_documents(paths, self._reading)
        is_pipe = any(str(path) == STDIN or path.is_fifo() for path in paths)
        yield from in_batches(with_pauses(documents) if live and is_pipe else documents)

    def _check(self, path: Path, stored: StoredCorpus, analyzer: Analyzer) -> None:
        if differences := analyzer.differences(stored.analyzer):
            raise InputError(
                f"{path} was made by another analyzer (it differs in {listed(differences)});"
                " give the text itself, or ingest it again with the same options."
            )
        kept = {name.casefold() for shard in stored.shards for name in shard.columns}
        for name in self._reading.keep:
            if name.casefold() not in kept:
                raise InputError(f"{path} has no column {name}; ingest again with --keep {name}.")


def _refuse_empty(shards: Sequence[Shard], inputs: Iterable[Path]) -> None:
    names = listed(map(display_name, inputs), 3)
    if not shards:
        raise InputError(f"There are no documents in {names}; give some text to read.")
    if not any(len(shard.tokens) for shard in shards):
        raise InputError(
            f"There are no terms in {names}, only stop words, numbers or empty text;"
            " check the input, or give --stop-words none."
        )


def _log_reading(corpus: Corpus) -> None:
    analyzer, vocabulary = corpus.analyzer, corpus.vocabulary
    size = f"{counted(corpus.n_documents, 'document')} with {counted(corpus.n_tokens, 'token')}"
    if analyzer.ready_made:
        log.info("Read %s, taken as given.", size)
        return
    notes = [" and ".join(map(str.title, analyzer.languages)) + ", stemmed" * analyzer.stem]
    if analyzer.negation:
        denied = [word.startswith(PREFIX) for word in vocabulary.words]
        if n_denied := vocabulary.term_counts[denied].sum():
            notes.append(f"{n_denied:,} negated")
    if analyzer.phrases:
        examples = ", ".join(" ".join(phrase) for phrase in analyzer.phrases[:2])
        notes.append(f"{counted(len(analyzer.phrases), 'phrase')}, such as {examples}")
    log.info("Read %s (%s).", size, "; ".join(notes))


def _log_result(corpus: Corpus) -> None:
    log.info(
        "Kept %s and %s.",
        counted(len(corpus.vocabulary), "term"),
        counted(corpus.n_tokens, "token"),
    )
    empty = [
        name
        for shard, bags in zip(corpus.shards, corpus.bags(), strict=True)
        for name in compress(shard.ids, (bags.lengths == 0).tolist())
    ]
    if empty:
        log.info("No term is left in %s: %s.", counted(len(empty), "document"), listed(empty, 3))
