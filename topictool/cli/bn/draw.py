"""`topictool bn draw`: a picture of a network or of its junction tree."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from topictool.cli.bn.options import evidence_options, load_with_evidence, network_argument
from topictool.cli.options import PATH
from topictool.cli.terminal import say
from topictool.core.errors import InputError, listed

if TYPE_CHECKING:
    from topictool.bn.model import Network
    from topictool.bn.question import Evidence
    from topictool.core.arrays import Floats

_FORMATS = {".dot": "dot", ".gv": "dot", ".svg": "svg", ".png": "png", ".pdf": "pdf"}


@click.command()
@network_argument
@click.option("-o", "--output", type=PATH, metavar="FILE", help="Write here.  [default: stdout]")
@click.option(
    "--format",
    "picture_format",
    type=click.Choice(list(dict.fromkeys(_FORMATS.values()))),
    help="All but dot need Graphviz.  [default: FILE's extension, or dot]",
)
@evidence_options
@click.option("--no-bars", is_flag=True, help="Draw the graph alone, without probabilities.")
@click.option("--junction-tree", is_flag=True, help="Draw the cliques of exact inference.")
def draw(
    network_path: Path,
    output: Path | None,
    picture_format: str | None,
    no_bars: bool,
    junction_tree: bool,
    **given: Any,
) -> None:
    """Draw a network, with a bar for each posterior and the evidence shaded.

    \b
    Example:
      topictool bn draw corpora/networks/student.bif -e Grade=g3 -o student.dot
    """
    from topictool.bn.drawing import PICTURES, junction_tree_dot, network_dot, render
    from topictool.bn.names import find_finding
    from topictool.core.outputs import Output

    output = None if str(output) == "-" else output
    picture_format = picture_format or (_format_for(output) if output else "dot")
    read = [path for path in (network_path, given["evidence_file"]) if path]
    file = Output(output, PICTURES[picture_format], read) if output else None
    network, evidence = load_with_evidence(network_path, **given)
    if junction_tree:
        from topictool.bn.exact.plan import Plan

        plan = Plan(network, evidence)
        dot = junction_tree_dot(network, *plan.junction_tree, plan.sizes)
    else:
        marginals = None if no_bars else _marginals(network, evidence)
        intervened = [find_finding(network, text)[0] for text in given["interventions"]]
        dot = network_dot(network, marginals, set(evidence.variables), intervened)
    picture = dot.encode() if picture_format == "dot" else render(dot, picture_format)
    if file:
        file.write(picture)
    else:
        sys.stdout.buffer.write(picture)


def _format_for(output: Path) -> str:
    if output.suffix.lower() not in _FORMATS:
        raise InputError(
            f"Cannot tell which format to write {output} in; end its name with one of "
            f"{listed(_FORMATS)}."
        )
    return _FORMATS[output.suffix.lower()]


def _marginals(network: Network, evidence: Evidence) -> tuple[Floats, ...] | None:
    from topictool.bn.exact.junction_tree import answer
    from topictool.bn.exact.plan import TooLargeError
    from topictool.bn.question import Question

    try:
        return answer(Question(network, evidence, tuple(range(len(network.variables))))).tables
    except TooLargeError:
        say("Drawn without bars, as exact inference would not fit in memory.")
        return None
