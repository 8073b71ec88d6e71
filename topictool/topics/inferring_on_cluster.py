"""Bulk inference on a cluster's workers."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from topictool.corpus.documents import Reading
from topictool.topics.inferring import Inferred, infer_inputs
from topictool.topics.model import TopicModel


def infer_inputs_on(
    address: str | None,
    model: TopicModel,
    inputs: Sequence[Path],
    reading: Reading,
    *,
    threads: int | None = None,
) -> Iterator[Inferred]:
    if address is not None:
        raise NotImplementedError
    return infer_inputs(model, inputs, reading, threads=threads)
