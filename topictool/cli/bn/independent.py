"""`topictool bn independent`: conditional independence, read from the graph."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import click

from topictool.cli.bn.options import network_argument, variables_named
from topictool.core.errors import InputError, located
from topictool.core.escaping import printable
from topictool.core.streams import display_name

if TYPE_CHECKING:
    from topictool.bn.model import Network


@click.command()
@network_argument
@click.argument("first", metavar="X")
@click.argument("second", metavar="Y")
@click.option("--given", multiple=True, metavar="Z", help="A known variable. Repeat for more.")
def independent(network_path: Path, first: str, second: str, given: tuple[str, ...]) -> None:
    """Say whether the graph makes X and Y independent.

    Prints `independent` if the given variables d-separate them. Otherwise prints `dependent`, and
    a shortest path that is left open.

    \b
    Example:
      topictool bn independent corpora/networks/student.bif Difficulty Intelligence --given Letter
    """
    from topictool.bn.formats import read_network
    from topictool.bn.graph import open_path
    from topictool.bn.names import find_variable

    network = read_network(network_path)
    with located(display_name(network_path)):
        start, end = find_variable(network, first), find_variable(network, second)
    known = variables_named(network, network_path, given)
    if start == end:
        raise InputError(f"X and Y are both {first}; name two different variables.")
    if start in known or end in known:
        name = first if start in known else second
        raise InputError(f"{name} is both asked about and given; leave it out of --given.")
    path = open_path(network, start, end, known)
    click.echo("dependent" if path else "independent")
    if path:
        for line in _explanation(network, path, known):
            click.echo(printable(line))


def _explanation(network: Network, path: Sequence[int], given: Sequence[int]) -> Iterator[str]:
    from topictool.bn.graph import nearest_below

    names = [variable.name for variable in network.variables]
    arrows = [
        "--" if not network.directed else "->" if here in network.parents(there) else "<-"
        for here, there in pairwise(path)
    ]
    steps = (f"{arrow} {names[there]}" for arrow, there in zip(arrows, path[1:], strict=True))
    yield f"Open path: {names[path[0]]} {' '.join(steps)}"
    nearest_given = nearest_below(network, given) if network.directed else {}
    for variable, around in zip(path[1:-1], pairwise(arrows), strict=True):
        if around != ("->", "<-"):
            continue
        below = nearest_given[variable]
        reason = "it is given" if below == variable else f"it leads to the given {names[below]}"
        yield f"The common effect {names[variable]} does not block it, because {reason}."
