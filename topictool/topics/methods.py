"""The ways to learn topics. Each module has a `fit` that is a Trainer, loaded only when chosen."""

from typing import NamedTuple

MOST_TOPICS = 10_000
PRIOR_RANGE = (1e-6, 1e6)  # beyond it, products of weights leave the range of float32


class Method(NamedTuple):
    module: str
    title: str
    step: str  # what one iteration is called
    steps: str
    takes: tuple[str, ...]  # of the settings that only some methods have


_LDA = ("alpha", "beta", "fixed_priors", "seed_words")

METHODS = {
    "gibbs": Method(
        "topictool.topics.gibbs.training",
        "LDA by collapsed Gibbs sampling",
        "sweep",
        "sweeps",
        _LDA,
    ),
    "variational": Method(
        "topictool.topics.variational.training",
        "LDA by variational inference",
        "pass",
        "passes",
        (*_LDA, "updates", "cluster"),
    ),
    "plsa": Method(
        "topictool.topics.variational.training:fit_plsa",
        "pLSA by expectation maximisation",
        "pass",
        "passes",
        _LDA,
    ),
    "lsa": Method(
        "topictool.topics.lsa",
        "LSA by truncated SVD: coordinates, not probabilities",
        "pass",
        "passes",
        ("weighting",),
    ),
}
