"""Stop lists and stemmers by language, and telling a corpus's languages from its function words."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cache

from topictool.core.errors import InputError
from topictool.corpus import english
from topictool.corpus.words import fold

ENGLISH = "english"

_LEAST_IN_DOCUMENT = 0.15  # function words, as a share of a document in their language
_PLAINLY_ENGLISH = 0.3
_LEAST_IN_CORPUS = 0.1  # documents in a language, as a share of the words of all documents
_LEAST_DISTINCT = 4


def language_named(name: str) -> str:
    """The language that the user means by "fr", "French" or "fr_FR"."""
    known = _library_languages()
    wanted = name.strip().lower().replace("-", "_").partition("_")[0]
    if known.get(wanted, wanted) not in known.values():
        choices = ", ".join(sorted(set(known.values())))
        raise InputError(f"No stop list for {name}; give --stop-words FILE, or one of: {choices}.")
    return known.get(wanted, wanted)


@cache
def stop_words_of(language: str) -> frozenset[str]:
    if language == ENGLISH:
        return english.STOP_WORDS
    from stop_words import get_stop_words

    return frozenset(fold(word.strip()) for word in get_stop_words(language))


def stemmer(language: str) -> Callable[[str], str]:
    import Stemmer

    if language not in Stemmer.algorithms():
        raise InputError(f"There is no stemmer for {language.title()}; leave out --stem.")
    stem_word = Stemmer.Stemmer(language, 0).stemWord
    return lambda word: stem_word(word) or word


def detect_languages(documents: Iterable[list[str]]) -> tuple[str, ...]:
    """The languages of a tenth or more of the text, the main one first."""
    documents = list(filter(None, documents))
    sizes: Counter[str | None] = Counter()
    evidence: defaultdict[str | None, set[str]] = defaultdict(set)
    for document in documents:
        language = _language_of(document)
        sizes[language] += len(document)
        if language:
            evidence[language] |= stop_words_of(language).intersection(document)
    found = tuple(
        language
        for language, size in sizes.most_common()
        if language
        and size >= _LEAST_IN_CORPUS * sizes.total()
        and (language == ENGLISH or len(evidence[language]) >= _LEAST_DISTINCT)
    )
    return found if found or sizes[None] else (ENGLISH,)


def _language_of(document: list[str]) -> str | None:
    """Notes have few function words, so doubtful text in English's alphabet counts as English."""
    counts = Counter(word for word in document if len(word) > 1 or not word.isascii())
    if _score(counts, ENGLISH) > _PLAINLY_ENGLISH * len(document):
        return ENGLISH
    names = [ENGLISH, *sorted(set(_library_languages().values()) - {ENGLISH})]
    best = max(names, key=lambda name: _score(counts, name))
    if _score(counts, best) >= max(2, _LEAST_IN_DOCUMENT * len(document)):
        return best
    return ENGLISH if 2 * sum(map(str.isascii, document)) >= len(document) else None


def _score(counts: Counter[str], language: str) -> int:
    """Function words of the language. A Chinese one is only one in several overlapping pairs."""
    weight = 5 if language == "chinese" else 1
    return weight * sum(counts[word] for word in stop_words_of(language).intersection(counts))


def _library_languages() -> dict[str, str]:
    from stop_words import LANGUAGE_MAPPING

    return dict(LANGUAGE_MAPPING)
