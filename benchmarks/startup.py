"""How long small commands take, and how long the first training run spends compiling."""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import (
    ROOT,
    TOPICTOOL,
    median_seconds,
    prepare_processes,
    print_table,
    run_process,
    timed,
)

EXAMPLES = ROOT / "corpora"


def first_runs(folder):
    for n_topics in (10, 500):
        cache = os.environ | {"NUMBA_CACHE_DIR": str(folder / f"cache-{n_topics}")}
        train = [*TOPICTOOL, "train", EXAMPLES / "triage/notes.txt", "--lines", "-k", n_topics]
        job = partial(run_process, [*train, "-o", folder / f"{n_topics}.topics"], env=cache)
        first, later = timed(job)[0], timed(job)[0]
        yield n_topics, first, later, first - later


def small_commands(folder):
    commands = {
        "--help": ["--help"],
        "infer note.txt": ["infer", EXAMPLES / "triage/note.txt", "-m", folder / "10.topics"],
        "bn query alarm.bif": ["bn", "query", EXAMPLES / "networks/alarm.bif", "-e", "BP=LOW"],
    }
    baseline = 'python -c "import numpy, click"'
    jobs = {baseline: partial(run_process, [sys.executable, "-c", "import numpy, click"])}
    jobs |= {name: partial(run_process, [*TOPICTOOL, *words]) for name, words in commands.items()}
    seconds = median_seconds(jobs, repeats=15)
    for name, taken in seconds.items():
        yield f"`{name}`", taken * 1000, f"{taken / seconds[baseline]:.2f}x"


def main():
    prepare_processes()
    with tempfile.TemporaryDirectory() as name:
        header = ["K", "First run", "Later run", "Compiling"]
        print_table("Training on the triage notes: seconds", header, first_runs(Path(name)))
        print_table("Start-up", ["Command", "ms", "Ratio"], small_commands(Path(name)))


if __name__ == "__main__":
    main()
