"""Variational LDA, pLSA, LSA and bulk inference against scikit-learn and gensim, from counts.

LDA and pLSA are default against default, as whole processes from one file of counts to saved
topics. The lead is over the fastest peer of comparable quality, or else over scikit-learn.
"""

import argparse
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.sparse import save_npz
from sklearn.decomposition import LatentDirichletAllocation
from threadpoolctl import threadpool_limits

from benchmarks.corpora import (
    DOCSTRINGS,
    MEDQUAD,
    NEWSGROUPS,
    SENTENCES,
    WORK,
    counts_file,
    prepared,
)
from benchmarks.harness import (
    THREADS,
    TOPICTOOL,
    median_seconds,
    prepare_processes,
    print_ratios,
    print_table,
    run_process,
    timed,
)
from benchmarks.peers import HAVE_GENSIM, PeerJob
from benchmarks.yardstick import model_perplexity, perplexity, training_perplexity
from topictool.core.machine import Workers
from topictool.corpus.corpus import Corpus
from topictool.topics.settings import Settings
from topictool.topics.storage import load_model
from topictool.topics.training import train_model

COMPARABLE = 1.05  # a peer's perplexity may be this many times ours
LONG_NMF = 15  # seconds; longer runs are made once, to keep the table affordable
METHODS = {
    "Gibbs": ("gibbs", None),
    "Variational, online": ("variational", "online"),
    "Variational, batch": ("variational", "batch"),
    "pLSA": ("plsa", None),
}


class OurJob:
    """`topictool train` as plain LDA, in the form of a PeerJob."""

    def __init__(self, name, n_topics, method):
        self._words, self._path = prepared(name).corpus.vocabulary.words, WORK / "methods.topics"
        options = ["--method", method, "-k", n_topics, "-o", self._path]
        self._command = [*TOPICTOOL, "train", counts_file(name), "--plain", *options]

    def __call__(self):
        run_process(self._command)

    def results(self):
        model = load_model(self._path)
        rows = {word: row for row, word in enumerate(model.vocabulary.words)}
        weights = model.word_probabilities()[[rows[word] for word in self._words]]
        return {"weights": weights, "doc_prior": model.doc_prior}


def train(corpus, n_topics, method, **settings):
    with threadpool_limits(1):  # as the command line does
        return train_model(corpus, Settings(n_topics, method, **settings), threads=THREADS)


def fold_in(model, bags):
    with Workers(THREADS) as workers:
        return model.place(bags, workers)


def matrix_of(data, bags):
    return bags.counts().matrix(len(data.corpus.vocabulary)).astype(np.float64)


def cell(seconds, quality):
    return f"{seconds:.2f} ({quality:.0f})"


def compare(jobs, score, **timing):
    """A cell for each tool, our lead, whom it is over, and our perplexity against theirs."""
    jobs["topictool"]()  # compiles
    seconds = median_seconds(jobs, **timing)
    scores = {tool: score(job.results()) for tool, job in jobs.items()}
    peers = jobs.keys() - {"topictool"}
    comparable = (peer for peer in peers if scores[peer] <= COMPARABLE * scores["topictool"])
    rival = min(comparable, key=seconds.get, default="scikit-learn")
    cells = {tool: cell(seconds[tool], scores[tool]) for tool in jobs}
    return cells | {
        "Lead": seconds[rival] / seconds["topictool"],
        "Over": rival,
        "Our perplexity": f"{scores['topictool'] / scores[rival] - 1:+.1%}",
    }


def variational(name, n_topics, repeats):
    given = {"counts": counts_file(name), "n_topics": n_topics, "threads": THREADS}
    jobs = {
        "topictool": OurJob(name, n_topics, "variational"),
        "scikit-learn": PeerJob("sklearn", "lda", **given),
    }
    if HAVE_GENSIM:
        jobs["gensim"] = PeerJob("gensim", "lda", **given)

    def score(fit):
        return perplexity(fit["weights"], prepared(name).test, fit["doc_prior"])

    return compare(jobs, score, repeats=repeats)


def converged(name, n_topics, _repeats):
    data, cells = prepared(name), {}
    for column, (method, updates) in METHODS.items():
        seconds, model = timed(partial(train, data.corpus, n_topics, method, updates=updates))
        cells[column] = cell(seconds, model_perplexity(model, data.test))
    return cells


