"""Baum-Welch and Viterbi beside hmmlearn, from the same model and symbols, in process.

hmmlearn uses one thread, so the ratio is for one thread; ours on two is given beside it.
"""

import argparse
from itertools import product

import numpy as np
from hmmlearn.hmm import CategoricalHMM

from benchmarks.harness import THREADS, median_seconds, print_table
from topictool.core.machine import Workers
from topictool.hmm.inference import Inference
from topictool.hmm.model import HiddenMarkovModel
from topictool.hmm.sampling import sample
from topictool.hmm.sequences import Sequences
from topictool.hmm.training import baum_welch, random_models

STEPS = {8: 1_000_000, 64: 100_000}  # by number of states
SYMBOLS = tuple(map(str, range(32)))
SHORT_LENGTH = 100
ITERATIONS = 5


def planted_model(n_states):
    rng = np.random.default_rng(0)
    return HiddenMarkovModel(
        tuple(map(str, range(n_states))),
        SYMBOLS,
        rng.dirichlet(np.ones(n_states)),
        rng.dirichlet(np.ones(n_states), n_states),
        rng.dirichlet(np.ones(len(SYMBOLS)), n_states),
    )


def in_hmmlearn(model):
    twin = CategoricalHMM(
        len(model.states),
        n_features=len(model.symbols),
        implementation="scaling",
        init_params="",
        n_iter=ITERATIONS,
        tol=-np.inf,
    )
    twin.startprob_, twin.transmat_ = model.start, model.transition
    twin.emissionprob_ = model.emission
    return twin


def columns_of(sequences):
    return sequences.symbols[:, None], np.diff(sequences.offsets)


def training_jobs(truth, sequences):
    """Ours and theirs, each giving the transitions that it learnt."""
    starts = random_models(sequences, SYMBOLS, len(truth.states), restarts=1, seed=1)
    return (
        lambda workers: baum_welch(sequences, starts, workers, ITERATIONS)[0].model.transition,
        lambda: in_hmmlearn(starts[0]).fit(*columns_of(sequences)).transmat_,
    )


def decoding_jobs(truth, sequences):
    """Ours and theirs, each giving the best paths' total log probability."""
    return (
        lambda workers: sum(score for score, _ in Inference(truth, workers).decode(sequences)),
        lambda: in_hmmlearn(truth).decode(*columns_of(sequences))[0],
    )


def compare(ours, theirs):
    with Workers(1) as one, Workers(THREADS) as several:
        np.testing.assert_allclose(ours(one), theirs(), rtol=1e-7)  # this also compiles
        jobs = {"theirs": theirs, "one": lambda: ours(one), "several": lambda: ours(several)}
        seconds = median_seconds(jobs)
    return *(1000 * time for time in seconds.values()), seconds["theirs"] / seconds["one"]


def rows(scale):
    works = {f"Baum-Welch, {ITERATIONS} iterations": training_jobs, "Viterbi": decoding_jobs}
    for (work, jobs), n_states in product(works.items(), STEPS):
        truth, steps = planted_model(n_states), round(STEPS[n_states] * scale)
        for length in (SHORT_LENGTH, steps):
            drawn = sample(truth, steps // length, length, seed=0)
            sequences = Sequences.of([[symbol for _, symbol in pairs] for pairs in drawn])
            shape = f"{len(sequences):,} x {length:,}"
            yield work, n_states, shape, *compare(*jobs(truth, sequences))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="share of the full input size")
    header = ["Work", "States", "Sequences x steps", "hmmlearn, ms", "topictool, ms"]
    header += [f"on {THREADS} threads, ms", "Ratio on one thread (target 4)"]
    print_table("Hidden Markov models", header, rows(parser.parse_args().scale))


if __name__ == "__main__":
    main()
