"""Terms made by a user's own CountVectorizer, whose settings a model stores as plain data."""

import json
import re
from collections.abc import Callable
from typing import Any

from topictool.core.errors import InputError

type TermsOf = Callable[[str], list[str]]

OWN_CODE = "null"  # the settings of a vectorizer that runs functions, which are never stored

_SETTINGS = ("lowercase", "strip_accents", "stop_words", "token_pattern", "ngram_range", "analyzer")
_SPACE = re.compile(r"\s")


def settings_of(vectorizer: Any) -> str:
    from sklearn.feature_extraction.text import CountVectorizer

    given = vectorizer.get_params()
    if type(vectorizer) is not CountVectorizer or any(
        callable(value) for name, value in given.items() if name != "dtype"
    ):
        return OWN_CODE
    return json.dumps({name: given[name] for name in (*_SETTINGS, "binary")}, default=sorted)


def terms_by(vectorizer: Any) -> TermsOf:
    """The terms that the vectorizer would count in a text."""
    analyse = vectorizer.build_analyzer()

    def terms_of(text: str) -> list[str]:
        terms = map(spelled, analyse(text))
        return list(dict.fromkeys(terms) if vectorizer.binary else terms)

    return terms_of


def rebuilt(settings: str) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer

    if settings == OWN_CODE:
        raise InputError(
            "This model's terms were made by Python code, which no model file holds; give it"
            " counts, or open it with topictool.load(path, vectorizer=...)."
        )
    stored = json.loads(settings)
    return CountVectorizer(**{name: stored[name] for name in (*_SETTINGS, "binary")})


def spelled(term: object) -> str:
    """No term holds white space, so the bigram "sore throat" is sore_throat."""
    return _SPACE.sub("_", str(term))
