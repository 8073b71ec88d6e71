"""The options of every command that decides what the terms are."""

from functools import wraps
from typing import Any

from topictool.cli.reading import Command


def term_options(command: Command) -> Command:
    """Add the options about stop words, phrases and pruning, and pass them on as `choices`."""

    @wraps(command)
    def with_choices(**others: Any) -> None:
        from topictool.corpus.ingest import TermChoices

        command(choices=TermChoices(), **others)

    return with_choices
