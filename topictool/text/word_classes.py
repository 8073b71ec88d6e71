"""The classes of English words and marks that rules are written in.

A word is in one class. A text is held as a string with one character, its role, for each word.
"""

from functools import cache

from topictool.text.languages import ENGLISH_STOP_WORDS
from topictool.text.words import MINUS, NUMBERED, PLUS, ROMAN_NUMERALS

CLASSES = {
    # What is not listed below
    "OTHER_WORD": "",
    "OTHER_FUNCTION_WORD": "",  # from the English stop list
    "PARTICIPLE": "",  # ends in -ed: it may open a noun phrase, but after a noun it is the verb
    "ADVERB": "",  # ends in -ly
    "OTHER_NUMBER": "",  # or a link, a record number and so on
    "NUMERAL": "",  # 2, 3b
    "OTHER_MARK": "",
    # Cues
    "NO": "no nil neither",
    "WITHOUT": "without w/o sans",
    "DENIES": "denies denied deny denying ø ∅",
    "NEGATIVE": "negative neg -ve",
    "NEGATIVES": "negatives",
    "FREE": "free absence",
    "ABSENT": "absent none",
    "RULED": "ruled rules",
    "NOT": """not never non doesn't don't didn't hasn't haven't hadn't isn't wasn't aren't weren't
        doesnt dont didnt hasnt havent isnt wasnt arent werent""",
    "CANNOT": "can't cannot cant couldn't couldnt unable",
    "WILL_NOT": "won't wont wouldn't wouldnt shouldn't shouldnt mustn't shan't ain't",
    "MINUS_IN_BRACKETS": "(-)",
    "MINUS_AFTER": "",  # the same, where it follows what it denies
    "MINUS": MINUS,
    # Marks
    "PLUS": PLUS,
    "LINE_BREAK": "\0",
    "BULLET": "* • · ◦ ▪ ● ‣",
    "QUESTION_MARK": "?",
    "COMMA": ",",
    "COLON": ":",
    "DASH": "- – — =",
    "BRACKET": "( ) [ ] \" ' “ ”",
    # Grammar
    "OR": "or nor /",
    "AND": "and &",
    "OF": "of",
    "FOR": "for",
    "IN": "in",
    "ON": "on",
    "TO": "to",
    "WITH": "with by",
    "OUT": "out",
    "ANY": "an any other his her their such ever",
    "THE": "the",
    "A": "a",
    "MY": "my your our its this that these those which what",
    "I": "i",
    "PRONOUN": "you we he she it they",
    "WHY": "why",
    "BE": "is are was were be been being",
    "HAVE": "have has had having",
    "GET": "get gets got gotten getting like",
    "CAN": "can could",
    "LONGER": "longer more",
    "EVEN": "even yet really very quite fully truly always too so still also again",
    "AT": "at",
    "ALL": "all",
    "ONLY": "only just",
    "ENOUGH": "enough",
    "PERTINENT": "pertinent",
    "INCLUDE": "include includes included including",
    # Verbs that pass a "not" on to their object, and otherwise open a new statement
    "REPORTS": """report reports reported reporting endorse endorses endorsed complain complains
        complained complaining show shows showed reveal reveals revealed demonstrate
        demonstrates demonstrated experience experienced experiencing notice noticed feel feels felt
        feeling develop developed exhibit exhibits appear appears""",
    "COMPLAINS_OF": "c/o",  # and this passes on a "no" as well
    "SEE": "see find identify detect appreciate observe visualize visualise hear palpate elicit",
    # Verbs that pass a "not" back to their subject. The later kinds have everyday senses too.
    "SEEN": """seen noted identified observed detected visualized visualised elicited palpated
        auscultated""",
    "PRESENT": "present found appreciated",
    "PALPABLE": "palpable evident heard audible visible",  # these may also describe a noun
    # Words that pass a "not" on to the verb after their "to"
    "ABLE": "able seem seemed manage managed going",
    # After "not" these reverse nothing, or only say how sure the writer is
    "STOP": "stop quit exclude hesitate mention merely necessarily",
    "HELP": "help wait thank",
    "BELIEVE": "believe suppose guess sure mean",
    "THINK": "think thinks know knows",
    # Other words that open a new statement or close this one
    "STATES": """took gave ate drank slept fell ran walked walking ambulating ambulates resting
        presents presenting positive pos admits states says said notes started starts began
        continues persists remains takes taking given needs wants likely possible probable today
        yesterday tonight overnight currently pt patient normal stable alert afebrile tolerating go
        goes went come comes came make makes made seems exists means""",
    # Right after "no" these make an idiom, or leave the thing itself present
    "DOUBT": """doubt matter wonder way idea need point reason question sooner later thanks problem
        choice use good better worse different fewer avail kidding offense big improvement relief
        increase decrease""",
    # Nouns whose "of" or "for" leads to what is really denied
    "EVIDENCE": """evidence sign signs symptom symptoms sx s/s history hx h/o complaint complaints
        episode episodes finding findings indication suggestion presence shortness short loss
        sensation areas""",
    # An item of a list that starts with one of these is being described, so it is present
    "MILD": "mild moderate severe slight worsening persistent ongoing intermittent left right",
    # At the start of a line these head the next part of a note
    "SECTION": """assessment plan impression medications meds exam examination physical vitals vital
        labs diagnosis diagnoses objective subjective hpi ros pmh social positives""",
    # In "hepatitis A" the letter is part of a name, and in "type 2" or "stage IV" the number
    "HEPATITIS": "hep hepatitis vitamin influenza strep hemophilia haemophilia",
    "TYPE": " ".join(NUMBERED),
    "ROMAN_NUMERAL": " ".join(numeral for numeral in ROMAN_NUMERALS if numeral != "i"),
    # Stop words in capitals, from those that are mostly acronyms to those that are mostly stressed
    "ACRONYM": "IT US WHO MS",
    "CAPITAL_OR": "OR",
    "CAPITAL_ALL": "ALL AS",
    "CAPITAL_SO": "AN AT BE CAN DO HE HIS ITS ME SO WAS",
    # Common findings, with their plurals and the words that have one of the endings below. Cues
    # that are frequent in ordinary prose deny a whole list only near one of these.
    "FINDING": """abnormalities abnormality abrasion abscess ache adhesion allergic allergies
        allergy aneurysm anxiety anxious ascites asthma bleed bleeding blood breath breathe
        breathing bruise bruising bruit burning calcification cancer chills clubbing complication
        confused confusion congestion consolidation constipated constipation contusion cough coughed
        coughing covid covid-19 cp crackles cramps crepitus cyst deficit deformities deformity
        depressed diabetes diabetic diaphoretic diarrhoea difficulty discharge discomfort disease
        dislocation distended distension distention distress dizziness dizzy drainage drooling dvt
        edema effusion embolism embolus erythema exudate fatigue febrile fever feverish flu fracture
        gallop guarding headache hemorrhage hernia hives hypertension hypotension hypoxia infarct
        infarction infection infiltrate inflammation injuries injury itching itchy jaundice
        laceration lesion lightheaded lightheadedness loc malaise malignancies malignancy masses
        metastases metastasis murmur n/v n/v/d nausea nauseated nauseous nodule numbness nystagmus
        obstruction oedema opacities opacity pain painful palpitations perforation pneumonia
        pneumothorax polyp pregnant rales rash rashes rebound redness rhonchi rigors rubs seizure
        smoke smoker smoking sneezing sob sore sputum stiffness stridor stroke swallow sweats
        swelling swollen syncope tender tenderness throat thrombus tingling trauma tremor tumor
        tumour ulcer urgency urinate vertigo vomit vomited vomiting weakness wheeze wheezing""",
}
_FINDING_ENDINGS = (
    *("itis", "algia", "emia", "uria", "pnea", "pnoea", "rrhea", "opathy", "phagia", "phobia"),
    *("osis", "emesis", "ptysis", "oresis", "megaly", "cardia", "esthesia", "ectasis", "plasia"),
    *("penia", "plegia", "paresis", "cinoma", "phoma", "atoma", "anoma"),
)

