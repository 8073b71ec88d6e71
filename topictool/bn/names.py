"""Finding variables and states by the names that people type."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from topictool.bn.model import UNOBSERVED, Network
from topictool.core.errors import InputError, listed
from topictool.core.escaping import printable, unguarded

_EQUALS = re.compile("=(?!\u0338)")  # with that stroke it is ≠
_ANSWERS = {"yes": True, "y": True, "true": True, "no": False, "n": False, "false": False}


class _Index:
    """Positions by name. An exact name wins; a looser match must fit one entry only."""

    def __init__(self, names: Sequence[str], labels: Sequence[str] = ()) -> None:
        self._names = names
        self._exact = {name: position for position, name in enumerate(names)}
        self._as_printed = _grouped(map(_as_printed, names))
        self._labels = _grouped(labels)
        self._loose = [_grouped(map(_loosely, names)), _grouped(map(_loosely, labels))]

    def matches(self, name: str) -> list[int]:
        if name in self._exact:
            return [self._exact[name]]
        if printed := self._as_printed.get(_as_printed(name)):
            return printed
        loose = (group.get(_loosely(name)) for group in self._loose)
        return self._labels.get(name) or next(filter(None, loose), [])

    def find(self, name: str, owner: str, kind: str) -> int:
        matches = self.matches(name)
        if len(matches) == 1:
            return matches[0]
        if matches:
            choices = listed(self._names[position] for position in matches)
            raise InputError(f"'{name}' fits more than one {kind}; write one of {choices}.")
        raise InputError(f"{owner} has no {kind} '{name}'; {self._offer(name, kind)}")

    def _offer(self, name: str, kind: str) -> str:
        from difflib import get_close_matches

        known = self._loose[1] | self._loose[0]
        close = get_close_matches(_loosely(name), known)
        guesses = dict.fromkeys(self._names[position] for key in close for position in known[key])
        choices = f"its {kind}s are {listed(self._names, most=12)}"
        return f"{choices}. Did you mean {' or '.join(guesses)}?" if guesses else f"{choices}."


def find_variable(network: Network, name: str) -> int:
    """The variable with this name or display label, in any letter case if that is unambiguous."""
    return _variable_index(network).find(name, "The network", "variable")


def is_variable(network: Network, name: str) -> bool:
    return bool(_variable_index(network).matches(name))


def find_state(network: Network, variable: int, name: str) -> int:
    """The state with this name, or whose interval holds this number. Yes also stands for true."""
    owner = network.variables[variable]
    index = _state_index(network, variable)
    if not index.matches(name) and (answer := _ANSWERS.get(_loosely(name))) is not None:
        states = [_loosely(state) for state in owner.states]
        if sorted(states) in (["no", "yes"], ["false", "true"]):
            return [_ANSWERS[state] for state in states].index(answer)
    if not index.matches(name) and (state := _state_holding(network, variable, name)) >= 0:
        return state
    return index.find(name, owner.name, "state")


def _state_holding(network: Network, variable: int, text: str) -> int:
    from topictool.bn.intervals import intervals_of, states_holding
    from topictool.core.records import number_in

    if math.isnan(number := number_in(unguarded(text.strip()))):
        return UNOBSERVED
    return int(states_holding(intervals_of(network, variable), np.array([number]))[0])


def split_assignment(network: Network, text: str) -> tuple[int, str]:
    """Read VARIABLE=VALUE, where either side may itself hold "=", as in CO2=>=7.5."""
    cuts = [match.start() for match in _EQUALS.finditer(text)]
    if not cuts:
        raise InputError(f"'{text}' gives no state; write VARIABLE=STATE.")
    possible = (cuts[count] for count in _equals_in_names(network) if count < len(cuts))
    cut = next((cut for cut in possible if is_variable(network, text[:cut])), cuts[0])
    return find_variable(network, text[:cut]), text[cut + 1 :]


def find_finding(network: Network, text: str) -> tuple[int, int]:
    """The variable and the state in VARIABLE=STATE."""
    variable, state = split_assignment(network, text)
    is_state = _state_index(network, variable).matches(state)
    if not is_state and re.search(r"[,;\s]\w+=", state):
        raise InputError(f"'{text}' holds several findings; give each one by itself.")
    return variable, find_state(network, variable, state)


@lru_cache(maxsize=4)
def _equals_in_names(network: Network) -> list[int]:
    """How many "=" a variable's name or label can hold, fewest first."""
    names = (text for each in network.variables for text in (each.name, each.label))
    return sorted({len(_EQUALS.findall(name)) for name in names})


@lru_cache(maxsize=4)
def _variable_index(network: Network) -> _Index:
    variables = network.variables
    return _Index([each.name for each in variables], [each.label for each in variables])


def _state_index(network: Network, variable: int) -> _Index:
    indexes = _state_indexes(network)
    if variable not in indexes:
        indexes[variable] = _Index(network.variables[variable].states)
    return indexes[variable]


@lru_cache(maxsize=4)
def _state_indexes(network: Network) -> dict[int, _Index]:
    return {}


def _as_printed(name: str) -> str:
    """The same for a name and for the escaped form in which our own rows print it."""
    return printable(unguarded(name))


def _loosely(name: str) -> str:
    """Ignore letter case, and take _ for a space and 1.0 for 1. Signs count: <5 is not >5."""
    text = " ".join(unicodedata.normalize("NFC", name).casefold().replace("_", " ").split())
    whole = text.removesuffix(".0")
    return whole if whole.removeprefix("-").isdecimal() else text


def _grouped(keys: Iterable[str]) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for position, key in enumerate(keys):
        if key:
            groups.setdefault(key, []).append(position)
    return groups
