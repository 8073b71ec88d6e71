"""`topictool bn sample`: cases drawn from a network."""

from pathlib import Path

import click

from topictool.cli.bn.options import load_with_evidence, network_argument
from topictool.cli.options import format_option, seed_option
from topictool.cli.rows import RowWriter
from topictool.cli.terminal import progress_bar

_CELLS_PER_BATCH = 2**17


@click.command()
@network_argument
@click.option(
    "-n",
    "--count",
    type=click.IntRange(min=1),
    default=10,
    metavar="N",
    help="Cases to draw.  [default: 10]",
)
@click.option(
    "--do",
    "interventions",
    multiple=True,
    metavar="VARIABLE=STATE",
    help="Set a variable from outside, as an experiment would.",
)
@seed_option
@format_option
def sample(
    network_path: Path, count: int, interventions: tuple[str, ...], seed: int, output_format: str
) -> None:
    """Draw independent cases: a row each, with a column for each variable.

    \b
    Example:
      topictool bn sample corpora/networks/student.bif -n 20 --format csv
    """
    import numpy as np

    from topictool.network.sampling import sample_cases

    network, _ = load_with_evidence(network_path, interventions=interventions)
    rng, batch_size = np.random.default_rng(seed), 1 + _CELLS_PER_BATCH // len(network.variables)
    state_names = np.array([s for each in network.variables for s in each.states], dtype=object)
    first_states = np.cumsum(network.state_counts) - network.state_counts
    writer = RowWriter([variable.name for variable in network.variables], output_format)
    with progress_bar("Sampling", "cases", count) as advance:
        for start in range(0, count, batch_size):
            # Whole batches are drawn, so that a longer run starts with the cases of a shorter one.
            cases = sample_cases(network, batch_size, rng)[: count - start]
            writer.write(state_names[cases + first_states].tolist())
            advance(len(cases))
