"""Which English words a text denies: "no fever", "denies cough or chills", "rash: none".

Each word or mark has a role, written as one letter, so a text is a string of roles and a rule is a
regular expression over that string. Cues with scopes are the idea of NegEx (Chapman et al. 2001).
Here a scope is a list of short noun phrases and not a window of words, which spares ordinary prose.
"""

import re
from functools import cache

import numpy as np

from topictool.core.arrays import Bools

PREFIX = "no_"

CONTENT, FUNCTION, QUANTITY, BOUNDARY = "w", "s", "n", "."
DENIAL, NAMER, LETTER = "D", "l", "y"

_WORDS_BY_ROLE = {
    # Cues
    "N": "no nil neither",
    "W": "without w/o sans",
    DENIAL: "denies denied deny denying",
    "G": "negative neg",
    "Z": "free absence",
    "A": "absent none",
    "R": "ruled rules",
    "X": """not never doesn't don't didn't hasn't haven't hadn't isn't wasn't aren't weren't doesnt
        didnt hasnt""",
    # Grammar
    ",": ",",
    ":": ":",
    "-": "- – — =",
    "(": "( ) [ ] \" ' “ ”",
    "o": "or nor /",
    "a": "and &",
    "f": "of",
    "F": "for",
    "i": "in on",
    "u": "out",
    "t": "an any other his her their such",
    "T": "the",
    LETTER: "a",
    "b": "is are was were be been",
    "h": "have has had having",
    # Verbs that pass a "not" on to their object, and otherwise open a new statement
    "r": """report reports reported reporting endorse endorses endorsed complain complains
        complained complaining c/o show shows showed reveal reveals revealed demonstrate
        demonstrates demonstrated experience experienced experiencing notice noticed feel feels felt
        feeling develop developed exhibit exhibits appear appears""",
    # Other words that open a new statement or close this one
    "v": """present presents presenting positive pos admits states says said notes noted seen found
        identified observed appreciated detected started starts began continues persists remains
        takes taking given needs wants likely possible probable today yesterday tonight overnight
        currently pt patient normal stable alert afebrile tolerating go goes went come comes came
        make makes made know knows think thinks seems exists means""",
    # After "no" or "without" these make an idiom, or leave the thing itself present
    "p": """doubt longer matter wonder way idea need point reason question sooner thanks problem
        means choice use good better worse different fewer avail kidding offense big
        improvement relief increase decrease""",
    # Heads whose "of" or "for" leads to what is really denied
    "e": """evidence sign signs symptom symptoms history hx h/o complaint complaints episode
        episodes finding findings indication suggestion presence shortness short loss lack
        sensation areas""",
    # An item of a list that starts with one of these is being described, so it is present
    "m": "mild moderate severe slight worsening persistent ongoing intermittent good left right",
    # "Hepatitis A": the letter is a name
    NAMER: "hep hepatitis vitamin influenza strep hemophilia haemophilia",
    # Common findings. Cues that are frequent in ordinary prose count only beside one of these.
    "c": """ache aches allergic allergies allergy anxiety anxious asthma bleed bleeding blood
        breath bruising cancer chills confused confusion congestion constipated constipation cough
        coughed coughing cp crackles cramps cyanosis depressed diabetes diabetic diaphoresis
        diaphoretic diarrhea diarrhoea discharge discomfort disease distended distress dizziness
        dizzy drainage dvt edema effusion erythema exudate exudates fatigue febrile fever feverish
        fevers flu fracture frequency guarding headache headaches hypertension infection injury
        itching itchy jaundice lesion lesions lightheaded lightheadedness loc murmur murmurs n/v
        n/v/d nausea nauseated nauseous numbness oedema pain painful pains palpitations pneumonia
        pneumothorax pregnant rales rash rashes rebound redness rhonchi seizure seizures smoke
        smoker smoking sneezing sob sore sputum stiffness stroke sweats swelling swollen syncope
        tender tenderness throat tingling trauma urgency vertigo vomit vomited vomiting weakness
        wheeze wheezes wheezing covid covid-19""",
}
_ROLES = {word: role for role, words in _WORDS_BY_ROLE.items() for word in words.split()}
_MEDICAL_ENDINGS = ("itis", "algia", "emia", "uria", "pnea", "pnoea", "rrhea", "pathy", "phagia")

