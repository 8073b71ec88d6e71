"""A word that only one document has, such as a patient's name, is nowhere in the model."""

from pathlib import Path

import pytest

import topictool

PATIENT = "Zebediah Quillfeather of Larkspur Crescent has a cough. "
SECRETS = (b"zebediah", b"quillfeather", b"larkspur")
# Often enough, and in enough contexts, to be a phrase and to be in several passages.
SAID_OFTEN = "".join(f"{verb} Zebediah Quillfeather {verb}s. " for verb in "abcdefghijklmnop")


@pytest.fixture
def notes(corpora):
    return (corpora / "triage/notes.txt").read_text().splitlines()


def secrets_in(path="model.topics"):
    return [word for word in SECRETS if word in Path(path).read_bytes().lower()]


@pytest.mark.parametrize(
    ("n_others", "options"),
    [
        (9, "--lines"),
        (30, "--lines"),
        (30, "--lines --split 6"),
        (30, "--lines --split 6 --max-share 0.1 --min-documents 3"),
        (30, "--input-format terms"),
        (30, "--lines --method lsa"),
    ],
)
def test_training_leaves_it_out(run, notes, n_others, options):
    text = "\n".join([*notes[:n_others], PATIENT + SAID_OFTEN])
    run(f"train - -k 2 --iterations 5 {options}", text)
    assert secrets_in() == []
    run(f"train - -k 2 --iterations 5 {options} --min-documents 1", text)
    assert secrets_in()


def test_the_report_and_stored_corpora_and_python_leave_it_out(run, notes):
    texts = [*notes[:30], PATIENT * 2]
    run("ingest - --lines --split 5 -o notes.corpus", "\n".join(texts))
    run("train notes.corpus -k 2 --iterations 5")
    run("report notes.corpus -o report.html")
    topictool.train(texts, 2, iterations=5).save("texts")
    topictool.train(list(map(str.split, texts)), 2, iterations=5).save("terms")
    assert not any(map(secrets_in, ["model.topics", "report.html", "texts", "terms"]))


@pytest.mark.parametrize("options", ["", "--split 4", "--input-format terms"])
def test_an_update_leaves_it_out(run, notes, options):
    ready_made = "--input-format terms" if "terms" in options else "--lines"
    run(f"train - {ready_made} -k 2 --iterations 5", "\n".join(notes))
    assert "Quillfeather" not in run(f"update - {options}", PATIENT * 3 + "pain").output
    assert secrets_in() == []


def test_the_order_of_the_words_does_not_show_which_an_update_brought(run, notes):
    run("train - --lines -k 2 --iterations 5", "\n".join(notes))
    run("update - --lines", "aardvark cough\naardvark fever\n")
    vocabulary = topictool.load("model.topics").vocabulary
    order = list(zip(-vocabulary.term_counts, vocabulary.words, strict=True))
    assert order == sorted(order)
    assert "aardvark" in vocabulary.words[:-1]


def test_a_few_documents_keep_all_their_words(run, notes):
    run("train - --lines -k 2 --iterations 5", "\n".join([*notes[:8], PATIENT]))
    assert secrets_in() == list(SECRETS)
