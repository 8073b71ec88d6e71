"""Analysed documents, in pieces that each stand alone."""

import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, compress, count, pairwise, repeat
from typing import Self

import numpy as np
from numpy.typing import NDArray

from topictool.core.arrays import Bools, Ints, Longs, offsets_of
from topictool.sources.document import Document

# The bits of Shard.layout: the first term of a line, the last before a colon, the first after [.
LINE_START, LABEL, BRACKETED = 2, 4, 8

_IN_ALPHABETICAL_ORDER = 0.9  # of neighbours
_BASE = 0x5851F42D4C957F2D  # of the hashes of spans; it is odd, so it has an inverse


@dataclass(frozen=True, eq=False)
class Shard:
    """A run of documents. Document d is tokens[offsets[d]:offsets[d + 1]], indices into terms."""

    ids: Sequence[str]
    terms: Sequence[str]
    tokens: Ints
    offsets: Longs
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    ordered: bool = True  # false if it came from counts, which have lost the order of words
    # Until phrases are applied: whether each token stood right after the one before it.
    adjacent: Bools | None = None
    passages: bool = False  # true if ID#n among the ids means passage n of the document ID
    documents: Sequence[Document] = ()  # as they were read; a stored shard has none
    layout: NDArray[np.uint8] | None = None  # of each token, until boilerplate is dropped
    characters: tuple[int, int] = (0, 0)  # read, and set aside as parts of messages; not stored

    @classmethod
    def of_terms(cls, documents: Iterable[Sequence[str]]) -> Shard:
        """Documents given as lists of terms, with their positions as ids."""
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        tokens, ends = array("i"), [0]
        for terms in documents:
            tokens.fromlist(list(map(numbers.__getitem__, terms)))
            ends.append(len(tokens))
        ids = list(map(str, range(len(ends) - 1)))
        return cls(ids, list(numbers), np.frombuffer(tokens, np.int32), np.array(ends, np.int64))

    def of(self, documents: Sequence[Document]) -> Self:
        """This shard as that of these documents, with their ids and kept columns."""
        names = dict.fromkeys(chain.from_iterable(each.columns for each in documents))
        return replace(
            self,
            ids=[each.id for each in documents],
            columns={name: [each.columns.get(name, "") for each in documents] for name in names},
            passages=bool(documents) and documents[0].source is not None,
            documents=documents,
        )

    def term_lists(self) -> Iterator[list[str]]:
        """Each document's terms."""
        spelled = np.array(self.terms, dtype=object)[self.tokens]
        return (spelled[start:stop].tolist() for start, stop in pairwise(self.offsets.tolist()))

    def readable(self) -> Sequence[Document]:
        """The documents as they were read. Of a stored corpus or counts, terms stand for text."""
        if len(self.documents) == len(self.ids):
            return self.documents
        return [
            Document(
                name,
                " ".join(terms),
                {column: cells[row] for column, cells in self.columns.items()},
                name.rpartition("#")[0] if self.passages else None,
            )
            for row, (name, terms) in enumerate(zip(self.ids, self.term_lists(), strict=True))
        ]

    def is_alphabetical(self) -> bool:
        """Whether these are bags of words that were saved as text, so that order means nothing."""
        initials = np.array([ord(term[0]) for term in self.terms], np.int64)[self.tokens]
        steps = np.diff(initials)
        restarts = len(self.ids)  # each document starts the alphabet again
        within, rising = int(np.count_nonzero(steps)) - restarts, int((steps > 0).sum())
        return within > restarts and rising > _IN_ALPHABETICAL_ORDER * within

    def numbered(self, numbers: Mapping[str, int]) -> Ints:
        """Each token's number in another list of terms, or -1."""
        known = np.fromiter(map(numbers.get, self.terms, repeat(-1)), np.int32, len(self.terms))
        return known[self.tokens]

    @cached_property
    def token_hashes(self) -> Longs:
        """They depend only on spelling, so they are the same in every shard and every run."""
        return hashes_of(self.terms)[self.tokens]

    @cached_property
    def source_offsets(self) -> Longs:
        """As `offsets`, with the passages of a document taken together."""
        is_edge = np.append(self.starts_source(), True)
        is_edge[0] = True
        return self.offsets.compress(is_edge)

    def span_hashes(self, starts: Longs, stops: Longs, salt: int = 0) -> Longs:
        """A hash of each tokens[start:stop], which does not depend on where it lies."""
        sums, inverse_powers = self._running_hashes
        return _mixed((sums[stops] - sums[starts]) * inverse_powers[starts] + salt)

    @cached_property
    def _running_hashes(self) -> tuple[Longs, Longs]:
        """Running sums of a polynomial in _BASE (Karp and Rabin 1987), modulo 2 ** 64."""
        powers, inverse_powers = (
            np.full(len(self.tokens) + 1, base, np.uint64).cumprod().view(np.int64)
            for base in (_BASE, pow(_BASE, -1, 1 << 64))
        )
        return offsets_of(self.token_hashes * powers[:-1]), inverse_powers

    def tokens_where(self, kept: Bools) -> Self:
        """The same documents with only some of their tokens, and with no layout."""
        places, adjacent = np.flatnonzero(kept), None
        if self.adjacent is not None:
            adjacent = self.adjacent[places] & (np.diff(places, prepend=-1) == 1)
        offsets = np.searchsorted(places, self.offsets)
        tokens = self.tokens[places]
        return replace(self, tokens=tokens, offsets=offsets, adjacent=adjacent, layout=None)

    def starts_source(self) -> Bools:
        """For each document: whether it is a whole one, or the first passage of one."""
        if not self.passages:
            return np.ones(len(self.ids), np.bool_)
        return np.array([name.endswith("#1") for name in self.ids], np.bool_)

    def between(self, start: int, stop: int) -> Self:
        """Some of the documents, once phrases are joined."""
        offsets = self.offsets[start : stop + 1]
        return replace(
            self,
            ids=self.ids[start:stop],
            tokens=self.tokens[offsets[0] : offsets[-1]],
            offsets=offsets - offsets[0],
            columns={name: cells[start:stop] for name, cells in self.columns.items()},
            documents=self.documents[start:stop],
        )

    def documents_where(self, kept: Bools) -> Self:
        lengths = np.diff(self.offsets)
        tokens = np.repeat(kept, lengths)
        return replace(
            self,
            ids=list(compress(self.ids, kept)),
            tokens=self.tokens[tokens],
            offsets=offsets_of(lengths[kept]),
            columns={name: list(compress(cells, kept)) for name, cells in self.columns.items()},
            layout=None if self.layout is None else self.layout[tokens],
            documents=list(compress(self.documents, kept)),
            adjacent=None if self.adjacent is None else self.adjacent[tokens],
        )


