"""The options of every command that reads documents."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

Command = Callable[..., None]


def reading_options(command: Command) -> Command:
    """Add the options that say how to read INPUT, and pass them on as `reading`."""

    @click.option("--lines", is_flag=True, help="Each line is a document.")
    @click.option("--input-format", type=click.Choice(["terms"]), help="The form of INPUT.")
    @wraps(command)
    def with_reading(lines: bool, input_format: str | None, **others: Any) -> None:
        from topictool.corpus.documents import Reading

        command(reading=Reading(input_format, lines), **others)

    return with_reading
