"""Models whose topics are written down instead of trained."""

from dataclasses import replace

import numpy as np

from topictool.corpus.vocabulary import Vocabulary
from topictool.text.analyzer import Analyzer
from topictool.topics.lda import Lda
from topictool.topics.model import Training


def model_of(topics, words=None, document_counts=None, alpha=0.1, beta=0.01):
    """`topics` has a row of word counts for each topic."""
    weights = np.ascontiguousarray(np.transpose(topics), np.float32)
    n_words, n_topics = weights.shape
    words = words or [f"w{word}" for word in range(n_words)]
    reach = np.full(n_words, 50) if document_counts is None else np.array(document_counts)
    return Lda(
        method="gibbs",
        analyzer=Analyzer.for_terms(words),
        vocabulary=Vocabulary(words, weights.sum(axis=1).astype(np.int64), reach),
        weights=weights,
        sizes=weights.sum(axis=0, dtype=np.float64),
        doc_prior=np.full(n_topics, alpha, np.float64),
        word_prior=beta,
        labels=tuple(f"topic {topic}" for topic in range(n_topics)),
        training=Training(1000, int(weights.sum()), 0, True, 1, "as asked", []),
    )


def bank_model():
    """Three named topics, of which two share "bank". It analyses text as English."""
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
    counts = np.array(list(words.values()))
    model = model_of(counts.T, list(words), counts.sum(axis=1), alpha=[0.5, 0.25, 0.125])
    return replace(model, analyzer=Analyzer(), labels=("Money", "River", "Rest"))
