"""From documents to a corpus, as a scikit-learn vectorizer: ours, or a user's own."""

# mypy: disable-error-code="misc"

import logging
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils.validation import check_is_fitted

from topictool.core.errors import InputError, Names, counted
from topictool.corpus.bags import Bags
from topictool.corpus.corpus import Corpus, CountedShards
from topictool.corpus.count_reading import matrix_shards
from topictool.corpus.documents import Documents, Given
from topictool.corpus.duplicates import Cleaned, clean, log_set_aside, with_sayings
from topictool.corpus.pruning import prune, without_foreign_function_words, without_lone_terms
from topictool.corpus.spool import Lazy
from topictool.corpus.vocabulary import Vocabulary, count_terms
from topictool.sources.memory import CountMatrix
from topictool.text import own_vectorizer
from topictool.text.analyzer import Analyzer
from topictool.text.boilerplate import learn_boilerplate
from topictool.text.confidentiality import leaves_out_lone_terms
from topictool.text.forms import learn_forms, learn_phrase_forms
from topictool.text.negation import PREFIX
from topictool.text.options import REVISABLE, TermChoices, WordList
from topictool.text.phrases import even_sample, learn_phrases, undenied
from topictool.text.shard import Shard, Size

log = logging.getLogger(__name__)


class Vectorizer(CountVectorizer):
    """Turns documents into counts as `topictool train` does, whose options its parameters are.

    It finds the language, marks negation, learns word forms and phrases, and prunes. Its counts are
    those of `CountVectorizer(analyzer=self.analyzer_, vocabulary=self.vocabulary_)`, though they
    are worked out on numbered tokens, and on several cores.
    """

    def __init__(
        self,
        *,
        languages: str | Iterable[str] = (),
        stop_words: WordList | None = None,
        extra_stop_words: WordList = (),
        stem: bool = False,
        negation: bool = True,
        keep_boilerplate: bool = False,
        phrases: bool | None = None,
        min_documents: int | None = None,
        max_share: float | None = None,
        max_words: int | None = None,
        lemmas: bool | None = None,
        threads: int | None = None,
    ) -> None:
        self.languages = languages
        self.stop_words = stop_words
        self.extra_stop_words = extra_stop_words
        self.stem = stem
        self.negation = negation
        self.keep_boilerplate = keep_boilerplate
        self.phrases = phrases
        self.min_documents = min_documents
        self.max_share = max_share
        self.max_words = max_words
        self.lemmas = lemmas
        self.threads = threads

    @property
    def choices(self) -> TermChoices:
        return TermChoices(**{each.name: getattr(self, each.name) for each in fields(TermChoices)})

    def fit(self, raw_documents: Given, y: object = None) -> Self:
        self.fit_corpus(Documents(raw_documents, threads=self.threads))
        return self

    def fit_transform(self, raw_documents: Given, y: object = None) -> Any:
        return self._matrix(
            self.fit_corpus(Documents(raw_documents, threads=self.threads)).all_bags()
        )

    def transform(self, raw_documents: Given) -> Any:
        shards = Documents(raw_documents, threads=self.threads).shards(self.build_analyzer())
        return self._matrix(map(self._vocabulary.encode, shards))

    def build_analyzer(self) -> Analyzer:
        check_is_fitted(self, "analyzer_")
        return self.analyzer_

    def get_stop_words(self) -> frozenset[str]:
        return frozenset(self.build_analyzer().stop_words)

    def fit_corpus(self, documents: Documents) -> Corpus:
        """Fit, and keep what a matrix cannot: word order, ids and columns. Logs a summary."""
        size, choices = Size(), _completed(self.choices, documents)
        analyzer = documents.analyzer_for(choices)
        shards = documents.kept_shards(analyzer, size)
        _refuse_empty(size, documents.name)
        # Counts come with a vocabulary of their user's choosing.
        only_shared = (
            leaves_out_lone_terms(size.sources, choices.min_documents) and not size.only_counts
        )
        n_processes, cleaned = 1 if analyzer.ready_made else documents.n_processes, None
        originals = shards if analyzer.drops_boilerplate else ()
        if analyzer.drops_boilerplate:
            found = learn_boilerplate(shards, size.tokens, size.sources)
            analyzer = replace(analyzer, boilerplate=found)
            cleaned = clean(shards, analyzer, n_processes)
            shards = cleaned.shards
        analyzer = _learned(analyzer, shards, size.tokens, choices, only_shared)
        corpus = _pruned(shards, analyzer, size, choices, n_processes, only_shared, cleaned)
        if only_shared and size.has_passages:
            corpus = without_lone_terms(corpus)
        analyzer = _with_forms_in_use(corpus).with_terms(corpus.vocabulary.words)
        revisable = {name: getattr(choices, name) for name in REVISABLE}
        corpus = replace(corpus, analyzer=analyzer, choices=revisable, originals=originals)
        corpus = without_foreign_function_words(corpus)
        _log_result(corpus, cleaned)
        self.analyzer_, self._vocabulary = corpus.analyzer, corpus.vocabulary
        self.vocabulary_, self.fixed_vocabulary_ = corpus.vocabulary.positions, False
        return corpus

    def _matrix(self, parts: Iterable[Bags]) -> Any:
        n_words = len(self._vocabulary)
        blocks = [bags.counts().matrix(n_words) for bags in parts]
        return sparse.csr_matrix(sparse.vstack(blocks) if blocks else (0, n_words), dtype=np.int64)


