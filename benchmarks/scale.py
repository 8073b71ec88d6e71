"""Time and private memory for ten times the documents, under a cap on memory. Linux only."""

import argparse
import re
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.harness import ROOT, THREADS, TOPICTOOL, print_table, run_process

CAP = 2_000_000_000
LENGTH, WORDS, TOPICS = 100, 30_000, 50


def write_source(folder):
    """A model whose topics each have their own frequent words."""
    rng = np.random.default_rng(0)
    words = ["".join(word) for word in rng.choice(list("bdfgkmpqvxz"), (WORDS, 9))]
    seeds = (rng.permutation(words)[rng.zipf(1.1, 20_000) % WORDS] for _ in range(TOPICS))
    text, model = folder / "seed.txt", folder / "source.topics"
    text.write_text("".join(" ".join(seed) + "\n" for seed in seeds))
    options = ["--input-format", "terms", "--min-documents", 1, "-k", TOPICS, "--iterations", 10]
    run_process([*TOPICTOOL, "train", text, *options, "-o", model])
    return model


def write_documents(model, n_tokens):
    """Synthetic text from `generate`."""
    path = model.with_name(f"{n_tokens}.txt")
    options = ["-n", n_tokens // LENGTH, "--length", LENGTH, "--alpha", 0.1]
    with path.open("w") as file:
        run_process([*TOPICTOOL, "generate", "-m", model, *options], stdout=file)
    return path


def private_megabytes(pid):
    """Of a process and its children. Mapped files are left out, as the system can drop them."""
    try:
        found = re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
        children = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:  # it has just ended
        return 0
    own = int(found[1]) / 1024 if found else 0
    return own + sum(map(private_megabytes, " ".join(children).split()))


def measure(command):
    """Seconds and peak private megabytes, sampled."""
    start, peak = time.perf_counter(), 0.0
    process = subprocess.Popen(
        [*TOPICTOOL, *map(str, command)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP)),
    )
    while process.poll() is None:
        peak = max(peak, private_megabytes(process.pid))
        time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return time.perf_counter() - start, peak


def jobs(text):
    corpus, model = text.with_suffix(".corpus"), text.with_suffix(".topics")
    train = ["train", corpus, "-k", TOPICS, "-o", model, "--iterations"]
    return {
        "ingest": ["ingest", text, "--lines", "-o", corpus],
        "variational, 2 passes": [*train, 2, "--method", "variational"],
        "infer": ["infer", corpus, "-m", model],
        "Gibbs, 5 sweeps": [*train, 5],
    }


def rows(folder, n_tokens, threads):
    source = write_source(folder)
    tiny, small, large = (
        jobs(write_documents(source, size)) for size in (100_000, n_tokens, 10 * n_tokens)
    )
    for name in tiny:
        _, few, many = (measure([*job[name], "--threads", threads]) for job in (tiny, small, large))
        yield name, *few, *many, many[0] / few[0], many[1] / few[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--million-tokens", type=float, default=10, help="of the smaller corpus")
    parser.add_argument("--threads", type=int, default=THREADS)
    chosen = parser.parse_args()
    millions = chosen.million_tokens
    (ROOT / "build").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        print_table(
            f"{millions:g} and {10 * millions:g} million tokens, {TOPICS} topics, under 2 GB",
            ["Job", "Seconds", "MB", "Seconds at 10x", "MB at 10x", "Time ratio", "Memory ratio"],
            rows(Path(folder), round(millions * 1e6), chosen.threads),
        )


if __name__ == "__main__":
    main()
