"""What every trainer is given, and what it gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topictool.core.arrays import Bools, Floats, Longs, Singles
from topictool.core.errors import InputError, one_of, whole
from topictool.topics.covariates.prior import Covariates
from topictool.topics.meaning import Meaning
from topictool.topics.methods import METHODS, MOST_TOPICS, PRIOR_RANGE, UPDATES, WEIGHTINGS


class State(NamedTuple):
    """All that a trainer needs to go on from the end of a step exactly as if it had not stopped."""

    values: dict[str, Any]  # as JSON can hold them
    arrays: dict[str, NDArray[Any]]


class Pulls(NamedTuple):
    """Each document's own prior is alpha plus some tokens in a few topics. A row per document."""

    topics: NDArray[np.uint16]
    tokens: NDArray[np.uint8]

    def of(self, documents: slice | Bools | Longs) -> Pulls:
        return Pulls(self.topics[documents], self.tokens[documents])

    def added_to(self, doc_prior: Floats) -> Floats:
        """The priors in full, with a column for each topic."""
        priors = doc_prior + np.zeros((len(self.topics), 1))
        for topics, tokens in zip(self.topics.T, self.tokens.T, strict=True):
            priors[np.arange(len(priors)), topics] += tokens
        return priors


class OwnPriors(NamedTuple):
    pulls: Pulls  # for training; the rest is for new documents
    meaning: Meaning
    alpha_sum: float


@dataclass(frozen=True)
class Settings:
    n_topics: int = 1  # choose_k.py can choose it, once the corpus is read
    method: str = "gibbs"
    iterations: int | None = None  # by default, until converged
    alpha: float | None = None  # per topic
    beta: float | None = None  # per word
    fixed_priors: bool = False
    plain: bool = False
    embeddings: str | None = None  # the name or folder of a sentence encoder
    covariates: str | None = None  # a formula
    seed: int = 0
    updates: str | None = None  # variational: batch or online; by default as suits the corpus
    weighting: str | None = None  # LSA: log-entropy or tf-idf
    seed_words: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by topic name
    cluster: str | None = None  # the address of a Dask scheduler
    resumed: State | None = None
    own_priors: OwnPriors | None = None  # neighbours/ finds them, once the corpus is read
    profiles: Covariates | None = None  # likewise, from the formula

    def __post_init__(self) -> None:
        given = vars(self)
        given["n_topics"] = whole("n_topics", self.n_topics, 1, MOST_TOPICS)
        given["seed"] = whole("seed", self.seed, 0)
        if self.iterations is not None:
            given["iterations"] = whole("iterations", self.iterations)
        least, most = PRIOR_RANGE
        for name in ("alpha", "beta"):
            if given[name] is not None and not least <= given[name] <= most:
                raise InputError(f"`{name}` must be from {least:g} to {most:g}, not {given[name]}.")
        for name, allowed in {
            "method": METHODS,
            "updates": UPDATES,
            "weighting": WEIGHTINGS,
        }.items():
            one_of(name, given[name], allowed)
        for other, method in METHODS.items():
            for name in method.takes:
                if given[name] and name not in METHODS[self.method].takes:
                    raise InputError(
                        f"`{name}` does not apply to `method={self.method!r}`; "
                        f"leave it out, or give `method={other!r}`."
                    )
        if self.covariates and self.fixed_priors:
            raise InputError("`covariates` are learned into the priors; leave out `fixed_priors`.")
        if self.embeddings and self._plain_by:
            raise InputError(
                f"`{self._plain_by}` gives all documents one prior, and `embeddings` gives each"
                " its own; leave one out."
            )

    @property
    def pulls(self) -> Pulls | None:
        return self.own_priors.pulls if self.own_priors else None

    @property
    def wants_own_priors(self) -> bool:
        return "embeddings" in METHODS[self.method].takes and not self._plain_by

    @property
    def _plain_by(self) -> str | None:
        return next((name for name in ("plain", "alpha", "fixed_priors") if vars(self)[name]), None)


class Step(NamedTuple):
    """A sweep or a pass has ended, or a part of the next one."""

    number: int  # of whole sweeps or passes
    perplexity: float | None = None  # of the training tokens, when it was measured
    state: Callable[[], State] | None = None  # valid until the next step starts


class Fit(NamedTuple):
    weights: Singles  # a row per word and a column per topic, in any order; see Lda
    doc_prior: Floats
    word_prior: float
    iterations: int
    stop_reason: str
    curve: list[tuple[int, float]]  # the steps that have a perplexity
    slopes: Floats | None = None  # on the covariates


type OnStep = Callable[[Step], object]
