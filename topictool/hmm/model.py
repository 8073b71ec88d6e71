"""A hidden Markov model over discrete symbols."""

from dataclasses import dataclass

from topictool.core.arrays import Floats

MAX_STATES = 4096


@dataclass(frozen=True, eq=False)
class HiddenMarkovModel:
    """States and symbols are known by their positions, and every row sums to 1."""

    states: tuple[str, ...]
    symbols: tuple[str, ...]
    start: Floats  # P(first state)
    transition: Floats  # [state, next state]
    emission: Floats  # [state, symbol]
