import numpy as np
import pytest

from benchmarks.network_peer import answer as peer_marginals
from benchmarks.networks import leaf_findings, named, our_marginals, plain_copy
from topictool.bn.exact import junction_tree
from topictool.bn.exact.plan import Plan
from topictool.bn.formats import read_network
from topictool.bn.model import Evidence

# The benchmark compares the larger ones too.
NETWORKS = """alarm andes asia cancer child earthquake hailfinder hepar2 insurance munin2 pathfinder
pigs sachs survey water win95pts"""


def problem(data, name, folder):
    path = plain_copy(data / "networks" / "bnlearn" / f"{name}.bif.gz", folder)
    network = read_network(path)
    return path, network, leaf_findings(network, np.random.default_rng(0))


@pytest.mark.parametrize("name", NETWORKS.split())
def test_marginals_agree_with_pyagrum(data, tmp_path, name):
    path, network, findings = problem(data, name, tmp_path)
    names = [variable.name for variable in network.variables]
    job = {"network": str(path), "names": names, "findings": named(network, findings), "threads": 1}
    ours, theirs = our_marginals(path, findings), peer_marginals(job)
    # pyAgrum reads a file's numbers in single precision.
    np.testing.assert_allclose(np.concatenate(ours), np.concatenate(theirs), atol=1e-6)


def test_link_fits_in_little_memory_and_obeys_the_product_rule(data, tmp_path):
    path, network, findings = problem(data, "link", tmp_path)
    assert Plan(network, Evidence(findings)).memory < 1e9
    tables = our_marginals(path, findings)
    variable = min(range(len(tables)), key=lambda v: tables[v].max())
    with_it = junction_tree.log_mass(network, Evidence(findings | {variable: 0}))
    without = junction_tree.log_mass(network, Evidence(findings))
    assert tables[variable][0] == pytest.approx(np.exp(with_it - without))
