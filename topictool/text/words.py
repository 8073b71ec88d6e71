"""Cutting a run of characters without white space into words, numbers and punctuation."""

import re
import unicodedata
from functools import cache
from itertools import pairwise
from typing import Any

# Kinds of piece. All but the first three are also the reasons given for dropping one.
WORD = "word"
GRAM = "characters"  # of a script written without spaces
EMOJI = "emoji"
PUNCTUATION = "punctuation"
NUMBER = "number"
RECORD = "record number"
URL = "URL"
EMAIL = "e-mail address"
USER = "user name"
ENCODED = "encoded data"
PARTICLE = "particle"
STRAY = "stray letter"

MINUS, PLUS = "⁻", "⁺"  # stand for the signs in "-fever, +cough", which are not mere dashes

# These take a number that is part of the name: "type 2", "stage IIIb".
NUMBERED = ("type", "stage", "grade", "phase", "class", "level", "tier")
ROMAN_NUMERALS = {
    roman + letter: f"{value}{letter}"
    for value, roman in enumerate(("i", "ii", "iii", "iv", "v", "vi"), 1)
    for letter in (("", "a", "b", "c") if value < 5 else ("",))
}
NUMERALS = frozenset([*map(str, range(13)), *ROMAN_NUMERALS.values()])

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

# Names that look like a site's. Any other is taken for a link.
_PRODUCT = r"(?:(?:asp|vb|ado|ml|json|quartz|paint)\.net|socket\.io)"
_ADDRESSES = r"""
    (?P<url> (?:(?:https?|s?ftp|file)://|www\.|mailto:) [!-~]* [a-z0-9/=]
           | (?<![a-z0-9.-]) (?!PRODUCT\b(?!\.\w))
             (?:[a-z0-9-]++\.){1,8} (?:com|org|net|edu|gov|io|uk)
             (?![a-z0-9@-]|\.[a-z0-9]) (?:/[!-~]*[a-z0-9/=])? )
  | (?P<email> (?<![_.+%!'a-z0-9-]) [_.+%!'-]*+ LETTER++ (?:[_.+%!'-]++LETTER*+){0,12}+
               @ (?!\d[\d:.]*+[a-z]{0,4}+(?![.-]?\w)) LETTER++ (?:[._-]LETTER++)*+ )
  | (?P<user> @ (?<!LETTER@) (?!(?:home|work|school|rest|night|noon|bedtime|hs)\b)
              (?!\d[\d:.]*+(?:[ap]m|h|hrs|[mk]?[glm])?\b) _*+ LETTER++ (?:[_.@-]++LETTER++)*+ )
  | (?P<dotnet> \.net\b (?<![.a-z0-9]\.net) )
""".replace("PRODUCT", _PRODUCT)
# A terminal's colour code is one mark, and so are "-ve", "(-)" and a ruled line.
_WORDS = r"""
    (?P<record> mrn [:\#=.]++ [a-z-]*+ \d [a-z0-9-]*+ )
  | (?P<word> c\+\+ | [cf]\#(?![a-z0-9]) | LETTER++ (?:(?:[-'_/&.]|(?<=\d)[,:](?=\d)) LETTER++)*+ )
  | (?P<sign> [-+] (?<![^,;:/].) (?=[a-z]) (?!ve\b) )
  | (?P<punctuation> \x1b\[[0-9;]*+m | [-+]ve\b | \(-\) | [-=_*~^\#.|\\]{3,}+ | [^a-z0-9] )
"""
# A flag, or a picture without its skin tone. Signs such as © and ↔ are left out.
_EMOJI = r"""
    (?P<emoji> \p{RI}{2}
             | [[\p{Emoji_Presentation}[\p{Emoji}&&[\u2600-\U0001faff]]]--[\p{EMod}\p{RI}♀♂]]
               [\p{EMod}\U000e0020-\U000e007f]{0,8}+ )
"""
_SKIN_TONES = dict.fromkeys(range(0x1F3FB, 0x1F400))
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
_KINDS |= {"user": USER, "dotnet": WORD}

