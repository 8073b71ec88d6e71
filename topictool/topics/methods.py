"""The ways to learn topics. The command line lists them, so this module imports nothing heavy."""

from importlib import import_module
from typing import Any, NamedTuple

MOST_TOPICS = 10_000
PRIOR_RANGE = (1e-6, 1e6)  # beyond it, products of weights leave the range of float32
UPDATES = ("batch", "online")
WEIGHTINGS = ("log-entropy", "tf-idf")


class Method(NamedTuple):
    title: str
    kind: str  # of model
    takes: tuple[str, ...]  # of the settings that only some methods have
    trainer: str = ""  # for a kind that has several, as module:function
    step: str = "pass"  # what one iteration is called
    steps: str = "passes"

    def load(self) -> Any:
        module, function = self.trainer.split(":")
        return getattr(import_module(f"topictool.topics.{module}"), function)


_PRIORS = ("alpha", "beta", "fixed_priors", "seed_words")
_LDA = (*_PRIORS, "embeddings", "covariates")

METHODS = {
    "gibbs": Method(
        "LDA by collapsed Gibbs sampling", "lda", _LDA, "gibbs.training:fit", "sweep", "sweeps"
    ),
    "variational": Method(
        "LDA by variational inference",
        "lda",
        (*_LDA, "updates", "cluster"),
        "variational.training:fit",
    ),
    "plsa": Method(
        "pLSA by expectation maximisation", "lda", _PRIORS, "variational.training:fit_plsa"
    ),
    "lsa": Method("LSA by truncated SVD: coordinates, not probabilities", "lsa", ("weighting",)),
}
