from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest

from tests.oracles import joint_table, posterior, random_network
from topictool.bn.graph import (
    ancestors,
    descendants,
    markov_blanket,
    open_path,
    topological_order,
)
from topictool.bn.model import Factor, Network, Variable


def generic_network(seed, directed):
    """Positive tables and two states each, so that only the graph makes things independent."""
    shape, rng = random_network(seed, 6, directed=directed), np.random.default_rng(seed)
    tables = (rng.uniform(0.02, 1, [2] * len(scope)) ** 2 for scope, _ in shape.factors)
    factors = tuple(
        Factor(scope, table / table.sum(-1, keepdims=True) if directed else table)
        for (scope, _), table in zip(shape.factors, tables, strict=True)
    )
    variables = tuple(Variable(variable.name, ("a", "b")) for variable in shape.variables)
    return replace(shape, variables=variables, factors=factors)


def factorises(joint, first, second, given):
    table = posterior(joint, first, second, *given)
    apart = table.sum(0, keepdims=True) * table.sum(1, keepdims=True) / table.sum((0, 1))
    return np.allclose(table, apart, rtol=1e-11, atol=0)


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("seed", range(10))
def test_a_path_is_open_exactly_when_the_joint_does_not_factorise(seed, directed):
    network = generic_network(seed, directed)
    joint = joint_table(network)
    for first, second in combinations(range(6), 2):
        others = sorted(set(range(6)) - {first, second})
        for given in (given for size in range(4) for given in combinations(others, size)):
            path = open_path(network, first, second, given)
            assert bool(path) != factorises(joint, first, second, given)


@pytest.mark.parametrize("seed", range(40))
def test_the_path_shown_is_simple_and_open_at_every_step(seed):
    network, given = random_network(seed, 12), {2, 3, 4}
    for end in range(5, 12):
        path = open_path(network, 0, end, given)
        assert len(set(path)) == len(path)
        assert path[:1] + path[-1:] in ([], [0, end])
        assert all(a in network.parents(b) or b in network.parents(a) for a, b in pairwise(path))
        for before, middle, after in zip(path, path[1:], path[2:], strict=False):
            if {before, after} <= set(network.parents(middle)):
                assert descendants(network, [middle]) & given
            else:
                assert middle not in given


@pytest.mark.parametrize("directed", [True, False])
def test_the_blanket_is_all_that_matters_when_the_rest_is_known(directed):
    network = generic_network(3, directed)
    joint, everything = joint_table(network), set(range(6))
    for variable in everything:
        assert markov_blanket(network, variable) == {
            other
            for other in everything - {variable}
            if not factorises(joint, variable, other, everything - {variable, other})
        }


def test_a_chain_of_twenty_thousand_needs_no_recursion():
    count, table = 20_000, np.full((2, 2), 0.5)
    factors = [Factor((index + 1, index), table) for index in range(count - 1)]
    variables = tuple(Variable(str(index), ("a", "b")) for index in range(count))
    chain = Network("chain", variables, (*factors, Factor((count - 1,), table[0])))
    assert topological_order(chain) == list(reversed(range(count)))
    assert len(ancestors(chain, [0])) == count
    assert open_path(chain, 0, count - 1) == list(range(count))
    assert not open_path(chain, 0, count - 1, [7])
