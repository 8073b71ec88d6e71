"""Evidence and shapes at the edge of what floats and memory can hold."""

import math
import tracemalloc

import numpy as np
import pytest

from tests.oracles import joint_table, posterior, random_findings, random_network
from topictool.bn import inference
from topictool.bn.exact import junction_tree
from topictool.bn.exact.junction_tree import answer_findings, plan_cases
from topictool.bn.exact.plan import Plan, TooLargeError, plan_in_parts
from topictool.bn.model import (
    Evidence,
    Factor,
    ImpossibleError,
    Network,
    Query,
    SamplerOptions,
    Variable,
)

COIN = np.array([0.3, 0.7])
SENSOR = np.array([[0.9, 0.1], [0.1, 0.9]])


def binary_network(families):
    """From a (parents, table) pair for each variable."""
    variables = tuple(Variable(f"v{i}", ("a", "b")) for i in range(len(families)))
    factors = tuple(Factor((*parents, i), table) for i, (parents, table) in enumerate(families))
    return Network("test", variables, factors)


def random_table(rng, n_parents):
    return rng.dirichlet([1, 1], [2] * n_parents)


def grid(side):
    rng = np.random.default_rng(0)
    parents = [[i - side] * (i >= side) + [i - 1] * (i % side > 0) for i in range(side * side)]
    return binary_network([(own, random_table(rng, len(own))) for own in parents])


def test_two_thousand_findings_do_not_underflow():
    network = binary_network([((), COIN)] + [((0,), SENSOR)] * 2000)
    evidence = Evidence({v: int(v > 1001) for v in range(1, 2001)})
    found = junction_tree.answer(Query(network, evidence, (0,)))
    assert found.tables[0][0] == pytest.approx(0.3 * 81 / (0.3 * 81 + 0.7))
    log_mass = junction_tree.log_mass(network, evidence)
    assert log_mass == pytest.approx(999 * math.log(0.09) + math.log(0.25))


@pytest.fixture
def tug_of_war():
    """Three copies of a coin. A thousand sensors on the first say a, as many on the last say b."""
    copies = [((), COIN), ((0,), np.eye(2)), ((1,), np.eye(2))]
    network = binary_network(copies + [((0,), SENSOR)] * 1000 + [((2,), SENSOR)] * 1000)
    return network, {v: int(v >= 1003) for v in range(3, 2003)}


def test_findings_that_pull_hard_in_opposite_directions_cancel(tug_of_war):
    network, findings = tug_of_war
    found = junction_tree.answer(Query(network, Evidence(findings), (0, 1, 2)))
    np.testing.assert_allclose(found.tables, [COIN] * 3, rtol=1e-9)
    log_mass = junction_tree.log_mass(network, Evidence(findings))
    assert log_mass == pytest.approx(1000 * math.log(0.09))
    states, log_weight = junction_tree.explain(network, Evidence(findings))
    assert states[:3] == [1, 1, 1]
    assert log_weight == pytest.approx(1000 * math.log(0.09) + math.log(0.7))


def test_an_extreme_case_does_not_disturb_others_in_its_batch(tug_of_war):
    network, findings = tug_of_war
    states = np.array([list(findings.values()), [-1] * 2000, [0] * 2000])
    log_evidence, (table,) = answer_findings(plan_cases(network, list(findings), [(1,)]), states)
    np.testing.assert_allclose(table, [COIN, COIN, [1, 0]], rtol=1e-9)
    expected = [1000 * math.log(0.09), 0, math.log(0.3) + 2000 * math.log(0.9)]
    np.testing.assert_allclose(log_evidence, expected, atol=1e-8)


def test_factors_hundreds_of_orders_apart_match_enumeration_in_logs():
    for seed in range(60):
        mild = random_network(seed, 8, zeros=0.1, directed=False)
        power = 200  # raising every factor to a power raises the joint to it
        factors = tuple(Factor(scope, table**power) for scope, table in mild.factors)
        network = Network("steep", mild.variables, factors, directed=False)
        joint = joint_table(mild)
        found = junction_tree.answer(Query(network, Evidence(), tuple(range(8))))
        steep = (joint / joint.max()) ** power
        assert junction_tree.log_mass(network, Evidence()) == pytest.approx(
            math.log(steep.sum()) + power * math.log(joint.max())
        )
        for variable, table in enumerate(found.tables):
            np.testing.assert_allclose(table, posterior(steep, variable), rtol=1e-8, atol=1e-250)


def test_a_clash_is_found_among_two_thousand_findings(tug_of_war):
    network, findings = tug_of_war
    with pytest.raises(ImpossibleError, match="impossible: v0=a and v2=b cannot hold together"):
        junction_tree.answer(Query(network, Evidence({0: 0, **findings, 2: 1}), (1,)))


def test_a_40_by_40_grid_is_refused_with_its_size_before_any_table_is_made():
    question = Query(grid(40), Evidence(), tuple(range(1600)))
    tracemalloc.start()
    with pytest.raises(TooLargeError, match=r"needs about \S+ [TP]B"):
        junction_tree.answer(question)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 50e6


def test_auto_is_exact_near_the_corner_of_a_grid_and_approximate_far_from_it():
    network, effort = grid(40), SamplerOptions(threads=1, samples=2000)
    near = inference.marginals(Query(network, Evidence(), (41,)), "auto", effort)
    far = inference.marginals(Query(network, Evidence(), (1599,)), "auto", effort)
    assert (near.method, far.method) == ("junction-tree", "likelihood-weighting")


def test_a_plan_foretells_the_memory_that_it_takes():
    network = grid(14)
    foretold = Plan(network).memory
    tracemalloc.start()
    junction_tree.answer(Query(network, Evidence(), tuple(range(196))))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert foretold / 3 < peak < foretold + 3e6  # the plan's own objects are not counted


def test_unobserved_symptoms_do_not_put_all_marginals_out_of_reach():
    rng = np.random.default_rng(0)
    causes = [((), COIN)] * 120
    parents = [rng.choice(120, 4, replace=False).tolist() for _ in range(300)]
    network = binary_network(causes + [(own, random_table(rng, 4)) for own in parents])
    evidence, scopes = Evidence({120: 1, 121: 0}), [(v,) for v in range(420)]
    assert not Plan(network, evidence, patience=0).fits
    assert all(plan.fits for plan in plan_in_parts(network, evidence, scopes))
    found = junction_tree.answer(Query(network, evidence, tuple(range(420))))
    for variable in range(0, 420, 7):
        (alone,) = junction_tree.answer(Query(network, evidence, (variable,))).tables
        np.testing.assert_allclose(found.tables[variable], alone)


def test_a_hopelessly_dense_network_still_has_a_plan_to_show():
    network = random_network(0, 600, most_parents=6, zeros=0)
    evidence = Evidence(random_findings(network, 0, share=0.05))
    plan = Plan(network, evidence)
    assert not plan.fits
    assert len(plan.junction_tree.edges) < len(plan.junction_tree.cliques)


def test_large_shared_tables_do_not_shrink_a_batch_to_one_case():
    table = np.broadcast_to(COIN, [2] * 23)
    network = binary_network([*[((), COIN)] * 22, (range(22), table)])
    plan = plan_cases(network, [22], [(22,)])
    assert plan.cases_at_once >= 100
