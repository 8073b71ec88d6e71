import json
import random

import pytest

import topictool
from topictool.text.filler import why_no_subject


def fitted(texts, **options):
    return topictool.Vectorizer(**options).fit(texts)


def words_of(text, **options):
    return sorted(fitted([text], **options).vocabulary_)


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "throat throats city cities box boxes virus viruses", "box city throat virus"),
        ("en", "child children movie movies ache aches case cases", "ache case child movie"),
        ("en", "chills, chills, chills, chills, chill", "chills"),
        ("de", "Flüchtling Flüchtlinge Flüchtlingen Haus Häuser", "flüchtling haus"),
        ("fr", "cheval chevaux école écoles", "cheval école"),
        ("nl", "boek boeken", "boek"),
        ("pt", "conta contas", "conta"),
        ("ru", "книга книги книгу", "книга"),
        ("ar", "طبيب الطبيب والطبيب", "طبيب"),
        (
            "tr",
            "Ankara Ankara'ya Irmak ırmak IŞIK ışık sinir sınır",
            "ankara sinir sınır ırmak ışık",
        ),
    ],
)
def test_the_forms_of_a_word_are_one_term(language, text, expected):
    assert words_of(text, languages=language) == expected.split()
    assert len(words_of(text, languages=language, lemmas=False)) > len(expected.split())


def test_words_that_only_look_like_forms_stay_apart():
    text = "aid aids new news window windows glass glasses left leave leaves m ms swell swelling"
    assert words_of(text) == sorted(text.split())


def test_a_stem_is_shown_as_a_word_and_knows_unseen_forms():
    analyzer = fitted(["allergies, allergies, allergy, studied"], stem=True).analyzer_
    assert analyzer("allergy, studying, no allergy, rashes") == [
        "allergies",
        "studied",
        "no_allergies",
        "rashes",
    ]
    assert words_of("Flüchtlinge Flüchtlinge Flüchtling", stem=True, languages="de") == [
        "flüchtlinge"
    ]


def test_an_unseen_plural_is_known_also_when_denied_and_after_saving(tmp_path):
    topictool.train(["fever, rash", "chills, cough"], 2).save(tmp_path / "m.topics")
    analyzer = topictool.load(tmp_path / "m.topics").analyzer
    assert analyzer("rashes, chill, denies fevers") == ["rash", "chills", "no_fever"]


def test_phrases_join_across_forms_and_keep_their_usual_spelling():
    rng, others = random.Random(0), [f"w{a}{b}" for a in "abcdefg" for b in "abcdefg"]
    parts = ["sore throat"] * 8 + ["sore throats"] * 6 + ["united states"] * 30 + ["state"] * 25
    texts = [", ".join([*rng.sample(others, 6), part, *rng.sample(others, 6)]) for part in parts]
    vectorizer = fitted(texts)
    analyzer, text = vectorizer.analyzer_, "sore throats, United States, states"
    assert analyzer(text) == ["sore_throat", "united_states", "state"]
    assert [span.term for span in analyzer.explain(text)] == analyzer(text)
    assert set(analyzer(text)) <= set(vectorizer.vocabulary_)


@pytest.mark.parametrize("stem", [False, True])
def test_no_form_of_a_word_in_one_document_is_stored(stem):
    texts = ["cough and fever"] * 12 + ["Zorbek met the Zorbeks", "coughs"]
    assert "zorbek" not in json.dumps(fitted(texts, stem=stem).analyzer_.to_json())


@pytest.mark.parametrize("stem", [False, True])
def test_a_stop_word_takes_its_forms_with_it(stem):
    text = "patient, patients, patient's cough"
    assert words_of(text, stem=stem, extra_stop_words=["patient"]) == ["cough"]
    dutch = {"stem": stem, "languages": "nl", "extra_stop_words": ["boek"]}
    assert words_of("boek boeken water", **dutch) == ["water"]


def test_a_stored_corpus_can_be_used_with_or_without_lemmas():
    corpus = topictool.ingest(["throat throats", "rash"])
    assert sorted(fitted(corpus).vocabulary_) == ["rash", "throat"]
    assert sorted(fitted(corpus, lemmas=False).vocabulary_) == ["rash", "throat", "throats"]


def test_an_update_counts_a_form_as_the_models_word():
    model = topictool.train(["fever, rash", "cough, wheeze"], 2)
    model.update(["fevers, rashes"], min_documents=1)
    assert sorted(model.vocabulary.words) == ["cough", "fever", "rash", "wheeze"]


def test_filler_stays_a_term_but_leads_no_label():
    texts = ["people, think, u, ur, " * 3 + "rocket, orbit, moon, launch"] * 5
    model = topictool.train(texts, 1, phrases=False)
    assert set(model.top_words(4)[0]) == {"people", "think", "u", "ur"}
    assert model.labels[0] in {"rocket", "orbit", "moon", "launch"}
    assert not any(map(why_no_subject, ["back", "fire", "hep_b", "vitamin_d", "no_fever", "菜"]))
