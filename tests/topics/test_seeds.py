import re

import numpy as np
import pytest

from tests.planted import planted_corpus
from topictool import TopicModel, ingest
from topictool.core.errors import InputError
from topictool.topics.seeds import read_seed_words
from topictool.topics.settings import Settings
from topictool.topics.training import train_model


def shares_by_label(model, text):
    return dict(zip(model.labels, TopicModel(model).infer(text).mixtures[0], strict=True))


def test_the_lectures_note_is_cold_and_allergy_even_without_its_seed_words(corpora):
    corpus = ingest([corpora / "triage/notes.txt"], lines=True)
    seeds = read_seed_words(corpora / "triage/seeds.txt")
    note = (corpora / "triage/note.txt").read_text()
    any_seed = "|".join(re.escape(word) for words in seeds.values() for word in words)
    bare = re.sub(rf"(?i)\b({any_seed})\b", "", note)
    assert len(bare) < len(note)
    right = 0
    for seed in range(10):
        model = train_model(corpus, Settings(12, seed=seed, seed_words=seeds))
        found = [shares_by_label(model, text) for text in (note, bare)]
        right += all(
            min(s["Cold/URI"], s["Allergy"]) > 0.2 and s["Cold/URI"] + s["Allergy"] > 0.75
            for s in found
        )
    assert right >= 9


def test_a_denied_fever_adds_nothing_to_a_fever_topic(corpora):
    corpus = ingest([corpora / "triage/notes.txt"], lines=True)
    seeds = {"Fever": ("fever", "fevers", "chills"), "Allergy": ("itchy", "sneezing")}
    model = train_model(corpus, Settings(12, seed_words=seeds))
    plain, denied, present = (
        shares_by_label(model, f"Itchy eyes and sneezing. {more}")["Fever"]
        for more in ("", "Denies fevers.", "Has fevers.")
    )
    assert denied < 2 * plain
    assert present > 5 * plain


@pytest.mark.parametrize("n_topics", [8, 300])
def test_a_named_topic_stays_on_its_words_and_adds_no_tokens(n_topics):
    corpus, truth = planted_corpus(n_topics=6, n_documents=600, length=50, seed=0)
    words = np.array(corpus.vocabulary.words)
    telling = truth * truth / truth.sum(axis=1, keepdims=True)
    seeds = {f"true {k}": tuple(words[telling[:, k].argsort()[-2:]]) for k in (1, 4)}
    model = train_model(corpus, Settings(n_topics, iterations=200, seed_words=seeds))
    for name, terms in seeds.items():
        rows = [corpus.vocabulary.positions[term] for term in terms]
        assert model.labels[model.weights[rows].sum(axis=0).argmax()] == name
    np.testing.assert_allclose(model.weights.sum(axis=1), corpus.vocabulary.term_counts, rtol=1e-4)


def test_seed_files_are_read_as_people_type_them(tmp_path):
    path = tmp_path / "seeds.txt"
    path.write_bytes("# mine\r\n\r\n Café : Latte ; flat white,\r\nTea\tgreen\r\n".encode("utf-16"))
    assert read_seed_words(path) == {"Café": ("Latte", "flat white"), "Tea": ("green",)}
    for text, cause in [("a, b", "line 1"), ("A: x\na: y", "named twice"), ("", "no topics")]:
        path.write_text(text)
        with pytest.raises(InputError, match=cause):
            read_seed_words(path)


def test_missing_seed_words_are_reported(run, refused, workdir):
    train = "train corpora/bank/documents.txt --lines --seed-words seeds.txt"
    (workdir / "seeds.txt").write_text("Money: LOAN, doubloon\nRiver: river\n")
    assert "doubloon (Money)" in run(train).stderr
    assert "at least as many" in refused(f"{train} -k 1")
    (workdir / "seeds.txt").write_text("Money: doubloon\n")
    assert "No seed word of Money" in refused(train)


def test_an_overlong_line_of_seed_words_names_its_file(tmp_path, monkeypatch):
    monkeypatch.setattr("topictool.core.text.TEXT_LIMIT", 100)
    (tmp_path / "seeds.txt").write_text("Cough: " + "a" * 5_000_000)
    with pytest.raises(InputError, match=r"seeds\.txt has a line longer"):
        read_seed_words(tmp_path / "seeds.txt")
