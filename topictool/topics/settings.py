"""What every trainer is given, and what it gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from numpy.typing import NDArray

from topictool.core.arrays import Floats, Singles
from topictool.core.errors import InputError, listed
from topictool.core.machine import Workers
from topictool.corpus.corpus import Corpus
from topictool.topics.methods import METHODS, MOST_TOPICS, PRIOR_RANGE
from topictool.topics.weighting import WEIGHTINGS, Weighting


class State(NamedTuple):
    """All that a trainer needs to go on from the end of a step exactly as if it had not stopped."""

    values: dict[str, Any]  # as JSON can hold them
    arrays: dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Settings:
    n_topics: int = 1  # selection.py can choose it, once the corpus is read
    method: str = "gibbs"
    iterations: int | None = None  # by default, until converged
    alpha: float | None = None  # per topic
    beta: float | None = None  # per word
    fixed_priors: bool = False
    seed: int = 0
    updates: str | None = None  # variational: batch or online; by default as suits the corpus
    weighting: str | None = None  # LSA: log-entropy or tf-idf
    seed_words: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by topic name
    cluster: str | None = None  # the address of a Dask scheduler
    resumed: State | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.n_topics <= MOST_TOPICS:
            raise InputError(f"The number of topics must be from 1 to {MOST_TOPICS:,}.")
        if self.iterations is not None and self.iterations < 1:
            raise InputError("The number of iterations must be at least 1.")
        least, most = PRIOR_RANGE
        for name, prior in (("alpha", self.alpha), ("beta", self.beta)):
            if prior is not None and not least <= prior <= most:
                raise InputError(f"{name} must be from {least:g} to {most:g}, not {prior:g}.")
        self._check_choices()

    def _check_choices(self) -> None:
        choices = {"method": METHODS, "updates": ("batch", "online"), "weighting": WEIGHTINGS}
        for name, allowed in choices.items():
            if (given := getattr(self, name)) not in (None, *allowed):
                raise InputError(f"There is no {name} '{given}'; choose from {listed(allowed)}.")
        for other, method in METHODS.items():
            for name in method.takes:
                if getattr(self, name) and name not in METHODS[self.method].takes:
                    raise InputError(
                        f"--{name.replace('_', '-')} does not apply to --method {self.method}; "
                        f"leave it out, or give --method {other}."
                    )


class Step(NamedTuple):
    """A sweep or a pass has ended, or a part of the next one."""

    number: int  # of whole sweeps or passes
    perplexity: float | None = None  # of the training tokens, when it was measured
    state: Callable[[], State] | None = None  # valid until the next step starts


class Fit(NamedTuple):
    weights: Singles  # a row per word and a column per topic, in any order; see TopicModel
    doc_prior: Floats
    word_prior: float
    iterations: int
    stop_reason: str
    curve: list[tuple[int, float]]  # the steps that have a perplexity
    sizes: Floats | None = None  # unless they are the sums of the weights
    weighting: Weighting | None = None


type OnStep = Callable[[Step], object]
type Trainer = Callable[[Corpus, Settings, Workers, OnStep], Fit]
