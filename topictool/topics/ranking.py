"""Each topic's top words, and a label made of them."""

import numpy as np

from topictool.core.arrays import Longs, Singles
from topictool.corpus.vocabulary import Vocabulary

# Sievert and Shirley's (2014) relevance at their recommended lambda of 0.6.
_RARITY_POWER = 0.4
_LEAST_TOKENS, _LEAST_LOADING = 0.01, 1e-6  # a smaller weight is rounding error, or as good as none
_LABEL_WORDS = 3
_CELLS_AT_ONCE = 1 << 16


def top_words(weights: Singles, count: int, boost: Singles | None = None) -> Longs:
    """Positions of the heaviest words, a row per topic. `boost` multiplies each word's weights."""
    n_words, n_topics = weights.shape
    count, step = min(count, n_words), max(8, _CELLS_AT_ONCE // n_words)
    ranked = []
    for first in range(0, n_topics, step):
        scores = np.negative(weights[:, first : first + step].T, order="C")
        if boost is not None:
            scores *= boost
        best = np.sort(np.argpartition(scores, count - 1)[:, :count])
        order = np.argsort(np.take_along_axis(scores, best, axis=1), kind="stable")
        ranked.append(np.take_along_axis(best, order, axis=1))
    return np.concatenate(ranked)


def ranked_words(
    weights: Singles, vocabulary: Vocabulary, count: int, *, probabilistic: bool, distinctive: bool
) -> list[list[str]]:
    """Up to `count` words that have weight in each topic.

    `distinctive` holds back words that are common in the whole corpus, as LSA has already done.
    """
    boost = None
    if distinctive and probabilistic:
        boost = (np.maximum(vocabulary.term_counts, 1) ** -_RARITY_POWER).astype(np.float32)
    least = _LEAST_TOKENS if probabilistic else _LEAST_LOADING
    return [
        [vocabulary.words[word] for word in row[weights[row, topic] > least]]
        for topic, row in enumerate(top_words(weights, count, boost))
    ]


def automatic_labels(
    weights: Singles, vocabulary: Vocabulary, *, probabilistic: bool
) -> tuple[str, ...]:
    """A few distinctive words for each topic. No two labels are the same."""
    labels: dict[str, None] = {}
    ranked = ranked_words(
        weights, vocabulary, 4 * _LABEL_WORDS, probabilistic=probabilistic, distinctive=True
    )
    for topic, words in enumerate(ranked):
        label = ", ".join(_varied(words)) or "(empty)"
        labels[f"{label} ({topic})" if label in labels else label] = None
    return tuple(labels)


def _varied(words: list[str]) -> list[str]:
    """The first few words, less any that repeat a part or the stem of an earlier one."""
    chosen: list[str] = []
    stems: set[str] = set()
    for word in words:
        parts = {part.removesuffix("s")[:6] for part in word.split("_")}
        if len(chosen) < _LABEL_WORDS and stems.isdisjoint(parts):
            chosen.append(word.replace("_", " "))
            stems |= parts
    return chosen
