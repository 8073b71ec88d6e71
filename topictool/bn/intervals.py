"""States that are ranges of numbers: reading their names, and finding a number's."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from topictool.bn.model import BOUNDS, UNOBSERVED, Network
from topictool.core.arrays import Floats, Ints
from topictool.core.records import number_in

_NUMBER = r"[-+]?(?:inf(?:inity)?|(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?)"
_BETWEEN = re.compile(rf"(?:from )?([(\[]?)({_NUMBER}) ?(?:to|[-–,; ]|\.\.) ?({_NUMBER})([)\]\[]?)")
_BELOW = re.compile(rf"(?:below|under|<|(<=|≤)) ?({_NUMBER})")
_ABOVE = re.compile(rf"(?:from|>=|≥|(above|over|>))? ?({_NUMBER})(?: up|\+)?")
_GENIE_PREFIX = re.compile(r"^s\d+ ")
_LONGEST_NAME = 80


class Interval(NamedTuple):
    """A bound that two intervals share belongs to the upper one, unless that leaves it out."""

    low: float
    high: float
    has_low: bool = True
    has_high: bool = True


def interval_states(cuts: Sequence[float]) -> tuple[str, ...]:
    """Names that other programs' readers accept too."""
    ends = [np.format_float_positional(cut + 0.0, trim="-") for cut in cuts]
    middles = (f"from_{low}_to_{high}" for low, high in pairwise(ends))
    return (f"below_{ends[0]}", *middles, f"from_{ends[-1]}")


def intervals_of(network: Network, variable: int) -> list[Interval]:
    """One for each state, or none if the states are not ranges or numbers."""
    if bounds := network.remark(BOUNDS, variable):
        return [Interval(min(ends), max(ends)) for ends in pairwise(bounds)]
    states = network.variables[variable].states
    found = list(filter(None, map(_interval_named, states)))
    are_apart = all(below.high <= above.low for below, above in pairwise(sorted(found)))
    return found if len(found) == len(states) and are_apart else []


def states_holding(intervals: Sequence[Interval], numbers: Floats) -> Ints:
    """UNOBSERVED for a number that lies in none."""
    states = np.full(len(numbers), UNOBSERVED, np.int32)
    ranked = sorted(enumerate(intervals), key=lambda each: (each[1].low == each[1].high, each[1]))
    for state, (low, high, has_low, has_high) in ranked:
        is_above = numbers >= low if has_low else numbers > low
        states[is_above & (numbers <= high if has_high else numbers < high)] = state
    return states


def _interval_named(state: str) -> Interval | None:
    name = _GENIE_PREFIX.sub("", state[:_LONGEST_NAME].lower().replace("_", " "))
    if not math.isnan(point := number_in(name)):
        return Interval(point, point)
    if found := _BETWEEN.fullmatch(name):
        low, high = sorted(map(float, found.group(2, 3)))
        return Interval(low, high, found[1] != "(", found[4] not in (")", "["))
    if found := _BELOW.fullmatch(name):
        return Interval(-math.inf, float(found[2]), has_high=bool(found[1]))
    found = _ABOVE.fullmatch(name)
    return Interval(float(found[2]), math.inf, has_low=not found[1]) if found else None
