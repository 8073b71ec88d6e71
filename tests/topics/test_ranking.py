import numpy as np

from tests.made_models import model_of
from topictool.corpus.vocabulary import Vocabulary
from topictool.topics.ranking import automatic_labels, ranked_words


def test_an_lsa_label_has_the_heaviest_words_however_rare_the_others():
    counts = np.array([900, 800, 700, 2])
    vocabulary = Vocabulary(["space", "car", "nasa", "snot"], counts, counts)
    axis = np.array([[0.6], [0.5], [0.4], [0.1]], np.float32)
    assert automatic_labels(axis, vocabulary, probabilistic=False) == ("space, car, nasa",)


def test_words_of_no_weight_are_neither_listed_nor_in_labels():
    model = model_of([[5, 2, 0], [0, 1e-5, 3], [0, 0, 0]], ["cat", "dog", "tax"])
    given = model.weights, model.vocabulary
    listed = ranked_words(*given, 10, probabilistic=True, distinctive=False)
    assert listed == [["cat", "dog"], ["tax"], []]
    assert automatic_labels(*given, probabilistic=True) == ("cat, dog", "tax", "(empty)")
