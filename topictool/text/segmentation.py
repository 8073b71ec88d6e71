"""Finding the words of Chinese, Japanese, Korean and Thai with dictionaries."""

import os
import re
from collections.abc import Callable, Iterator, Sequence, Set
from functools import cache, cached_property
from importlib import import_module
from itertools import accumulate, pairwise
from typing import Any

from topictool.core.errors import InputError
from topictool.text import words
from topictool.text.languages import (
    CHINESE,
    HAN,
    JAPANESE,
    KANA,
    KOREAN,
    SCRIPTS,
    THAI,
    stop_words_of,
)
from topictool.text.words import PARTICLE, WORD, Piece, fold

_FIRST_LETTER = "\u0e01"  # of any of these scripts
_LONGEST_RUN = 2000  # Sudachi refuses long input
_MOST_PARTS = 3  # dictionary words in one word of the user's
_MOST_STOP_PARTS = 8

# Each denies the next word, and is joined to it as the form on the right.
_NEGATORS = {
    CHINESE: dict.fromkeys(("不", "不能", "不会", "不太", "不够", "不怎么", "并不", "很不"), "不")
    | dict.fromkeys(("没", "没有", "沒", "沒有"), "没"),
    THAI: dict.fromkeys(("ไม่", "ไม่ค่อย", "ไม่ได้"), "ไม่"),
}
_DEGREE_WORDS = frozenset(("太", "很", "怎么", "那么", "特别", "ค่อย"))  # may follow a negator

_JAPANESE_PREDICATES = ("動詞", "形容詞", "形状詞")  # verbs and the two kinds of adjective
_JAPANESE_ENDINGS = ("助詞", "助動詞")  # particles and auxiliaries
_KOREAN_NOUN_PARTS = ("NNG", "NNP", "XPN", "XR", "XSN")  # with prefixes, roots and suffixes
_KOREAN_PREDICATES = ("VV", "VA")


class Segmenter:
    """Cuts a folded chunk as `words.pieces` does, but with the dictionaries of some languages.

    A dictionary is loaded when its script is first met. If `spaced`, the user has already put
    spaces between the words.
    """

    def __init__(self, languages: Sequence[str], stop_words: Set[str], spaced: bool) -> None:
        self._languages, self._stop_words, self._spaced = languages, stop_words, spaced

    def __call__(self, chunk: str) -> list[Piece]:
        if chunk.isascii() or max(chunk) < _FIRST_LETTER:
            return words.pieces(chunk)
        found: list[Piece] = []
        done = 0
        for language, run in self.runs(chunk):
            if run.start() > done:
                found += _moved(words.pieces(chunk[done : run.start()]), done)
            found += _moved(self._words(language, run[0]), run.start())
            done = run.end()
        if done < len(chunk):
            found += _moved(words.pieces(chunk[done:]), done)
        return found

    def runs(self, chunk: str) -> Iterator[tuple[str, re.Match[str]]]:
        """Each run of letters that a dictionary can cut, with the dictionary's language."""
        languages = tuple(self._languages)
        if re.search(f"[{KANA}]", chunk):  # then its Han characters are Japanese
            languages = tuple(name for name in languages if name != CHINESE)
        for run in _run_pattern(languages).finditer(chunk) if languages else ():
            yield str(run.lastgroup), run

    def _words(self, language: str, run: str) -> list[Piece]:
        if run in self._stop_words:
            return [(run, WORD, 0, len(run))]
        found = _CUTTERS[language](run)
        is_users_word = self._spaced and language != KOREAN and 1 < len(found) <= _MOST_PARTS
        if is_users_word and any(kind == WORD for _, kind, _, _ in found):
            return [(run, WORD, 0, len(run))]
        found = list(self._with_stop_words_whole(found, run))
        return _with_negators_joined(found, language) if language in _NEGATORS else found

    def _with_stop_words_whole(self, found: list[Piece], run: str) -> Iterator[Piece]:
        """A stop word is matched as it is written, though the dictionary cuts or respells it."""
        done = 0
        for index, piece in enumerate(found):
            start = piece[2]
            if start < done:
                continue
            if run[start : start + 2] in self._stop_beginnings:
                for *_, end in found[index : index + _MOST_STOP_PARTS]:
                    if run[start:end] in self._stop_words:
                        piece = (run[start:end], WORD, start, end)
            done = piece[3]
            yield piece

    @cached_property
    def _stop_beginnings(self) -> set[str]:
        return {word[:2] for word in self._stop_words}


def dictionaries_for(languages: Sequence[str]) -> tuple[str, ...]:
    """The languages to segment. Chinese needs no extra, so even stray words of it are."""
    return tuple(dict.fromkeys([*(name for name in languages if name in SCRIPTS), CHINESE]))


def is_spaced(texts: Sequence[str], languages: Sequence[str]) -> bool:
    """Whether the texts are already cut into words. Refuses a language whose extra is missing."""
    needed = [name for name in languages if name in SCRIPTS]
    for name in needed:
        _library(name)
    segmenter = Segmenter([name for name in needed if name != KOREAN], frozenset(), False)
    n_texts, sizes = 0, list[int]()
    for text in texts if needed else ():
        chunks = (list(segmenter.runs(chunk)) for chunk in fold(text).split())
        found = [sum(len(_CUTTERS[name](run[0])) for name, run in runs) for runs in chunks if runs]
        n_texts, sizes = n_texts + bool(found), sizes + found
    # Several chunks in a text, most of which are one word.
    return len(sizes) >= 2 * n_texts and sum(sizes) < 2 * len(sizes)