# Names for several classes at once.
GROUPS = {
    "WORD": """OTHER_WORD NEGATIVES PERTINENT INCLUDE SEE ABLE STOP HELP BELIEVE SECTION TYPE
        ROMAN_NUMERAL PALPABLE""",
    "FUNCTION_WORD": """OTHER_FUNCTION_WORD WILL_NOT TO MY I PRONOUN WHY GET CAN EVEN AT ALL ONLY
        ENOUGH""",
    "NOUN": "WORD FINDING HEPATITIS MILD",
    "MODIFIER": "PARTICIPLE ADVERB",
    "ARTICLE": "A ANY THE",
    "NEW_STATEMENT": "STATES THINK",
    "NUMBER": "OTHER_NUMBER NUMERAL",
    "FULL_STOP": "OTHER_MARK BULLET LINE_BREAK",
    "END": "FULL_STOP QUESTION_MARK PLUS",  # of a statement
    "ANY_NOT": "NOT CANNOT WILL_NOT",
    "STRESSED": "CAPITAL_OR CAPITAL_ALL CAPITAL_SO",
    # What an everyday "not" can reverse
    "REVERSIBLE": """OTHER_WORD FINDING MODIFIER REPORTS SEE SEEN PRESENT STATES DOUBT EVIDENCE MILD
        INCLUDE HELP SECTION TYPE FREE PERTINENT PALPABLE""",
}

ROLE = {name: chr(number) for number, name in enumerate(CLASSES, 1)}  # all are ASCII
_ROLES = {word: ROLE[name] for name, words in CLASSES.items() for word in words.split()}
_FINDING = ROLE["FINDING"]
_ROLES = {f"{word}s": _FINDING for word in CLASSES["FINDING"].split()} | _ROLES
_ENDINGS = (*_FINDING_ENDINGS, "ed", "ly")


def role_of_word(word: str) -> str:
    if word in _ROLES:
        return _ROLES[word]
    if word in ENGLISH_STOP_WORDS:
        return ROLE["OTHER_FUNCTION_WORD"]
    if word.endswith(_ENDINGS):
        if word.endswith(_FINDING_ENDINGS):
            return _FINDING
        if len(word) > 5:
            return ROLE["PARTICIPLE" if word.endswith(("ed", "pply", "omply")) else "ADVERB"]
    return ROLE["OTHER_WORD"]


def role_of_mark(mark: str) -> str:
    return _ROLES.get(mark, ROLE["OTHER_MARK"])


@cache
def roles_of(names: str) -> str:
    """The roles in a class or group, or in several with slashes between."""
    parts = GROUPS.get(names, names).replace("/", " ").split()
    return ROLE[names] if parts == [names] else "".join(map(roles_of, parts))
