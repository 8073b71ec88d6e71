"""A whole corpus, seen through the vocabulary chosen for it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from topictool.corpus.analyzer import Analyzer
from topictool.corpus.bags import Bags
from topictool.corpus.shard import Shard
from topictool.corpus.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class Corpus:
    """Shards keep every term; pruning is only the choice of vocabulary."""

    shards: Sequence[Shard]
    analyzer: Analyzer
    vocabulary: Vocabulary

    @classmethod
    def of_terms(cls, documents: Sequence[Sequence[str]]) -> "Corpus":
        """Documents given as lists of terms, all of which are kept."""
        shard = Shard.of_terms(documents)
        spread = Counter(term for document in documents for term in set(document))
        document_counts = np.array([spread[term] for term in shard.terms])
        vocabulary = Vocabulary(shard.terms, np.bincount(shard.tokens), document_counts)
        return cls([shard], Analyzer(ready_made=True), vocabulary)

    @property
    def n_documents(self) -> int:
        return sum(len(shard.ids) for shard in self.shards)

    @property
    def n_tokens(self) -> int:
        return int(self.vocabulary.term_counts.sum())

    def bags(self) -> Iterator[Bags]:
        """The documents as positions in the vocabulary, a shard at a time."""
        return map(self.vocabulary.encode, self.shards)
