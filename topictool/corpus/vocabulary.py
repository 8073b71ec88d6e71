"""The terms that a model knows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np

from topictool.core.arrays import Longs
from topictool.corpus.bags import Bags
from topictool.corpus.shard import Shard


@dataclass(frozen=True, eq=False)
class Vocabulary:
    words: Sequence[str]
    term_counts: Longs  # tokens of each word in the training corpus
    document_counts: Longs  # documents that have each word

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def positions(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    def encode(self, shard: Shard) -> Bags:
        """The shard's documents, less the terms that are not in this vocabulary."""
        known = np.fromiter(map(self.positions.get, shard.terms, repeat(-1)), np.int32)
        words = known[shard.tokens]
        return Bags(words, shard.offsets).tokens_where(words >= 0)
