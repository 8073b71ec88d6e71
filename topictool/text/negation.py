"""Which English words a text denies: "no fever", "rash: none", "my card is not working".

A rule has a cue, and in braces what the cue denies. Names in capitals are the classes of
`word_classes`, and `patterns` explains the notation. The tests run each rule on its example.

Cues with scopes are the idea of NegEx (Chapman et al. 2001). Here a scope is a list of short noun
phrases and not a window of words, which spares ordinary prose.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import repeat
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Bools, Longs
from topictool.text.patterns import Notation
from topictool.text.word_classes import ROLE, role_of_word, roles_of

PREFIX = "no_"


class Rule(NamedTuple):
    pattern: str
    example: str  # with the terms that are denied in braces


DEFINITIONS = {
    # "recent travel", "hepatitis A"
    "noun-phrase": """0-to-2(MILD/MODIFIER) NOUN/EVIDENCE
        whole(0-to-3(NOUN/EVIDENCE/DOUBT | after(HEPATITIS) A))""",
    # "any recent travel", "shortness of breath", "pain in the chest"; not the label of an answer
    "item": """whole(0-to-2(A/ANY)
            0-to-2(noun-phrase (after(EVIDENCE) OF/FOR | after(FINDING/EVIDENCE) IN/ON)
                0-to-2(ARTICLE))
            noun-phrase)
        not-before(COLON | QUESTION_MARK NO/FUNCTION_WORD FULL_STOP/COMMA/WORD/FINDING)""",
    # ", chills, nausea or rash"
    "alternatives": "0-to-30(COMMA item) [COMMA] OR item",
    # After "no", one comma may well start a new statement: "no chest pain, back pain". A list is
    # known by its "or", by having three items or more, or by being findings joined with "and".
    "clear-list": """item [1-to-30(alternatives)
        | finding-near 2-to-30(COMMA not-before(MILD) item) [[COMMA] AND item] list-ends
        | after(FINDING) [COMMA FINDING] [COMMA] AND FINDING list-ends]""",
    "list-ends": """before(END/BRACKET
        | [COMMA] FUNCTION_WORD/WITH/NO/DENIES/SEEN/PRESENT/REPORTS/COMPLAINS_OF/CANNOT
        | [COMMA] NEW_STATEMENT)""",
    # After "denies" the list runs on until an item has a verb or a duration of its own.
    "open-list": """item 0-to-30(alternatives
        | [COMMA] AND not-before(MILD) item not-before(BE/HAVE/NUMBER)
        | COMMA not-before(MILD) item not-before(BE/HAVE/SEEN/PRESENT/NUMBER | FOR NUMBER))""",
    # Under a heading the list runs on until a blank line, another heading or a sentence.
    # Lines that start in lower case have no break between them.
    "lines": """[LINE_BREAK] 1-to-40(LINE_BREAK [bullet] not-before(SECTION)
            (run-of-findings | whole(open-list)) [OTHER_MARK] before(END))
        | run-of-findings""",
    "run-of-findings": "whole(2-to-40([OTHER_WORD] FINDING | EVIDENCE OF FINDING)) before(END)",
    "bullet": "BULLET/DASH/MINUS | NUMBER OTHER_MARK/BRACKET",
    "finding-near": "before(0-to-12(except(END/FUNCTION_WORD/CANNOT/BE)) FINDING)",
    "finding-next": "before([A/ANY/IN/ON] ([MILD/MODIFIER] [WORD] FINDING | EVIDENCE OF)) [IN/ON]",
    "finding": "0-to-2(NOUN) FINDING",
    # "fractures, dislocations or effusions", at the start of a statement
    "findings": "[0-to-10(finding COMMA) finding [COMMA] OR/AND] finding",
    # "why not try"
    "suggestion": "after(WHY NOT) not-before(I/PRONOUN)",
    # "can't wait", "couldn't be better", "can't recommend it enough"
    "praise": """after(CANNOT) before(HELP | BE DOUBT/LONGER
        | 1-to-4(REVERSIBLE/PRONOUN/MY/THE) ENOUGH END/COMMA)""",
    # What may stand between "not" and the word that it reverses: "haven't I been able to get my"
    "link-words": """[I/PRONOUN] 0-to-2(EVEN/ADVERB/ANY | AT ALL) 0-to-2(BE/HAVE)
        [[ABLE/REPORTS] TO] 0-to-2(BE/HAVE/GET) [MY/ARTICLE] 0-to-2(EVEN/ADVERB)
        before(REVERSIBLE)""",
    "is-not": "[BE/HAVE/CAN] (NOT/CANNOT | NO LONGER) [BE] [ADVERB]",
}

DENIALS = [
    # "No" and "denies" count before any noun.
    Rule("NO [COMPLAINS_OF] {clear-list}", "no {chest} {pain}, back pain"),
    Rule(
        "DENIES [COLON/DASH] [ANY] [BE/HAVE/REPORTS/COMPLAINS_OF] {open-list}",
        "denies having {fevers}, {chills}, cough for 3 days",
    ),
    Rule("NEGATIVE FOR [COLON] {open-list}", "negative for {cough}, {chills} or {nausea}"),
    Rule(
        "PERTINENT NEGATIVES [INCLUDE/BE] [COLON/DASH] {open-list}",
        "Pertinent negatives include {fever}, {chills}",
    ),
    # Lists under a heading
    Rule("DENIES [ANY] [OF] [THE WORD] COLON {lines}", "Denies:\n{Fever}\n{Chills}\nPlan\nRest"),
    Rule("NEGATIVE FOR [THE WORD] COLON {lines}", "Negative for:\n- {fever}\n- {rash}\n\nCough"),
    Rule("PERTINENT NEGATIVES [INCLUDE] COLON {lines}", "Pertinent negatives:\n1. {Rash}"),
    Rule("NO {EVIDENCE OF COLON (lines)}", "No {history} of:\n* {Asthma}\n* {Stroke}"),
    # These cues are common in all prose, so they count only near a finding.
    Rule(
        """DENIES FUNCTION_WORD [FUNCTION_WORD/THE/ANY] [NEW_STATEMENT/WORD] 1-to-2(BE/HAVE/REPORTS)
        finding-near {open-list}""",
        "denies that she has {fever}",
    ),
    Rule("NEGATIVES INCLUDE/BE/COLON finding-next {open-list}", "Negatives: {fever}, {rash}"),
    Rule(
        "NO LONGER [BE/HAVE/REPORTS/COMPLAINS_OF] finding-next {clear-list}",
        "no longer has a {fever}",
    ),
    Rule(
        "WITHOUT before(0-to-5(WORD/MILD/MODIFIER/A/ANY/EVIDENCE/OF/OR) FINDING | EVIDENCE OF)"
        " {clear-list}",
        "without {cough} or {chills}",
    ),
    Rule("FREE OF finding-next {clear-list}", "free of {pain}"),
    Rule("not-after(NOT) RULED OUT [FOR] finding-next {clear-list}", "ruled out {pneumonia}"),
    Rule(
        """NOT [NEW_STATEMENT/MODIFIER] [BE]
        (1-to-2(HAVE) [REPORTS/COMPLAINS_OF] | REPORTS/COMPLAINS_OF [OF] | MODIFIER WITH)
        finding-near {clear-list}""",
        "does not have any {chest} {pain}",
    ),
    Rule(
        "NOT/CANNOT [ADVERB] [TO] SEE/SEEN/PRESENT (finding-near | before([ANY] EVIDENCE OF))"
        " {clear-list}",
        "I do not see any {evidence} of {malignancy}",
    ),
    Rule("NOT [NEW_STATEMENT] [BE] finding-next {clear-list}", "not {vomiting}"),
    Rule("CANNOT [FUNCTION_WORD] {FINDING}", "can't {breathe}"),
    Rule(
        "not-after(FINDING/HEPATITIS) NEGATIVE [COLON] finding-next {clear-list}",
        "neg {fever}; strep neg cough persists",
    ),
    # At the start of a line a dash is a bullet, unless another sign follows on that line.
    Rule(
        """MINUS (not-after(FULL_STOP/QUESTION_MARK MINUS)
            | before(1-to-6(NOUN/OR) [COMMA] MINUS/PLUS))
        finding-next {clear-list}""",
        "-{fever}, -{cough}, +nausea\n-rash",
    ),
    Rule(
        "MINUS_IN_BRACKETS before(NOUN/EVIDENCE) finding-next {clear-list}",
        "(-) {fever} (+) cough",
    ),
    Rule("{finding} MINUS_AFTER", "{rash} (-) cough (+)"),
    # Cues that follow what they deny
    Rule(
        """{[finding OR] 0-to-2(NOUN) FINDING/HEPATITIS} 0-to-2(BE) [COLON/DASH]
        ABSENT/DENIES/NEGATIVE/FREE/MINUS_IN_BRACKETS
        before(END/COMMA/BRACKET/FUNCTION_WORD/AND/WITH/NEW_STATEMENT/CANNOT)""",
        "{rash} is absent",
    ),
    Rule(
        """{after(END/COMMA/BRACKET) 1-to-3(WORD/FINDING/HEPATITIS)} COLON/DASH NO/ABSENT/DENIES
        before(END/COMMA/BRACKET)""",
        "{Recent} {travel}: no",
    ),
    Rule(
        """{finding} COLON/QUESTION_MARK NO/ABSENT/DENIES/NEGATIVE
        before(FULL_STOP/COMMA/BRACKET | WORD/FINDING COLON/QUESTION_MARK
            | WORD/FINDING WORD/FINDING COLON/QUESTION_MARK)""",
        "{Fever}? No Cough? Yes",
    ),
    Rule("{finding} [HAVE] 0-to-2(BE) RULED OUT", "{pneumonia} was ruled out"),
    Rule("{findings} is-not SEEN/PRESENT/PALPABLE", "{Rales} and {wheezes} were not heard"),
    Rule(
        "{[1-to-3(NOUN) OR/AND] 1-to-3(NOUN)} BE NOT [ADVERB] SEEN",
        "{Gallstones} were not seen",
    ),
]

# Everyday English. Only one word is marked, so that few new terms arise. The first rule that fits
# a cue is the one that counts, and none does where the cue is already part of a denial.
REVERSALS = [
    Rule(
        "after(WHY) ANY_NOT MY/ARTICLE 1-to-2(OTHER_WORD) [BE/GET] before(REVERSIBLE) {REVERSIBLE}",
        "Why isn't my card {working}?",
    ),
    Rule(
        "not-after(OR) ANY_NOT not-before(suggestion | praise) link-words {REVERSIBLE}",
        "I didn't get a {refund}",
    ),
    Rule("NO LONGER link-words {REVERSIBLE}", "it no longer {works}"),
]

# A line break is passed over where the sentence cannot have ended: "denies any⏎SOB".
_WRAPPED = """LINE_BREAK (
    after(ANY/THE/OR/AND/OF/FOR/WITH/WITHOUT/NOT/HAVE/INCLUDE/SEE/DENIES/NO LINE_BREAK)
    not-after(COLON/DASH/QUESTION_MARK/FINDING DENIES/NO LINE_BREAK | WORD NO LINE_BREAK)
    | before(OR/OF) not-after(END LINE_BREAK))"""
# In a list that ends with a sign, each sign belongs to the words before it: "rash (-) cough (+)".
_MINUS_AFTER = """MINUS_IN_BRACKETS before(
    whole(1-to-30(1-to-4(NOUN) (MINUS_IN_BRACKETS | BRACKET OTHER_MARK BRACKET)))
    not-before(NOUN/EVIDENCE))"""
# A list runs on past "on exertion" or "on the x-ray", but these are not themselves denied.
_SETTING = "ON after(FINDING/EVIDENCE ON) 0-to-2(ARTICLE) noun-phrase"

_NOTATION = Notation(DEFINITIONS)


def is_finding(word: str) -> bool:
    """Whether a word in lower case is one of the built-in clinical findings."""
    return role_of_word(word) == ROLE["FINDING"]


def find_denials(roles: str, *, reversals: bool) -> tuple[Bools, Bools]:
    """For each position: whether it is denied, and whether it is part of a denial at all."""
    roles = ROLE["OTHER_MARK"] + roles  # so that the first word, too, comes after something
    wraps = []
    if ROLE["LINE_BREAK"] in roles:
        wraps = [match.start() for match in _NOTATION.compiled(_WRAPPED).finditer(roles)]
        starts = [0, *(wrap + 1 for wrap in wraps)]
        roles = "".join(roles[a:b] for a, b in zip(starts, [*wraps, None], strict=True))
    if ROLE["MINUS_IN_BRACKETS"] in roles:
        roles = _NOTATION.compiled(_MINUS_AFTER).sub(lambda _: ROLE["MINUS_AFTER"], roles)
    denied, matched = bytearray(len(roles)), bytearray(len(roles))
    for first, start, end, last in _matches(DENIALS, roles):
        denied[start:end] = b"\1" * (end - start)
        matched[first:last] = b"\1" * (last - first)
    if ROLE["ON"] in roles and 1 in denied:
        for match in _NOTATION.compiled(_SETTING).finditer(roles):
            denied[match.start() : match.end()] = bytes(len(match[0]))
    for cue, start, _, _ in _matches(REVERSALS if reversals else [], roles):
        if not matched[cue]:
            matched[cue] = denied[start] = 1
    places = np.array(wraps, np.int64) - np.arange(len(wraps))
    return _with_wraps(denied, places), _with_wraps(matched, places)


def _with_wraps(flags: bytearray, places: Longs) -> Bools:
    return np.insert(np.frombuffer(flags, np.bool_), places, False)[1:]


def _matches(rules: list[Rule], roles: str) -> Iterator[tuple[int, int, int, int]]:
    """Where each match starts, where what it denies starts and ends, and where the match ends."""
    size, reverse, array = len(roles), roles[::-1], np.frombuffer(roles.encode(), np.uint8)
    places = cache(lambda role: np.flatnonzero(array == ord(role)))
    present = {role for role in ROLE.values() if role in roles}
    for rule in rules:
        cue, scope, backward, needed = _parts(rule.pattern)
        if any(map(present.isdisjoint, needed)):
            continue
        # Cues are rarer than nouns, so a rule that ends with its cue is matched from the end.
        starts = np.concatenate([places(role) for role in needed[-1 if backward else 0]])
        text, starts = (reverse, size - 1 - starts) if backward else (roles, starts)
        cue_at = _NOTATION.compiled(cue, backward=backward).match
        for found in filter(None, map(cue_at, repeat(text), starts.tolist())):
            first, start = found.span()
            if denied := _NOTATION[scope, backward].match(text, start):
                end = denied.end()
                if backward:
                    yield size - end, size - end, size - start, size - first
                else:
                    yield first, start, end, end


@cache
def _parts(pattern: str) -> tuple[str, str, bool, list[str]]:
    """A rule's cue and scope, whether the scope comes first, and the classes that the cue needs.

    The cue's outermost word must be one of those.
    """
    before, scope, after = re.split("[{}]", pattern)
    cue, depth, needed = before or after, 0, []
    for token in cue.split():
        if not depth and token.replace("/", "_").isidentifier() and token.isupper():
            needed.append(roles_of(token))
        depth += sum(map(token.count, "([")) - sum(map(token.count, ")]"))
    return cue, scope, not before, needed
