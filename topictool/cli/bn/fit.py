"""`topictool bn fit`: a graph's tables, learned from cases."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from topictool.cli.bn.options import check_one_stdin, network_writer
from topictool.cli.options import PATH, number, seed_option, threads_option
from topictool.cli.terminal import progress_bar, say
from topictool.core.errors import counted

if TYPE_CHECKING:
    from topictool.bn.learning.fitting import Fit
    from topictool.core.arrays import Ints


@click.command()
@click.argument("graph_path", metavar="GRAPH", type=PATH)
@click.argument("cases_path", metavar="[CASES]", type=PATH, default="-")
@click.option(
    "-o", "--output", type=PATH, metavar="FILE", help="File to write.  [default: BIF on stdout]"
)
@click.option(
    "--prior",
    type=number(float, 0, 1e12),
    default=1.0,
    metavar="COUNT",
    help="Dirichlet count added to every cell; 0 gives maximum likelihood.  [default: 1]",
)
@seed_option
@threads_option
def fit(
    graph_path: Path,
    cases_path: Path,
    output: Path | None,
    prior: float,
    seed: int,
    threads: int | None,
) -> None:
    """Learn the tables of a graph from cases, by EM where cells are missing.

    GRAPH is a network file, or a text file of arrows such as `Smoking -> Cancer`, whose states are
    then taken from the cases. CASES is a table with a column for each variable; by default, stdin.

    \b
    Example:
      topictool bn sample corpora/networks/asia.bif -n 5000 > cases.tsv
      topictool bn fit corpora/networks/asia.bif cases.tsv -o learned.bif
    """
    from topictool.bn.learning.fitting import fit_tables
    from topictool.bn.learning.training_cases import read_training_cases
    from topictool.bn.sketch import read_graph

    check_one_stdin(graph_path, cases_path)
    write = network_writer(output, [graph_path, cases_path])
    graph, cases = read_training_cases(cases_path, read_graph(graph_path))
    with progress_bar("Fitting", "steps") as advance:
        result = fit_tables(
            graph, cases, prior=prior, seed=seed, threads=threads, on_iteration=advance
        )
    write(result.network)
    _summarise(result, cases)


def _summarise(result: Fit, cases: Ints) -> None:
    from topictool.bn.question import UNOBSERVED

    summary = f"Fitted {counted(cases.shape[1], 'table')} to {counted(len(cases), 'case')}"
    if gaps := int((cases == UNOBSERVED).sum()):
        steps = counted(len(result.objectives) - 1, "step")
        summary += f" with {counted(gaps, 'missing cell')}, in {steps} of EM"
    say(f"{summary}; the log likelihood is {result.log_likelihood:,.2f}.")
    if not result.converged:
        say("EM was still climbing at its limit, so the tables are not yet the most probable.")
