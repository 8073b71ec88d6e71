import socket
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.loopback import loopback_cluster
from tests.planted import planted_corpus
from topictool import ingest
from topictool.core.errors import InputError
from topictool.corpus.documents import Documents
from topictool.sources.document import Reading
from topictool.topics.inference.mixtures import place_documents
from topictool.topics.meaning import Meaning
from topictool.topics.settings import OwnPriors, Pulls, Settings
from topictool.topics.storage import load_model
from topictool.topics.training import train_model
from topictool.topics.variational import minibatches

NOTES = "corpora/triage/notes.txt"


@pytest.fixture(scope="module")
def cluster():
    with loopback_cluster(2) as cluster:
        yield cluster


@pytest.fixture
def many_shards(monkeypatch):
    monkeypatch.setattr("topictool.corpus.documents.BATCH_CHARACTERS", 10_000)


def tasks_done(cluster):
    counts = cluster.client.run(lambda dask_worker: dask_worker.state.executed_count)
    return np.array([counts[worker] for worker in sorted(counts)])


def assert_same_to_rounding(model, expected):
    assert abs(model.weights - expected.weights).sum() < 1e-4 * expected.weights.sum()
    np.testing.assert_allclose(model.doc_prior, expected.doc_prior, rtol=1e-3)
    np.testing.assert_allclose(model.training.curve, expected.training.curve, rtol=1e-4)


def test_ingest_writes_the_very_same_corpus(cluster, run, workdir, many_shards):
    before = tasks_done(cluster)
    run(f"ingest {NOTES} --lines -o here.corpus --threads 1")
    run(f"ingest {NOTES} --lines -o there.corpus --cluster {cluster.address}")
    assert (workdir / "there.corpus").read_bytes() == (workdir / "here.corpus").read_bytes()
    assert (tasks_done(cluster) - before).sum() > 5


def test_input_with_no_terms_is_refused_as_on_one_machine(cluster, refused):
    assert "no terms" in refused(f"ingest - -o a.corpus --cluster {cluster.address}", "the 12")


@pytest.mark.parametrize("updates", ["online", "batch"])
@pytest.mark.parametrize("window", [5000, 50_000])
@pytest.mark.parametrize("is_pulled", [False, True])
def test_training_gives_the_model_of_one_machine(cluster, updates, window, is_pulled, monkeypatch):
    monkeypatch.setattr(minibatches, "_WINDOW_TOKENS", window)
    corpus, _ = planted_corpus(5, 300, 40, seed=0)
    settings, before = Settings(5, "variational", 4, updates=updates), tasks_done(cluster)
    if is_pulled:
        pulls = Pulls(np.uint16(np.arange(300)[:, None] % 5), np.full((300, 1), 9, np.uint8))
        meaning = Meaning("none", np.zeros((len(corpus.vocabulary), 5), np.int8), np.zeros(0), 0, 0)
        settings = replace(settings, own_priors=OwnPriors(pulls, meaning, 1))
    model = train_model(corpus, replace(settings, cluster=cluster.address), threads=1)
    assert_same_to_rounding(model, train_model(corpus, settings, threads=1))
    assert (tasks_done(cluster) > before).all()


def test_work_outlives_a_worker_but_not_the_last_one(corpora, many_shards, monkeypatch):
    notes, reading = [corpora / "triage/notes.txt"], Reading(lines=True)
    corpus = ingest(notes, reading=reading, threads=1)
    settings = Settings(6, "variational", iterations=5)
    expected = train_model(corpus, settings, threads=1)
    alone = list(place_documents(expected, Documents(notes, reading, threads=1)))
    with loopback_cluster(2) as cluster:
        spread = place_documents(expected, Documents(notes, reading, cluster=cluster.address))
        inferred = [next(spread)]

        def kill_a_worker(step):
            if step.number == 2:
                cluster.workers.pop().kill()

        settings = replace(settings, cluster=cluster.address)
        assert_same_to_rounding(train_model(corpus, settings, on_step=kill_a_worker), expected)
        assert len(cluster.client.nthreads()) == 1
        for batch, its_twin in zip([*inferred, *spread], alone, strict=True):
            assert batch.shard.ids == its_twin.shard.ids
            np.testing.assert_allclose(batch.mixtures, its_twin.mixtures, rtol=1e-9)

        monkeypatch.setattr("topictool.cluster._WORKER_SECONDS", 0.5)
        with pytest.raises(InputError, match="no workers; start some with: dask worker"):
            train_model(corpus, settings, on_step=kill_a_worker)


def test_a_scheduler_that_dies_ends_the_run_with_one_line():
    corpus, _ = planted_corpus(3, 50, 40, seed=0)
    with loopback_cluster(1) as cluster, pytest.raises(InputError, match="scheduler stopped"):
        settings = Settings(3, "variational", cluster=cluster.address)
        cluster.client.close()
        train_model(corpus, settings, on_step=lambda step: cluster.scheduler.kill())


def test_an_unreachable_scheduler_gives_one_line(run, monkeypatch):
    monkeypatch.setattr("topictool.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        result = run(f"ingest {NOTES} -o a.corpus --cluster {address}", status=1)
    assert result.stderr.startswith(f"Error: No Dask scheduler answers at {address};")
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize("address", ["''", "tcp://127.0.0.1:port", "nothing://127.0.0.1:1"])
def test_a_mistyped_address_gives_one_line(refused, address):
    assert "such as tcp://" in refused(f"ingest {NOTES} -o a.corpus --cluster {address}")


def test_a_missing_extra_gives_the_install_command(refused, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    error = refused(f"ingest {NOTES} -o a.corpus --cluster tcp://127.0.0.1:1")
    assert "pip install 'topictool[cluster]'" in error


def test_train_and_infer_take_a_cluster(cluster, run):
    train = f"train {NOTES} --lines -k 4 --method variational --iterations 3"
    run(f"{train} -o here.topics")
    run(f"{train} --cluster {cluster.address}")
    assert_same_to_rounding(load_model(Path("model.topics")), load_model(Path("here.topics")))
    infer = f"infer {NOTES} --lines"
    assert run(f"{infer} --cluster {cluster.address}").stdout == run(infer).stdout


def test_a_cluster_with_another_version_is_refused(cluster, refused, workdir, monkeypatch):
    (workdir / "topictool-0.0.dist-info").mkdir()
    (workdir / "topictool-0.0.dist-info/METADATA").write_text("Name: topictool\nVersion: 0.0\n")
    monkeypatch.syspath_prepend(workdir)
    error = refused(f"ingest {NOTES} -o a.corpus --cluster {cluster.address}")
    assert "lacks topictool 0.0; install it there" in error
