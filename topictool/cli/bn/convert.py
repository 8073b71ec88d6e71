"""`topictool bn convert`."""

from pathlib import Path

import click

from topictool.cli.bn.options import network_argument, network_writer
from topictool.cli.options import PATH
from topictool.cli.terminal import say
from topictool.core.errors import counted, listed


@click.command()
@network_argument
@click.option("-o", "--output", type=PATH, metavar="FILE", help="File to write.  [default: stdout]")
@click.option(
    "--to",
    "format_name",
    type=click.Choice(["bif", "xmlbif", "net", "uai"], case_sensitive=False),
    help="Format to write.  [default: that of the output's extension; bif on stdout]",
)
def convert(network_path: Path, output: Path | None, format_name: str | None) -> None:
    """Write a network as BIF, XMLBIF, Hugin NET or UAI.

    NETWORK may be in any of these formats, or in GeNIe XDSL, MSBN DSC or Netica DNE; "-" is stdin.
    Every number is kept exactly, and whatever cannot be carried over is listed on stderr.

    \b
    Example:
      topictool bn convert corpora/networks/asia.bif -o asia.net
    """
    from topictool.bn.formats import read_network

    write = network_writer(output, [network_path], format_name)
    network = read_network(network_path)
    write(network)
    if output and output != Path("-"):
        say(f"Wrote {counted(len(network.variables), 'variable')} to {output}.")
    if network.passed_over:
        say(f"Not carried over: the file's {listed(network.passed_over)}.")
