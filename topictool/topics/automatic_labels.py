"""Choosing a label for each topic that has no name. docs/training.md has the rules."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats
from topictool.corpus.corpus import Corpus
from topictool.text.filler import FILLER, MARKUP, why_no_subject
from topictool.text.forms import singular
from topictool.text.languages import UNSPACED_LETTER as _UNSPACED
from topictool.text.negation import PREFIX
from topictool.text.phrases import JOINER
from topictool.topics.junk import junk_kinds, marked
from topictool.topics.model import Model, top_words
from topictool.topics.runs import Run, frequent_runs, sample_of, template_shares

_TOP_WORDS = 60  # of which a label is made
_LISTED_WORDS = 3
_STEM_LETTERS = 6
_PARTICLES = ("up", "in", "on", "out", "off")  # `auto top up` leaves the run `auto top`

# The parts of a score were chosen by reading labels of the corpora in docs/speed.md.
_FREQUENCY_POWER = 0.4  # and the rest is for the topic's words that a candidate covers
_OWN_POWER = 0.75  # of the share of a word that a topic has
_FOR_LENGTH = {1: 1.0, 2: 2.8, 3: 2.4}
_FOR_FILLER, _FOR_ONLY_FILLER, _FOR_DENIAL = 0.35, 0.001, 0.5

type _Stems = frozenset[str]


class _Candidate(NamedTuple):
    score: float
    topic: int
    label: str


class _Topics:
    """Each topic's heaviest terms, and how well a phrase of them stands for it."""

    def __init__(self, model: Model) -> None:
        self._vocabulary, self._weights = model.vocabulary, model.weights
        is_positive = model.weights > 0
        self._sizes = np.maximum(model.weights.sum(0, np.float64, where=is_positive), 1e-30)
        ranked = top_words(model.weights, _TOP_WORDS)
        weights = np.take_along_axis(model.weights.T, ranked, axis=1).clip(min=0)
        own = weights / np.maximum(model.weights.sum(1, where=is_positive)[ranked], 1e-30)
        # A word gains little from the few documents that repeat it.
        counts = model.vocabulary.term_counts, np.maximum(model.vocabulary.document_counts, 1)
        saliences = weights * own**_OWN_POWER / np.sqrt(np.maximum(np.divide(*counts), 1)[ranked])
        self.saliences = [
            dict(zip(terms[kept].tolist(), values[kept].tolist(), strict=True))
            for terms, values, kept in zip(
                ranked, saliences, weights > model.LEAST_WEIGHT, strict=True
            )
        ]
        self.having = defaultdict[int, set[int]](set)
        for topic, terms in enumerate(self.saliences):
            for term in terms:
                self.having[term].add(topic)

    def candidates(self, run: Run) -> Iterator[_Candidate]:
        """The run as a label for each topic that has all its terms."""
        if not (topics := set.intersection(*(self.having[term] for term in run.terms))):
            return
        shares, worth, label = self._shares_of(run.terms), _worth(run), _written(run.words)
        words = [(term, part) for term in run.terms for part in self._parts_of(term)]
        for topic in topics:
            saliences = self.saliences[topic]
            each = [saliences[term] + saliences.get(part, 0) for term, part in words]
            coverage = sum(map(math.sqrt, each)) ** 2  # highest if no word is weak
            frequency = run.documents * shares[topic]
            score = worth * coverage ** (1 - _FREQUENCY_POWER) * frequency**_FREQUENCY_POWER
            # A label should have a leading word, and one word alone must be the topic's own.
            score *= math.sqrt(max(each) / max(saliences.values()))
            score *= math.sqrt(shares[topic]) if len(words) == 1 else 1
            yield _Candidate(float(score), topic, label)

    def _parts_of(self, term: int) -> list[int]:
        """The position of each word of a term such as `hard_drive`. It is -1 for a plain word."""
        parts = self._vocabulary.words[term].removeprefix(PREFIX).split(JOINER)
        return self._vocabulary.find(parts).tolist() if len(parts) > 1 else [-1]

    def _shares_of(self, terms: list[int]) -> Floats:
        """P(topic | terms), given that they come from one topic."""
        shares: Floats = self._sizes * (self._weights[terms].clip(min=0) / self._sizes).prod(axis=0)
        return shares / float(shares.sum())


