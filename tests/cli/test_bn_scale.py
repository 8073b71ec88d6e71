"""Deep and wide networks: no recursion, and calls that grow no faster than the network."""

import cProfile
import pstats

import numpy as np
import pytest

from tests.bn.questions import FAIR, network_of
from topictool.bn.formats import network_writer

STICKY = 0.001 + 0.998 * np.eye(2)
PARENT_OF = {"chain": lambda child: child - 1, "naive Bayes": lambda child: 0}
COMMANDS = [
    "query {net} -e {last}=1",
    "query {net} -e {last}=1 --method belief-propagation",
    "query {net} -e {last}=1 --method mean-field",
    "query {net} -e {last}=1 --method gibbs --samples 1000 --threads 1",
    "query {net} -e {last}=1 --method likelihood-weighting --samples 1000 --threads 1",
    "explain {net} -e {last}=1",
    "diagnose {net} v0 -e {last}=1",
    "independent {net} v0 {last}",
    "info {net}",
    "draw {net}",
    "sample {net} -n 100",
]


@pytest.mark.parametrize("shape", PARENT_OF)
@pytest.mark.parametrize("command", COMMANDS)
def test_calls_grow_in_step_with_the_variables(run, workdir, shape, command):
    def calls_per_variable(size):
        arrows = (((PARENT_OF[shape](child), child), STICKY) for child in range(1, size))
        network_writer(workdir / f"{size}.bif")(network_of(((0,), FAIR), *arrows))
        with cProfile.Profile() as profile:
            run("bn " + command.format(net=f"{size}.bif", last=f"v{size - 1}"))
        return pstats.Stats(profile).total_calls / size

    calls_per_variable(2)  # the first run also pays for imports
    assert calls_per_variable(1100) < 1.2 * calls_per_variable(200)
