"""What the user says about terms, and the analyzer that follows from it."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TypedDict

from topictool.core.errors import InputError, UsageError, several, whole
from topictool.core.streams import open_input
from topictool.core.text import read_lines
from topictool.sources.document import AnyPath
from topictool.text import forms, languages, segmentation, words
from topictool.text.analyzer import Analyzer
from topictool.text.languages import ACRONYMS

NO_LIST = "none"
# A stored corpus keeps every word, so these choices can be made again whenever it is used.
REVISABLE = {
    "lemmas": bool,
    "phrases": bool,
    "min_documents": int,
    "max_share": float,
    "max_words": int,
}

_SAMPLE_DOCUMENTS, _SAMPLE_CHARACTERS = 100, 800


type WordList = AnyPath | Iterable[AnyPath]  # words, or files of them


@dataclass(frozen=True)
class TermChoices:
    """What the user says about terms. Whatever is left open is settled from the corpus.

    Each field is also an argument of `train`, `ingest` and `Vectorizer`.
    """

    languages: tuple[str, ...] = ()
    stop_words: tuple[str | Path, ...] | None = None  # in place of the languages' lists
    extra_stop_words: tuple[str | Path, ...] = ()
    stem: bool = False
    negation: bool = True
    keep_boilerplate: bool = False
    phrases: bool | None = None  # learned unless False
    min_documents: int | None = None
    max_share: float | None = None
    max_words: int | None = None
    lemmas: bool | None = None  # the forms of a word are one term unless False

    def __post_init__(self) -> None:
        given = vars(self)
        given["languages"] = several(self.languages)
        given["extra_stop_words"] = _words_and_files(self.extra_stop_words)
        if isinstance(own := given["stop_words"], str | PathLike):  # one word is no stop list
            own = () if str(own) == NO_LIST else Path(own)
        given["stop_words"] = None if own is None else _words_and_files(own)
        for name in ("min_documents", "max_words"):
            given[name] = None if given[name] is None else whole(name, given[name])
        if self.max_share is not None and not 0 < self.max_share <= 1:
            raise UsageError(f"`max_share` must be above 0 and at most 1, not {self.max_share}.")

    @property
    def files(self) -> list[Path]:
        """The inputs that these choices name."""
        return [entry for entry in self._listed if isinstance(entry, Path)]

    @property
    def _listed(self) -> tuple[str | Path, ...]:
        return (*(self.stop_words or ()), *self.extra_stop_words)

    @property
    def concern_words(self) -> bool:
        """Whether any choice bears on how text is analysed, and not only on what is kept of it."""
        lists = self.languages or self.stop_words is not None or self.extra_stop_words
        return bool(lists or self.stem or not self.negation or self.keep_boilerplate)

    def analyzer(self, sample: Sequence[str]) -> Analyzer:
        """The analyzer for texts like these, as yet without lemmas and phrases."""
        middles = _middles(sample)
        names = tuple(map(languages.language_named, self.languages)) or _languages_of(middles)
        # Beside other alphabets, English's list and rules can only ever meet stray English.
        latin = list(filter(languages.is_written_in_latin, names)) or [languages.ENGLISH]
        lists = map(languages.stop_words_of, {*names, *latin} if self.stop_words is None else ())
        own = set[str]().union(*map(_stop_words_in, self.stop_words or ()))
        extra = set[str]().union(*map(_stop_words_in, self.extra_stop_words))
        stop_words = own.union(extra, *lists)
        if self.stem and not names:
            raise InputError("The text's language is unclear; give `languages`, or no `stem`.")
        # A stop word of the user's takes its other forms with it.
        stop_stems = set(map(languages.stemmer(names[0]), own | extra) if self.stem else ())
        if names and not self.stem and self.lemmas is not False:
            stop_words |= forms.other_forms(extra, names[0])
        analyzer = Analyzer(
            languages=names,
            stop_words=tuple(sorted(stop_words)),
            stop_stems=tuple(sorted(stop_stems)),
            dictionaries=segmentation.dictionaries_for(names),
            spaced=segmentation.is_spaced(middles, names),
            stem=self.stem,
            drops_boilerplate=not self.keep_boilerplate,
            forms={},
            negation=self.negation and latin[0] == languages.ENGLISH,
        )
        if not self.stem:
            return analyzer
        # `tokenize` has no corpus to learn from, and must still merge the words of a stem.
        shown = forms.learn_forms(
            [analyzer.analyse(sample)], names[0], stem=True, only_shared=False
        )
        return replace(analyzer, forms=shown)


class WordOptions(TypedDict, total=False):
    """The fields of TermChoices as keyword arguments. They override those of a whole `choices`."""

    choices: TermChoices | None
    languages: str | Iterable[str]
    stop_words: WordList | None
    extra_stop_words: WordList
    stem: bool
    negation: bool
    keep_boilerplate: bool


class TermOptions(WordOptions, total=False):
    phrases: bool | None
    min_documents: int | None
    max_share: float | None
    max_words: int | None
    lemmas: bool | None


def _middles(texts: Sequence[str]) -> list[str]:
    """The middles of some of the texts, since a beginning may be a header."""
    return [
        text[max(0, len(text) - _SAMPLE_CHARACTERS) // 2 :][:_SAMPLE_CHARACTERS]
        for text in texts[:: 1 + len(texts) // _SAMPLE_DOCUMENTS]
    ]


def _languages_of(texts: Sequence[str]) -> tuple[str, ...]:
    found = Analyzer(ready_made=True).analyse(texts).term_lists()
    return languages.detect_languages(zip(texts, found, strict=True))


def _words_and_files(given: WordList) -> tuple[str | Path, ...]:
    """A string is a word, unless it can only be meant as a file."""

    def is_word(entry: object) -> bool:
        is_file = Path(str(entry)).suffix in (".txt", ".csv") or os.path.isfile(str(entry))  # noqa: PTH113
        return isinstance(entry, str) and (entry.isalpha() or not is_file)

    return tuple(str(entry) if is_word(entry) else Path(entry) for entry in several(given))


def _stop_words_in(source: str | Path) -> frozenset[str]:
    """Words between white space, commas or semicolons. In a file, `#` and `|` start comments."""
    if isinstance(source, Path):
        with open_input(source) as stream:
            lines = read_lines(stream, name=str(source))
            source = " ".join(re.split(r"(?<!\w)#|\|", line)[0] for line in lines)
    entries = (entry.strip("\"'") for entry in re.split(r"[\s,;]+", words.fold(source)))
    listed = frozenset(filter(None, entries))
    return listed | {word for word in ACRONYMS if word.lower() in listed}
