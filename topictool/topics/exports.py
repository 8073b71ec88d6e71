"""A model's results in the files that other tools read."""

import json
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from urllib.parse import quote

import numpy as np

from topictool.core.arrays import Floats
from topictool.core.errors import InputError, counted
from topictool.core.escaping import guarded, printable
from topictool.core.numbers import written_rows
from topictool.core.outputs import Kind, Output, head_of
from topictool.core.streams import STDIN
from topictool.corpus.count_files import CountsOutput
from topictool.corpus.ingest import stream_shards
from topictool.sources.document import Reading
from topictool.sources.kinds import kind_of
from topictool.topics.inference.inferring import Inferred, infer_inputs
from topictool.topics.model import TopicModel
from topictool.topics.ranking import top_words

log = logging.getLogger(__name__)

_SUFFIXES = {
    "topic-words": (".tsv", ".csv", ".jsonl"),
    "topic-keys": (".txt", ".tsv"),
    "doc-topics": (".txt", ".tsv"),
    "pyldavis": (".json",),
}
_KEY_WORDS = 20  # as MALLET prints
_CELLS_AT_ONCE = 1 << 18
_BREAKS_A_FIELD = re.compile(r'[\s\x00-\x1f\x7f-\x9f]|^"')


def export_output(what: str, path: Path, inputs: Sequence[Path]) -> Output:
    """For the exports that are one file."""
    kind = Kind("an export", _SUFFIXES[what], _is_export, holds_documents=what == "doc-topics")
    return Output(path, kind, inputs)


def _is_export(path: Path) -> bool:
    return kind_of("", head_of(path)) == "export"


def export_counts(
    model: TopicModel,
    inputs: Sequence[Path],
    reading: Reading,
    output: CountsOutput,
    threads: int | None,
) -> None:
    parts, unknown = [], 0
    for shard in stream_shards(inputs, reading, model.analyzer, threads=threads):
        parts.append(model.vocabulary.encode(shard))
        unknown += len(shard.tokens) - len(parts[-1].words)
    output.write(model.vocabulary.words, parts)
    if unknown:
        log.info("Left out %s that the model does not know.", counted(unknown, "token"))


def text_of(
    what: str, model: TopicModel, inputs: Sequence[Path], reading: Reading, threads: int | None
) -> Iterator[str]:
    """The pieces of a topic-keys, doc-topics or pyldavis file, to write in order."""
    model.require_probabilities(what)
    if what == "topic-keys":
        return _topic_keys(model)
    batches = _noting_unread(infer_inputs(model, inputs or [Path(STDIN)], reading, threads=threads))
    if what == "doc-topics":
        return _doc_topics(batches)
    return _pyldavis_inputs(model, batches if inputs else None)


def _noting_unread(batches: Iterable[Inferred]) -> Iterator[Inferred]:
    unread = 0
    for batch in batches:
        unread += int((batch.tokens == 0).sum())
        yield batch
    if unread:
        log.info(
            "%s had no word that the model knows. The format cannot mark that, so such a row has"
            " the prior's proportions.",
            counted(unread, "document"),
        )


def topic_words(model: TopicModel) -> Iterator[tuple[str, Floats]]:
    """Each word with its probability in each topic, or for LSA with its loadings."""
    step = _CELLS_AT_ONCE // model.n_topics
    for start in range(0, len(model.vocabulary), step):
        part = slice(start, start + step)
        table = model.word_probabilities(part) if model.probabilistic else model.weights[part]
        yield from zip(model.vocabulary.words[part], table, strict=True)


def _topic_keys(model: TopicModel) -> Iterator[str]:
    """MALLET's --output-topic-keys: the topic, its alpha, and its top words."""
    for topic, ranked in enumerate(top_words(model.weights, _KEY_WORDS)):
        alpha = np.format_float_positional(model.doc_prior[topic], 5, trim="-")
        used = ranked[model.weights[ranked, topic] > 0]
        words = "".join(f"{_one_field(model.vocabulary.words[word])} " for word in used)
        yield f"{topic}\t{alpha}\t{words}\n"


def _doc_topics(batches: Iterable[Inferred]) -> Iterator[str]:
    """MALLET's --output-doc-topics: the document's number, its name, and its proportions."""
    parts = (zip(batch.ids, written_rows(batch.mixtures, "\t"), strict=True) for batch in batches)
    for number, (name, mixture) in enumerate(chain.from_iterable(parts)):
        yield f"{number}\t{_one_field(name)}\t{mixture}\n"


def _pyldavis_inputs(model: TopicModel, batches: Iterable[Inferred] | None) -> Iterator[str]:
    """A JSON object of the arguments of `pyLDAvis.prepare`.

    It uses documents only to size the topics, so without them one row stands for the corpus.
    """
    if model.n_topics < 2:
        raise InputError("pyLDAvis cannot draw a single topic; train with -k 2 or more.")
    lengths: list[int] = []

    def mixtures() -> Iterator[Floats]:
        if batches is None:
            lengths.append(model.training.tokens)
            yield model.shares[None]
        for batch in batches or ():
            lengths.extend(batch.tokens.tolist())
            yield batch.mixtures

    yield '{"doc_topic_dists": '
    yield from _json_matrix(mixtures())
    if not any(lengths):
        raise InputError("The input has no word that the model knows; give other documents.")
    yield ',\n"topic_term_dists": '
    yield from _json_matrix(  # a topic at a time, so that the model is not copied
        (column[None].astype(np.float64) + model.word_prior) / size
        for column, size in zip(model.weights.T, model.smoothed_sizes, strict=True)
    )
    rest = {
        "doc_lengths": lengths,
        "vocab": list(model.vocabulary.words),
        "term_frequency": model.vocabulary.term_counts.tolist(),
        "sort_topics": False,  # these two keep our topic numbers
        "start_index": 0,
        "mds": "tsne",  # its other two layouts fail with today's NumPy and scikit-learn
    }
    yield from (f',\n"{name}": {json.dumps(value)}' for name, value in rest.items())
    yield "}\n"


def _json_matrix(blocks: Iterable[Floats]) -> Iterator[str]:
    yield "["
    for index, row in enumerate(row for block in blocks for row in written_rows(block, ",")):
        yield f"{',' if index else ''}\n[{row}]"
    yield "]"


def _one_field(text: str) -> str:
    """White space and control codes are percent-encoded, as in the names MALLET gives to files."""
    return guarded(printable(_BREAKS_A_FIELD.sub(lambda found: quote(found[0]), text)))
