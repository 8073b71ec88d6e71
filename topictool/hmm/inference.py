"""Questions about sequences, answered one sequence after another as batches arrive."""

import logging
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats, Ints
from topictool.core.errors import InputError
from topictool.core.machine import Workers
from topictool.hmm.engine import Engine, PathSums, block_steps, code_for, step_work
from topictool.hmm.model import HiddenMarkovModel
from topictool.hmm.sequences import Sequences


class BestPath(NamedTuple):
    log_probability: float  # of the states and the symbols together
    states: Ints


class Inference:
    """Each method yields an answer for each sequence of a batch, in order.

    An impossible sequence has a score, minus infinity, but no states: the other questions raise
    InputError when they come to it.
    """

    def __init__(self, model: HiddenMarkovModel, workers: Workers) -> None:
        self._workers, self._work_so_far = workers, 0
        self._engine = Engine(model, code_for(0))

    def score(self, batch: Sequences) -> Iterator[float]:
        """log P(symbols)."""
        for block, sums in self._by_block(batch, self._score):
            for index in np.flatnonzero(sums.log_probabilities == -math.inf).tolist():
                logging.getLogger(__name__).info(self._engine.impossible(block, index, sums))
            yield from sums.log_probabilities.tolist()

    def filter(self, batch: Sequences) -> Iterator[Floats]:
        """P(state | symbols so far), a row for each step."""
        return self._beliefs(batch, smooth=False)

    def smooth(self, batch: Sequences) -> Iterator[Floats]:
        """P(state | all the symbols), a row for each step."""
        return self._beliefs(batch, smooth=True)

    def decode(self, batch: Sequences) -> Iterator[BestPath]:
        for block, (scores, paths) in self._by_block(batch, self._engine.best_paths):
            for index, (score, span) in enumerate(zip(scores.tolist(), block.spans(), strict=True)):
                if score == -math.inf:
                    raise InputError(self._engine.impossible(block, index, self._score(block)))
                yield BestPath(score, paths[span])

    def _score(self, block: Sequences) -> PathSums:
        return self._engine.sum_paths(block, smooth=False, keep_beliefs=False)

    def _beliefs(self, batch: Sequences, *, smooth: bool) -> Iterator[Floats]:
        def answer(block: Sequences) -> PathSums:
            return self._engine.sum_paths(block, smooth=smooth, keep_beliefs=True)

        for block, sums in self._by_block(batch, answer):
            for index, span in enumerate(block.spans()):
                if sums.log_probabilities[index] == -math.inf:
                    raise InputError(self._engine.impossible(block, index, sums))
                beliefs = sums.beliefs[span]
                beliefs /= beliefs.sum(axis=1, keepdims=True)  # rounding drifts over long runs
                yield beliefs

    def _by_block[Result](
        self, batch: Sequences, answer: Callable[[Sequences], Result]
    ) -> Iterator[tuple[Sequences, Result]]:
        model = self._engine.model
        self._work_so_far += batch.symbols.size * step_work(len(model.states))
        self._engine.code = code_for(self._work_so_far)
        blocks = batch.blocks(block_steps(model))
        return zip(blocks, self._workers.map(answer, blocks), strict=True)
