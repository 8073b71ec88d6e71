"""How far an update moved each topic."""

from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats, Singles
from topictool.topics.model import TopicModel
from topictool.topics.ranking import top_words

_RISING_WORDS = 5


class Movement(NamedTuple):
    distances: Floats  # total variation: the part of P(word | topic) that went to other words
    rising: list[list[str]]  # the words that gained most


def movement(before: TopicModel, after: TopicModel) -> Movement:
    """Compares the counts without smoothing, which moves a little whenever words are added."""
    gains = _proportions(after)
    gains[[after.vocabulary.positions[word] for word in before.vocabulary.words]] -= _proportions(
        before
    )
    np.maximum(gains, 0, out=gains)
    least = 0.5 / np.maximum(after.sizes, 1)  # half a token
    rising = [
        [after.vocabulary.words[word] for word in words if gains[word, topic] >= least[topic]]
        for topic, words in enumerate(top_words(gains, _RISING_WORDS).tolist())
    ]
    return Movement(gains.sum(axis=0, dtype=np.float64), rising)


def _proportions(model: TopicModel) -> Singles:
    sizes: Singles = np.maximum(model.sizes, 1e-30).astype(np.float32)
    return model.weights / sizes