def corpus_by(vectorizer: Any, documents: Documents) -> Corpus:
    """The corpus that any CountVectorizer makes. One of the user's own is fitted only once."""
    if isinstance(vectorizer, Vectorizer):
        return vectorizer.fit_corpus(documents)
    if not isinstance(vectorizer, CountVectorizer):
        raise InputError("`vectorizer` must be a CountVectorizer; of any other, give the counts.")
    held = list(documents.texts())
    count = vectorizer.transform if hasattr(vectorizer, "vocabulary_") else vectorizer.fit_transform
    counts = count([document.text for document in held])
    words = list(map(own_vectorizer.spelled, vectorizer.get_feature_names_out()))
    shards = [
        replace(shard, documents=()) for shard in matrix_shards(CountMatrix(counts, words, held))
    ]
    settings = own_vectorizer.settings_of(vectorizer)
    analyzer = Analyzer(ready_made=True, vectorizer=settings).given(vectorizer)
    corpus = Corpus(shards, analyzer, Vocabulary.of_shards(shards))
    _log_result(corpus)
    return corpus


def _completed(choices: TermChoices, documents: Documents) -> TermChoices:
    """The choices, with those that are left open taken from when a corpus was stored."""
    for stored in documents.stored:
        earlier: dict[str, Any] = {
            name: stored.choices[name]
            for name, kind in REVISABLE.items()
            if getattr(choices, name) is None and isinstance(stored.choices.get(name), kind)
        }
        choices = replace(choices, **earlier)
    return choices


def _learned(
    analyzer: Analyzer,
    shards: Sequence[Shard],
    n_tokens: int,
    choices: TermChoices,
    only_shared: bool,
) -> Analyzer:
    """A copy, without its cache, that knows the corpus's word forms and phrases."""
    analyzer = replace(analyzer.unlearned(), boilerplate=analyzer.boilerplate)
    if analyzer.ready_made:
        return analyzer
    sample, stem = even_sample(shards, n_tokens), analyzer.stem
    if (
        analyzer.languages
        and not analyzer.terms_are_stems
        and (stem or choices.lemmas is not False)
    ):
        forms = learn_forms(sample, analyzer.languages[0], stem=stem, only_shared=only_shared)
        analyzer = replace(analyzer, forms=forms)
    if choices.phrases is False or (choices.phrases is None and shards[0].is_alphabetical()):
        return analyzer
    phrases = learn_phrases(Lazy(shards, analyzer.merge_forms), n_tokens, only_shared=only_shared)
    written = learn_phrase_forms(sample, analyzer.merge_forms, phrases) if analyzer.forms else {}
    return replace(analyzer, phrases=phrases, phrase_forms=written)


