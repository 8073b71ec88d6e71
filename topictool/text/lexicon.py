"""Text as an array of term numbers and roles, worked out once for each distinct chunk."""

import re
import sys
import unicodedata
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from itertools import accumulate, pairwise
from struct import Struct
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from topictool.core.arrays import Longs, offsets_of
from topictool.text import negation, words
from topictool.text.context import CAPITALS
from topictool.text.languages import ACRONYMS
from topictool.text.markup import without_markup
from topictool.text.word_classes import ROLE, role_of_mark, role_of_word

if TYPE_CHECKING:
    from topictool.text.scanning import ChunkTable

STOP_WORD = "stop word"

# A code has a term's number (0 for none) above these flags, and a role in its lowest byte.
JOINABLE, LINE_BREAK, COLON, SQUARE_BRACKET = 1 << 8, 1 << 9, 1 << 10, 1 << 11
NUMBER_SHIFT = 12

_pack = Struct("<q").pack
_QUANTITY = _pack(ord(ROLE["OTHER_NUMBER"]))
_WITH_CAPITALS = [bytes([role | CAPITALS]) for role in range(256)]

_MARK_FLAGS = {"\0": LINE_BREAK, ":": COLON, "[": SQUARE_BRACKET}

_MOST_CHUNKS = 1_000_000
_WORTH_COMPILING = {False: 5_000_000, True: 300_000}  # characters, by whether Numba is loaded
_LONGEST_REMEMBERED = 80
_OPENERS, _CLOSERS = '("<>[*', ',.;:?!")>]*'
# A line break ends a sentence, unless the text is only wrapped there.
_BREAK = " \0 "  # not a full stop, which a ready-made vocabulary may have as a term
_SMALL_LETTER = "[a-zß-ÿа-я]"
_LINE_END = re.compile(rf"\n(?<!,\n)(?<!,\r\n)(?:(?![ \t]*+{_SMALL_LETTER})|(?<=\n\n)|(?<=\n\r\n))")
# The break in a hyphenated word, but not in "pre- and post-war". Starting at the line feed lets the
# search skip from line to line.
_AFTER_HYPHEN = "|".join(rf"(?<=[^\W\d_]{{2}}[-‐\xad¬]{gap}\n)" for gap in ("", "[ \r]", " \r"))
_WORD_BREAK = re.compile(
    rf"(\n(?<=[-‐\xad¬ \r]\n)(?:{_AFTER_HYPHEN})[ \t]*+)(?={_SMALL_LETTER})(?!(?:and|or|und|oder) )"
)
_ACRONYM = rf"\b(?:{'|'.join(ACRONYMS)})\b"
_TWO_CAPITALS = re.compile("[A-Z][A-Z]").search
_RECORD_LABEL = re.compile(r"\bmrn[ \t:#=.]{1,8}+(?=[a-z-]{0,8}\d)", re.IGNORECASE)
_SLICE = re.compile(r".{1,200000}\S*", re.DOTALL)  # a book is not split all at once
_CHUNK = re.compile(rf"{_LINE_END.pattern}|\S+")
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# Scripts without spaces have their overlapping pairs of characters as parts. Slow to compile.
_PART = rf"(?=([{_UNSPACED}]{{2}}))|([^\W\d_{_UNSPACED}]{{2,}})"


class Cut(NamedTuple):
    """A text that is analysed whole, and then cut into passages, of which the first starts at 0."""

    text: str
    starts: Sequence[int]


class Located(NamedTuple):
    start: int
    end: int
    kind: str  # as in `words`, or STOP_WORD
    code: int


