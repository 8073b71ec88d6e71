"""`hmm train`, `sample` and `unroll`: making a model, and making things from one."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from topictool.cli.options import PATH, format_option, seed_option, threads_option
from topictool.cli.rows import Row, write_rows
from topictool.cli.terminal import printable, progress_bar, say
from topictool.core.errors import InputError, counted

if TYPE_CHECKING:
    from topictool.hmm.model import HiddenMarkovModel
    from topictool.hmm.sequences import Sequences
    from topictool.hmm.training import Run

_RESTARTS = 6
_SYMBOLS_PER_WRITE = 4096


@click.command()
@click.argument("source", metavar="SEQUENCES", type=PATH)
@click.option(
    "--states", "n_states", type=click.IntRange(min=1), metavar="N", help="Hidden states."
)
@click.option(
    "--start-from",
    type=PATH,
    metavar="MODEL",
    help="Instead of --states: improve this model, keeping its names and its zeros.",
)
@click.option("-o", "--output", type=PATH, required=True, help="The model file to write.")
@click.option(
    "--restarts",
    type=click.IntRange(1, 1000),
    metavar="N",
    help=f"Random starts, of which the best is kept.  [default: {_RESTARTS}]",
)
@click.option(
    "--iterations",
    type=click.IntRange(min=1),
    metavar="N",
    help="Run exactly N iterations from each start.  [default: until converged]",
)
@click.option("--curve", is_flag=True, help="Give a row for every iteration, not just the last.")
@seed_option
@threads_option
@format_option
def train(
    source: Path,
    n_states: int | None,
    start_from: Path | None,
    output: Path,
    restarts: int | None,
    iterations: int | None,
    curve: bool,
    seed: int,
    threads: int | None,
    output_format: str,
) -> None:
    """Learn a model from sequences alone (Baum-Welch).

    \b
    Example:
      topictool hmm train corpora/hmm/months.txt --states 2 -o learnt.json
    """
    from topictool.core.files import check_destination
    from topictool.core.machine import Workers
    from topictool.hmm.model_file import read_model, write_model
    from topictool.hmm.sequences import read_sequences
    from topictool.hmm.training import baum_welch, random_models

    check_destination(output, filter(None, [source, start_from]))
    if start_from and not (n_states or restarts):
        starts = [read_model(start_from)]
        sequences, _ = read_sequences(source, starts[0].symbols)
    elif n_states and not start_from:
        sequences, symbols = read_sequences(source)
        starts = random_models(sequences, symbols, n_states, restarts or _RESTARTS, seed)
    else:
        raise click.UsageError("Give --states N, or --start-from MODEL without --restarts.")
    if sequences.longest == 1:
        raise InputError(
            f"{sequences.source} has one symbol on each line, so it shows no transitions; "
            "write a whole sequence on each line, with spaces between its symbols."
        )
    with Workers(threads) as workers, progress_bar("Training", "iterations") as advance:
        runs = baum_welch(
            sequences, starts, workers, iterations, lambda best: advance(1, f"{best:.2f}")
        )
    best = max(runs, key=lambda run: run.log_likelihood)
    write_model(best.model, output)
    columns = ["restart", "iteration", "log_likelihood", "kept"]
    write_rows(columns, _curve_rows(runs, best, every_iteration=curve), output_format)
    say(_summary(output, best.model, sequences))
    if iterations is None and not best.converged:
        say(f"It was still improving; go on with --start-from {output}.")


def _curve_rows(runs: list[Run], best: Run, *, every_iteration: bool) -> Iterator[Row]:
    for restart, run in enumerate(runs, 1):
        points = list(enumerate(run.curve))
        for iteration, log_likelihood in points if every_iteration else points[-1:]:
            yield restart, iteration, log_likelihood, "yes" if run is best else "no"


def _summary(output: Path, model: HiddenMarkovModel, sequences: Sequences) -> str:
    return (
        f"Wrote {output}: {counted(len(model.states), 'state')} and "
        f"{counted(len(model.symbols), 'symbol')}, from {counted(len(sequences), 'sequence')} "
        f"of {counted(sequences.symbols.size, 'step')} in all."
    )


@click.command()
@click.argument("model_path", metavar="MODEL", type=PATH)
@click.option(
    "-n",
    "--count",
    type=click.IntRange(0, 10**15),
    default=10,
    metavar="N",
    help="Sequences.  [default: 10]",
)
@click.option(
    "--length",
    type=click.IntRange(1, 10**15),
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
            (number, position, model.symbols[symbol], model.states[state])
            for number, steps in enumerate(sequences, 1)
            for position, (state, symbol) in enumerate(steps, 1)
        )
        write_rows(["sequence", "position", "symbol", "state"], rows, output_format)
    else:
        names = [printable(name) if sys.stdout.isatty() else name for name in model.symbols]
        for steps in sequences:
            _write_line(names[symbol] for _, symbol in steps)


def _write_line(words: Iterator[str]) -> None:
    sys.stdout.write(next(words))
    while more := list(islice(words, _SYMBOLS_PER_WRITE)):
        sys.stdout.write(" " + " ".join(more))
    sys.stdout.write("\n")


@click.command()
@click.argument("model_path", metavar="MODEL", type=PATH)
@click.option(
    "--steps", type=click.IntRange(1, 100_000), required=True, metavar="N", help="Steps to lay out."
)
@click.option("-o", "--output", type=PATH, required=True, help="The network file to write.")
def unroll(model_path: Path, steps: int, output: Path) -> None:
    """Write a model as a chain-shaped Bayesian network.

    Its variables are state_1, symbol_1, state_2, symbol_2 and so on.

    \b
    Example:
      topictool hmm unroll corpora/hmm/weather.json --steps 2 -o chain.bif
      topictool bn query chain.bif state_1 -e symbol_1=umbrella -e symbol_2=umbrella
    """
    from topictool.core.files import check_destination
    from topictool.hmm.model_file import read_model
    from topictool.hmm.unrolling import unroll
    from topictool.network.formats import write_network

    check_destination(output, [model_path])
    write_network(unroll(read_model(model_path), steps, "hidden_markov_model"), output)
    say(f"Wrote {output}: state_1 to state_{steps} and symbol_1 to symbol_{steps}.")
