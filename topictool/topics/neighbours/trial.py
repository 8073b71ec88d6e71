"""Giving every document its own prior, if a trial on the landmarks shows that this helps.

Two short runs are made on them, one with such priors and one plain, and some are held out to set
the strength of a new document's prior. docs/methods.md has the rules.
"""

import logging
import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np

from topictool.core.arrays import Singles
from topictool.core.machine import Workers
from topictool.corpus.bags import Bags
from topictool.corpus.corpus import Corpus
from topictool.topics.junk import empty_topics
from topictool.topics.lda import Lda
from topictool.topics.meaning import COSINE_SCALE, PROBE, Encoding, Meaning, softmax
from topictool.topics.neighbours.clusters import Clusters, find_clusters
from topictool.topics.neighbours.landmarks import Landmarks
from topictool.topics.neighbours.vectors import damped_counts, unit
from topictool.topics.pretrained import encode
from topictool.topics.seeds import anchors
from topictool.topics.settings import OwnPriors, Pulls, Settings

log = logging.getLogger(__name__)

_LEAST_CLUSTER = 2  # documents, on average
_PULL, _PULL_RANGE = 0.4, (8, 30)  # of the length of a mean document; in tokens
_PULLED_TOPICS = 3
_TRIAL_SWEEPS, _TRIAL_WORK = (60, 300), 5_000_000  # the least and the most; tokens times sweeps
_PRICE_OF_PERPLEXITY = 2  # in modularity, for each unit of its logarithm
_LEAST_GAIN = 0.03
_REGRESSION_STEPS, _REGRESSION_SHARPNESS = 20, 15
_CELLS_AT_ONCE = 1 << 20

_ALPHA_SUMS = (0.125, 0.25, 0.5, 1, 2, 4, 8)
_STRENGTHS = (0.5, 1, 2, 4, 8, 16)
_SHARPNESSES = (2, 3, 4.5, 7, 10, 15, 22)
# Half a document has no text to encode, so these two are not learned.
_ENCODER_SHARPNESS, _ENCODER_STRENGTH = 30, 3


def with_own_priors(
    corpus: Corpus,
    settings: Settings,
    landmarks: Landmarks | None,
    workers: Workers,
    *,
    fills_every_topic: bool,
) -> tuple[Settings, str]:
    """The settings as they were, if plain LDA suits the corpus as well; and a sentence on that.

    With `fills_every_topic`, it does not suit if it leaves one empty.
    """
    if settings.n_topics == 1:
        return _left_plain(settings, "there is one topic")
    if not landmarks or len(landmarks) < _LEAST_CLUSTER * settings.n_topics:
        return _left_plain(settings, "there are too few of them for neighbours to help")
    trial = _Trial(corpus, settings, landmarks, workers)
    plain = trial.run(None)
    mixtures = plain.place(landmarks.bags, workers)
    clusters = find_clusters(landmarks, mixtures, anchors(corpus, settings))
    if clusters is None:
        return _left_plain(settings, "too few of them differ")
    meaning = _meaning(landmarks, clusters.chances, settings.embeddings, workers)
    strength = float(np.clip(_PULL * corpus.n_tokens / corpus.n_documents, *_PULL_RANGE))
    pulls = _pulls(strength * clusters.chances)
    guided = trial.run(OwnPriors(pulls.of(~landmarks.is_held_out), meaning, 1))
    guided = trial.with_best_prior(guided)
    gain = landmarks.togetherness(clusters.chances.argmax(axis=1))
    gain -= landmarks.togetherness(mixtures.argmax(axis=1))
    loss = trial.log_perplexity(guided) - trial.log_perplexity(trial.with_best_prior(plain))
    assert guided.meaning
    log.debug(
        "On trial, own priors gain %.3f in modularity and lose %.3f nats a token.", gain, loss
    )
    are_needed = settings.embeddings or (fills_every_topic and empty_topics(plain).any())
    if not are_needed and gain - _PRICE_OF_PERPLEXITY * loss < _LEAST_GAIN:
        return _left_plain(settings, "on trial that keeps like documents together well enough")
    meaning = replace(meaning, sharpness=guided.meaning.sharpness, strength=guided.meaning.strength)
    everyone = _all_pulls(corpus, landmarks, clusters, strength, workers)
    everyone.topics[landmarks.numbers], everyone.tokens[landmarks.numbers] = pulls
    own_priors = OwnPriors(everyone, meaning, float(guided.doc_prior.sum()))
    outcome = f"Each document has its own prior, by vectors from {meaning.source}."
    return replace(settings, own_priors=own_priors), outcome


def _left_plain(settings: Settings, reason: str) -> tuple[Settings, str]:
    return settings, f"All documents have one prior, as {reason}."