@dataclass
class Size:
    """Running totals of the shards that are added."""

    documents: int = 0
    sources: int = 0  # documents, before they were cut into passages
    tokens: int = 0
    only_counts: bool = True
    has_passages: bool = False
    characters: int = 0
    characters_set_aside: int = 0

    def add(self, shard: Shard) -> None:
        self.documents += len(shard.ids)
        self.sources += int(shard.starts_source().sum())
        self.tokens += len(shard.tokens)
        self.only_counts &= not shard.ordered
        self.has_passages |= shard.passages
        self.characters += shard.characters[0]
        self.characters_set_aside += shard.characters[1]


def hashes_of(terms: Sequence[str]) -> Longs:
    spellings = map(str.encode, terms, repeat("utf-8"), repeat("surrogatepass"))
    return _mixed(np.fromiter(map(zlib.crc32, spellings), np.int64, len(terms)) + 1)


def _mixed(keys: Longs) -> Longs:
    keys = (keys ^ keys >> 31) * _BASE
    return keys ^ keys >> 29 & (1 << 35) - 1


def with_sources(shards: Iterable[Shard]) -> Iterator[tuple[Shard, Longs]]:
    """Each shard, and its documents' numbers from 0, where the passages of one share a number."""
    last = -1
    for shard in shards:
        starts = shard.starts_source()
        yield shard, last + np.cumsum(starts)
        last += int(starts.sum())
