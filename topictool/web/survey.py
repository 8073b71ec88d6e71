"""All that the report takes from documents, in one pass over them."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from topictool.core.errors import InputError
from topictool.corpus.batches import in_batches, labelled
from topictool.corpus.ingest import stream_shards
from topictool.corpus.inputs import Inputs
from topictool.sources.document import Reading
from topictool.text.shard import Shard
from topictool.topics.evaluation.coherence import Coherence, Cooccurrences
from topictool.topics.inference.inferring import infer_shards
from topictool.topics.model import TopicModel
from topictool.topics.trends.grouping import Grouping
from topictool.topics.trends.shares import Trends, TrendTally
from topictool.web.excerpts import Excerpts


class Survey(NamedTuple):
    coherence: Coherence | None = None
    trends: Trends | None = None
    excerpts: Excerpts | None = None


def survey_inputs(
    model: TopicModel,
    inputs: tuple[Path, ...],
    reading: Reading,
    *,
    grouping: Grouping | None,
    with_excerpts: bool,
    threads: int | None,
    on_documents: Callable[[int], object],
) -> Survey:
    counter, trends, any_known = Cooccurrences.of_model(model), None, False
    excerpts = Excerpts(model, threads) if with_excerpts else None
    reading = grouping.reading(reading, inputs) if grouping else reading

    def shards() -> Iterator[Shard]:
        nonlocal any_known
        for shard in _shards(model, inputs, reading, excerpts, threads):
            any_known = any_known or len(model.vocabulary.encode(shard).words) > 0
            counter.add(shard)
            on_documents(len(shard.ids))
            yield shard
        if not any_known:
            raise InputError("No document has a word that the model knows; check INPUT and -m.")

    if grouping:
        tally = TrendTally(model.n_topics, grouping)
        trends = tally.trends(infer_shards(model, shards(), threads=threads))
    else:
        for _ in shards():
            pass
    return Survey(counter.coherence(), trends, excerpts)


def _shards(
    model: TopicModel,
    inputs: tuple[Path, ...],
    reading: Reading,
    excerpts: Excerpts | None,
    threads: int | None,
) -> Iterator[Shard]:
    analyzer = model.analyzer
    if not excerpts:
        yield from stream_shards(inputs, reading, analyzer, threads=threads)
        return
    for batch in in_batches(Inputs(inputs, reading).texts()):
        excerpts.add(batch)
        shard = analyzer.analyse([document.text for document in batch])
        yield labelled(analyzer.join_phrases(shard), batch)
