"""Words that are terms, since they help to tell texts apart, but that cannot name a subject."""

from collections.abc import Sequence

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
    remember start started
    people person thing stuff way lot bit kind sort point fact case reason question answer example
    idea guy folk time day year today ago part number problem mr
    good bad better best great nice fine new old big little large small long right wrong
    sure true real able possible different certain various particular likely own whole
    first second last next two three
    well actually probably certainly simply usually generally especially basically definitely
    exactly pretty far away recently currently please thanks thank hi hello hey dear sorry ok okay
    oh yeah yep nope wow lol lmao omg haha btw imo imho fyi ur im pls plz thx ya yo gonna wanna
    gotta rt
"""
_FILLER = ENGLISH_STOP_WORDS.union(_WORDS.split())
_MOSTLY = 8


def is_filler(term: str) -> bool:
    """Whether each word of the term is filler or a lone Latin letter. `vitamin_d` is not."""
    return all(
        word in _FILLER or singular(word) in _FILLER or (len(word) == 1 and word.isascii())
        for word in filter(None, term.split(JOINER))
    )


def has_no_subject(terms: Sequence[str]) -> bool:
    """Whether nearly all of a topic's first ten terms are filler. Letters may be symbols."""
    return sum(len(term) > 1 and is_filler(term) for term in terms[:10]) >= _MOSTLY
