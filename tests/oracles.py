"""Truth by enumeration, sharing no code with the engines, and random networks to try them on."""

import numpy as np

from topictool.bn.model import Factor, Network, Variable


def random_network(seed, n_variables=7, *, most_parents=3, zeros=0.2, directed=True):
    """A small network with zeros, one-state nodes, lone nodes and parents in any position."""
    rng = np.random.default_rng(seed)
    counts = rng.choice([1, 2, 3, 4], n_variables, p=[0.1, 0.5, 0.3, 0.1])
    order = rng.permutation(n_variables).tolist()
    factors = {}
    for place, variable in enumerate(order):
        n_parents = rng.integers(min(place, most_parents) + 1)
        scope = (*(order[i] for i in rng.permutation(place)[:n_parents]), variable)
        table = rng.uniform(0.05, 1, counts[list(scope)])
        table[(rng.random(table.shape) < zeros) & (table < table.max(-1, keepdims=True))] = 0
        table = table / table.sum(-1, keepdims=True) if directed else table * 3
        factors[variable] = Factor(scope, table)
    variables = tuple(
        Variable(f"v{i}", tuple(f"s{j}" for j in range(count))) for i, count in enumerate(counts)
    )
    return Network("random", variables, tuple(factors[i] for i in range(n_variables)), directed)


def random_findings(network, seed, share=0.3):
    """States for about `share` of the variables, drawn uniformly, so at times impossible."""
    rng = np.random.default_rng([seed, 1])
    counts = enumerate(network.state_counts)
    return {variable: int(rng.integers(n)) for variable, n in counts if rng.random() < share}


def joint_table(network, findings=None, likelihoods=None):
    """The product of every factor and the evidence, with an axis a variable; not normalised."""
    states = np.indices(network.state_counts, sparse=True)
    joint = np.ones(network.state_counts)
    for scope, table in network.factors:
        joint = joint * table[tuple(states[variable] for variable in scope)]
    for variable, state in (findings or {}).items():
        joint = joint * (states[variable] == state)
    for variable, weights in (likelihoods or {}).items():
        joint = joint * np.asarray(weights)[states[variable]]
    return joint


def posterior(joint, *variables):
    """The distribution of `variables` in a joint table, with their axes in the order given."""
    return np.einsum(joint, range(joint.ndim), variables) / joint.sum()
