"""Giving a retrained model the topic numbers and labels of an earlier one."""

import logging
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from topictool.core.arrays import Singles
from topictool.core.errors import counted, listed
from topictool.topics.lda import Lda

log = logging.getLogger(__name__)

_LEAST_LIKENESS = 0.55
_NEAR_THE_BEST = 0.9  # of the likeness that either topic has to any other
_MOST_NAMED = 100


def aligned(model: Lda, old: Lda) -> Lda:
    """The model renumbered and relabelled after `old`. Logs what matches and what does not."""
    alike = model.likeness(old)
    partners = _partners(model, old, alike)
    order = _order(partners, model.n_topics)
    labels = _labels(model, old, partners)
    result = replace(model, labels=tuple(labels), marks=old.marks).of_topics(order)
    matches = {
        number: (partners[topic], float(alike[topic, partners[topic]]))
        for number, topic in enumerate(order)
        if topic in partners
    }
    _log_matches(result, old, matches)
    return result


def _partners(model: Lda, old: Lda, alike: Singles) -> dict[int, int]:
    """The old topic of each new one that has any: by a seeded name, or else the most alike first.

    The pairing with the greatest total would not do: it forces a label on every leftover topic.
    """
    named = [name for name in model.seed_words if name in old.labels]
    partners = {model.labels.index(name): old.labels.index(name) for name in named}
    taken = set(partners.values())
    for_new, for_old = (_NEAR_THE_BEST * alike.max(axis=axis, keepdims=True) for axis in (1, 0))
    pairs = np.argwhere((alike >= _LEAST_LIKENESS) & (alike >= for_new) & (alike >= for_old))
    for topic, partner in pairs[np.argsort(-alike[*pairs.T], kind="stable")].tolist():
        if topic not in partners and partner not in taken:
            partners[topic] = partner
            taken.add(partner)
    return partners


def _order(partners: dict[int, int], n_topics: int) -> list[int]:
    """The topic that gets each number. Those with no claim to one fill the gaps, largest first."""
    claims = {number: topic for topic, number in partners.items() if number < n_topics}
    others = iter(sorted(set(range(n_topics)) - set(claims.values())))
    return [claims[number] if number in claims else next(others) for number in range(n_topics)]


def _labels(model: Lda, old: Lda, partners: dict[int, int]) -> list[str]:
    """A seeded name comes before an old label. An old label goes only to a topic that matches."""
    labels, used = list(model.labels), {*old.labels, *model.seed_words}
    for topic, label in enumerate(model.labels):
        if label in model.seed_words:
            continue
        if topic in partners:
            labels[topic] = old.labels[partners[topic]]
            continue
        while labels[topic] in used:
            labels[topic] += " (new)"
        used.add(labels[topic])
    return labels


def _log_matches(model: Lda, old: Lda, matches: dict[int, tuple[int, float]]) -> None:
    """`matches` has the old number and the likeness of each topic that matches."""
    found = [
        f"{number} ({model.labels[number]}; {'' if was == number else f'was {was}; '}{alike:.2f})"
        for number, (was, alike) in matches.items()
    ]
    summary = f"{len(found):,} of {counted(model.n_topics, 'topic')} match the old model's"
    log.info("%s%s.", summary, f", with likeness: {listed(found, _MOST_NAMED)}" if found else "")
    if new := set(range(model.n_topics)) - set(matches):
        log.info("New topics that match no old one: %s.", _named(model, new))
    if gone := set(range(old.n_topics)) - {was for was, _ in matches.values()}:
        log.info("Old topics that match no new one: %s.", _named(old, gone))


def _named(model: Lda, topics: Iterable[int]) -> str:
    return listed((f"{topic} ({model.labels[topic]})" for topic in sorted(topics)), _MOST_NAMED)
