"""A whole corpus, seen through the vocabulary chosen for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from topictool.corpus.analyzer import Analyzer
from topictool.corpus.bags import Bags
from topictool.corpus.shard import Shard
from topictool.corpus.vocabulary import Vocabulary

if TYPE_CHECKING:
    from sklearn.feature_extraction.text import CountVectorizer


@dataclass(frozen=True, eq=False)
class Corpus:
    """Shards keep every word; the analyzer's phrases and the vocabulary are views of them."""

    shards: Sequence[Shard]
    analyzer: Analyzer
    vocabulary: Vocabulary

    @classmethod
    def of_terms(cls, documents: Sequence[Sequence[str]]) -> "Corpus":
        """Documents given as lists of terms, all of which are kept."""
        shard = Shard.of_terms(documents)
        return cls([shard], Analyzer.for_terms(shard.terms), Vocabulary.of_shards([shard]))

    @property
    def n_documents(self) -> int:
        return sum(len(shard.ids) for shard in self.shards)

    @property
    def n_tokens(self) -> int:
        return int(self.vocabulary.term_counts.sum())

    def final_shards(self) -> Iterator[Shard]:
        """The shards with phrases joined, as a trained model would be given them."""
        return map(self.analyzer.join_phrases, self.shards)

    def bags(self) -> Iterator[Bags]:
        """The documents as positions in the vocabulary, a shard at a time."""
        return (self.vocabulary.encode(shard, exactly=True) for shard in self.final_shards())

    def vectorizer(self) -> "CountVectorizer":
        """scikit-learn's vectorizer with this corpus's analyzer and vocabulary."""
        from sklearn.feature_extraction.text import CountVectorizer

        return CountVectorizer(analyzer=self.analyzer, vocabulary=self.vocabulary.positions)
