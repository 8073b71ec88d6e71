"""`topictool bn sample`: cases drawn from a network."""

import sys
from pathlib import Path
from typing import Any

import click

from topictool.cli.bn.options import evidence_options, load_with_evidence, network_argument
from topictool.cli.options import (
    count_option,
    format_option,
    seed_option,
)
from topictool.cli.rows import SEPARATORS, RowWriter, delimited_field
from topictool.cli.terminal import progress_bar

_CELLS_PER_BATCH = 2**17
_FEWEST_IN_BATCH = 128  # each variable costs a batch several calls, however few its cases


@click.command()
@network_argument
@count_option("-n", "--count", default=10, help="Cases to draw.  [default: 10]")
@evidence_options
@seed_option
@format_option
def sample(network_path: Path, count: int, seed: int, output_format: str, **given: Any) -> None:
    """Draw independent cases: a row each, with a column for each variable.

    With evidence, the cases are drawn from those that agree with it.

    \b
    Example:
      topictool bn sample corpora/networks/student.bif -n 20 --format csv
      topictool bn sample corpora/networks/asia.bif -e xray=yes -e smoke=no
    """
    import numpy as np

    from topictool.bn.approximate.posterior_cases import case_sampler

    network, evidence = load_with_evidence(network_path, **given)
    draw = case_sampler(network, evidence)
    rng = np.random.default_rng(seed)
    batch_size = max(_FEWEST_IN_BATCH, 1 + _CELLS_PER_BATCH // len(network.variables))
    separator = SEPARATORS.get(output_format)
    names = [state for variable in network.variables for state in variable.states]
    if separator:  # word each state once, not in each of millions of cells
        names = [delimited_field(name, output_format) for name in names]
    cells = np.array(names, dtype=object)
    first_cells = np.cumsum(network.state_counts) - network.state_counts
    writer = RowWriter([variable.name for variable in network.variables], output_format)
    with progress_bar("Sampling", "cases", count) as advance:
        for start in range(0, count, batch_size):
            # Whole batches are drawn, so that a longer run starts with the cases of a shorter one.
            rows = cells[draw(batch_size, rng)[: count - start] + first_cells].tolist()
            if separator:
                writer.write([])  # the header, once
                sys.stdout.write("".join(f"{separator.join(row)}\n" for row in rows))
            else:
                writer.write(rows)
            advance(len(rows))
    sys.stdout.flush()
