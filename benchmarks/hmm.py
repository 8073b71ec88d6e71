"""Baum-Welch and Viterbi beside hmmlearn, from the same model and symbols.

hmmlearn uses one thread. As whole processes, from files to a file, ours has two; in process, the
ratio is for one.
"""

import argparse
import json
import sys
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.harness import (
    ROOT,
    THREADS,
    TOPICTOOL,
    median_seconds,
    prepare_processes,
    print_ratios,
    print_table,
    run_process,
)
from benchmarks.hmm_peer import ITERATIONS, in_hmmlearn
from topictool.core.machine import Workers
from topictool.hmm import HiddenMarkovModel, sample
from topictool.hmm.inference import Engine
from topictool.hmm.sequences import read_sequences
from topictool.hmm.training import baum_welch, random_models

STEPS = {8: 1_000_000, 64: 100_000}  # by number of states
SYMBOLS = tuple(map(str, range(32)))
SHORT_LENGTH = 100
TRAINING, DECODING = f"Baum-Welch, {ITERATIONS} iterations", "Viterbi"


def planted_model(n_states):
    rng = np.random.default_rng(0)
    return HiddenMarkovModel(
        tuple(map(str, range(n_states))),
        SYMBOLS,
        rng.dirichlet(np.ones(n_states)),
        rng.dirichlet(np.ones(n_states), n_states),
        rng.dirichlet(np.ones(len(SYMBOLS)), n_states),
    )


def random_start(truth, sequences):
    return random_models(sequences, SYMBOLS, len(truth.states), restarts=1, seed=1)[0]


def write_hmm(model, path):
    path.write_text(json.dumps(vars(model), default=np.ndarray.tolist))


def columns_of(sequences):
    return sequences.symbols[:, None], np.diff(sequences.offsets)


def training_jobs(truth, sequences):
    """Ours and theirs, each giving the transitions that it learnt."""
    start = random_start(truth, sequences)
    return (
        lambda workers: baum_welch(sequences, [start], workers, ITERATIONS)[0].model.transition,
        lambda: in_hmmlearn(vars(start)).fit(*columns_of(sequences)).transmat_,
    )


def decoding_jobs(truth, sequences):
    """Ours and theirs, each giving the best paths' total log probability."""

    def ours(workers):
        engine = Engine(truth)
        engine.prepare_for(sequences.symbols.size)
        paths = workers.map(engine.best_paths, sequences.blocks(engine.block_steps))
        return sum(scores.sum() for scores, _ in paths)

    return ours, lambda: in_hmmlearn(vars(truth)).decode(*columns_of(sequences))[0]


def in_process(work, truth, sequences, repeats):
    ours, theirs = (training_jobs if work == TRAINING else decoding_jobs)(truth, sequences)
    with Workers(1) as one, Workers(THREADS) as several:
        np.testing.assert_allclose(ours(one), theirs(), rtol=1e-7)  # this also compiles
        jobs = {"theirs": theirs, "one": lambda: ours(one), "several": lambda: ours(several)}
        seconds = median_seconds(jobs, repeats)
    return *(1000 * time for time in seconds.values()), seconds["theirs"] / seconds["one"]


def as_processes(work, truth, sequences, repeats):
    with tempfile.TemporaryDirectory() as folder:
        model, text, output = (Path(folder, name) for name in ("hmm.json", "symbols.txt", "output"))
        lines = np.split(np.array(SYMBOLS)[sequences.symbols], sequences.offsets[1:-1])
        text.write_text("".join(" ".join(line) + "\n" for line in lines))
        if work == TRAINING:
            write_hmm(random_start(truth, sequences), model)
            task = "train"
            arguments = [text, "--start-from", model, "--iterations", ITERATIONS, "-o", output]
        else:
            write_hmm(truth, model)
            task, arguments = "decode", [model, text]

        def ours():
            with Path(folder, "rows.tsv").open("w") as rows:
                run_process([*TOPICTOOL, "hmm", task, *arguments], stdout=rows)

        script = [sys.executable, "-m", "benchmarks.hmm_peer", task, model, text, output]
        ours()  # compiles
        jobs = {"theirs": partial(run_process, script, cwd=ROOT), "ours": ours}
        seconds = median_seconds(jobs, repeats)
    return *seconds.values(), seconds["theirs"] / seconds["ours"]


def rows(measure, scale, repeats):
    for work, n_states in product((TRAINING, DECODING), STEPS):
        truth, steps = planted_model(n_states), round(STEPS[n_states] * scale)
        for length in (SHORT_LENGTH, steps):
            drawn = sample(truth, count=steps // length, length=length)
            sequences, _ = read_sequences(drawn["symbols"], SYMBOLS)
            shape = f"{len(sequences):,} x {length:,}"
            yield work, n_states, shape, *measure(work, truth, sequences, repeats)


TABLES = {
    as_processes: ("as whole processes", ["hmmlearn, s", "topictool, s", "Ratio"]),
    in_process: (
        "in process",
        [
            "hmmlearn, ms",
            "topictool, ms",
            f"on {THREADS} threads, ms",
            "Ratio on one thread (target 4)",
        ],
    ),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="share of the full input size")
    parser.add_argument("--repeats", type=int, default=3)
    chosen = parser.parse_args()
    prepare_processes()
    for measure, (title, columns) in TABLES.items():
        header = ["Work", "States", "Sequences x steps", *columns]
        measured = rows(measure, chosen.scale, chosen.repeats)
        printed = print_table(f"Hidden Markov models, {title}", header, measured)
        print_ratios("Ratio", [row[-1] for row in printed])


if __name__ == "__main__":
    main()
