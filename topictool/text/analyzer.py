"""From text to terms."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

from topictool.core.arrays import Longs
from topictool.core.errors import InputError, counted, listed
from topictool.text import context, markup, negation, words
from topictool.text.languages import ENGLISH_STOP_WORDS, stemmer
from topictool.text.lexicon import JOINABLE, NUMBER_SHIFT, STOP_WORD, Lexicon, Respelling
from topictool.text.own_vectorizer import OWN_CODE, TermsOf, rebuilt, terms_by
from topictool.text.phrases import Phrase, Phrases
from topictool.text.shard import Shard
from topictool.text.word_classes import ROLE

# Raised whenever the same settings would give other terms. There is only ever one set of rules:
# docs/architecture.md says how the files of earlier versions go on working.
VERSION = 2

NEGATION_CUE = "negation cue"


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
    stem: bool = False
    negation: bool = True
    reversals: bool = True  # whether negation takes in everyday English: "not working"
    phrases: tuple[Phrase, ...] = ()
    version: int = VERSION  # of the rules that made the corpus
    vectorizer: str | None = None  # the settings of a user's own, which then makes the terms
    # These two are not stored.
    own_vectorizer: Any = field(default=None, repr=False, compare=False)  # see `given`
    known_words: tuple[str, ...] = field(default=(), repr=False)  # see `matched_to`

    def __post_init__(self) -> None:
        if self.ready_made:
            vars(self).update(languages=(), stop_words=(), stem=False, negation=False, phrases=())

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

    def analyse(self, texts: Sequence[str]) -> Shard:
        """The terms of the texts, before phrases are joined."""
        if self.vectorizer:
            return Shard.of_terms(map(self._own_terms, texts))
        return self._select(*self._lexicon.encode(texts))[0]

    def finish(self, shard: Shard) -> Shard:
        """Apply what was learned from the training corpus."""
        return self._phrases.apply(shard)

    def explain(self, text: str) -> list[Span]:
        """Every term and every dropped word, in order. The terms are those of self(text)."""
        if self.vectorizer:
            raise InputError("This model's vectorizer cannot tell where in a text its terms lie.")
        located = list(self._lexicon.locate(text))
        codes = np.array([piece.code for piece in located], np.int64)
        shard, kept = self._select(codes, np.array([0, len(codes)]))
        for place in self._numbered(codes):  # one span for both words of "type 2"
            located[place] = located[place]._replace(start=located[place - 1].start)
            located[place - 1] = located[place - 1]._replace(kind=words.PUNCTUATION)
        spans = [Span(start, end, None, _reason(kind, code)) for start, end, kind, code in located]
        seconds = self._phrases.find(shard) + 1
        lasts = np.delete(kept, seconds - 1).tolist()
        terms = next(self.finish(shard).term_lists())
        for term, first, last in zip(terms, np.delete(kept, seconds), lasts, strict=True):
            spans[last] = spans[last]._replace(reason=words.PUNCTUATION)
            spans[first] = Span(located[first].start, located[last].end, term, None)
        spans += [Span(start, end, None, markup.MARKUP) for start, end in markup.tag_spans(text)]
        spans.sort(key=lambda span: span.start)
        return [span for span in spans if span.reason != words.PUNCTUATION]

    def differences(self, other: Analyzer) -> list[str]:
        """The settings that keep this analyzer from reading a corpus stored by the other."""
        if self.ready_made or other.ready_made:
            return [] if self.ready_made == other.ready_made else ["use of ready-made terms"]
        settings = {
            "stop words": self.stop_words != other.stop_words,
            "stemming": self._stemmed_as != other._stemmed_as,
            "negation": self.negation != other.negation,
        }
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
        flags["reversals"] = bool(stored.get("reversals"))
        phrases = tuple((str(left), str(right)) for left, right in stored["phrases"])
        settings: dict[str, Any] = lists | flags
        return cls(
            **settings, phrases=phrases, version=version, vectorizer=stored.get("vectorizer")
        )

    def describe(self) -> dict[str, str]:
        """The settings in words, for `topictool info`."""
        if self.ready_made:
            return {"terms": "made by a CountVectorizer" if self.vectorizer else "taken as given"}
        examples = listed((" ".join(phrase) for phrase in self.phrases), 3)
        return {
            "language": ", ".join(self.languages).title() or "none",
            "stop words": counted(len(self.stop_words), "word"),
            "stemming": "on" if self.stem else "off",
            "negation": "marked" if self.negation else "ignored",
            "phrases": examples or "none",
        }

    @property
    def _stemmed_as(self) -> str | None:
        return self.languages[0] if self.stem and self.languages else None

    @cached_property
    def _lexicon(self) -> Lexicon:
        stem = stemmer(self._stemmed_as) if self._stemmed_as else str
        if not self.known_words:
            return Lexicon(frozenset(self.stop_words), stem, self.spellings)
        respell = Respelling(self.known_words)
        return Lexicon(frozenset(self.stop_words), lambda word: respell(stem(word)), self.spellings)

    @cached_property
    def _own_terms(self) -> TermsOf:
        return terms_by(self.own_vectorizer or rebuilt(str(self.vectorizer)))

    @cached_property
    def _phrases(self) -> Phrases:
        return Phrases(self.phrases)

    def _numbered(self, codes: Longs) -> list[int]:
        """The position of each number that makes one term with the word before it."""
        roles = _roles(codes).tobytes().decode()
        places = [
            place
            for place in context.numbered(roles)
            if codes[place - 1] >> NUMBER_SHIFT  # neither word is on the user's stop list
            and (codes[place] >> NUMBER_SHIFT or roles[place] == ROLE["I"])
        ]
        if not self.ready_made:
            return places
        terms = self._lexicon.terms
        return [at for at in places if terms[self._numbered_term(codes, at)] in self.spellings]

    def _numbered_term(self, codes: Longs, place: int) -> int:
        head, numeral = (codes[place - 1 : place + 1] >> NUMBER_SHIFT).tolist()
        return self._lexicon.numbered_code(head, numeral) >> NUMBER_SHIFT

    def _select(self, codes: Longs, offsets: Longs) -> tuple[Shard, Longs]:
        """The shard of the codes that are terms, and their positions among all the codes."""
        parts, numbers = _roles(codes), codes >> NUMBER_SHIFT
        joinable = codes & JOINABLE != 0
        parts[offsets[1:] - 1] = ord(ROLE["OTHER_MARK"])  # no list runs on into the next text
        numbers[context.settle_acronyms(parts, codes)] = 0
        numbers[parts == ord(ROLE["NUMERAL"])] = 0
        for place in self._numbered(codes):
            numbers[place - 1 : place + 1] = 0, self._numbered_term(codes, place)
            parts[place], joinable[place] = ord(ROLE["OTHER_WORD"]), True
        after_namers = np.flatnonzero(parts == ord(ROLE["HEPATITIS"])) + 1
        letters = after_namers[parts[after_namers] == ord(ROLE["A"])]
        numbers[letters], joinable[letters] = self._lexicon.term_code("a") >> NUMBER_SHIFT, True
        denied = np.zeros(len(codes), np.bool_)
        if self.negation:
            roles = parts.tobytes().decode()
            denied, in_denial = negation.find_denials(roles, reversals=self.reversals)
            numbers[in_denial & (parts == ord(ROLE["DENIES"]))] = 0
        kept = np.flatnonzero(numbers)
        denied, joinable = denied[kept], joinable[kept]
        adjacent = joinable.copy()
        adjacent[:1] = False
        adjacent[1:] &= joinable[:-1] & (np.diff(kept) == 1) & (denied[1:] == denied[:-1])
        distinct, tokens = _by_first_appearance(numbers[kept] * 2 + denied)
        terms = list(map(self._lexicon.terms.__getitem__, (distinct >> 1).tolist()))
        for index in np.flatnonzero(distinct & 1).tolist():
            terms[index] = negation.PREFIX + terms[index]
        ids = list(map(str, range(len(offsets) - 1)))
        starts = np.searchsorted(kept, offsets)
        return Shard(ids, terms, tokens.astype(np.int32), starts, adjacent=adjacent), kept


def _roles(codes: Longs) -> context.Roles:
    return codes.astype(np.uint8) & np.uint8(context.CAPITALS - 1)


def _reason(kind: str, code: int) -> str:
    """Why a piece was dropped, if it was."""
    if kind != words.WORD:
        return kind
    return NEGATION_CUE if code % context.CAPITALS == ord(ROLE["DENIES"]) else STOP_WORD


def _by_first_appearance(keys: Longs) -> tuple[Longs, Longs]:
    """Like np.unique with its inverse, but with no sorting, and blind to the keys' values."""
    positions, table = np.arange(len(keys)), np.empty(keys.max(initial=0) + 1, np.int64)
    table[keys] = len(keys)
    np.minimum.at(table, keys, positions)
    distinct = keys[table[keys] == positions]
    table[distinct] = positions[: len(distinct)]
    return distinct, table[keys]
