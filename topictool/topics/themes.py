"""Grouping topics into broad themes, and naming those. docs/shaping.md has the method."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats, Longs, Singles
from topictool.core.errors import InputError, counted, whole
from topictool.core.table import Table
from topictool.core.table_text import Row
from topictool.sources.kinds import LEADING_COLUMNS
from topictool.text.filler import why_no_subject
from topictool.text.negation import PREFIX
from topictool.topics.automatic_labels import listed_labels
from topictool.topics.lda import Lda
from topictool.topics.merging import ward_merges

MOST_TOPICS = 2000  # the work grows with their cube

_CELLS_AT_ONCE = 1 << 20
_NAMING_WORDS = 40


class Theme(NamedTuple):
    name: str
    topics: list[int]  # with alike ones side by side
    share: float


def find_themes(model: Lda, n_themes: int | None = None) -> list[Theme]:
    """From the largest down. Each lies within one of the themes of any smaller number."""
    if model.n_topics > MOST_TOPICS:
        raise InputError(f"Themes are found for up to {MOST_TOPICS:,} topics; train with fewer.")
    if n_themes is None:
        n_themes = round(1.2 * model.n_topics**0.5)
    elif whole("n_themes", n_themes) > model.n_topics:
        has = counted(model.n_topics, "topic")
        raise InputError(f"The model has {has}; give `n_themes` no more than that.")
    order = np.arange(model.n_topics)
    for merged in ward_merges(_distances(model), np.sqrt(model.sizes + 1)):
        order = order[np.argsort(merged[order], kind="stable")]
        if len(set(merged.tolist())) == n_themes:
            break
    groups = np.split(order, np.flatnonzero(np.diff(merged[order])) + 1)
    groups.sort(key=lambda topics: -model.sizes[topics].sum())
    return [
        Theme(name, topics.tolist(), float(model.shares[topics].sum()))
        for name, topics in zip(_names(model, groups), groups, strict=True)
    ]


def theme_table(model: Lda, themes: Sequence[Theme]) -> Table:
    """A row for each topic. People see each theme as a heading over its topics."""
    rows: list[Row] = []
    shown: list[Row] = []
    for name, topics, share in themes:
        by_size = sorted(topics, key=lambda topic: -model.sizes[topic])
        own = [(topic, model.labels[topic], float(model.shares[topic])) for topic in by_size]
        rows += [(topic, name, label, part, share) for topic, label, part in own]
        shown += [(name, None, None, share), *((None, *row) for row in own)]
    for_people = Table(["theme", "topic", "label", "share"], shown, bars=["share"])
    return Table(
        [*LEADING_COLUMNS["themes"], "share", "theme_share"], rows, forms={"table": for_people}
    )


def _distances(model: Lda) -> Floats:
    """Topics are near if they are like the same other topics, by the words that few topics use."""
    products = np.zeros((model.n_topics, model.n_topics))
    for rows in np.array_split(model.weights, model.weights.size // _CELLS_AT_ONCE + 1):
        spread = rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-30)
        entropies = -np.vecdot(spread, np.log(spread + 1e-12))
        telling = np.sqrt(rows) * (1 - entropies / np.log(max(model.n_topics, 3)))[:, None]
        products += telling.T @ telling
    cosines = _cosines(products)
    alike = _cosines(
        cosines - cosines.mean(axis=0) - cosines.mean(axis=1)[:, None] + cosines.mean()
    )
    np.fill_diagonal(alike, 0)
    np.fill_diagonal(alike := alike.clip(min=0), np.maximum(alike.max(axis=1), 1e-9))
    distances: Floats = (1 - _cosines(alike @ alike.T)).clip(min=0)
    return distances


def _cosines(products: Floats) -> Floats:
    lengths = np.sqrt(np.maximum(products.diagonal(), 1e-30))
    return np.asarray(products / np.outer(lengths, lengths))


def _names(model: Lda, groups: Sequence[Longs]) -> list[str]:
    """A theme of one topic has its label."""
    lone = [model.labels[topics[0]] for topics in groups if len(topics) == 1]
    totals, roots = model.weights.sum(axis=1), np.sqrt(model.weights.T, order="C")
    words = [_naming_words(model, roots[topics], totals) for topics in groups if len(topics) > 1]
    names = iter(listed_labels(words, lone))
    return [
        model.labels[topics[0]] if len(topics) == 1 else next(names) or f"theme of {min(topics)}"
        for topics in groups
    ]


def _naming_words(model: Lda, roots: Singles, totals: Singles) -> list[str]:
    """Those that the theme has more than others do, and that many of its topics share."""
    vocabulary, inside = model.vocabulary, np.vecdot(roots.T, roots.T)
    bursts = np.maximum(vocabulary.term_counts / np.maximum(vocabulary.document_counts, 1), 1)
    scores = (roots.sum(axis=0) * inside / np.maximum(totals, 1e-30)) ** 2 / np.sqrt(bursts)
    best = np.argpartition(-scores, min(_NAMING_WORDS, len(scores) - 1))[:_NAMING_WORDS]
    words = [vocabulary.words[word] for word in best[np.argsort(-scores[best])] if scores[word] > 0]
    return sorted(words, key=lambda word: word.startswith(PREFIX) or bool(why_no_subject(word)))