_QUANTITY = re.compile(
    r"x\dd?|\d[\d.,:/x_-]*+(?:'?s|st|nd|rd|th|[ap]m|[kmµμ]?[glm]|mcg|cc|cm|ft|in|lbs?|oz|[kmg]b?"
    r"|[kmg]?hz|mph|bpm|mmhg|h|hrs?|mins?|days?|wks?|mos?|y|yrs?|y/?o[mf]?|[cfx]|er?|ème)?"
    r"(?:/[a-z]+)?"
)
_WHOLE = re.compile(
    r"(?P<number>(?!802\.)\d++(?:[-.,:/]\d++)++)|(?P<word>[a-z]++(?:[-'_][a-z0-9]++)++)"
    r"|[a-z0-9]++(?:[._-][a-z0-9]++){0,5}+@[a-z][a-z0-9]*+(?:[.-][a-z0-9]++)++"
).fullmatch
_ADDRESS_SIGN = re.compile(r"@|://|mailto:|www\.|\.(?:com|org|net|edu|gov|io|uk)").search
_DIGIT = re.compile(r"\d")
# node.js but not index.js; pm2.5, gpt-4.5, b.1.1.7, s72.001a and 802.11b, but not fig.3
_DOTTED_NAME = rf"""(?x) {_PRODUCT}
    | (?!(?:index|main|app|script|scripts|server|test|config|bundle|utils|file|foo)\.)
      [a-z][a-z0-9]{{1,15}}\.js
    | [a-z]{{1,12}} (?:-[a-z]{{1,12}})? -? \d\d? (?:\.\d\d?){{1,2}} [a-z]?
    | [a-z]\d[\da-z]\.\d[\da-z]{{0,3}}
    | (?:[a-z]{{1,3}}\.\d|ba|bq|jn|kp|xbb|h|x) (?:\.\d{{1,3}}){{1,3}} | 802\.\d\d?[a-z]{{0,2}}"""
_NETWORKS = ("3g", "4g", "5g")
_SEPARATOR = re.compile(r"([/&.,:])")
_LEADING_NUMBER = re.compile(r"[\d-]+-(?=\D{3})")
_LEGIBLE = re.compile(r"[a-z]{7}|://")
_ODD_SYMBOLS = b"#$%&*+<=>@[\\]^`{|}~"
_ODD_CHARACTERS = frozenset(_ODD_SYMBOLS.decode())
_ABBREVIATION = re.compile(r"[a-z](?:[/&.][a-z]\d?)+|[a-z]{2}[/&.][a-z]|[a-z]/[a-z]{2}|os/2|a&ox\d")
_ELISION = re.compile(r"(?:[cdjlmnst]|\w*qu|un|(?:d|n|qu)ell|(?:d?a|su)ll)'(?=\w\w|[aày]$)")
# An English clitic, or a French pronoun after its verb
_ENDING = re.compile(
    r"(?:'(?:s|d|ll|m|re|ve)|-(?:(?:t-)?(?:ils?|elles?|[nv]ous|je|ce|ci|là)|t-on))$"
)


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
    if is_ascii:  # the commonest odd chunks need no scanning
        size = len(chunk)
        if size >= SHORTEST_ENCODED and _looks_encoded(chunk):
            return [(chunk, ENCODED, 0, size)]
        if whole := _WHOLE(chunk):
            if whole.lastgroup != WORD:
                return [(chunk, NUMBER if whole.lastgroup == NUMBER else EMAIL, 0, size)]
            return _word_pieces(chunk, 0, STRAY)
    # A single letter is a word on its own ("hep B"), but not amid symbols ("%d", "x[i]", "w/").
    letter = STRAY if is_ascii and len(chunk.strip(".,;:?!()[]'\"*")) > 1 else WORD
    if chunk[1:2] == "@" and chunk[2:3].isdigit():  # "x@3pm"
        letter = WORD
    found: list[Piece] = []
    for match in _scanner(is_ascii, bool(_ADDRESS_SIGN(chunk))).finditer(chunk):
        text, group = match[0], match.lastgroup
        start, end = match.span()
        if group == PUNCTUATION:
            found.append((text, PUNCTUATION, start, end))
        elif group == WORD and text.isalpha() and end - start <= LONGEST_WORD:
            found.append((text, WORD if end - start > 1 else letter, start, end))
        elif group == WORD:
            found += _word_pieces(text, start, letter)
        elif group == EMOJI:
            found.append((text.translate(_SKIN_TONES), EMOJI, start, end))
        elif group == "sign":
            found.append((MINUS if text == "-" else PLUS, PUNCTUATION, start, end))
        elif group == "unspaced":
            found += _character_pairs(text, start)
        else:
            found.append((text, _KINDS.get(group, group), start, end))
    return found


