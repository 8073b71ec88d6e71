from itertools import islice

import numpy as np
import pytest

from tests.bn.questions import about_all, grid, network_of, possible_questions
from tests.oracles import joint_table, posterior
from topictool.bn.approximate import variational
from topictool.bn.approximate.problem import prepare
from topictool.bn.model import SamplerOptions

BOUND = r"lower bound of (\S+)"


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("zeros", [0, 0.4])
def test_the_bound_never_falls_and_never_passes_the_evidence(directed, zeros, reported):
    for question, joint in possible_questions(30, directed=directed, zeros=zeros):
        problem = prepare(question)
        field = variational.MeanField(problem)
        start = field.certain_of(np.argwhere(joint[np.ix_(*problem.states.values())])[0])
        bounds = [field.bound(beliefs) for beliefs in [start, *islice(field.ascend(start), 15)]]
        variational.mean_field(question, SamplerOptions())
        final = reported(BOUND)
        assert np.diff(bounds).min() > -1e-10
        assert min(bounds[0], final) > -100
        assert max(bounds) <= np.log(joint.sum()) + 1e-10
        assert final <= np.log(joint.sum()) + 1e-4  # it is reported to six digits


def test_the_bound_falls_short_by_the_divergence_from_the_posterior(reported):
    network = grid(3, seed=1, strength=1)
    marginals, joint = (
        variational.mean_field(about_all(network), SamplerOptions()),
        joint_table(network),
    )
    fitted = joint_table(network_of(*(((v,), table) for v, table in enumerate(marginals.tables))))
    assert reported(BOUND) == pytest.approx((fitted * np.log(joint / fitted)).sum(), rel=1e-5)
    assert marginals.method == "mean-field"


def test_it_is_exact_when_the_findings_leave_the_causes_independent(reported):
    noisy = [[0.8, 0.2], [0.3, 0.7]]
    roots = ((0,), [0.4, 0.6]), ((1,), [0.9, 0.1])
    network = network_of(*roots, ((0, 2), noisy), ((1, 3), noisy), ((1, 4), np.eye(2)))
    marginals = variational.mean_field(about_all(network, {2: 1, 3: 0}), SamplerOptions())
    joint = joint_table(network, {2: 1, 3: 0})
    np.testing.assert_allclose(marginals.tables, [posterior(joint, v) for v in range(5)])
    assert reported(BOUND) == pytest.approx(np.log(joint.sum()), rel=1e-5)


def test_states_of_probability_zero_get_no_belief():
    for question, joint in possible_questions(30, zeros=0.5, directed=False):
        for target, table in enumerate(variational.mean_field(question, SamplerOptions()).tables):
            assert table[posterior(joint, target) == 0].sum() < 1e-100
