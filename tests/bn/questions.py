"""Questions with known answers, for the tests of the approximate engines."""

import numpy as np

from tests.oracles import joint_table, random_findings, random_network
from topictool.bn.approximate.sampling import case_sampler
from topictool.bn.model import Evidence, Factor, Network, Query, Variable

FAIR, COPY = np.full(2, 0.5), np.eye(2)
XOR = np.eye(2)[[[0, 1], [1, 0]]]


def network_of(*factors, directed=True):
    """A network from (scope, table) pairs."""
    factors = tuple(Factor(scope, np.array(table, float)) for scope, table in factors)
    counts = {v: n for scope, table in factors for v, n in zip(scope, table.shape, strict=True)}
    variables = (Variable(f"v{v}", tuple(map(str, range(counts[v])))) for v in sorted(counts))
    return Network("test", tuple(variables), factors, directed)


def about_all(network, findings=None, likelihoods=None):
    evidence = Evidence(findings or {}, likelihoods or {})
    return Query(network, evidence, tuple(range(len(network.variables))))


def sample_cases(network, count, rng):
    return case_sampler(network, Evidence())(count, rng)


def random_question(seed, n_variables=8, **options):
    """A question with findings and soft evidence, and its joint table, which may be all zeros."""
    network = random_network(seed, n_variables, **options)
    findings = random_findings(network, seed)
    likelihoods = {0: np.random.default_rng(seed).uniform(0.1, 2, network.state_counts[0])}
    return about_all(network, findings, likelihoods), joint_table(network, findings, likelihoods)


def possible_questions(count, **options):
    questions = (random_question(seed, **options) for seed in range(count))
    return [(question, joint) for question, joint in questions if joint.any()]


def coin_copies(last_table):
    """A fair coin, two copies of it, and a function of the copies."""
    return network_of(((0,), FAIR), ((0, 1), COPY), ((0, 2), COPY), ((1, 2, 3), last_table))


def matching_dice(faces):
    """Two dice and the finding that they match, of which neither die alone gives a hint."""
    die, match = np.linspace(1, 1.01, faces), np.eye(2)[np.eye(faces, dtype=int)]
    die /= die.sum()
    return about_all(network_of(((0,), die), ((1,), die), ((0, 1, 2), match)), {2: 1})


def grid(side, seed, strength):
    """An undirected grid with random couplings and fields."""
    rng = np.random.default_rng(seed)
    cells = np.arange(side * side).reshape(side, side)
    pairs = [*zip(cells[:-1].flat, cells[1:].flat, strict=True)]
    pairs += zip(cells[:, :-1].flat, cells[:, 1:].flat, strict=True)
    factors = [((int(a), int(b)), np.exp(rng.normal(0, strength, (2, 2)))) for a, b in pairs]
    return network_of(*factors, directed=False)


def z_scores(marginals, truths):
    """How many stated errors each uncertain number lies from the truth; the rest must be right."""
    found, errors, truth = (
        np.concatenate([table.ravel() for table in tables])
        for tables in (marginals.tables, marginals.errors, truths)
    )
    np.testing.assert_allclose(found[errors == 0], truth[errors == 0], atol=1e-12)
    uncertain = (truth > 1e-12) & (truth < 1 - 1e-12)
    return (found - truth)[uncertain] / errors[uncertain]
