"""`topictool bn`: the commands for Bayesian networks."""

import click

from topictool.cli.bn.convert import convert


@click.group()
def bn() -> None:
    """Query, draw and convert Bayesian networks.

    \b
    Example:
      topictool bn query corpora/networks/student.bif Intelligence -e Grade=g3
    """


bn.add_command(convert)