class _Trial:
    def __init__(
        self, corpus: Corpus, settings: Settings, landmarks: Landmarks, workers: Workers
    ) -> None:
        self._training = corpus.of_bags(landmarks.bags.documents_where(~landmarks.is_held_out))
        held_out = landmarks.bags.documents_where(landmarks.is_held_out)
        is_known = self._training.vocabulary.term_counts[held_out.words] > 0
        self._held_out = held_out.tokens_where(is_known)
        self._ordered, self._workers = corpus.is_ordered, workers
        self._sweeps = int(np.clip(_TRIAL_WORK // self._training.n_tokens, *_TRIAL_SWEEPS))
        self._settings = Settings(
            settings.n_topics, iterations=self._sweeps, seed_words=settings.seed_words
        )

    def run(self, own_priors: OwnPriors | None) -> Lda:
        settings = replace(self._settings, own_priors=own_priors)
        if own_priors:
            settings = replace(settings, iterations=max(40, self._sweeps // 3))
        return Lda.train(self._training, settings, self._workers, lambda step: None)

    def log_perplexity(self, model: Lda) -> float:
        heldout = model.heldout(self._held_out, self._workers, ordered=self._ordered)
        return math.log(heldout.perplexity or 1)

    def with_best_prior(self, model: Lda) -> Lda:
        """That under which half of a held-out document best predicts the other half.

        The likelihood of whole documents would ask for a far stronger one, since their words would
        count twice.
        """

        def varied(alpha_sum: float, strength: float = 0, sharpness: float = 0) -> Lda:
            meaning = model.meaning and replace(
                model.meaning, strength=strength, sharpness=sharpness
            )
            doc_prior = model.doc_prior * (alpha_sum / model.doc_prior.sum())
            return replace(model, doc_prior=doc_prior, meaning=meaning)

        grid = (_ALPHA_SUMS, _STRENGTHS, _SHARPNESSES) if model.meaning else (_ALPHA_SUMS,)
        return varied(*_descend(lambda *values: self.log_perplexity(varied(*values)), grid))


def _descend(cost: Callable[..., float], grid: tuple[tuple[float, ...], ...]) -> list[float]:
    """From the middle of the grid, step along one axis at a time for as long as the cost falls."""

    def values(point: tuple[int, ...]) -> list[float]:
        return [axis[index] for axis, index in zip(grid, point, strict=True)]

    cost_at = cache(lambda point: cost(*values(point)))
    here, before = tuple((len(axis) - 1) // 2 for axis in grid), None
    while here != before:
        before = here
        for axis, step in product(range(len(grid)), (-1, 1)):
            there = (*here[:axis], here[axis] + step, *here[axis + 1 :])
            if 0 <= there[axis] < len(grid[axis]) and cost_at(there) < cost_at(here):
                here = there
    return values(here)


def _meaning(
    landmarks: Landmarks, chances: Singles, encoder: str | None, workers: Workers
) -> Meaning:
    """Its sharpness and strength are yet to be set."""
    source, words, documents, _, encoded = landmarks.vectors
    used = ~landmarks.is_held_out
    centres = _telling_centres(unit(documents[used, : words.shape[1]]), chances[used])
    parts = np.array_split(words, len(words) * len(centres) // _CELLS_AT_ONCE + 1)
    cosines = [np.rint(COSINE_SCALE * unit(part) @ centres.T).astype(np.int8) for part in parts]
    encoding = None
    if encoder and encoded is not None:
        mean, (probe,) = encoded.mean(axis=0), encode(encoder, [PROBE], workers)
        scaled = _ENCODER_SHARPNESS * _telling_centres(unit(encoded - mean), chances).T
        encoding = Encoding(encoder, np.vstack([scaled, -mean @ scaled]), probe, _ENCODER_STRENGTH)
    return Meaning(source, np.concatenate(cosines), np.linalg.norm(words, axis=1), 0, 0, encoding)


def _telling_centres(vectors: Singles, chances: Singles) -> Singles:
    """The clusters' centres, moved by softmax regression towards telling them apart."""
    centres, sizes = unit(chances.T @ vectors), np.maximum(chances.sum(axis=0), 1)[:, None]
    for _ in range(_REGRESSION_STEPS):
        errors = chances - softmax(_REGRESSION_SHARPNESS * vectors @ centres.T)
        centres = unit(centres + errors.T @ vectors / sizes)
    return centres


def _pulls(tokens: Singles) -> Pulls:
    """The largest of each row, in whole tokens."""
    count = min(_PULLED_TOPICS, tokens.shape[1])
    topics = np.argpartition(tokens, -count)[:, -count:]
    largest = np.take_along_axis(tokens, topics, axis=1)
    return Pulls(topics.astype(np.uint16), np.rint(largest).astype(np.uint8))


def _all_pulls(
    corpus: Corpus, landmarks: Landmarks, clusters: Clusters, strength: float, workers: Workers
) -> Pulls:
    def pulls_of(bags: Bags) -> Pulls:
        counts = damped_counts(bags, len(corpus.vocabulary))
        return _pulls(strength * clusters.chances_of(counts, landmarks.vectors.words))

    step = _CELLS_AT_ONCE // max(clusters.centres.shape)
    pieces = (
        bags.between(first, first + step)
        for bags in corpus.bags()
        for first in range(0, len(bags), step)
    )
    return Pulls(*map(np.concatenate, zip(*workers.map(pulls_of, pieces), strict=True)))
