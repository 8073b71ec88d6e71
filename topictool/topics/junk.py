"""Telling the topics that have no subject. docs/judging.md has the rules."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from topictool.core.arrays import Bools, Floats
from topictool.text.filler import FILLER, LETTERS, MARKUP, why_no_subject
from topictool.topics.coherence import TOP_WORDS
from topictool.topics.model import Model, top_words

TEMPLATE = "template"
KINDS = {
    "empty": "it has almost no words, so fewer topics may do",
    LETTERS: "its words are mostly lone letters and codes",
    MARKUP: "its words are what headers or markup left behind",
    FILLER: "its words are mostly filler, which names no subject",
    TEMPLATE: "its words come from text that many documents repeat",
    "narrow": "its words come from only a few documents",
    "background": "it looks like the corpus as a whole, not like a subject",
}
ALIKE = 0.7  # the likeness from which two sets of words say the same

_MARK = re.compile(rf" \(junk: ({'|'.join(KINDS)})\)$")
_LEAST_OF_EVEN_SHARE = 0.02
_FEW_DOCUMENTS = 20
_MUCH_OF_THE_CORPUS = 0.15
_MOST_WORDS, _MOST_WEIGHT = 0.7, 0.6  # of the top words
_MANY_MARKUP_WORDS = 3
_LEAST_ODDS_RATIO = 3
_NEARLY_EVEN, _WORDS_TO_JUDGE_EVENNESS = 0.95, 200


def junk_kinds(model: Model, repeated: Floats | None = None) -> list[str | None]:
    """Which of KINDS each topic is, if any.

    Only the corpus can show a template: `repeated` has the share of each word's uses that are in
    repeated text. Without it, the label that training gave is believed.
    """
    ranked = top_words(model.weights, TOP_WORDS)
    low, reach = np.quantile(model.vocabulary.document_counts[ranked], [0.25, 0.5], axis=1)
    usual, corpus = float(np.median(reach)), model.training.documents
    is_empty = empty_topics(model)
    is_narrow = reach <= min(_FEW_DOCUMENTS, usual / 10)
    is_background = low >= max(_MUCH_OF_THE_CORPUS * corpus, 4 * usual)
    own = model.word_lists(TOP_WORDS, distinctive=True)["words"]
    is_background |= _is_even(model)
    for topic in np.flatnonzero(model.likeness_to_the_rest() >= ALIKE).tolist():
        is_background[topic] |= not _stands_out(model, topic, own[topic])
    kinds: list[str | None] = []
    for topic, (label, top) in enumerate(zip(model.labels, ranked, strict=True)):
        top = top[model.weights[top, topic] > model.LEAST_WEIGHT]
        weights = model.weights[top, topic]
        wording = _wording(model.vocabulary.at(top).words, weights.tolist())
        if wording == FILLER and 2 * sum(not why_no_subject(w) for w in own[topic]) > TOP_WORDS:
            wording = None  # a subject that is talked about in common words
        is_template = label.endswith(f"(junk: {TEMPLATE})")
        if repeated is not None:
            is_template = bool(weights @ repeated[top] > _MOST_WEIGHT * weights.sum())
        found = {
            "empty": is_empty[topic],
            wording: bool(wording),
            TEMPLATE: is_template,
            "narrow": is_narrow[topic],
            "background": is_background[topic],
        }
        kinds.append(next((kind for kind, applies in found.items() if applies), None))
    return kinds


def empty_topics(model: Model) -> Bools:
    return model.shares < _LEAST_OF_EVEN_SHARE / model.n_topics


def marked(label: str, kind: str | None) -> str:
    """The label, saying once that its topic is junk of this kind."""
    return f"{_MARK.sub('', label)} (junk: {kind})" if kind else label


def ranks_with_junk_last(scores: Floats, kinds: Sequence[str | None]) -> list[int]:
    """From 1 for the highest score. Junk scores well, since its words always come together."""
    ranks: list[int] = (np.lexsort((-scores, np.array(kinds, np.bool_))).argsort() + 1).tolist()
    return ranks


def _wording(words: Sequence[str], weights: Sequence[float]) -> str | None:
    """The commonest reason why the words name no subject, if most of them do not."""
    reasons = list(map(why_no_subject, words))
    counts = Counter(filter(None, reasons))
    if counts[MARKUP] >= _MANY_MARKUP_WORDS and 2 * counts.total() >= len(words):
        return MARKUP
    if not any(reasons[:2]):  # as in `transfer pending long take`
        return None
    weight = sum(weight for weight, reason in zip(weights, reasons, strict=True) if reason)
    # A few symbols, such as those of a made-up corpus, are not debris.
    if counts.total() >= _MOST_WORDS * TOP_WORDS and weight >= _MOST_WEIGHT * sum(weights):
        return counts.most_common(1)[0][0]
    return None


def _stands_out(model: Model, topic: int, words: Sequence[str]) -> bool:
    """Whether it has far more of these words than its size explains.

    Over a small vocabulary, sound topics are all much alike in their common words.
    """
    rows, share = model.weights[model.vocabulary.find(words)], model.shares[topic]
    own = np.median(rows[:, topic] / rows.sum(axis=1)) if words else 0
    return bool(own * (1 - share) > _LEAST_ODDS_RATIO * share * (1 - own))


def _is_even(model: Model) -> Bools:
    """Whether a topic is like one that gives every word the same weight."""
    n_words = len(model.vocabulary)
    if n_words < _WORDS_TO_JUDGE_EVENNESS or model.n_topics == 1:
        return np.zeros(model.n_topics, np.bool_)
    parts = np.array_split(np.arange(n_words), model.weights.size // (1 << 20) + 1)
    totals = np.sum([model.unit_rows(words).sum(axis=0) for words in parts], axis=0)
    is_even: Bools = totals >= _NEARLY_EVEN * n_words**0.5
    return is_even
