"""From a corpus to a model, by any method."""

from importlib import import_module

import numpy as np

from topictool.core.arrays import Longs, Singles
from topictool.core.errors import InputError
from topictool.core.machine import Workers, check_memory
from topictool.corpus.corpus import Corpus
from topictool.topics.methods import METHODS
from topictool.topics.model import TopicModel, Training
from topictool.topics.provenance import fingerprints_of, remembered
from topictool.topics.ranking import automatic_labels
from topictool.topics.seeds import seeded_labels, with_known_seeds
from topictool.topics.settings import OnStep, Settings, Trainer


def train_model(
    corpus: Corpus,
    settings: Settings,
    *,
    threads: int | None = None,
    on_step: OnStep = lambda step: None,
) -> TopicModel:
    """Learn topics, number them from the largest down, and label them."""
    check_trainable(corpus)
    n_topics, n_words = settings.n_topics, len(corpus.vocabulary)
    # For the model itself; trainers check the rest.
    check_memory(f"A model of {n_topics:,} topics over {n_words:,} words", 4 * n_words * n_topics)
    settings = with_known_seeds(corpus, settings)
    module, _, name = METHODS[settings.method].module.partition(":")
    trainer: Trainer = getattr(import_module(module), name or "fit")
    with Workers(threads) as workers:
        fit = trainer(corpus, settings, workers, on_step)
    sizes = fit.weights.sum(axis=0, dtype=np.float64) if fit.sizes is None else fit.sizes
    order = np.argsort(-sizes, kind="stable")
    _reorder_columns(fit.weights, order)
    labels = automatic_labels(fit.weights, corpus.vocabulary, probabilistic=fit.weighting is None)
    fingerprints = fingerprints_of(corpus.shards)
    return TopicModel(
        method=settings.method,
        analyzer=corpus.analyzer,
        vocabulary=corpus.vocabulary,
        weights=fit.weights,
        sizes=sizes[order],
        doc_prior=fit.doc_prior[order],
        word_prior=fit.word_prior,
        labels=seeded_labels(labels, order, settings.seed_words),
        seed_words=settings.seed_words,
        weighting=fit.weighting,
        fingerprints=remembered(fingerprints.documents),
        training=Training(
            documents=corpus.n_documents,
            tokens=corpus.n_tokens,
            seed=settings.seed,
            fixed_priors=settings.fixed_priors or settings.method == "plsa",
            iterations=fit.iterations,
            stop_reason=fit.stop_reason,
            curve=fit.curve,
            batches=[fingerprints.batch],
            too_common=sorted(corpus.too_common),
        ),
    )


def check_trainable(corpus: Corpus) -> None:
    if corpus.n_documents < 2:
        raise InputError(
            "Topics cannot be learned from a single document; give --lines if each line is one, "
            "--input-format if it is a table such as jsonl, or --split paragraphs to cut it up."
        )
    if not corpus.n_tokens:
        raise InputError("The documents have no terms; give some that have words in them.")


def _reorder_columns(table: Singles, order: Longs) -> None:
    """In place, since the table may be most of the memory in use."""
    for rows in np.array_split(table, table.size // (1 << 16) + 1):
        rows[:] = rows.take(order, axis=1)
