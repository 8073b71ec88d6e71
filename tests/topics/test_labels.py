import numpy as np

from tests.made_models import model_of
from topictool.topics.labels import with_automatic_labels
from topictool.topics.lsa import Lsa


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
    assert with_automatic_labels(model).labels == ("cat, dog", "tax", "(empty)")
