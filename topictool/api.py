"""The commands as Python functions. Nothing here prints: notices go to the `topictool` logger."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from threadpoolctl import ThreadpoolController

from topictool.core.errors import InputError
from topictool.sources.document import Reading
from topictool.text.options import TermChoices
from topictool.topics.choose_k import with_topic_count
from topictool.topics.given import Documents, corpus_of
from topictool.topics.model import TopicModel
from topictool.topics.settings import Settings
from topictool.topics.storage import load_model
from topictool.topics.training import train_model


def train(
    documents: Documents,
    n_topics: int | Literal["auto"] | None = None,
    *,
    method: str = "gibbs",
    iterations: int | None = None,
    alpha: float | None = None,
    beta: float | None = None,
    fixed_priors: bool = False,
    updates: Literal["batch", "online"] | None = None,
    weighting: Literal["log-entropy", "tf-idf"] | None = None,
    seed_words: Mapping[str, Sequence[str]] | None = None,
    vocabulary: Iterable[str] | None = None,
    reading: Reading | None = None,
    choices: TermChoices | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> TopicModel:
    """Learn topics from texts, lists of terms, paths, or a matrix of counts with its `vocabulary`.

    A lone string is a path, since one text is too little to learn from. The other arguments are
    those of `topictool train`; `reading` has its options about files, `choices` those about terms.
    """
    documents = Path(documents) if isinstance(documents, str) else documents
    seeds = {name: _several(words) for name, words in (seed_words or {}).items()}
    asked = n_topics if n_topics in (None, "auto") else _whole("n_topics", n_topics)
    settings = Settings(
        method=method,
        iterations=_if_given("iterations", iterations),
        alpha=alpha,
        beta=beta,
        fixed_priors=fixed_priors,
        seed=_whole("seed", seed, least=0),
        updates=updates,
        weighting=weighting,
        seed_words=seeds,
    )
    threads = _if_given("threads", threads)
    reading, choices = reading or Reading(), choices or TermChoices()
    corpus = corpus_of(documents, vocabulary, reading, choices, threads)
    with _blas_of("scipy.linalg").limit(limits=1):
        settings = with_topic_count(corpus, settings, asked, threads=threads)
        return train_model(corpus, settings, threads=threads)


def load(path: str | PathLike[str]) -> TopicModel:
    """Open a model that `topictool train` or `TopicModel.save` wrote."""
    return load_model(Path(path))


@cache
def _blas_of(module: str) -> ThreadpoolController:
    """Work is spread by our own threads, so BLAS must add none. Only a loaded one can be held."""
    import_module(module)
    return ThreadpoolController()


def _whole(name: str, number: Any, least: int = 1) -> int:
    if isinstance(number, str) or number % 1 or number < least:
        raise InputError(f"`{name}` must be a whole number from {least} up, not {number!r}.")
    return int(number)


def _if_given(name: str, number: int | None) -> int | None:
    return None if number is None else _whole(name, number)


def _several(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
