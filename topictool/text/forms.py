"""Forms of one word, such as `throat` and `throats`: learning which to show, and applying that."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import replace
from functools import cache
from itertools import count
from typing import Any, Self

import numpy as np

from topictool.text.confidentiality import SourceRange
from topictool.text.languages import ENGLISH, code_of, stemmer
from topictool.text.negation import PREFIX
from topictool.text.phrases import JOINER, Phrase, Phrases, undenied
from topictool.text.shard import Shard, with_sources
from topictool.text.words import fold

_MOST_LOOKED_UP = 15_000  # the most frequent words, in a language's dictionary
_MOST_INFLECTED = 2000  # the most frequent English words, whose unseen forms are added
_PREFERENCE = 4  # the base form is shown unless another is so many times as frequent

# English needs only these rules, which spares loading a dictionary. A lemmatiser would also join
# `aids` to `aid`, and `swelling` to `swell`.
_IRREGULAR = """men:man women:woman children:child feet:foot teeth:tooth mice:mouse geese:goose
    wives:wife knives:knife wolves:wolf shelves:shelf halves:half thieves:thief calves:calf
    criteria:criterion phenomena:phenomenon bacteria:bacterium fungi:fungus nuclei:nucleus
    stimuli:stimulus vertebrae:vertebra larvae:larva indices:index matrices:matrix vertices:vertex
    analyses:analysis diagnoses:diagnosis crises:crisis hypotheses:hypothesis theses:thesis
    metastases:metastasis viruses:virus buses:bus sinuses:sinus fetuses:fetus statuses:status
    bonuses:bonus campuses:campus gases:gas lenses:lens biases:bias aliases:alias heroes:hero
    potatoes:potato tomatoes:tomato echoes:echo headaches:headache aches:ache caches:cache
    earaches:earache toothaches:toothache backaches:backache niches:niche movies:movie
    cookies:cookie calories:calorie rookies:rookie goalies:goalie zombies:zombie menus:menu
    cpus:cpu gpus:gpu taxis:taxi apis:api israelis:israeli iraqis:iraqi nazis:nazi"""
_SINGULARS = dict(pair.split(":") for pair in _IRREGULAR.split())
_PLURALS = {singular: plural for plural, singular in _SINGULARS.items()}
# No plurals, or with a meaning that the singular lacks.
_NOT_PLURALS = """aids news windows glasses goods arms customs means odds savings earnings thanks
    lives leaves series species diabetes herpes rabies scabies measles mumps shingles hives bowels
    lens bias alias atlas canvas chaos ethos pancreas physics politics economics ethics statistics
    mathematics genetics graphics electronics mechanics dynamics athletics semantics blues pants
    shorts jeans forensics premises quarters manners remains proceedings pros cons ups downs reds
    https aws ios ims sms rss sars mars texas kansas paris james jones williams adams roberts
    edwards richards stevens peters andrews matthews lucas thomas christmas wales does goes
    mets phillies rockies astros reuters corps trans alas morals diagnostics ergonomics"""
_UNINFLECTED = frozenset(_NOT_PLURALS.split())
_HISSING = ("ss", "x", "zz", "ch", "sh")  # endings that take -es


class Forms:
    """Gives each term the form that is shown for it."""

    def __init__(self, shown: Mapping[str, str], stemmed_as: str | None = None) -> None:
        """`shown` is by form, or by stem if the terms are `stemmed_as` a language."""
        self._shown = {**shown, **{PREFIX + key: PREFIX + word for key, word in shown.items()}}
        self._stem = stemmer(stemmed_as) if stemmed_as else None

    def apply(self, shard: Shard) -> Shard:
        if not self._shown:
            return shard
        keys = map(self._stem_of, shard.terms) if self._stem else shard.terms
        return replace(shard, terms=list(map(self._shown.get, keys, shard.terms, strict=True)))

    def _stem_of(self, term: str) -> str:
        assert self._stem
        word = term.removeprefix(PREFIX)
        return term.removesuffix(word) + self._stem(word)


class StemmedStopWords(frozenset[str]):
    """A stop list that also holds every word with one of some stems."""

    _stems: Set[str]
    _stem: Callable[[str], str]

    @classmethod
    def of(cls, words: Iterable[str], stems: Iterable[str], language: str) -> Self:
        made = cls(words)
        made._stems, made._stem = frozenset(stems), stemmer(language)
        return made

    def __contains__(self, word: object) -> bool:
        return super().__contains__(word) or self._stem(str(word)) in self._stems


def learn_forms(
    sample: Sequence[Shard], language: str, *, stem: bool, only_shared: bool
) -> dict[str, str]:
    """The word to show for each other form, or with `stem` for each stem.

    A model spells these out, so `only_shared` leaves out the words of a single document.
    """
    base_of = stemmer(language) if stem else _lemmatiser(language)
    if not base_of:
        return {}
    counts = _word_counts(sample, only_shared)
    words = list(counts) if stem or language == ENGLISH else list(counts)[:_MOST_LOOKED_UP]
    bases = {word: base_of(word) for word in words}
    if not stem and language != ENGLISH:
        _keep_lemmas(bases)
    groups = defaultdict[str, list[str]](list)
    for word, base in bases.items():
        groups[base].append(word)
    shown = {}
    for base, forms in groups.items():
        is_usual = base in forms and _PREFERENCE * counts[base] > counts[forms[0]]
        word = base if is_usual else forms[0]
        if stem:
            shown[base] = word
        elif len(forms) > 1:
            shown |= {form: word for form in forms if form != word}
    if language == ENGLISH and not stem:
        for word in words[:_MOST_INFLECTED]:
            if (other := _other_number(word)) not in counts:
                shown[other] = shown.get(word, word)
    return shown


def _keep_lemmas(bases: dict[str, str]) -> None:
    """Make each lemma its own base. Portuguese `conta` has `contas`, but is a form of `contar`."""
    for word, base in list(bases.items()):
        if bases[word] == base != word and base in bases:
            bases[base] = base


def learn_phrase_forms(
    sample: Sequence[Shard], merge: Callable[[Shard], Shard], phrases: Sequence[Phrase]
) -> dict[str, str]:
    """How phrases are usually written, where merging changed that: `united_states`."""
    finder, written = Phrases(phrases), Counter[tuple[str, str, str, str]]()
    for shard in sample if phrases else ():
        merged = merge(shard)
        starts = finder.find(merged)
        keys = shard.tokens[starts].astype(np.int64) << 32 | shard.tokens[starts + 1]
        pairs, counts = np.unique_counts(keys)
        new, old = merged.terms, shard.terms
        for pair, n in zip(pairs.tolist(), counts.tolist(), strict=True):
            left, right = pair >> 32, pair & 0xFFFFFFFF
            written[new[left], new[right], old[left], old[right]] += n
    usual: dict[str, str] = {}
    for words, _ in written.most_common():
        if not words[0].startswith(PREFIX):
            usual.setdefault(JOINER.join(words[:2]), JOINER.join(words[2:]))
    return {phrase: spelled for phrase, spelled in usual.items() if phrase != spelled}


def other_forms(words: Set[str], language: str) -> set[str]:
    """The other number of English words, or their other forms in another language's dictionary."""
    if language == ENGLISH:
        return set(map(_other_number, words))
    if not (words and (lemma_of := _lemmatiser(language))):
        return set()
    lemmas = set(map(lemma_of, words))
    # Reading every entry is much faster from a whole dictionary, which is freed afterwards.
    from simplemma.strategies.dictionaries import DefaultDictionaryFactory

    entries = DefaultDictionaryFactory().get_dictionary(code_of(language)).items()
    return {fold(form) for form, lemma in entries if lemma.casefold() in lemmas}


