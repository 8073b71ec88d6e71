"""Stop lists and stemmers by language, and telling a corpus's languages from its function words."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from topictool.core.errors import InputError
from topictool.text import english
from topictool.text.words import fold

ENGLISH = "english"

# The library's lists have some words that a text may well be about.
_NOT_FUNCTION_WORDS = """dos droite état force essai mine mot nom parole pièce valeur sujet
    personnes empleo estado estados trabajo lavoro gente caminho direita povo
    人 小 自 打 用 比 距"""
_CONTENT_WORDS = frozenset(_NOT_FUNCTION_WORDS.split())
# And they lack some common function words. The Greek one is for the ancient language.
_MISSING_WORDS = {
    "french": "non cet celui celle celles puisque lorsque quelque quelques peuvent déjà toute",
    "german": "wurde wurden worden falls beim mehr schon immer seit wäre hätte konnte sei",
    "greek": """ο η το οι τα του της των τον την τη τους τις ένα ένας μια μία και ή αλλά αν να θα
        δεν μη μην που πως ότι όταν για από σε με στο στη στην στον στα στους στις είναι ήταν έχει
        αυτό αυτή αυτός αυτά ως κατά μετά προς""",
}

_LEAST_IN_DOCUMENT = 0.15  # function words, as a share of a document in their language
_LEAST_IN_NOTES = 0.03
_PLAINLY_ENGLISH = 0.3
_END_OF_LATIN = "\u0370"
_LEAST_IN_CORPUS = 0.1  # documents in a language, as a share of the words of all documents


def language_named(name: str) -> str:
    """The language that the user means by "fr", "French" or "fr_FR"."""
    from stop_words import LANGUAGE_MAPPING

    wanted = name.strip().lower().replace("-", "_").partition("_")[0]
    language: str = LANGUAGE_MAPPING.get(wanted, wanted)
    if language not in known_languages():
        choices = ", ".join(sorted(known_languages()))
        raise InputError(f"No stop list for {name}; give --stop-words FILE, or one of: {choices}.")
    return language


@cache
def stop_words_of(language: str) -> frozenset[str]:
    if language == ENGLISH:
        return english.STOP_WORDS
    from stop_words import get_stop_words

    listed = [*get_stop_words(language), *_MISSING_WORDS.get(language, "").split()]
    return frozenset(fold(word.strip()) for word in listed) - _CONTENT_WORDS


def is_written_in_latin(language: str) -> bool:
    words = stop_words_of(language)
    return 2 * sum(word < _END_OF_LATIN for word in words) > len(words)


def stemmer(language: str) -> Callable[[str], str]:
    import Stemmer

    if language not in Stemmer.algorithms():
        raise InputError(f"There is no stemmer for {language.title()}; leave out --stem.")
    stem_word = Stemmer.Stemmer(language, 0).stemWord
    return lambda word: stem_word(word) or word


def detect_languages(documents: Iterable[list[str]]) -> tuple[str, ...]:
    """The languages of a tenth or more of the text, the main one first."""
    texts: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
    for document in filter(None, documents):
        counts = Counter(map(_as_listed, document))
        texts[_likeliest(counts, known_languages(), _LEAST_IN_DOCUMENT)] += counts
    shown = [name for name in texts if name and _is_convincing(name, texts[name])]
    doubtful = sum((texts[name] for name in texts if name not in shown), Counter[str]())
    # Terse notes have few function words. Taken together they may side with a language that has
    # shown itself; if not, and they are in its alphabet, they are English.
    language = _likeliest(doubtful, [ENGLISH, *shown], _LEAST_IN_NOTES)
    if not language and 2 * sum(map(str.isascii, doubtful.elements())) >= doubtful.total():
        language = ENGLISH
    sizes = Counter({name: texts[name].total() for name in shown})
    least = _LEAST_IN_CORPUS * (sizes.total() + doubtful.total())
    if language:
        sizes[language] += doubtful.total()
    return tuple(name for name, size in sizes.most_common() if size >= least)


def is_telling(word: str) -> bool:
    """Whether a function word is evidence of its language: two Latin letters may be shorthand."""
    return len(word) > 2 or not word.isascii()


def _as_listed(term: str) -> str:
    """The Chinese list has single characters, not our pairs; and any kana is a sign of Japanese."""
    return term[0] if "一" <= term[0] <= "鿿" else "の" if "ぁ" <= term[0] <= "ヺ" else term


def _likeliest(counts: Counter[str], names: Iterable[str], least_share: float) -> str | None:
    if _score(counts, ENGLISH) > _PLAINLY_ENGLISH * counts.total():  # spares loading other lists
        return ENGLISH
    best = max(names, key=lambda name: _score(counts, name))
    return best if _score(counts, best) >= max(2, least_share * counts.total()) else None


def _is_convincing(language: str, counts: Counter[str]) -> bool:
    found = stop_words_of(language).intersection(counts)
    return (len(found) >= 4 and sum(map(is_telling, found)) >= 2) or max(found) > _END_OF_LATIN


def _score(counts: Counter[str], language: str) -> int:
    found = stop_words_of(language).intersection(counts)
    return sum(counts[word] for word in found if len(word) > 1 or not word.isascii())


def known_languages() -> Iterator[str]:
    """A generator, so that plain English does not load the library."""
    from stop_words import LANGUAGE_MAPPING

    yield ENGLISH
    yield from sorted(set(LANGUAGE_MAPPING.values()) - {ENGLISH})
