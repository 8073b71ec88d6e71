"""A search for slow corners: every command and function at three sizes, and odd shapes of input.

Each job runs once, in a process of its own, and again if it had to compile. This module imports
nothing heavy, because a child inherits its parent's peak memory.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
from functools import partial
from typing import NamedTuple

from benchmarks.harness import ROOT, THREADS, TOPICTOOL, print_table, run_process, timed

SECONDS, BYTES, PEER_SECONDS = 60, 8 * 2**30, 10
SIZES = {"tiny": 0.02, "usual": 1, "large": 10}
SWEEPS = 40

NETWORK = "network.bif --evidence-file findings.txt"
COMMANDS = {  # {n} is 1,000 at the usual size
    "topics": [
        "train old.csv -k 20 -o out.topics",
        "train old.csv -k 20 --method variational --iterations 10 -o out.topics",
        "train old.csv -k 20 --method plsa --iterations 10 -o out.topics",
        "train old.csv -k 20 --method lsa -o out.topics",
        "infer old.csv",
        "infer new.csv --explain",
        "topics",
        "evaluate old.csv",
        "similar note.txt old.csv",
        "documents 0 old.csv",
        "themes",
        "label 0 Name",
        "merge 0 1",
        "split 0 old.csv",
        "drop 0",
        "infer old.csv -o out.xlsx",
        "effects old.csv --formula s(date) --chart out.pdf",
        "wording 0 old.csv --by date",
        "trends old.csv --by date --chart out.svg",
        "report old.csv --by date --excerpts -o out.html",
        "generate -n {n} --length 100",
        "update new.csv",
        "ingest old.csv -o out.corpus",
        "tokenize old.csv",
        "tokenize new.csv --explain",
        "export topic-words -o out.tsv",
        "export doc-topics old.csv -o out.txt",
        "export pyldavis old.csv -o out.json",
        "export mm old.csv -o out.mm",
        "info",
        "examples out-examples",
    ],
    "bn": [
        f"bn query {NETWORK}",
        f"bn query {NETWORK} --method belief-propagation",
        f"bn query {NETWORK} --method mean-field",
        f"bn query {NETWORK} --method gibbs --samples 10000",
        f"bn query {NETWORK} --method likelihood-weighting --samples 10000",
        "bn query alarm.bif --cases gaps.tsv",
        f"bn probability {NETWORK}",
        f"bn explain {NETWORK}",
        "bn independent network.bif v0 v9 --given v5",
        f"bn diagnose {NETWORK} v0 v1",
        "bn troubleshoot device/network.bif v0=no --costs device/costs.csv",
        "bn info network.bif",
        f"bn draw {NETWORK}",
        f"bn sample {NETWORK} -n 1000",
        "bn fit alarm.bif complete.tsv",
        "bn fit alarm.bif gaps.tsv",
        "bn convert network.bif -o out.xmlbif",
    ],
    "hmm": [
        "hmm filter hmm.json sequences.txt",
        "hmm smooth hmm.json sequences.txt",
        "hmm decode hmm.json sequences.txt",
        "hmm score hmm.json sequences.txt",
        "hmm train sequences.txt --states 8 -o out.json",
        "hmm sample hmm.json -n {n} --length 100",
        "hmm unroll hmm.json --steps {n} -o out.bif",
    ],
}

MODEL = "model = load('model.topics')"
TEXTS = "import csv; texts = [row['text'] for row in csv.DictReader(open('old.csv'))]"
COUNTS = (
    f"{TEXTS}; from sklearn.feature_extraction.text import CountVectorizer;"
    "from topictool import TopicEstimator; estimator = TopicEstimator(20, max_iter=20);"
    "counts = CountVectorizer(stop_words='english').fit_transform(texts)"
)
CALLS = {  # the call that is timed, and what comes before it
    "train(texts, 20, iterations=20)": TEXTS,
    "load('model.topics')": "",
    "model.infer(texts)": f"{MODEL}; {TEXTS}",
    "[model.infer(text) for text in texts[::10]]": f"{MODEL}; {TEXTS}",
    "model.word_probabilities()": MODEL,
    "model.save('out.topics')": MODEL,
    "read_network('network.bif')": "",
    "query(network, evidence={'v9': 'yes'})": "network = read_network('network.bif')",
    "estimator.fit(counts)": COUNTS,
    "estimator.transform(counts)": f"{COUNTS}; estimator.fit(counts)",
    "estimator.score(counts)": f"{COUNTS}; estimator.fit(counts)",
}
CALL_SCRIPT = """
import logging; logging.basicConfig(level=logging.INFO)
from benchmarks.harness import timed
from topictool import load, query, read_network, train
{before}
print(timed(lambda: {call})[0])
"""

TERMS, LINES = "documents.txt --input-format terms", "documents.txt --lines"
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2,+popcnt,+lzcnt",
    "NUMBA_CACHE_DIR": str(ROOT / "build/bench/avx2-kernels"),
}
SHAPES = {  # folder, input, K, environment
    "Documents of 100 tokens": ("plain", TERMS, 50, {}),
    "The same, AVX2 only": ("plain", TERMS, 50, AVX2),
    "Documents of 4 tokens": ("short", TERMS, 50, {}),
    "Documents of 200,000 tokens": ("long", TERMS, 50, {}),
    "500,000 words": ("wide", TERMS, 50, {}),
    "2 topics": ("plain", TERMS, 2, {}),
    "2,000 topics": ("quarter", TERMS, 2000, {}),
    "English text": ("english", LINES, 50, {}),
    "Synthetic Cyrillic text": ("cyrillic", LINES, 50, {}),
    "Synthetic Chinese text": ("chinese", LINES, 50, {}),
}
USES = ["infer {}", "topics", "evaluate {}", "report -o out.html", "export topic-words -o out.tsv"]
SWEEP_SCRIPT = """
from benchmarks.samplers import Job, run
short, full = (run({tool!r}, Job({path!r}, {k}, n), []).seconds for n in (1, 1 + {sweeps}))
print((full - short) / {sweeps})
"""

GRAPHS = [
    f"{name}-{size}"
    for name in ("chain", "naive-bayes", "grid", "table")
    for size in ("small", "large")
]


class Run(NamedTuple):
    seconds: float = 0
    megabytes: float = 0
    failure: str = ""

    def __str__(self):
        return self.failure or f"{self.seconds:.3g} ({self.megabytes:.0f})"


def run(command, folder, environment=None, limit=SECONDS, may_compile=True):
    """Leaves stdout in the folder's file `out`. The model is a copy, as some commands change it."""
    shutil.rmtree(folder / "out-examples", ignore_errors=True)
    if (folder / "model.topics").exists():
        shutil.copy(folder / "model.topics", folder / "copy.topics")
    model = {"TOPICTOOL_MODEL": "copy.topics"}
    options = {"cwd": folder, "env": os.environ | model | (environment or {})}
    with (folder / "out").open("w") as out, (folder / "errors").open("w") as errors:
        limited = ["timeout", "--kill-after=2", limit, *command]
        try:
            found = Run(*timed(partial(run_process, limited, stdout=out, stderr=errors, **options)))
        except subprocess.CalledProcessError as error:
            last = " ".join((folder / "errors").read_text().splitlines()[-1:])[:100]
            return Run(failure=f"over {limit} s" if error.returncode == 124 else f"failed: {last}")
    if may_compile and "Compiling for" in (folder / "errors").read_text():
        return run(command, folder, environment, limit, may_compile=False)
    return found


