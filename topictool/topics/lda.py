"""Models whose topics are distributions over words: LDA, and pLSA with its fixed priors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from topictool.core.arrays import Floats, Ints, Longs, Singles
from topictool.core.errors import InputError
from topictool.core.machine import Workers
from topictool.corpus.bags import Bags, Counts
from topictool.corpus.corpus import Corpus
from topictool.text.shard import Shard
from topictool.topics.covariates.design import Design
from topictool.topics.covariates.prior import factors
from topictool.topics.fold_in import fold_in, project
from topictool.topics.meaning import Meaning
from topictool.topics.methods import METHODS
from topictool.topics.model import (
    NO_CONTEXT,
    Arrays,
    Context,
    Heldout,
    Model,
    Prepare,
    Training,
    preparation,
)
from topictool.topics.parts import DROPPED, Columns, Parts, kept_shares, summed_by_owner
from topictool.topics.settings import Fit, OnStep, Settings

_RARITY_POWER = 0.4  # Sievert and Shirley's (2014) relevance at their recommended lambda of 0.6
_CELLS_IN_CACHE = 1 << 16
_LEAST_KEPT_TOKENS, _LEAST_KEPT_SHARE = 0.5, 0.05  # of a document, outside dropped topics


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Lda(Model):
    """`weights[w, k]` is the expected number of tokens of word w in topic k, without the prior.

    `sizes` are the sums of its columns. A document is placed at its mixture of the topics.
    """

    MEASURE, LEAST_WEIGHT = "share", 0.01

    doc_prior: Floats  # alpha, per topic
    word_prior: float  # beta, per word
    meaning: Meaning | None = None  # by which each document adds to alpha
    seed_words: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by topic's label
    design: Design | None = None  # of the covariates
    slopes: Floats | None = None  # a row for each column of that design
    parts: Parts | None = None  # unless each topic is one

    @classmethod
    def require(cls, method: str, purpose: str) -> None:
        if METHODS[method].kind != "lda":
            raise InputError(
                f"An LSA model has coordinates, and {purpose} needs probabilities; "
                "train with another `method`."
            )

    @classmethod
    def needed(cls, model: Model, purpose: str) -> Self:
        """The model, unless it has no probabilities for this purpose."""
        cls.require(model.method, purpose)
        assert isinstance(model, cls)
        return model

    @classmethod
    def train(cls, corpus: Corpus, settings: Settings, workers: Workers, on_step: OnStep) -> Self:
        fit: Fit = METHODS[settings.method].load()(corpus, settings, workers, on_step)
        sizes = fit.weights.sum(axis=0, dtype=np.float64)
        order, names = np.argsort(-sizes, kind="stable"), dict(enumerate(settings.seed_words))
        # In place, since the weights may be most of the memory in use.
        for rows in np.array_split(fit.weights, fit.weights.size // _CELLS_IN_CACHE + 1):
            rows[:] = rows.take(order, axis=1)
        doc_prior, meaning = fit.doc_prior, None
        if own := settings.own_priors:
            doc_prior = own.alpha_sum * (sizes + 1) / (sizes + 1).sum()
            meaning = own.meaning.of_topics(order)
        return cls(
            method=settings.method,
            analyzer=corpus.analyzer,
            vocabulary=corpus.vocabulary,
            weights=fit.weights,
            sizes=sizes[order],
            labels=tuple(names.get(topic, "") for topic in order.tolist()),
            training=Training.of(corpus, settings, fit.iterations, fit.stop_reason, fit.curve),
            doc_prior=doc_prior[order],
            meaning=meaning,
            word_prior=fit.word_prior,
            design=settings.profiles and settings.profiles.design,
            slopes=None if fit.slopes is None else fit.slopes.take(order, axis=1),
            seed_words=settings.seed_words,
        )

    @classmethod
    def from_stored(cls, description: Mapping[str, Any], arrays: Arrays, **common: Any) -> Self:
        alpha, beta = arrays["doc_prior"], float(description["word_prior"])
        if alpha.shape != arrays["sizes"].shape or not all(0 < p < np.inf for p in (*alpha, beta)):
            raise ValueError("the priors are unsound")
        seed_words = dict(description["seed_words"])
        facts = description.get("meaning")
        meaning = Meaning.from_stored(facts, arrays) if facts else None
        model = cls(
            doc_prior=alpha, word_prior=beta, meaning=meaning, seed_words=seed_words, **common
        )
        if description.get("design"):
            design, slopes = Design.from_json(description["design"]), arrays["slopes"]
            if slopes.shape != (len(design.coefficients) + 1, len(alpha)):
                raise ValueError("the covariates are unsound")
            model = replace(model, design=design, slopes=slopes)
        if "owners" not in arrays:
            return model
        topics = set(arrays["owners"].tolist()) - {DROPPED}
        shapes = {arrays["owners"].shape, alpha.shape, model.weights.shape[1:]}
        if len(shapes) > 1 or topics != set(range(model.n_topics)):
            raise ValueError("the parts are unsound")
        return model.grouped(arrays["owners"], model.labels)

    def to_stored(self) -> tuple[dict[str, Any], Arrays]:
        facts, arrays = self.meaning.to_stored() if self.meaning else (None, {})
        description = {"word_prior": self.word_prior, "seed_words": dict(self.seed_words)}
        arrays |= self.by_part.columns._asdict() | ({"owners": self.owners} if self.parts else {})
        return description | {"meaning": facts, "design": self.design}, arrays

    def adds_up(self) -> bool:
        return np.allclose(self.weights.sum(axis=0, dtype=np.float64), self.sizes, rtol=1e-10)

    def parameters(self) -> dict[str, Any]:
        priors = "fixed" if self.training.fixed_priors else "learned"
        facts = {"priors": priors, "alpha": self.doc_prior.tolist(), "beta": self.word_prior}
        covariates = self.design.formula if self.design else "none"
        return facts | {"own priors": str(self.meaning or "none"), "covariates": covariates}

    def of_topics(self, topics: Sequence[int]) -> Self:
        """With only these topics, in this order."""
        return replace(
            self,
            **self.columns.take(topics)._asdict(),
            meaning=self.meaning and self.meaning.of_topics(topics),
            labels=tuple(self.labels[topic] for topic in topics),
        )

    @property
    def columns(self) -> Columns:
        """Ask a model `by_part`."""
        slopes = np.empty((0, len(self.sizes))) if self.slopes is None else self.slopes
        return Columns(self.weights, self.sizes, self.doc_prior, slopes)

    @property
    def owners(self) -> Longs:
        """The topic of each part."""
        return self.parts.owners if self.parts else np.arange(self.n_topics)

    @property
    def by_part(self) -> Self:
        """The model with a topic for each part, under the label of its owner."""
        if not self.parts:
            return self
        labels = tuple("" if owner == DROPPED else self.labels[owner] for owner in self.owners)
        return replace(self, labels=labels, parts=None, **self.parts.columns._asdict())

    def grouped(self, owners: Longs, labels: Sequence[str]) -> Self:
        """The model that has these topics as its parts."""
        if np.array_equal(owners, range(len(labels))):
            return replace(self, labels=tuple(labels))
        # Weights that are mapped are not to be read, so there only the shape is kept.
        rows = self.weights[:1] if self.check_rows else self.weights
        weights = summed_by_owner(rows, owners)
        return replace(
            self,
            weights=np.broadcast_to(weights, (len(self.weights), len(labels))),
            sizes=summed_by_owner(self.sizes, owners),
            doc_prior=summed_by_owner(self.doc_prior, owners),
            labels=tuple(labels),
            parts=Parts(self.columns, owners),
        )

    @property
    def prior_tokens(self) -> float:
        """What a document's prior weighs."""
        meaning = self.meaning and (self.meaning.encoding or self.meaning)
        return float(self.doc_prior.sum()) + (meaning.strength if meaning else 0)

    @property
    def smoothed_sizes(self) -> Floats:
        return self.sizes + len(self.vocabulary) * self.word_prior

    def word_values(self, words: slice) -> Floats:
        return self.word_probabilities(words)

    def word_probabilities(self, words: slice | Ints | Longs = slice(None)) -> Floats:
        """P(word | topic), with a row per word."""
        if self.check_rows:
            self.check_rows(np.arange(len(self.vocabulary))[words])
        smoothed: Floats = self.weights[words].astype(np.float64) + self.word_prior
        return smoothed / self.smoothed_sizes

    def word_lists(self, count: int, *, distinctive: bool = False) -> dict[str, list[list[str]]]:
        """`distinctive` holds back words that are common in the whole corpus."""
        rarity = (np.maximum(self.vocabulary.term_counts, 1) ** -_RARITY_POWER).astype(np.float32)
        return {"words": self._ranked_words(self.weights, count, rarity if distinctive else None)}

    def named(self, labels: Sequence[str]) -> Self:
        renamed = dict(zip(self.labels, labels, strict=True))
        seed_words = {renamed.get(name, name): words for name, words in self.seed_words.items()}
        return replace(self, labels=tuple(labels), seed_words=seed_words)

    def unit_rows(self, words: Longs) -> Singles:
        """Roots of shares, whose cosine is the Bhattacharyya coefficient.

        They are not smoothed, which would make empty topics alike.
        """
        return np.sqrt(self.weights[words] / np.maximum(self.sizes, 1e-30).astype(np.float32))

    def likeness_to_the_rest(self) -> Floats:
        products = np.zeros(self.n_topics)
        for rows in np.array_split(self.weights, self.weights.size // (1 << 20) + 1):
            rest = np.maximum(rows.sum(axis=1, keepdims=True) - rows, 0)
            products += np.sqrt(rows * rest).sum(axis=0, dtype=np.float64)
        norms: Floats = np.sqrt(self.sizes * (self.sizes.sum() - self.sizes))
        return products / np.maximum(norms, 1e-30)

    def distances(self, target: Floats, places: Floats) -> Floats:
        """Hellinger distances, from 0 to 1."""
        apart: Floats = np.sqrt(((np.sqrt(places) - np.sqrt(target)) ** 2).sum(axis=1) / 2)
        return apart

    def heldout(self, bags: Bags, workers: Workers, *, ordered: bool = True) -> Heldout:
        """Document completion: half of each document's tokens predict the other half."""
        if self.parts:
            return self.by_part.heldout(bags, workers, ordered=ordered)
        total = Heldout(too_short=int((bags.lengths < 2).sum()))
        bags = bags.documents_where(bags.lengths > 1)
        for start in range(0, len(bags), self.batch_size):
            seen, scored = bags.between(start, start + self.batch_size).halves(ordered=ordered)
            log_probability = self._log_probability(self.place(seen, workers), scored)
            total = total.plus(Heldout(log_probability, len(scored.words)))
        return total

    def _log_probability(self, mixtures: Floats, scored: Bags) -> float:
        scaled, owners = mixtures / self.smoothed_sizes, scored.owners()
        chances = self.word_prior * scaled.sum(axis=1)[owners]
        step = _CELLS_IN_CACHE // self.n_topics
        for start in range(0, len(owners), step):
            part = slice(start, start + step)
            chances[part] += np.vecdot(self.weights[scored.words[part]], scaled[owners[part]])
        return float(np.log(chances).sum())

    @property
    def reads_text(self) -> bool:
        return bool(self.meaning and self.meaning.encoding)

    @property
    def covariates(self) -> tuple[str, ...]:
        return tuple(self.design.variables) if self.design else ()

    @property
    def without_covariates(self) -> Self:
        return replace(self, design=None) if self.design else self

    def context(self, shard: Shard, workers: Workers) -> Context:
        encoding, scores, on_alpha = self.meaning and self.meaning.encoding, None, None
        if encoding and shard.documents:
            scores = encoding.scores(shard.documents, workers)
        if self.design and shard.columns.keys() >= set(self.covariates):
            rows, is_complete = self.design.rows_of(shard.columns)
            on_alpha = np.ones((len(is_complete), len(self.owners)))
            on_alpha[is_complete] = factors(rows, self.by_part.columns.slopes)
        return Context(scores, on_alpha)

    def priors(self, counts: Counts, context: Context, prepare: Prepare) -> Floats:
        """A row for each document. Ask a model `by_part`."""
        priors = np.tile(self.doc_prior, (len(counts.offsets) - 1, 1))
        if context.factors is not None:
            priors *= context.factors
        if not self.meaning:
            return priors
        tokens = self.meaning.tokens(counts, context.scores, prepare)
        if self.meaning.heirs:
            votes = np.zeros_like(priors)
            values = counts.counts / np.maximum(self.vocabulary.term_counts[counts.words], 1.0)
            prepare(project)(self.weights, counts.words, values, counts.offsets, votes)
            tokens = self.meaning.inherited(tokens, votes)
        return priors + tokens

    def place(self, bags: Bags, workers: Workers, context: Context = NO_CONTEXT) -> Floats:
        if self.parts:
            return kept_shares(self.by_part.place(bags, workers, context), self.owners)
        return super().place(bags, workers, context)

    def place_and_weigh(
        self, bags: Bags, workers: Workers, context: Context = NO_CONTEXT
    ) -> tuple[Floats, Floats]:
        return self.weighed(self.by_part.place(bags, workers, context), bags, context)

    def weighed(self, shares: Floats, bags: Bags, context: Context) -> tuple[Floats, Floats]:
        """From shares of the parts. A document all but wholly in dropped topics has no place."""
        tokens = bags.lengths.astype(np.float64)
        if not (is_kept := self.owners != DROPPED).all():
            priors = self.by_part.priors(bags.counts(), context, preparation())
            kept = shares[:, is_kept].sum(axis=1)
            own = kept * (tokens + priors.sum(axis=1)) - priors[:, is_kept].sum(axis=1)
            tokens *= kept * (own >= np.maximum(_LEAST_KEPT_TOKENS, _LEAST_KEPT_SHARE * tokens))
        return kept_shares(shares, self.owners) if self.parts else shares, tokens

    def _place(self, counts: Counts, context: Context, prepare: Prepare) -> Floats:
        """A document with no words gets alpha's mixture."""
        mixtures = self.priors(counts, context, prepare)
        prepare(fold_in)(self.weights, self.word_prior, 1 / self.smoothed_sizes, *counts, mixtures)
        return mixtures
