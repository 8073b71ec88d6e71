"""Bytes and time per pass of variational training on a loopback cluster. Linux only."""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.corpora import MEDQUAD, NEWSGROUPS, SENTENCES, prepared
from benchmarks.harness import THREADS, print_table
from tests.loopback import loopback_cluster
from topictool.topics.settings import Settings
from topictool.topics.training import train_model


def loopback_bytes():
    """All that this machine has sent to itself, so nothing else should be using the interface."""
    return int(Path("/sys/class/net/lo/statistics/tx_bytes").read_text())


def per_pass(corpus, settings):
    """The model, and the median seconds and bytes of the passes after the first."""
    marks = []
    model = train_model(
        corpus,
        settings,
        threads=THREADS,
        on_step=lambda step: marks.append((time.perf_counter(), loopback_bytes())),
    )
    return model, *np.median(np.diff(marks, axis=0), axis=0).tolist()


def rows(corpus, settings, worker_counts):
    alone, seconds, _ = per_pass(corpus, settings)
    yield "none", seconds, None, None, None
    for n_workers in worker_counts:
        with loopback_cluster(n_workers) as cluster:
            model, seconds, sent = per_pass(corpus, replace(settings, cluster=cluster.address))
        moved = abs(model.weights - alone.weights).sum() / 2 / corpus.n_tokens
        yield n_workers, seconds, sent / 1e6, sent / corpus.n_tokens, f"{moved:.0e}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", choices=[NEWSGROUPS, MEDQUAD, SENTENCES], default=NEWSGROUPS)
    parser.add_argument("--topics", type=int, default=100)
    parser.add_argument("--passes", type=int, default=10)
    parser.add_argument("--workers", nargs="+", type=int, default=[1, 2])
    chosen = parser.parse_args()
    corpus = prepared(chosen.corpus).corpus
    size = f"{corpus.n_tokens:,} tokens of {len(corpus.vocabulary):,} words"
    with threadpool_limits(1):  # as the command line does
        print_table(
            f"A pass over {chosen.corpus}: {size}, {chosen.topics} topics",
            ["Workers", "Seconds", "MB sent", "Bytes a token", "Part of tokens in another topic"],
            rows(corpus, Settings(chosen.topics, "variational", chosen.passes), chosen.workers),
        )


if __name__ == "__main__":
    main()
