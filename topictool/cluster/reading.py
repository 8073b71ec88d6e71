"""Reading inputs here, with their text analysed on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from threading import Lock

from topictool.cluster.connection import Cluster, connected
from topictool.core.errors import InputError
from topictool.corpus.analyzer import Analyzer
from topictool.corpus.batches import Batch, in_batches, labelled, processes_for
from topictool.corpus.choices import TermChoices
from topictool.corpus.corpus import Corpus
from topictool.corpus.documents import Reading
from topictool.corpus.ingest import Size, _refuse_empty, corpus_of_shards, read_corpus
from topictool.corpus.inputs import Inputs
from topictool.corpus.shard import Shard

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
    """The corpus that `read_corpus` gives."""
    if address is None:
        return read_corpus(inputs, reading, choices, threads=threads, on_documents=on_documents)
    size = Size()

    def on_shard(shard: Shard) -> None:
        size.add(shard)
        on_documents(len(shard.ids))

    with connected(address) as cluster:
        source = ClusterInputs(inputs, reading, cluster)
        analyzer, choices = source.analyzer_for(choices), source.completed(choices)
        shards = source.kept_shards(analyzer, threads, on_shard)
    _refuse_empty(size, inputs)
    return corpus_of_shards(
        shards, size, analyzer.without_phrases(), choices, processes_for(threads)
    )


def _analysed(batch: Batch, analyzer: Analyzer) -> Shard:
    with _ANALYSING:
        return labelled(analyzer.analyse([document.text for document in batch]), batch)
