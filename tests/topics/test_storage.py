"""The model file: damage is noticed, and a user's edits are never lost."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.made_models import bank_model, model_of
from topictool import TopicModel
from topictool.core.errors import InputError
from topictool.topics import storage
from topictool.topics.storage import load_model

MODEL = Path("model.topics")
TRAIN = "train corpora/triage/notes.txt --lines --iterations 5"
SEEDED = f"{TRAIN} -k 10 --seed-words corpora/triage/seeds.txt"

pytestmark = pytest.mark.usefixtures("workdir")


def flip(content, place, bit=0):
    MODEL.write_bytes(content[:place] + bytes([content[place] ^ 1 << bit]) + content[place + 1 :])


def test_a_flipped_bit_in_any_byte_is_refused():
    TopicModel(bank_model()).save(MODEL)
    whole, rng = MODEL.read_bytes(), np.random.default_rng(0)
    for place in range(len(whole)):
        flip(whole, place, int(rng.integers(8)))
        with pytest.raises(InputError):
            load_model(MODEL)


@pytest.mark.parametrize("options", ["", "--explain"])
def test_of_a_large_model_a_note_checks_just_the_rows_that_it_uses(
    run, refused, monkeypatch, options
):
    monkeypatch.setattr(storage, "_CHECKED_AT_ONCE", 0)
    model = model_of(np.random.default_rng(0).random((50, 900)))
    TopicModel(model).save(MODEL)
    whole, before = MODEL.read_bytes(), run(f"infer {options}", "w1").stdout
    flip(whole, whole.index(model.weights[899].tobytes()))
    assert run(f"infer {options}", "w1").stdout == before
    assert "damaged" in refused(f"infer {options}", "w1 w899")
    for command in ("topics", "label 0 First", "export topic-words -o -"):
        assert "damaged" in refused(command)


def model_files():
    return sorted(path.name.removeprefix("model.topics") for path in Path().glob("model.*"))


@pytest.mark.parametrize("train", [TRAIN, SEEDED])
@pytest.mark.parametrize("edit", ["label 0 Mine", "update corpora/triage/note.txt"])
def test_an_edited_model_outlasts_any_number_of_runs(run, train, edit):
    run(train)
    run(edit)
    edited = MODEL.read_bytes()
    run(train)
    assert "kept as model.topics.previous.1" in run(train).stderr
    run(train)
    assert model_files() == ["", ".previous", ".previous.1"]
    assert Path("model.topics.previous.1").read_bytes() == edited


def test_each_edited_model_gets_a_copy_of_its_own_from_python_too(run):
    for name in ("First", "Second"):
        TopicModel(bank_model()).save(MODEL)
        run(f"label 0 {name}")
        TopicModel(bank_model()).save(MODEL)
    TopicModel(bank_model()).save(MODEL)
    kept = [load_model(Path(f"model.topics.previous.{number}")) for number in (1, 2)]
    assert [model.labels[0] for model in kept] == ["First", "Second"]


def test_no_copy_is_made_while_the_edits_live_on(run):
    for command in (
        TRAIN,
        TRAIN,
        TRAIN,
        "label 0 A",
        "label 0 B",
        "update corpora/triage/note.txt",
    ):
        run(command)
    assert model_files() == ["", ".previous"]
    run("label 1 C")
    assert model_files() == ["", ".previous", ".previous.update-1"]  # for `undo`


def test_names_typed_into_a_hidden_markov_model_outlast_training(run):
    train = "hmm train corpora/hmm/week.txt --states 2 --iterations 2 -o hmm.json"
    run(train)
    run(train)
    Path("hmm.json").write_text(Path("hmm.json").read_text().replace('"s0"', '"dry"'))
    run(train)
    assert [json.loads(path.read_text())["states"] for path in sorted(Path().glob("hmm.*"))] == [
        ["s0", "s1"],
        ["dry", "s1"],
    ]
