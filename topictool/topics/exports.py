"""A model's results in the files that other tools read."""

import json
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from urllib.parse import quote

import numpy as np

from topictool.core.arrays import Floats
from topictool.core.errors import InputError, counted
from topictool.core.escaping import guarded, printable
from topictool.core.numbers import written_rows
from topictool.core.outputs import Kind, Output, head_of
from topictool.core.table import Table
from topictool.corpus.count_files import CountsOutput
from topictool.corpus.documents import Documents
from topictool.sources.kinds import kind_of
from topictool.topics.inference.mixtures import Placed, place_documents
from topictool.topics.lda import Lda
from topictool.topics.model import Model, top_words, topic_columns

log = logging.getLogger(__name__)

SUFFIXES = {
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
    kind = Kind("an export", SUFFIXES[what], _is_export, holds_documents=what == "doc-topics")
    return Output(path, kind, inputs)


def _is_export(path: Path) -> bool:
    return kind_of("", head_of(path)) == "export"


def export_counts(model: Model, documents: Documents, output: CountsOutput) -> None:
    parts, unknown = [], 0
    for shard in documents.shards(model.analyzer):
        parts.append(model.vocabulary.encode(shard))
        unknown += len(shard.tokens) - len(parts[-1].words)
    output.write(model.vocabulary.words, parts)
    if unknown:
        log.info("Left out %s that the model does not know.", counted(unknown, "token"))


def export_table(what: str, model: Model, documents: Documents | None) -> Table:
    """Rows for topic-words, and lines of text for the others."""
    if what == "topic-words":
        return _topic_words(model)
    lda = Lda.needed(model, what)
    if what == "topic-keys":
        return Table((), [(line,) for line in _topic_keys(lda)])
    batches = _noting_unread(place_documents(lda, documents)) if documents else None
    parts = _doc_topics(batches or ()) if what == "doc-topics" else _pyldavis_inputs(lda, batches)
    return Table((), batches=([lines] for lines in parts))


def _noting_unread(batches: Iterable[Placed]) -> Iterator[Placed]:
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


def _topic_words(model: Model) -> Table:
    model.remark("export")
    step, words = _CELLS_AT_ONCE // model.n_topics, model.vocabulary.words
    parts = (slice(start, start + step) for start in range(0, len(words), step))
    batches = ([words[part], model.word_values(part)] for part in parts)
    spread = {"topics": topic_columns(model.n_topics)}
    return Table(["word", "topics"], batches=batches, spread=spread)


def _topic_keys(model: Lda) -> Iterator[str]:
    """MALLET's --output-topic-keys: the topic, its alpha, and its top words."""
    for topic, ranked in enumerate(top_words(model.weights, _KEY_WORDS)):
        alpha = np.format_float_positional(model.doc_prior[topic], 5, trim="-")
        used = ranked[model.weights[ranked, topic] > 0]
        words = "".join(f"{_one_field(model.vocabulary.words[word])} " for word in used)
        yield f"{topic}\t{alpha}\t{words}"


def _doc_topics(batches: Iterable[Placed]) -> Iterator[list[str]]:
    """MALLET's --output-doc-topics: the document's number, its name, and its proportions."""
    numbers = count()
    for batch in batches:
        rows = zip(batch.shard.ids, written_rows(batch.mixtures, "\t"), strict=True)
        yield [f"{next(numbers)}\t{_one_field(name)}\t{mixture}" for name, mixture in rows]


def _pyldavis_inputs(model: Lda, batches: Iterable[Placed] | None) -> Iterator[list[str]]:
    """A JSON object of the arguments of `pyLDAvis.prepare`.

    It uses documents only to size the topics, so without them one row stands for the corpus.
    """
    if model.n_topics < 2:
        raise InputError("pyLDAvis cannot draw a single topic; train with `n_topics=2` or more.")
    lengths: list[int] = []

    def mixtures() -> Iterator[Floats]:
        if batches is None:
            lengths.append(model.training.tokens)
            yield model.shares[None]
        for batch in batches or ():
            lengths.extend(np.rint(batch.tokens).astype(np.int64).tolist())
            yield batch.mixtures

    yield ['{"doc_topic_dists": [']
    yield from _json_rows(mixtures())
    if not any(lengths):
        raise InputError("The input has no word that the model knows; give other documents.")
    yield ['"topic_term_dists": [']
    yield from _json_rows(  # a topic at a time, so that the model is not copied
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
    yield [json.dumps(rest).removeprefix("{")]


def _json_rows(blocks: Iterable[Floats]) -> Iterator[list[str]]:
    """The lines of an array of rows, with its closing bracket. The last row takes no comma."""
    held: list[str] = []
    for block in blocks:
        *ready, last = [*held, *written_rows(block, ",")]
        yield [f"[{row}]," for row in ready]
        held = [last]
    yield [*(f"[{row}]" for row in held), "],"]


def _one_field(text: str) -> str:
    """White space and control codes are percent-encoded, as in the names MALLET gives to files."""
    return guarded(printable(_BREAKS_A_FIELD.sub(lambda found: quote(found[0]), text)))
