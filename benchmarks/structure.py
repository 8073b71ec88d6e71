"""`bn learn` against R's bnlearn and pyAgrum: `python -m benchmarks.structure [NETWORK...]`.

Each tool is a whole process that reads the same CSV of sampled cases, whose columns are shuffled.
A peer's graph is given tables with the better of two usual priors, judged on the held-out cases.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import (
    ROOT,
    THREADS,
    TOPICTOOL,
    data_folder,
    prepare_processes,
    print_table,
    run_process,
    timed,
)
from topictool import bn

# The search and its score were chosen on others: sachs, child, water, hailfinder, win95pts, hepar2.
NETWORKS = ["asia", "alarm", "insurance", "mildew", "barley", "pathfinder", "munin1", "andes"]
LARGE = {"hailfinder": 1_000_000, "munin": 10_000}
HELD_OUT, MOST_SECONDS = 5000, 30
RSCRIPT = ROOT / "build/bnlearn/bin/Rscript"
BNLEARN = """cases <- read.csv(commandArgs(TRUE)[1], colClasses = "factor")
arcs <- bnlearn::arcs(bnlearn::tabu(cases))
write.table(arcs, quote = FALSE, row.names = FALSE, col.names = FALSE)
"""
PYAGRUM = """import sys, pyagrum
learner = pyagrum.BNLearner(sys.argv[1])
learner.setNumberOfThreads({threads})
learner.{method}()
for arc in learner.learnDAG().arcs():
    print(*map(learner.nameFromId, arc))
"""
PEERS = {
    "bnlearn": [RSCRIPT, "-e", BNLEARN],
    "pyAgrum tabu": [
        sys.executable,
        "-c",
        PYAGRUM.format(threads=THREADS, method="useLocalSearchWithTabuList"),
    ],
    "pyAgrum MIIC": [sys.executable, "-c", PYAGRUM.format(threads=THREADS, method="useMIIC")],
}


def sampled(network, count, seed):
    """A frame of plain names, which every tool reads."""
    frame, columns = bn.sample(network, count, seed=seed).to_pandas(), {}
    for number, variable in enumerate(network.variables):
        plain = {state: f"s{place}" for place, state in enumerate(variable.states)}
        columns[f"v{number}"] = frame[variable.name].map(plain).astype("category")
    return pd.DataFrame(columns)


def edges_of(network, names=None):
    names = names or [variable.name for variable in network.variables]
    return {frozenset((names[p], names[v])) for (*own, v), _ in network.factors for p in own}


def peer_likelihood(arcs, train, test):
    codes = {name: (train[name].cat.codes, test[name].cat.codes) for name in train}
    totals = np.zeros(2)
    for child in train:
        scope = [*(parent for parent, to in arcs if to == child), child]
        counts = np.zeros([len(train[name].cat.categories) for name in scope])
        np.add.at(counts, tuple(codes[name][0] for name in scope), 1)
        for at, table in enumerate([counts + 1, counts + 1 / counts.size]):
            rows = table / table.sum(axis=-1, keepdims=True)
            totals[at] += np.log(rows[tuple(codes[name][1] for name in scope)]).mean()
    return totals.max()


def compare(source, count, folder):
    """For each tool: its wrong edges, held-out log likelihood a case, and seconds."""
    network, cases = bn.read_network(source), folder / "cases.csv"
    train, test = sampled(network, count, 1), sampled(network, HELD_OUT, 2)
    varied = [name for name in train if train[name].nunique() > 1]  # bnlearn takes no others
    train = train[np.random.default_rng(0).permutation(varied)]
    test = test[train.columns].astype(str)
    test = test[np.all([test[name].isin(train[name]) for name in train], axis=0)]
    test = test.astype(train.dtypes)
    train.to_csv(cases, index=False)
    truth = edges_of(network, [f"v{number}" for number in range(len(network.variables))])
    command = [*TOPICTOOL, "bn", "learn", cases, "-o", folder / "learned.bif"]
    seconds, _ = timed(lambda: run_process(command))
    learned = bn.read_network(folder / "learned.bif")
    likelihood = bn.evaluate(learned, cases=test)["value"][0]
    found = {"ours": (len(edges_of(learned) ^ truth), likelihood, seconds)}
    for name, command in PEERS.items():
        options = {"capture_output": True, "text": True, "check": True, "timeout": MOST_SECONDS}
        try:
            seconds, done = timed(lambda own=command, o=options: subprocess.run([*own, cases], **o))
        except OSError, subprocess.SubprocessError:
            print(f"{name} gave no graph for {source.name} in {MOST_SECONDS} s.", file=sys.stderr)
            continue
        arcs = [line.split() for line in done.stdout.splitlines()]
        wrong = len(set(map(frozenset, arcs)) ^ truth)
        found[name] = (wrong, peer_likelihood(arcs, train, test), seconds)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=[*NETWORKS, "large"])
    names, sources = parser.parse_args().networks, data_folder() / "networks/bnlearn"
    prepare_processes()
    bn.learn(bn.sample(sources / "asia.bif.gz", 100).to_pandas())  # compiles
    with tempfile.TemporaryDirectory() as scratch:
        folder, rows = Path(scratch), []
        for name in (name for name in names if name != "large"):
            for count in (1000, 10_000):
                found = compare(sources / f"{name}.bif.gz", count, folder)
                ours = found.pop("ours")
                wrong, likelihoods, seconds = zip(*found.values(), strict=True)
                best = (min(wrong), max(likelihoods), min(seconds))
                pairs = (each for pair in zip(ours, best, strict=True) for each in pair)
                rows.append([name, count, *pairs])
                print(name, count, ours, found, file=sys.stderr)
        header = ["network", "cases", "wrong", "best peer", "likelihood", "best peer", "s", "peer"]
        if rows:
            print_table("Learning a graph", header, rows)
        for name, count in LARGE.items() if "large" in names else ():
            with (cases := folder / "large.tsv").open("w") as file:
                sample = [*TOPICTOOL, "bn", "sample", sources / f"{name}.bif.gz", "-n", count]
                run_process(sample, stdout=file)
            command = [*TOPICTOOL, "bn", "learn", cases, "-o", folder / "learned.bif"]
            seconds, megabytes = timed(lambda own=command: run_process(own))
            print(f"{count:,} cases of {name}: {seconds:.0f} s and {megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
