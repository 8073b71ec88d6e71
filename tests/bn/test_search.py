"""Scores, the search and orientation, against a peer and against every graph of four variables."""

from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, product

import numpy as np
import pytest

from tests.bn.questions import sample_cases
from tests.oracles import random_network
from topictool.bn.causes import unoriented_arrows
from topictool.bn.learning import families
from topictool.bn.learning.scores import family_scores, sample_of
from topictool.bn.learning.search import Rules, best_arrows

PAIRS = list(combinations(range(4), 2))


def all_graphs():
    for ways in product((0, 1, -1), repeat=len(PAIRS)):
        arrows = {pair[::way] for pair, way in zip(PAIRS, ways, strict=True) if way}
        try:
            TopologicalSorter(dict(enumerate(parents_in(arrows)))).prepare()
        except CycleError:
            continue
        yield arrows


def parents_in(arrows, n=4):
    return [sorted(parent for parent, to in arrows if to == child) for child in range(n)]


GRAPHS = list(all_graphs())


def drawn(seed, n_variables=4, count=500):
    network = random_network(seed, n_variables)
    return sample_cases(network, count, np.random.default_rng(seed)).T, network.state_counts


def score(sample, child, parents):
    nothing = np.array([len(sample.sizes) - 1])
    return family_scores(sample, child, np.array(parents, np.int64), nothing)[0]


def total(sample, arrows):
    return sum(score(sample, child, own) for child, own in enumerate(parents_in(arrows)))


def half_copied(size):
    rng = np.random.default_rng(size)
    states = rng.integers(size, size=(4, 900))
    states[3] = np.where(rng.random(900) < 0.5, states[0], states[3])
    return states


def test_scores_are_bnlearn_s_less_the_cost_of_arrows():
    sample = sample_of(half_copied(3), [3] * 4, np.ones(900))
    # From R's bnlearn: score(type = "bde", iss = 1, by.node = TRUE)
    for parents, bde in (([], -995.077728), ([0], -791.534768), ([0, 2], -840.702938)):
        assert score(sample, 3, parents) == pytest.approx(bde - len(parents) * np.log(4), abs=1e-3)


@pytest.mark.parametrize("size", [2, 3, 9])
@pytest.mark.parametrize("parents", [[0], [2, 0], [0, 1, 2]])
def test_every_way_of_counting_gives_the_chance_of_the_cases_one_by_one(size, parents):
    states = half_copied(size)
    seen, expected = np.full([size] * (len(parents) + 1), float(size) ** -(len(parents) + 1)), 0
    for *row, state in states[[*parents, 3]].T:
        expected += np.log(seen[*row, state] / seen[*row].sum())
        seen[*row, state] += 1
    patterns, repeats = np.unique(states, axis=1, return_counts=True)
    plain = sample_of(states, [size] * 4, np.ones(900))
    split = sample_of(np.tile(patterns, 2), [size] * 4, np.r_[0.3 * repeats, 0.7 * repeats])
    for sample in (plain, split):
        added = family_scores(sample, 3, np.array(parents[1:], np.int64), np.array(parents[:1]))[0]
        for found in (score(sample, 3, parents), added):
            assert found == pytest.approx(expected - len(parents) * np.log(4), abs=1e-3)


@pytest.mark.parametrize("seed", range(40))
def test_the_search_finds_the_best_of_all_graphs_of_four_variables(seed):
    states, sizes = drawn(seed)
    sample, rng = sample_of(states, sizes, np.ones(500)), np.random.default_rng(seed)
    required, forbidden = np.zeros((2, 4, 4), bool)
    if seed % 2:
        first, second, third, _ = rng.permutation(4)
        required[first, second] = forbidden[second, third] = True

    def obeys(arrows):
        return set(map(tuple, np.argwhere(required))) <= arrows and not any(
            forbidden[a] for a in arrows
        )

    found = set(map(tuple, np.argwhere(best_arrows(sample, Rules(required, forbidden), rng, 1))))
    assert found in GRAPHS and obeys(found)
    best = max(total(sample, arrows) for arrows in GRAPHS if obeys(arrows))
    assert total(sample, found) == pytest.approx(best, abs=1e-3)


def test_a_search_that_runs_out_of_room_still_gives_a_graph(monkeypatch):
    states, sizes = drawn(0, 12, 5000)
    sample, rules = sample_of(states, sizes, np.ones(5000)), Rules(*np.zeros((2, 12, 12), bool))
    monkeypatch.setattr(families, "_MOST_FAMILIES", 70)
    arrows = best_arrows(sample, rules, np.random.default_rng(0), 1)
    assert arrows.any() and not np.linalg.matrix_power(arrows, 12).any()


def test_an_arrow_is_unoriented_if_an_equivalent_graph_reverses_it():
    assert len(GRAPHS) == 543
    classes = defaultdict(list)
    for arrows in GRAPHS:
        edges = frozenset(map(frozenset, arrows))
        colliders = frozenset(
            (pair, child)
            for child, own in enumerate(parents_in(arrows))
            for pair in combinations(own, 2)
            if frozenset(pair) not in edges
        )
        classes[edges, colliders].append(arrows)
    for alike in classes.values():
        for arrows in alike:
            for known in [set(), *({arrow} for arrow in arrows)]:
                certain = set.intersection(*(other for other in alike if known <= other))
                assert unoriented_arrows(parents_in(arrows), known) == arrows - certain
