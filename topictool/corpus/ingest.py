"""From inputs to a corpus for training, or to a stream of shards for a trained model."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from itertools import compress
from pathlib import Path

from topictool.core.errors import InputError, Names, counted, listed
from topictool.core.outputs import Output
from topictool.core.streams import display_name
from topictool.corpus.corpus import Corpus
from topictool.corpus.counting import count_terms
from topictool.corpus.foreign import without_foreign_function_words
from topictool.corpus.inputs import Inputs
from topictool.corpus.processes import BATCHES_WORTH_PROCESSES, map_shards, processes_for
from topictool.corpus.pruning import prune
from topictool.corpus.stored import write_stored
from topictool.corpus.vocabulary import Vocabulary
from topictool.sources.document import Document, Reading
from topictool.text.analyzer import Analyzer, Span
from topictool.text.confidentiality import in_several_sources, leaves_out_lone_terms
from topictool.text.negation import PREFIX
from topictool.text.options import REVISABLE, TermChoices
from topictool.text.phrases import learn_phrases
from topictool.text.shard import Shard

log = logging.getLogger(__name__)


@dataclass
class Size:
    shards: int = 0
    documents: int = 0
    sources: int = 0  # documents, before they were cut into passages
    tokens: int = 0
    only_counts: bool = True
    has_passages: bool = False

    def add(self, shard: Shard) -> None:
        self.shards += 1
        self.documents += len(shard.ids)
        self.sources += int(shard.starts_source().sum())
        self.tokens += len(shard.tokens)
        self.only_counts &= not shard.ordered
        self.has_passages |= shard.passages


def read_corpus(
    inputs: Sequence[Path],
    reading: Reading,
    choices: TermChoices,
    *,
    threads: int | None = None,
    on_documents: Callable[[int], object] = lambda count: None,
    reader: Callable[[Sequence[Path], Reading], Inputs] = Inputs,
) -> Corpus:
    """Read, analyse and prune the inputs, and log a summary of that."""
    source, size = reader(inputs, reading), Size()
    analyzer, choices = source.analyzer_for(choices), source.completed(choices)
    n_processes = 1 if analyzer.ready_made else processes_for(threads)

    def on_shard(shard: Shard) -> None:
        size.add(shard)
        on_documents(len(shard.ids))
        if n_processes > 1 and size.shards == BATCHES_WORTH_PROCESSES:
            import_module("sklearn.feature_extraction.text")  # while other processes have work

    shards = source.kept_shards(analyzer, threads, on_shard)
    _refuse_empty(size, inputs)
    del source  # this and the next line free the readers' buffers and the analyzer's cache
    analyzer = replace(analyzer)
    return corpus_of_shards(shards, size, analyzer, choices, n_processes)


def corpus_of_shards(
    shards: Sequence[Shard],
    size: Size,
    analyzer: Analyzer,
    choices: TermChoices,
    n_processes: int = 1,
) -> Corpus:
    """Learn the phrases and choose the vocabulary of what the analyzer has made."""
    # Counts come with a vocabulary of their user's choosing.
    only_shared = (
        leaves_out_lone_terms(size.sources, choices.min_documents) and not size.only_counts
    )
    if choices.phrases is not False and not analyzer.ready_made:
        phrases = learn_phrases(shards, size.tokens, only_shared=only_shared)
        analyzer = replace(analyzer, phrases=phrases)
    corpus = _pruned(shards, analyzer, size, choices, n_processes, floor=2 if only_shared else 1)
    if only_shared and size.has_passages:
        corpus = _without_terms_of_one_source(corpus)
    if analyzer.ready_made:
        corpus = replace(corpus, analyzer=Analyzer.for_terms(corpus.vocabulary.words))
    corpus = without_foreign_function_words(corpus)
    _log_result(corpus)
    return corpus


def write_corpus(output: Output, corpus: Corpus, choices: TermChoices) -> None:
    """Store a corpus, so that reading it back gives the same one."""
    revisable = {name: getattr(choices, name) for name in REVISABLE}
    write_stored(output, corpus.analyzer, revisable, corpus.shards)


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
    source = Inputs(inputs, reading, live=True)
    if isinstance(analyzer, TermChoices):
        analyzer = source.analyzer_for(analyzer)
    yield from map(analyzer.join_phrases, source.shards(analyzer, threads))


def explain_documents(
    inputs: Sequence[Path], reading: Reading, analyzer: Analyzer | TermChoices
) -> Iterator[tuple[Document, list[Span]]]:
    """Each document, with what became of each of its words. Streams like stream_shards."""
    source = Inputs(inputs, reading, live=True)
    if isinstance(analyzer, TermChoices):
        analyzer = source.analyzer_for(analyzer)
    return ((document, analyzer.explain(document.text)) for document in source.texts())


def _pruned(
    shards: Sequence[Shard],
    analyzer: Analyzer,
    size: Size,
    choices: TermChoices,
    n_processes: int,
    floor: int,
) -> Corpus:
    if size.only_counts and not (choices.min_documents or choices.max_share or choices.max_words):
        # Their vocabulary stays as it is, unused words and order included.
        vocabulary = Vocabulary.of_shards(shards)
        _log_reading(analyzer, [vocabulary], size)
        return Corpus(shards, analyzer, vocabulary, n_processes)
    parts = count_terms(map_shards(partial(_counted, analyzer), shards, n_processes))
    _log_reading(analyzer, parts, size)
    as_given = analyzer.ready_made
    vocabulary, common = prune(parts, size.documents, choices, floor=floor, only_as_asked=as_given)
    return Corpus(shards, analyzer, vocabulary, n_processes, common)


def _without_terms_of_one_source(corpus: Corpus) -> Corpus:
    """Pruning counts passages, so it lets a name through that one document has twice."""
    vocabulary, common = corpus.vocabulary, corpus.too_common
    is_shared = in_several_sources([*vocabulary.words, *common], corpus.final_shards())
    kept = vocabulary.where(is_shared[: len(vocabulary)])
    if not len(kept):
        raise InputError("No term is in two documents; give --min-documents 1 to keep them all.")
    if n_lone := len(vocabulary) - len(kept):
        log.info("Pruned %s in the passages of only one document.", counted(n_lone, "term"))
    common = list(compress(common, is_shared[len(vocabulary) :]))
    return replace(corpus, vocabulary=kept, too_common=common)


def _counted(analyzer: Analyzer, shard: Shard) -> Vocabulary:
    return Vocabulary.of_shard(analyzer.join_phrases(shard))


def _refuse_empty(size: Size, inputs: Iterable[Path]) -> None:
    names = listed(map(display_name, inputs), 3)
    if not size.documents:
        raise InputError(f"There are no documents in {names}; give some text to read.")
    if not size.tokens:
        raise InputError(
            f"There are no terms in {names}, only stop words, numbers or empty text;"
            " check the input, or give --stop-words none."
        )


def _log_reading(analyzer: Analyzer, parts: Iterable[Vocabulary], size: Size) -> None:
    n_tokens = n_denied = 0
    for part in parts:
        n_tokens += int(part.term_counts.sum())
        n_denied += int(part.term_counts[[word.startswith(PREFIX) for word in part.words]].sum())
    unit = "passage" if size.has_passages else "document"
    amount = f"{counted(size.documents, unit)} with {counted(n_tokens, 'token')}"
    if analyzer.ready_made:
        log.info("Read %s, taken as given.", amount)
        return
    language = " and ".join(map(str.title, analyzer.languages)) or "no language with a stop list"
    notes = [language + ", stemmed" * analyzer.stem]
    if analyzer.negation and n_denied:
        notes.append(f"{n_denied:,} negated")
    if analyzer.phrases:
        examples = ", ".join(" ".join(phrase) for phrase in analyzer.phrases[:2])
        notes.append(f"{counted(len(analyzer.phrases), 'phrase')}, such as {examples}")
    log.info("Read %s (%s).", amount, "; ".join(notes))


def _log_result(corpus: Corpus) -> None:
    log.info(
        "Kept %s and %s.",
        counted(len(corpus.vocabulary), "term"),
        counted(corpus.n_tokens, "token"),
    )
    empty = Names()
    for index, bags in enumerate(corpus.bags()):
        if positions := (bags.lengths == 0).nonzero()[0].tolist():
            ids = corpus.shards[index].ids
            for position in positions:
                empty.add(ids[position])
    if empty.count:
        log.info("No term is left in %s: %s.", counted(empty.count, "document"), empty.worded())
