"""Every Gibbs sampler behind one signature, each run in a process of its own on the same terms."""

import gzip
import json
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import ROOT, THREADS, timed

MALLET = Path(os.environ.get("MALLET", ROOT / "build/mallet/bin/mallet"))
ALPHA, BETA = 0.1, 0.01


class Job(NamedTuple):
    terms: str  # a file with a line of terms per document
    n_topics: int
    sweeps: int
    learn_priors: bool = False


class Outcome(NamedTuple):
    seconds: float  # from the file of terms to the topics
    megabytes: float  # peak, beyond the tool's imports
    weights: np.ndarray  # a row per word of the vocabulary, smoothed
    doc_prior: np.ndarray


def peers():
    return ["tomotopy", "topica", *["MALLET"] * MALLET.exists()]


def run(tool, job, words):
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result.npz")
        command = [sys.executable, "-m", "benchmarks.samplers", tool, json.dumps(job), result]
        subprocess.run(command, check=True, cwd=ROOT, stdout=subprocess.DEVNULL)
        with np.load(result) as saved:
            rows = {word: row for row, word in enumerate(saved["words"].tolist())}
            weights = saved["weights"][[rows[word] for word in words]]
            return Outcome(*saved["costs"].tolist(), weights, saved["doc_prior"])


# Each of these imports its tool and returns a function that trains. That returns a function that
# fetches the words, their weights and alpha, which is not counted.
def _topictool(job):
    from topictool import ingest
    from topictool.corpus.corpus import Corpus
    from topictool.topics.settings import Settings
    from topictool.topics.training import train_model

    fixed = {} if job.learn_priors else {"alpha": ALPHA, "beta": BETA, "fixed_priors": True}
    settings = Settings(job.n_topics, iterations=job.sweeps, **fixed)
    # Numba puts off most of its imports until the first call.
    train_model(Corpus.of_terms([["a"], ["b"]]), Settings(job.n_topics, iterations=1))

    def train():
        corpus = ingest([Path(job.terms)], input_format="terms", min_documents=1)
        model = train_model(corpus, settings, threads=THREADS)
        return lambda: (model.vocabulary.words, model.word_probabilities(), model.doc_prior)

    return train


def _tomotopy(job):
    import tomotopy

    warnings.filterwarnings("ignore", "The training result may differ")

    def train():
        model = tomotopy.LDAModel(k=job.n_topics, alpha=ALPHA, eta=BETA, seed=0)
        model.optim_interval = 10 * job.learn_priors
        for terms in _documents(job):
            model.add_doc(terms)
        model.train(job.sweeps, workers=THREADS)
        topics = map(model.get_topic_word_dist, range(job.n_topics))
        return lambda: (list(model.used_vocabs), np.column_stack(list(topics)), model.alpha)

    return train


def _topica(job):
    import topica

    def train():
        model = topica.LDA(
            job.n_topics,
            alpha_sum=ALPHA * job.n_topics,
            beta=BETA,
            optimize_interval=10 * job.learn_priors,
            burn_in=50,
            num_threads=THREADS,
        )
        last_state = {"num_samples": 1, "sample_interval": 1, "keep_theta_draws": False}
        model.fit(list(_documents(job)), iters=job.sweeps, progress=False, **last_state)
        return lambda: (model.vocabulary, model.topic_word.T, model.alpha)

    return train


def _mallet(job):
    folder = tempfile.TemporaryDirectory()
    imported, state = Path(folder.name, "corpus.mallet"), Path(folder.name, "state.gz")

    def call(command, **options):
        flags = [str(part) for name, value in options.items() for part in (f"--{name}", value)]
        words = [
            MALLET,
            command,
            *(flag.replace("_", "-") if flag[:2] == "--" else flag for flag in flags),
        ]
        subprocess.run(words, check=True, stderr=subprocess.DEVNULL)

    def train():
        terms = {"line_regex": "(.*)", "name": 0, "label": 0, "data": 1, "token_regex": "[^ ]+"}
        kept = {"keep_sequence": True, "preserve_case": True, "encoding": "UTF-8"}
        call("import-file", input=job.terms, output=imported, **terms, **kept)
        call(
            "train-topics",
            input=imported,
            num_topics=job.n_topics,
            alpha=ALPHA * job.n_topics,
            beta=BETA,
            num_iterations=job.sweeps,
            num_threads=THREADS,
            optimize_interval=10 * job.learn_priors,
            optimize_burn_in=50,
            show_topics_interval=0,
            random_seed=1,
            output_state=state,
        )
        return lambda: _read_mallet_state(Path(folder.name, state.name))

    return train


def _read_mallet_state(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        next(lines)
        alpha, (beta,) = (np.array(next(lines).split()[2:], float) for _ in range(2))
        tokens = [line.split()[-3:] for line in lines]
    words = {int(row): word for row, word, _ in tokens}
    weights = np.full((len(words), len(alpha)), beta)
    np.add.at(weights, tuple(np.array([(row, topic) for row, _, topic in tokens], int).T), 1)
    return [words[row] for row in range(len(words))], weights, alpha


def _documents(job):
    with Path(job.terms).open(encoding="utf-8") as lines:
        yield from filter(None, map(str.split, lines))


def _megabytes(field):
    """This process's own figure: getrusage would include the memory of its parent."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) / 1024


if __name__ == "__main__":
    tools = {"topictool": _topictool, "tomotopy": _tomotopy, "topica": _topica, "MALLET": _mallet}
    train = tools[sys.argv[1]](Job(*json.loads(sys.argv[2])))
    imports = _megabytes("VmRSS")
    seconds, fetch = timed(train)
    costs = seconds, _megabytes("VmHWM") - imports
    words, weights, doc_prior = fetch()
    np.savez(sys.argv[3], costs=costs, words=words, weights=weights, doc_prior=doc_prior)
