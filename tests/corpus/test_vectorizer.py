import pickle
import random
import re

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import topictool
from topictool import InputError, Vectorizer

PIECES = ["sore throat", "denies fever,", "no_fever", "fever", "the", "Café", "咳嗽发烧", "\n", "."]
PIECES += ["chest pain", "cough", "coughing", "no cough.", "42", "rash", "x-ray", ""]


@pytest.fixture
def notes(corpora):
    return (corpora / "triage/notes.txt").read_text().splitlines()


def random_texts(rng, count):
    return [" ".join(rng.choices(PIECES, k=rng.randrange(12))) for _ in range(count)]


@pytest.mark.parametrize("seed", range(12))
def test_it_counts_as_the_stock_class_does_with_the_same_analyzer(seed, monkeypatch):
    monkeypatch.setattr("topictool.corpus.documents.BATCH_CHARACTERS", 2000)
    rng = random.Random(seed)
    texts, unseen, least = random_texts(rng, 150), random_texts(rng, 20), rng.choice([1, 2, 30])
    flags = {
        name: rng.random() < 0.5 for name in ("stem", "negation", "phrases", "keep_boilerplate")
    }
    ours = Vectorizer(languages="english", min_documents=least, threads=1, **flags)
    counts = ours.fit_transform(texts)
    stock = CountVectorizer(analyzer=ours.build_analyzer(), min_df=least).fit(texts)
    ours_only, stock_only = (
        set(a.vocabulary_) - set(b.vocabulary_) for a, b in ((ours, stock), (stock, ours))
    )
    assert not ours_only
    assert not (flags["keep_boilerplate"] and stock_only)  # else duplicates count once
    order = [stock.vocabulary_[word] for word in ours.get_feature_names_out()]
    assert (counts != stock.transform(texts)[:, order]).nnz == 0
    assert (ours.transform(unseen) != stock.transform(unseen)[:, order]).nnz == 0
    assert (type(counts), counts.dtype) == (type(stock.transform(texts)), np.int64)


def test_it_works_in_pipelines_and_searches(notes):
    is_allergy = ["itch" in note.lower() for note in notes]
    pipeline = make_pipeline(Vectorizer(), TfidfTransformer(), RidgeClassifier())
    search = GridSearchCV(pipeline, {"vectorizer__max_words": [1, 500]}, cv=2).fit(
        notes, is_allergy
    )
    assert search.best_params_ == {"vectorizer__max_words": 500}
    vectorizer = pickle.loads(pickle.dumps(search.best_estimator_[0]))
    assert set(vectorizer.inverse_transform(vectorizer.transform(["Sore throat"]))[0]) == {
        "sore_throat"
    }
    assert vectorizer.transform([]).shape == (0, 500)
    assert clone(vectorizer).get_params()["max_words"] == 500


def test_training_goes_through_it(notes):
    vectorizer = Vectorizer(stem=True)
    given = topictool.train(notes, 3, vectorizer=vectorizer, iterations=3)
    assert np.array_equal(
        given.fitted.weights, topictool.train(notes, 3, stem=True, iterations=3).fitted.weights
    )
    assert given.vocabulary.words == vectorizer.get_feature_names_out().tolist()


@pytest.mark.parametrize(
    "settings",
    [
        {"ngram_range": (1, 2), "min_df": 3, "stop_words": "english"},
        {"lowercase": False, "binary": True, "stop_words": ["the"], "token_pattern": r"\S+"},
        {"analyzer": "char_wb", "ngram_range": (3, 3), "strip_accents": "ascii"},
    ],
)
def test_a_saved_model_reads_text_as_the_users_vectorizer_does(settings, notes, run):
    vectorizer = CountVectorizer(**settings)
    topictool.train(notes, 3, vectorizer=vectorizer, iterations=3, output="model.topics")
    model, counts = topictool.load("model.topics"), vectorizer.transform(notes[:9])
    assert np.allclose(model.infer(notes[:9]).mixtures, model.infer(counts).mixtures)
    assert run("infer", notes[0]).stdout.splitlines()[1].split()[1] == str(counts[0].sum())


def test_a_vectorizer_that_runs_code_is_asked_for_again(notes, refused):
    vectorizer = CountVectorizer(analyzer=lambda text: [word[:3] for word in text.split()])
    model = topictool.train(notes, 3, vectorizer=vectorizer, iterations=3, output="model.topics")
    expected = model.infer(vectorizer.transform(notes[:2])).mixtures
    for each in (model, topictool.load("model.topics", vectorizer=vectorizer)):
        assert np.allclose(each.infer(notes[:2]).mixtures, expected)
    assert "made by Python code" in refused("infer", notes[0])


def test_a_fitted_vectorizer_keeps_its_vocabulary(notes):
    vectorizer = CountVectorizer().fit(["cough fever"])
    assert topictool.train(notes, 2, vectorizer=vectorizer).vocabulary.words == ["cough", "fever"]


def test_weights_and_rival_options_are_refused(notes):
    with pytest.raises(InputError, match="TF-IDF"):
        topictool.train(notes, 2, vectorizer=TfidfVectorizer())
    with pytest.raises(InputError, match="settles the terms"):
        topictool.train(notes, 2, vectorizer=CountVectorizer(), stem=True)


def test_words_in_alphabetical_order_make_no_phrases(corpora):
    notes = (corpora / "triage/notes.txt").read_text().lower().splitlines()
    bags = [" ".join(sorted(re.findall("[a-z]+", note))) for note in notes]
    assert Vectorizer().fit(notes).analyzer_.phrases
    assert not Vectorizer().fit(bags).analyzer_.phrases
