"""Topic models and Bayesian networks. Each name here is loaded when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from topictool.api import load, train
    from topictool.bn import Answer, query, read_network
    from topictool.core.errors import InputError
    from topictool.estimator import TopicEstimator
    from topictool.sources.document import Reading
    from topictool.text.options import TermChoices
    from topictool.topics.model import TopicModel

__all__ = [
    "Answer",
    "InputError",
    "Reading",
    "TermChoices",
    "TopicEstimator",
    "TopicModel",
    "load",
    "query",
    "read_network",
    "train",
]

_HOMES = {
    "Answer": "bn",
    "InputError": "core.errors",
    "Reading": "sources.document",
    "TermChoices": "text.options",
    "TopicEstimator": "estimator",
    "TopicModel": "topics.model",
    "load": "api",
    "query": "bn",
    "read_network": "bn",
    "train": "api",
}

if not TYPE_CHECKING:  # so that type checkers still catch a misspelt name

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
