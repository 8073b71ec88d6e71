"""From a text's codes to its terms: the rules that look at a word's neighbours."""

from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from topictool.core.arrays import Longs
from topictool.text import context, negation, words
from topictool.text.lexicon import (
    COLON,
    JOINABLE,
    LINE_BREAK,
    NUMBER_SHIFT,
    SQUARE_BRACKET,
    STOP_WORD,
    Lexicon,
)
from topictool.text.shard import BRACKETED, LABEL, LINE_START, Shard
from topictool.text.word_classes import ROLE

NEGATION_CUE = "negation cue"


@dataclass(frozen=True)
class Selector:
    lexicon: Lexicon
    negation: bool
    reversals: bool
    with_layout: bool
    only_numbered: Container[str] | None  # the terms such as type_2 that may be made, if not all

    def numbered(self, codes: Longs) -> list[int]:
        """The position of each number that makes one term with the word before it."""
        roles = _roles(codes).tobytes().decode()
        places = [
            place
            for place in context.numbered(roles)
            if codes[place - 1] >> NUMBER_SHIFT  # neither word is on the user's stop list
            and (codes[place] >> NUMBER_SHIFT or roles[place] == ROLE["I"])
        ]
        if self.only_numbered is None:
            return places
        terms = self.lexicon.terms
        return [at for at in places if terms[self._numbered_term(codes, at)] in self.only_numbered]

    def _numbered_term(self, codes: Longs, place: int) -> int:
        head, numeral = (codes[place - 1 : place + 1] >> NUMBER_SHIFT).tolist()
        return self.lexicon.numbered_code(head, numeral) >> NUMBER_SHIFT

    def select(self, codes: Longs, offsets: Longs, ends: Longs) -> tuple[Shard, Longs]:
        """The shard of the codes that are terms, and their positions among all the codes.

        `offsets` are those of the passages, and `ends` those of the whole texts.
        """
        roles, numbers = _roles(codes), codes >> NUMBER_SHIFT
        joinable = codes & JOINABLE != 0
        roles[ends - 1] = ord(ROLE["OTHER_MARK"])  # no list runs on into the next text
        numbers[context.settle_acronyms(roles, codes)] = 0
        numbers[roles == ord(ROLE["NUMERAL"])] = 0
        for place in self.numbered(codes):
            numbers[place - 1 : place + 1] = 0, self._numbered_term(codes, place)
            roles[place], joinable[place] = ord(ROLE["OTHER_WORD"]), True
        after_namers = np.flatnonzero(roles == ord(ROLE["HEPATITIS"])) + 1
        letters = after_namers[roles[after_namers] == ord(ROLE["A"])]
        numbers[letters], joinable[letters] = self.lexicon.term_code("a") >> NUMBER_SHIFT, True
        denied = np.zeros(len(codes), np.bool_)
        if self.negation:
            denied, in_denial = negation.find_denials(
                roles.tobytes().decode(), reversals=self.reversals
            )
            numbers[in_denial & (roles == ord(ROLE["DENIES"]))] = 0
        kept = np.flatnonzero(numbers)
        denied, joinable = denied[kept], joinable[kept]
        adjacent = joinable.copy()
        adjacent[:1] = False
        adjacent[1:] &= joinable[:-1] & (np.diff(kept) == 1) & (denied[1:] == denied[:-1])
        distinct, tokens = _by_first_appearance(numbers[kept] * 2 + denied)
        terms = list(map(self.lexicon.terms.__getitem__, (distinct >> 1).tolist()))
        for index in np.flatnonzero(distinct & 1).tolist():
            terms[index] = negation.PREFIX + terms[index]
        ids = list(map(str, range(len(offsets) - 1)))
        starts = np.searchsorted(kept, offsets)
        shard = Shard(ids, terms, tokens.astype(np.int32), starts, adjacent=adjacent)
        if self.with_layout:
            shard = replace(shard, layout=_layout(codes, kept))
        return shard, kept


def _layout(codes: Longs, kept: Longs) -> Any:
    """The bits of Shard.layout. A label has text after it or below it."""
    is_break = codes & LINE_BREAK != 0
    starts_line = np.zeros(len(kept) + 1, np.bool_)
    starts_line[np.searchsorted(kept, np.flatnonzero(is_break))] = starts_line[0] = True
    has_value = ~starts_line[1:] | is_break.take(kept + 2, mode="clip")
    is_label = (codes.take(kept + 1, mode="clip") & COLON != 0) & has_value
    is_bracketed = np.zeros(len(kept) + 1, np.bool_)
    is_bracketed[np.searchsorted(kept, np.flatnonzero(codes & SQUARE_BRACKET))] = True
    flags = starts_line[:-1] * LINE_START | is_label * LABEL | is_bracketed[:-1] * BRACKETED
    return flags.astype(np.uint8)


def _roles(codes: Longs) -> context.Roles:
    return codes.astype(np.uint8) & np.uint8(context.CAPITALS - 1)


def reason_for(kind: str, code: int) -> str:
    """Why a piece was dropped, if it was."""
    if kind != words.WORD:
        return kind
    return NEGATION_CUE if code % context.CAPITALS == ord(ROLE["DENIES"]) else STOP_WORD


def _by_first_appearance(keys: Longs) -> tuple[Longs, Longs]:
    """Like np.unique with its inverse, but with no sorting, and blind to the keys' values."""
    positions, table = np.arange(len(keys)), np.empty(keys.max(initial=0) + 1, np.int64)
    table[keys] = len(keys)
    np.minimum.at(table, keys, positions)
    distinct = keys[table[keys] == positions]
    table[distinct] = positions[: len(distinct)]
    return distinct, table[keys]