def with_automatic_labels[Kind: Model](model: Kind, corpus: Corpus | None = None) -> Kind:
    """Give each unnamed topic a label that no other has, and that says if the topic is junk.

    It is a phrase of the corpus, or else, if that has no order of words, a list of a few.
    """
    topics, sample = _Topics(model), sample_of(corpus, model.n_topics) if corpus else None
    kinds = junk_kinds(model, template_shares(sample) if sample else None)
    labels = list(model.labels)
    taken = {_stems(name) for name in labels if name}
    runs = _with_terms(frequent_runs(sample, list(topics.having)), topics, model) if sample else []
    candidates = [candidate for run in runs for candidate in topics.candidates(run)]
    for _, topic, label in sorted(candidates, key=lambda each: (-each.score, each)):
        if not (labels[topic] or kinds[topic]) and (stems := _stems(label)) not in taken:
            labels[topic] = label
            taken.add(stems)
    for topic in [topic for topic, label in enumerate(labels) if not label]:
        saliences = topics.saliences[topic]
        ranked = sorted(saliences, key=saliences.__getitem__, reverse=True)
        words = [model.vocabulary.words[term] for term in ranked]
        if not kinds[topic]:  # junk is best shown by its filler
            words.sort(key=lambda word: bool(why_no_subject(word)))
        label = _listed(words, taken) or f"topic {topic}"
        labels[topic] = marked(label, kinds[topic])
        taken.add(_stems(label))
    return replace(model, labels=tuple(labels))


def listed_labels(rankings: Iterable[Sequence[str]], others: Iterable[str]) -> Iterator[str | None]:
    """For each ranking of terms, a list of its first few that is like no other label."""
    taken = set(map(_stems, others))
    for terms in rankings:
        yield (label := _listed(terms, taken))
        taken.add(_stems(label or ""))


def _with_terms(runs: Iterable[Run], topics: _Topics, model: Model) -> list[Run]:
    """The runs, each in its commonest spelling, and the top terms as runs of their own."""
    merged: dict[tuple[int, ...], Run] = {}
    for run in sorted(runs, key=lambda run: (-run.documents, run.words)):
        if (usual := merged.setdefault(tuple(run.terms), run)) is not run:
            merged[tuple(run.terms)] = usual._replace(documents=usual.documents + run.documents)
    for term in topics.having:
        documents = float(model.vocabulary.document_counts[term])
        merged.setdefault((term,), Run((model.vocabulary.words[term],), [term], documents, 1))
    return list(merged.values())


def _worth(run: Run) -> float:
    """How much it reads like a name, whatever its topic."""
    words = [word for term in run.words for word in term.removeprefix(PREFIX).split(JOINER)]
    if len({word[:_STEM_LETTERS] for word in map(singular, words)}) < len(words):
        return 0
    worth = _FOR_LENGTH.get(len(words), 1) * min(1, 2 * run.alone)
    reasons = list(map(why_no_subject, words))
    n_filler = reasons.count(FILLER) + reasons.count(MARKUP)  # a letter is fine in `vitamin d`
    worth *= _FOR_ONLY_FILLER if all(reasons) else _FOR_FILLER**n_filler
    return worth * _FOR_DENIAL if run.words[0].startswith(PREFIX) else worth


def _listed(terms: Iterable[str], taken: set[_Stems]) -> str | None:
    """A few words that do not repeat each other, and that no other label has together."""
    chosen: list[str] = []
    for term in terms:
        word, earlier = _written([term]), _stems(" ".join(chosen))
        if earlier.isdisjoint(_stems(word)):
            chosen.append(word)
            if len(chosen) >= _LISTED_WORDS and earlier | _stems(word) not in taken:
                break
    label = ", ".join(chosen)
    return None if _stems(label) in taken else label


def _written(terms: Sequence[str]) -> str:
    """As in a text: a denial comes once, and some scripts have no spaces."""
    first, *others = terms
    phrase = " ".join([first, *(term.removeprefix(PREFIX) for term in others)])
    spaced = " ".join(phrase.replace(JOINER, " ").split()) or phrase
    return spaced if spaced.isascii() else re.sub(f"(?<={_UNSPACED}) (?={_UNSPACED})", "", spaced)


def _stems(label: str) -> _Stems:
    """What is left of a label if the order and the endings of its words are ignored."""
    words = re.findall(rf"{_UNSPACED}|(?:(?!{_UNSPACED})[^\s,-])+", label.casefold())
    bare = (singular(word) for word in words if word not in _PARTICLES)
    return frozenset(word[:_STEM_LETTERS] if word.isalpha() else word for word in bare)
