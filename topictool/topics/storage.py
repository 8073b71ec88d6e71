"""The model file. docs/training.md describes it."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from topictool.core.arrays import Ints, Longs
from topictool.core.errors import InputError, located
from topictool.core.files import keep_copy, previous_version
from topictool.core.outputs import Output
from topictool.core.tensors import Format, Tensors, write_tensors
from topictool.corpus.vocabulary import Vocabulary
from topictool.text.analyzer import Analyzer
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
    description = {
        "method": model.method,
        "labels": model.labels,
        "analyzer": model.analyzer.to_json(),
        "training": model.training._asdict(),
        "edits": model.edits,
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
    _rescue_previous(output.path, model)
    write_tensors(
        output, MODEL, description | own_description, arrays | own_arrays, keep_previous=True
    )


def load_model(path: Path, *, by_row: bool = False) -> Model:
    """Read a model into memory, and check all of it.

    With `by_row`, a large one is mapped instead, and its weights are checked as `place` and
    `word_probabilities` use them. Nothing else may then read the weights.
    """
    by_row = by_row and path.is_file() and path.stat().st_size > _CHECKED_AT_ONCE
    file = Tensors(path, MODEL, mapped=by_row)
    file.check(name for name in file.arrays if not (by_row and name in _BY_WORD))
    model = _model_in(file, path)
    if not (file.has_checksums or _adds_up(model)):
        raise file.damaged()
    return replace(model, check_rows=partial(_check_rows, file)) if by_row else model


def _check_rows(file: Tensors, words: Ints | Longs) -> None:
    for name in _BY_WORD & file.arrays.keys():
        file.check_rows(name, words)


def _rescue_previous(path: Path, model: Model) -> None:
    """Keep NAME.previous for good if neither of the models that stay has its edits."""
    previous = previous_version(path)
    if not (path.exists() and previous.exists() and previous.stat().st_size):
        return
    edits, heirs = _edits_in(previous), (model.edits, _edits_in(path) or ())
    if edits is None or all(heir[: len(edits)] != edits for heir in heirs):
        copy = keep_copy(previous)
        log.info("%s may have the only copy of some names or updates; kept as %s.", previous, copy)


def _edits_in(path: Path) -> tuple[str, ...] | None:
    """None if they cannot be read."""
    try:
        return _model_in(Tensors(path, MODEL, mapped=True), path).edits
    except InputError:
        return None


def _model_in(file: Tensors, path: Path) -> Model:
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
        )
        if stored["version"] == 1:  # it kept no record of edits, so it may have had some
            model = model.edited()
        else:
            model = replace(model, edits=(*stored["edits"],), fingerprints=arrays["fingerprints"])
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
