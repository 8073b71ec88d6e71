"""The options of every command that reads documents, and their checks."""

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import click

from topictool.cli.options import PATH
from topictool.core.errors import InputError

if TYPE_CHECKING:
    from topictool.sources.document import Reading

type Command = Callable[..., None]

_FORMATS = ["text", "html", "csv", "tsv", "jsonl", "json", "mallet", "trec", "terms"]
_FORMATS += ["ldac", "uci", "mm"]
_LONGEST_PASSAGE = 10_000_000


def _checked_encoding(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    try:
        "a".encode(name or "utf-8")
    except (LookupError, ValueError) as error:
        raise click.BadParameter("give a name such as cp1251, shift_jis or utf-16-le.") from error
    return name


def _checked_split(_: click.Context, __: click.Parameter, size: str | None) -> str | int | None:
    if size is None or size == "paragraphs":
        return size
    if not (size.isdecimal() and len(size) < 10 and 1 <= int(size) <= _LONGEST_PASSAGE):
        raise click.BadParameter('give "paragraphs" or a number of words, such as 200.')
    return int(size)


# Each is passed on as the field of Reading that has its name.
_OPTIONS = [
    click.option("--lines", is_flag=True, help="Each line is a document."),
    click.option(
        "--split",
        metavar="paragraphs|N",
        callback=_checked_split,
        help="Cut documents into paragraphs, or into passages of N words.",
    ),
    click.option(
        "--input-format",
        type=click.Choice(_FORMATS, case_sensitive=False),
        metavar="FORMAT",
        help=f"One of {', '.join(_FORMATS)}.  [default: told by name and content]",
    ),
    click.option(
        "--text-column",
        "text_columns",
        multiple=True,
        metavar="COLUMN",
        help="A table's text; repeat to join several.  [default: the obvious one]",
    ),
    click.option(
        "--id-column", metavar="COLUMN", help="A table's ids.  [default: the obvious one]"
    ),
    click.option(
        "--keep",
        multiple=True,
        metavar="COLUMN",
        callback=lambda _, __, names: tuple(dict.fromkeys(names)),
        help="Carry a column along; can be repeated.",
    ),
    click.option(
        "--metadata", type=PATH, metavar="TABLE", help="Columns to --keep, a row per file or id."
    ),
    click.option(
        "--path-pattern",
        metavar="PATTERN",
        help="Columns to --keep from paths, such as '{group}/{year}-*.txt'.",
    ),
    click.option(
        "--include", multiple=True, metavar="GLOB", help="Read only these files of a folder."
    ),
    click.option("--exclude", multiple=True, metavar="GLOB", help="Leave out these files."),
    click.option(
        "--encoding",
        metavar="NAME",
        callback=_checked_encoding,
        help="For text that is not UTF-8, UTF-16 or Windows-1252.",
    ),
    click.option("--vocabulary", type=PATH, metavar="FILE", help="The words of a file of counts."),
    click.option("--transpose", is_flag=True, help="The Matrix Market file has a row per word."),
]


def reading_options(command: Command) -> Command:
    """Add the options that say how to read INPUT, and pass them on as `reading`."""
    return gathered(command, _OPTIONS, "reading", "topictool.sources.document:Reading")


def gathered(
    command: Command, options: Sequence[Callable[[Command], Command]], argument: str, holder: str
) -> Command:
    """Add options that reach the command as one argument, a dataclass with a field for each.

    The class is given by name, so that --help does not import it.
    """

    @wraps(command)
    def with_holder(**given: Any) -> None:
        kind = resolve_name(holder)
        fields = {name: given.pop(name) for name in kind.__match_args__ if name in given}
        command(**given, **{argument: kind(**fields)})

    decorated: Command = with_holder
    for option in reversed(options):
        decorated = option(decorated)
    return decorated


def files_read(reading: Reading, *inputs: Path) -> list[Path]:
    """The inputs, and the files that are read with them."""
    from topictool.corpus.count_files import vocabulary_beside

    named = filter(None, [reading.vocabulary, reading.metadata])
    return [*inputs, *map(vocabulary_beside, inputs), *named]


def check_kept(reading: Reading, columns: Iterable[str]) -> None:
    if clashes := set(columns) & set(reading.keep):
        raise InputError(f"--keep {min(clashes)} would repeat a column of the output; rename it.")