def singular(word: str) -> str:
    """The singular of an English plural; any other word as it is."""
    if word in _SINGULARS:
        return _SINGULARS[word]
    if len(word) < 4 or word[-1] != "s" or word.endswith(("ss", "us", "is")):
        return word
    if word in _UNINFLECTED or not word[-2].isalpha():
        return word
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    return word[:-2] if word[-2] == "e" and word[:-2].endswith(_HISSING) else word[:-1]


def _other_number(word: str) -> str:
    """The singular of a plural, or the plural of what may be a noun; else the word itself."""
    if (base := singular(word)) != word:
        return base
    if word in _PLURALS:
        return _PLURALS[word]
    if not (word.isascii() and word.isalpha() and word.islower()) or word.endswith(("ed", "ly")):
        return word
    plural = word + "es" if word.endswith(_HISSING) else word + "s"
    if word.endswith("y") and word[-2:-1] not in "aeou":
        plural = word[:-1] + "ies"
    return plural if singular(plural) == word else word


def _word_counts(sample: Sequence[Shard], only_shared: bool) -> dict[str, int]:
    """How often each word occurs, denied or not, the most frequent first."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    parts = []
    for shard, sources in with_sources(sample):
        terms = np.fromiter(map(numbers.__getitem__, undenied(shard.terms)), np.int32)
        parts.append((terms[shard.tokens], sources, np.diff(shard.offsets)))
    counts, found_in = np.zeros(len(numbers), np.int64), SourceRange(len(numbers))
    for tokens, sources, lengths in parts:
        counts += np.bincount(tokens, minlength=len(numbers))
        found_in.add(tokens, np.repeat(sources, lengths))
    kept = np.flatnonzero(found_in.is_shared() if only_shared else counts)
    words, sizes = list(numbers), counts.tolist()
    ranked = sorted(kept.tolist(), key=words.__getitem__)  # so that shard sizes settle no tie
    ranked.sort(key=sizes.__getitem__, reverse=True)
    return {words[number]: sizes[number] for number in ranked}


@cache
def _dictionaries() -> Any:
    from simplemma.strategies.dictionaries import LOW_MEMORY_DICTIONARY_FACTORY

    return LOW_MEMORY_DICTIONARY_FACTORY


def _lemmatiser(language: str) -> Callable[[str], str] | None:
    if language == ENGLISH:
        return singular
    from simplemma.strategies import DefaultStrategy
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    if (code := code_of(language)) not in SUPPORTED_LANGUAGES:
        return None
    strategy = DefaultStrategy(dictionary_factory=_dictionaries())
    known = _dictionaries().get_dictionary(code)

    def lemma_of(word: str) -> str:
        spellings = [word]
        if code == "de":  # folding took the capital from nouns, and made ß into ss
            spellings = [word.replace("ss", "ß").title(), word.title(), word]
        elif code == "tr":  # an apostrophe ends a name, and a capital I may have been ı
            word = word.partition("'")[0]
            spellings = [word, word.replace("i", "ı", 1), word.replace("i", "ı")]
        lemma = next(filter(None, map(known.get, dict.fromkeys(spellings))), None)
        return fold(lemma or strategy.get_lemma(word, code) or word)

    return lemma_of
