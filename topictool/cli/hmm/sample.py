"""`hmm sample`: sequences drawn from a model."""

import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import click

from topictool.cli.options import (
    PATH,
    count_option,
    format_option,
    number,
    seed_option,
)
from topictool.cli.rows import write_rows
from topictool.core.escaping import printable

_SYMBOLS_PER_WRITE = 4096


@click.command()
@click.argument("model_path", metavar="MODEL", type=PATH)
@count_option(
    "-n", "--count", type=number(int, 0, 10**15), default=10, help="Sequences.  [default: 10]"
)
@click.option(
    "--length",
    type=number(int, 1, 10**15),
    default=20,
    metavar="L",
    help="Steps in each.  [default: 20]",
)
@click.option("--with-states", is_flag=True, help="Give a row for each step, with its true state.")
@seed_option
@format_option
def sample(
    model_path: Path, count: int, length: int, with_states: bool, seed: int, output_format: str
) -> None:
    """Draw sequences from a model.

    They come one to a line, as the other commands read them. --format is for --with-states.

    \b
    Example:
      topictool hmm sample corpora/hmm/weather.json -n 3 --length 7
    """
    from topictool.hmm.model_file import read_model
    from topictool.hmm.sampling import sample

    model = read_model(model_path)
    sequences = sample(model, count, length, seed)
    if with_states:
        rows = (
            (sequence, position, model.symbols[symbol], model.states[state])
            for sequence, steps in enumerate(sequences, 1)
            for position, (state, symbol) in enumerate(steps, 1)
        )
        write_rows(["sequence", "position", "symbol", "state"], rows, output_format)
    else:
        names = list(map(printable, model.symbols))
        for steps in sequences:
            _write_line(names[symbol] for _, symbol in steps)


def _write_line(words: Iterator[str]) -> None:
    sys.stdout.write(next(words))
    while more := list(islice(words, _SYMBOLS_PER_WRITE)):
        sys.stdout.write(" " + " ".join(more))
    sys.stdout.write("\n")