@cache
def _run_pattern(languages: tuple[str, ...]) -> re.Pattern[str]:
    letters = SCRIPTS | {JAPANESE: KANA + HAN}
    return re.compile("|".join(f"(?P<{n}>[{letters[n]}]{{1,{_LONGEST_RUN}}})" for n in languages))


def _moved(found: list[Piece], by: int) -> list[Piece]:
    return [(text, kind, start + by, end + by) for text, kind, start, end in found]


def _in_a_row(parts: list[str]) -> list[Piece]:
    spans = pairwise(accumulate(map(len, parts), initial=0))
    return [(word, WORD, start, end) for word, (start, end) in zip(parts, spans, strict=True)]


def _with_negators_joined(found: list[Piece], language: str) -> list[Piece]:
    """不 and 好吃 (not, tasty) are one term, or they would count as 好吃."""
    negators, function_words = _NEGATORS[language], stop_words_of(language)
    joined: list[Piece] = []
    negator = None  # its index in `joined`
    for text, kind, start, end in found:
        if text in negators:
            negator = len(joined)
        elif negator is not None and text not in _DEGREE_WORDS:
            if text not in function_words:
                text, start = negators[joined[negator][0]] + text, joined[negator][2]
                del joined[negator:]
            negator = None
        joined.append((text, kind, start, end))
    return joined


def _chinese(run: str) -> list[Piece]:
    return _in_a_row(_library(CHINESE).cut(run))


def _thai(run: str) -> list[Piece]:
    return _in_a_row(_library(THAI).segment(run, safe_mode=True))


def _japanese(run: str) -> list[Piece]:
    """Nouns, verbs and adjectives in their standard spelling. A negative keeps its ending."""
    found: list[Piece] = []
    predicate = None  # the index of the verb or adjective whose endings are being read
    for morpheme in _sudachi().tokenizer().tokenize(run):
        part, detail = morpheme.part_of_speech()[:2]
        word, start, end = morpheme.normalized_form(), morpheme.begin(), morpheme.end()
        # なければ begins "must".
        is_negative = word in ("ない", "無い", "ず") and run[start:end] not in ("なけれ", "なきゃ")
        if is_negative and predicate is not None:
            first = found[predicate][2]
            ending = run[start:end] if word == "ず" else "ない"
            kind = PARTICLE if found[predicate][0] in stop_words_of(JAPANESE) else WORD
            found[predicate:] = [(run[first:start] + ending, kind, first, end)]
            predicate = None
        elif part in _JAPANESE_PREDICATES or (part == "名詞" and detail != "数詞"):
            predicate = len(found) if part in _JAPANESE_PREDICATES else None
            found.append((fold(word), WORD, start, end))
        else:
            predicate = predicate if part in _JAPANESE_ENDINGS else None
            found.append((run[start:end], PARTICLE, start, end))
    return found


def _korean(run: str) -> list[Piece]:
    """The noun, or the verb's dictionary form, without particles and endings."""
    found: list[Piece] = []
    done, in_noun = 0, False
    for token in _kiwi().tokenize(run):
        is_noun = token.tag in _KOREAN_NOUN_PARTS and token.form != "들"  # the plural
        if is_noun and in_noun:
            start = found[-1][2]
            found[-1] = (run[start : token.end], WORD, start, token.end)
        elif token.start >= done and (is_noun or token.tag.startswith(_KOREAN_PREDICATES)):
            if token.start > done:
                found.append((run[done : token.start], PARTICLE, done, token.start))
            found.append((token.lemma, WORD, token.start, token.end))
        else:
            is_noun = False
        done, in_noun = found[-1][3] if found else 0, is_noun
    return [*found, (run[done:], PARTICLE, done, len(run))] if done < len(run) else found


_CUTTERS: dict[str, Callable[[str], list[Piece]]] = {
    CHINESE: _chinese,
    JAPANESE: _japanese,
    KOREAN: _korean,
    THAI: _thai,
}
_MODULES = {
    CHINESE: ["rjieba"],
    JAPANESE: ["sudachipy", "sudachidict_core"],
    KOREAN: ["kiwipiepy"],
    THAI: ["pythainlp.tokenize.newmm"],
}


@cache
def _library(language: str) -> Any:
    if language == THAI:  # or importing it makes a folder in the user's home
        os.environ.setdefault("PYTHAINLP_READ_ONLY", "1")
    try:
        module, *_ = map(import_module, _MODULES[language])
    except ImportError as error:
        raise InputError(
            f"Reading {language.title()} needs an extra; run: pip install 'topictool[{language}]'"
        ) from error
    return module


@cache
def _sudachi() -> Any:
    return _library(JAPANESE).Dictionary(dict="core")


@cache
def _kiwi() -> Any:
    # The dictionaries left out are of names with spaces in them, and of typing errors.
    return _library(KOREAN).Kiwi(num_workers=1, load_multi_dict=False, load_typo_dict=False)
