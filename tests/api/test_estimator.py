import numpy as np
import pytest
from sklearn.exceptions import DataConversionWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from topictool import TopicEstimator


@pytest.fixture
def texts(corpora):
    return (corpora / "bank/documents.txt").read_text().splitlines()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
@parametrize_with_checks([TopicEstimator(3, max_iter=3, n_jobs=1)])
def test_it_passes_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_takes_the_place_of_scikit_learns_lda_in_a_pipeline(texts):
    is_money = [text.count("money") > text.count("river") for text in texts]
    steps = CountVectorizer(), TopicEstimator(n_components=2, n_jobs=1), LogisticRegression()
    pipeline = make_pipeline(*steps).fit(texts, is_money)
    assert pipeline.predict(["loan loan bank", "stream stream bank"]).tolist() == [True, False]
    words = steps[0].get_feature_names_out()
    top = {frozenset(words[np.argsort(row)[-3:]]) for row in steps[1].components_}
    assert top == {frozenset({"money", "loan", "bank"}), frozenset({"river", "stream", "bank"})}
    assert pipeline[:2].transform(["zebra", "bank"]).sum(axis=1) == pytest.approx([1, 1])


def test_weights_are_rounded_up_with_a_warning_and_the_input_is_left_alone():
    weights = np.array([[0.2, 0.0], [0.0, 1.5]])
    with pytest.warns(DataConversionWarning, match="raw counts"):
        fitted = TopicEstimator(1, max_iter=1).fit(weights)
    assert fitted.model_.vocabulary.term_counts.tolist() == [1, 2]
    assert weights[0, 0] == 0.2


def test_a_grid_search_by_its_score_prefers_two_topics_to_one(texts):
    counts = CountVectorizer().fit_transform(texts)
    search = GridSearchCV(TopicEstimator(max_iter=50, n_jobs=1), {"n_components": [1, 2]}, cv=2)
    assert search.fit(counts).best_params_ == {"n_components": 2}
    assert 3 < search.best_estimator_.perplexity(counts) < 5  # a topic has 3 of the 5 words
