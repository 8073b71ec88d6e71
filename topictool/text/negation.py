"""Which English words a text denies: "no fever", "denies cough or chills", "rash: none".

Each word or mark has a letter (see `roles`), so a text is a string of roles and a rule is a regular
expression over that string. Cues with scopes are the idea of NegEx (Chapman et al. 2001). Here a
scope is a list of short noun phrases and not a window of words, which spares ordinary prose.
"""

import re

import numpy as np

from topictool.core.arrays import Bools

PREFIX = "no_"

_NOUNS = "[md]{0,2}[wcelm](?:[wcelmp]|(?<=l)y){0,3}+"
_STOP = ".?+"  # the marks that end a statement
# "any recent travel", "shortness of breath", "pain in the chest"; but not the label of an answer
_ITEM = (
    f"(?>[ty]{{0,2}}(?:{_NOUNS}(?:(?<=e)[fF]|(?<=[ce])[iI])[tTy]{{0,2}}){{0,2}}{_NOUNS})"
    "(?!:|[?][Ns][.,wc])"
)
# A list runs on past "on exertion" or "on the x-ray", but these are not themselves denied.
_SETTING = f"I(?<=[ce]I)[tTy]{{0,2}}{_NOUNS}"
_ALTERNATIVES = f"(?:,{_ITEM}){{0,30}}(?:,?o{_ITEM})"
_ENDS = f"(?=[{_STOP}(]|,?[sjNDSrCUv]|$)"
_NEAR_FINDING = f"(?=[^{_STOP}sUb]{{0,12}}c)"

# After "no", one comma may well start a new statement: "no chest pain, back pain". A list is known
# by its "or", or by having three items or more.
_CAUTIOUS_LIST = (
    f"{_ITEM}(?:(?:{_ALTERNATIVES}){{1,30}}"
    f"|{_NEAR_FINDING}(?:,(?!m){_ITEM}){{2,30}}(?:,?a{_ITEM})?{_ENDS}"
    f"|(?<=c)(?:,c)?,?ac{_ENDS})?"
)
# After "denies" the list runs on until an item has a verb or a duration of its own.
_OPEN_LIST = (
    f"{_ITEM}(?:{_ALTERNATIVES}|,?a(?!m){_ITEM}(?![bhn])|,(?!m){_ITEM}(?![bhSn]|Fn)){{0,30}}"
)
# In a list that ends with a sign, each sign belongs to the words before it: K becomes k.
_TRAILING_SIGN = "K(?=(?:[wclm]{1,4}+(?:K|[(][.][(])){1,30}+(?![wclme]))"
_FINDING_FIRST = "(?=[tyiI]?(?:[md]?w?c|ef))[iI]?"

# What leads to each kind of list. The first role has been consumed, so these look back at it.
_CAUTIOUS_CUES = (
    "(?<=N)C?",  # no fever; no c/o fever
    f"(?<=N)L[bhrC]?{_FINDING_FIRST}",  # no longer has a fever
    "(?<=W)(?=[wmdtyefo]{0,5}c|ef)",  # without cough or chills
    f"(?<=Z)f{_FINDING_FIRST}",  # free of pain
    f"(?<=R)(?<!X.)uF?{_FINDING_FIRST}",  # ruled out pneumonia
    f"(?<=X)[vd]?b?(?:h{{1,2}}[rC]?|[rC]f?|dj){_NEAR_FINDING}",  # does not have any chest pain
    f"(?<=X)v?b?{_FINDING_FIRST}",  # not vomiting
    f"(?<=G)(?<![cl]G):?{_FINDING_FIRST}",  # neg fever; but not "strep neg fever persists"
    # -fever. At the start of a line the dash is a bullet, unless another sign follows on that line.
    f"(?<=M)(?:(?<=[^.?]M)|(?=[wclmo]{{1,6}},?[M+])){_FINDING_FIRST}",
    f"(?<=K)(?=[wclme]){_FINDING_FIRST}",  # (-) fever (+) cough
)
_OPEN_CUES = (
    "(?<=D)[:-]?t?[bhrC]?",  # denies having fevers, chills
    f"(?<=D)s[sTt]?[vw]?[bhr]{{1,2}}{_NEAR_FINDING}",  # denies that she has fever
    "(?<=G)F:?",  # negative for cough, chills or nausea
)
# The roles that can start a rule, and the rest of it. Group 1 is what is denied.
_FORWARD_RULES = {
    "NWZRXGMK": f"(?:{'|'.join(_CAUTIOUS_CUES)})({_CAUTIOUS_LIST})",
    "DG": f"(?:{'|'.join(_OPEN_CUES)})({_OPEN_LIST})",
    "U": "s?(c)",  # can't breathe
}
# These are matched against the reversed text.
_BACKWARD_RULES = {
    # rash is absent; fever (-)
    "ADGZK": f"(?<![^{_STOP},(sajvU].)[:-]?b{{0,2}}([cl][wclm]{{0,2}}(?:oc[wcl]{{0,2}})?)",
    "NAD": f"(?<![^{_STOP},(].)[:-]([wcl]{{1,3}})(?=[{_STOP},(]|$)",  # travel: no
    # fever? no; fever: no cough: yes
    "NADG": "(?:(?<![^.,(].)|(?<=[:?][wc].)|(?<=[:?][wc]{2}.))[:?](c[wclm]{0,2})",
    "k": "(c[wclm]{0,2})",  # rash (-) cough (+)
    "u": "Rb{0,2}h?(c[wclm]{0,2})",  # pneumonia was ruled out
    "S": "Xb?(c[wclm]{0,2})",  # fracture not seen
}


def find_denials(roles: str) -> tuple[Bools, Bools]:
    """For each position: whether it is denied, and whether it is part of a denial at all."""
    denied, matched = np.zeros((2, len(roles)), np.bool_)
    if "K" in roles:
        roles = re.sub(_TRAILING_SIGN, "k", roles)
    for rules, step in ((_FORWARD_RULES, 1), (_BACKWARD_RULES, -1)):
        text, scopes, wholes = roles[::step], denied[::step], matched[::step]
        for cues, rule in rules.items():
            # Compiling a rule takes longer than analysing a note, so look for a cue first.
            if any(cue in text for cue in cues):
                for match in re.finditer(f"[{cues}]{rule}", text):
                    scopes[match.start(1) : match.end(1)] = True
                    wholes[match.start() : match.end()] = True
    if denied.any():
        for match in re.finditer(_SETTING, roles):
            denied[match.start() : match.end()] = False
    return denied, matched
