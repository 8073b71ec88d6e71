"""The options of every command that decides what the terms are."""

import click

from topictool.cli.options import PATH, count_option, number
from topictool.cli.reading import Command, gathered

_CHOICES = "topictool.text.options:TermChoices"

_WORD_OPTIONS = [
    click.option(
        "--language",
        "languages",
        multiple=True,
        metavar="NAME",
        help="Language of the stop list, such as french or de; repeat for several."
        "  [default: found from the text]",
    ),
    click.option(
        "--stop-words",
        type=PATH,
        metavar="FILE|none",
        help="Drop these words instead of the language's.",
    ),
    click.option(
        "--extra-stop-words",
        type=PATH,
        multiple=True,
        metavar="FILE",
        help="Drop these words as well.",
    ),
    click.option("--stem", is_flag=True, help="Reduce words to their stems."),
    click.option(
        "--negation/--no-negation",
        default=True,
        help='Read "denies fever" as no_fever (English).  [default: on]',
    ),
]
_VOCABULARY_OPTIONS = [
    click.option(
        "--phrases/--no-phrases",
        default=None,
        help="Learn two-word terms such as sore_throat.  [default: on]",
    ),
    count_option(
        "--min-documents",
        help="Drop terms in fewer documents.  [default: 1 to 5, by the corpus's size]",
    ),
    click.option(
        "--max-share",
        type=number(float, 1e-9, 1),
        metavar="SHARE",
        help="Drop terms in a larger share of documents.  [default: 0.8 in a large corpus, else 1]",
    ),
    count_option("--max-words", help="Keep only the most frequent terms.  [default: 100,000]"),
]


def word_options(command: Command) -> Command:
    """Add the options about how text becomes terms, and pass them on as `choices`."""
    return gathered(command, _WORD_OPTIONS, "choices", _CHOICES)


def term_options(command: Command) -> Command:
    """Add the options about stop words, phrases and pruning, and pass them on as `choices`."""
    return gathered(command, _WORD_OPTIONS + _VOCABULARY_OPTIONS, "choices", _CHOICES)
