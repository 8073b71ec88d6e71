"""The network argument and the evidence options that `bn` commands share.

A command takes `@network_argument` and `@evidence_options`, collects the evidence options in
`**given`, and calls `load_with_evidence(network_path, **given)`.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from topictool.cli.options import PATH
from topictool.cli.terminal import say
from topictool.core.errors import InputError, counted, listed, located
from topictool.core.streams import display_name

if TYPE_CHECKING:
    from topictool.bn.model import Network
    from topictool.bn.question import Evidence


network_argument = click.argument("network_path", metavar="NETWORK", type=PATH)

_EVIDENCE_OPTIONS = [
    click.option(
        "-e",
        "--evidence",
        "findings",
        multiple=True,
        metavar="VARIABLE=STATE",
        help="A finding. Repeat for more.",
    ),
    click.option(
        "--evidence-file",
        type=PATH,
        metavar="FILE",
        help="Findings: a VARIABLE=STATE on each line, one case as CSV or JSON, or UAI .evid.",
    ),
    click.option(
        "--likelihood",
        "likelihoods",
        multiple=True,
        metavar="VARIABLE=W,W,...",
        help="Soft evidence: how likely your report is under each state, in order.",
    ),
    click.option(
        "--do",
        "interventions",
        multiple=True,
        metavar="VARIABLE=STATE",
        help="Set a variable from outside, which tells nothing about its causes.",
    ),
    click.option("--saved-findings", is_flag=True, help="Apply the findings saved in NETWORK."),
]


def evidence_options[Command: Callable[..., None]](command: Command) -> Command:
    for option in reversed(_EVIDENCE_OPTIONS):
        command = option(command)
    return command


def load_with_evidence(
    network_path: Path,
    *other_inputs: Path | None,
    findings: Sequence[str],
    evidence_file: Path | None,
    likelihoods: Sequence[str],
    interventions: Sequence[str],
    saved_findings: bool,
) -> tuple[Network, Evidence]:
    """The network, with any interventions made, and the evidence about it.

    The command's `other_inputs` are only checked not to compete for stdin.
    """
    from topictool.bn.findings import merge_findings, parse_likelihoods, read_findings
    from topictool.bn.formats import read_network
    from topictool.bn.interventions import intervene
    from topictool.bn.names import find_finding
    from topictool.bn.question import Evidence

    check_one_stdin(network_path, evidence_file, *other_inputs)
    network = read_network(network_path)
    with located(display_name(network_path)):
        stated = [find_finding(network, text) for text in findings]
        settings = merge_findings(network, (find_finding(network, text) for text in interventions))
        weights = parse_likelihoods(network, likelihoods)
    if evidence_file:
        filed = read_findings(evidence_file, network)
        if not filed:
            say(f"{display_name(evidence_file)} holds no finding.")
        stated += filed
    merge_findings(network, [*stated, *settings.items()])
    saved = _saved_findings(network, saved_findings)
    observed = {v: state for v, state in saved.items() if v not in settings} | dict(stated)
    return intervene(network, settings), Evidence(observed, weights)


def variables_named(network: Network, network_path: Path, names: Iterable[str]) -> list[int]:
    """Each variable once, in the order named. A name may be several, with commas between."""
    from topictool.bn.names import find_variable, is_variable

    variables = []
    for name in names:
        if "=" in name and not is_variable(network, name):
            raise InputError(f"'{name}' is not a variable; if it is a finding, put -e before it.")
        parts = [name] if is_variable(network, name) else name.strip(", ").split(",")
        with located(display_name(network_path)):
            variables += [find_variable(network, part.strip() or name) for part in parts]
    return list(dict.fromkeys(variables))


def network_writer(
    output: Path | None, inputs: Sequence[Path], format_name: str | None = None
) -> Callable[[Network], None]:
    """Refuse a bad destination before any work is done. With none, or -, write to stdout."""
    from topictool.bn import formats

    if output is None or output == Path("-"):
        chosen = format_name or "bif"
        return lambda network: click.echo(formats.network_text(network, chosen).encode(), nl=False)
    return formats.network_writer(output, format_name, inputs)


def check_one_stdin(*sources: Path | None) -> None:
    if sum(str(source) == "-" for source in sources) > 1:
        raise InputError("Only one input can come from stdin; name a file for the others.")


def _saved_findings(network: Network, wanted: bool) -> dict[int, int]:
    saved = network.saved_findings
    names = listed(network.finding_name(*finding) for finding in saved.items())
    summary = f"The file holds {counted(len(saved), 'saved finding')}"
    if saved and not wanted:
        say(f"{summary}, not applied ({names}); to apply them add --saved-findings.")
    elif wanted:
        say(f"{summary}: {names}." if saved else f"{summary}.")
    return dict(saved) if wanted else {}
