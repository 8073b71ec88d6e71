"""Words that are terms only beside others: "hepatitis A", "type 2", "taken to the OR"."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from topictool.core.arrays import Longs
from topictool.text.patterns import Notation
from topictool.text.word_classes import ROLE, roles_of

CAPITALS = 1 << 7  # set in the role of a word that is written in capitals

type Roles = NDArray[np.uint8]

# "Type I diabetes" and "a phase I trial", but not "the type I like" or "at this stage I was".
_NUMBERED = """TYPE (NUMERAL/ROMAN_NUMERAL
    | I before(FINDING)
    | not-after(MY/THE TYPE) I not-before(FUNCTION_WORD/BE/HAVE/ANY_NOT/THINK/BELIEVE/REPORTS))"""
# A word that is often stressed is an acronym only where it stands as a noun.
_AS_NOUN = """STRESSED (
    after(ARTICLE/MILD STRESSED) not-before(ARTICLE/MY)
    | after(BRACKET STRESSED) before(BRACKET/NUMBER/DASH/COMMA)
    | after(IN/TO CAPITAL_OR) not-before(OUT/FUNCTION_WORD/ARTICLE)
    | after(CAPITAL_OR) before(DASH NUMBER)
    | after(WITH/OF/FOR/IN/HAVE/AND/OR/COMMA/COLON/WORD/FINDING/PARTICIPLE/NO/DENIES CAPITAL_ALL)
        before(END/COMMA/BRACKET/BE/AND/OR/IN/ON/WITH/FINDING/STATES/PARTICIPLE)
    | after(WITH/HAVE/OF CAPITAL_ALL) before(OTHER_FUNCTION_WORD/AT)
    | after(END CAPITAL_ALL) before(BE))"""
_NOTATION = Notation({})
_GRAMMAR = "FUNCTION_WORD/ARTICLE/BE/HAVE/ANY_NOT/NO/AND/OF/FOR/IN/ON/WITH/OUT/CAPITAL_SO"


def numbered(roles: str) -> list[int]:
    """The position of the number in each "type 2", "stage IV" and the like."""
    if ROLE["TYPE"] not in roles:
        return []
    return [match.end() - 1 for match in _NOTATION.compiled(_NUMBERED).finditer(roles)]


def settle_acronyms(roles: Roles, codes: Longs) -> Longs:
    """Give each stop word in capitals a noun's role or its usual one. Returns the latter."""
    text = ROLE["OTHER_MARK"] + roles.tobytes().decode()
    ordinary, nouns = [], []
    for place in _places(text, roles_of("ACRONYM/STRESSED")):
        is_noun = text[place] == ROLE["ACRONYM"] or _NOTATION.compiled(_AS_NOUN).match(text, place)
        if is_noun and not _is_shouted(text, codes, place):
            nouns.append(place - 1)
        else:
            ordinary.append(place - 1)
    stop_words = np.array(ordinary, np.int64)
    is_or = roles[stop_words] == ord(ROLE["CAPITAL_OR"])
    roles[stop_words] = np.where(is_or, ord(ROLE["OR"]), ord(ROLE["OTHER_FUNCTION_WORD"]))
    roles[nouns] = ord(ROLE["OTHER_WORD"])
    return stop_words


def _places(text: str, roles: str) -> Iterator[int]:
    for role in roles:
        place = 0
        while (place := text.find(role, place + 1)) > 0:
            yield place


def _is_shouted(text: str, codes: Longs, place: int) -> bool:
    """Two words in capitals may both be acronyms ("US FDA"), but seldom three or a sentence."""
    first = last = place  # in `text`, which starts one earlier than `codes`
    while place - first < 2 and first > 1 and codes[first - 2] & CAPITALS:
        first -= 1
    while last - place < 2 and codes[last] & CAPITALS:
        last += 1
    if last - first != 1:
        return last > first
    is_sentence = text[first - 1] in roles_of("END") and text[last + 1] in roles_of("END")
    return is_sentence or text[first + last - place] in roles_of(_GRAMMAR)
