"""What every approximate engine must do, and the choice among them."""

import subprocess
import sys

import numpy as np
import pytest

from tests.bn.questions import (
    FAIR,
    XOR,
    about_all,
    coin_copies,
    grid,
    matching_dice,
    network_of,
    possible_questions,
    random_question,
    z_scores,
)
from tests.oracles import joint_table, posterior
from topictool.bn import approximate
from topictool.bn.approximate import gibbs, likelihood_weighting, sampling
from topictool.bn.approximate.variational import belief_propagation, mean_field
from topictool.bn.model import Evidence, Query, SamplerOptions
from topictool.core.errors import InputError

SAMPLERS = [gibbs.answer, likelihood_weighting.answer]
ENGINES = [*SAMPLERS, belief_propagation, mean_field, approximate.answer]
QUICK = SamplerOptions(samples=4096, threads=1)


@pytest.mark.parametrize("engine", ENGINES)
def test_evidence_is_refused_just_when_it_is_impossible(engine):
    refusals = 0
    for seed in range(40):
        question, joint = random_question(seed, zeros=0.5)
        if joint.any():
            tables = engine(question, QUICK).tables
            np.testing.assert_allclose([table.sum() for table in tables], 1)
        else:
            refusals += 1
            with pytest.raises(InputError, match="impossible"):
                engine(question, QUICK)
    assert 5 < refusals < 35


@pytest.mark.parametrize("engine", ENGINES)
def test_evidence_that_only_a_loop_rules_out_is_refused(engine):
    with pytest.raises(InputError, match="impossible"):
        engine(about_all(coin_copies(XOR), {3: 1}), QUICK)


@pytest.mark.parametrize("engine", ENGINES)
def test_two_thousand_findings_do_not_underflow(engine):
    sensors = [((0, child), [[0.9, 0.1], [0.1, 0.9]]) for child in range(1, 2002)]
    findings = {child: int(child > 1000) for child in range(1, 2002)}
    question = Query(network_of(((0,), FAIR), *sensors), Evidence(findings), (0,))
    np.testing.assert_allclose(engine(question, QUICK).tables[0], [0.1, 0.9], atol=0.02)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_question_with_everything_observed_is_answered(engine):
    tables = engine(about_all(coin_copies(XOR), {0: 1, 1: 1, 2: 1, 3: 0}), QUICK).tables
    np.testing.assert_array_equal(tables, [[0, 1], [0, 1], [0, 1], [1, 0]])


@pytest.mark.parametrize("engine", [*SAMPLERS, approximate.answer])
def test_two_copies_of_a_coin_never_sum_to_one(engine):
    network = coin_copies(np.eye(3)[[[0, 1], [1, 2]]])
    marginals = engine(Query(network, Evidence(), (3,)), SamplerOptions())
    assert marginals.tables[0][1] == 0
    assert np.abs(z_scores(marginals, [np.array([0.5, 0, 0.5])])).max() < 4


@pytest.mark.parametrize("engine", SAMPLERS)
def test_a_state_never_drawn_has_an_error_unless_it_is_impossible(engine):
    marginals = engine(about_all(network_of(((0,), [1 - 1e-9, 1e-9, 0]))), QUICK)
    np.testing.assert_array_equal(marginals.tables[0], [1, 0, 0])
    assert marginals.errors[0][1] > 1e-4
    assert marginals.errors[0][2] == 0


@pytest.mark.parametrize("engine", SAMPLERS)
def test_a_joint_has_its_axes_in_the_order_asked(engine):
    for question, joint in possible_questions(10):
        asked = Query(question.network, question.evidence, (5, 1, 3), joint=True)
        marginals, truth = engine(asked, QUICK), posterior(joint, 5, 1, 3)
        assert marginals.tables[0].shape == truth.shape
        assert np.abs(z_scores(marginals, [truth])).max(initial=0) < 4.5


@pytest.mark.parametrize("engine", SAMPLERS)
def test_a_vast_joint_is_refused(engine):
    coins = network_of(*(((coin,), FAIR) for coin in range(70)))
    with pytest.raises(InputError, match="fewer variables"):
        engine(Query(coins, Evidence(), tuple(range(70)), joint=True), QUICK)


@pytest.mark.parametrize("engine", SAMPLERS)
def test_counts_that_would_not_fit_in_memory_are_refused(engine, monkeypatch):
    monkeypatch.setattr(sampling, "usable_memory", lambda: 1e6)
    assert engine(about_all(network_of(((0,), FAIR))), QUICK).tables
    with pytest.raises(InputError, match="memory to count 1,000 states; name fewer variables"):
        engine(about_all(network_of(((0,), np.full(1000, 0.001)))), QUICK)


@pytest.mark.parametrize("engine", [belief_propagation, mean_field])
def test_methods_that_keep_only_marginals_refuse_a_joint(engine):
    with pytest.raises(InputError, match="not a joint"):
        engine(Query(coin_copies(XOR), Evidence(), (0, 1), joint=True), QUICK)


def test_an_undirected_network_goes_to_gibbs():
    network = grid(3, seed=0, strength=1)
    marginals = approximate.answer(about_all(network), QUICK)
    joint = joint_table(network)
    assert marginals.method == "gibbs"
    assert np.abs(z_scores(marginals, [posterior(joint, v) for v in range(9)])).max() < 4


def test_unlikely_evidence_goes_to_gibbs_and_likely_evidence_does_not(monkeypatch):
    monkeypatch.setattr(likelihood_weighting, "MOST_CELLS", 1)
    assert approximate.answer(matching_dice(2), QUICK).method == "likelihood-weighting"
    assert approximate.answer(matching_dice(200), QUICK).method == "gibbs"


def test_small_networks_do_not_load_numba(corpora):
    script = """
import sys
from pathlib import Path
from topictool.bn.inference import marginals
from topictool.bn.model import METHODS, SamplerOptions, Evidence, Query
from topictool.bn.formats import read_network
question = Query(read_network(Path(sys.argv[1])), Evidence({7: 0}), (1, 2))
for method in METHODS:
    marginals(question, method, SamplerOptions())
assert not {"numba", "scipy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, corpora / "networks/asia.bif"], check=True)
