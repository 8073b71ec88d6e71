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
    z_scores,
)
from tests.oracles import posterior
from topictool.bn.approximate import likelihood_weighting
from topictool.bn.model import Evidence, Query, SamplerOptions
from topictool.core.errors import InputError


@pytest.fixture
def plain_weights(monkeypatch):
    """Leave the evidence of a small network as weights, as that of a wide one would be."""
    monkeypatch.setattr(likelihood_weighting, "MOST_CELLS", 1)


@pytest.mark.parametrize("cells", [1, likelihood_weighting.MOST_CELLS])
def test_about_95_in_100_true_values_lie_within_two_errors(cells, monkeypatch):
    monkeypatch.setattr(likelihood_weighting, "MOST_CELLS", cells)
    scores = []
    for seed, (question, joint) in enumerate(possible_questions(200)):
        marginals = likelihood_weighting.answer(
            question, SamplerOptions(seed, threads=1, samples=8192)
        )
        scores += list(z_scores(marginals, [posterior(joint, v) for v in question.targets]))
    assert 0.93 < np.mean(np.abs(scores) <= 2) < 0.975
    assert np.abs(scores).max() < 5


def test_the_effective_sample_size_counts_the_samples_that_carry_weight(plain_weights, reported):
    likelihood_weighting.answer(matching_dice(100), SamplerOptions(samples=128_000))
    assert reported(r"sample size ([\d,]+)") == pytest.approx(1280, rel=0.15)


def test_too_few_effective_samples_give_no_number(plain_weights):
    with pytest.raises(InputError, match="effective sample size"):
        likelihood_weighting.answer(matching_dice(100), SamplerOptions(samples=1280))


def test_a_few_heavy_samples_give_no_number(plain_weights):
    die, near_match = np.linspace(1, 1.01, 300), np.eye(300) * 0.99 + 0.01
    finding = np.stack([1 - near_match, near_match], axis=-1)
    network = network_of(((0,), die / die.sum()), ((1,), die / die.sum()), ((0, 1, 2), finding))
    with pytest.raises(InputError, match="too unlikely"):
        likelihood_weighting.answer(about_all(network, {2: 1}), SamplerOptions(samples=4096))


def test_no_agreeing_sample_gives_no_number(plain_weights):
    with pytest.raises(InputError, match="impossible"):
        likelihood_weighting.answer(
            about_all(coin_copies(XOR), {3: 1}), SamplerOptions(samples=50_000)
        )


def test_a_rare_cause_that_explains_the_finding_is_not_missed(plain_weights):
    rare = [1 - 1e-3, 1e-3]
    both = np.eye(2)[[[0, 0], [0, 1]]] * (1 - 2e-9) + 1e-9
    question = about_all(network_of(((0,), rare), ((1,), rare), ((0, 1, 2), both)), {2: 1})
    assert likelihood_weighting.answer(question, SamplerOptions()).tables[0][1] > 0.99


def test_findings_along_a_long_chain_waste_no_sample(reported):
    sticky = [[0.9, 0.1], [0.1, 0.9]]
    hidden = [((0,), FAIR), *(((step - 1, step), sticky) for step in range(1, 2000))]
    sensors = [((step, 2000 + step), sticky) for step in range(2000)]
    findings = {2000 + step: step % 2 for step in range(2000)}
    question = Query(network_of(*hidden, *sensors), Evidence(findings), (1000,))
    marginals = likelihood_weighting.answer(question, SamplerOptions(samples=1024))
    assert reported(r"sample size ([\d,]+)") == pytest.approx(1024)
    assert marginals.tables[0].sum() == pytest.approx(1)


def test_the_result_does_not_depend_on_the_threads(plain_weights):
    question, _ = possible_questions(5)[0]
    one, three = (likelihood_weighting.answer(question, SamplerOptions(threads=n)) for n in (1, 3))
    np.testing.assert_array_equal(np.concatenate(one.tables), np.concatenate(three.tables))


def test_an_undirected_network_is_refused():
    with pytest.raises(InputError, match="needs a directed network"):
        likelihood_weighting.answer(about_all(grid(2, seed=0, strength=1)), SamplerOptions())
