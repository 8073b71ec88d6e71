"""The options of every command that decides what the terms are."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from topictool.cli.options import PATH

Command = Callable[..., None]

_WORD_OPTIONS: dict[str, Callable[[Command], Command]] = {
    "languages": click.option(
        "--language",
        "languages",
        multiple=True,
        metavar="NAME",
        help="Language of the stop list, such as french or de; repeat for several."
        "  [default: found from the text]",
    ),
    "stop_words": click.option(
        "--stop-words",
        type=PATH,
        metavar="FILE|none",
        help="Drop these words instead of the language's.",
    ),
    "extra_stop_words": click.option(
        "--extra-stop-words",
        type=PATH,
        multiple=True,
        metavar="FILE",
        help="Drop these words as well.",
    ),
    "stem": click.option("--stem", is_flag=True, help="Reduce words to their stems."),
    "negation": click.option(
        "--negation/--no-negation",
        default=True,
        help='Read "denies fever" as no_fever (English).  [default: on]',
    ),
}
_VOCABULARY_OPTIONS: dict[str, Callable[[Command], Command]] = {
    "phrases": click.option(
        "--phrases/--no-phrases",
        default=None,
        help="Learn two-word terms such as sore_throat.  [default: on]",
    ),
    "min_documents": click.option(
        "--min-documents",
        type=click.IntRange(min=1),
        metavar="N",
        help="Drop terms in fewer documents.  [default: 1 to 5, by the corpus's size]",
    ),
    "max_share": click.option(
        "--max-share",
        type=click.FloatRange(0, 1, min_open=True),
        metavar="SHARE",
        help="Drop terms in a larger share of documents.  [default: 0.8 in a large corpus, else 1]",
    ),
    "max_words": click.option(
        "--max-words",
        type=click.IntRange(min=1),
        metavar="N",
        help="Keep only the most frequent terms.  [default: 100,000]",
    ),
}


def word_options(command: Command) -> Command:
    """Add the options about how text becomes terms, and pass them on as `choices`."""
    return _with_choices(command, _WORD_OPTIONS)


def term_options(command: Command) -> Command:
    """Add the options about stop words, phrases and pruning, and pass them on as `choices`."""
    return _with_choices(command, _WORD_OPTIONS | _VOCABULARY_OPTIONS)


def _with_choices(command: Command, options: dict[str, Callable[[Command], Command]]) -> Command:
    @wraps(command)
    def with_choices(**given: Any) -> None:
        from topictool.corpus.choices import TermChoices

        choices = TermChoices(**{name: given.pop(name) for name in options})
        command(choices=choices, **given)

    decorated: Command = with_choices
    for option in reversed(options.values()):
        decorated = option(decorated)
    return decorated
