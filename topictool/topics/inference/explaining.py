"""Why a document has its mixture: each word's topic, and how sure each proportion is."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats
from topictool.corpus.ingest import explain_documents
from topictool.sources.document import Document, Reading
from topictool.text.analyzer import Span
from topictool.text.shard import Shard
from topictool.topics.inference.inferring import infer_shards
from topictool.topics.inference.posterior import sample_posterior
from topictool.topics.model import TopicModel

UNKNOWN = "unknown"


class Word(NamedTuple):
    """text[start:end] has a most probable topic, or else a reason why it was dropped."""

    start: int
    end: int
    text: str
    term: str | None
    topic: int | None
    probability: float | None
    dropped: str | None


class Explanation(NamedTuple):
    document: Document
    words: list[Word]
    tokens: int  # terms that the model knows
    unknown: int
    mixture: Floats  # as `infer` gives it
    intervals: Floats  # a row per topic; neither says anything when `tokens` is 0


def explain_inputs(
    model: TopicModel, inputs: Sequence[Path], reading: Reading
) -> Iterator[Explanation]:
    model.require_probabilities("--explain")
    documents = explain_documents(inputs, reading, model.analyzer)
    return (explain(model, document, spans) for document, spans in documents)


def explain(model: TopicModel, document: Document, spans: Sequence[Span]) -> Explanation:
    shard = Shard.of_terms([[span.term for span in spans if span.term]])
    (inferred,) = infer_shards(model, [shard], threads=1)
    mixture = inferred.mixtures[0]
    words, counts = np.unique(model.vocabulary.encode(shard).words, return_counts=True)
    verdicts, intervals = {}, np.tile([0.0, 1.0], (model.n_topics, 1))
    if len(words):
        chances = model.word_probabilities(words.astype(np.int64))
        intervals, shares = sample_posterior(chances, counts, model.doc_prior, mixture)
        best = zip(shares.argmax(axis=1).tolist(), shares.max(axis=1).tolist(), strict=True)
        verdicts = dict(zip(words.tolist(), best, strict=True))
    # The mean of a share that is nearly always 0 can lie outside its central interval.
    low, high = np.minimum(intervals[:, 0], mixture), np.maximum(intervals[:, 1], mixture)

    def judged(span: Span) -> Word:
        place = (span.start, span.end, document.text[span.start : span.end], span.term)
        if verdict := verdicts.get(model.vocabulary.positions.get(span.term or "")):
            return Word(*place, verdict[0], min(round(verdict[1], 7), 1.0), None)
        return Word(*place, None, None, span.reason or UNKNOWN)

    sizes = int(inferred.tokens[0]), int(inferred.unknown[0])
    return Explanation(
        document, list(map(judged, spans)), *sizes, mixture, np.column_stack([low, high])
    )
