"""Finding which few findings make the evidence impossible."""

import math

from topictool.bn.exact.calibration import calibrate
from topictool.bn.exact.plan import Plan
from topictool.bn.model import Network
from topictool.bn.question import Evidence
from topictool.bn.reduction import ImpossibleError
from topictool.core.errors import listed

# Past these limits the clash that is named is still real, but may hold needless findings.
_MOST_TESTS = 300
_MOST_COST = 1e7


def clash_error(network: Network, evidence: Evidence) -> ImpossibleError:
    """The error for evidence that is known to be impossible, which says why it is so."""
    return ImpossibleError(_worded(network, smallest_clash(network, evidence)))


def _worded(network: Network, clash: Evidence) -> str:
    names = [network.finding_name(*finding) for finding in clash.findings.items()]
    names += [f"the likelihood of {name}" for name in network.names(clash.likelihoods)]
    if not names:
        return "The network's tables make every case impossible; check their zeros."
    if len(names) == 1:
        return f"The evidence is impossible: {names[0]} has probability 0; change or drop it."
    return (
        f"The evidence is impossible: {listed(names[:-1], most=20)} and {names[-1]} cannot hold "
        "together; change or drop one of them."
    )


def smallest_clash(network: Network, evidence: Evidence) -> Evidence:
    """Drop findings, in ever smaller runs, for as long as the rest stay impossible."""
    suspects = evidence.variables
    run, n_tests = 2 * len(suspects), 0
    while run > 1:
        run, start = math.ceil(run / 2), 0
        while start < len(suspects) and n_tests < _MOST_TESTS:
            rest = suspects[:start] + suspects[start + run :]
            n_tests += 1
            if _is_ruled_out(network, evidence.about(rest)):
                suspects = rest
            else:
                start += run
    return evidence.about(suspects)


def _is_ruled_out(network: Network, evidence: Evidence) -> bool:
    try:
        plan = Plan(network, evidence, (), patience=0)
    except ImpossibleError:
        return True
    affordable = plan.cost <= _MOST_COST and plan.fits
    return affordable and bool(calibrate(plan).log_evidence[0] == -math.inf)
