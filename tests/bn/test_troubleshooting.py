from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest

from topictool.bn.decisions.repairs import Costs, Situation, read_costs
from topictool.bn.decisions.troubleshooting import advise
from topictool.bn.exact.junction_tree import answer
from topictool.bn.formats import read_network
from topictool.bn.model import Evidence, Factor, Network, Query, Variable, intervene
from topictool.bn.names import find_finding, find_variable

N_PARTS = 5


def series_device(part_factors, *extra):
    """Parts 0 to 4, then a device that works only if they all do."""
    works = np.zeros([2] * (N_PARTS + 1))
    works[..., 1] = 1
    works[(0,) * N_PARTS] = 1, 0
    factors = (*part_factors, Factor(tuple(range(N_PARTS + 1)), works), *extra)
    variables = tuple(
        Variable(f"v{index}", tuple(map(str, range(table.shape[-1]))))
        for index, (_, table) in enumerate(factors)
    )
    return Network("device", variables, factors)


def random_costs(rng, unchecked_share):
    return {
        part: Costs(0, None if rng.random() < unchecked_share else rng.uniform(1, 20), repair)
        for part, repair in enumerate(rng.uniform(20, 60, N_PARTS))
    }


def cost_of_order(order, chances, costs):
    """Walk through the order once for each set of faults."""
    total = 0
    for faults, chance in chances.items():
        left = set(faults)
        for part in order:
            if left:
                _, check, repair = costs[part]
                total += chance * (repair if check is None else check + repair * (part in left))
                left.discard(part)
    return total


def assert_best_of_all_orders(network, chances, costs):
    advice = advise(Situation(network, (N_PARTS, 1), costs))
    best = min(permutations(range(N_PARTS)), key=lambda o: cost_of_order(o, chances, costs))
    assert advice.expected_cost == pytest.approx(cost_of_order(best, chances, costs))
    assert tuple(step.variable for step in advice.steps) == best
    assert advice.steps[-1].solved == 1


@pytest.mark.parametrize("seed", range(15))
def test_with_a_single_fault_the_order_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    shares, cause = rng.dirichlet(np.ones(N_PARTS + 1)), N_PARTS + 1
    parts = [
        Factor((cause, part), np.eye(2)[(np.arange(N_PARTS + 1) == part) * 1])
        for part in range(N_PARTS)
    ]
    chances = {(part,): shares[part] / shares[:-1].sum() for part in range(N_PARTS)}
    network = series_device(parts, Factor((cause,), shares))
    assert_best_of_all_orders(network, chances, random_costs(rng, 0.3))


@pytest.mark.parametrize("seed", range(10))
def test_with_independent_faults_and_a_check_for_each_it_is_still_the_best(seed):
    rng = np.random.default_rng(seed)
    rates = rng.uniform(0.05, 0.6, N_PARTS)
    parts = [Factor((part,), np.array([1 - rate, rate])) for part, rate in enumerate(rates)]
    chances = {
        tuple(np.flatnonzero(faulty)): np.where(faulty, rates, 1 - rates).prod()
        / (1 - (1 - rates).prod())
        for faulty in product([False, True], repeat=N_PARTS)
    }
    assert_best_of_all_orders(series_device(parts), chances, random_costs(rng, 0))


@pytest.fixture(scope="module")
def car(corpora):
    network = read_network(corpora / "networks/car-start.bif")
    problem = find_finding(network, "Starts=no")
    costs = read_costs(corpora / "networks/car-costs.csv", network, problem[0])
    return Situation(network, problem, costs)


def findings(car, *texts):
    return dict(find_finding(car.network, text) for text in texts)


def fleet(car, luck, repaired):
    """The state of many cars, each with its own fixed luck. The file lists parents first."""
    states = np.zeros(luck.shape, int)
    for variable, (scope, table) in enumerate(car.network.factors):
        rows = table[tuple(states[list(scope[:-1])])].cumsum(-1)
        drawn = (luck[variable, :, None] >= rows[..., :-1]).sum(-1)
        states[variable] = car.costs[variable].normal if variable in repaired else drawn
    return states


def matching(states, wanted):
    return np.all([states[variable] == state for variable, state in wanted.items()], axis=0)


@pytest.mark.parametrize(
    ("before", "repaired", "after"),
    [
        ([], [], []),
        (["Lights=off"], [], []),
        (["Cranks=no"], ["Battery"], []),
        (["Radio=plays"], ["Plugs", "Fuel"], ["Cranks=no"]),
    ],
)
def test_following_the_steps_on_simulated_cars_costs_what_was_promised(
    car, before, repaired, after
):
    done = [find_variable(car.network, name) for name in repaired]
    problem, before, after = dict([car.problem]), findings(car, *before), findings(car, *after)
    advice = advise(replace(car, evidence=Evidence(before), repaired=done, later_findings=after))
    luck = np.random.default_rng(0).random((len(car.network.variables), 150_000))
    luck = luck[:, matching(fleet(car, luck, []), before | problem)]
    luck = luck[:, matching(fleet(car, luck, done), after | problem)]
    spent, retest = np.zeros(luck.shape[1]), car.costs[car.problem[0]].check
    broken = np.ones(len(spent), bool)
    for action, part, *_ in advice.steps:
        normal, check, repair = car.costs[part]
        faulty = fleet(car, luck, done)[part] != normal
        spent += (
            broken
            * {
                "check": (check or 0) + faulty * (repair + retest),
                "repair": repair + retest,
                "service": repair,
            }[action]
        )
        done = [*done, part]
        broken &= matching(fleet(car, luck, done), problem)
    error = spent.std() / np.sqrt(len(spent))
    assert abs(spent.mean() - advice.expected_cost) < 4 * error < 0.2 * advice.expected_cost


def test_an_observation_costs_its_price_plus_the_average_of_the_plans_after_it(car):
    advice, lights = advise(car), find_variable(car.network, "Lights")
    (chances,) = answer(Query(car.network, Evidence(dict([car.problem])), (lights,))).tables
    after = [advise(replace(car, evidence=Evidence({lights: s}))) for s in range(3)]
    expected = 1 + chances @ [each.expected_cost for each in after]
    assert advice.observations[lights] == pytest.approx(expected)
    assert all(each.best_observation != lights for each in after)


def test_a_cheap_service_takes_over_before_the_dear_parts(car):
    costs = {**car.costs, car.problem[0]: Costs(0, 1, 200)}
    *tries, last = advise(replace(car, costs=costs)).steps
    assert last.action == "service"
    assert tries
    assert all(costs[step.variable].repair < 200 and step.expected_cost < 200 for step in tries)


def test_every_fault_alone_usually_stops_the_car(car):
    parts = [v for v, row in car.costs.items() if row.repair and v != car.problem[0]]
    assert len(parts) == 7
    for faulty in parts:
        network = intervene(car.network, {part: int(part == faulty) for part in parts})
        (starts,) = answer(Query(network, Evidence(), car.problem[:1])).tables
        assert starts[1] > 0.5
