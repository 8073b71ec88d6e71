"""A scikit-learn transformer that takes the place of LatentDirichletAllocation."""

# mypy: disable-error-code="misc"

import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import (
    check_is_fitted,
    check_non_negative,
    check_random_state,
    validate_data,
)

from topictool.api.training import train
from topictool.core.arrays import Floats
from topictool.core.machine import Workers
from topictool.corpus.documents import Documents, Matrix
from topictool.topics.lda import Lda
from topictool.topics.model import Heldout


class TopicEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Turns a matrix of word counts into topic mixtures.

    The parameters have LatentDirichletAllocation's names. A prior that is given is only a starting
    value unless `fixed_priors` is set; with no `max_iter`, training runs until it has converged.

    After `fit`, `model_` is the TopicModel, and `components_` has each topic's pseudo-counts.
    """

    def __init__(
        self,
        n_components: int = 10,
        *,
        method: str = "gibbs",
        plain: bool = False,
        doc_topic_prior: float | None = None,
        topic_word_prior: float | None = None,
        fixed_priors: bool = False,
        max_iter: int | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.plain = plain
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.fixed_priors = fixed_priors
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Matrix, y: object = None) -> Self:  # noqa: N803
        Lda.require(self.method, "TopicEstimator")
        self.model_ = train(
            self._counts(X, fitting=True),
            self.n_components,
            method=self.method,
            plain=self.plain,
            iterations=self.max_iter,
            alpha=self.doc_topic_prior,
            beta=self.topic_word_prior,
            fixed_priors=self.fixed_priors,
            vocabulary=getattr(self, "feature_names_in_", None),
            seed=self._seed(),
            threads=self._threads,
        )
        model = Lda.needed(self.model_.fitted, "TopicEstimator")
        self.doc_topic_prior_, self.topic_word_prior_ = model.doc_prior, model.word_prior
        self.components_ = model.weights.T.astype(np.float64) + model.word_prior
        self.n_iter_, self._n_features_out = model.training.iterations, model.n_topics
        return self

    def transform(self, X: Matrix) -> Floats:  # noqa: N803
        """An empty document gets the prior's mixture, as later steps seldom take NaN."""
        check_is_fitted(self)
        inferred = self.model_.infer(self._counts(X, fitting=False), threads=self._threads)
        inferred.mixtures[inferred.tokens == 0] = (
            self.doc_topic_prior_ / self.doc_topic_prior_.sum()
        )
        return inferred.mixtures

    def score(self, X: Matrix, y: object = None) -> float:  # noqa: N803
        """The log probability of half of each document's tokens, given the other half."""
        return self._heldout(X).log_probability

    def perplexity(self, X: Matrix) -> float:  # noqa: N803
        """As `topictool evaluate` gives it; NaN if no document has two tokens."""
        return self._heldout(X).perplexity or np.nan

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags

    @property
    def _threads(self) -> int | None:
        """Results are the same for any number, so None and negative numbers mean every core."""
        return self.n_jobs if self.n_jobs and self.n_jobs > 0 else None

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _counts(self, matrix: Matrix, *, fitting: bool) -> Any:
        checks = {"accept_sparse": "csr", "dtype": np.float64, "ensure_min_samples": 1 + fitting}
        counts = csr_array(validate_data(self, matrix, reset=fitting, **checks))
        check_non_negative(counts, type(self).__name__)
        if np.any(counts.data % 1):
            message = "Topic models count tokens, so fractions were rounded up; give raw counts."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        return counts.ceil()

    def _heldout(self, matrix: Matrix) -> Heldout:
        check_is_fitted(self)
        model, total = self.model_.fitted, Heldout()
        documents = Documents(
            self._counts(matrix, fitting=False), model_words=model.vocabulary.words
        )
        with Workers(self._threads) as workers:
            for shard in documents.shards(model.analyzer):
                total = total.plus(
                    model.heldout(model.vocabulary.encode(shard), workers, ordered=False)
                )
        return total