class Lexicon(dict[str, bytes]):
    """Caches the packed codes of each chunk between white space, so that a text is only joined."""

    terms: list[str]  # by number
    _table: ChunkTable | None  # a faster cache, once there has been enough text to repay Numba

    def __init__(
        self,
        stop_words: Set[str],
        stem: Callable[[str], str],
        spellings: Sequence[str],
        cut: Callable[[str], list[words.Piece]] | None = None,
    ) -> None:
        self._cut = cut or words.pieces
        self._stop_words, self._stem = stop_words, stem
        self._spellings = {words.fold(word): word for word in spellings}
        self._spellings.update(zip(spellings, spellings, strict=True))
        self._acronyms = {word for word in ACRONYMS - stop_words if word.lower() in stop_words}
        self._n_read = 0  # characters
        self._reset()

    def encode(self, texts: Iterable[str | Cut]) -> tuple[Longs, Longs]:
        """The codes of all the texts, with a boundary after each, and where each passage starts."""
        if max(len(self), len(self._table or ())) + len(self.terms) > _MOST_CHUNKS:
            self._reset()
        passages = [_rejoined(part) for text in texts for part in _marked_passages(text)]
        self._n_read += sum(map(len, passages))
        is_loaded = "topictool.native.jit" in sys.modules
        if self._table is None and self._n_read > _WORTH_COMPILING[is_loaded]:
            from topictool.text.scanning import ChunkTable

            self._table = ChunkTable()
        if self._table is not None:
            return self._table.encode(passages, self._packed_once)
        packed = list(map(self._packed_passage, passages))
        lengths = np.fromiter(map(len, packed), np.int64) // 8
        return np.frombuffer(b"".join(packed), "<i8"), offsets_of(lengths)

    def locate(self, text: str) -> Iterator[Located]:
        """The codes that `encode` gives for one text, each with its place."""
        kept, removed = _cut_at_hyphens(_normalised(text))
        joints, shifts = list(accumulate(map(len, kept[:-1]))), [0, *accumulate(removed)]
        for match in _CHUNK.finditer("".join(kept) + _BREAK):
            chunk = match[0].strip() or _BREAK.strip()
            for start, end, kind, code in self._located(chunk, match.start()):
                first, last = bisect_right(joints, start), bisect_left(joints, end)
                yield Located(start + shifts[first], end + shifts[max(first, last)], kind, code)

    def __missing__(self, chunk: str) -> bytes:
        packed = self._worked_out(chunk)
        if len(chunk) <= _LONGEST_REMEMBERED:
            self[chunk] = packed
        return packed

    def _worked_out(self, chunk: str) -> bytes:
        size = len(chunk)
        is_plain_word = chunk.isalpha() and chunk.isascii() and size <= words.LONGEST_WORD
        if is_plain_word and not self._spellings and chunk not in self._acronyms:
            packed = self._word_code(chunk, words.WORD) if chunk.islower() else self[chunk.lower()]
            return _in_capitals(packed) if chunk.isupper() else packed
        if cut := self._punctuation_cut(chunk):
            return self[chunk[:cut]] + self[chunk[cut:]]
        return self._packed(chunk)

    def term_code(self, term: str) -> int:
        number = self._numbers.setdefault(term, new := len(self.terms))
        if number == new:
            self.terms.append(term)
        return number << NUMBER_SHIFT

    def numbered_code(self, head: int, numeral: int) -> int:
        """The code of "type 2", from the numbers of its two terms; "I" has none."""
        written = self.terms[numeral] or "i"
        name = f"{self.terms[head]}_{words.ROMAN_NUMERALS.get(written, written)}"
        return int.from_bytes(self._word_code(name, words.WORD), "little")

    def _packed_passage(self, text: str) -> bytes:
        slices = _SLICE.findall(text.replace("\0", _BREAK))
        return b"".join([b"".join(map(self.__getitem__, part.split())) for part in slices])

    def _packed_once(self, chunk: str) -> bytes:
        """For a chunk that the table will remember. It may hold white space beyond ASCII's."""
        if chunk.isprintable():
            return self[chunk] if chunk.isalpha() else self._worked_out(chunk)
        return self._packed_passage(chunk)

    def _reset(self) -> None:
        self.clear()
        self._table = None
        self.terms = [""]
        self._numbers: dict[str, int] = {}
        # The codes of pieces, by kind and text. They recur more often than whole chunks do.
        self._known: dict[str, dict[str, bytes]] = defaultdict(dict)

    def _punctuation_cut(self, chunk: str) -> int:
        """Where punctuation at one end can be cut off, so that the rest is looked up; else 0."""
        size = len(chunk)
        if size >= words.SHORTEST_ENCODED or chunk in self._spellings or "(-)" in chunk:
            return 0
        return len(chunk.rstrip(_CLOSERS)) % size or -len(chunk.lstrip(_OPENERS)) % size

    def _located(self, chunk: str, at: int) -> Iterator[Located]:
        if cut := self._punctuation_cut(chunk):
            yield from self._located(chunk[:cut], at)
            yield from self._located(chunk[cut:], at + cut)
            return
        places = words.original_places(chunk)
        for text, kind, start, end in (found := self._pieces(chunk)):
            kind_shown = STOP_WORD if self._is_stop_word(text, kind) else kind
            end_place = places[min(end, len(places) - 1)]
            code = int.from_bytes(self._code(text, kind), "little")
            if len(found) == 1 and chunk.isupper():
                code |= CAPITALS
            yield Located(at + places[start], at + end_place, kind_shown, code)

    def _pieces(self, chunk: str) -> list[words.Piece]:
        folded = words.fold(chunk)
        if self._spellings and (given := self._spellings.get(chunk) or self._spellings.get(folded)):
            return [(given, words.WORD, 0, len(folded))]
        if chunk in self._acronyms:
            return [(chunk, words.WORD, 0, len(chunk))]
        if chunk.isascii() and words.is_uuencoded(chunk):
            return [(folded, words.ENCODED, 0, len(chunk))]
        found = self._cut(folded)
        if "\u200d" in chunk:
            return words.with_joined_emoji(chunk, found)
        if (1 < len(found) < 6 or folded.endswith("'s")) and _TWO_CAPITALS(chunk):
            return self._with_acronyms(chunk, found)
        return found

    def _with_acronyms(self, chunk: str, found: list[words.Piece]) -> list[words.Piece]:
        """Give back their capitals to the acronyms in `US/UK` and `WHO's`."""
        written = chunk.replace("\xad", "")
        for index, (text, kind, start, end) in enumerate(found):
            if kind == words.WORD and written[start:end] in self._acronyms:
                found[index] = (text.upper(), kind, start, end)
        return found

    def _packed(self, chunk: str) -> bytes:
        found = self._pieces(chunk)
        if len(found) == 1:
            code = self._code(found[0][0], found[0][1])
            return _in_capitals(code) if chunk.isupper() else code
        known = self._known
        return b"".join(
            [known[kind].get(text) or self._code(text, kind) for text, kind, _, _ in found]
        )

    def _is_stop_word(self, text: str, kind: str) -> bool:
        if kind == words.GRAM and all(character in self._stop_words for character in text):
            return True
        return text in self._stop_words and kind != words.PUNCTUATION

    def _code(self, text: str, kind: str) -> bytes:
        if kind in (words.WORD, words.GRAM):
            code = self._word_code(text, kind)
        elif kind == words.PUNCTUATION:
            code = _pack(ord(role_of_mark(text)) | _MARK_FLAGS.get(text, 0))
        elif kind == words.EMOJI and text not in self._stop_words:
            code = _pack(self.term_code(text) | ord(ROLE["OTHER_MARK"]))
        elif kind == words.NUMBER and text in words.NUMERALS:  # a term after "type" or the like
            code = _pack(self.term_code(text) | ord(ROLE["NUMERAL"]))
        elif kind == words.STRAY:
            code = _QUANTITY
        else:
            return _QUANTITY
        self._known[kind][text] = code
        return code

    def _word_code(self, text: str, kind: str) -> bytes:
        code = ord(role_of_word(text))
        if not self._is_stop_word(text, kind):
            code |= self.term_code(self._stem(text)) | (JOINABLE if kind == words.WORD else 0)
        return _pack(code)


