"""The commands as Python functions. Nothing here prints: notices go to the `topictool` logger."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import Any

from threadpoolctl import ThreadpoolController

from topictool.bn import engines
from topictool.bn.findings import merge_findings, parse_likelihoods
from topictool.bn.interventions import intervene
from topictool.bn.model import Network
from topictool.bn.names import find_state, find_variable
from topictool.bn.question import Effort, Evidence, Question
from topictool.core.arrays import Floats
from topictool.core.errors import InputError, listed

ByState = dict[str, dict[str, float]]


class Answer(ByState):
    """answer[variable][state] is a probability. A sampler gives standard `errors` in that shape."""

    def __init__(self, probabilities: ByState, method: str, errors: ByState | None) -> None:
        super().__init__(probabilities)
        self.method, self.errors = method, errors


def query(
    network: Network,
    variables: str | Iterable[str] = (),
    evidence: Mapping[str, object] | None = None,
    *,
    likelihoods: Mapping[str, Iterable[float]] | None = None,
    do: Mapping[str, object] | None = None,
    method: str = engines.AUTO,
    samples: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Answer:
    """The probability of each state of `variables` (by default of all), as in `topictool bn query`.

    `evidence` and `do` give a state for each variable; `likelihoods` a weight for each state.
    """
    if method not in engines.METHODS:
        raise InputError(f"There is no method '{method}'; choose from {listed(engines.METHODS)}.")
    if isinstance(variables, Mapping):
        raise InputError("`variables` takes only names; give findings as evidence={...}.")
    findings, settings = _findings(network, evidence or {}), _findings(network, do or {})
    merge_findings(network, [*findings.items(), *settings.items()])
    soft = (f"{name}={','.join(map(str, row))}" for name, row in (likelihoods or {}).items())
    known = Evidence(findings, parse_likelihoods(network, soft))
    named = tuple(dict.fromkeys(find_variable(network, name) for name in _several(variables)))
    targets = named or tuple(range(len(network.variables)))
    question = Question(intervene(network, settings), known, targets)
    threads, samples = _if_given("threads", threads), _if_given("samples", samples)
    effort = Effort(_whole("seed", seed, least=0), threads, samples)
    with _blas_of("numpy").limit(limits=1):
        found = engines.answer(question, method, effort)

    def by_state(tables: Sequence[Floats]) -> ByState:
        asked = (network.variables[target] for target in targets)
        return {
            variable.name: dict(zip(variable.states, table.tolist(), strict=True))
            for variable, table in zip(asked, tables, strict=True)
        }

    errors = None if found.errors is None else by_state(found.errors)
    return Answer(by_state(found.tables), found.method, errors)


def _findings(network: Network, states: Mapping[str, object]) -> dict[int, int]:
    named = ((find_variable(network, str(name)), str(state)) for name, state in states.items())
    return merge_findings(network, ((v, find_state(network, v, state)) for v, state in named))


@cache
def _blas_of(module: str) -> ThreadpoolController:
    """Work is spread by our own threads, so BLAS must add none. Only a loaded one can be held."""
    import_module(module)
    return ThreadpoolController()


def _whole(name: str, number: Any, least: int = 1) -> int:
    if isinstance(number, str) or number % 1 or number < least:
        raise InputError(f"`{name}` must be a whole number from {least} up, not {number!r}.")
    return int(number)


def _if_given(name: str, number: int | None) -> int | None:
    return None if number is None else _whole(name, number)


def _several(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
