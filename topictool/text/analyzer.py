"""From text to terms."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from topictool.core.errors import InputError, counted, listed
from topictool.sources.document import Document, by_source
from topictool.text import markup, words
from topictool.text.boilerplate import BOILERPLATE, Boilerplate
from topictool.text.forms import Forms, StemmedStopWords
from topictool.text.languages import CHINESE, ENGLISH_STOP_WORDS, SCRIPTS, stemmer
from topictool.text.lexicon import (
    Cut,
    Lexicon,
    Respelling,
)
from topictool.text.messages import Part, borrowed_parts, without_parts
from topictool.text.own_vectorizer import OWN_CODE, TermsOf, rebuilt, terms_by
from topictool.text.phrases import JOINER, Phrase, Phrases
from topictool.text.segmentation import Segmenter
from topictool.text.selection import Selector, reason_for
from topictool.text.shard import Shard

# Raised whenever the same settings would give other terms. There is only ever one set of rules:
# docs/architecture.md says how the files of earlier versions go on working.
VERSION = 2


class Span(NamedTuple):
    """What became of text[start:end]: a term, or else the reason why it was dropped."""

    start: int
    end: int
    term: str | None
    reason: str | None


@dataclass(frozen=True)
class Analyzer:
    """A plain callable, wholly described by the data that a model stores. One thread at a time."""

    # The corpus came as terms or counts. Text is then only cut into words, which are given the
    # corpus's `spellings`: those of its terms that cutting alone would not produce.
    ready_made: bool = False
    spellings: tuple[str, ...] = ()
    languages: tuple[str, ...] = ("english",)  # the main one first
    stop_words: tuple[str, ...] = tuple(sorted(ENGLISH_STOP_WORDS))
    stop_stems: tuple[str, ...] = ()  # with `stem`, those of the user's own stop words
    dictionaries: tuple[str, ...] = (CHINESE,)  # the languages whose words a dictionary finds
    spaced: bool = False  # the corpus had spaces between those words
    stem: bool = False
    # The word shown for each other form, or with `stem` for each stem. If None, stems are terms.
    forms: dict[str, str] | None = field(default=None, hash=False)
    phrase_forms: dict[str, str] = field(default_factory=dict, hash=False)
    negation: bool = True
    reversals: bool = True  # whether negation takes in everyday English: "not working"
    phrases: tuple[Phrase, ...] = ()
    drops_boilerplate: bool = False
    version: int = VERSION  # of the rules that made the corpus
    vectorizer: str | None = None  # the settings of a user's own, which then makes the terms
    boilerplate: bytes = field(default=b"", repr=False)  # hashes, which a model keeps as an array
    # These two are not stored.
    own_vectorizer: Any = field(default=None, repr=False, compare=False)  # see `given`
    known_words: tuple[str, ...] = field(default=(), repr=False)  # see `matched_to`

    def __post_init__(self) -> None:
        if self.ready_made:
            vars(self).update(languages=(), stop_words=(), stem=False, negation=False, phrases=())
            vars(self).update(dictionaries=(), forms=None)

    def __call__(self, text: str) -> list[str]:
        return next(self.finish(self.analyse([text])).term_lists())

    def __getstate__(self) -> dict[str, Any]:
        """Copies leave the caches behind."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @classmethod
    def for_terms(cls, terms: Sequence[str]) -> Self:
        """The analyzer with which a model of ready-made terms reads ordinary text."""
        odd = [t for t in terms if not (t.isalpha() and t.isascii() and t.islower())]
        twins = {words.fold(term) for term in odd}.intersection(terms)
        return cls(ready_made=True, spellings=tuple(sorted(twins.union(odd))))

    def with_terms(self, terms: Sequence[str]) -> Self:
        """The analyzer for a model of these terms. Only ready-made ones make a difference."""
        return self.for_terms(terms) if self.ready_made and not self.vectorizer else self

    def given(self, vectorizer: Any) -> Self:
        """With the user's vectorizer itself, if its settings cannot describe it."""
        return replace(self, own_vectorizer=vectorizer) if self.vectorizer == OWN_CODE else self

    def matched_to(self, vocabulary: Sequence[str]) -> Self:
        """If earlier rules made the vocabulary, the analyzer that spells terms as it does."""
        if self.version == VERSION:
            return self
        return replace(self, known_words=(*vocabulary, *chain.from_iterable(self.phrases)))

    def analyse(self, texts: Sequence[str | Cut]) -> Shard:
        """The terms of the texts, or of their passages, before `finish`."""
        if self.vectorizer:
            return Shard.of_terms(map(self._own_terms, chain.from_iterable(map(_passages, texts))))
        own, n_read, n_borrowed = [], 0, 0
        for given in texts:
            text = given if isinstance(given, str) else given.text
            if parts := self._borrowed_parts(text):
                n_borrowed += sum([end - start for start, end, _ in parts])
                if isinstance(given, str):
                    given = without_parts(text, parts)
                else:
                    given = Cut(without_parts(text, parts, keep_places=True), given.starts)
            own.append(given)
            n_read += len(text)
        codes, offsets = self._lexicon.encode(own)
        sizes = np.array(
            [1 if isinstance(each, str) else len(each.starts) for each in own], np.int64
        )
        shard, _ = self._selector.select(codes, offsets, offsets[sizes.cumsum()])
        return replace(shard, characters=(n_read, n_borrowed))

    def without_boilerplate(self, shard: Shard) -> Shard:
        if shard.layout is None or not self.boilerplate:
            return replace(shard, layout=None)
        return shard.tokens_where(~self._boilerplate.find(shard))

    def finish(self, shard: Shard) -> Shard:
        """Apply what was learned from the training corpus."""
        shard = self.merge_forms(self.without_boilerplate(shard))
        return self._phrase_forms.apply(self._phrases.apply(shard))

    def merge_forms(self, shard: Shard) -> Shard:
        return self._forms.apply(shard)

    def unlearned(self) -> Self:
        """Without what `finish` applies."""
        forms = None if self.forms is None else dict[str, str]()
        return replace(self, forms=forms, phrases=(), phrase_forms={}, boilerplate=b"")

    @property
    def terms_are_stems(self) -> bool:
        return self.stem and self.forms is None

    def explain(self, text: str, starts: Sequence[int] = (0,)) -> list[Span]:
        """Every term and every dropped word, in order. The terms are those of self(text).

        `starts` are those of its passages.
        """
        if self.vectorizer:
            raise InputError("This model's vectorizer cannot tell where in a text its terms lie.")
        borrowed = self._borrowed_parts(text)
        own = without_parts(text, borrowed, keep_places=True)
        located = list(self._lexicon.locate(own))
        codes = np.array([piece.code for piece in located], np.int64)
        firsts = np.searchsorted([piece.start for piece in located], starts)
        offsets = np.append(firsts, len(codes))
        shard, kept = self._selector.select(codes, offsets, offsets[-1:])
        for place in self._selector.numbered(codes):  # one span for both words of "type 2"
            located[place] = located[place]._replace(start=located[place - 1].start)
            located[place - 1] = located[place - 1]._replace(kind=words.PUNCTUATION)
        spans = [
            Span(start, end, None, reason_for(kind, code)) for start, end, kind, code in located
        ]
        if self.boilerplate:
            recurs = self._boilerplate.find(
                replace(shard, ids=[""], offsets=shard.offsets[[0, -1]])
            )
            for place in kept[recurs].tolist():
                spans[place] = spans[place]._replace(reason=BOILERPLATE)
            shard, kept = shard.tokens_where(~recurs), kept[~recurs]
        seconds = self._phrases.find(self.merge_forms(shard)) + 1
        lasts = np.delete(kept, seconds - 1).tolist()
        terms = chain.from_iterable(self.finish(shard).term_lists())
        for term, first, last in zip(terms, np.delete(kept, seconds), lasts, strict=True):
            spans[last] = spans[last]._replace(reason=words.PUNCTUATION)
            spans[first] = Span(located[first].start, located[last].end, term, None)
        spans += [Span(start, end, None, markup.MARKUP) for start, end in markup.tag_spans(own)]
        spans += [Span(start, end, None, kind) for start, end, kind in borrowed]
        shown = (span for span in spans if span.reason != words.PUNCTUATION)
        return sorted(shown, key=lambda span: span.start)

    def explain_all(self, documents: Iterable[Document]) -> Iterator[tuple[Document, list[Span]]]:
        """Each document or passage, with spans that are placed within its own text."""
        for passages in by_source(documents):
            starts = [0, *(passage.start for passage in passages[1:])]
            spans = self.explain(passages[0].whole or passages[0].text, starts)
            firsts = np.searchsorted([span.start for span in spans], starts).tolist()
            for passage, (first, last) in zip(passages, pairwise([*firsts, None]), strict=True):
                at, size = passage.start, len(passage.text)
                own = spans[first:last]
                yield (
                    passage,
                    [Span(max(a - at, 0), min(b - at, size), *rest) for a, b, *rest in own],
                )

    def differences(self, other: Analyzer) -> list[str]:
        """The settings that keep this analyzer from reading a corpus stored by the other."""
        if self.ready_made or other.ready_made:
            return [] if self.ready_made == other.ready_made else ["use of ready-made terms"]
        settings = {
            "stemming": self._stemmed_as != other._stemmed_as,
            "negation": self.negation != other.negation,
        }
        if other.version >= self.version:  # what earlier rules stored is read as well as it can be
            settings["stop words"] = self.stop_words != other.stop_words
            settings["stemming"] = self._stemming != other._stemming
            settings["segmentation"] = self._segmentation != other._segmentation
        return [name for name, differs in settings.items() if differs]

    def to_json(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self) if each.repr}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """Raises KeyError, TypeError or ValueError if `stored` is damaged."""
        if (version := int(stored["version"])) > VERSION:
            raise InputError("its terms were made by a later topictool; upgrade to open it.")
        lists = {
            name: tuple(map(str, stored[name])) for name in ("spellings", "languages", "stop_words")
        }
        flags = {name: bool(stored[name]) for name in ("ready_made", "stem", "negation")}
        phrases = tuple((str(left), str(right)) for left, right in stored["phrases"])
        settings: dict[str, Any] = lists | flags | _later_settings(stored)
        return cls(
            **settings, phrases=phrases, version=version, vectorizer=stored.get("vectorizer")
        )

    def describe(self) -> dict[str, str]:
        """The settings in words, for `topictool info`."""
        if self.ready_made:
            return {"terms": "made by a CountVectorizer" if self.vectorizer else "taken as given"}
        examples = listed(self.written_phrases(), 3)
        return {
            "language": ", ".join(self.languages).title() or "none",
            "stop words": counted(len(self.stop_words), "word"),
            "stemming": "on" if self.stem else "off",
            "word forms": "merged" if self.forms or self.stem else "kept apart",
            "negation": "marked" if self.negation else "ignored",
            "phrases": examples or "none",
            "boilerplate": "set aside" if self.drops_boilerplate else "kept",
        }

    def written_phrases(self) -> list[str]:
        joined = map(JOINER.join, self.phrases)
        return [self.phrase_forms.get(term, term).replace(JOINER, " ") for term in joined]

    @property
    def _stemming(self) -> object:
        return self._stemmed_as, self.terms_are_stems, self.stop_stems

    @property
    def _segmentation(self) -> object:
        return set(self.dictionaries).intersection(self.languages), self.spaced

    @property
    def _stemmed_as(self) -> str | None:
        return self.languages[0] if self.stem and self.languages else None

    @cached_property
    def _lexicon(self) -> Lexicon:
        language, stop_words = self._stemmed_as, frozenset(self.stop_words)
        stem = stemmer(language) if language and self.terms_are_stems else str
        if self.known_words:  # earlier rules told apart some spellings that are one today
            respelled = {words.fold(word) for word in self.known_words if not word.isascii()}
            stop_words = stop_words.union(map(words.fold, stop_words)) - respelled
        if language and self.stop_stems:
            stop_words = StemmedStopWords.of(stop_words, self.stop_stems, language)
        cut = Segmenter(self.dictionaries, stop_words, self.spaced) if self.dictionaries else None
        if not self.known_words:
            return Lexicon(stop_words, stem, self.spellings, cut)
        respell = Respelling([*self.known_words, *(self.forms or ())])
        return Lexicon(stop_words, lambda word: respell(stem(word)), self.spellings, cut)

    @cached_property
    def _forms(self) -> Forms:
        return Forms(self.forms or {}, self._stemmed_as if self.forms else None)

    @cached_property
    def _phrase_forms(self) -> Forms:
        return Forms(self.phrase_forms)

    @cached_property
    def _own_terms(self) -> TermsOf:
        return terms_by(self.own_vectorizer or rebuilt(str(self.vectorizer)))

    @cached_property
    def _boilerplate(self) -> Boilerplate:
        return Boilerplate(self.boilerplate)

    def _borrowed_parts(self, text: str) -> list[Part]:
        return borrowed_parts(text) if self.drops_boilerplate else []

    @cached_property
    def _phrases(self) -> Phrases:
        return Phrases(self.phrases)

    @cached_property
    def _selector(self) -> Selector:
        numbered = self.spellings if self.ready_made else None
        return Selector(
            self._lexicon, self.negation, self.reversals, self.drops_boilerplate, numbered
        )


def texts_of(documents: Iterable[Document]) -> list[str | Cut]:
    """What to analyse, so that a passage is read with the words around it."""
    return [
        Cut(first.whole, [0, *(other.start for other in others)]) if first.whole else first.text
        for first, *others in by_source(documents)
    ]


def _passages(given: str | Cut) -> list[str]:
    if isinstance(given, str):
        return [given]
    return [given.text[start:stop] for start, stop in pairwise([*given.starts, len(given.text)])]


def _later_settings(stored: dict[str, Any]) -> dict[str, Any]:
    """The settings that are off where a file lacks them."""

    def words_by_form(given: Any) -> dict[str, str]:
        return {form: str(word) for form, word in dict(given).items()}

    lists = {name: tuple(map(str, stored.get(name, ()))) for name in ("stop_stems", "dictionaries")}
    if not set(lists["dictionaries"]) <= SCRIPTS.keys():
        raise ValueError("unknown dictionary")
    return lists | {
        **{name: bool(stored.get(name)) for name in ("spaced", "reversals", "drops_boilerplate")},
        "forms": None if stored.get("forms") is None else words_by_form(stored["forms"]),
        "phrase_forms": words_by_form(stored.get("phrase_forms", {})),
    }
