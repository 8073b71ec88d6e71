"""pyAgrum's side of the network benchmark: `python -m benchmarks.network_peer JOB.json`.

It is a process of its own so that memory and time can be capped, and imports nothing of ours.
"""

import csv
import json
import resource
import signal
import sys
import time
from pathlib import Path

import pyagrum

MOST_BYTES, MOST_SECONDS = 8 * 2**30, 120


def marginals(engine, findings, names):
    engine.setEvidence(findings)
    engine.makeInference()
    return [engine.posterior(name).tolist() for name in names]


def new_engine(job):
    network = pyagrum.loadBN(job["network"])
    engine = pyagrum.LazyPropagation(network)
    engine.setNumberOfThreads(job["threads"])
    return network, engine  # the engine does not keep its network alive


def answer(job):
    _network, engine = new_engine(job)
    if "cases" not in job:
        return marginals(engine, job["findings"], job["names"])
    with Path(job["cases"]).open(newline="") as file:
        for row in csv.DictReader(file):
            findings = {name: state for name, state in row.items() if state}
            last = marginals(engine, findings, job["names"])
    return last


if __name__ == "__main__":
    # Set here, since capping from outside takes a fork that would be timed as pyAgrum's.
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    signal.alarm(MOST_SECONDS)
    job = json.loads(Path(sys.argv[1]).read_text())
    start = time.perf_counter()
    tables = answer(job)
    json.dump({"seconds": time.perf_counter() - start, "tables": tables}, sys.stdout)
