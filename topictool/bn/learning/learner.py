"""From cases that may have gaps to a network: for describing them, or for predicting a target."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from topictool.bn.exact.plan import Plan, TooLargeError
from topictool.bn.learning.scores import sample_of
from topictool.bn.learning.search import Rules, best_arrows
from topictool.bn.learning.tables import counted_tables, fit_tables
from topictool.bn.model import UNOBSERVED, Factor, Network, Variable
from topictool.bn.scorecard import Scorecard
from topictool.core.arrays import Bools, Floats, Ints

_FILLINGS, _SWEEPS = 3, 6  # searches before the last when there are gaps, and draws after each
_MOST_EM_COST = 3e7  # table entries in a step
_INNER_FOLDS = 5
_AUC_SLACK = 0.002


@dataclass(frozen=True)
class Learner:
    variables: Sequence[Variable]
    states: Ints  # variables x cases
    rules: Rules
    rng: np.random.Generator
    threads: int | None

    def network(self, weights: Floats) -> Network:
        """A case with no weight has no part in it."""
        kept = weights > 0
        graph, filled = self._graph(self.states[:, kept], weights[kept])
        gapped = int((self.states[:, kept] == UNOBSERVED).any(axis=0).sum())
        if gapped and gapped * Plan(graph, patience=0).cost < _MOST_EM_COST:
            with suppress(TooLargeError):
                cases = self.states[:, kept].T
                return fit_tables(graph, cases, weights[kept], threads=self.threads).network
        return counted_tables(graph, filled.T, weights[kept])

    def arrows(self, weights: Floats) -> Network:
        """With no thought for its tables."""
        return self._graph(self.states[:, weights > 0], weights[weights > 0])[0]

    def suited_to(self, target: int, weights: Floats) -> tuple[str, Learner]:
        """The kind of graph with the least held-out loss, of those with naive Bayes's AUC."""
        kinds = {name: replace(self, rules=rules) for name, rules in self._kinds(target)}
        folds = list(held_out(weights, self.states[target], _INNER_FOLDS, self.rng))
        scores = {}
        for name, learner in kinds.items():
            card = Scorecard(target)
            with suppress(TooLargeError):
                for held in folds:
                    kept = weights > held
                    graph, filled = learner._graph(self.states[:, kept], (weights - held)[kept])
                    network = counted_tables(graph, filled.T, (weights - held)[kept])
                    card.add(network, self.states.T, held)
                scores[name] = card.measures()
        naive = next(iter(kinds))
        floor = scores[naive]["auc"] - _AUC_SLACK if naive in scores else 0
        losses = {name: each["log_loss"] for name, each in scores.items() if each["auc"] >= floor}
        chosen = min(losses, key=losses.__getitem__, default=naive)
        return chosen, kinds[chosen]

    def _kinds(self, target: int) -> Iterator[tuple[str, Rules]]:
        required, forbidden = self.rules
        before = np.arange(len(required)) == target
        for _ in range(len(required) if required.any() else 0):
            before |= required[:, before].any(axis=1)
        from_target = required.copy()
        from_target[target] |= ~(before | forbidden[target])
        yield "naive Bayes", Rules(from_target, ~from_target)
        yield "naive Bayes with arrows added", Rules(from_target, forbidden)
        yield "a free graph", self.rules

    def _graph(self, states: Ints, weights: Floats) -> tuple[Network, Ints]:
        """Gaps are drawn from the network so far, which is then searched for again."""
        is_gap, sizes = states == UNOBSERVED, [len(each.states) for each in self.variables]
        filled = states.copy()
        for own, gaps, size in zip(filled, is_gap, sizes, strict=True):
            if gaps.any():
                shares = np.bincount(own[~gaps], weights[~gaps], size) + 1e-9
                own[gaps] = self.rng.choice(size, gaps.sum(), p=shares / shares.sum())
        for left in reversed(range(1 + _FILLINGS * bool(is_gap.any()))):
            sample = sample_of(filled, sizes, weights)
            graph = self._with_arrows(best_arrows(sample, self.rules, self.rng, self.threads))
            for _ in range(_SWEEPS if left else 0):
                _redraw(counted_tables(graph, filled.T, weights), filled, is_gap, self.rng)
        return graph, filled

    def _with_arrows(self, arrows: Bools) -> Network:
        scopes = ((*np.flatnonzero(own).tolist(), child) for child, own in enumerate(arrows.T))
        factors = (
            Factor(scope, np.ones([len(self.variables[v].states) for v in scope]))
            for scope in scopes
        )
        return Network("learned", tuple(self.variables), tuple(factors))


def held_out(
    weights: Floats, strata: Ints, n_folds: int, rng: np.random.Generator
) -> Iterator[Floats]:
    """The weights of each fold. A row that stands for several cases is shared out among them."""
    order = np.argsort(strata + rng.random(len(weights)) / 2)
    are_counts = bool((weights % 1 == 0).all())
    counts = weights if are_counts else 1.0 * (weights > 0)
    ends = np.empty(len(weights))
    ends[order] = counts[order].cumsum()
    for fold in range(n_folds):
        held = (ends + fold) // n_folds - (ends - counts + fold) // n_folds
        yield held if are_counts else held * weights


def _redraw(network: Network, states: Ints, is_gap: Bools, rng: np.random.Generator) -> None:
    """One sweep of Gibbs sampling over the gaps."""
    holders: dict[int, list[Factor]] = {}
    for factor in network.factors:
        for variable in factor.scope:
            holders.setdefault(variable, []).append(factor)
    for variable in np.flatnonzero(is_gap.any(axis=1)).tolist():
        cases = np.flatnonzero(is_gap[variable])
        choices = np.arange(network.state_counts[variable])[:, None]
        logs = rng.gumbel(size=(len(choices), len(cases)))
        for scope, table in holders[variable]:
            logs += np.log(table[*(choices if v == variable else states[v, cases] for v in scope)])
        states[variable, cases] = logs.argmax(axis=0)
