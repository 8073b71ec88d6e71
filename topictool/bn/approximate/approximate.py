"""The approximation that `--method auto` takes when an exact answer does not fit.

Only the samplers are candidates, because only they can tell when they are wrong. Belief
propagation and mean field can converge on a wrong answer and give no sign of it.
"""

from contextlib import suppress

from topictool.bn.approximate import gibbs, likelihood_weighting
from topictool.bn.approximate.problem import NoEstimateError, prepare
from topictool.bn.question import Effort, Marginals, Question

# A weighted sample is far cheaper than a Gibbs step, and is worth having down to about this share.
_EFFICIENT = 0.02


def answer(question: Question, effort: Effort) -> Marginals:
    problem = prepare(question)
    if not question.network.directed:
        return gibbs.sample(problem, effort)
    with suppress(NoEstimateError):
        return likelihood_weighting.sample(problem, effort, least_efficiency=_EFFICIENT)
    try:
        return gibbs.sample(problem, effort)
    except NoEstimateError:
        with suppress(NoEstimateError):  # slow weighting still beats chains that cannot mix
            return likelihood_weighting.sample(problem, effort)
        raise