def run_command(words, folder, environment=None):
    return run([*TOPICTOOL, *words.split()], folder, environment)


def run_script(script, folder, environment=None):
    """For a script that prints the seconds that count."""
    found = run([sys.executable, "-c", script], folder, environment)
    return found if found.failure else found._replace(seconds=float((folder / "out").read_text()))


def with_growth(name, tiny, usual, large):
    if usual.failure or large.failure:
        return f"`{name}`", tiny, usual, large, None, None
    growth = large.seconds / usual.seconds, large.megabytes / usual.megabytes
    return f"`{name}`", tiny, usual, large, *growth


def command_row(words, root, scale):
    counts = {size: max(1, round(1000 * share * scale)) for size, share in SIZES.items()}
    return with_growth(words, *(run_command(words.format(n=counts[s]), root / s) for s in SIZES))


def call_row(call, root, _scale):
    script = CALL_SCRIPT.format(before=CALLS[call], call=call)
    return with_growth(call, *(run_script(script, root / size) for size in SIZES))


def shape_row(name, root, _scale):
    place, source, k, environment = SHAPES[name]
    folder = root / place
    command = partial(run_command, folder=folder, environment=environment)
    every_word = "--min-documents 1" * (source == TERMS)
    trained = command(f"train {source} {every_word} -k {k} --iterations {SWEEPS} -o model.topics")
    if failure := trained.failure or command(f"tokenize {source}").failure:
        return name, k, None, None, None, failure
    terms = (folder / "out").replace(folder / "terms.txt")
    with terms.open(encoding="utf-8") as lines:
        n_tokens = sum(line.count(" ") + 1 for line in lines if line.strip())

    def nanoseconds(found):
        return found.failure or found.seconds / n_tokens * 1e9

    script = partial(SWEEP_SCRIPT.format, path=str(terms), k=k, sweeps=SWEEPS)
    sweeps = [run_script(script(tool=t), folder, environment) for t in ("topictool", "tomotopy")]
    uses = [command(use.format(source)) for use in USES]
    return name, k, f"{n_tokens:,}", *map(nanoseconds, sweeps), trained, nanoseconds(uses[0]), *uses


