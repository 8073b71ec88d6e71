import numpy as np
import pytest

from tests.oracles import joint_table
from topictool.bn.approximate.sampling import case_sampler
from topictool.bn.formats import read_network
from topictool.bn.model import Evidence

ASIA = "corpora/networks/asia.bif"


@pytest.mark.parametrize("findings", [{0: 0, 6: 0}, {5: 1}, {5: 0, 3: 1}])
def test_whole_cases_come_as_often_as_enumeration_says(workdir, findings):
    network, count = read_network(ASIA), 100_000
    truth = joint_table(network).copy()
    for variable, state in findings.items():
        np.moveaxis(truth, variable, 0)[1 - state] = 0
    truth /= truth.sum()
    cases = case_sampler(network, Evidence(findings))(count, np.random.default_rng(0))
    seen = np.zeros_like(truth)
    np.add.at(seen, tuple(cases.T), 1 / count)
    assert not seen[truth == 0].any()
    assert seen == pytest.approx(truth, abs=5 * 0.5 / count**0.5)


def test_the_command_takes_findings_and_refuses_impossible_ones(run, refused):
    lines = run(f"bn sample {ASIA} -e asia=yes -e tub=yes --format csv").stdout.splitlines()
    assert [line[:8] for line in lines] == ["asia,tub", *["yes,yes,"] * 10]
    assert "impossible" in refused(f"bn sample {ASIA} -e either=no -e tub=yes")
