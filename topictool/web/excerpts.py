"""A document as a page quotes it, with its most telling words marked."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from topictool.core.arrays import Floats
from topictool.topics.lda import Lda

type Marks = Sequence[tuple[int, int]]

_SHOWN_CHARACTERS = 520
_SEARCHED_CHARACTERS, _MARKED_CHARACTERS = 4000, 100_000  # for the start, and for the whole
_MOST_MARKED, _FEWEST_MARKED = 0.12, 3  # of the words


def excerpt(name: str, share: float | None, text: str, marks: Marks) -> dict[str, Any]:
    """`start` is the stretch that has the most marks. Every second piece of it is marked."""
    first, last = _best_stretch(text, marks)
    pieces = in_pieces(text, marks, first, last)
    pieces[0] = "… " * (first > 0) + pieces[0]
    pieces[-1] += " …" * (last < len(text))
    return {"id": name, "share": share, "start": pieces, "cut": (first, last) != (0, len(text))}


def in_pieces(text: str, marks: Marks, first: int = 0, last: int | None = None) -> list[str]:
    edges, last = [first], len(text) if last is None else last
    for start, end in marks:
        if max(start, edges[-1]) < end <= last:  # the terms of an unspaced script overlap
            edges += [max(start, edges[-1]), end]
    return [text[left:right] for left, right in pairwise([*edges, last])]


def telling_words(model: Lda, topic: int, text: str, mixture: Floats, *, whole: bool) -> Marks:
    """Of the words that are likeliest to be in the topic here, the few that are most its own."""
    if model.analyzer.vectorizer:  # which cannot tell where its terms lie
        return []
    spans = model.analyzer.explain(text[: _MARKED_CHARACTERS if whole else _SEARCHED_CHARACTERS])
    positions = model.vocabulary.positions
    known = [(positions[span.term], span[:2]) for span in spans if span.term in positions]
    uses = Counter(word for word, _ in known)
    words = np.array(list(uses), np.int64)
    words = words[(model.word_probabilities(words) * mixture).argmax(axis=1) == topic]
    inside = model.weights[words, topic]
    own = inside / np.maximum(model.vocabulary.term_counts[words], 1)
    ranked = words[np.argsort(-inside * own**2, kind="stable")].tolist()
    room = max(_FEWEST_MARKED, _MOST_MARKED * len(spans))
    taken = accumulate((uses[word] for word in ranked), initial=0)
    chosen = {word for word, before in zip(ranked, taken, strict=False) if before < room}
    return [place for word, place in known if word in chosen]


def _best_stretch(text: str, marks: Marks) -> tuple[int, int]:
    if len(text) <= 1.2 * _SHOWN_CHARACTERS:
        return 0, len(text)
    starts = np.array([start for start, _ in marks] or [0])
    within = np.searchsorted(starts, starts + 0.8 * _SHOWN_CHARACTERS) - np.arange(len(starts))
    first = max(0, min(starts[within.argmax()] - 40, len(text) - _SHOWN_CHARACTERS))
    return _at_space(text, first), _at_space(text, first + _SHOWN_CHARACTERS)


def _at_space(text: str, position: int) -> int:
    """A place near the position that does not cut a word, in scripts that have spaces."""
    if not 0 < position < len(text):
        return 0 if position <= 0 else len(text)
    space = text.find(" ", position, position + 25)
    return int(position) if space < 0 else space
