"""Error against time for each approximate method, and time to a given error beside pyAgrum.

python -m benchmarks.approximate [NETWORK...]

Every tool runs on one thread, and its time includes setting up but not reading the file. The error
is the largest absolute error in any marginal, as a median over seeds. pyAgrum's samplers do not
always heed their own time limit, so each runs in a process that is stopped from outside.
"""

import gzip
import multiprocessing
import signal
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyagrum

from benchmarks.harness import data_folder, print_table, timed
from topictool.bn.approximate.sampling import case_sampler
from topictool.bn.formats import read_network
from topictool.bn.graph import children
from topictool.bn.inference import marginals
from topictool.bn.model import EXACT, SAMPLERS, Evidence, Query, SamplerOptions
from topictool.core.errors import InputError

NETWORKS = ["alarm", "win95pts", "hepar2", "andes", "pigs", "munin"]
SEEDS = range(3)
TARGET_ERROR = 0.02
SAMPLE_LADDER = [1000 * 2**rung for rung in range(14)]
MOST_SECONDS = 3  # for one run; a tool that needs longer has not reached the target
LADDER_SECONDS = 20  # for all the runs of one of pyAgrum's samplers on one network
RUNS = [
    ("belief-propagation", None),
    ("mean-field", None),
    *((sampler, samples) for sampler in SAMPLERS for samples in (10_000, 100_000)),
]
PEERS = ["WeightedSampling", "ImportanceSampling", "GibbsSampling", "LoopyWeightedSampling"]


class Task:
    """Every marginal of a network, given a third of the leaves of one sampled case."""

    def __init__(self, name):
        self.name = name
        path = data_folder() / f"networks/bnlearn/{name}.bif.gz"
        network, rng = read_network(path), np.random.default_rng(0)
        case = case_sampler(network, Evidence())(1, rng)[0]
        leaves = [variable for variable, below in enumerate(children(network)) if not below]
        observed = rng.permutation(leaves)[: max(1, len(leaves) // 3)].tolist()
        evidence = Evidence({variable: int(case[variable]) for variable in observed})
        self.question = Query(network, evidence, tuple(range(len(network.variables))))
        self.truth = np.concatenate(marginals(self.question, EXACT, SamplerOptions()).tables)
        with tempfile.TemporaryDirectory() as folder:
            plain = Path(folder) / "network.bif"
            plain.write_bytes(gzip.decompress(path.read_bytes()))
            self.peer_network = pyagrum.loadBN(str(plain))

    def ours(self, method, samples, seed):
        return marginals(self.question, method, SamplerOptions(seed, 1, samples)).tables

    def peers(self, sampler, samples, seed):
        variables, findings = self.question.network.variables, self.question.evidence.findings
        signal.alarm(2 * MOST_SECONDS)  # with no handler, this ends the process
        pyagrum.initRandom(seed + 1)  # 0 would mean the clock
        inference = getattr(pyagrum, sampler)(self.peer_network)
        inference.setEvidence({variables[v].name: state for v, state in findings.items()})
        inference.setEpsilon(1e-300)
        inference.setMinEpsilonRate(1e-300)
        inference.setMaxIter(samples)
        inference.setMaxTime(MOST_SECONDS)
        inference.makeInference()
        return [inference.posterior(variable.name).toarray().copy() for variable in variables]

    def measure(self, solve):
        """Median seconds and error of `solve(seed)`. A refusal counts as an infinite error."""

        def error(seed):
            try:
                return float(np.abs(np.concatenate(solve(seed)) - self.truth).max())
            except InputError, pyagrum.GumException:
                return np.inf

        seconds, errors = zip(*(timed(partial(error, seed)) for seed in SEEDS), strict=True)
        return statistics.median(seconds), statistics.median(errors)

    def seconds_to_target(self, solve, give_up=MOST_SECONDS):
        for samples in SAMPLE_LADDER:
            seconds, error = self.measure(partial(solve, samples))
            if seconds >= give_up:
                break
            if error <= TARGET_ERROR:
                return seconds
            if samples > 10_000 and seconds * (error / TARGET_ERROR) ** 2 > 4 * give_up:
                break  # errors fall no faster than the square root of the time
        return np.inf

    def peer_seconds_to_target(self, sampler, give_up):
        context = multiprocessing.get_context("fork")
        seconds = context.Value("d", np.inf, lock=False)

        def climb():
            seconds.value = self.seconds_to_target(partial(self.peers, sampler), give_up)

        process = context.Process(target=climb)
        process.start()
        process.join(LADDER_SECONDS)
        process.kill()
        process.join()
        return seconds.value


def error_row(task):
    results = (task.measure(partial(task.ours, *run)) for run in RUNS)
    return [task.name, *(f"{error:.2g} in {seconds:.2g} s" for seconds, error in results)]


def race_row(task):
    ours = [task.seconds_to_target(partial(task.ours, method)) for method in SAMPLERS]
    best, winner = MOST_SECONDS, None
    for sampler in PEERS:
        if (seconds := task.peer_seconds_to_target(sampler, best)) < best:
            best, winner = seconds, sampler
    over = "" if winner else "over "
    ratios = [f"{over}{best / seconds:.0f}x" if seconds < np.inf else None for seconds in ours]
    return [task.name, *ours, f"{over}{best:.3g}", winner, *ratios]


def main(names):
    pyagrum.setNumberOfThreads(1)
    tasks = list(map(Task, names))
    columns = [f"{method}, {samples:,}" if samples else method for method, samples in RUNS]
    print_table("Largest error, and time", ["Network", *columns], map(error_row, tasks))
    ratios = [f"{sampler} ratio" for sampler in SAMPLERS]
    header = ["Network", *SAMPLERS, "pyAgrum", "Its fastest sampler", *ratios]
    print_table(f"Seconds to an error of {TARGET_ERROR}", header, map(race_row, tasks))


if __name__ == "__main__":
    main(sys.argv[1:] or NETWORKS)
