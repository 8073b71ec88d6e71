"""Reading inputs here, with their text analysed on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from threading import Lock

from topictool.cluster.connection import Cluster, connected
from topictool.core.errors import InputError
from topictool.corpus.batches import Batch, in_batches, labelled
from topictool.corpus.corpus import Corpus
from topictool.corpus.ingest import read_corpus
from topictool.corpus.inputs import Inputs
from topictool.sources.document import Reading
from topictool.text.analyzer import Analyzer
from topictool.text.options import TermChoices
from topictool.text.shard import Shard

_ANALYSING = Lock()  # a worker's threads share one analyzer, and so its cache


class ClusterInputs(Inputs):
    def __init__(self, paths: Sequence[Path], reading: Reading, cluster: Cluster) -> None:
        super().__init__(paths, reading)
        self._cluster = cluster

    def shards(self, analyzer: Analyzer, threads: int | None) -> Iterator[Shard]:
        try:
            documents = self.texts()
        except InputError:  # some input is already cut into terms
            return super().shards(analyzer, threads)
        # The default for `columns` cannot be pickled.
        plain = (document._replace(columns=dict(document.columns)) for document in documents)
        return self._cluster.map(_analysed, in_batches(plain), analyzer)


def read_corpus_on(
    address: str | None,
    inputs: Sequence[Path],
    reading: Reading,
    choices: TermChoices,
    *,
    threads: int | None = None,
    on_documents: Callable[[int], object] = lambda count: None,
) -> Corpus:
    """The corpus that `read_corpus` gives. With no address, this machine does it all."""
    read = partial(
        read_corpus, inputs, reading, choices, threads=threads, on_documents=on_documents
    )
    if address is None:
        return read()
    with connected(address) as cluster:
        return read(reader=partial(ClusterInputs, cluster=cluster))


def _analysed(batch: Batch, analyzer: Analyzer) -> Shard:
    with _ANALYSING:
        return labelled(analyzer.analyse([document.text for document in batch]), batch)
