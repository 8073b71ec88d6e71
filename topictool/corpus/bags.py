"""Documents as numbers: what trainers and fold-in work on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from topictool.core.arrays import Bools, Ints, Longs, Singles, offsets_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Counts(NamedTuple):
    """Each document's distinct words in ascending order, and how often each occurs."""

    words: Ints
    counts: Singles
    offsets: Longs

    def owners(self) -> Longs:
        """The document of each entry."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def matrix(self, n_words: int) -> csr_array:
        from scipy.sparse import csr_array

        shape = (len(self.offsets) - 1, n_words)
        offsets = self.offsets.astype(np.int32) if len(self.words) < 2**31 else self.offsets
        return csr_array((self.counts, self.words, offsets), shape=shape)


@dataclass(frozen=True, eq=False)
class Bags:
    """Document d is words[offsets[d]:offsets[d + 1]]: positions in a vocabulary, in text order."""

    words: Ints
    offsets: Longs

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @classmethod
    def joined(cls, parts: Sequence[Bags]) -> Bags:
        if len(parts) == 1:
            return parts[0]
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.concatenate([part.words for part in parts]), offsets_of(lengths))

    @property
    def lengths(self) -> Longs:
        return np.diff(self.offsets)

    def owners(self) -> Ints:
        """The document of each token."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    def tokens_where(self, kept: Bools) -> Bags:
        """The same documents with only some of their tokens."""
        return Bags(self.words[kept], np.searchsorted(np.flatnonzero(kept), self.offsets))

    def documents_where(self, kept: Bools) -> Bags:
        return Bags(self.words[np.repeat(kept, self.lengths)], offsets_of(self.lengths[kept]))

    def at(self, documents: Longs, most_tokens: int | None = None) -> Bags:
        """These documents in this order. A longer one than `most_tokens` is thinned evenly."""
        whole = self.offsets[documents + 1] - self.offsets[documents]
        lengths = np.minimum(whole, most_tokens) if most_tokens else whole
        offsets = offsets_of(lengths)
        places = np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths)
        if most_tokens:
            places = places * np.repeat(whole, lengths) // np.repeat(lengths, lengths)
        return Bags(self.words[np.repeat(self.offsets[documents], lengths) + places], offsets)

    def between(self, start: int, stop: int) -> Bags:
        offsets = self.offsets[start : stop + 1]
        return Bags(self.words[offsets[0] : offsets[-1]], offsets - offsets[0])

    def spans(self, most_tokens: int) -> Iterator[tuple[int, int]]:
        """Where runs of whole documents of about `most_tokens` tokens start and stop."""
        cuts = np.searchsorted(self.offsets, np.arange(0, self.offsets[-1], most_tokens))
        return pairwise(sorted({0, *cuts.tolist(), len(self)}))

    def pieces(self, most_tokens: int) -> Iterator[Bags]:
        """Those runs, without copying."""
        return starmap(self.between, self.spans(most_tokens))

    def halves(self, *, ordered: bool) -> tuple[Bags, Bags]:
        """Deal each document's tokens to two halves in turn.

        Counts list a word's tokens side by side, and dealing those would put nearly every repeated
        word in both halves. So unless `ordered`, they are first shuffled, by a hash.
        """
        bags, owners = self, self.owners()
        places = np.arange(len(owners)) - self.offsets[owners]
        if not ordered:
            keys = self.words.astype(np.int64) << 32 | places
            for _ in range(3):
                keys = (keys ^ keys >> 31) * 0x2545F4914F6CDD1D
            bags = Bags(self.words[np.lexsort((keys, owners))], self.offsets)
        return bags.tokens_where(places & 1 == 0), bags.tokens_where(places & 1 == 1)

    def counts(self) -> Counts:
        pairs = self.owners().astype(np.int64) << 32 | self.words
        pairs.sort()
        starts = np.flatnonzero(np.diff(pairs, prepend=-1))
        counts = np.diff(starts, append=len(pairs)).astype(np.float32)
        words = (pairs[starts] & 0xFFFFFFFF).astype(np.int32)
        return Counts(words, counts, np.searchsorted(starts, self.offsets))
