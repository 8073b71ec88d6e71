"""Options that commands of every family share."""

import math
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from glob import glob
from itertools import chain
from pathlib import Path
from typing import Any

import click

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


inputs_argument = partial(click.argument, "inputs", nargs=-1, type=PATH, callback=_expanded)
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
model_option = model_path_option(
    "-m", "--model", "model_path", help="The model to use." + MODEL_DEFAULT
)
cluster_option = click.option(
    "--cluster",
    metavar="ADDRESS",
    help="Spread the work over a trusted Dask cluster, given its scheduler, as tcp://HOST:8786."
    " The documents then leave this machine.",
)
