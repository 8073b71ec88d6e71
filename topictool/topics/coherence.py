"""How often each topic's top words occur together: NPMI, UMass and C_v (Röder et al. 2015).

docs/judging.md has the definitions. Windows are never visited one by one: a word is present for
stretches of them, so the work follows the tokens of top words and not the width of the window.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from topictool.core.arrays import Floats, Ints, Longs, offsets_of
from topictool.text.shard import Shard
from topictool.topics.model import Model, top_words

TOP_WORDS = 10
MOST_TOP_WORDS = 64  # a set of them is the bits of one integer

_WHOLE_DOCUMENT = 1 << 40
_WIDTHS = (10, _WHOLE_DOCUMENT, 110)  # of a context, for NPMI, UMass and C_v
_EPSILON = 1e-12


class Coherence(NamedTuple):
    """A value per topic. Higher is better."""

    npmi: Floats
    umass: Floats
    c_v: Floats
    missing: Longs  # top words that the documents lack, which are left out


def topic_coherence(model: Model, shards: Iterable[Shard]) -> Coherence:
    """Read the shards once, in memory that does not grow with them."""
    counter = Cooccurrences.of_model(model)
    for shard in shards:
        counter.add(shard)
    return counter.coherence()


class Cooccurrences:
    """Counts the contexts that hold each pair of a topic's words, shard by shard."""

    def __init__(self, topics: Sequence[Sequence[str]]) -> None:
        """Every topic has the same number of words, best first."""
        self._numbers: dict[str, int] = {}
        self._topics = np.array(
            [[self._numbers.setdefault(w, len(self._numbers)) for w in words] for words in topics]
        )
        n_topics, top = self._topics.shape
        if top > MOST_TOP_WORDS:
            raise ValueError(f"Coherence takes at most {MOST_TOP_WORDS} words a topic.")
        self._together = np.zeros((len(_WIDTHS), n_topics, top, top))
        self._contexts = np.zeros(len(_WIDTHS))

    @classmethod
    def of_model(cls, model: Model, top: int = TOP_WORDS) -> Self:
        ranked = top_words(model.weights, top).tolist()
        return cls([[model.vocabulary.words[word] for word in row] for row in ranked])

    def add(self, shard: Shard) -> None:
        words, lengths = shard.numbered(self._numbers), np.diff(shard.offsets)
        places = np.flatnonzero(words >= 0)
        places = np.sort(words[places].astype(np.int64) << 40 | places) & (_WHOLE_DOCUMENT - 1)
        words, owners = words[places], np.repeat(np.arange(len(lengths)), lengths)[places]
        places -= shard.offsets[owners]
        for measure, width in enumerate(_WIDTHS):
            width = width if shard.ordered else _WHOLE_DOCUMENT
            firsts = offsets_of(np.maximum(lengths - width + 1, lengths > 0))
            first = firsts[owners]
            starts = first + np.maximum(places - width + 1, 0)
            stops = np.minimum(first + places + 1, firsts[owners + 1])
            self._count(self._together[measure], *_merged(words, starts, stops))
            self._contexts[measure] += firsts[-1]

    def coherence(self) -> Coherence:
        shares = self._together / np.maximum(self._contexts, 1)[:, None, None, None]
        present = np.diagonal(shares[0], axis1=1, axis2=2) > 0
        scores = np.tile([-1, np.log(_EPSILON), 0], (len(present), 1))  # the worst there are
        for topic in np.flatnonzero(present.sum(axis=1) > 1):
            narrow, whole, wide = shares[:, topic][:, present[topic]][:, :, present[topic]]
            pairs = np.tril_indices(len(narrow), -1)
            conditionals = (whole + _EPSILON) / whole.diagonal()
            scores[topic] = (
                _npmi(narrow)[pairs].mean(),
                np.log(conditionals[pairs]).mean(),
                _mean_cosine_with_sum(_npmi(wide)),
            )
        npmi, umass, c_v = scores.T
        return Coherence(npmi, umass, c_v, (~present).sum(axis=1))

    def _count(self, together: Floats, words: Ints, edges: Longs) -> None:
        """`edges` has a row for each stretch: the contexts at which its word comes and goes."""
        bounds = np.searchsorted(words, np.arange(len(self._numbers) + 1)).tolist()
        for topic, members in enumerate(self._topics.tolist()):
            changes = [
                edges[bounds[word] : bounds[word + 1]].ravel() * MOST_TOP_WORDS + rank
                for rank, word in enumerate(members)
            ]
            together[topic] += _shared_contexts(np.sort(np.concatenate(changes)), len(members))


def _merged(words: Ints, starts: Longs, stops: Longs) -> tuple[Ints, Longs]:
    """Join the stretches of a word that overlap. They come sorted by word, then by place."""
    opens = np.ones(len(words), np.bool_)
    opens[1:] = (words[1:] != words[:-1]) | (starts[1:] > stops[:-1])
    return words[opens], np.column_stack([starts[opens], stops[np.roll(opens, -1)]])


def _shared_contexts(changes: Longs, top: int) -> Floats:
    """From the ordered changes to a set of words, how long each pair was in it."""
    contexts, ranks = changes // MOST_TOP_WORDS, changes & (MOST_TOP_WORDS - 1)
    sets, sorted_as = np.unique(np.bitwise_xor.accumulate(1 << ranks[:-1]), return_inverse=True)
    durations = np.bincount(sorted_as, np.diff(contexts), len(sets))
    members = (sets[:, None] >> np.arange(top) & 1).astype(np.float64)
    shared: Floats = (members.T * durations) @ members
    return shared


def _npmi(shares: Floats) -> Floats:
    surprise, alone = -np.log(shares + _EPSILON), -np.log(shares.diagonal())
    everywhere = shares == 1
    return np.where(everywhere, 1, (alone + alone[:, None]) / np.where(everywhere, 1, surprise) - 1)


def _mean_cosine_with_sum(vectors: Floats) -> float:
    total = vectors.sum(axis=0)
    norms = np.linalg.norm(vectors, axis=1) * np.linalg.norm(total)
    return float(np.mean(vectors @ total / np.maximum(norms, _EPSILON)))
