"""Reading a corpus here, with its text analysed on a cluster."""

from collections.abc import Callable, Sequence
from pathlib import Path

from topictool.corpus.choices import TermChoices
from topictool.corpus.corpus import Corpus
from topictool.corpus.documents import Reading
from topictool.corpus.ingest import read_corpus


def read_corpus_on(
    address: str | None,
    inputs: Sequence[Path],
    reading: Reading,
    choices: TermChoices,
    *,
    threads: int | None = None,
    on_documents: Callable[[int], object] = lambda count: None,
) -> Corpus:
    if address is not None:
        raise NotImplementedError
    return read_corpus(inputs, reading, choices, threads=threads, on_documents=on_documents)
