import math
from itertools import combinations

import numpy as np
import pytest

from tests.oracles import joint_table, posterior, random_findings, random_network
from topictool.bn.exact import contraction, junction_tree
from topictool.bn.exact.junction_tree import answer_findings, plan_cases, smallest_clash
from topictool.bn.exact.plan import Plan
from topictool.bn.model import UNOBSERVED, Evidence, ImpossibleError, Query


def problems(n_problems, directed):
    """Random networks with random hard and soft evidence, and the joint table by enumeration."""
    for seed in range(n_problems):
        rng = np.random.default_rng(seed)
        network = random_network(seed, 2 + seed % 9, zeros=seed % 4 / 5, directed=directed)
        counts = enumerate(network.state_counts)
        likelihoods = {v: rng.integers(0, 9, n) / 2 for v, n in counts if rng.random() < 0.15}
        evidence = Evidence(random_findings(network, seed), likelihoods)
        yield network, evidence, joint_table(network, evidence.findings, likelihoods)


def possible_problems(n_problems, directed):
    return (problem for problem in problems(n_problems, directed) if problem[2].any())


@pytest.fixture(autouse=True, params=["as eliminated", "regrouped"])
def pairing(request, monkeypatch):
    """Networks small enough to enumerate are otherwise too cheap to be regrouped."""
    if request.param == "regrouped":
        monkeypatch.setattr(contraction, "_WORTH_TRYING", 0)


both_kinds = pytest.mark.parametrize("directed", [True, False])


@both_kinds
def test_marginals_and_the_probability_of_evidence_match_enumeration(directed):
    for number, (network, evidence, joint) in enumerate(possible_problems(300, directed)):
        targets = tuple(range(joint.ndim))[:: 1 + number % 3]
        found = junction_tree.answer(Query(network, evidence, targets))
        assert junction_tree.log_mass(network, evidence) == pytest.approx(math.log(joint.sum()))
        for target, table in zip(targets, found.tables, strict=True):
            np.testing.assert_allclose(table, posterior(joint, target), rtol=1e-10)


@both_kinds
def test_a_joint_matches_enumeration_in_the_order_asked(directed):
    rng = np.random.default_rng(0)
    for network, evidence, joint in possible_problems(200, directed):
        targets = tuple(rng.permutation(joint.ndim)[: rng.integers(1, 5)].tolist())
        (table,) = junction_tree.answer(Query(network, evidence, targets, joint=True)).tables
        np.testing.assert_allclose(table, posterior(joint, *targets), rtol=1e-10)


@both_kinds
def test_the_explanation_is_the_largest_entry_of_the_joint(directed):
    for network, evidence, joint in possible_problems(200, directed):
        states, log_weight = junction_tree.explain(network, evidence)
        assert joint[tuple(states)] == pytest.approx(joint.max(), rel=1e-10)
        assert log_weight == pytest.approx(math.log(joint.max()))


@both_kinds
def test_impossible_evidence_is_refused_and_its_clash_has_nothing_to_spare(directed):
    impossible = [problem for problem in problems(200, directed) if not problem[2].any()]
    assert len(impossible) > 20
    for network, evidence, _ in impossible:
        with pytest.raises(ImpossibleError):
            junction_tree.answer(Query(network, evidence, (0,)))
        with pytest.raises(ImpossibleError):
            junction_tree.explain(network, evidence)
        clash = smallest_clash(network, evidence)
        assert not joint_table(network, clash.findings, clash.likelihoods).any()
        for spared in {*clash.findings, *clash.likelihoods}:
            parts = clash.findings, clash.likelihoods
            rest = [{v: value for v, value in part.items() if v != spared} for part in parts]
            assert joint_table(network, *rest).any()


@both_kinds
@pytest.mark.parametrize("n_cases", [1, 40])
def test_each_case_of_a_batch_gets_its_own_marginals_and_families(directed, n_cases):
    for seed, (network, shared, _) in enumerate(possible_problems(40, directed)):
        observed = range(seed % 3, len(network.variables), 1 + seed % 2)
        wanted = [(0,), (1,), *(factor.scope for factor in network.factors[seed % 4 :])]
        cases = [random_findings(network, 100 * seed + case) for case in range(n_cases)]
        cases = [{v: case[v] for v in observed if v in case} for case in cases]
        states = np.array([[case.get(v, UNOBSERVED) for v in observed] for case in cases])
        found = answer_findings(plan_cases(network, observed, wanted, shared), states)
        for number, case in enumerate(cases):
            joint = joint_table(network, case, shared.likelihoods)
            joint = joint * (joint_table(network, shared.findings) > 0)
            assert math.exp(found.log_evidence[number]) == pytest.approx(joint.sum(), rel=1e-10)
            for scope, table in zip(wanted, found.tables, strict=True):
                expected = posterior(joint, *scope) if joint.any() else np.nan
                assert np.allclose(table[number], expected, rtol=1e-10, atol=0, equal_nan=True)


def test_the_cliques_of_a_plan_form_a_junction_tree():
    for seed in range(40):
        network = random_network(seed, 25, zeros=0)
        plan = Plan(network)
        cliques = [set(clique) for clique in plan.junction_tree.cliques]
        assert not any(a <= b or b <= a for a, b in combinations(cliques, 2))
        for factor in network.factors:
            family = {v for v in factor.scope if network.state_counts[v] > 1}
            assert any(family <= clique for clique in cliques)
        for variable in set().union(*cliques):
            links = [
                (a, b) for a, b in plan.junction_tree.edges if variable in cliques[a] & cliques[b]
            ]
            assert len(links) == sum(variable in clique for clique in cliques) - 1
