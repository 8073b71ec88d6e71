"""The posterior of one document's mixture and of its words' topics, with the topics held fixed.

Many short Gibbs chains run side by side in NumPy. A round makes three moves, each of which leaves
the posterior as it is:

1. Some tokens are redrawn one by one with the mixture summed out, which lets a topic come or go.
2. A small group of tokens that share a topic moves as one. Single tokens seldom cross between rival
   readings ("bank bank bank") when alpha is small.
3. A mixture is drawn from its Dirichlet, and every token's topic from that, all at once.
"""

from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats, Longs
from topictool.topics.parts import kept_shares, summed_by_owner

CREDIBILITY = 0.95

_BURN_IN, _KEPT_ROUNDS = 20, 30
_FEWEST_CHAINS, _MOST_CHAINS = 12, 128
_TOKENS_IN_ALL_CHAINS = 2048  # a long document has one mode, and needs few chains
_CELLS_AT_ONCE = 1 << 18
_SINGLE_DRAWS = 24  # in a round
_LARGEST_GROUP = 32


class Posterior(NamedTuple):
    intervals: Floats  # a row per topic: the ends of the central credible interval of its share
    word_topics: Floats  # a row per word: P(topic | document) for each of its tokens


def sample_posterior(
    chances: Floats, counts: Longs, doc_prior: Floats, start: Floats, owners: Longs | None = None
) -> Posterior:
    """`chances` has P(word | topic) for each distinct word; `start` is an estimate of the mixture.

    With `owners` these are all by part, and the answer is by topic. The seed is fixed.
    """
    chains = _Chains(chances, counts, doc_prior, start)
    mixtures, word_topics = [], np.zeros_like(chances)
    for number in range(_BURN_IN + _KEPT_ROUNDS):
        chains.redraw_single_tokens()
        chains.move_a_group()
        drawn = chains.draw_mixtures()
        shares = chains.redraw_all_tokens(drawn)
        if number >= _BURN_IN:
            mixtures.append(drawn)
            word_topics += shares / _KEPT_ROUNDS
    ends = [(1 - CREDIBILITY) / 2, (1 + CREDIBILITY) / 2]
    draws = np.concatenate(mixtures)
    if owners is not None:
        draws, word_topics = kept_shares(draws, owners), summed_by_owner(word_topics, owners)
    return Posterior(np.quantile(draws, ends, axis=0).T, word_topics)


class _Chains:
    """Every array of the state has a row per chain. Tokens are in the order of their words."""

    def __init__(self, chances: Floats, counts: Longs, doc_prior: Floats, start: Floats) -> None:
        self._rng = np.random.default_rng(0)
        self._chances, self._prior = chances, doc_prior
        self._words = np.repeat(np.arange(len(counts)), counts)
        wanted = min(_TOKENS_IN_ALL_CHAINS // len(self._words), _CELLS_AT_ONCE // chances.size)
        n_chains = np.clip(wanted, _FEWEST_CHAINS, _MOST_CHAINS)
        self._chains = np.arange(n_chains)
        self._topics = np.empty((n_chains, len(self._words)), np.int64)
        self._totals = np.empty((n_chains, len(doc_prior)))
        # Row n - 1: the log of the prior weight of a topic's having n tokens rather than none.
        self._log_rising = np.log(doc_prior + np.arange(_LARGEST_GROUP)[:, None]).cumsum(axis=0)
        self.redraw_all_tokens(np.tile(start, (n_chains, 1)))

    def redraw_single_tokens(self) -> None:
        n_tokens = len(self._words)
        for token in self._rng.choice(n_tokens, min(n_tokens, _SINGLE_DRAWS), replace=False):
            self._totals[self._chains, self._topics[:, token]] -= 1
            drawn = self._draw((self._totals + self._prior) * self._chances[self._words[token]])
            self._totals[self._chains, drawn] += 1
            self._topics[:, token] = drawn

    def move_a_group(self) -> None:
        """The tokens that share one token's topic keep it, or go together to an unused topic."""
        old = self._topics[
            self._chains, self._rng.integers(len(self._words), size=len(self._chains))
        ]
        sizes = self._totals[self._chains, old].astype(np.int64)
        chains = np.flatnonzero(sizes <= _LARGEST_GROUP)
        old, sizes = old[chains], sizes[chains]
        owners, tokens = np.nonzero(self._topics[chains] == old[:, None])
        fits = np.add.reduceat(np.log(self._chances[self._words[tokens]]), sizes.cumsum() - sizes)
        self._totals[chains, old] = 0
        scores = np.where(self._totals[chains], -np.inf, fits + self._log_rising[sizes - 1])
        new = self._draw(np.exp(scores - scores.max(axis=1, keepdims=True)))
        self._totals[chains, new] = sizes
        self._topics[chains[owners], tokens] = new[owners]

    def draw_mixtures(self) -> Floats:
        weights = self._rng.standard_gamma(self._totals + self._prior)
        mixtures: Floats = weights / weights.sum(axis=1, keepdims=True)
        return mixtures

    def redraw_all_tokens(self, mixtures: Floats) -> Floats:
        """Returns P(topic | word, mixture), averaged over the chains."""
        n_chains, n_topics = mixtures.shape
        average, step = np.empty_like(self._chances), max(1, _CELLS_AT_ONCE // mixtures.size)
        for first in range(0, len(average), step):
            shares = mixtures[:, None] * self._chances[first : first + step]
            shares /= shares.sum(axis=2, keepdims=True)
            average[first : first + step] = shares.mean(axis=0)
            tokens = slice(*np.searchsorted(self._words, [first, first + step]))
            # Each row sums to 1, so in one running sum over them all, row r runs from r to r + 1.
            rows = self._chains[:, None] * shares.shape[1] + self._words[tokens] - first
            cells = np.searchsorted(shares.cumsum(), rows + self._rng.random(rows.shape))
            self._topics[:, tokens] = np.clip(cells - rows * n_topics, 0, n_topics - 1)
        cells = (self._chains[:, None] * n_topics + self._topics).ravel()
        self._totals[:] = np.bincount(cells, minlength=mixtures.size).reshape(n_chains, n_topics)
        return average

    def _draw(self, weights: Floats) -> Longs:
        """A column from each row, in proportion to its weight."""
        sums = weights.cumsum(axis=1)
        drawn: Longs = (sums > sums[:, -1:] * self._rng.random((len(sums), 1))).argmax(axis=1)
        return drawn
