"""From inputs to a corpus for training, or to a stream of shards for a trained model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from topictool.corpus.analyzer import Analyzer
from topictool.corpus.corpus import Corpus
from topictool.corpus.documents import Reading
from topictool.corpus.shard import Shard
from topictool.corpus.sources import read_documents


@dataclass(frozen=True)
class TermChoices:
    """What the user says about terms. Whatever is left open is settled from the corpus."""


def read_corpus(
    inputs: Sequence[Path],
    reading: Reading,
    choices: TermChoices,
    *,
    threads: int | None = None,
    on_documents: Callable[[int], object] = lambda count: None,
) -> Corpus:
    """Read, analyse and prune the inputs, and log a summary of that."""
    analyzer = Analyzer(ready_made=reading.input_format == "terms")
    documents = [analyzer(document.text) for document in read_documents(inputs, reading)]
    return replace(Corpus.of_terms(documents), analyzer=analyzer)


def stream_shards(
    inputs: Sequence[Path], reading: Reading, analyzer: Analyzer, *, threads: int | None = None
) -> Iterator[Shard]:
    """Yield every document in order, never holding one back to wait for more input."""
    for document in read_documents(inputs, reading):
        yield replace(Shard.of_terms([analyzer(document.text)]), ids=[document.id])
