"""Stop lists and stemmers by language, and telling a corpus's languages from its function words."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from topictool.core.errors import InputError
from topictool.text.words import fold

ENGLISH = "english"
CHINESE, JAPANESE, KOREAN, THAI = "chinese", "japanese", "korean", "thai"

# Articles, pronouns, prepositions, conjunctions and auxiliaries. No word here can be what a text
# is about, so `back`, `system`, `fire`, `mine` and `well` are absent.
_FUNCTION_WORDS = """
    a an the this that these those some any each every either neither both all few many much more
    most less least other others another such same several enough no none
    i me my myself we us our ours ourselves you your yours yourself yourselves he him his himself
    she her hers herself it its itself they them their theirs themselves one ones oneself
    anybody anyone anything anywhere everybody everyone everything everywhere nobody nothing nowhere
    somebody someone something somewhere who whom whose which what when where why how whoever
    whatever whatsoever whichever whenever wherever whereby wherein thee thou thy thine ye
    about above across after against along among amongst around as at before behind below beneath
    beside besides between beyond by despite down during except for from in into like of off on onto
    out over per since than through throughout till to toward towards under unless until unto up
    upon re versus via vs with within without w/o
    and or nor but so yet because although though while whilst whereas whether if then else
    however therefore thus hence moreover furthermore nevertheless otherwise instead
    am is are was were be been being have has had having hath do does did doing done doth
    can cannot could may might must ought shall should will would
    ain't aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't mightn't mustn't
    needn't shan't shouldn't wasn't weren't won't wouldn't
    cant couldnt didnt doesnt dont hasnt havent isnt shouldnt wasnt wouldnt ive youre thats
    not never ever always often sometimes again already also almost even just only quite rather
    really still too very here there now perhaps maybe indeed anyway yes etc e.g i.e
    get gets got getting
"""
ENGLISH_STOP_WORDS = frozenset(_FUNCTION_WORDS.split())

# In capitals these may be acronyms, and so terms, unless a stop list has them in capitals too.
_ACRONYMS = "IT US WHO MS OR ALL AS AN AT BE CAN DO HE HIS ITS ME SO WAS"
ACRONYMS = frozenset(_ACRONYMS.split())

HAN = "\u3005\u3007\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U000323af"
KANA = "\u3041-\u3096\u309d\u309e\u30a1-\u30fa\u30fc-\u30fe"
# The languages that are told by their letters.
SCRIPTS = {
    CHINESE: HAN,
    JAPANESE: KANA,
    KOREAN: "\uac00-\ud7a3",
    THAI: "\u0e01-\u0e3a\u0e40-\u0e4e",
}
UNSPACED_LETTER = f"[{SCRIPTS[CHINESE]}{SCRIPTS[JAPANESE]}{SCRIPTS[THAI]}]"

_LEAST_IN_SCRIPT = 0.25  # of a document's characters
_LEAST_KANA = 0.1  # beside Han characters, for a document to be Japanese
_LEAST_IN_DOCUMENT = 0.15  # function words, as a share of a document in their language
_LEAST_IN_NOTES = 0.03
_PLAINLY_ENGLISH = 0.3
_END_OF_LATIN = "\u0370"
_LEAST_IN_CORPUS = 0.1  # documents in a language, as a share of the words of all documents


def language_named(name: str) -> str:
    """The language that the user means by "fr", "French" or "fr_FR"."""
    from topictool.text.stop_lists import CODES

    wanted = name.strip().lower().replace("-", "_").partition("_")[0]
    language = CODES.get(wanted, wanted)
    if language not in known_languages():
        choices = ", ".join(sorted(known_languages()))
        raise InputError(
            f"No stop list for {name}; give `stop_words='FILE'`, or one of: {choices}."
        )
    return language


@cache
def stop_words_of(language: str) -> frozenset[str]:
    if language == ENGLISH:
        return ENGLISH_STOP_WORDS
    from topictool.text.stop_lists import stop_list

    return frozenset(map(fold, filter(None, stop_list(language))))


def code_of(language: str) -> str:
    from topictool.text.stop_lists import CODES

    return next((code for code, name in CODES.items() if name == language), language)


def is_written_in_latin(language: str) -> bool:
    words = stop_words_of(language)
    return 2 * sum(word < _END_OF_LATIN for word in words) > len(words)


def stemmer(language: str) -> Callable[[str], str]:
    import Stemmer

    if language not in Stemmer.algorithms():
        raise InputError(f"There is no stemmer for {language.title()}; leave out `stem`.")
    stem_word = Stemmer.Stemmer(language, 0).stemWord
    return lambda word: stem_word(word) or word


def detect_languages(documents: Iterable[tuple[str, list[str]]]) -> tuple[str, ...]:
    """The languages of a tenth or more of the text, the main one first.

    Each document comes as its text and its words.
    """
    texts: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
    for text, words in documents:
        if language := _by_script(text):
            texts[language].update(words or [text])
        elif counts := Counter(words):
            names = (name for name in known_languages() if name not in SCRIPTS)
            texts[_likeliest(counts, names, _LEAST_IN_DOCUMENT)] += counts
    found = [name for name in texts if name and _is_convincing(name, texts[name])]
    doubtful = sum((texts[name] for name in texts if name not in found), Counter[str]())
    # Terse notes have too few function words to tell. Pooled, they may match a language already
    # found. If not, they count as English when most of their words are ASCII.
    language = _likeliest(doubtful, [ENGLISH, *found], _LEAST_IN_NOTES)
    if not language and 2 * sum(map(str.isascii, doubtful.elements())) >= doubtful.total():
        language = ENGLISH
    sizes = Counter({name: texts[name].total() for name in found})
    least = _LEAST_IN_CORPUS * (sizes.total() + doubtful.total())
    if language:
        sizes[language] += doubtful.total()
    return tuple(name for name, size in sizes.most_common() if size >= least)


def is_telling(word: str) -> bool:
    """Whether a function word is evidence of its language: two Latin letters may be shorthand."""
    return len(word) > 2 or not word.isascii()


def _by_script(text: str) -> str | None:
    if text.isascii() or max(text) < SCRIPTS[THAI][0]:
        return None
    sizes = Counter({name: len(re.findall(f"[{SCRIPTS[name]}]", text)) for name in SCRIPTS})
    if sizes[JAPANESE] > _LEAST_KANA * sizes[CHINESE]:
        sizes[JAPANESE] += sizes.pop(CHINESE)
    [(language, size)] = sizes.most_common(1)
    return language if size >= _LEAST_IN_SCRIPT * len(text) else None


def _likeliest(counts: Counter[str], names: Iterable[str], least_share: float) -> str | None:
    if _score(counts, ENGLISH) > _PLAINLY_ENGLISH * counts.total():  # spares loading other lists
        return ENGLISH
    best = max(names, key=lambda name: _score(counts, name))
    return best if _score(counts, best) >= max(2, least_share * counts.total()) else None


def _is_convincing(language: str, counts: Counter[str]) -> bool:
    if language in SCRIPTS:
        return True
    found = stop_words_of(language).intersection(counts)
    return (len(found) >= 4 and sum(map(is_telling, found)) >= 2) or max(found) > _END_OF_LATIN


def _score(counts: Counter[str], language: str) -> int:
    found = stop_words_of(language).intersection(counts)
    return sum(counts[word] for word in found if len(word) > 1 or not word.isascii())


def known_languages() -> Iterator[str]:
    """A generator, so that plain English does not load the library."""
    from topictool.text.stop_lists import CODES

    yield ENGLISH
    yield from sorted(set(CODES.values()) - {ENGLISH})
