import numpy as np
import pytest

from tests.bn.questions import (
    COPY,
    FAIR,
    XOR,
    about_all,
    coin_copies,
    grid,
    network_of,
    possible_questions,
    sample_cases,
    z_scores,
)
from tests.oracles import joint_table, posterior
from topictool.bn.approximate import chains, gibbs, sampling
from topictool.bn.exact import junction_tree
from topictool.bn.formats import read_network
from topictool.bn.graph import children
from topictool.bn.model import Evidence, Query, SamplerOptions
from topictool.core.errors import InputError


@pytest.fixture
def blocks_of(monkeypatch):
    """Treat a small network as if it were too wide to be one block."""

    def blocks_of(cells, focused=None):
        monkeypatch.setattr(sampling, "WHOLE_BLOCK_CELLS", -1)
        monkeypatch.setattr(chains, "MOST_CELLS", cells)
        monkeypatch.setattr(chains, "MOST_FOCUSED_CELLS", focused or cells)
        monkeypatch.setattr(gibbs, "MOST_WORK", 5 * 10**7)

    return blocks_of


@pytest.fixture
def lung_given_xray(corpora):
    asia = read_network(corpora / "networks/asia.bif")
    names = [variable.name for variable in asia.variables]
    return Query(asia, Evidence({names.index("xray"): 0}), (names.index("lung"),))


def assert_matches(question, joint):
    marginals = gibbs.answer(question, SamplerOptions(samples=8192, threads=1))
    truths = [posterior(joint, target) for target in question.targets]
    assert np.abs(z_scores(marginals, truths)).max(initial=0) < 4.5


def test_asia_is_right_despite_its_deterministic_node(lung_given_xray, reported):
    marginals = gibbs.answer(lung_given_xray, SamplerOptions())
    assert abs(marginals.tables[0][0] - 0.4887114) < 3 * marginals.errors[0][0] < 0.007
    assert reported(r"R-hat (\d\.\d+)") < 1.01


def test_single_site_moves_on_asia_fail_instead_of_misleading(lung_given_xray, blocks_of):
    blocks_of(1)
    with pytest.raises(InputError, match=r"have not mixed.*R-hat"):
        gibbs.answer(lung_given_xray, SamplerOptions(samples=1000))


def test_larger_blocks_are_tried_when_small_ones_do_not_mix(lung_given_xray, blocks_of):
    blocks_of(1, 8)
    marginals = gibbs.answer(lung_given_xray, SamplerOptions(samples=20_000))
    assert abs(marginals.tables[0][0] - 0.4887114) < 4 * marginals.errors[0][0]


def test_a_trap_away_from_the_target_is_noticed(blocks_of):
    blocks_of(1)
    faint = [[0.51, 0.49], [0.49, 0.51]]
    network = network_of(((0, 1), COPY), ((0,), [9, 1]), ((1, 2), faint), directed=False)
    with pytest.raises(InputError, match=r"disagree about v[01]"):
        gibbs.answer(Query(network, Evidence(), (2,)), SamplerOptions())


def test_chains_with_nowhere_to_start_give_no_number(blocks_of):
    blocks_of(2)
    with pytest.raises(InputError, match="may be impossible"):
        gibbs.answer(about_all(coin_copies(XOR), {3: 1}), SamplerOptions())


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("cells", [None, 16])
def test_random_networks_match_enumeration(directed, cells, blocks_of):
    if cells:
        blocks_of(cells, 256)
    for question, joint in possible_questions(20, directed=directed):
        assert_matches(question, joint)


@pytest.mark.parametrize("cells", [None, chains.MOST_CELLS])
def test_win95pts_is_right_despite_its_deterministic_tables(cells, blocks_of, data):
    if cells:
        blocks_of(cells, chains.MOST_FOCUSED_CELLS)
    network = read_network(data / "networks/bnlearn/win95pts.bif.gz")
    leaves = [variable for variable, below in enumerate(children(network)) if not below]
    for case in sample_cases(network, 3, np.random.default_rng(0)).tolist():
        question = about_all(network, {leaf: case[leaf] for leaf in leaves})
        marginals = gibbs.answer(question, SamplerOptions(samples=20_000, threads=1))
        assert np.abs(z_scores(marginals, junction_tree.answer(question).tables)).max() < 4.5


def test_a_hub_with_two_thousand_neighbours_does_not_underflow(blocks_of):
    blocks_of(4)
    spokes = [((0, spoke), [[1, 1], [1, 1]]) for spoke in range(1, 2001)]
    network = network_of(((0,), [1, 3]), *spokes, directed=False)
    marginals = gibbs.answer(Query(network, Evidence(), (0,)), SamplerOptions(samples=1))
    assert abs(marginals.tables[0][0] - 0.25) < 4 * marginals.errors[0][0]


@pytest.mark.parametrize("cells", [None, 2])
def test_about_95_in_100_true_values_lie_within_two_errors(cells, blocks_of):
    if cells:
        blocks_of(cells)
    scores = []
    for seed in range(100):
        network = grid(3, seed, strength=0.8)
        marginals = gibbs.answer(about_all(network), SamplerOptions(seed, threads=1, samples=4096))
        joint = joint_table(network)
        scores += list(z_scores(marginals, [posterior(joint, v) for v in range(9)]))
    assert 0.925 < np.mean(np.abs(scores) <= 2) < 0.98


def test_the_result_depends_on_the_seed_and_not_on_the_threads(blocks_of):
    blocks_of(4)
    question = about_all(grid(4, seed=0, strength=0.5))
    one, three, reseeded = (
        gibbs.answer(question, SamplerOptions(seed, threads, 8192))
        for seed, threads in [(0, 1), (0, 3), (1, 1)]
    )
    np.testing.assert_array_equal(one.tables, three.tables)
    assert not np.array_equal(one.tables, reseeded.tables)


def test_at_least_the_samples_asked_for_are_drawn(reported):
    gibbs.answer(about_all(network_of(((0,), FAIR))), SamplerOptions(samples=100_000))
    assert 100_000 <= reported(r"([\d,]+) samples") < 101_000
