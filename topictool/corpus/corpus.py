"""A whole corpus, seen through the vocabulary chosen for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from topictool.core.arrays import Longs
from topictool.core.errors import counted
from topictool.core.table import Table
from topictool.corpus.bags import Bags
from topictool.corpus.spool import Spool
from topictool.corpus.stored import StoredCorpus, map_shards
from topictool.corpus.vocabulary import Vocabulary
from topictool.text.analyzer import Analyzer
from topictool.text.shard import Shard


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Analysed documents with their ids and columns. Every call takes one in place of documents.

    Its shards keep every word; the analyzer's phrases and the vocabulary are views of them.
    """

    shards: Sequence[Shard]
    analyzer: Analyzer
    vocabulary: Vocabulary
    n_processes: int = 1  # that may be started to work out the bags
    too_common: Sequence[str] = ()  # pruned as telling no topics apart, however much text is added
    choices: dict[str, Any] = field(default_factory=dict)  # about phrases and pruning
    originals: Sequence[Shard] = ()  # if `shards` are without boilerplate and duplicates
    counted: CountedShards | None = None
    thresholds: dict[str, Any] = field(default_factory=dict)  # that pruning used

    def __repr__(self) -> str:
        return f"<Corpus: {self.summary}>"

    @classmethod
    def of_terms(cls, documents: Sequence[Sequence[str]]) -> Corpus:
        """Documents given as lists of terms, all of which are kept."""
        shard = Shard.of_terms(documents)
        return cls([shard], Analyzer.for_terms(shard.terms), Vocabulary.of_shards([shard]))

    def of_bags(self, bags: Bags) -> Corpus:
        """A corpus of these documents alone, in which the words keep their positions."""
        ids, ordered = list(map(str, range(len(bags)))), self.is_ordered
        shard = Shard(ids, self.vocabulary.words, bags.words, bags.offsets, ordered=ordered)
        return Corpus([shard], Analyzer(ready_made=True), Vocabulary.of_shard(shard))

    def sample(self, documents: Longs, most_tokens: int | None = None) -> Bags:
        """The documents with these ascending numbers, each thinned to `most_tokens`."""
        parts = self._by_shard(documents)
        return Bags.joined([self.shard_bags[index].at(at, most_tokens) for index, at in parts])

    def final_shards_of(self, documents: Longs) -> Iterator[Shard]:
        """The same documents with all their terms, the pruned ones too."""
        for index, places in self._by_shard(documents):
            shard = self.shards[index]
            chosen = shard.documents_where(np.isin(np.arange(len(shard.ids)), places))
            yield self.analyzer.finish(chosen)

    def _by_shard(self, documents: Longs) -> Iterator[tuple[int, Longs]]:
        """The index of each shard that has some of them, and their places in it."""
        first = 0
        for index, size in enumerate(map(len, self.shard_bags)):
            start, stop = np.searchsorted(documents, [first, first + size])
            if start < stop:
                yield index, documents[start:stop] - first
            first += size

    @cached_property
    def is_ordered(self) -> bool:
        return all(shard.ordered for shard in self.shards)

    @cached_property
    def n_documents(self) -> int:
        return sum(map(len, self.shard_bags))

    @property
    def n_tokens(self) -> int:
        return int(self.vocabulary.term_counts.sum())

    @property
    def summary(self) -> str:
        return (
            f"{counted(self.n_documents, 'document')}, {counted(self.n_tokens, 'token')} "
            f"and {counted(len(self.vocabulary), 'term')}"
        )

    def documents(self) -> Table:
        """Each document's id, number of tokens and kept columns, in the order of `bags`."""
        names = list(self.shards[0].columns)
        batches = [
            [shard.ids, bags.lengths.tolist(), *(shard.columns[name] for name in names)]
            for shard, bags in zip(self.shards, self.bags(), strict=True)
        ]
        return Table(["id", "tokens", *names], batches=batches)

    @property
    def as_read(self) -> Sequence[Shard]:
        return self.originals or self.shards

    def as_stored(self) -> StoredCorpus:
        """What reading it again takes, to give the same corpus."""
        return StoredCorpus(self.analyzer.unlearned(), self.choices, self.as_read)

    def final_shards(self) -> Iterator[Shard]:
        """The shards with phrases joined, as a trained model would be given them."""
        return map(self.analyzer.finish, self.shards)

    def bags(self) -> Iterator[Bags]:
        """The documents to train on, as positions in the vocabulary. A duplicate is empty."""
        return iter(self.shard_bags)

    def all_bags(self) -> Iterator[Bags]:
        """The same with every duplicate in full, as `infer` would read them."""
        if not self.originals:
            return self.bags()
        return map_shards(
            partial(_bags_of, self.analyzer, self.vocabulary), self.originals, self.n_processes
        )

    @cached_property
    def shard_bags(self) -> Sequence[Bags]:
        """Each shard's bags by its index. They are worked out once; a fetch is then one copy."""
        kind = np.min_scalar_type(len(self.vocabulary))
        if self.counted:
            parts = self.counted.bags(self.vocabulary)
        else:
            parts = map(self.vocabulary.encode, self.final_shards())
        return Spool(_packed(bags, kind) for bags in parts).items(partial(_unpacked, kind))


class CountedShards:
    """Shards whose terms have been counted, kept as numbers so that they need no second reading."""

    def __init__(self) -> None:
        self._hashes, self._tokens = Spool(), Spool()

    def count(
        self, shards: Sequence[Shard], analyzer: Analyzer, n_processes: int
    ) -> Iterator[Vocabulary]:
        """Yield each shard's terms, once the analyzer has finished them."""
        for terms, record in map_shards(partial(_counted, analyzer), shards, n_processes):
            self._hashes.append(_hashes_of(terms).tobytes())
            self._tokens.append(record)
            yield terms

    def bags(self, vocabulary: Vocabulary) -> Iterator[Bags]:
        known = _hashes_of(vocabulary)
        order = known.argsort()
        known, tokens = known[order], self._tokens.items(partial(_unpacked, np.dtype(np.int32)))
        for record, bags in zip(self._hashes.items(bytes), tokens, strict=True):
            hashes = np.frombuffer(record, np.int64)
            places = np.searchsorted(known, hashes).clip(max=len(known) - 1)
            words = np.where(known[places] == hashes, order[places], -1).astype(np.int32)[
                bags.words
            ]
            yield Bags(words, bags.offsets).tokens_where(words >= 0)


def _hashes_of(terms: Vocabulary) -> Longs:
    return np.fromiter(map(hash, terms.words), np.int64, len(terms))


def _counted(analyzer: Analyzer, shard: Shard) -> tuple[Vocabulary, bytes]:
    terms, bags = Vocabulary.with_bags(analyzer.finish(shard))
    return terms, _packed(bags, np.dtype(np.int32))


def _bags_of(analyzer: Analyzer, vocabulary: Vocabulary, shard: Shard) -> Bags:
    return vocabulary.encode(analyzer.finish(shard))


def _packed(bags: Bags, kind: np.dtype) -> bytes:
    return np.append(len(bags), bags.offsets).tobytes() + bags.words.astype(kind).tobytes()


def _unpacked(kind: np.dtype, record: memoryview) -> Bags:
    n_documents = int(np.frombuffer(record, np.int64, 1)[0])
    offsets = np.frombuffer(record, np.int64, n_documents + 1, 8)
    words = np.frombuffer(record[8 + offsets.nbytes :], kind)
    return Bags(words.astype(np.int32), offsets.copy())
