import math

import numpy as np
import pytest
from sklearn import metrics

from tests.bn.questions import COPY, FAIR, network_of, sample_cases
from tests.oracles import joint_table, random_network
from topictool.bn.exact import case_solver
from topictool.bn.exact.plan import Plan, TooLargeError
from topictool.bn.model import UNOBSERVED
from topictool.bn.scorecard import Scorecard


def summed(joint, case, free=None):
    """The joint's sum over the gaps of a case, for each state of `free`."""
    for variable in reversed(range(joint.ndim)):
        if variable != free:
            state = case[variable]
            joint = joint.sum(variable) if state == UNOBSERVED else joint.take(state, variable)
    return joint


def dirichlet_network(seed, n_states):
    rng = np.random.default_rng(seed)
    sizes, scopes = [3, n_states, 2, 3, 2], [(0,), (0, 1), (0, 2), (2, 1, 3), (3, 4)]
    shapes = ([sizes[variable] for variable in scope] for scope in scopes)
    tables = (rng.dirichlet(np.ones(shape[-1]), shape[:-1]) for shape in shapes)
    return network_of(*zip(scopes, tables, strict=True))


@pytest.mark.parametrize("n_states", [2, 3])
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_scores_over_two_folds_agree_with_enumeration_and_scikit_learn(n_states, gaps):
    rng, card = np.random.default_rng(0), Scorecard(1)
    logs, labels, posteriors, weights = [], [], [], rng.uniform(0.5, 3, 400)
    for fold in range(2):
        network = dirichlet_network(fold, n_states)
        cases, joint = sample_cases(network, 200, rng), joint_table(network)
        cases[rng.random(cases.shape) < gaps] = UNOBSERVED
        card.add(network, cases, weights[200 * fold :][:200])
        logs += [math.log(summed(joint, case)) for case in cases]
        posteriors += [summed(joint, case, 1) / summed(joint, case, 1).sum() for case in cases]
        labels += cases[:, 1].tolist()
    found, kept = card.measures(), np.array(labels) != UNOBSERVED
    assert found["log_likelihood"] == pytest.approx(np.average(logs, weights=weights))
    assert found["no_target"] == pytest.approx(weights[~kept].sum())
    truth, by = np.array(labels)[kept], {"sample_weight": weights[kept]}
    rates = np.bincount(truth, weights[kept]) / weights[kept].sum()
    rows = {row["measure"]: row for row in card.table()}
    guesses = {"value": np.array(posteriors)[kept], "base_rate": np.tile(rates, (len(truth), 1))}
    for column, guess in guesses.items():
        scores = guess.round(12)[:, 1] if n_states == 2 else guess.round(12)
        expected = {
            "accuracy": metrics.accuracy_score(truth, guess.argmax(axis=1), **by),
            "auc": metrics.roc_auc_score(truth, scores, multi_class="ovr", **by),
            "brier": metrics.brier_score_loss(truth, scores, **by),
            "log_loss": metrics.log_loss(truth, guess, **by),
        }
        assert {name: rows[name][column] for name in expected} == pytest.approx(expected)
    bins = [row for row in rows.values() if row["observed"] is not None]
    hits = sum(row["observed"] * row["cases"] for row in bins) / weights[kept].sum()
    assert hits == pytest.approx(rates.min() if n_states == 2 else found["accuracy"])


@pytest.mark.parametrize("alone", [False, True])
@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("seed", range(8))
def test_any_case_is_solved_as_by_enumeration(seed, directed, alone, monkeypatch):
    network, rng = random_network(seed, 6, directed=directed), np.random.default_rng(seed)
    if not (joint := joint_table(network)).any():
        return
    if alone:
        monkeypatch.setattr(Plan, "fits", property(lambda plan: plan.per_case is None))
    cases = rng.integers(network.state_counts, size=(30, 6))
    cases[rng.random(cases.shape) < 0.2] = UNOBSERVED
    logs, posteriors = case_solver.CaseSolver(network, 2).solve(cases)
    masses = np.array([summed(joint, case, 2) for case in cases])
    np.testing.assert_allclose(np.exp(logs), masses.sum(axis=1))
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(posteriors, masses / masses.sum(axis=1, keepdims=True))


def test_impossible_cases_are_counted_and_get_no_finite_score():
    card = Scorecard(0)
    network = network_of(((0,), FAIR), ((0, 1), COPY), ((0, 2), COPY))
    card.add(network, np.array([[0, 0, 0], [1, 0, 0], [0, 0, 1], [UNOBSERVED, 1, 1]]))
    found = card.measures()
    assert (found["impossible"], found["no_prediction"], found["no_target"]) == (2, 1, 1)
    assert (found["log_likelihood"], found["log_loss"]) == (-math.inf, math.inf)
    assert (found["log_likelihood_of_possible"], found["accuracy"]) == (math.log(0.5), 0.5)


def test_only_gaps_need_a_plan(monkeypatch):
    monkeypatch.setattr(Plan, "fits", False)
    signs = (((0, v), [[0.9, 0.1], [0.1, 0.9]]) for v in range(1, 1000))
    network, card = network_of(((0,), FAIR), *signs), Scorecard(0)
    card.add(network, np.array([[1] + [0] * 999]))
    assert card.measures()["log_loss"] == pytest.approx(999 * math.log(9))
    with pytest.raises(TooLargeError):
        card.add(network, np.array([[0] * 999 + [UNOBSERVED]]))
