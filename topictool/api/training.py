"""`train`: from documents to a model that is saved, aligned or resumed as asked."""

import logging
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Unpack

from topictool.api.corpora import CorpusOptions, Ingestion, reading_of
from topictool.api.model import TopicModel, load
from topictool.core.errors import UsageError, counted, several
from topictool.core.files import exclusive, previous_version
from topictool.core.machine import Workers, one_blas_thread
from topictool.core.progress import Stop, stop_requests
from topictool.corpus.corpus import Corpus
from topictool.corpus.documents import Given
from topictool.corpus.spool import Spool
from topictool.sources.document import AnyPath
from topictool.topics.alignment import aligned
from topictool.topics.checkpoints import (
    Checkpoints,
    check_same_settings,
    checkpoint_to_resume,
    state_output,
    train_resumably,
)
from topictool.topics.choose_k import with_topic_count, without_empty_topics
from topictool.topics.covariates.formula import read_formula
from topictool.topics.covariates.prior import Covariates
from topictool.topics.lda import Lda
from topictool.topics.neighbours.landmarks import Landmarks
from topictool.topics.neighbours.trial import with_own_priors
from topictool.topics.pretrained import encoder_name, load_encoder, text_to_encode
from topictool.topics.seeds import read_seed_words, with_known_seeds
from topictool.topics.settings import Settings
from topictool.topics.storage import model_output, save_model
from topictool.topics.training import check_trainable

log = logging.getLogger(__name__)

_LONG_DOCUMENT = 5000  # tokens
_SHORT_DOCUMENT = 30  # tokens on average, beyond which covariates take the place of neighbours


def train(
    documents: Given,
    n_topics: int | Literal["auto"] | None = None,
    *,
    output: AnyPath | None = None,
    method: str | None = None,
    plain: bool = False,
    embeddings: AnyPath | None = None,
    covariates: str | None = None,
    iterations: int | None = None,
    alpha: float | None = None,
    beta: float | None = None,
    fixed_priors: bool = False,
    seed_words: Mapping[str, Iterable[str]] | AnyPath | None = None,
    updates: Literal["batch", "online"] | None = None,
    weighting: Literal["log-entropy", "tf-idf"] | None = None,
    align: TopicModel | AnyPath | None = None,
    resume: bool = False,
    vectorizer: Any = None,
    cluster: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    **options: Unpack[CorpusOptions],
) -> TopicModel:
    """Learn topics from documents. A lone string is a path.

    Unless `plain`, each document has its own prior, which the encoder `embeddings` may inform.
    `covariates` is a formula of the documents' columns, which then inform that prior too.
    With `output` the model is saved there, and so is the state of training now and then, for
    `resume`. `vectorizer` is a CountVectorizer to make the terms in place of ours.
    """
    formula = None if covariates is None else read_formula(covariates, "covariates")
    if formula:
        options["keep"] = [*reading_of(options, CorpusOptions).keep, *formula.columns]
    ingestion = Ingestion(documents, options, threads, cluster, vectorizer)
    guides = [Path(each) for each in (seed_words, align) if isinstance(each, str | PathLike)]
    inputs, path = [*ingestion.files, *guides], Path(output) if output else None
    file, state = (model_output(path, inputs), state_output(path, inputs)) if path else (None, None)
    if resume and not state:
        raise UsageError("`resume` needs the `output` that the stopped run had.")
    with exclusive(path) if path else nullcontext():
        settings = Settings(
            n_topics=1 if n_topics is None or n_topics == "auto" else n_topics,
            method=method or ("variational" if cluster else "gibbs"),
            iterations=iterations,
            alpha=alpha,
            beta=beta,
            fixed_priors=fixed_priors,
            plain=plain,
            embeddings=encoder_name(embeddings) if embeddings else None,
            covariates=formula and formula.text,
            seed=seed,
            updates=updates,
            weighting=weighting,
            seed_words=_seed_words(seed_words or {}),
            cluster=cluster,
        )
        if n_topics == "auto":
            Lda.require(settings.method, "`n_topics='auto'`")
        old = _model_to_align_with(align, settings.method) if align else None
        n_topics = old.n_topics if old and n_topics is None else n_topics
        is_chosen = n_topics in (None, "auto")
        start = checkpoint_to_resume(state.path) if resume and state else None
        if start and state:  # a number that was chosen for the user is not chosen again
            n_topics = start.settings["n_topics"] if is_chosen else n_topics
            check_same_settings(state.path, start, replace(settings, n_topics=int(n_topics or 1)))
        own_files = [path, previous_version(path), state.path] if path and state else []
        ingestion.documents.pass_over(*own_files, *guides)
        texts = Spool()
        if settings.embeddings:
            ingestion.documents.keep_texts(text_to_encode, texts)
            load_encoder(settings.embeddings, fetch=True)
        corpus = ingestion.corpus()
        if not ingestion.documents.reading.split:
            _remark_on_length(corpus)
        with one_blas_thread("scipy.linalg"):
            profiles = formula and Covariates.of(formula, corpus)
            settings = _settled(corpus, texts, settings, n_topics, is_chosen, threads)
            settings = replace(settings, profiles=profiles)
            checkpoints = Checkpoints(state, corpus, settings) if state else None
            model = train_resumably(corpus, settings, threads, checkpoints, start)
        stop_requests.get(Stop()).answer()  # so little is left that it is better finished
        model = without_empty_topics(model) if is_chosen else model
        model = aligned(Lda.needed(model, "`align`"), old) if old else model
        if file and state:
            kept = f"; the model it replaces is {previous_version(file.path)}"
            ending = kept if file.path.exists() else ""
            save_model(model, file)
            state.path.unlink(missing_ok=True)
            log.info("Saved %s to %s%s.", counted(model.n_topics, "topic"), file.path, ending)
    return TopicModel(model, path, inputs)


