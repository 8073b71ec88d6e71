import json

import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.feature_extraction.text import TfidfTransformer

from tests.planted import planted_corpus
from topictool import TopicModel
from topictool.core.machine import Workers
from topictool.topics.settings import Settings
from topictool.topics.storage import load_model
from topictool.topics.training import train_model

TRAIN = "train - --input-format terms --method lsa"
NOTES = "cat dog pet\ncat dog vet\ndog vet pet\nbond loan bank\nloan bank pet\n"


def weighted(counts, weighting):
    if weighting == "tf-idf":
        return TfidfTransformer().fit_transform(counts).toarray()
    values = np.log1p(counts) * (1 - entropy(counts) / np.log(len(counts) + 1))
    return values / np.linalg.norm(values, axis=1, keepdims=True)


@pytest.mark.parametrize("weighting", ["log-entropy", "tf-idf"])
@pytest.mark.parametrize(
    ("n_documents", "n_words", "iterations"),
    [(30, 300, None), (400, 100, None), (550, 4000, None), (900, 1000, None), (200, 300, 20)],
)
def test_axes_and_coordinates_are_those_of_a_dense_svd(
    weighting, n_documents, n_words, iterations, tmp_path
):
    corpus, _ = planted_corpus(8, n_documents, 40, seed=0, n_words=n_words)
    settings = Settings(6, "lsa", iterations, weighting=weighting)
    TopicModel(train_model(corpus, settings, threads=1)).save(tmp_path / "model")
    model, bags = load_model(tmp_path / "model"), next(corpus.bags())

    matrix = weighted(bags.counts().matrix(len(corpus.vocabulary)).toarray(), weighting)
    _, values, axes = np.linalg.svd(matrix, full_matrices=False)
    axes = axes[:6].T * np.sign([axis[np.abs(axis).argmax()] for axis in axes[:6]])
    np.testing.assert_allclose(model.sizes, values[:6] ** 2, rtol=1e-4)
    np.testing.assert_allclose(model.weights, axes, atol=1e-4)
    np.testing.assert_allclose(model.place(bags, Workers(1)), matrix @ axes, atol=1e-4)


def test_the_seed_changes_nothing():
    corpus, _ = planted_corpus(8, 600, 40, seed=1, n_words=2000)
    first, second = (train_model(corpus, Settings(12, "lsa", seed=seed)) for seed in (0, 1))
    np.testing.assert_array_equal(first.weights, second.weights)


def test_outputs_say_that_they_are_coordinates(run):
    trained = run(f"{TRAIN} -k 2 --format jsonl", NOTES)
    contrast = json.loads(trained.stdout.splitlines()[1])
    assert "not probabilities" in trained.stderr
    assert {"loan", "bank"} <= set(contrast["words"]) and "dog" in contrast["opposite"]

    inferred = run("infer --lines --format jsonl", "cat dog\n\nbond\n")
    pets, empty, money = (json.loads(line)["topics"] for line in inferred.stdout.splitlines())
    assert "not probabilities" in inferred.stderr
    assert pets[1] < 0 < money[1] and empty is None
    assert "coordinate" in run("infer --format table", "cat").stdout

    facts = json.loads(run("info --format jsonl").stdout)
    assert facts["weighting"] == "log-entropy" and "alpha" not in facts


def test_what_needs_probabilities_is_refused(run, refused):
    run(f"{TRAIN} -k 2", NOTES)
    assert "needs probabilities" in refused("infer --explain", "cat")


@pytest.mark.parametrize(("notes", "rank"), [(NOTES, 5), ("a b c\na b c\nc d\n" * 3, 2)])
def test_more_axes_than_the_documents_span_are_refused(refused, notes, rank):
    assert f"give -k {rank}," in refused(f"{TRAIN} -k 6", notes)


def test_more_axes_than_memory_holds_are_refused_at_once(refused, monkeypatch):
    monkeypatch.setattr("topictool.core.machine.memory_limit", lambda: 100)
    assert "fewer topics" in refused(f"{TRAIN} -k 2", NOTES)
