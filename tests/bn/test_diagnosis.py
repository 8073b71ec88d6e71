import numpy as np
import pytest

from tests.bn.questions import network_of, sample_cases
from tests.oracles import joint_table, posterior, random_network
from topictool.bn.decisions import diagnosis
from topictool.bn.decisions.diagnosis import Condition, rank_conditions, rank_observations
from topictool.bn.exact.plan import Plan
from topictool.bn.model import Evidence


def situation(seed):
    network, rng = random_network(seed, 8), np.random.default_rng(seed)
    case = sample_cases(network, 1, rng)[0].tolist()
    evidence = Evidence({2: case[2], 3: case[3]}, {4: rng.uniform(0.1, 1, network.state_counts[4])})
    conditions = [Condition(0, 0), *(Condition(1, s) for s in range(network.state_counts[1]))]
    return network, evidence, conditions


def mutual_information(table):
    apart = np.outer(table.sum(1), table.sum(0))
    return (table[table > 0] * np.log2(table[table > 0] / apart[table > 0])).sum()


@pytest.mark.parametrize("seed", range(25))
def test_probabilities_and_changes_agree_with_enumeration(seed, monkeypatch):
    monkeypatch.setattr(diagnosis, "_FINDINGS_AT_ONCE", 1 + seed % 3)
    network, evidence, conditions = situation(seed)

    def chance(condition, without):
        kept = (
            {variable: value for variable, value in part.items() if variable not in without}
            for part in (evidence.findings, evidence.likelihoods)
        )
        return posterior(joint_table(network, *kept), condition.variable)[condition.state]

    diagnoses = rank_conditions(network, evidence, conditions)
    expected = sorted((chance(condition, []) for condition in conditions), reverse=True)
    assert [each.probability for each in diagnoses] == pytest.approx(expected)
    for condition, probability, prior, changes in diagnoses:
        assert prior == pytest.approx(chance(condition, [2, 3, 4]))
        assert list(changes) == sorted(changes, key=lambda finding: -abs(changes[finding]))
        for finding in (2, 3, 4):
            assert probability - changes.get(finding, 0) == pytest.approx(
                chance(condition, [finding])
            )


@pytest.mark.parametrize("seed", range(25))
def test_expected_information_agrees_with_enumeration(seed):
    network, evidence, conditions = situation(seed)
    joint = joint_table(network, evidence.findings, evidence.likelihoods)
    observations = rank_observations(network, evidence, conditions, range(2, 8))
    bits = {observation.variable: observation.bits for observation in observations}
    assert list(bits.values()) == sorted(bits.values(), reverse=True)
    for candidate in range(2, 8):
        first = posterior(joint, 0, candidate)
        named_or_not = np.stack([first[0], first[1:].sum(0)])
        expected = sum(map(mutual_information, [named_or_not, posterior(joint, 1, candidate)]))
        assert bits.get(candidate, 0) == pytest.approx(expected, abs=1e-10)


def test_symptoms_are_ranked_though_together_they_tie_sixty_diseases():
    rng = np.random.default_rng(0)
    diseases = [((disease,), [0.1, 0.9]) for disease in range(60)]
    symptoms = [
        ((*rng.choice(60, 4, replace=False).tolist(), symptom), rng.dirichlet([1, 1], [2] * 4))
        for symptom in range(60, 360)
    ]
    network = network_of(*diseases, *symptoms)
    assert not Plan(network).fits
    found = rank_observations(network, Evidence(), [Condition(0, 0)], range(60, 360))
    expected = {}
    for scope, table in symptoms:
        if 0 in scope:
            joint = np.einsum("a,b,c,d,abcde->abcde", *[[0.1, 0.9]] * 4, table)
            pair = np.einsum(joint, range(5), [scope.index(0), 4])
            expected[scope[-1]] = mutual_information(pair)
    assert {each.variable: each.bits for each in found} == pytest.approx(expected)