def _settled(
    corpus: Corpus,
    texts: Spool,
    settings: Settings,
    n_topics: int | Literal["auto"] | None,
    is_chosen: bool,
    threads: int | None,
) -> Settings:
    """With what the corpus decides: the number of topics, and each document's prior."""
    check_trainable(corpus)
    is_long = corpus.n_tokens > _SHORT_DOCUMENT * corpus.n_documents
    if not settings.wants_own_priors or (
        settings.covariates and is_long and not settings.embeddings
    ):
        return with_topic_count(corpus, settings, n_topics, threads)
    with Workers(threads) as workers:
        spelled = texts.items(lambda record: str(record, "utf-8"))
        landmarks = Landmarks.of(corpus, workers, settings.embeddings, spelled)
        settings = with_topic_count(corpus, settings, n_topics, threads, landmarks)
        settings = with_known_seeds(corpus, settings)
        settings, outcome = with_own_priors(
            corpus, settings, landmarks, workers, fills_every_topic=not is_chosen
        )
    log.info(outcome)
    return settings


def _seed_words(given: Mapping[str, Iterable[str]] | AnyPath) -> dict[str, tuple[str, ...]]:
    if isinstance(given, Mapping):
        return {name: several(words) for name, words in given.items()}
    return read_seed_words(Path(given))


def _model_to_align_with(given: TopicModel | AnyPath, method: str) -> Lda:
    Lda.require(method, "`align`")
    return Lda.needed((given if isinstance(given, TopicModel) else load(given)).fitted, "`align`")


def _remark_on_length(corpus: Corpus) -> None:
    length = corpus.n_tokens // corpus.n_documents
    if length >= _LONG_DOCUMENT and corpus.n_documents > 1 and not corpus.analyzer.ready_made:
        log.info(
            f"Documents average {length:,} tokens, so topics will tell whole works apart;"
            " `split=300` finds the themes within them."
        )
