import dataclasses
import gzip
from pathlib import Path

import numpy as np
import pytest

from topictool.bn.formats import network_writer, read_network
from topictool.bn.model import Factor, Network, Variable

LAWN = Path(__file__).parent / "lawn"
AWKWARD = [
    "a b", "x,y", 'say "hi"', "back\\", "<&>", "(0, 1]", "{;}", "é中", "50%", "a//b", "/*", "a|b",
    "property", "table", "node", "1st", "k=v", "two\nlines", "a_b", "it's",
]  # fmt: skip


def random_network(seed, names):
    rng = np.random.default_rng(seed)
    variables = [
        Variable(name, tuple(rng.choice(names, rng.integers(1, 4), replace=False).tolist()))
        for name in names
    ]
    order = rng.permutation(len(names)).tolist()
    factors = {}
    for rank, child in enumerate(order):
        scope = (*rng.permutation(order[:rank])[: rng.integers(4)].tolist(), child)
        *rows, width = (len(variables[variable].states) for variable in scope)
        factors[child] = Factor(scope, rng.dirichlet(np.full(width, 0.05), rows))
    return Network("random", tuple(variables), tuple(factors[i] for i in range(len(names))))


def round_trip(network, path):
    network_writer(path)(network)
    return read_network(path)


@pytest.mark.parametrize("extension", ["bif", "xmlbif", "net", "uai", "bif.gz"])
@pytest.mark.parametrize("seed", range(5))
def test_a_round_trip_keeps_every_number_and_name(tmp_path, extension, seed):
    network = random_network(seed, AWKWARD)
    copy = round_trip(network, tmp_path / f"copy.{extension}")
    np.testing.assert_equal(copy.factors, network.factors)
    if extension != "uai":
        named = [Variable(label or name, states) for name, states, label in copy.variables]
        assert tuple(named) == network.variables


@pytest.mark.parametrize("extension", ["bif", "xmlbif"])
def test_saved_findings_survive(tmp_path, extension):
    findings = dict.fromkeys(range(len(AWKWARD)), 0)
    network = dataclasses.replace(random_network(0, AWKWARD), saved_findings=findings)
    assert round_trip(network, tmp_path / f"copy.{extension}").saved_findings == findings


@pytest.mark.parametrize("extension", ["bif", "bifxml", "net"])
def test_pyagrum_reads_our_files_to_the_same_marginals(tmp_path, marginals, extension):
    pyagrum = pytest.importorskip("pyagrum")
    network = dataclasses.replace(read_network(LAWN / "genie.xdsl"), saved_findings={0: 1})
    network_writer(tmp_path / f"lawn.{extension}")(network)
    engine = pyagrum.LazyPropagation(pyagrum.loadBN(str(tmp_path / f"lawn.{extension}")))
    engine.setEvidence({"Wet": "wet"})
    for name, expected in marginals(network, {"Wet": "wet"}).items():
        assert engine.posterior(name).tolist() == pytest.approx(list(expected.values()), abs=1e-6)


def test_convert_goes_by_the_extension_and_lists_what_is_lost(run, workdir):
    result = run(f"bn convert {LAWN / 'genie.xdsl'} -o lawn.uai.gz")
    assert gzip.decompress((workdir / "lawn.uai.gz").read_bytes()).startswith(b"BAYES\n3\n2 3 2\n")
    assert not result.stdout
    for lost in ("names of variables and states", "display labels of Wet", "layout"):
        assert lost in result.stderr


def test_convert_works_as_a_filter(run, read):
    result = run("bn convert - --to net", (LAWN / "rows.bif").read_text())
    assert "potential (Wet | Rain Hose)" in result.stdout
    assert read(result.stdout).factors[2].table[1, 0].tolist() == [0.7, 0.3]
    assert not result.stderr


def test_convert_says_which_names_net_cannot_hold(run):
    result = run(
        "bn convert - --to net", (LAWN / "rows.bif").read_text().replace("Rain", "1st-rain")
    )
    assert "1st-rain (now _1st_rain)" in result.stderr


def test_names_that_net_would_spell_alike_stay_distinct(tmp_path):
    names = ["fièvre", "жар", "боль", "сон", "пот", "____2", "node"]
    copy = round_trip(random_network(0, names), tmp_path / "copy.net")
    assert [variable.label or variable.name for variable in copy.variables] == names
    assert copy.variables[0].name == "fievre"


def test_a_product_of_factors_can_be_written_only_as_uai(run, refused, workdir):
    markov = "MARKOV\n2\n2 2\n2\n2 1 0\n0\n\n4\n1.0 2.0\n3.0 4.0\n\n1\n5.0\n"
    assert run("bn convert - --to uai", markov).stdout == markov
    assert "only UAI" in refused("bn convert - -o out.bif", markov)
    assert not (workdir / "out.bif").exists()


def test_convert_refuses_its_own_input_and_an_unknown_extension(refused, workdir):
    (workdir / "lawn.bif").write_text((LAWN / "rows.bif").read_text())
    assert "is an input" in refused("bn convert lawn.bif -o lawn.bif")
    assert ".bif, .xmlbif" in refused("bn convert lawn.bif -o lawn.dne")
