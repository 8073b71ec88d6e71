import numpy as np
import pytest

import topictool
from tests.made_models import model_of
from topictool.topics import runs
from topictool.topics.automatic_labels import with_automatic_labels
from topictool.topics.lsa import Lsa
from topictool.topics.runs import frequent_runs, sample_of


def test_an_lsa_label_has_the_heaviest_words_however_rare_the_others():
    counted = model_of([[900, 800, 700, 2]], ["space", "car", "nasa", "snot"])
    shared = {
        name: getattr(counted, name) for name in ("analyzer", "vocabulary", "sizes", "training")
    }
    axis = np.array([[0.6], [0.5], [0.4], [0.1]], np.float32)
    own = {"weighting": "tf-idf", "word_weights": np.ones(4)}
    model = Lsa(method="lsa", weights=axis, labels=("",), **shared, **own)
    assert with_automatic_labels(model).labels == ("space, car, nasa",)


def test_words_of_no_weight_are_neither_listed_nor_in_labels():
    model = model_of([[5, 2, 0], [0, 1e-5, 3], [0, 0, 0]], ["cat", "dog", "tax"]).named([""] * 3)
    assert model.word_lists(10) == {"words": [["cat", "dog"], ["tax"], []]}
    assert with_automatic_labels(model).labels == ("cat, dog", "tax", "topic 2 (junk: empty)")


# Two subjects, whose own phrases stand among words that come in any order.
BAGGAGE = ["suitcase", "carousel", "tag", "claim", "bag", "desk"]
DELAY = ["gate", "hours", "weather", "crew", "runway", "wait"]


def texts_about(phrase, words, count=40, seed=0):
    random = np.random.default_rng(seed)
    around = (random.choice(words, (2, 2)) for _ in range(count))
    return [f"{' '.join(before)}. {phrase}. {' '.join(after)}." for before, after in around]


def airline():
    return texts_about("Lost baggage", BAGGAGE) + texts_about("Delayed flights", DELAY)


@pytest.mark.parametrize(
    "options", [{}, {"phrases": False}, {"stem": True}, {"method": "variational"}, {"threads": 2}]
)
def test_a_label_is_a_phrase_as_the_corpus_writes_it(options):
    labels = topictool.train(airline(), 2, **options).labels
    assert set(labels) == {"lost baggage", "delayed flights"}


def test_a_stored_corpus_gives_the_same_labels(tmp_path):
    topictool.ingest(airline(), output=tmp_path / "airline.corpus")
    topictool.train(tmp_path / "airline.corpus", 2, output=tmp_path / "model")
    assert set(topictool.load(tmp_path / "model").labels) == {"lost baggage", "delayed flights"}


@pytest.mark.parametrize("phrase", ["lost, baggage", "lost the baggage", "lost. Baggage"])
def test_words_with_something_between_them_are_no_phrase(phrase):
    (label,) = topictool.train(texts_about(phrase, BAGGAGE), 1).labels
    assert label in {"lost", "baggage"}


def test_a_name_of_three_words_is_not_cut_short():
    texts = texts_about("High blood pressure", ["cuff", "salt", "reading", "dose", "pill", "diet"])
    assert topictool.train(texts, 1).labels == ("high blood pressure",)


def test_a_seeded_name_is_kept_and_given_to_no_other_topic():
    labels = topictool.train(airline(), 2, seed_words={"Flight delayed": BAGGAGE}).labels
    assert "Flight delayed" in labels and "delayed flights" not in labels


def test_topics_with_the_same_words_get_labels_that_differ_in_more_than_order_and_number():
    texts = [*airline(), *texts_about("Delayed flight", DELAY, seed=1)]
    corpus = topictool.ingest(texts, lemmas=False, phrases=False)
    words = list(corpus.vocabulary.words)
    shared = {"delayed", "flight", "flights"}
    halves = [[50 * (word in {*shared, *own}) for word in words] for own in (DELAY, BAGGAGE)]
    model = model_of(halves, words).named(["", ""])
    first, second = with_automatic_labels(model, corpus).labels
    assert ["delayed flight" in label for label in (first, second)].count(True) == 1


@pytest.mark.parametrize(
    ("n_documents", "options", "is_label"),
    [(2, {}, False), (2, {"split": 8}, False), (3, {}, True), (3, {"min_documents": 4}, False)],
)
def test_a_phrase_of_too_few_documents_is_no_label(n_documents, options, is_label):
    apart = [f"Rose, {word}, carpenter." for word in BAGGAGE * 2]
    together = [f"Rose Carpenter, {word}. " * 6 for word in BAGGAGE[:n_documents]]
    options = {"phrases": False, "keep_boilerplate": True, "max_share": 1.0, **options}
    corpus = topictool.ingest(apart + together, **options)
    found = frequent_runs(sample_of(corpus, 1), range(len(corpus.vocabulary)))
    assert [run.words for run in found] == [("rose", "carpenter")] * is_label
    if not is_label:
        assert topictool.train(corpus, 1).labels != ("rose carpenter",)


def test_a_chinese_phrase_has_no_space():
    texts = texts_about("行李丢失", ["箱子", "标签", "柜台", "赔偿", "托运", "机场"])
    assert topictool.train(texts, 1).labels == ("行李丢失",)


@pytest.mark.parametrize("saved_as", [list, " ".join])
def test_bags_of_words_get_a_list_of_words(saved_as):
    bags = [sorted(text.lower().replace(".", "").split()) for text in airline()]
    for label in topictool.train(list(map(saved_as, bags)), 2, phrases=False).labels:
        assert len(label.split(", ")) == 3
        assert set(label.split(", ")[:2]) in ({"lost", "baggage"}, {"delayed", "flights"})


def test_a_large_corpus_is_sampled_from_end_to_end(monkeypatch):
    monkeypatch.setattr(runs, "_LEAST_TOKENS", 500)
    monkeypatch.setattr(runs, "_TOKENS_PER_TOPIC", 1)
    first, second = texts_about("Lost baggage", BAGGAGE, 200), texts_about("Late plane", DELAY, 200)
    corpus = topictool.ingest(first + second, phrases=False, keep_boilerplate=True)
    assert len(sample_of(corpus, 2).shard.tokens) == pytest.approx(500, rel=0.1)
    assert set(topictool.train(corpus, 2).labels) == {"lost baggage", "late plane"}
