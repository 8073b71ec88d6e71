"""Bayesian networks. Each `topictool bn` command is a call here, loaded when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from topictool.bn.approximate.sampling import sample as sample
    from topictool.bn.decisions.diagnosis import diagnose as diagnose
    from topictool.bn.decisions.troubleshooting import troubleshoot as troubleshoot
    from topictool.bn.drawing import draw as draw
    from topictool.bn.formats import convert as convert
    from topictool.bn.formats import read_network as read_network
    from topictool.bn.inference import Answer as Answer
    from topictool.bn.inference import explain as explain
    from topictool.bn.inference import probability as probability
    from topictool.bn.inference import query as query
    from topictool.bn.learning.fitting import fit as fit
    from topictool.bn.learning.learn import learn as learn
    from topictool.bn.model import Network as Network
    from topictool.bn.prediction import evaluate as evaluate
    from topictool.bn.prediction import predict as predict
    from topictool.bn.structure import independent as independent
    from topictool.bn.structure import info as info

_NAMES = {
    "approximate.sampling": ("sample",),
    "decisions.diagnosis": ("diagnose",),
    "decisions.troubleshooting": ("troubleshoot",),
    "drawing": ("draw",),
    "formats": ("convert", "read_network"),
    "inference": ("Answer", "explain", "probability", "query"),
    "learning.fitting": ("fit",),
    "learning.learn": ("learn",),
    "model": ("Network",),
    "prediction": ("evaluate", "predict"),
    "structure": ("independent", "info"),
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}

if not TYPE_CHECKING:  # so that type checkers still catch a misspelt name
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
