"""The model file. docs/training.md describes it."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topictool.core.errors import InputError, located
from topictool.core.files import keep_copy, previous_version
from topictool.core.outputs import Output
from topictool.core.tensors import Format, Tensors, write_tensors
from topictool.corpus.vocabulary import Vocabulary
from topictool.text.analyzer import Analyzer
from topictool.topics.methods import METHODS
from topictool.topics.model import TopicModel, Training
from topictool.topics.weighting import WEIGHTINGS, Weighting

log = logging.getLogger(__name__)

MODEL = Format("model", version=2, suffix=".topics", cure="make one with `topictool train`")

_CHECKED_AT_ONCE = 16_000_000  # bytes, which take a few milliseconds


def model_output(path: Path, inputs: Sequence[Path] = ()) -> Output:
    """Refuses a place where saving would destroy what is no model, there or as NAME.previous."""
    if not path.exists():
        return Output(path, MODEL.kind, inputs)
    # A model that is already there can be edited, whatever it is called.
    output = Output(path, MODEL.kind._replace(suffixes=(path.suffix.lower(),)), inputs)
    Output(previous_version(path), MODEL.kind, inputs)
    return output


def save_model(model: TopicModel, output: Output) -> None:
    """A model already there is kept as NAME.previous, and an edited one is never overwritten."""
    description = {
        "method": model.method,
        "labels": model.labels,
        "word_prior": model.word_prior,
        "seed_words": dict(model.seed_words),
        "analyzer": model.analyzer.to_json(),
        "training": model.training._asdict(),
        "edits": model.edits,
    }
    arrays: dict[str, NDArray[Any]] = {
        "words": np.frombuffer("\n".join(model.vocabulary.words).encode(), np.uint8),
        "term_counts": model.vocabulary.term_counts.astype(np.int64),
        "document_counts": model.vocabulary.document_counts.astype(np.int64),
        "weights": model.weights,
        "sizes": model.sizes,
        "doc_prior": model.doc_prior,
        "fingerprints": model.fingerprints,
    }
    if model.weighting:
        description["weighting"], arrays["word_weights"] = model.weighting
    _rescue_previous(output.path, model)
    write_tensors(output, MODEL, description, arrays, keep_previous=True)


def load_model(path: Path, *, by_row: bool = False) -> TopicModel:
    """Read a model into memory, and check all of it.

    With `by_row`, a large one is mapped instead, and its weights are checked as fold-in and
    `word_probabilities` use them. Nothing else may then read the weights.
    """
    by_row = by_row and path.is_file() and path.stat().st_size > _CHECKED_AT_ONCE
    file = Tensors(path, MODEL, mapped=by_row)
    file.check(name for name in file.arrays if not (by_row and name == "weights"))
    model = _model_in(file, path)
    if not (file.has_checksums or _adds_up(model)):
        raise file.damaged()
    return replace(model, check_rows=partial(file.check_rows, "weights")) if by_row else model


def _rescue_previous(path: Path, model: TopicModel) -> None:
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


def _model_in(file: Tensors, path: Path) -> TopicModel:
    stored, arrays = file.description, file.arrays
    try:
        words = arrays["words"].tobytes().decode().split("\n")
        weighting = stored.get("weighting")
        with located(str(path)):
            analyzer = Analyzer.from_json(stored["analyzer"])
        model = TopicModel(
            method=str(stored["method"]),
            analyzer=analyzer.matched_to(words),
            vocabulary=Vocabulary(words, arrays["term_counts"], arrays["document_counts"]),
            weights=arrays["weights"],
            sizes=arrays["sizes"],
            doc_prior=arrays["doc_prior"],
            word_prior=float(stored["word_prior"]),
            labels=tuple(map(str, stored["labels"])),
            training=Training(**stored["training"]),
            seed_words=dict(stored["seed_words"]),
            weighting=Weighting(weighting, arrays["word_weights"]) if weighting else None,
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


def _adds_up(model: TopicModel) -> bool:
    """The check for a file without checksums: its arrays have known totals."""
    weights = model.weights
    with np.errstate(all="ignore"):
        if model.probabilistic:
            agree = np.allclose(weights.sum(axis=0, dtype=np.float64), model.sizes, rtol=1e-10)
        else:
            agree = np.allclose(np.einsum("wk,wk->k", weights, weights, dtype=np.float64), 1)
    return agree and int(model.vocabulary.term_counts.sum()) == model.training.tokens


def _is_sound(model: TopicModel) -> bool:
    """Kernels do not check bounds, so every shape must agree."""
    n_words, n_topics = len(model.vocabulary), model.n_topics
    per_word = (model.vocabulary.term_counts, model.vocabulary.document_counts)
    per_topic = (model.sizes, model.doc_prior)
    return bool(
        model.weights.shape == (n_words, n_topics)
        and model.weights.dtype == np.float32
        and all(array.shape == (n_words,) for array in per_word)
        and all(array.shape == (n_topics,) and np.isfinite(array).all() for array in per_topic)
        and n_topics > 0
        and model.sizes.min() >= 0
        and model.doc_prior.min() > 0
        and 0 < model.word_prior < np.inf
        and model.method in METHODS
        and (model.probabilistic or _can_weigh(model.weighting, n_words))
    )


def _can_weigh(weighting: Weighting | None, n_words: int) -> bool:
    return bool(
        weighting
        and weighting.name in WEIGHTINGS
        and weighting.word_weights.shape == (n_words,)
        and weighting.word_weights.min() > 0
    )
