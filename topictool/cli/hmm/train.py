"""`hmm train`: learning a model from sequences."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from topictool.cli.options import (
    PATH,
    count_option,
    format_option,
    number,
    output_file_option,
    seed_option,
    threads_option,
)
from topictool.cli.rows import Row, write_rows
from topictool.cli.terminal import progress_bar, say
from topictool.core.errors import counted

if TYPE_CHECKING:
    from topictool.hmm.training import Run

_RESTARTS = 6


@click.command()
@click.argument("source", metavar="SEQUENCES", type=PATH)
@count_option("--states", "n_states", help="Hidden states.")
@click.option(
    "--start-from",
    type=PATH,
    metavar="MODEL",
    help="Instead of --states: improve this model, keeping its names and its zeros.",
)
@output_file_option(help="The model file to write.")
@count_option(
    "--restarts",
    type=number(int, 1, 1000),
    help=f"Random starts, of which the best is kept.  [default: {_RESTARTS}]",
)
@count_option(
    "--iterations", help="Run exactly N iterations from each start.  [default: until converged]"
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
    from topictool.core.machine import Workers
    from topictool.core.outputs import Output
    from topictool.hmm.model_file import HMM, read_model, write_model
    from topictool.hmm.sequences import read_sequences
    from topictool.hmm.training import baum_welch, check_learnable, random_models

    file = Output(output, HMM, [path for path in (source, start_from) if path])
    if start_from and not (n_states or restarts):
        starts = [read_model(start_from)]
        sequences, _ = read_sequences(source, starts[0].symbols)
    elif n_states and not start_from:
        sequences, symbols = read_sequences(source)
        starts = random_models(sequences, symbols, n_states, restarts or _RESTARTS, seed)
    else:
        raise click.UsageError("Give --states N, or --start-from MODEL without --restarts.")
    check_learnable(sequences, starts[0].symbols)
    with Workers(threads) as workers, progress_bar("Training", "iterations") as advance:
        runs = baum_welch(
            sequences, starts, workers, iterations, lambda best: advance(1, f"{best:.2f}")
        )
    best = max(runs, key=lambda run: run.log_likelihood)
    write_model(best.model, file)
    columns = ["restart", "iteration", "log_likelihood", "kept"]
    write_rows(columns, _curve_rows(runs, best, every_iteration=curve), output_format)
    say(
        f"Wrote {output}: {counted(len(best.model.states), 'state')} and "
        f"{counted(len(best.model.symbols), 'symbol')}, from {counted(len(sequences), 'sequence')} "
        f"of {counted(sequences.symbols.size, 'step')} in all."
    )
    if iterations is None and not best.converged:
        say(f"It was still improving; go on with --start-from {output}.")


def _curve_rows(runs: list[Run], best: Run, *, every_iteration: bool) -> Iterator[Row]:
    for restart, run in enumerate(runs, 1):
        points = list(enumerate(run.curve))
        for iteration, log_likelihood in points if every_iteration else points[-1:]:
            yield restart, iteration, log_likelihood, "yes" if run is best else "no"
