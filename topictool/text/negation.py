"""Which English words a text denies: "no fever", "denies cough or chills", "rash: none".

Each word or mark has a role, written as one letter, so a text is a string of roles and a rule is a
regular expression over that string. Cues with scopes are the idea of NegEx (Chapman et al. 2001).
Here a scope is a list of short noun phrases and not a window of words, which spares ordinary prose.
"""

import re

import numpy as np

from topictool.core.arrays import Bools
from topictool.text.languages import ENGLISH_STOP_WORDS
from topictool.text.words import MINUS, PLUS

PREFIX = "no_"

# The roles of words.
CONTENT = "w"  # any content word not listed below
PARTICIPLE = "d"  # or an adverb: it may open a noun phrase, but after a noun it is the verb
FUNCTION = "s"  # any function word not listed below
QUANTITY = "n"
BOUNDARY = "."  # any mark not listed below
FINDING, DENIAL, NAMER, LETTER = "c", "D", "l", "y"

_WORDS_BY_ROLE = {
    # Cues
    "N": "no nil neither",
    "W": "without w/o sans",
    DENIAL: "denies denied deny denying ø ∅",
    "G": "negative neg -ve",
    "Z": "free absence",
    "A": "absent none",
    "R": "ruled rules",
    "L": "longer more",
    "X": """not never non doesn't don't didn't hasn't haven't hadn't isn't wasn't aren't weren't
        doesnt dont didnt hasnt""",
    "U": "can't cannot cant couldn't couldnt unable",
    "K": "(-)",
    "M": MINUS,
    # Grammar
    "+": PLUS,
    "?": "?",
    ",": ",",
    ":": ":",
    "-": "- – — =",
    "(": "( ) [ ] \" ' “ ”",
    "o": "or nor /",
    "a": "and &",
    "f": "of",
    "F": "for",
    "i": "in",
    "I": "on",
    "j": "with by",
    "u": "out",
    "t": "an any other his her their such ever",
    "T": "the",
    LETTER: "a",
    "b": "is are was were be been being",
    "h": "have has had having",
    # Verbs that pass a "not" on to their object, and otherwise open a new statement
    "r": """report reports reported reporting endorse endorses endorsed complain complains
        complained complaining show shows showed reveal reveals revealed demonstrate
        demonstrates demonstrated experience experienced experiencing notice noticed feel feels felt
        feeling develop developed exhibit exhibits appear appears""",
    "C": "c/o",  # and this passes on a "no" as well
    # Verbs that pass a "not" back to their subject
    "S": "present noted seen found identified observed appreciated detected visualized elicited",
    # Other words that open a new statement or close this one
    "v": """presents presenting positive pos admits states says said notes started starts began
        continues persists remains takes taking given needs wants likely possible probable today
        yesterday tonight overnight currently pt patient normal stable alert afebrile tolerating go
        goes went come comes came make makes made know knows think thinks seems exists means""",
    # Right after a cue these make an idiom, or leave the thing itself present
    "p": """doubt matter wonder way idea need point reason question sooner later thanks problem
        choice use good better worse different fewer avail kidding offense big improvement relief
        increase decrease""",
    # Heads whose "of" or "for" leads to what is really denied
    "e": """evidence sign signs symptom symptoms sx s/s history hx h/o complaint complaints episode
        episodes finding findings indication suggestion presence shortness short loss sensation
        areas""",
    # An item of a list that starts with one of these is being described, so it is present
    "m": "mild moderate severe slight worsening persistent ongoing intermittent left right",
    # In "hepatitis A" the letter is a name
    NAMER: "hep hepatitis vitamin influenza strep hemophilia haemophilia",
    # Common findings. Cues that are frequent in ordinary prose count only near one of these.
    FINDING: """abnormalities abnormality abscess ache aches allergic allergies allergy anxiety
        anxious asthma bleed bleeding blood breath bruising bruits burning cancer chills clubbing
        complication complications confused confusion congestion consolidation constipated
        constipation cough coughed coughing covid covid-19 cp crackles cramps deficit deficits
        deformity depressed diabetes diabetic diaphoretic diarrhoea difficulty discharge discomfort
        disease distended distension distention distress dizziness dizzy drainage drooling dvt edema
        effusion effusions erythema exudate exudates fatigue febrile fever feverish fevers flu
        fracture fractures gallop gallops guarding headache headaches hemorrhage hives hypertension
        hypoxia infection infiltrate infiltrates injury itching itchy jaundice lesion lesions
        lightheaded lightheadedness loc malaise masses murmur murmurs n/v n/v/d nausea nauseated
        nauseous numbness obstruction oedema pain painful pains palpitations pneumonia pneumothorax
        pregnant rales rash rashes rebound redness rhonchi rigors rubs seizure seizures smoke smoker
        smoking sneezing sob sore sputum stiffness stridor stroke sweats swelling swollen syncope
        tender tenderness throat tingling trauma ulcer urgency vertigo vomit vomited vomiting
        weakness wheeze wheezes wheezing breathe breathing swallow urinate""",
}
_ROLES = {word: role for role, words in _WORDS_BY_ROLE.items() for word in words.split()}
_FINDING_ENDINGS = (
    *("itis", "algia", "emia", "uria", "pnea", "pnoea", "rrhea", "opathy", "phagia", "phobia"),
    *("osis", "emesis", "ptysis", "oresis", "megaly", "cardia", "esthesia"),
)


# The rules.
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


def role_of_word(word: str) -> str:
    if word in _ROLES:
        return _ROLES[word]
    if word in ENGLISH_STOP_WORDS:
        return FUNCTION
    if word.endswith(_FINDING_ENDINGS):
        return FINDING
    return PARTICIPLE if len(word) > 5 and word.endswith(("ed", "ly")) else CONTENT


def role_of_mark(mark: str) -> str:
    return _ROLES.get(mark, BOUNDARY)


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


def is_finding(word: str) -> bool:
    return role_of_word(word) == FINDING
