"""A whole corpus, seen through the vocabulary chosen for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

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

    def __repr__(self) -> str:
        return f"<Corpus: {self.summary}>"

    @classmethod
    def of_terms(cls, documents: Sequence[Sequence[str]]) -> Corpus:
        """Documents given as lists of terms, all of which are kept."""
        shard = Shard.of_terms(documents)
        return cls([shard], Analyzer.for_terms(shard.terms), Vocabulary.of_shards([shard]))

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

    def as_stored(self) -> StoredCorpus:
        """What reading it again takes, to give the same corpus."""
        return StoredCorpus(self.analyzer.unlearned(), self.choices, self.shards)

    def final_shards(self) -> Iterator[Shard]:
        """The shards with phrases joined, as a trained model would be given them."""
        return map(self.analyzer.finish, self.shards)

    def bags(self) -> Iterator[Bags]:
        """The documents as positions in the vocabulary, a shard at a time."""
        return iter(self.shard_bags)

    @cached_property
    def shard_bags(self) -> Sequence[Bags]:
        """Each shard's bags by its index. They are worked out once; a fetch is then one copy."""
        kind = np.min_scalar_type(len(self.vocabulary))

        def unpacked(record: memoryview) -> Bags:
            n_documents = int(np.frombuffer(record, np.int64, 1)[0])
            offsets = np.frombuffer(record, np.int64, n_documents + 1, 8)
            words = np.frombuffer(record[8 + offsets.nbytes :], kind)
            return Bags(words.astype(np.int32), offsets.copy())

        packed = partial(_packed_bags, self.analyzer, self.vocabulary, kind)
        return Spool(map_shards(packed, self.shards, self.n_processes)).items(unpacked)


def _packed_bags(analyzer: Analyzer, vocabulary: Vocabulary, kind: np.dtype, shard: Shard) -> bytes:
    bags = vocabulary.encode(analyzer.finish(shard))
    return np.append(len(bags), bags.offsets).tobytes() + bags.words.astype(kind).tobytes()
