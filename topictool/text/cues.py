"""The part that each English word or mark plays in a denial, written as one letter."""

from topictool.text.english import STOP_WORDS
from topictool.text.words import MINUS, PLUS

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


def role_of_word(word: str) -> str:
    if word in _ROLES:
        return _ROLES[word]
    if word in STOP_WORDS:
        return FUNCTION
    if word.endswith(_FINDING_ENDINGS):
        return FINDING
    return PARTICIPLE if len(word) > 5 and word.endswith(("ed", "ly")) else CONTENT


def role_of_mark(mark: str) -> str:
    return _ROLES.get(mark, BOUNDARY)
