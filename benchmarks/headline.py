"""From files to 100 topics of plain LDA, beside each peer's 1,000 sweeps.

Our time is the whole process. Peers are handed our terms, so their times leave out reading and
tokenising the files, and their imports. Our default run is the median time, and the mean quality,
of three seeds.
"""

import argparse
import statistics
from functools import partial
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from benchmarks import samplers
from benchmarks.corpora import (
    DOCSTRINGS,
    MEDQUAD,
    NEWSGROUPS,
    SENTENCES,
    WORK,
    files,
    prepared,
    terms_file,
)
from benchmarks.harness import ROOT, THREADS, TOPICTOOL, print_table, run_process, timed
from benchmarks.yardstick import perplexity
from topictool.topics.coherence import TOP_WORDS, Cooccurrences
from topictool.topics.storage import load_model

N_TOPICS, FULL = 100, 1000
PLOT = ROOT / "docs/images/headline.svg"


class Point(NamedTuple):
    seconds: float
    perplexity: float
    npmi: float
    sweeps: int

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.perplexity:.0f}, {self.npmi:.3f}"


def judged(name, seconds, weights, doc_prior, sweeps):
    corpus, test, _ = prepared(name)
    best = np.argsort(-weights, axis=0)[:TOP_WORDS].T
    counter = Cooccurrences([[corpus.vocabulary.words[word] for word in row] for row in best])
    for shard in corpus.final_shards():
        counter.add(shard)
    npmi = counter.coherence().npmi.mean()
    return Point(seconds, perplexity(weights, test, doc_prior), npmi, sweeps)


def ours(name, sweeps=None, seed=0):
    path, split = WORK / "headline.topics", files(name)
    command = [*TOPICTOOL, "train", split.train, "-k", N_TOPICS, "--plain", "--seed", seed]
    command += ["--threads", THREADS, "-o", path] + ["--lines"] * split.lines
    command += ["--iterations", sweeps] * bool(sweeps)
    seconds, _ = timed(partial(run_process, command))
    model = load_model(path)
    fit = (model.word_probabilities(), model.doc_prior, model.training.iterations)
    return judged(name, seconds, *fit)


def by_default(name):
    ours(name, 40)  # compiles
    seconds, perplexities, npmis, sweeps = zip(*(ours(name, seed=n) for n in range(3)), strict=True)
    return Point(statistics.median(seconds), np.mean(perplexities), np.mean(npmis), max(sweeps))


def theirs(tool, name, sweeps):
    job = samplers.Job(str(terms_file(name)), N_TOPICS, sweeps, learn_priors=True)
    outcome = samplers.run(tool, job, prepared(name).corpus.vocabulary.words)
    return judged(name, outcome.seconds, outcome.weights, outcome.doc_prior, sweeps)


def plot(curves, default):
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    for (tool, points), marker in zip(curves.items(), "os^D", strict=False):
        axes.plot(*zip(*(point[:2] for point in points), strict=True), marker=marker, label=tool)
    axes.annotate(
        "default run",
        default[:2],
        (40, 28),
        textcoords="offset points",
        arrowprops={"arrowstyle": "->"},
    )
    axes.set_title(f"{NEWSGROUPS}, {N_TOPICS} topics, {THREADS} threads, up to {FULL:,} sweeps")
    axes.set(xlabel="Seconds", ylabel="Held-out perplexity (lower is better)", xscale="log")
    axes.set_xticks([2, 5, 10, 20, 50, 100], ["2", "5", "10", "20", "50", "100"])
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "topictool"}):
        figure.savefig(PLOT, metadata={"Date": None})


def rows(names, peers):
    for name in names:
        default, longest = by_default(name), ours(name, FULL)
        full = {tool: theirs(tool, name, FULL) for tool in peers}
        lead = min(point.seconds for point in full.values()) / default.seconds
        gap = f"{default.perplexity / longest.perplexity - 1:+.1%}"
        yield name, default, default.sweeps, longest, gap, *full.values(), f"{lead:.1f}x"
        if name == NEWSGROUPS:
            curves = {"topictool": sorted([ours(name, 30), ours(name, 80), default, longest])}
            for tool in peers:
                curves[tool] = [theirs(tool, name, 100), theirs(tool, name, 300), full[tool]]
            plot(curves, default)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--corpora", nargs="+", default=[NEWSGROUPS, MEDQUAD, SENTENCES, DOCSTRINGS]
    )
    parser.add_argument("--peers", nargs="+", default=samplers.peers())
    chosen = parser.parse_args()
    print_table(
        f"Files to {N_TOPICS} topics: time, held-out perplexity, NPMI",
        ["Corpus", "topictool", "Sweeps", f"With {FULL:,}", "Gap", *chosen.peers, "Lead"],
        rows(chosen.corpora, chosen.peers),
    )


if __name__ == "__main__":
    main()
