"""Words that are terms, since they help to tell texts apart, but that cannot name a subject."""

import re

from topictool.text.forms import singular
from topictool.text.languages import ENGLISH_STOP_WORDS
from topictool.text.phrases import JOINER

# Verbs of saying, thinking and doing; vague nouns, adjectives and adverbs; courtesies and chat.
_WORDS = """
    say said saying tell told telling write wrote written ask asked asking talk talking mention
    mentioned call called think thought thinking know knew known believe guess suppose wonder
    wondering mean means meant understand agree hope feel felt seem seemed see saw seen look looked
    looking hear heard want wanted need needed try tried trying make made making take took taken
    taking give gave given go goes going went gone come came coming put let keep find found use used
    using happen happened help show showed shown showing include included including based gotten
    remember start started depend characterized agreed reported
    people person thing stuff way lot bit kind sort point fact case reason question answer example
    idea guy folk time day year today ago part number problem mr
    good bad better best great nice fine new old big little large small long right wrong
    sure true real able possible different certain various particular likely own whole
    first second last next two three four five six seven eight nine ten twenty couple
    well actually probably certainly simply usually generally especially basically definitely
    exactly pretty far away recently currently please thanks thank hi hello hey dear sorry ok okay
    oh yeah yep nope wow lol lmao omg haha btw imo imho fyi ur im pls plz thx ya yo gonna wanna
    gotta rt um uh hmm sir ma'am idk tbh smh bc cuz coz tho lmfao rofl wtf ppl yall y'all dont
    cant didnt ive thats gr8 b4 2day hahaha
"""
_FILLER = ENGLISH_STOP_WORDS.union(_WORDS.split())
# What mail and web pages leave behind, if they are not known for such.
_MARKUP = re.compile(
    r"""x-(?:news|mail|x-|spam|orig|sender|priority|ms|mime|mozilla|from|to\b|cc\b|bcc|folder|file).*
    | nntp.* | content-(?:type|length|transfer.*|disposition) | (?:in-)?reply-to | followup-to
    | message-id | mime-version | return-path | article-i\.d | quoted-printable | us-ascii | charset
    | writes | gmt | utc | [ecmp][sd]t | cc | bcc | fwd | newsreader | pl\d+
    | nbsp | quot | amp | lt | gt | href | src | img | br | td | tr | li | ul | px | rel | nofollow
    | bgcolor | valign | colspan | cellpadding | cellspacing | https? | www | com | edu | mailto""",
    re.VERBOSE,
)
_CODE = re.compile(r"[a-z]|\d[a-z]|[a-z]\d[a-z]")

LETTERS, MARKUP, FILLER = "letters", "markup", "filler"


def why_no_subject(term: str) -> str | None:
    """LETTERS, MARKUP or FILLER if no word of the term could name a subject. `vitamin_d` can."""
    reasons = [_reason(word) for word in term.split(JOINER) if word]
    return reasons[0] if reasons and all(reasons) else None


def _reason(word: str) -> str | None:
    if _CODE.fullmatch(word):
        return LETTERS
    if _MARKUP.fullmatch(word):
        return MARKUP
    return FILLER if word in _FILLER or singular(word) in _FILLER else None
