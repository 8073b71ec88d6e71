"""`topictool bn troubleshoot`: the cheapest order of checks and repairs."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from topictool.cli.bn.options import (
    evidence_options,
    load_with_evidence,
    network_argument,
    variables_named,
)
from topictool.cli.options import PATH, format_option
from topictool.cli.rows import Row, write_rows
from topictool.cli.terminal import say
from topictool.core.errors import located
from topictool.core.streams import display_name

if TYPE_CHECKING:
    from topictool.bn.decisions.troubleshooting import Advice
    from topictool.bn.model import Network

_COLUMNS = ["step", "action", "variable", "fault", "solved", "expected_cost"]


@click.command()
@network_argument
@click.argument("problem", metavar="PROBLEM=STATE")
@click.option(
    "--costs",
    "costs_path",
    type=PATH,
    required=True,
    metavar="FILE",
    help="A table with the columns variable, normal, check and repair.",
)
@evidence_options
@click.option(
    "--repaired", multiple=True, metavar="PART", help="A repair after which the problem remains."
)
@click.option(
    "--after", multiple=True, metavar="VARIABLE=STATE", help="A finding made since the repairs."
)
@format_option
def troubleshoot(
    network_path: Path,
    problem: str,
    costs_path: Path,
    repaired: tuple[str, ...],
    after: tuple[str, ...],
    output_format: str,
    **given: Any,
) -> None:
    """Order the checks and repairs so as to end a problem cheaply.

    Take the first step, add its result with -e, --repaired or --after, and run the command again.

    In the costs, `normal` is the state that a repair restores. A part with no check cost can only
    be replaced, and a variable with no repair cost can only be observed. A row for PROBLEM itself
    gives the cost of trying the device after a repair, and of handing it to a service.

    \b
    Example:
      topictool bn troubleshoot corpora/networks/car-start.bif Starts=no\
    --costs corpora/networks/car-costs.csv
    """
    from topictool.bn.decisions import troubleshooting
    from topictool.bn.decisions.costs import read_costs
    from topictool.bn.decisions.situation import Situation
    from topictool.bn.findings import merge_findings
    from topictool.bn.names import find_finding

    if after and not repaired:
        raise click.UsageError("--after needs --repaired; until then, give findings with -e.")
    network, evidence = load_with_evidence(network_path, costs_path, **given)
    with located(display_name(network_path)):
        unwanted = find_finding(network, problem)
        later = merge_findings(network, (find_finding(network, text) for text in after))
    parts = variables_named(network, network_path, repaired)
    costs = read_costs(costs_path, network, unwanted[0])
    situation = Situation(network, unwanted, costs, evidence, parts, later)
    advice = troubleshooting.troubleshoot(situation)
    rows = ([number, *row] for number, row in enumerate(_actions(network, advice), 1))
    write_rows(_COLUMNS, rows, output_format, bars=["solved"])
    _summarise(network, advice, "--after" if repaired else "-e")


def _actions(network: Network, advice: Advice) -> Iterator[Row]:
    if (first := advice.best_observation) is not None:
        yield "observe", network.variables[first].name, None, 0.0, advice.observations[first]
    for action, variable, *figures in advice.steps:
        yield action, network.variables[variable].name, *figures


def _summarise(network: Network, advice: Advice, finding_option: str) -> None:
    if not advice.steps:
        say("No repair in the costs can end the problem; its cause is something else.")
        return
    if (first := advice.best_observation) is None:
        say(f"Expected cost: {advice.expected_cost:,.2f}.")
    else:
        name = network.variables[first].name
        say(
            f"Expected cost: {advice.observations[first]:,.2f} if you observe {name} and run "
            f"again with {finding_option} {name}=STATE; {advice.expected_cost:,.2f} by the other "
            "steps alone."
        )
    if (unsolved := 1 - advice.steps[-1].solved) > 0:
        say(f"With probability {unsolved:.3g} the problem outlasts all these steps.")
