import json
from pathlib import Path

import numpy as np
import pytest

from topictool.core.files import exclusive
from topictool.topics import fingerprints
from topictool.topics.storage import load_model

MODEL = Path("model.topics")
THEMES = {
    "Money": ["money", "loan", "cash", "debt", "credit"],
    "River": ["river", "stream", "water", "boat", "fish"],
    "Sky": ["cloud", "rain", "wind", "storm", "thunder"],
}


def notes(n, seed, themes=tuple(THEMES), extra=""):
    rng = np.random.default_rng(seed)
    drawn = (rng.choice(THEMES[themes[i % len(themes)]], 12) for i in range(n))
    return "".join(f"{' '.join(words)} {extra}\n" for words in drawn)


@pytest.fixture
def train(run):
    def train(options=""):
        Path("old.txt").write_text(notes(90, 0))
        Path("seeds.txt").write_text("".join(f"{k}: {words[0]}\n" for k, words in THEMES.items()))
        run(f"train old.txt --lines -k 3 --seed-words seeds.txt --iterations 40 {options}")
        return load_model(MODEL)

    return train


def best(run, text):
    return json.loads(run("infer --format jsonl", text).stdout)["best"]


@pytest.mark.parametrize("method", ["gibbs", "variational", "plsa"])
def test_one_note_adds_a_word_to_its_topic_and_numbers_labels_and_seeds_stay(run, train, method):
    before = train(f"--method {method}")
    saved = MODEL.read_bytes()
    result = run(
        "update - --min-documents 1 --format jsonl", "money loan cash bitcoin debt bitcoin"
    )
    after = load_model(MODEL)
    assert {*after.vocabulary.words} == {*before.vocabulary.words, "bitcoin"}
    for kept in ("labels", "seed_words", "analyzer", "method"):
        assert getattr(after, kept) == getattr(before, kept)
    assert best(run, "bitcoin") == "Money"
    assert (after.training.documents, after.training.tokens) == (91, before.training.tokens + 6)
    np.testing.assert_allclose(after.weights.sum(axis=1), after.vocabulary.term_counts, rtol=1e-3)
    first, *others = map(json.loads, result.stdout.splitlines())
    assert (first["label"], first["rising"][0]) == ("Money", "bitcoin")
    assert first["moved"] > 10 * max(row["moved"] for row in others)
    assert Path("model.topics.previous").read_bytes() == saved


def test_a_flood_on_one_theme_leaves_the_others_and_the_distance_is_total_variation(run, train):
    before = train()
    result = run("update - --lines --format jsonl", notes(3000, 1, ["Sky"], "hail " * 12))
    assert [best(run, words[1]) for words in THEMES.values()] == list(THEMES)
    old, new = (
        dict(zip(model.vocabulary.words, model.weights / model.sizes, strict=True))
        for model in (before, load_model(MODEL))
    )
    distances = sum(abs(row - old.get(word, 0)) for word, row in new.items()) / 2
    for row in map(json.loads, result.stdout.splitlines()):
        assert row["moved"] == pytest.approx(distances[row["topic"]], abs=1e-5)
        assert (row["moved"] < 0.05) == (row["label"] != "Sky")
    assert "still fit: " in result.stderr


def test_a_batch_is_refused_the_second_time_whatever_its_order_name_or_form(run, refused, train):
    train()
    lines = notes(20, 1, extra="hail").splitlines()
    run("update - --lines", "\n".join(lines))
    run("update - --lines", notes(20, 2))
    saved = MODEL.read_bytes()
    Path("again.csv").write_text("text\n" + "\n".join(reversed(lines)))
    run("ingest again.csv -o again.corpus")
    for inputs in ("again.csv", "again.corpus", "old.txt --lines"):
        assert "already learned" in refused(f"update {inputs}")
    assert MODEL.read_bytes() == saved


@pytest.fixture
def triage(run, corpora):
    """The notes, of which model.topics has learned the first 300."""
    lines = (corpora / "triage/notes.txt").read_text().splitlines(keepends=True)
    run("train - --lines -k 4 --iterations 20", "".join(lines[:300]))
    return lines


@pytest.mark.parametrize("part", [slice(299), slice(400), slice(7, 8), slice(240, 340)])
def test_a_batch_that_mostly_repeats_is_refused_unless_that_is_allowed(run, refused, triage, part):
    assert "already learned" in refused("update - --lines", "".join(triage[part]))
    run("update - --lines --allow-repeats", "".join(triage[part]))
    assert load_model(MODEL).training.documents == 300 + len(triage[part])


