"""What the user says about terms, and the analyzer that follows from it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from topictool.core.errors import InputError
from topictool.core.streams import open_input
from topictool.core.text import read_lines
from topictool.text import languages, words
from topictool.text.analyzer import Analyzer
from topictool.text.languages import ACRONYMS

NO_LIST = "none"
# A stored corpus keeps every word, so these choices can be made again whenever it is used.
REVISABLE = {"phrases": bool, "min_documents": int, "max_share": float, "max_words": int}

_SAMPLE_DOCUMENTS, _SAMPLE_CHARACTERS = 100, 800


@dataclass(frozen=True)
class TermChoices:
    """What the user says about terms. Whatever is left open is settled from the corpus."""

    languages: tuple[str, ...] = ()
    stop_words: Path | None = None  # replaces the languages' lists; NO_LIST for no list
    extra_stop_words: tuple[Path, ...] = ()
    stem: bool = False
    negation: bool = True
    phrases: bool | None = None  # learned unless False
    min_documents: int | None = None
    max_share: float | None = None
    max_words: int | None = None

    @property
    def files(self) -> list[Path]:
        """The inputs that these choices name."""
        own = [self.stop_words] if self.stop_words and str(self.stop_words) != NO_LIST else []
        return [*own, *self.extra_stop_words]

    @property
    def concern_words(self) -> bool:
        """Whether any choice bears on how text is analysed, and not only on what is kept of it."""
        lists = self.languages or self.stop_words or self.extra_stop_words
        return bool(lists or self.stem or not self.negation)

    def analyzer(self, sample: Sequence[str]) -> Analyzer:
        """The analyzer for texts like these, as yet without phrases."""
        names = tuple(map(languages.language_named, self.languages)) or _languages_of(sample)
        # Beside other alphabets, English's list and rules can only ever meet stray English.
        latin = list(filter(languages.is_written_in_latin, names)) or [languages.ENGLISH]
        lists = [] if self.stop_words else list(map(languages.stop_words_of, {*names, *latin}))
        stop_words = set[str]().union(*lists, *map(_read_stop_words, self.files))
        if self.stem and not names:
            raise InputError("The text's language is unclear; give --language, or no --stem.")
        if self.stem:
            languages.stemmer(names[0])  # refuses now, not in the middle of the corpus
        return Analyzer(
            languages=names,
            stop_words=tuple(sorted(stop_words)),
            stem=self.stem,
            negation=self.negation and latin[0] == languages.ENGLISH,
        )


def _languages_of(texts: Sequence[str]) -> tuple[str, ...]:
    """Judged from the middles of some texts, since a beginning may be a header."""
    middles = [
        text[max(0, len(text) - _SAMPLE_CHARACTERS) // 2 :][:_SAMPLE_CHARACTERS]
        for text in texts[:: 1 + len(texts) // _SAMPLE_DOCUMENTS]
    ]
    return languages.detect_languages(Analyzer(ready_made=True).analyse(middles).documents())


def _read_stop_words(path: Path) -> frozenset[str]:
    """Words between white space, commas or semicolons. `#` and `|` start comments."""
    with open_input(path) as stream:
        lines = [re.split(r"(?<!\w)#|\|", line)[0] for line in read_lines(stream, name=str(path))]
    entries = (entry.strip("\"'") for entry in re.split(r"[\s,;]+", words.fold(" ".join(lines))))
    listed = frozenset(filter(None, entries))
    return listed | {word for word in ACRONYMS if word.lower() in listed}