def with_joined_emoji(chunk: str, found: list[Piece]) -> list[Piece]:
    """Make one piece of emoji that show as one picture, since `fold` has removed their joiners."""
    places = original_places(chunk)
    joined: list[Piece] = []
    for text, kind, start, end in found:
        last, last_kind, first, _ = joined[-1] if joined else ("", "", 0, 0)
        if last_kind == EMOJI and places[first] == places[start] and len(last) < 16:
            joined[-1] = (f"{last}\u200d{text}" if kind == EMOJI else last, EMOJI, first, end)
        else:
            joined.append((text, kind, start, end))
    return joined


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

    pattern = f"{_EMOJI}|{pattern}"
    letter = rf"[[\p{{L}}\p{{M}}\p{{N}}״]--[{_UNSPACED_SCRIPTS}]]"
    return regex.compile(f"{_UNSPACED}|{pattern}".replace("LETTER", letter), regex.X | regex.V1)


def is_uuencoded(chunk: str) -> bool:
    """Whether a chunk, as written, has no small letter and many different odd symbols."""
    return len(chunk) >= 8 and chunk.isupper() and len(_ODD_CHARACTERS.intersection(chunk)) >= 4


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
    if word.isdecimal() or word in NUMERALS:
        return [(word, NUMBER, start, end)]
    is_compound = word.replace("-", "").isalpha() and size <= LONGEST_WORD
    if is_compound and not word.startswith(NUMBERED) and not _ENDING.search(word):
        return [(word, WORD, start, end)]
    if "." in word and size <= LONGEST_WORD:
        if _dotted_names().fullmatch(word):
            return [(word, WORD, start, end)]
        if word.endswith("'s"):
            return _word_pieces(word[:-2], start, letter)
    if (
        (word[0] == "x" or word[0].isdigit())
        and _QUANTITY.fullmatch(word)
        and word not in _NETWORKS
    ):
        return [(word, NUMBER, start, end)]
    is_simple = word.isalnum()
    if not is_simple and _SEPARATOR.search(word) and not _ABBREVIATION.fullmatch(word):
        return _cut(_around_names(word) or _SEPARATOR.split(word), start, letter)
    if word.startswith(NUMBERED) and (name := _numbered_name(word)):
        return [(name, WORD, start, end)]
    digits = len(_DIGIT.findall(word))
    if digits >= 5 or (digits and word.startswith("mrn") and not word.startswith("mrna")):
        return [(word, RECORD, start, end)]
    if size > LONGEST_WORD:
        return [(word, ENCODED, start, end)]
    if is_simple:
        return [(word, WORD if any(map(str.isalpha, word)) else NUMBER, start, end)]
    if digits and (quantity := _LEADING_NUMBER.match(word)):
        rest = _word_pieces(word[quantity.end() :], start + quantity.end(), letter)
        return [(quantity[0], NUMBER, start, start + quantity.end()), *rest]
    if "'" in word and (elided := _ELISION.match(word)):
        return _word_pieces(word[elided.end() :], start + elided.end(), letter)
    if ending := _ENDING.search(word):
        return _word_pieces(word[: ending.start()], start, letter)
    return [(word, WORD if any(map(str.isalpha, word)) else NUMBER, start, end)]


@cache
def _dotted_names() -> re.Pattern[str]:
    return re.compile(_DOTTED_NAME)


def _around_names(word: str) -> list[str]:
    """Cut `pm2.5/pm10` and `asp.net-mvc` so that the name in them stays whole."""
    if "." not in word or len(word) > LONGEST_WORD:
        return []
    if word.count("/") == 1:
        return list(word.partition("/"))
    name = _dotted_names().match(word) if "-" in word else None
    return [name[0], "-", word[name.end() + 1 :]] if name and word[name.end()] == "-" else []


def _numbered_name(word: str) -> str | None:
    """`type-2`, `type2` and `type-ii` are spelled as "type 2" is."""
    head = next(filter(word.startswith, NUMBERED))
    numeral = word.removeprefix(head).removeprefix("-")
    numeral = ROMAN_NUMERALS.get(numeral, numeral)
    return f"{head}_{numeral}" if numeral in NUMERALS else None


def _cut(parts: list[str], start: int, letter: str) -> list[Piece]:
    """The pieces of words that alternate with their separators."""
    found: list[Piece] = []
    for index, part in enumerate(parts):
        end = start + len(part)
        if index % 2:
            found.append((part, PUNCTUATION, start, end))
        else:
            found += _word_pieces(part, start, letter)
        start = end
    return found


def _character_pairs(run: str, start: int) -> list[Piece]:
    """Overlapping pairs of characters stand in for words, as they do in search engines."""
    import regex

    # A Thai or Lao vowel may be written before or after its consonant, and stays with it.
    clusters = regex.finditer(r"[เ-ไເ-ໄ]?\X[ะาๅະາ]?", run)
    spans = [cluster.span() for cluster in clusters]
    pairs = [(first[0], second[1]) for first, second in pairwise(spans)] or spans
    return [(run[left:right], GRAM, start + left, start + right) for left, right in pairs]
