import numpy as np
import pytest

from tests.oracles import joint_table, random_network
from topictool.core.errors import InputError
from topictool.network.sampling import sample_cases


@pytest.mark.parametrize("seed", range(10))
def test_cases_come_as_often_as_the_joint_says_and_never_when_impossible(seed):
    network, count = random_network(seed, 5), 50_000
    cases = sample_cases(network, count, np.random.default_rng(seed))
    seen, expected = np.zeros(network.state_counts), count * joint_table(network)
    np.add.at(seen, tuple(cases.T), 1)
    assert not seen[expected == 0].any()
    assert (np.abs(seen - expected) < 5 * np.sqrt(expected + 1)).all()


def test_an_undirected_network_is_refused():
    with pytest.raises(InputError, match="directed"):
        sample_cases(random_network(0, directed=False), 1, np.random.default_rng(0))
