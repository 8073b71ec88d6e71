"""Timing, memory and tables for every benchmark."""

import compileall
import math
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

THREADS = 2
ROOT = Path(__file__).parent.parent
TOPICTOOL = [sys.executable, "-m", "topictool"]


def data_folder():
    if not os.environ.get("TOPICTOOL_DATA"):
        sys.exit("Set TOPICTOOL_DATA to the folder of benchmark data; see docs/speed.md.")
    return Path(os.environ["TOPICTOOL_DATA"]).resolve()


def prepare_processes():
    """Compile our bytecode, as pip did the peers', and leave every child only THREADS cores."""
    compileall.compile_dir(ROOT / "topictool", quiet=1)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])


def timed(job):
    """Seconds that `job()` took, and its result."""
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result


def median_seconds(jobs, repeats=3, long=math.inf):
    """Run the named jobs in turn, so that a drift in the machine's speed falls on all alike.

    A job that takes over `long` seconds is not repeated.
    """
    runs = {name: [] for name in jobs}
    for _ in range(repeats):
        for name, job in jobs.items():
            if min(runs[name], default=0) <= long:
                runs[name].append(timed(job)[0])
    return {name: statistics.median(seconds) for name, seconds in runs.items()}


def run_process(command, **options):
    """Run a command to its end, quietly. Returns its peak resident memory in MB."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([str(part) for part in command], **quiet | options)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return usage.ru_maxrss / 1024


def print_table(title, header, rows):
    """Print a Markdown table, each row as soon as it is measured. Returns the rows."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    printed = []
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)
        printed.append(row)
    return printed


def print_ratios(title, ratios):
    if ratios:
        mean, median = statistics.geometric_mean(ratios), statistics.median(ratios)
        print(
            f"\n{title}: geometric mean {mean:.2f}, median {median:.2f},"
            f" from {min(ratios):.2f} to {max(ratios):.2f} (n = {len(ratios)})"
        )


def _cell(value):
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return "" if value is None else str(value)
