"""Matching the terms of today's rules to the vocabulary of a model that earlier rules made.

Rules improve by keeping more of a word together (`asp.net` where there were `asp` and `net`) and by
spelling it more evenly. So a term that the model lacks is given the nearest one that it has, and
nothing here knows what the earlier rules were.
"""

import re
import unicodedata
from collections.abc import Sequence

from topictool.text.negation import PREFIX

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# Scripts without spaces have their overlapping pairs of characters as parts.
_PART = re.compile(rf"(?=([{_UNSPACED}]{{2}}))|([^\W\d_{_UNSPACED}]{{2,}})")


class Respelling:
    def __init__(self, words: Sequence[str]) -> None:
        """`words` are the model's, the most frequent first."""
        self._known = {word.removeprefix(PREFIX): None for word in words}
        self._by_bare_form = {_bare(word): word for word in reversed(self._known)}

    def __call__(self, term: str) -> str:
        """The term itself, else its other spelling, else its longest part, as the model has it."""
        if term in self._known:
            return term
        bare = _bare(term)
        parts = sorted(map("".join, _PART.findall(bare)), key=len, reverse=True)
        return next(filter(None, map(self._by_bare_form.get, [bare, *parts])), term)


def _bare(word: str) -> str:
    """In lower case, and without accents or vowel marks."""
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