def test_repeats_are_known_in_passages_and_from_earlier_updates(run, refused, triage):
    run("update - --lines", "".join(triage[300:350]))
    assert "already learned" in refused("update - --lines", "".join(triage[301:340]))
    assert "already learned" in refused("update - --lines --split 9", "".join(triage[:40]))


def test_a_corpus_is_known_by_its_counts_when_every_document_has_changed(refused, triage):
    assert "already learned" in refused(
        "update - --lines", "".join(triage[:290]).replace("\n", " resaved\n")
    )


def test_a_few_repeats_are_left_out_and_named(run, triage):
    Path("other.topics").write_bytes(MODEL.read_bytes())
    result = run("update - --lines", "".join(triage[298:]))
    assert "Left out 2 documents that the model has already learned: stdin:1" in result.stderr
    run("update - --lines -m other.topics", "".join(triage[300:]))
    assert MODEL.read_bytes() == Path("other.topics").read_bytes()


def test_repeats_are_judged_by_a_sample_when_the_model_has_too_many_to_keep(
    run, refused, monkeypatch
):
    monkeypatch.setattr(fingerprints, "MOST_FINGERPRINTS", 30)
    run("train - --lines -k 3 --iterations 20", notes(300, 0))
    assert len(load_model(MODEL).fingerprints) == 30
    assert "already learned" in refused("update - --lines", notes(200, 0))
    run("update - --lines", notes(200, 1))


def test_the_same_words_in_other_documents_are_a_new_batch(run, train):
    train()
    run("update - --lines", "money loan\nriver boat\n")
    run("update - --lines", "money river\nloan boat\n")
    facts = json.loads(run("info --format jsonl").stdout)
    assert (facts["documents"], facts["updates"]) == (94, 2)


def test_the_model_does_not_depend_on_the_threads(run, train):
    train()
    Path("other.topics").write_bytes(MODEL.read_bytes())
    run("update - --lines --threads 1", notes(9000, 1, extra="hail"))
    run("update - --lines --threads 2 -m other.topics", notes(9000, 1, extra="hail"))
    assert (load_model(MODEL).weights == load_model(Path("other.topics")).weights).all()


def test_a_word_pruned_as_too_common_stays_out_and_a_rare_one_needs_two_documents(run):
    run("train - --lines -k 3 --max-share 0.8 --iterations 20", notes(90, 0, extra="signature"))
    run("update - --lines", notes(60, 1, extra="signature. hail") + "tpyo rain\n")
    words = load_model(MODEL).vocabulary.words
    assert {"hail", "signature", "tpyo"} & set(words) == {"hail"}
    run("update - --lines --min-documents 1", notes(60, 2) + "sleet rain\n")
    assert load_model(MODEL).vocabulary.words[-1] == "sleet"


def test_a_model_of_ready_made_terms_learns_their_spellings(run):
    run("train - --input-format terms -k 3 --iterations 20", notes(90, 0))
    run("update - --input-format terms", "money Bitcoin loan\nBitcoin cash\n")
    assert json.loads(run("infer --format jsonl", "bitcoin").stdout)["tokens"] == 1


def test_what_cannot_be_updated_is_refused_and_nothing_changes(run, refused, train):
    assert "topictool train" in refused("update -", "money")
    train()
    saved = MODEL.read_bytes()
    for text in ("", "the of and\n"):
        assert "no term" in refused("update - --lines", text)
    assert "written by topictool" in refused("update model.topics")
    with exclusive(MODEL):
        assert "model.topics" in refused("update -", "money")
    assert MODEL.read_bytes() == saved
    run("train old.txt --lines -k 2 --method lsa")
    assert "LSA" in refused("update -", "money")


def test_a_retrained_model_takes_the_numbers_and_labels_of_the_old_one(run, train):
    before = train()
    MODEL.rename("old.topics")
    run("train - --lines -k 3 --align old.topics", notes(90, 1, ["Sky", *THEMES]))
    assert load_model(MODEL).labels == before.labels
    assert [best(run, words[1]) for words in THEMES.values()] == list(THEMES)


def test_max_unknown_fails_on_the_share_of_the_whole_input_after_every_row(run, train):
    train()
    text = "money loan cash\nzebra\n"
    passed = run("infer --lines --max-unknown 0.25", text)
    failed = run("infer --lines --max-unknown 0.24", text, status=1)
    assert failed.stdout == passed.stdout
    assert "1 of 4 terms (25.0%)" in failed.stderr
    run("infer --lines --max-unknown 0", "")
    for wrong in ("20", "-0.1", "nan", "0.2 --explain"):
        run(f"infer --max-unknown {wrong}", text, status=2)
