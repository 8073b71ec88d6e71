"""Exact inference against pyAgrum: `python -m benchmarks.networks [NETWORK...]`.

Both tools read the same plain BIF file and give every marginal, with half the leaves observed.
"""

import argparse
import csv
import gzip
import json
import re
import statistics
import subprocess
import sys
import tempfile
from collections import deque
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import (
    ROOT,
    THREADS,
    TOPICTOOL,
    data_folder,
    prepare_processes,
    print_ratios,
    print_table,
    timed,
)
from topictool.bn.formats import read_network
from topictool.bn.graph import children, topological_order
from topictool.bn.inference import CaseAnswerer, marginals
from topictool.bn.model import EXACT, Evidence, Query, SamplerOptions

UNREADABLE_BY_PEER = {"child"}  # for its state names, such as Asy/Patch


class PeerRun(NamedTuple):
    seconds: float
    process_seconds: float
    tables: list


def plain_copy(source, folder):
    """An unpacked copy of a bnlearn network that both tools can read."""
    path, text = folder / source.stem, gzip.decompress(source.read_bytes()).decode()
    if path.stem in UNREADABLE_BY_PEER:
        states = (state for variable in read_network(source).variables for state in variable.states)
        plain = {state: f"s{n}" for n, state in enumerate(states) if not state.isidentifier()}
        text = re.sub(r"[^\s,(){}]+", lambda word: plain.get(word[0], word[0]), text)
    path.write_text(text, encoding="utf-8")
    return path


def leaf_findings(network, rng):
    """Half the leaves of a case drawn from the network, so that the evidence is possible."""
    states = {}
    for variable in topological_order(network):
        row = network.factors[variable].table[tuple(states[p] for p in network.parents(variable))]
        states[variable] = int(rng.choice(len(row), p=row / row.sum()))
    leaves = [variable for variable, below in enumerate(children(network)) if not below]
    return {v: states[v] for v in rng.permutation(leaves)[: (len(leaves) + 1) // 2].tolist()}


def named(network, findings):
    return {network.variables[v].name: network.variables[v].states[s] for v, s in findings.items()}


def everything(path, findings):
    network = read_network(path)
    return Query(network, Evidence(findings), tuple(range(len(network.variables))))


def our_marginals(path, findings):
    return marginals(everything(path, findings), EXACT, SamplerOptions()).tables


def our_last_case(path, cases_path):
    answerer = CaseAnswerer(everything(path, {}), EXACT, SamplerOptions())
    [answers] = deque(answerer.answer(cases_path), maxlen=1)
    return [answers.probabilities[-1]]


def run_peer(path, network, **job):
    """None if pyAgrum fails, or passes its cap on memory or time."""
    names = [variable.name for variable in network.variables]
    job_path = path.with_suffix(".json")
    job_path.write_text(
        json.dumps(job | {"network": str(path), "names": names, "threads": THREADS})
    )
    command = [sys.executable, "-m", "benchmarks.network_peer", job_path]
    process_seconds, process = timed(
        partial(subprocess.run, command, cwd=ROOT, capture_output=True)
    )
    if process.returncode:
        return None
    return PeerRun(process_seconds=process_seconds, **json.loads(process.stdout))


def our_process(arguments):
    """Seconds and peak MB. A child inherits its parent's peak, so a small parent starts it."""
    script = (
        "import sys; from benchmarks.harness import run_process, timed;"
        "print(*timed(lambda: run_process(sys.argv[1:])))"
    )
    command = [sys.executable, "-c", script, *TOPICTOOL, "bn", "query", *arguments]
    return map(float, subprocess.check_output(command, cwd=ROOT).split())


class Row(NamedTuple):
    network: str
    process: float
    their_process: float | str
    process_ratio: float | None
    seconds: float
    their_seconds: float | None
    ratio: float | None
    megabytes: float
    difference: float | None


HEADER = [
    *("network", "our process, s", "pyAgrum's process, s", "ratio"),
    *("ours in process, s", "pyAgrum in process, s", "ratio", "our MB", "largest difference"),
]


def compare(name, ours, arguments, peer, repeats):
    """A row of medians over alternating runs. A peer that fails is not asked again."""
    our_runs, peer_runs = [], []
    for _ in range(repeats):
        seconds, tables = timed(ours)
        our_runs.append((seconds, *our_process(arguments)))
        if None not in peer_runs:
            peer_runs.append(peer())
    seconds, process, megabytes = map(statistics.median, zip(*our_runs, strict=True))
    if None in peer_runs:
        return Row(name, process, "failed", None, seconds, None, None, megabytes, None)
    theirs = statistics.median(run.seconds for run in peer_runs)
    their_process = statistics.median(run.process_seconds for run in peer_runs)
    difference = float(abs(np.concatenate(tables) - np.concatenate(peer_runs[0].tables)).max())
    in_process = [seconds, theirs, theirs / seconds]
    whole_process = [process, their_process, their_process / process]
    return Row(name, *whole_process, *in_process, megabytes, difference)


def marginals_row(path, repeats):
    network = read_network(path)
    findings = leaf_findings(network, np.random.default_rng(0))
    by_name = named(network, findings)
    arguments = [path, *(f"--evidence={name}={state}" for name, state in by_name.items())]
    peer = partial(run_peer, path, network, findings=by_name)
    return compare(path.stem, partial(our_marginals, path, findings), arguments, peer, repeats)


def cases_row(path, n_cases, repeats):
    network, rng = read_network(path), np.random.default_rng(0)
    cases_path = path.with_suffix(".csv")
    cases = [named(network, leaf_findings(network, rng)) for _ in range(n_cases)]
    with cases_path.open("w", newline="") as file:
        writer = csv.DictWriter(file, sorted(set().union(*cases)))
        writer.writeheader()
        writer.writerows(cases)
    ours = partial(our_last_case, path, cases_path)
    peer = partial(run_peer, path, network, cases=str(cases_path))
    return compare(path.stem, ours, [path, "--cases", cases_path], peer, repeats)


def report(paths, n_cases, repeats):
    rows = print_table(
        "Loading and all marginals", HEADER, (marginals_row(path, repeats) for path in paths)
    )
    finished = [row for row in rows if row.ratio]
    print_ratios("Whole processes, where pyAgrum finishes", [row.process_ratio for row in finished])
    print_ratios("In process, on the same networks", [row.ratio for row in finished])
    batched = (path for path in paths if path.stem in ("alarm", "hepar2"))
    title = f"All marginals of {n_cases:,} cases (only our process prints them)"
    print_table(title, HEADER, (cases_row(path, n_cases, repeats) for path in batched))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", help="names such as alarm; by default all")
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    prepare_processes()
    folder = data_folder() / "networks" / "bnlearn"
    chosen = [folder / f"{name}.bif.gz" for name in options.networks]
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):  # as in the command
        paths = [plain_copy(source, Path(scratch)) for source in chosen or sorted(folder.iterdir())]
        report(paths, options.cases, options.repeats)


if __name__ == "__main__":
    main()
