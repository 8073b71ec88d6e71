"""`topictool bn`: the commands for Bayesian networks."""

import click

from topictool.cli.bn.convert import convert
from topictool.cli.bn.diagnose import diagnose
from topictool.cli.bn.draw import draw
from topictool.cli.bn.explain import explain
from topictool.cli.bn.fit import fit
from topictool.cli.bn.independent import independent
from topictool.cli.bn.info import info
from topictool.cli.bn.probability import probability
from topictool.cli.bn.query import query
from topictool.cli.bn.sample import sample
from topictool.cli.bn.troubleshoot import troubleshoot
from topictool.cli.terminal import Group

_QUESTIONS = [query, probability, explain, independent, diagnose, troubleshoot]


@click.group(cls=Group, commands=[*_QUESTIONS, info, draw, sample, fit, convert])
def bn() -> None:
    """Query, draw and convert Bayesian networks.

    \b
    Example:
      topictool bn query corpora/networks/student.bif Intelligence -e Grade=g3
    """
