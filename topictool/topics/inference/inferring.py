"""From inputs to their documents' mixtures, a batch at a time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from topictool.cluster.connection import connected
from topictool.cluster.reading import ClusterInputs
from topictool.core.arrays import Floats, Longs
from topictool.core.machine import Workers
from topictool.corpus.ingest import stream_shards
from topictool.sources.document import Reading
from topictool.text.shard import Shard
from topictool.topics.inference.fold_in import FoldIn
from topictool.topics.model import TopicModel

_CELLS_PER_BATCH = 1 << 19


class Inferred(NamedTuple):
    ids: Sequence[str]
    columns: Mapping[str, Sequence[str]]
    tokens: Longs  # terms that the model knows
    unknown: Longs
    mixtures: Floats  # a row per document; it says nothing where `tokens` is 0
    passages: bool = False  # true if ID#n among the ids means passage n of the document ID


def documents_per_batch(model: TopicModel) -> int:
    return _CELLS_PER_BATCH // model.n_topics


def infer_inputs(
    model: TopicModel,
    inputs: Sequence[Path],
    reading: Reading,
    *,
    threads: int | None = None,
    cluster: str | None = None,
) -> Iterator[Inferred]:
    """The batches are the same on this machine as on the cluster whose address is given."""
    if cluster is None:
        shards = stream_shards(inputs, reading, model.analyzer, threads=threads)
        yield from infer_shards(model, shards, threads=threads)
        return
    with connected(cluster) as workers:
        shards = ClusterInputs(inputs, reading, workers).shards(model.analyzer, threads)
        for batches in workers.map(_on_worker, shards, model):
            yield from batches


def _on_worker(shard: Shard, model: TopicModel) -> list[Inferred]:
    return list(infer_shards(model, [model.analyzer.join_phrases(shard)], threads=1))


def infer_shards(
    model: TopicModel, shards: Iterable[Shard], *, threads: int | None = None
) -> Iterator[Inferred]:
    """Yield every document in order, in batches whose size does not grow with the input."""
    step = documents_per_batch(model)
    with Workers(threads) as workers:
        fold_in = FoldIn(model, workers)
        for shard in shards:
            bags = model.vocabulary.encode(shard)
            tokens = bags.lengths
            unknown = np.diff(shard.offsets) - tokens
            for start in range(0, len(bags), step):
                part = slice(start, start + step)
                columns = {name: cells[part] for name, cells in shard.columns.items()}
                mixtures = fold_in.mixtures(bags.between(start, start + step))
                sizes = tokens[part], unknown[part]
                yield Inferred(shard.ids[part], columns, *sizes, mixtures, shard.passages)
