"""The default: each document's own prior, from its words' meaning and its neighbours."""

import csv
import lzma
import random
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import normalized_mutual_info_score

import topictool
from tests.conftest import CORPORA
from tests.synonyms import THEMES, themed_texts
from topictool import InputError
from topictool.core.machine import Workers
from topictool.topics import checkpoints, storage
from topictool.topics.inference import posterior
from topictool.topics.junk import empty_topics
from topictool.topics.model import NO_CONTEXT
from topictool.topics.neighbours import landmarks

NOTES, NOTE = CORPORA / "triage/notes.txt", CORPORA / "triage/note.txt"
TEXTS, LABELS = themed_texts()


@cache
def themed_model(**options):
    return topictool.train(TEXTS, len(THEMES), **options)


def agreement(model, texts=TEXTS, labels=LABELS):
    return normalized_mutual_info_score(labels, list(map(str, model.infer(texts)["best"])))


def own_priors(model):
    return dict(model.info().rows())["own priors"]


@pytest.mark.parametrize(
    "options", [{}, {"method": "variational"}, {"method": "variational", "updates": "online"}]
)
def test_texts_that_share_a_meaning_but_no_word_land_together(options):
    default, plain = themed_model(**options), themed_model(plain=True, **options)
    assert agreement(default) > agreement(plain) + 0.1


def test_documents_beyond_the_sample_get_their_priors_too(monkeypatch):
    monkeypatch.setattr(landmarks, "_MOST_DOCUMENTS", 200)
    monkeypatch.setattr("topictool.corpus.documents.BATCH_CHARACTERS", 4000)
    for method in ("gibbs", "variational"):
        model = topictool.train(["", *TEXTS], len(THEMES), method=method)
        assert agreement(model) > agreement(themed_model(plain=True)) + 0.1


def test_neither_threads_nor_a_stored_corpus_change_the_model(tmp_path):
    topictool.ingest(TEXTS, output=tmp_path / "texts.corpus")
    stored = topictool.train(tmp_path / "texts.corpus", len(THEMES), threads=1).fitted
    three = themed_model(threads=3).fitted
    assert np.array_equal(stored.weights, three.weights)
    assert np.array_equal(stored.meaning.cosines, three.meaning.cosines)


def test_a_saved_model_places_a_text_alone_as_it_did_among_others(tmp_path):
    together = themed_model().infer(TEXTS * 5).mixtures
    themed_model().save(tmp_path / "model.topics")
    loaded = topictool.load(tmp_path / "model.topics")
    for number in range(0, len(TEXTS), 37):
        np.testing.assert_allclose(loaded.infer(TEXTS[number]).mixtures[0], together[number])


def test_the_prior_is_alpha_plus_a_softmax_of_the_words_cosines():
    model = themed_model().fitted
    meaning, bags = model.meaning, model.vocabulary.encode(model.analyzer.analyse(["dog dog pear"]))
    dog, pear = model.vocabulary.find(["dog", "pear"])
    weights = np.array([1 + np.log(2), 1]) * meaning.lengths[[dog, pear]]
    cosines = weights @ (meaning.cosines[[dog, pear]] / 127) / np.linalg.norm(weights)
    shares = np.exp(meaning.sharpness * cosines) / np.exp(meaning.sharpness * cosines).sum()
    (prior,) = model.priors(bags.counts(), NO_CONTEXT, lambda kernel: kernel)
    np.testing.assert_allclose(prior, model.doc_prior + meaning.strength * shares)


