"""From a corpus to a model, by any method."""

from dataclasses import replace
from importlib.metadata import version

from topictool.core.errors import InputError
from topictool.core.machine import Workers, check_memory
from topictool.corpus.corpus import Corpus
from topictool.topics.automatic_labels import with_automatic_labels
from topictool.topics.fingerprints import fingerprints_of, remembered
from topictool.topics.methods import METHODS
from topictool.topics.model import Model
from topictool.topics.seeds import with_known_seeds
from topictool.topics.settings import OnStep, Settings
from topictool.topics.storage import KINDS


def train_model(
    corpus: Corpus,
    settings: Settings,
    *,
    threads: int | None = None,
    on_step: OnStep = lambda step: None,
) -> Model:
    """Learn topics, number them from the largest down, and label them."""
    check_trainable(corpus)
    n_topics, n_words = settings.n_topics, len(corpus.vocabulary)
    # For the model itself; trainers check the rest.
    check_memory(f"A model of {n_topics:,} topics over {n_words:,} words", 4 * n_words * n_topics)
    settings = with_known_seeds(corpus, settings)
    with Workers(threads) as workers:
        model = KINDS[METHODS[settings.method].kind].train(corpus, settings, workers, on_step)
    batch, documents = fingerprints_of(corpus.as_read)
    training = model.training._replace(
        batches=[batch], record={"version": version("topictool"), **model.training.record}
    )
    model = with_automatic_labels(model, corpus)
    return replace(model, training=training, fingerprints=remembered(documents))


def check_trainable(corpus: Corpus) -> None:
    if corpus.n_documents < 2:
        raise InputError(
            "Topics cannot be learned from a single document; give `lines=True` if each line is"
            " one, `input_format` if it is a table such as jsonl, or `split='paragraphs'` to cut"
            " it up."
        )
    if not corpus.n_tokens:
        raise InputError("The documents have no terms; give some that have words in them.")
