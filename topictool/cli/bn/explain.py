"""`topictool bn explain`: the most probable explanation."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from topictool.cli.bn.options import evidence_options, load_with_evidence, network_argument
from topictool.cli.bn.probability import in_digits
from topictool.cli.options import format_option
from topictool.cli.rows import write_rows
from topictool.cli.terminal import say


@click.command()
@network_argument
@evidence_options
@format_option
def explain(network_path: Path, output_format: str, **given: Any) -> None:
    """Find the most probable states of all variables together.

    They need not be the states that are most probable one by one, which `bn query` shows.

    \b
    Example:
      topictool bn explain corpora/networks/asia.bif -e xray=yes -e dysp=yes
    """
    from topictool.bn.exact import junction_tree
    from topictool.bn.exact.plan import TooLargeError

    network, evidence = load_with_evidence(network_path, **given)
    states, log_weight = junction_tree.explain(network, evidence)
    rows = (
        (name, choices[states[variable]], "given" if variable in evidence.findings else "inferred")
        for variable, (name, choices, _) in enumerate(network.variables)
    )
    write_rows(["variable", "state", "source"], rows, output_format)
    conditional = in_digits(log_weight - junction_tree.log_mass(network, evidence))
    summary = f"This explanation has probability {conditional} given the evidence"
    with suppress(TooLargeError):  # an undirected network may be too wide without its evidence
        joint = in_digits(log_weight - junction_tree.log_normaliser(network))
        summary += f", and {joint} jointly with it"
    say(f"{summary}.")