def graph_row(name, root, _scale):
    folder = root / name
    with (folder / "network.bif").open() as lines:
        n_variables = sum(line.startswith("variable") for line in lines)
    job = {
        "network": "network.bif",
        "names": [f"v{v}" for v in range(n_variables)],
        "findings": dict(line.split("=") for line in (folder / "findings.txt").read_text().split()),
        "threads": THREADS,
    }
    (folder / "job.json").write_text(json.dumps(job))
    peer = [sys.executable, "-m", "benchmarks.network_peer", "job.json"]
    ours = run_command(f"bn query {NETWORK} --method junction-tree", folder)
    others = (run_command(f"bn {words} {NETWORK}", folder) for words in ("explain", "sample"))
    return name, n_variables, ours, run(peer, folder, limit=PEER_SECONDS), *others


BY_SIZE = ["Job", "Tiny", "Usual", "10 times usual", "Growth in time", "in memory"]
BY_SHAPE = ["Shape", "K", "Tokens", "ns a token a sweep", "tomotopy's", f"train, {SWEEPS} sweeps"]
BY_SHAPE += ["infer, ns a token", *(use.split()[0] for use in USES)]
BY_GRAPH = ["Shape", "Variables", "query", "pyAgrum's", "explain", "sample"]
GROUPS = {  # title, header, rows, and how to measure one
    "topics": ("Topic commands, usually 1,000 documents", BY_SIZE, COMMANDS["topics"], command_row),
    "bn": ("Networks, usually 200 variables or 1,000 cases", BY_SIZE, COMMANDS["bn"], command_row),
    "hmm": ("Hidden Markov models, usually 20,000 steps", BY_SIZE, COMMANDS["hmm"], command_row),
    "api": ("The first call in Python, on the same inputs", BY_SIZE, CALLS, call_row),
    "shapes": ("Odd corpora", BY_SHAPE, SHAPES, shape_row),
    "graphs": ("Odd networks", BY_GRAPH, GRAPHS, graph_row),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"of {', '.join(GROUPS)}; by default all")
    parser.add_argument("--rows", default="", help="only the rows whose name has this text")
    parser.add_argument("--scale", type=float, default=1.0, help="share of the full input size")
    chosen = parser.parse_args()
    if unknown := set(chosen.groups) - set(GROUPS):
        parser.error(f"there is no group {unknown.pop()}")
    os.environ["PYTHONPATH"] = str(ROOT)  # jobs run in their inputs' folders
    root = ROOT / "build" / "bench" / f"corners-{chosen.scale:g}"
    if not (root / "whole").exists():
        make = [sys.executable, "-m", "benchmarks.corner_inputs", root, chosen.scale]
        run_process(make, stderr=None)
        (root / "whole").touch()
    resource.setrlimit(resource.RLIMIT_AS, (BYTES, BYTES))
    for group in chosen.groups or GROUPS:
        title, header, names, measure = GROUPS[group]
        rows = (measure(name, root, chosen.scale) for name in names if chosen.rows in name)
        print_table(f"{title}: seconds (peak MB)", header, rows)


if __name__ == "__main__":
    main()
