from itertools import combinations

import numpy as np
import pytest

from tests.bn.questions import COPY, about_all, grid, network_of, possible_questions
from tests.oracles import joint_table, posterior, random_findings
from topictool.bn.approximate import variational
from topictool.bn.model import SamplerOptions


def random_polytree(seed, size=9):
    """Each variable takes its parents from different trees, which it joins into one."""
    rng = np.random.default_rng(seed)
    counts, trees, factors = rng.integers(2, 4, size), [], []
    for variable in range(size):
        joined = [trees.pop() for _ in range(min(len(trees), rng.choice([0, 0, 1, 3])))]
        scope = (*(int(rng.choice(tree)) for tree in joined), variable)
        table = rng.random(counts[list(scope)])
        table[(table < 0.3) & (table < table.max(-1, keepdims=True))] = 0
        factors.append((scope, table / table.sum(-1, keepdims=True)))
        trees.append([variable, *(member for tree in joined for member in tree)])
    network = network_of(*factors)
    findings = random_findings(network, seed)
    return about_all(network, findings), joint_table(network, findings)


def assert_close(question, joint, tolerance):
    marginals = variational.belief_propagation(question, SamplerOptions())
    for target, table in zip(question.targets, marginals.tables, strict=True):
        np.testing.assert_allclose(table, posterior(joint, target), atol=tolerance, rtol=0)
    assert marginals.method == "belief-propagation"


@pytest.fixture(params=[1e-12, 1e-5], ids=["in two passes", "in damped rounds"])
def tolerance(request, monkeypatch):
    if request.param > 1e-12:
        monkeypatch.setattr(variational, "_has_loop", lambda factors: bool(factors))
    return request.param


@pytest.mark.parametrize("directed", [True, False])
def test_trees_are_exact(directed, tolerance):
    for question, joint in possible_questions(30, most_parents=1, directed=directed):
        assert_close(question, joint, tolerance)


def test_polytrees_are_exact(tolerance):
    for question, joint in map(random_polytree, range(40)):
        if joint.any():
            assert_close(question, joint, tolerance)


def test_news_crosses_a_chain_longer_than_the_limit_on_loopy_rounds():
    length = variational.MOST_ROUNDS + 100
    network = network_of(((0,), [0.3, 0.7]), *(((v, v + 1), COPY) for v in range(length)))
    marginals = variational.belief_propagation(
        about_all(network, {}, {length: np.array([7, 3])}), SamplerOptions()
    )
    np.testing.assert_allclose(marginals.tables, 0.5)


def test_weak_loops_converge_near_the_truth(reported):
    network = grid(4, seed=0, strength=0.4)
    assert_close(about_all(network), joint_table(network), 0.005)
    assert reported(r"converged in (\d+) rounds") > 1


def test_a_frustrated_network_is_reported_as_not_converged():
    unlike = [(pair, [[1, 50], [50, 1]]) for pair in combinations(range(8), 2)]
    network = network_of(((0,), [1, 2]), *unlike, directed=False)
    marginals = variational.belief_propagation(about_all(network), SamplerOptions())
    assert marginals.method == "belief-propagation (not converged)"
