"""Cutting a run of characters without white space into words, numbers and punctuation."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any

# Kinds of piece. All but the first two are also the reasons given for dropping one.
WORD = "word"
GRAM = "characters"  # of a script written without spaces
PUNCTUATION = "punctuation"
NUMBER = "number"
RECORD = "record number"
URL = "URL"
EMAIL = "e-mail address"
ENCODED = "encoded data"
PARTICLE = "particle"
STRAY = "stray letter"

MINUS, PLUS = "⁻", "⁺"  # stand for the signs in "-fever, +cough", which are not mere dashes

LONGEST_WORD = 64
SHORTEST_ENCODED = 40

type Piece = tuple[str, str, int, int]  # text, kind, start, end

# Soft hyphens, joiners, direction marks, variation selectors and Arabic's stretching stroke.
_INVISIBLE = "\xad\u0640\u200c\u200d\u200e\u200f\u2060\ufe0e\ufe0f\ufeff"
_PLAINER = str.maketrans("’‘ʼ´‐‑−™℠", "''''---®®", _INVISIBLE)
# Hebrew and Arabic are mostly written without their vowel marks, and Russian without ё.
_VOWEL_MARKS = [*range(0x591, 0x5BE), 0x5BF, 0x5C1, 0x5C2, 0x5C7, *range(0x64B, 0x653), 0x670]
_USUAL_LETTERS = str.maketrans("ёأإٱ׳״", "еااا'\"", "".join(map(chr, _VOWEL_MARKS)))
_HEBREW_ACRONYM = '(?<=[א-ת])"(?=[א-ת](?:ים|ית|ות|י)?\\b)'  # has its mark before the last letter

_ADDRESSES = r"""
    (?P<url> (?:(?:https?|s?ftp|file)://|www\.|mailto:) [!-~]* [a-z0-9/=]
           | (?<![a-z0-9.-]) (?:[a-z0-9-]++\.){1,8} (?:com|org|net|edu|gov|io|uk)
             (?![a-z0-9@-]|\.[a-z0-9]) (?:/[!-~]*[a-z0-9/=])? )
  | (?P<email> (?<![_.+%!'a-z0-9-]) [_.+%!'-]*+ LETTER++ (?:[_.+%!'-]++LETTER*+){0,12}+
               @ LETTER++ (?:[._-]LETTER++)*+ )
"""
# A terminal's colour code is one mark, and so are "-ve" and "(-)".
_WORDS = r"""
    (?P<record> mrn [:\#=.]++ [a-z-]*+ \d [a-z0-9-]*+ )
  | (?P<word> c\+\+ | [cf]\#(?![a-z0-9]) | LETTER++ (?:(?:[-'_/&.]|(?<=\d)[,:](?=\d)) LETTER++)*+ )
  | (?P<sign> [-+] (?<![^,;:/].) (?=[a-z]) (?!ve\b) )
  | (?P<punctuation> \x1b\[[0-9;]*+m | [-+]ve\b | \(-\) | [^a-z0-9] )
"""
_UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Kana that follow a Japanese word are its ending or a particle; 的 and 了 are so in Chinese.
_UNSPACED = r"""
    (?P<particle> (?<=[\p{Han}\p{Katakana}ーa-z0-9」』)]) \p{Hiragana}++
                | \p{Hiragana} (?!\p{Hiragana}) | (?<!目)的 | 了(?!解) )
  | (?P<katakana> \p{Katakana} [\p{Katakana}ー]*+ )
  | (?P<unspaced> (?:目的|了解|[\p{Han}--[的了]])++ | \p{Hiragana}++
                | [[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]&&[\p{L}\p{M}]]++ )
"""
_KINDS = {"url": URL, "email": EMAIL, "particle": PARTICLE, "record": RECORD, "katakana": WORD}

_QUANTITY = re.compile(
    r"x\dd?|\d[\d.,:/x_-]*+(?:'?s|st|nd|rd|th|[ap]m|[kmµμ]?[glm]|mcg|cc|cm|ft|in|lbs?|oz|[kmg]b?"
    r"|[kmg]?hz|mph|bpm|mmhg|h|hrs?|mins?|days?|wks?|mos?|y|yrs?|y/?o[mf]?|[cfx]|er?|ème)?"
    r"(?:/[a-z]+)?"
)
_DIGIT = re.compile(r"\d")
_SEPARATOR = re.compile(r"([/&.,:])")
_LEADING_NUMBER = re.compile(r"[\d-]+-(?=\D{3})")
_LEGIBLE = re.compile(r"[a-z]{7}|://")
_ODD_SYMBOLS = b"#$%&*+<=>@[\\]^`{|}~"
_ABBREVIATION = re.compile(r"[a-z](?:[/&.][a-z]\d?)+|[a-z]{2}[/&.][a-z]|[a-z]/[a-z]{2}|os/2|a&ox\d")
_ELISION = re.compile(r"(?:[cdjlmnst]|\w*qu|un|(?:d|n|qu)ell|(?:d?a|su)ll)'(?=\w\w|[aày]$)")
_CLITIC = re.compile(r"'(?:s|d|ll|m|re|ve)$")
_INVERTED_PRONOUN = re.compile(r"-(?:t-)?(?:ils?|elles?|[nv]ous|je|ce|ci|là)$|-t-on$")


def fold(text: str) -> str:
    """One spelling for all that differ only in case, composition, width or invisible marks."""
    if text.isascii():
        return text.lower()
    if "I" in text and any(letter in text for letter in "ığĞİ"):  # Turkish, where I is a capital ı
        text = text.replace("I", "ı")
    folded = unicodedata.normalize("NFKC", text.translate(_PLAINER)).casefold()
    folded = unicodedata.normalize("NFKC", folded).replace("i\u0307", "i")  # from Turkish İ
    if max(folded, default="") >= "ё":
        folded = folded.translate(_USUAL_LETTERS)
        folded = re.sub(_HEBREW_ACRONYM, "״", folded) if '"' in folded else folded
    return re.sub(r"σ\b", "ς", folded) if "σ" in folded else folded


def pieces(chunk: str) -> list[Piece]:
    """Cut a folded chunk. Pieces of a script without spaces overlap; others never do."""
    is_ascii = chunk.isascii()
    if is_ascii and chunk.isalnum():
        return _word_pieces(chunk, 0, WORD)
    if len(chunk) >= SHORTEST_ENCODED and is_ascii and _looks_encoded(chunk):
        return [(chunk, ENCODED, 0, len(chunk))]
    # A single letter is a word on its own ("hep B"), but not amid symbols ("%d", "x[i]", "w/").
    letter = STRAY if is_ascii and len(chunk.strip(".,;:?!()[]'\"*")) > 1 else WORD
    found: list[Piece] = []
    for match in _scanner(is_ascii, "." in chunk or "@" in chunk or ":" in chunk).finditer(chunk):
        text, group = match[0], match.lastgroup
        start, end = match.span()
        if group == WORD:
            found += _word_pieces(text, start, letter)
        elif group == "sign":
            found.append((MINUS if text == "-" else PLUS, PUNCTUATION, start, end))
        elif group == "unspaced":
            found += _character_pairs(text, start)
        else:
            found.append((text, _KINDS.get(group, group), start, end))
    return found


def original_places(chunk: str) -> list[int]:
    """For each position in fold(chunk), and for its end, the position in the chunk itself."""
    if chunk.isascii():
        return list(range(len(chunk) + 1))
    import regex

    # In a run of flags, \X alone counts back to the start of the run for each one.
    clusters = regex.finditer(r"\p{RI}{2}(?=\p{RI})|\X", chunk)
    places = [cluster.start() for cluster in clusters for _ in fold(cluster[0])]
    return places + [len(chunk)] * max(1, len(fold(chunk)) + 1 - len(places))


@cache
def _scanner(is_ascii: bool, with_addresses: bool) -> Any:
    pattern = f"{_ADDRESSES}|{_WORDS}" if with_addresses else _WORDS
    if is_ascii:
        return re.compile(pattern.replace("LETTER", "[a-z0-9]"), re.VERBOSE)
    import regex  # slower to load than `re`, but it knows scripts and combining marks

    letter = rf"[[\p{{L}}\p{{M}}\p{{N}}״]--[{_UNSPACED_SCRIPTS}]]"
    return regex.compile(f"{_UNSPACED}|{pattern}".replace("LETTER", letter), regex.X | regex.V1)


def _looks_encoded(chunk: str) -> bool:
    """Whether a long chunk is a line of uuencoding or the like, whose letters are not words."""
    symbols = len(chunk) - len(chunk.encode().translate(None, _ODD_SYMBOLS))
    return symbols * 8 > len(chunk) and not _LEGIBLE.search(chunk)


def _word_pieces(word: str, start: int, letter: str) -> list[Piece]:
    """Keep `c/o` and `covid-19` whole, but cut `fever/chills`, `45-year-old` and `l'homme`.

    `letter` is the kind that a single letter is given.
    """
    size, end = len(word), start + len(word)
    if word.isalpha():
        kind = letter if size == 1 else WORD if size <= LONGEST_WORD else ENCODED
        return [(word, kind, start, end)]
    if word.isdecimal() or (_QUANTITY.fullmatch(word) and word not in ("3g", "4g", "5g")):
        return [(word, NUMBER, start, end)]
    if len(parts := _SEPARATOR.split(word)) > 1 and not _ABBREVIATION.fullmatch(word):
        return list(_cut(parts, start, letter))
    digits = len(_DIGIT.findall(word))
    if digits >= 5 or (digits and word.startswith("mrn")):
        return [(word, RECORD, start, end)]
    if size > LONGEST_WORD:
        return [(word, ENCODED, start, end)]
    if digits and (quantity := _LEADING_NUMBER.match(word)):
        rest = _word_pieces(word[quantity.end() :], start + quantity.end(), letter)
        return [(quantity[0], NUMBER, start, start + quantity.end()), *rest]
    if "'" in word and (elided := _ELISION.match(word)):
        return _word_pieces(word[elided.end() :], start + elided.end(), letter)
    if ending := _CLITIC.search(word) or _INVERTED_PRONOUN.search(word):
        return _word_pieces(word[: ending.start()], start, letter)
    return [(word, WORD if any(map(str.isalpha, word)) else NUMBER, start, end)]


def _cut(parts: list[str], start: int, letter: str) -> Iterator[Piece]:
    """The pieces of words that alternate with their separators."""
    for index, part in enumerate(parts):
        if index % 2:
            yield part, PUNCTUATION, start, start + 1
        else:
            yield from _word_pieces(part, start, letter)
        start += len(part)


def _character_pairs(run: str, start: int) -> list[Piece]:
    """Overlapping pairs of characters stand in for words, as they do in search engines."""
    import regex

    # A Thai or Lao vowel may be written before or after its consonant, and stays with it.
    clusters = regex.finditer(r"[เ-ไເ-ໄ]?\X[ะาๅະາ]?", run)
    spans = [cluster.span() for cluster in clusters]
    pairs = [(first[0], second[1]) for first, second in pairwise(spans)] or spans
    return [(run[left:right], GRAM, start + left, start + right) for left, right in pairs]
