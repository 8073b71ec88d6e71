"""Timing, memory and tables for every benchmark."""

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


def timed(job):
    """Seconds that `job()` took, and its result."""
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result


def median_seconds(jobs, repeats=3):
    """Run the named jobs in turn, so that a drift in the machine's speed falls on all alike."""
    runs = [{name: timed(job)[0] for name, job in jobs.items()} for _ in range(repeats)]
    return {name: statistics.median(run[name] for run in runs) for name in jobs}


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
    """Print a Markdown table, each row as soon as it is measured."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)


def _cell(value):
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return "" if value is None else str(value)
