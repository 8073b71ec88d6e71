import numpy as np
import pytest

from tests.oracles import joint_table, random_network
from topictool.bn.approximate.sampling import Conditional
from topictool.bn.graph import topological_order


@pytest.mark.parametrize("seed", range(10))
def test_cases_come_as_often_as_the_joint_says_and_never_when_impossible(seed):
    network, count = random_network(seed, 5), 50_000
    states, rng = np.empty((5, count), np.int32), np.random.default_rng(seed)
    for variable in topological_order(network):
        Conditional(network.factors[variable]).draw(states, rng)
    seen, expected = np.zeros(network.state_counts), count * joint_table(network)
    np.add.at(seen, tuple(states), 1)
    assert not seen[expected == 0].any()
    assert (np.abs(seen - expected) < 5 * np.sqrt(expected + 1)).all()
