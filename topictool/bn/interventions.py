"""Setting a variable from outside, as opposed to observing it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from topictool.bn.model import Factor, Network
from topictool.core.errors import InputError


def intervene(network: Network, settings: Mapping[int, int]) -> Network:
    """Pearl's do(): cut each variable from its parents and fix its state."""
    if not settings:
        return network
    if not network.directed:
        raise InputError("An undirected network has no causes to cut; use -e in place of --do.")
    factors = list(network.factors)
    for variable, state in settings.items():
        table = np.zeros(len(network.variables[variable].states))
        table[state] = 1
        factors[variable] = Factor((variable,), table)
    return replace(network, factors=tuple(factors))
