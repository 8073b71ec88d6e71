"""Using a trained model: `infer` from text beside a scikit-learn pipeline, and opening a report."""

import sys
from functools import partial

import joblib
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from benchmarks.corpora import NEWSGROUPS, WORK, files
from benchmarks.harness import THREADS, TOPICTOOL, median_seconds, print_table, run_process, timed
from tests.web.browsing import CHROMIUM, chromium
from topictool import load

MODEL, PAGE = WORK / "applying.topics", WORK / "report.html"
PIPELINE = WORK / "pipeline.joblib"
PEER_SCRIPT = """
import sys, joblib, numpy, pathlib
pipeline = joblib.load(sys.argv[1])
for folder in map(pathlib.Path, sys.argv[2:]):
    texts = [path.read_text("latin-1") for path in sorted(folder.rglob("*")) if path.is_file()]
    numpy.savetxt(sys.stdout, pipeline.transform(texts), fmt="%.9g", delimiter="\\t")
"""


def texts(folder):
    return [path.read_text("latin-1") for path in sorted(folder.rglob("*")) if path.is_file()]


def inference(split):
    """Both as processes from files to rows, and both in Python from texts to an array."""
    run_process([*TOPICTOOL, "train", split.train, "-k", 100, "-o", MODEL])
    peer = make_pipeline(
        CountVectorizer(stop_words="english", min_df=5, max_df=0.5),
        LatentDirichletAllocation(100, n_jobs=THREADS, random_state=0),
    ).fit(texts(split.train))
    joblib.dump(peer, PIPELINE)
    for copies in (1, 10):
        folders, documents = [split.test] * copies, texts(split.test) * copies
        command = [*TOPICTOOL, "infer", *folders, "-m", MODEL, "--threads", THREADS]
        script = [sys.executable, "-c", PEER_SCRIPT, PIPELINE, *folders]
        jobs = {
            "its process": partial(run_process, script),
            "our process": partial(run_process, command),
            "its call": partial(peer.transform, documents),
            "our call": lambda documents=documents: load(MODEL).infer(documents, threads=THREADS),
        }
        seconds = list(median_seconds(jobs, repeats=3 if copies == 1 else 1).values())
        for place, (its, ours) in (("Process", seconds[:2]), ("Python", seconds[2:])):
            yield place, f"{len(documents):,}", its, ours, f"{its / ours:.1f}x"


def report(split):
    run_process([*TOPICTOOL, "train", split.train, "-k", 200, "--iterations", 100, "-o", MODEL])
    command = [*TOPICTOOL, "report", split.train, "--excerpts", "-m", MODEL, "-o", PAGE]
    writing, _ = timed(partial(run_process, command))
    with chromium() as browser:
        page = browser.new_page()
        opening, _ = timed(lambda: (page.goto(PAGE.as_uri()), page.screenshot()))
    yield writing, PAGE.stat().st_size / 1e6, opening


if __name__ == "__main__":
    newsgroups = files(NEWSGROUPS)
    header = ["As", "Documents", "scikit-learn", "topictool", "Lead"]
    print_table("Inference from text, K = 100: seconds", header, inference(newsgroups))
    if CHROMIUM:
        header = ["Seconds to write", "MB", "Seconds to open and draw"]
        print_table("A report with excerpts, K = 200", header, report(newsgroups))
