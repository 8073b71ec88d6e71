"""Models whose topics are written down instead of trained."""

import numpy as np

from topictool.corpus.analyzer import Analyzer
from topictool.corpus.vocabulary import Vocabulary
from topictool.topics.model import TopicModel, Training


def known_model(words, weights, alpha, labels=None):
    """`weights` has a row per word and a column per topic."""
    weights = np.array(weights, np.float32)
    counts, n_topics = weights.sum(axis=1).astype(np.int64), weights.shape[1]
    return TopicModel(
        method="gibbs",
        analyzer=Analyzer(),
        vocabulary=Vocabulary(list(words), counts, counts),
        weights=weights,
        sizes=weights.sum(axis=0, dtype=np.float64),
        doc_prior=np.broadcast_to(alpha, n_topics).astype(np.float64),
        word_prior=0.01,
        labels=tuple(labels or (f"Subject {topic}" for topic in range(n_topics))),
        training=Training(10, int(counts.sum()), 0, True, 1, "written down", []),
    )


def bank_model():
    words = {
        "money": [120, 0, 0],
        "loan": [100, 0, 0],
        "bank": [80, 70, 0],
        "river": [0, 90, 0],
        "stream": [0, 40, 0],
        "fever": [0, 0, 60],
        "no_fever": [0, 0, 30],
        "café": [0, 0, 10],
    }
    return known_model(words, list(words.values()), [0.5, 0.25, 0.125], ["Money", "River", "Rest"])
