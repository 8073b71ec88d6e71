"""The terms that a model knows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, count
from typing import Self

import numpy as np

from topictool.core.arrays import Bools, Longs
from topictool.corpus.bags import Bags
from topictool.corpus.negation import PREFIX
from topictool.corpus.phrases import JOINER
from topictool.corpus.shard import Shard


@dataclass(frozen=True, eq=False)
class Vocabulary:
    words: Sequence[str]
    term_counts: Longs  # tokens of each word in the training corpus
    document_counts: Longs  # documents that have each word

    def __len__(self) -> int:
        return len(self.words)

    @classmethod
    def of_shards(cls, shards: Iterable[Shard]) -> Self:
        """Every term that the shards list, in order of first listing."""
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        totals = np.zeros((2, 0), np.int64)
        for shard in shards:
            known = np.fromiter(map(numbers.__getitem__, shard.terms), np.int32)
            if len(numbers) > totals.shape[1]:
                totals = np.pad(totals, ((0, 0), (0, len(numbers))))
            words = known[shard.tokens]
            np.add.at(totals[0], words, 1)
            np.add.at(totals[1], Bags(words, shard.offsets).counts().words, 1)
        return cls(list(numbers), *totals[:, : len(numbers)])

    @cached_property
    def positions(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    def where(self, kept: Bools) -> "Vocabulary":
        words = list(compress(self.words, kept.tolist()))
        return Vocabulary(words, self.term_counts[kept], self.document_counts[kept])

    def most_frequent(self, most: int | None = None) -> "Vocabulary":
        """The words from the most frequent down, ties by spelling."""
        by_spelling = np.array(sorted(range(len(self)), key=self.words.__getitem__), np.int64)
        order = by_spelling[np.argsort(-self.term_counts[by_spelling], kind="stable")][:most]
        words = [self.words[position] for position in order.tolist()]
        return Vocabulary(words, self.term_counts[order], self.document_counts[order])

    def encode(self, shard: Shard, *, exactly: bool = False) -> Bags:
        """The shard's documents, less the terms that are not in this vocabulary.

        Unless `exactly`, a word known only within a phrase counts as that phrase: `throat` must
        not be unknown just because every throat in the training corpus was sore.
        """
        words = shard.numbered(self.positions if exactly else self.with_phrase_parts)
        return Bags(words, shard.offsets).tokens_where(words >= 0)

    @cached_property
    def with_phrase_parts(self) -> dict[str, int]:
        phrases = [word for word in self.words if JOINER in word and not word.startswith(PREFIX)]
        parts = {
            part: self.positions[phrase]
            for phrase in reversed(phrases)
            for part in phrase.split(JOINER, 1)
        }
        return parts | self.positions
