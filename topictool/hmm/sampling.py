"""Drawing sequences from a model."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from topictool.core.arrays import Floats
from topictool.hmm.model import HiddenMarkovModel

_DRAWS_AT_ONCE = 1024


def sample(
    model: HiddenMarkovModel, n_sequences: int, length: int, seed: int
) -> Iterator[Iterator[tuple[int, int]]]:
    """Yield each sequence as a stream of (state, symbol). Finish one before taking the next."""
    start, transition, emission = map(_thresholds, (model.start, model.transition, model.emission))
    draws = _uniform_pairs(np.random.default_rng(seed))

    def steps() -> Iterator[tuple[int, int]]:
        next_states = start
        for state_draw, symbol_draw in islice(draws, length):
            state = bisect_right(next_states, state_draw)
            yield state, bisect_right(emission[state], symbol_draw)
            next_states = transition[state]

    return (steps() for _ in range(n_sequences))


def _thresholds(rows: Floats) -> Any:
    """Running sums that end on exactly 1, so that rounding never picks an outcome of chance 0."""
    sums = rows.cumsum(axis=-1)
    return (sums / sums[..., -1:]).tolist()


def _uniform_pairs(rng: np.random.Generator) -> Iterator[list[float]]:
    while True:
        yield from rng.random((_DRAWS_AT_ONCE, 2)).tolist()
