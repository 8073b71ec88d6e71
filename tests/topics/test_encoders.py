"""`embeddings`: with a stand-in that needs no PyTorch, and with real encoders if they can run."""

import random
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import normalized_mutual_info_score

import topictool
from topictool import InputError
from topictool.topics import pretrained

MARKS = "!?#%"


class MarkCounter:
    """Knows a text by its punctuation, of which terms know nothing."""

    def __init__(self, marks=MARKS):
        self.marks = marks

    def encode(self, texts, **_):
        counts = np.array([[text.count(mark) for mark in self.marks + "."] for text in texts]) + 0.1
        return counts / np.linalg.norm(counts, axis=1, keepdims=True)


@pytest.fixture
def marked(workdir, monkeypatch):
    """Texts whose marks are their labels, in texts.txt."""
    monkeypatch.setattr(pretrained, "_encoders", {"marks": MarkCounter()})
    monkeypatch.setattr("topictool.corpus.documents.BATCH_CHARACTERS", 2000)
    rng, words = (
        random.Random(0),
        ["table", "river", "window", "garden", "letter", "doctor", "engine"],
    )
    labels = rng.choices(MARKS, k=300)
    texts = [f"{' '.join(rng.sample(words, 4))} {mark * 2}" for mark in labels]
    Path("texts.txt").write_text("\n".join(texts))
    return texts, labels


def test_what_only_the_encoder_sees_places_a_text_in_every_command(run, marked):
    texts, labels = marked
    run("train texts.txt --lines -k 4 --embeddings marks")
    model = topictool.load("model.topics")
    mixtures = model.infer(texts).mixtures
    assert normalized_mutual_info_score(labels, mixtures.argmax(axis=1)) > 0.95
    np.testing.assert_allclose(model.infer(texts[7], explain=True).mixtures[0], mixtures[7], 1e-4)
    assert "marks" in run("info").stdout


def test_an_encoder_that_has_changed_is_refused(run, refused, marked):
    run("train texts.txt --lines -k 4 --embeddings marks")
    pretrained._encoders["marks"] = MarkCounter("aeio")
    assert "is not the one that this model was trained with" in refused("infer texts.txt")


def test_it_needs_text_and_goes_with_no_plain_method(run, refused, marked):
    run("ingest texts.txt --lines -o texts.corpus")
    assert "give the text itself" in refused("train texts.corpus --embeddings marks")
    run("train texts.txt --lines -k 4 --embeddings marks")
    assert "give the text itself" in refused("infer texts.corpus")
    assert "leave one out" in refused("train texts.txt --embeddings marks --plain")
    assert "does not apply" in refused("train texts.txt --embeddings marks --method lsa")


def test_a_missing_extra_is_named(refused, marked, monkeypatch):
    pretrained._library.cache_clear()
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    assert "'topictool[embeddings]'" in refused("train texts.txt --embeddings other")


@pytest.fixture
def library():
    return pytest.importorskip("sentence_transformers", reason="needs topictool[embeddings]")


SUBJECTS = [
    ("dog cat horse rabbit sheep goat", "perro gato caballo conejo oveja cabra"),
    ("rain snow storm thunder fog wind", "lluvia nieve tormenta trueno niebla viento"),
    ("loan debt mortgage salary tax bank", "préstamo deuda hipoteca salario impuesto banco"),
]


@pytest.mark.parametrize(
    ("name", "n_languages"), [("all-MiniLM-L6-v2", 1), ("paraphrase-multilingual-MiniLM-L12-v2", 2)]
)
def test_a_real_encoder_by_name_and_from_a_folder(library, workdir, name, n_languages):
    rng, name = random.Random(0), f"sentence-transformers/{name}"
    labels = rng.choices(range(3), k=200)
    texts = [" ".join(rng.sample(rng.choice(SUBJECTS[k][:n_languages]).split(), 4)) for k in labels]
    best = topictool.train(texts, 3, embeddings=name).infer(texts)["best"]
    assert normalized_mutual_info_score(labels, best) > 0.95

    pretrained.load_encoder(name).save("encoder")
    model = topictool.train(texts, 3, embeddings="encoder")
    assert model.infer(texts)["best"] == best
    Path("encoder").rename("moved")
    pretrained._encoders.clear()
    with pytest.raises(InputError, match="cannot be loaded; put it back"):
        model.infer(texts)


def test_a_folder_that_holds_no_encoder_gets_one_line(library, refused, marked):
    Path("empty").mkdir()
    assert "cannot be loaded" in refused("train texts.txt --lines --embeddings empty")
