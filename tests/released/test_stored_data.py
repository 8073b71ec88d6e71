"""What a release stored opens whole, and gives what it gave then."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import topictool
from topictool.text import analyzer, words
from topictool.text.lexicon import Respelling

STORED = Path(__file__).parent / "e821b0e/stored"
MODELS = sorted(path.stem for path in STORED.glob("*.topics"))
NOTE = "corpora/triage/note.txt"


@pytest.fixture(autouse=True)
def stored(workdir):
    shutil.copytree(STORED, workdir, dirs_exist_ok=True)


def cells(text):
    def cell(word):
        return float(word) if word.lstrip("-")[:1].isdigit() and word[4:5] != "-" else word

    return [[*map(cell, line.split("\t"))] for line in text.splitlines()]


def assert_as_recorded(result, name):
    recorded = cells(Path(name).read_text())
    for row, expected in zip(cells(result.stdout)[: len(recorded)], recorded, strict=True):
        assert row == pytest.approx(expected, abs=1e-7)


def assert_all_as_recorded(run):
    assert len(MODELS) == 4
    for name in MODELS:
        assert_as_recorded(run(f"topics -m {name}.topics"), f"{name}.topics.tsv")
        assert_as_recorded(run(f"infer {NOTE} -m {name}.topics"), f"{name}.note.tsv")
    for source in ("visits.corpus", "corpora/triage/visits.csv"):
        result = run(f"infer {source} --keep date -m gibbs.topics")
        assert_as_recorded(result, "visits.first-20.tsv")
        assert len(result.stdout.splitlines()) == 241


def test_the_files_give_their_recorded_topics_labels_and_proportions(run):
    assert_all_as_recorded(run)


def test_they_give_the_same_when_saved_in_todays_format(run):
    for name in MODELS:
        topictool.load(f"{name}.topics").save(f"{name}.topics")
        assert Path(f"{name}.topics").read_bytes() != (STORED / f"{name}.topics").read_bytes()
    assert_all_as_recorded(run)


def test_they_can_be_named_updated_reported_and_trained_on(run):
    run("label Allergy 'Hay fever' -m gibbs.topics")
    run(f"update {NOTE} -m gibbs.topics")
    run("report visits.corpus -m gibbs.topics -o report.html")
    assert "Hay fever" in run("infer -m gibbs.topics", "itchy eyes and sneezing").stdout
    run("train visits.corpus -k 3 --iterations 20 -o stored")
    run("train corpora/triage/visits.csv -k 3 --iterations 20 -o text")
    stored, text = (set(topictool.load(name).vocabulary.words) for name in ("stored", "text"))
    assert len(stored & text) > 0.9 * len(stored)
    assert "ingest again" in run("infer visits.corpus -m text").stderr


def test_their_training_notes_are_not_counted_twice(refused, corpora):
    notes = (corpora / "triage/notes.txt").read_text().splitlines(keepends=True)
    assert "already learned" in refused("update visits.corpus -m gibbs.topics")  # 240 of them
    for batch in (notes, notes[:399]):
        assert "already learned" in refused("update - --lines -m gibbs.topics", "".join(batch))


def test_a_name_in_them_outlasts_any_number_of_runs(run):
    for _ in range(3):
        run("train visits.corpus -k 2 --iterations 5 -o variational-stemmed.topics")
    assert "Named by a user" in run("topics -m variational-stemmed.topics.previous.1").stdout


@pytest.mark.parametrize("name", MODELS)
def test_a_changed_weight_is_noticed_though_they_have_no_checksums(refused, name):
    path, weights = Path(f"{name}.topics"), topictool.load(f"{name}.topics").fitted.weights
    content = bytearray(path.read_bytes())
    content[content.index(weights.tobytes()) + 4 * np.argmax(weights) + 2] ^= 4
    path.write_bytes(content)
    assert "damaged" in refused(f"infer {NOTE} -m {path}")


@pytest.fixture
def later_rules(monkeypatch):
    """A release whose rules keep `cough/x` whole."""

    def pieces(chunk):
        return [(chunk, words.WORD, 0, len(chunk))] if chunk == "cough/x" else real(chunk)

    real = words.pieces
    monkeypatch.setattr(words, "pieces", pieces)
    monkeypatch.setattr(analyzer, "VERSION", analyzer.VERSION + 1)


def test_later_rules_lock_no_file_out_and_their_terms_are_matched_to_the_model(run, later_rules):
    assert_all_as_recorded(run)
    assert analyzer.Analyzer()("cough/x") == ["cough/x"]
    for _ in range(2):  # an edit must not pass the model off as made by the later rules
        assert run("tokenize -m gibbs.topics", "cough/x, no cough/x").stdout == "cough no_cough\n"
        run("label 0 Renamed -m gibbs.topics")


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("asp.net", "asp"),
        ("type_2", "type"),
        ("pm2.5", "pm"),
        ("ALL", "all"),
        ("cafe", "café"),
        ("机器学习", "学习"),
        ("covid-19", "covid-19"),
        ("types", "types"),
        ("🙂", "🙂"),
    ],
)
def test_a_term_that_the_model_lacks_gets_its_spelling_or_a_part_and_nothing_else(term, expected):
    known = ["asp", "net", "type", "pm", "all", "café", "学习", "covid", "covid-19"]
    assert Respelling(known)(term) == expected


def test_a_change_to_the_term_rules_raises_their_version():
    """When this fails, raise analyzer.VERSION and record the new terms under it."""
    text = (
        "Denies fevers or chills, c/o L arm pain. My card is not working! Type 2 diabetes,"
        " mRNA-1273 and ASP.NET at the WHO; Işık's cafés &amp; @user 🙂 机器学习 MRN: AB1234"
        " govern-\nment"
    )
    recorded = {
        2: "no_fevers no_chills c/o l arm pain card no_working type_2 diabetes mrna-1273 asp.net"
        " WHO ışık cafés 🙂 机器 学习 government"
    }
    assert analyzer.Analyzer()(text) == recorded[analyzer.VERSION].split()