def _with_forms_in_use(corpus: Corpus) -> Analyzer:
    """The corpus's analyzer, less the forms of words that were pruned."""
    analyzer = corpus.analyzer
    if not analyzer.forms:
        return analyzer
    used = set(undenied([*corpus.vocabulary.words, *corpus.too_common])).union(*analyzer.phrases)
    return replace(analyzer, forms={key: w for key, w in analyzer.forms.items() if w in used})


def _pruned(
    shards: Sequence[Shard],
    analyzer: Analyzer,
    size: Size,
    choices: TermChoices,
    n_processes: int,
    only_shared: bool,
    cleaned: Cleaned | None,
) -> Corpus:
    if size.only_counts and not (choices.min_documents or choices.max_share or choices.max_words):
        # Their vocabulary stays as it is, unused words and order included.
        vocabulary = Vocabulary.of_shards(shards)
        _log_reading(analyzer, [vocabulary], size)
        return Corpus(shards, analyzer, vocabulary, n_processes)
    kept = CountedShards()
    parts = count_terms(kept.count(shards, analyzer, n_processes))
    _log_reading(analyzer, parts, size)
    if cleaned:
        log_set_aside(size, cleaned, " (`keep_boilerplate=True` keeps all)")
        parts = with_sayings(parts, cleaned, analyzer)
    floor, as_given = 2 if only_shared else 1, analyzer.ready_made
    vocabulary, common, used = prune(
        parts, size.documents, choices, floor=floor, only_as_asked=as_given
    )
    return Corpus(shards, analyzer, vocabulary, n_processes, common, counted=kept, thresholds=used)


def _refuse_empty(size: Size, name: str) -> None:
    if not size.documents:
        raise InputError(f"There are no documents in {name}; give some text to read.")
    if not size.tokens:
        raise InputError(
            f"There are no terms in {name}, only stop words, numbers or empty text;"
            " check the input, or give `stop_words='none'`."
        )


def _log_reading(analyzer: Analyzer, parts: Iterable[Vocabulary], size: Size) -> None:
    n_tokens = n_denied = 0
    for part in parts:
        n_tokens += int(part.term_counts.sum())
        n_denied += int(part.term_counts[[word.startswith(PREFIX) for word in part.words]].sum())
    unit = "passage" if size.has_passages else "document"
    amount = f"{counted(size.documents, unit)} with {counted(n_tokens, 'token')}"
    if analyzer.ready_made:
        log.info("Read %s, taken as given.", amount)
        return
    language = " and ".join(map(str.title, analyzer.languages)) or "no language with a stop list"
    notes = [f"{language}, stemmed" if analyzer.stem else language]
    if analyzer.negation and n_denied:
        notes.append(f"{n_denied:,} negated")
    if analyzer.phrases:
        examples = ", ".join(analyzer.written_phrases()[:2])
        notes.append(f"{counted(len(analyzer.phrases), 'phrase')}, such as {examples}")
    log.info("Read %s (%s).", amount, "; ".join(notes))


def _log_result(corpus: Corpus, cleaned: Cleaned | None = None) -> None:
    log.info(
        "Kept %s and %s.",
        counted(len(corpus.vocabulary), "term"),
        counted(corpus.n_tokens, "token"),
    )
    empty, done = Names(), 0
    for index, bags in enumerate(corpus.bags()):
        is_empty, done = bags.lengths == 0, done + len(bags)
        if cleaned:
            is_empty &= ~cleaned.is_duplicate[done - len(bags) : done]
        if positions := is_empty.nonzero()[0].tolist():
            ids = corpus.shards[index].ids
            for position in positions:
                empty.add(ids[position])
    if empty.count:
        log.info("No term is left in %s: %s.", counted(empty.count, "document"), empty.worded())
