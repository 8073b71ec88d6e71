"""The methods of inference by name. Each is loaded only when it is used."""

import logging
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from topictool.bn.question import Effort, Marginals, Question

AUTO = "auto"
EXACT = "junction-tree"
SAMPLERS = ("gibbs", "likelihood-weighting")
_MODULES = {
    EXACT: "exact.junction_tree",
    "belief-propagation": "approximate.belief_propagation",
    "gibbs": "approximate.gibbs",
    "likelihood-weighting": "approximate.likelihood_weighting",
    "mean-field": "approximate.mean_field",
}
METHODS = (AUTO, *_MODULES)


def answer(question: Question, method: str, effort: Effort) -> Marginals:
    """Answer by the method named. `auto` is exact whenever that fits in memory."""
    from topictool.bn.exact.plan import TooLargeError

    if method != AUTO:
        return _answer_with(_MODULES[method], question, effort)
    try:
        return answer(question, EXACT, effort)
    except TooLargeError as error:
        logging.getLogger(__name__).info(f"{error.cause}, so this answer is approximate.")
        return _answer_with("approximate.approximate", question, effort)


def _answer_with(module: str, question: Question, effort: Effort) -> Marginals:
    found: Marginals = import_module(f"topictool.bn.{module}").answer(question, effort)
    return found
