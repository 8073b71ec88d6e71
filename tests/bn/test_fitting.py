import numpy as np
import pytest

from tests.bn.questions import sample_cases
from tests.oracles import joint_table, posterior, random_network
from topictool.bn.formats import read_network
from topictool.bn.learning import tables
from topictool.bn.learning.tables import fit_tables
from topictool.bn.model import Factor, Network, Variable


def cases_with_gaps(network, count, missing, seed):
    rng = np.random.default_rng(seed)
    cases = sample_cases(network, count, rng).copy()
    cases[rng.random(cases.shape) < missing] = -1
    return cases


def joints(network, cases):
    return [joint_table(network, {v: s for v, s in enumerate(case) if s >= 0}) for case in cases]


def test_whole_cases_give_counts_plus_the_prior():
    coin, die = Variable("coin", ("h", "t")), Variable("die", ("1", "2", "3"))
    tables = Factor((0,), np.full(2, 0.5)), Factor((0, 1), np.full((2, 3), 1 / 3))
    graph, cases = Network("g", (coin, die), tables), np.array([[0, 0], [0, 0], [0, 2]])
    smoothed = fit_tables(graph, cases, prior=0.5).network.factors
    assert smoothed[0].table == pytest.approx([3.5 / 4, 0.5 / 4])
    assert smoothed[1].table[0] == pytest.approx([2.5 / 4.5, 0.5 / 4.5, 1.5 / 4.5])
    plain = fit_tables(graph, cases, prior=0)
    assert plain.network.factors[1].table * 3 == pytest.approx(np.array([[2, 0, 1], [1, 1, 1]]))
    assert plain.log_likelihood == pytest.approx(np.log(2 / 3 * 2 / 3 * 1 / 3))


@pytest.mark.parametrize("prior", [0, 1])
@pytest.mark.parametrize("seed", range(6))
def test_em_never_falls_and_ends_where_enumeration_would_leave_it(seed, prior):
    network = random_network(seed, 5)
    cases = cases_with_gaps(network, 150, 0.25, seed)
    fit = fit_tables(network, cases, prior=prior)
    assert fit.converged
    assert np.diff(fit.objectives).min() > -1e-9
    each_case = joints(fit.network, cases)
    assert fit.log_likelihood == pytest.approx(sum(np.log(joint.sum()) for joint in each_case))
    for scope, table in fit.network.factors:
        counts = prior + sum(posterior(joint, *scope) for joint in each_case)
        assert counts == pytest.approx(table * counts.sum(-1, keepdims=True), abs=0.02)


def test_gaps_that_depend_on_another_cell_do_not_bias_the_tables(corpora):
    student = read_network(corpora / "networks/student.bif")
    cases = cases_with_gaps(student, 40_000, 0, seed=0)
    cases[(cases[:, 2] == 2) & (np.arange(len(cases)) % 4 > 0), 1] = -1  # poor grades hide it
    learned = fit_tables(student, cases).network.factors[1].table
    assert (cases[:, 1] == 1).sum() / (cases[:, 1] >= 0).sum() > 0.35
    assert learned == pytest.approx([0.7, 0.3], abs=0.01)


def test_a_hidden_class_is_found_from_uniform_tables():
    variables = tuple(Variable(name, ("a", "b")) for name in "cwxyz")
    signs = [Factor((0, child), np.array([[0.9, 0.1], [0.2, 0.8]])) for child in range(1, 5)]
    truth = Network("g", variables, (Factor((0,), np.array([0.7, 0.3])), *signs))
    blank = Network("g", variables, tuple(Factor(s, t * 0 + 0.5) for s, t in truth.factors))
    cases = cases_with_gaps(truth, 20_000, 0, seed=0)
    cases[:, 0] = -1
    assert sorted(fit_tables(blank, cases).network.factors[0].table) == pytest.approx(
        [0.3, 0.7], abs=0.02
    )
    kept_meaning = fit_tables(truth, cases).network.factors[0].table
    assert kept_meaning == pytest.approx([0.7, 0.3], abs=0.02)


def test_threads_change_no_digit(monkeypatch):
    monkeypatch.setattr(tables, "_ENTRIES_PER_CHUNK", 2000)
    network = random_network(1, 6)
    cases = cases_with_gaps(network, 300, 0.2, seed=1)
    assert len({tuple(fit_tables(network, cases, threads=n).objectives) for n in (1, 3)}) == 1
