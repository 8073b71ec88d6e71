"""The ways to learn topics. Each module has a `fit` that is a Trainer, loaded only when chosen."""

from typing import NamedTuple


class Method(NamedTuple):
    module: str
    title: str
    step: str  # what one iteration is called
    steps: str


METHODS = {
    "gibbs": Method(
        "topictool.topics.gibbs.training", "LDA by collapsed Gibbs sampling", "sweep", "sweeps"
    ),
}