class Respelling:
    """Matches the terms of today's rules to the vocabulary of a model that earlier rules made.

    Rules improve by keeping more of a word together (`asp.net` for `asp` and `net`) and by spelling
    it more evenly. So a term that the model lacks is given the nearest one that it has.
    """

    def __init__(self, vocabulary: Sequence[str]) -> None:
        """`vocabulary` is the model's, the most frequent first."""
        self._known = {word.removeprefix(negation.PREFIX): None for word in vocabulary}
        self._part = re.compile(_PART)
        self._by_bare_form = {_bare(word): word for word in reversed(self._known)}

    def __call__(self, term: str) -> str:
        """The term itself, else its other spelling, else its longest part, as the model has it."""
        if term in self._known:
            return term
        bare = _bare(term)
        parts = sorted(map("".join, self._part.findall(bare)), key=len, reverse=True)
        return next(filter(None, map(self._by_bare_form.get, [bare, *parts])), term)


def _marked_passages(given: str | Cut) -> list[str]:
    """With a null in place of each line feed that ends a sentence, and one after the last."""
    text = _LINE_END.sub("\0", _normalised(given if isinstance(given, str) else given.text)) + "\0"
    if isinstance(given, str):
        return [text]
    # A word that is broken across two passages goes with the second.
    joints = {found.end(): found.start() for found in _WORD_BREAK.finditer(text)}
    starts = [0]
    for start in given.starts[1:]:
        if start in joints:
            before = text[starts[-1] : joints[start]].rstrip()
            start = starts[-1] + len(before) - len(before.rsplit(None, 1)[-1])
        starts.append(start)
    return [text[start:stop] for start, stop in pairwise([*starts, len(text)])]


def _rejoined(text: str) -> str:
    return "".join(_cut_at_hyphens(text)[0]) if "\n" in text and _WORD_BREAK.search(text) else text


def _in_capitals(code: bytes) -> bytes:
    return _WITH_CAPITALS[code[0]] + code[1:]


def _cut_at_hyphens(text: str) -> tuple[list[str], list[int]]:
    """The text around each hyphen and break within a word, and how long each of those was."""
    parts = _WORD_BREAK.split(text)
    heads, breaks = parts[:-1:2], parts[1::2]
    kept = [head.rstrip()[:-1] for head in heads]
    removed = [len(a) - len(b) + len(c) for a, b, c in zip(heads, kept, breaks, strict=True)]
    return [*kept, parts[-1]], removed


def _normalised(text: str) -> str:
    """Apply the rules that need the whole text: line ends, markup, capitals, record numbers.

    Every character keeps its position.
    """
    if "\n" not in text:  # old Macs end lines with a carriage return alone
        text = text.replace("\r", "\n")
    if "<" in text or "&" in text:
        text = without_markup(text)
    if text.isupper():  # in all-capital text, IT and US are ordinary words
        text = re.sub(_ACRONYM, lambda match: match[0].title(), text)
    if (
        "MRN" in text or "mrn" in text or "Mrn" in text
    ):  # join the number to its label, to drop both
        text = _RECORD_LABEL.sub(lambda match: "mrn".ljust(len(match[0]), ":"), text)
    return text


def _bare(word: str) -> str:
    """In lower case, and without accents or vowel marks."""
    letters = unicodedata.normalize("NFKD", word.casefold().replace("ı", "i"))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