def test_one_note_needs_nothing_but_the_model_file(tmp_path):
    themed_model().save(path := tmp_path / "model.topics")
    script = (
        f"import sys, topictool; topictool.load({str(path)!r}).infer('dog'); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"tokenizers", "wordllama", "scipy", "sklearn", "numba", "torch"} & set(loaded)


def test_damage_to_a_words_cosines_is_found_when_a_large_model_meets_it(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "_CHECKED_AT_ONCE", 0)
    themed_model().save(path := tmp_path / "model.topics")
    content, cosines = path.read_bytes(), themed_model().fitted.meaning.cosines.tobytes()
    path.write_bytes(content.replace(cosines, cosines[::-1]))
    model = storage.load_model(path, by_row=True)
    with pytest.raises(InputError, match="damaged"), Workers(1) as alone:
        model.place(model.vocabulary.encode(model.analyzer.analyse(["dog"])), alone)


def test_the_triage_note_is_part_cold_and_part_allergy(monkeypatch):
    monkeypatch.setattr("topictool.topics.neighbours.trial._LEAST_GAIN", -1)  # plain would do here
    model = topictool.train(NOTES, lines=True)
    assert "WordLlama" in own_priors(model) and model.n_topics == 10
    cold, allergy = model.infer(["runny nose, cough, uri", "itchy eyes, hives"]).mixtures.argmax(1)
    (mixture,) = model.infer(NOTE).mixtures
    assert cold != allergy and min(mixture[[cold, allergy]]) > 0.3


def test_an_explanation_samples_under_the_documents_own_prior(monkeypatch):
    model, priors = themed_model(), []

    def sample(chances, counts, prior, start, owners):
        priors.append(prior)
        return posterior.sample_posterior(chances, counts, prior, start)

    monkeypatch.setattr("topictool.topics.inference.explanations.sample_posterior", sample)
    (mixture,) = model.infer("dog puppy", explain=True).mixtures
    np.testing.assert_allclose(mixture, model.infer("dog puppy").mixtures[0])
    assert (priors[0] - model.fitted.doc_prior).argmax() == mixture.argmax()


@pytest.mark.parametrize(("alpha", "length"), [(0.1, 60), (0.5, 60), (1.0, 100), (0.2, 10)])
def test_planted_mixtures_get_the_plain_model(alpha, length):
    rng = np.random.default_rng(0)
    chances = rng.dirichlet(np.full(6, alpha), 800) @ rng.dirichlet(np.full(400, 0.05), 6)
    counts = sparse.csr_array(rng.multinomial(length, chances))
    default, plain = (topictool.train(counts, 6, plain=p, iterations=50) for p in (False, True))
    assert own_priors(default) == "none"
    assert np.array_equal(default.fitted.weights, plain.fitted.weights)


def test_english_vectors_serve_english_terms_and_no_others():
    terms = [text.split() for text in TEXTS]
    assert "WordLlama" in own_priors(topictool.train(terms, len(THEMES)))
    coded = [[f"x{word[::-1]}q" for word in note.split()] for note in NOTES.read_text().split("\n")]
    with Workers(1) as alone:
        for corpus in (topictool.ingest(coded), topictool.ingest(TEXTS, languages="german")):
            assert landmarks.Landmarks.of(corpus, alone).vectors.source == "the corpus"


@pytest.mark.parametrize("method", ["gibbs", "variational"])
def test_one_seed_word_names_its_whole_theme(method):
    seeds = {"Music": ["violin"], "Fruit": ["pear"]}
    model = topictool.train(TEXTS, len(THEMES), seed_words=seeds, method=method)
    assert agreement(model) > 0.95
    assert model.infer(["drums trumpet", "mango cherry"])["best"] == ["Music", "Fruit"]


def test_updating_and_aligning_keep_each_topic_with_its_prior():
    model = topictool.train(TEXTS[:400], len(THEMES))
    before = model.infer(TEXTS)["best"]
    model.update([f"{text} zebra" for text in TEXTS[400:]])
    assert "zebra" in model.vocabulary.words and model.infer(TEXTS)["best"] == before
    again = topictool.train(TEXTS[100:], align=model).fitted
    dog = again.vocabulary.positions["dog"]
    assert again.meaning.cosines[dog].argmax() == model.infer("dog").mixtures.argmax()


@pytest.mark.parametrize("method", ["gibbs", "variational"])
def test_a_stopped_run_resumes_to_the_same_model(method, workdir, monkeypatch):
    save = checkpoints.Checkpoints.save

    def save_and_stop(self, step):
        if step.number == 30:
            save(self, step)
            raise KeyboardInterrupt

    whole = topictool.train(TEXTS, method=method, iterations=50)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoints, "LEAST_INTERVAL", 0)
        patch.setattr(checkpoints.Checkpoints, "save", save_and_stop)
        topictool.train(TEXTS, method=method, iterations=50, output="m")
    with pytest.raises(InputError, match="`plain` was not given and is now given"):
        topictool.train(TEXTS, method=method, iterations=50, output="m", resume=True, plain=True)
    resumed = topictool.train(TEXTS, method=method, iterations=50, output="m", resume=True)
    assert np.array_equal(resumed.fitted.weights, whole.fitted.weights)


@pytest.mark.parametrize("n_themes", [3, 6])
def test_the_number_of_topics_follows_the_content_and_not_the_size(n_themes):
    rng = random.Random(0)
    themes = [words.split() for words in list(THEMES.values())[:n_themes]]
    texts = [" ".join(rng.choices(themes[number % n_themes], k=7)) for number in range(1500)]
    assert topictool.train(texts).n_topics == n_themes


def test_a_number_that_was_not_asked_for_leaves_no_topic_empty(monkeypatch):
    monkeypatch.setattr("topictool.topics.choose_k._count_by_size", lambda corpus: 60)
    asked, chosen = (topictool.train(NOTES, k, lines=True, plain=True).fitted for k in (60, None))
    assert np.array_equal(chosen.weights, asked.weights[:, ~empty_topics(asked)])
    assert 10 <= chosen.n_topics < 60


@pytest.mark.parametrize("n_topics", [2, 12, 20, 60])
@pytest.mark.parametrize("texts", [["dog cat"] * 60, ["dog", "cat", "pear"] * 20, TEXTS[:60]])
def test_few_or_identical_documents_give_sound_mixtures(texts, n_topics):
    model = topictool.train(texts, n_topics, keep_boilerplate=True, iterations=20)
    np.testing.assert_allclose(model.infer(model.vocabulary.words[0]).mixtures.sum(), 1)


def test_banking_questions_land_with_their_intent(data):
    with lzma.open(data / "texts/banking77-test.csv.xz", "rt", newline="") as file:
        texts, labels = zip(*list(csv.reader(file))[1:], strict=True)
    default, plain = (topictool.train(texts, 77, plain=each) for each in (False, True))
    assert agreement(default, texts, labels) > agreement(plain, texts, labels) + 0.07


def test_the_command_says_which_prior_it_used(run):
    Path("texts.txt").write_text("\n".join(TEXTS))
    assert "own prior, by vectors from WordLlama" in run("train texts.txt --lines -k 6").stderr
    assert "prior" not in run("train texts.txt --lines -k 6 --plain").stderr
    assert "too few" in run("train corpora/bank/documents.txt --lines -k 2").stderr


def test_a_number_that_plain_lda_would_not_fill_is_filled():
    default, plain = (topictool.train(NOTES, 60, lines=True, plain=each) for each in (False, True))
    assert empty_topics(plain.fitted).any() and not empty_topics(default.fitted).any()
