"""`topictool bn`: the commands for Bayesian networks."""

import click


@click.group()
def bn() -> None:
    """Query, draw and convert Bayesian networks.

    \b
    Example:
      topictool bn query corpora/networks/student.bif Intelligence -e Grade=g3
    """
