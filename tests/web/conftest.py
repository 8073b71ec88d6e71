import numpy as np
import pytest

from tests.web.browsing import CHROMIUM, chromium
from topictool import TopicModel
from topictool.corpus.vocabulary import Vocabulary
from topictool.text.analyzer import Analyzer
from topictool.topics.lda import Lda
from topictool.topics.model import Training

WORDS = ["money", "loan", "bank", "river", "stream"]
BANK = [[600, 0], [300, 0], [700, 500], [0, 300], [0, 100]]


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
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def new_page(browser):
    """A page that may ask only for addresses that start so. The test fails if it errs."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 800}), []
    context.set_default_timeout(20_000)

    def new_page(*allowed):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Failed to load" in said.text or faults.append(said.text))
        page.on("request", lambda asked: asked.url.startswith(allowed) or faults.append(asked.url))
        return page

    yield new_page
    context.close()
    assert not faults


@pytest.fixture
def open_report(new_page, run, workdir):
    """Write a report and open it, at the first topic unless told."""
    address = (workdir / "report.html").as_uri()

    def open_report(arguments="", view="view=topic&topic=0"):
        run(f"report {arguments} -o report.html")
        page = new_page(address)
        page.goto(f"{address}#{view}")
        return page

    return open_report
