import shutil

import numpy as np
import pytest

from topictool import TopicModel
from topictool.corpus.vocabulary import Vocabulary
from topictool.text.analyzer import Analyzer
from topictool.topics.lda import Lda
from topictool.topics.model import Training

WORDS = ["money", "loan", "bank", "river", "stream"]
BANK = [[600, 0], [300, 0], [700, 500], [0, 300], [0, 100]]
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture
def make_model(workdir):
    """Save a model with known weights as the default one: money and river, unless told."""

    def make_model(weights=BANK, words=WORDS, labels=None):
        weights = np.array(weights, np.float32)
        counts, n_topics = weights.sum(axis=1).astype(np.int64), weights.shape[1]
        model = Lda(
            method="gibbs",
            analyzer=Analyzer(),
            vocabulary=Vocabulary(words, counts, counts // 2),
            weights=weights,
            sizes=weights.sum(axis=0, dtype=np.float64),
            doc_prior=np.full(n_topics, 0.01),
            word_prior=0.001,
            labels=tuple(labels or [f"subject {topic}" for topic in range(n_topics)]),
            training=Training(100, int(counts.sum()), 0, True, 20, "as asked", [(10, 9), (20, 5)]),
        )
        TopicModel(model).save(workdir / "model.topics")

    return make_model


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def open_report(browser, run, workdir):
    """Write a report and open it. The test fails if the page errs or asks for anything."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 800}), []
    address = (workdir / "report.html").as_uri()
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url == address or faults.append(request.url))

    def open_report(arguments=""):
        run(f"report {arguments} -o report.html")
        page.goto(address)
        return page

    yield open_report
    page.close()
    assert not faults
