"""The model file. docs/training.md describes it."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Ints, Longs
from topictool.core.errors import InputError, located
from topictool.core.files import copy_file, keep_copy, previous_version
from topictool.core.outputs import Output
from topictool.core.tensors import Format, Tensors, write_tensors
from topictool.corpus.vocabulary import Vocabulary
from topictool.text.analyzer import Analyzer
from topictool.topics.history import (
    ARRAY_PREFIX,
    UNDOABLE_UPDATES,
    history_from_stored,
    history_to_stored,
)
from topictool.topics.lda import Lda
from topictool.topics.lsa import Lsa
from topictool.topics.methods import METHODS
from topictool.topics.model import Arrays, Model, Training

log = logging.getLogger(__name__)

MODEL = Format("model", version=2, suffix=".topics", cure="make one with `topictool train`")
KINDS: dict[str, type[Model]] = {"lda": Lda, "lsa": Lsa}

_CHECKED_AT_ONCE = 16_000_000  # bytes, which take a few milliseconds
_BY_WORD = {"weights", "cosines"}  # the tables that have a row per word and a column per topic


def model_output(path: Path, inputs: Sequence[Path] = ()) -> Output:
    """Refuses a place where saving would destroy what is no model, there or as NAME.previous."""
    if not path.exists():
        return Output(path, MODEL.kind, inputs)
    # A model that is already there can be edited, whatever it is called.
    output = Output(path, MODEL.kind._replace(suffixes=(path.suffix.lower(),)), inputs)
    Output(previous_version(path), MODEL.kind, inputs)
    return output


def save_model(model: Model, output: Output) -> None:
    """A model already there is kept as NAME.previous, and an edited one is never overwritten."""
    history, earlier_arrays = history_to_stored(model.history)
    description = {
        "method": model.method,
        "labels": model.labels,
        "analyzer": model.analyzer.to_json(),
        "training": model.training._asdict(),
        "edits": model.marks,
        "history": history,
    }
    arrays: Arrays = {
        "words": np.frombuffer("\n".join(model.vocabulary.words).encode(), np.uint8),
        "term_counts": model.vocabulary.term_counts.astype(np.int64),
        "document_counts": model.vocabulary.document_counts.astype(np.int64),
        "weights": model.weights,
        "sizes": model.sizes,
        "fingerprints": model.fingerprints,
        "boilerplate": np.frombuffer(model.analyzer.boilerplate, np.int64),
    }
    own_description, own_arrays = model.to_stored()
    arrays |= own_arrays | earlier_arrays
    _rescue_previous(output.path, model)
    write_tensors(output, MODEL, description | own_description, arrays, keep_previous=True)


def load_model(path: Path, *, by_row: bool = False) -> Model:
    """Read a model into memory, and check all of it.

    With `by_row`, a large one is mapped instead, and its weights are checked as `place` and
    `word_probabilities` use them. Nothing else may then read the weights.
    """
    by_row = by_row and path.is_file() and path.stat().st_size > _CHECKED_AT_ONCE
    file = Tensors(path, MODEL, mapped=by_row)
    unused = [name for name in file.arrays if name in _BY_WORD or name.startswith(ARRAY_PREFIX)]
    file.check(name for name in file.arrays if not (by_row and name in unused))
    model = _model_in(file, path, partial(_check_rows, file) if by_row else None)
    if not (file.has_checksums or _adds_up(model)):
        raise file.damaged()
    return model


def models_before_update(path: Path, model: Model) -> Iterator[Model]:
    """The files beside a model that may hold it as it was before its last update."""
    places = (previous_version(path), _before_update(path, len(model.training.batches)))
    return map(load_model, filter(Path.exists, places))


def _check_rows(file: Tensors, words: Ints | Longs) -> None:
    for name in _BY_WORD & file.arrays.keys():
        file.check_rows(name, words)


class _Lineage(NamedTuple):
    marks: tuple[str, ...]
    n_batches: int


def _rescue_previous(path: Path, model: Model) -> None:
    """Keep NAME.previous if an update's undoing needs it, or no model that stays has its edits."""
    previous = previous_version(path)
    if not (path.exists() and previous.exists() and previous.stat().st_size):
        return
    older, newer = _lineage_of(previous), _lineage_of(path) or _Lineage((), 0)
    heirs = (model.marks, newer.marks)
    if not older or all(heir[: len(older.marks)] != older.marks for heir in heirs):
        copy = keep_copy(previous)
        log.info("%s may have the only copy of some edits; kept as %s.", previous, copy)
    elif older.n_batches + 1 == newer.n_batches <= len(model.training.batches):
        copy_file(previous, Output(_before_update(path, newer.n_batches), MODEL.kind).path)


def _before_update(path: Path, n_batches: int) -> Path:
    """The names come round again, so that nightly updates do not fill the disk."""
    return path.with_name(f"{path.name}.previous.update-{(n_batches - 1) % UNDOABLE_UPDATES}")


def _lineage_of(path: Path) -> _Lineage | None:
    """None if it cannot be read."""
    try:
        file = Tensors(path, MODEL, mapped=True)
        if (stored := file.description)["version"] == 1:
            model = _model_in(file, path, None)
            return _Lineage(model.marks, len(model.training.batches))
        return _Lineage(tuple(stored["edits"]), len(stored["training"]["batches"]))
    except InputError, KeyError, TypeError:
        return None


def _model_in(
    file: Tensors, path: Path, check_rows: Callable[[Ints | Longs], None] | None
) -> Model:
    stored, arrays = file.description, file.arrays
    try:
        words = arrays["words"].tobytes().decode().split("\n")
        with located(str(path)):
            analyzer = Analyzer.from_json(stored["analyzer"])
        if "boilerplate" in arrays:
            analyzer = replace(analyzer, boilerplate=arrays["boilerplate"].astype("<i8").tobytes())
        model = KINDS[METHODS[stored["method"]].kind].from_stored(
            stored,
            arrays,
            method=stored["method"],
            analyzer=analyzer.matched_to(words),
            vocabulary=Vocabulary(words, arrays["term_counts"], arrays["document_counts"]),
            weights=arrays["weights"],
            sizes=arrays["sizes"],
            labels=tuple(map(str, stored["labels"])),
            training=Training(**stored["training"]),
            check_rows=check_rows,
        )
        if stored["version"] == 1:  # it kept no record of edits, so it may have had some
            model = model.marked()
        else:
            history = history_from_stored(stored.get("history", ()), arrays)
            model = replace(
                model,
                history=history,
                marks=(*stored["edits"],),
                fingerprints=arrays["fingerprints"],
            )
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise file.damaged() from error
    if not _is_sound(model):
        raise file.damaged()
    return model


def _adds_up(model: Model) -> bool:
    with np.errstate(all="ignore"):
        return model.adds_up() and int(model.vocabulary.term_counts.sum()) == model.training.tokens


def _is_sound(model: Model) -> bool:
    """Kernels do not check bounds, so every shape must agree."""
    n_words, n_topics = len(model.vocabulary), model.n_topics
    per_word = (model.vocabulary.term_counts, model.vocabulary.document_counts)
    return bool(
        model.weights.shape == (n_words, n_topics)
        and model.weights.dtype == np.float32
        and all(array.shape == (n_words,) for array in per_word)
        and model.sizes.shape == (n_topics,)
        and n_topics > 0
        and 0 <= model.sizes.min() <= model.sizes.max() < np.inf
    )
