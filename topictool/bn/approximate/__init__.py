"""The approximate engines, and the choice among them when an exact answer does not fit."""

from contextlib import suppress

from topictool.bn.approximate import gibbs, likelihood_weighting, variational
from topictool.bn.approximate.problem import NoEstimateError, prepare
from topictool.bn.model import AUTO, Marginals, Query, SamplerOptions

# A weighted sample is far cheaper than a Gibbs step, and is worth having down to about this share.
_EFFICIENT = 0.02


def answer(query: Query, options: SamplerOptions, method: str = AUTO) -> Marginals:
    engines = {
        AUTO: _by_best_sampler,
        "belief-propagation": variational.belief_propagation,
        "gibbs": gibbs.answer,
        "likelihood-weighting": likelihood_weighting.answer,
        "mean-field": variational.mean_field,
    }
    return engines[method](query, options)


def _by_best_sampler(query: Query, options: SamplerOptions) -> Marginals:
    """Only samplers can tell when they are wrong. Variational methods give no sign of it."""
    problem = prepare(query)
    if not query.network.directed:
        return gibbs.sample(problem, options)
    with suppress(NoEstimateError):
        return likelihood_weighting.sample(problem, options, least_efficiency=_EFFICIENT)
    try:
        return gibbs.sample(problem, options)
    except NoEstimateError:
        with suppress(NoEstimateError):  # slow weighting still beats chains that cannot mix
            return likelihood_weighting.sample(problem, options)
        raise
