"""Options that several commands share. Each reaches its call as the argument of its name."""

import math
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial, reduce
from glob import glob
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from topictool.api.model import TopicModel

type Decorator = Callable[[Any], Any]

STDIN_BY_DEFAULT = (Path("-"),)
SHELL_EXPANDS = sys.platform != "win32"  # whether ~ and * are dealt with before we see them


class _Path(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(value if SHELL_EXPANDS else Path(value).expanduser(), param, ctx)


# Missing files are left to the readers: they are bad input (exit 1), not bad usage (exit 2).
PATH = _Path(path_type=Path, readable=False)


def number(kind: type[int | float], least: float, most: float = math.inf) -> Callable[[str], float]:
    """An option's type. Unlike Click's ranges, it refuses NaN and stays out of --help."""
    noun, style = ("whole number", ",") if kind is int else ("number", "g")
    bounds = f"from {least:{style}} " + ("up" if most == math.inf else f"to {most:{style}}")

    def checked(text: str) -> float:
        with suppress(ValueError):
            if least <= kind(text) <= most:
                return kind(text)
        raise click.BadParameter(f"give a {noun} {bounds}.")

    return checked


def not_a_stream(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    """The callback for a path that cannot be -, since what it names is mapped or replaced."""
    if path == Path("-"):
        raise click.BadParameter("give a path; it cannot be stdin or stdout.")
    return path


def _expanded(_: click.Context, __: click.Parameter, paths: tuple[Path, ...]) -> tuple[Path, ...]:
    return paths if SHELL_EXPANDS else tuple(chain.from_iterable(map(_matches, paths)))


def _matches(pattern: Path) -> list[Path]:
    names = [] if pattern.exists() else glob(str(pattern), recursive=True)  # noqa: PTH207
    return sorted(map(Path, names)) or [pattern]


inputs_argument = partial(click.argument, "documents", nargs=-1, type=PATH, callback=_expanded)
count_option = partial(click.option, type=number(int, 1), metavar="N")
output_file_option = partial(
    click.option, "-o", "--output", type=PATH, callback=not_a_stream, required=True
)
format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "tsv", "csv", "jsonl"]),
    default=lambda: "table" if sys.stdout.isatty() else "tsv",
    help="Form of the rows.  [default: table on a terminal, tsv in a pipe]",
)
seed_option = count_option(
    "--seed", type=number(int, 0, 2**63 - 1), default=0, help="Random seed.  [default: 0]"
)
threads_option = count_option(
    "--threads",
    type=number(int, 1, 1024),
    help="Threads to use; the result is the same for any number.  [default: all cores]",
)
model_path_option = partial(
    click.option, type=PATH, callback=not_a_stream, default="model.topics", envvar="TOPICTOOL_MODEL"
)
MODEL_DEFAULT = "  [default: $TOPICTOOL_MODEL, else model.topics]"
model_option = model_path_option("-m", "--model", help="The model to use." + MODEL_DEFAULT)
cluster_option = click.option(
    "--cluster",
    metavar="ADDRESS",
    help="Spread the work over a trusted Dask cluster, given its scheduler, as tcp://HOST:8786."
    " The documents then leave this machine.",
)


def _checked_split(_: click.Context, __: click.Parameter, size: str | None) -> str | int | None:
    if size is None or size == "paragraphs":
        return size
    if not (size.isdecimal() and len(size) < 10 and 1 <= int(size) <= 10_000_000):
        raise click.BadParameter('give "paragraphs" or a number of words, such as 200.')
    return int(size)


def together(*options: Decorator) -> Decorator:
    return lambda command: reduce(lambda done, option: option(done), reversed(options), command)


def load_lazily(path: Path) -> TopicModel:
    """For the commands that use few of a model's weights, which are then all that is read."""
    from topictool.api.model import TopicModel
    from topictool.topics.storage import load_model

    return TopicModel(load_model(path, by_row=True), path)


_INPUT_FORMATS = ["text", "html", "csv", "tsv", "jsonl", "json", "mallet", "trec", "terms"]
_INPUT_FORMATS += ["eml", "mbox", "ris", "pubmed", "wos", "vtt", "srt", "ldac", "uci", "mm"]
reading_options = together(
    click.option("--lines", is_flag=True, help="Each line is a document."),
    click.option(
        "--split",
        metavar="paragraphs|N",
        callback=_checked_split,
        help="Cut documents into paragraphs, or into passages of N words.",
    ),
    click.option(
        "--input-format",
        type=click.Choice(_INPUT_FORMATS, case_sensitive=False),
        metavar="FORMAT",
        help=f"One of {', '.join(_INPUT_FORMATS)}.  [default: told by name and content]",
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
        help="Of text that is not UTF-8.  [default: a guess, which is named]",
    ),
    click.option("--vocabulary", type=PATH, metavar="FILE", help="The words of a file of counts."),
    click.option("--transpose", is_flag=True, help="The Matrix Market file has a row per word."),
)
word_options = together(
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
    click.option("--stem", is_flag=True, help="Count words with one stem as one term."),
    click.option(
        "--negation/--no-negation",
        default=True,
        help='Read "denies fever" as no_fever (English).  [default: on]',
    ),
    click.option(
        "--keep-boilerplate",
        is_flag=True,
        help="Keep recurring text, duplicates, and messages' headers, quotes and signatures.",
    ),
)
term_options = together(
    word_options,
    click.option(
        "--lemmas/--no-lemmas",
        default=None,
        help="Count the forms of a word, such as throat and throats, as one.  [default: on]",
    ),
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
)
