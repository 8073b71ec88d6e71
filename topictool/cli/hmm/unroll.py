"""`hmm unroll`: a model as a Bayesian network."""

from pathlib import Path

import click

from topictool.cli.options import PATH, count_option, number, output_file_option
from topictool.cli.terminal import say


@click.command()
@click.argument("model_path", metavar="MODEL", type=PATH)
@count_option("--steps", type=number(int, 1, 100_000), required=True, help="Steps to lay out.")
@output_file_option(help="The network file to write.")
def unroll(model_path: Path, steps: int, output: Path) -> None:
    """Write a model as a chain-shaped Bayesian network.

    Its variables are state_1, symbol_1, state_2, symbol_2 and so on.

    \b
    Example:
      topictool hmm unroll corpora/hmm/weather.json --steps 2 -o chain.bif
      topictool bn query chain.bif state_1 -e symbol_1=umbrella -e symbol_2=umbrella
    """
    from topictool.bn.formats import network_writer
    from topictool.hmm.model_file import read_model
    from topictool.hmm.unrolling import unroll

    write = network_writer(output, inputs=[model_path])
    write(unroll(read_model(model_path), steps))
    say(f"Wrote {output}: state_1 to state_{steps} and symbol_1 to symbol_{steps}.")