# A participle or adverb ("d") may open a noun phrase, but after a noun it is the sentence's verb.
_NOUNS = "[md]{0,2}[wcelm](?:[wcelm]|(?<=l)y){0,3}+"
_ITEM = f"(?>[ty]{{0,2}}{_NOUNS}(?:(?:(?<=e)[fF]|(?<=[ce])i)[tTy]{{0,2}}{_NOUNS}){{0,2}})(?!:)"
_MANY = "{0,30}"
_ENDS = r"(?=[.(]|,?[sNDrv]|$)"
_NEAR_FINDING = "(?=[^.sb]{0,12}c)"
_ALTERNATIVES = f"(?:,{_ITEM}){_MANY},?o{_ITEM}(?:,?o{_ITEM}){_MANY}"
# After "no", one comma may well start a new statement: "no chest pain, back pain". A list is known
# by its "or", or by having three items or more.
_CAUTIOUS_LIST = (
    f"{_ITEM}(?:{_ALTERNATIVES}"
    f"|{_NEAR_FINDING}(?:,(?!m){_ITEM}){{2,30}}(?:,?a{_ITEM})?{_ENDS}"
    f"|(?<=c)(?:,c)?,?ac{_ENDS})?"
)
# After "denies" the list runs on until an item has a verb or a duration of its own.
_OPEN_LIST = (
    f"{_ITEM}(?:{_ALTERNATIVES}|,?a(?!m){_ITEM}(?![bhn])|,(?!m){_ITEM}(?![bhvn]|Fn)){_MANY}"
)
_FORWARD_RULES = (
    f"[NW]({_CAUTIOUS_LIST})",  # no fever; without cough or chills
    f"D[:-]?[hr]?({_OPEN_LIST})",  # denies having fevers, chills
    f"GF:?({_OPEN_LIST})",  # negative for cough, chills or nausea
    f"Zf{_NEAR_FINDING}({_CAUTIOUS_LIST})",  # free of pain
    f"Ru{_NEAR_FINDING}F?({_ITEM})(?<!X)",  # ruled out pneumonia
    f"X[vd]?[bh]{{0,2}}r?f?{_NEAR_FINDING}((?:(?<=[hrf])|(?=i?[ty]?(?:c|efc)))i?{_CAUTIOUS_LIST})",
)
# Matched against the reversed text: "chest pain is absent", "fever: no", "rash was not seen".
_BACKWARD_RULES = (
    "[ADG](?<![^.,(sav].)[:-]?b{0,2}(c[wclm]{0,2}(?:[oa][wcl]{1,3})?)",
    "[NAD](?<![^.,(].)[:-]([wcl]{1,3})(?=[.,(]|$)",
    "uRb{0,2}h?(c[wclm]{0,2})",
    "vXb?(c[wclm]{0,2})",
)


def role_of_word(word: str, is_stop_word: bool) -> str:
    if word in _ROLES:
        return _ROLES[word]
    if is_stop_word:
        return FUNCTION
    if word.endswith(_MEDICAL_ENDINGS):
        return "c"
    return "d" if len(word) > 5 and word.endswith(("ed", "ly")) else CONTENT


def role_of_mark(mark: str) -> str:
    return _ROLES.get(mark, BOUNDARY)


def find_denials(roles: str) -> tuple[Bools, Bools]:
    """For each position: whether it is denied, and whether it is part of a denial at all."""
    denied, matched = np.zeros((2, len(roles)), np.bool_)
    for rules, step in ((_FORWARD_RULES, 1), (_BACKWARD_RULES, -1)):
        text, scopes, wholes = roles[::step], denied[::step], matched[::step]
        for rule in rules:
            if _may_apply(rule, text):
                for match in re.finditer(rule, text):
                    scopes[match.start(1) : match.end(1)] = True
                    wholes[match.start() : match.end()] = True
    return denied, matched


def _may_apply(rule: str, roles: str) -> bool:
    """Compiling a rule takes longer than analysing a note, so look for its cue first."""
    return any(cue in roles for cue in _cues(rule))


@cache
def _cues(rule: str) -> str:
    return rule[1 : rule.index("]")] if rule.startswith("[") else rule[0]
