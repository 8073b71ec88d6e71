"""Files that other programs saved, against answers known from elsewhere."""

import gzip
import re

import numpy as np
import pytest

from topictool.bn.formats import read_network
from topictool.bn.formats.uai import parse_evidence
from topictool.core.errors import InputError

KNOWN_ANSWERS = [
    ("dne/ChestClinic.dne", "Dyspnea=present", 0.4359706),
    ("bif/asia_bool.bif", "dyspnoea=true", 0.4359706),
    ("net/chest_clinic.net", "D=yes", 0.4359706),
    ("xdsl/asia.xdsl", "dysp=yes", 0.4359706),
    ("uai/asia.uai", "6=0", 0.4359706),
    ("uai/ChestClinic.uai", "7=0", 0.4359706),
    ("uai/asia_markov.uai", "7=0", 0.4359706),
    ("bif/dog-problem.bif", "hear_bark=true", 0.2831227),
    ("xmlbif/dog-problem-v02.xml", "hear_bark=true", 0.2831227),
    ("xmlbif/dog.bifxml", "hear-bark=true", 0.2831227),
    ("bif/dog-problem.bif", "family_out=true light_on=true hear_bark=false", 0.5005517),
    ("uai/dog.uai", "3=0", 0.2898847),
    ("bif/CANCER.BIF", "Coma=Present", 0.32),
    ("dne/cancer.dnet", "D=Present", 0.32),
    ("net/samiam_cancer.net", "D=Present", 0.32),
    ("uai/cancer.uai", "3=0", 0.32),
    ("bif/CANCER.BIF", "MetastaticCancer=Present Coma=Absent SevereHeadaches=Present", 0.0972763),
    ("bif/car-starts.bif", "Starts=Yes", 0.9308406),
    ("xmlbif/car-starts.xml", "Starts=Yes", 0.9308406),
    ("bif/car-starts.bif", "Starts=Yes BatteryState=Weak", 0.1975449),
    ("bif/car-starts.bif", "BatteryState=Weak Starts=No", 0.7773995),
    ("bif/car-starts.bif", "Starter=Faulted Starts=No Lights=Work", 0.8146376),
    ("bif/car-starts.bif", "GasInTank=NoGas Starts=No", 0.5),
    ("bif/Monty_Hall.bif", "Prize=D2 1st_Choice=D1 Monty_Opens=D3", 0.6666667),
    ("dne/DEF_FgivenE.dne", "D=d1 Fpp=p1", 0.5208104),
    ("dne/DEF_FgivenE.dne", "E=e1 Fpp=p1", 0.6502231),
    ("dne/DEF_FgivenE.dne", "F=f1 Fpp=p1", 0.294671),
]
REFUSED = {
    "BIFReader_file3.bif": "node n6: the table has 10 numbers but needs 12",
    "carpo.bif": "node N5: it is a noisy-MAX node",
    "bnj_alarm.xml": "node Alarm: the row for Earthquake=False, Burglary=False sums to 0.991",
    "unbbayes_WetGrass_05.xml": "UnBBayes' XMLBIF 0.5",
}


@pytest.fixture
def samples(data):
    return data / "networks/samples"


@pytest.mark.parametrize(("name", "question", "answer"), KNOWN_ANSWERS)
def test_known_answers(samples, marginals, name, question, answer):
    """A question is the state asked about, and then the evidence."""
    (variable, state), *evidence = (pair.split("=") for pair in question.split())
    posterior = marginals(read_network(samples / name), dict(evidence))
    assert posterior[variable][state] == pytest.approx(answer, abs=1e-6)


def test_the_known_answer_with_an_evidence_file(samples, marginals):
    network = read_network(samples / "uai/ChestClinic.uai")
    evidence = parse_evidence((samples / "uai/ChestClinic.uai.evid").read_text(), "evid", network)
    posterior = marginals(network, {str(key): str(state) for key, state in evidence.items()})
    assert posterior["2"]["0"] == pytest.approx(0.4887114, abs=1e-6)


@pytest.mark.parametrize("name", ["ChestClinic", "coma", "AirID_2009", "DEF_FgivenE"])
def test_the_beliefs_that_netica_stored(samples, name):
    path = samples / f"dne/{name}.dne"
    network = read_network(path)
    # AirID's joint table has 157 million cells, so einsum is left to sum in a cheaper order.
    operands = [part for scope, table in network.factors for part in (table, scope)]
    for variable, state in network.saved_findings.items():
        operands += [np.eye(network.state_counts[variable])[state], [variable]]
    pattern = r"(?s)\nnode (\w+) \{(?:(?!\nnode ).)*?belief = \(([^)]*)\)"
    stored = re.findall(pattern, path.read_text("latin-1"))
    names = [variable.name for variable in network.variables]
    assert len(stored) >= len(names) - 1
    for variable, belief in stored:
        weights = np.einsum(*operands, [names.index(variable)], optimize=("greedy", 10**6))
        expected = [float(number) for number in belief.split(",")]
        assert weights / weights.sum() == pytest.approx(expected, abs=1e-6)


def test_every_sample_is_read_or_refused_for_its_known_fault(samples):
    for path in samples.glob("*/*"):
        if path.name in REFUSED:
            with pytest.raises(InputError, match=REFUSED[path.name]):
                read_network(path)
        elif path.suffix != ".evid":
            product = path.name in ("pedigree1.uai", "asia_markov.uai")
            assert read_network(path).directed != product


@pytest.mark.parametrize("name", ["alarm", "hailfinder", "hepar2", "water", "munin1", "pigs"])
def test_tables_are_those_that_pyagrum_reads(data, tmp_path, name):
    pyagrum = pytest.importorskip("pyagrum")
    path = tmp_path / f"{name}.bif"
    path.write_bytes(gzip.decompress((data / f"networks/bnlearn/{name}.bif.gz").read_bytes()))
    ours, theirs = read_network(path), pyagrum.loadBN(str(path))
    assert len(ours.variables) == theirs.size()
    for scope, table in ours.factors:
        names = [ours.variables[variable].name for variable in scope]
        expected = theirs.cpt(names[-1]).reorganize(names[::-1]).toarray()
        np.testing.assert_allclose(table, expected, atol=1e-7)


@pytest.mark.parametrize("name", ["alarm", "asia"])
def test_the_bundled_networks_have_the_published_tables(data, corpora, name):
    published = read_network(data / f"networks/bnlearn/{name}.bif.gz")
    bundled = read_network(corpora / f"networks/{name}.bif")
    assert bundled.variables == published.variables
    np.testing.assert_equal(bundled.factors, published.factors)