def plsa(name, n_topics, repeats):
    matrix = matrix_of(prepared(name), prepared(name).train)
    jobs = {
        "topictool": OurJob(name, n_topics, "plsa"),
        "scikit-learn": PeerJob("sklearn", "nmf", counts=counts_file(name), n_topics=n_topics),
    }

    def score(fit):
        return training_perplexity(fit["weights"], matrix)

    return compare(jobs, score, repeats=repeats, long=LONG_NMF)


def lsa(name, n_topics, _repeats):
    data = prepared(name)
    seconds, model = timed(partial(train, data.corpus, n_topics, "lsa"))
    counts = data.train.counts()
    matrix = counts._replace(counts=model.weighting.values(counts)).matrix(len(model.vocabulary))

    def with_variance(seconds, axes):
        return f"{seconds:.2f} ({((matrix @ axes) ** 2).sum() / (matrix.data**2).sum():.2%})"

    cells = {"topictool": with_variance(seconds, model.weights)}
    if HAVE_GENSIM:
        save_npz(weighted := WORK / "weighted.npz", matrix)
        job = PeerJob("gensim", "lsa", weighted=weighted, n_topics=n_topics)
        job()
        its = job.results()
        cells |= {"gensim": with_variance(**its), "Lead": float(its["seconds"] / seconds)}
    return cells


def inference(name, n_topics, repeats):
    data = prepared(name)
    peer = LatentDirichletAllocation(n_topics, n_jobs=THREADS, random_state=0)
    peer.fit(matrix_of(data, data.train))
    model = train(data.corpus, n_topics, "variational")
    jobs = {
        "scikit-learn": partial(peer.transform, matrix_of(data, data.test)),
        "topictool": partial(fold_in, model, data.test),
    }
    seconds = median_seconds(jobs, repeats)
    rates = {tool: len(data.test) / taken for tool, taken in seconds.items()}
    return rates | {"Lead": rates["topictool"] / rates["scikit-learn"]}


class Table(NamedTuple):
    title: str
    columns: list[str]
    corpora: tuple[str, ...] = (NEWSGROUPS,)
    sizes: tuple[int, ...] = (20, 100)


LEAD = ["Lead", "Over", "Our perplexity"]
TABLES = {
    variational: Table(
        "Variational LDA with defaults, whole processes: seconds (held-out perplexity)",
        ["scikit-learn", "gensim", "topictool", *LEAD],
        (NEWSGROUPS, DOCSTRINGS),
    ),
    converged: Table(
        "Default training: seconds (held-out perplexity)",
        list(METHODS),
        (NEWSGROUPS, MEDQUAD, SENTENCES),
        (100,),
    ),
    plsa: Table(
        "pLSA and KL-loss NMF with defaults, whole processes: seconds (training perplexity)",
        ["scikit-learn", "topictool", *LEAD],
        (NEWSGROUPS, DOCSTRINGS),
    ),
    lsa: Table("LSA, in process: seconds (variance kept)", ["gensim", "topictool", "Lead"]),
    inference: Table(
        "Inference from counts: documents a second", ["scikit-learn", "topictool", "Lead"]
    ),
}


def report(measure, chosen):
    title, columns, corpora, sizes = TABLES[measure]
    leads = []

    def rows():
        for name, n_topics in product(chosen.corpora or corpora, chosen.topics or sizes):
            cells = measure(name, n_topics, chosen.repeats)
            if "Lead" in cells:
                leads.append(cells["Lead"])
            yield name, n_topics, *map(cells.get, columns)

    print_table(title, ["Corpus", "K", *columns], rows())
    print_ratios("Lead", leads)


def load_kernels():
    corpus = Corpus.of_terms([["a", "b"] * 2000, ["b", "c"] * 2000])
    for method in ("gibbs", "variational", "lsa"):
        fold_in(train(corpus, 2, method), next(corpus.bags()))


def main():
    measures = {measure.__name__: measure for measure in TABLES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=measures, default=list(measures))
    corpora = [NEWSGROUPS, MEDQUAD, SENTENCES, DOCSTRINGS]
    parser.add_argument("--corpora", nargs="+", choices=corpora)
    parser.add_argument("--topics", nargs="+", type=int)
    parser.add_argument("--repeats", type=int, default=3)
    chosen = parser.parse_args()
    prepare_processes()
    load_kernels()
    for table in chosen.tables:
        report(measures[table], chosen)


if __name__ == "__main__":
    main()
