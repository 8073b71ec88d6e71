"""Each topic's top words, and a label made of them."""

import numpy as np

from topictool.core.arrays import Longs, Singles
from topictool.corpus.vocabulary import Vocabulary

# Sievert and Shirley's (2014) relevance at their recommended lambda of 0.6.
_RARITY_POWER = 0.4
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


def distinctive_words(weights: Singles, vocabulary: Vocabulary, count: int) -> Longs:
    """As `top_words`, but holding back words that are common in the whole corpus."""
    boost = np.maximum(vocabulary.term_counts, 1) ** -_RARITY_POWER
    return top_words(weights, count, boost.astype(np.float32))


def automatic_labels(weights: Singles, vocabulary: Vocabulary) -> tuple[str, ...]:
    """A few distinctive words for each topic. No two labels are the same."""
    labels: dict[str, None] = {}
    for topic, ranked in enumerate(distinctive_words(weights, vocabulary, 4 * _LABEL_WORDS)):
        label = ", ".join(_varied([vocabulary.words[word] for word in ranked]))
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
