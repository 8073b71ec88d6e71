from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import topictool
from tests.planted import matched
from tests.topics.test_effects import TOPICS, WORDS, priors_with, study
from topictool.topics.covariates.formula import read_formula
from topictool.topics.covariates.prior import Covariates
from topictool.topics.settings import Settings, State
from topictool.topics.training import train_model

TRAINERS = [
    {"method": "gibbs"},
    *({"method": "variational", "updates": u} for u in ("online", "batch")),
]


@pytest.fixture(scope="module")
def frame():
    rng, treated = np.random.default_rng(0), np.arange(1500) % 2
    return study(priors_with(0.1 + 0.4 * treated), rng, 50, arm=np.array(["a", "b"])[treated])


def as_texts(frame):
    texts = [" ".join(np.repeat(WORDS, counts)) for counts in frame[WORDS].to_numpy()]
    return frame.drop(columns=WORDS).assign(text=texts)


def first_topic(model):
    return int(
        matched(TOPICS.T[:, :3], model.word_probabilities()[model.vocabulary.find(WORDS)])[0][0]
    )


@pytest.mark.parametrize("trainer", TRAINERS, ids=str)
def test_the_prior_follows_the_column_and_infer_works_without_it(frame, trainer, workdir):
    topictool.train(frame, 4, covariates="arm", **trainer).save("m.topics")
    model = topictool.load("m.topics")
    topic, slopes = first_topic(model), model.fitted.slopes
    assert slopes[1, topic] == pytest.approx(np.log(0.5 / 0.1), abs=0.3)
    notes = pd.DataFrame({"ARM": ["a", "B", "", "new"], "text": "w20"})
    low, high, blank, unknown = model.infer(notes).mixtures[:, topic]
    (without,) = model.infer("w20").mixtures[:, topic]
    assert 2 * low < without == blank == unknown < high / 1.3


def test_the_sparse_sampler_learns_the_same(frame, monkeypatch):
    monkeypatch.setattr("topictool.topics.gibbs.training._MOST_DENSE_TOPICS", 0)
    model = topictool.train(frame, 4, covariates="arm")
    assert model.fitted.slopes[1, first_topic(model)] == pytest.approx(np.log(5), abs=0.3)


def test_training_on_a_shuffled_column_makes_no_effect_significant():
    rng, p = np.random.default_rng(0), []
    for _ in range(60):
        frame = study(priors_with(np.full(200, 0.3)), rng, 12, x=rng.permutation(200) % 2)
        model = topictool.train(frame, 4, covariates="x", plain=True, iterations=100)
        p += model.effects(frame, "x")["p"]
    assert np.mean(np.array(p) < 0.05) < 0.05 + 2 * np.sqrt(0.05 * 0.95 / len(p))


def test_many_values_share_few_profiles_and_a_gap_gets_the_usual_prior(caplog):
    caplog.set_level("INFO")
    rng = np.random.default_rng(0)
    columns = {"x": np.append(rng.normal(size=9999), np.nan), "z": rng.normal(size=10_000)}
    corpus = topictool.ingest(study(np.ones((10_000, 4)), rng, 3, **columns), keep=["x", "z"])
    covariates = Covariates.of(read_formula("x + z"), corpus)
    assert 500 < len(covariates.rows) <= 4096 and covariates.profiles[-1] == len(covariates.rows)
    assert np.corrcoef(covariates.rows[covariates.profiles[:-1], 1], columns["x"][:-1])[0, 1] > 0.99
    assert "1 document with a missing value" in caplog.text


@pytest.mark.parametrize("trainer", TRAINERS, ids=str)
def test_neither_threads_nor_resuming_change_the_model(frame, trainer):
    corpus, states = topictool.ingest(frame, keep="arm"), []
    profiles = Covariates.of(read_formula("arm"), corpus)
    settings = Settings(4, iterations=60, covariates="arm", profiles=profiles, **trainer)

    def keep(step):
        if step.number == 52 and step.state:
            values, arrays = step.state()
            states.append(
                State(deepcopy(values), {name: each.copy() for name, each in arrays.items()})
            )

    whole = train_model(corpus, settings, threads=1, on_step=keep)
    resumed = train_model(corpus, replace(settings, resumed=states[0]), threads=2)
    assert whole.slopes.any() and np.array_equal(whole.slopes, resumed.slopes)
    assert np.array_equal(whole.weights, resumed.weights)


def test_edits_keep_the_covariates_and_are_undone(frame, run):
    as_texts(frame).to_csv("n.csv", index=False)
    run("train n.csv -k 4 --covariates arm --iterations 60")
    before, topic = topictool.load("model.topics"), first_topic(topictool.load("model.topics"))
    notes = pd.DataFrame({"arm": ["a", "b"], "text": "w20"})
    for edit in (f"split {topic} n.csv", f"merge {topic} 4", "update n.csv --allow-repeats"):
        run(edit)
    low, high = topictool.load("model.topics").infer(notes).mixtures[:, topic]
    assert high > 3 * low
    assert "Mimno" in run("info").stdout and "covariates\tarm" in run("info").stdout
    for _ in range(3):
        run("undo")
    assert topictool.load("model.topics").infer(notes).to_text() == before.infer(notes).to_text()


def test_columns_come_from_paths_metadata_or_a_stored_corpus(frame, run, workdir):
    notes = (
        as_texts(frame[:80]).assign(id=[f"{n}.txt" for n in range(80)]).sort_values(["arm", "id"])
    )
    for arm, text, name in notes.itertuples(index=False):
        (workdir / "in" / arm).mkdir(parents=True, exist_ok=True)
        (workdir / "in" / arm / name).write_text(text)
    notes.to_csv("n.csv", index=False)
    notes[["id", "arm"]].to_csv("arms.csv", index=False)
    run("ingest n.csv --keep arm -o n.corpus")
    run("train n.corpus -k 3 --covariates arm --iterations 60")

    def shares(source):
        return [line.partition("\t")[2] for line in run(f"infer {source}").stdout.splitlines()]

    sources = ("n.corpus", "in --path-pattern {arm}/*", "in --metadata arms.csv")
    assert all(shares(source) == shares("n.csv") for source in sources)
    assert shares("in") != shares("n.csv")
    assert (
        run("trends in --by folder").stdout.split()[2:]
        == run("trends n.csv --by arm").stdout.split()[2:]
    )


def test_a_method_without_priors_to_inform_is_refused(refused):
    command = "train corpora/triage/visits.csv --covariates site"
    assert "does not apply" in refused(f"{command} --method plsa")
    assert "leave out --fixed-priors" in refused(f"{command} --fixed-priors")
