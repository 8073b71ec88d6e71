"""Topic models and Bayesian networks. Each name here is loaded when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from topictool import bn as bn
    from topictool import hmm as hmm
    from topictool.api.corpora import examples as examples
    from topictool.api.corpora import ingest as ingest
    from topictool.api.corpora import tokenize as tokenize
    from topictool.api.estimator import TopicEstimator as TopicEstimator
    from topictool.api.model import TopicModel as TopicModel
    from topictool.api.model import edit as edit
    from topictool.api.model import generate as generate
    from topictool.api.model import load as load
    from topictool.api.training import train as train
    from topictool.bn import Answer as Answer
    from topictool.bn import query as query
    from topictool.bn import read_network as read_network
    from topictool.core.errors import InputError as InputError
    from topictool.core.table import Table as Table
    from topictool.corpus.corpus import Corpus as Corpus
    from topictool.corpus.vectorizer import Vectorizer as Vectorizer
    from topictool.sources.document import Reading as Reading
    from topictool.text.options import TermChoices as TermChoices

_NAMES = {
    "api.corpora": ["examples", "ingest", "tokenize"],
    "api.estimator": ["TopicEstimator"],
    "api.model": ["TopicModel", "edit", "generate", "load"],
    "api.training": ["train"],
    "bn": ["Answer", "query", "read_network"],
    "core.errors": ["InputError"],
    "core.table": ["Table"],
    "corpus.corpus": ["Corpus"],
    "corpus.vectorizer": ["Vectorizer"],
    "sources.document": ["Reading"],
    "text.options": ["TermChoices"],
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = sorted(_HOMES)

if not TYPE_CHECKING:  # so that type checkers still catch a misspelt name

    def __getattr__(name: str) -> object:
        if name in ("bn", "hmm"):
            return import_module(f"{__name__}.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "bn", "hmm"]
