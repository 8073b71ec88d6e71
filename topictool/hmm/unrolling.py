"""A hidden Markov model as the chain-shaped Bayesian network that it stands for."""

from topictool.bn.model import Factor, Network, Variable
from topictool.core.errors import InputError
from topictool.hmm.model import HiddenMarkovModel

_MOST_ENTRIES = 20_000_000


def unroll(model: HiddenMarkovModel, steps: int) -> Network:
    """The network has the variables state_1, symbol_1, state_2, symbol_2 and so on."""
    entries = steps * (model.transition.size + model.emission.size)
    if entries > _MOST_ENTRIES:
        raise InputError(
            f"{steps:,} steps make tables of {entries:,} entries, and the limit is "
            f"{_MOST_ENTRIES:,}; use fewer --steps, or `hmm smooth` for long sequences."
        )
    variables: list[Variable] = []
    factors: list[Factor] = []
    for step in range(1, steps + 1):
        state = len(variables)
        variables.append(Variable(f"state_{step}", model.states))
        variables.append(Variable(f"symbol_{step}", model.symbols))
        if step == 1:
            factors.append(Factor((state,), model.start))
        else:
            factors.append(Factor((state - 2, state), model.transition))
        factors.append(Factor((state, state + 1), model.emission))
    return Network("hidden_markov_model", tuple(variables), tuple(factors))
