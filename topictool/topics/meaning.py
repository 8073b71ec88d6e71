"""What a model keeps in order to give a new document a prior of its own.

The prior is alpha plus a few tokens, which a softmax deals among the topics by how near the
document's meaning is to each. docs/methods.md explains it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from topictool.core.arrays import Floats, Longs, Singles
from topictool.core.errors import InputError
from topictool.core.machine import Workers
from topictool.corpus.bags import Counts
from topictool.sources.document import Document
from topictool.topics.fold_in import project

COSINE_SCALE = 127
PROBE = "A sentence by which to know the encoder again."

_LEAST_SCORE = -40  # below the best; subnormal weights would be slow
_CLAIM_POWER = 3  # so that a document's prior goes mostly to one piece of a split topic
_LEAST_SAME = 0.999  # cosine between an encoder's vectors for the probe, then and now


class Encoding(NamedTuple):
    """A sentence encoder's part in the prior."""

    name: str
    centres: Singles  # a column per topic: a weight for each dimension, and then a constant
    probe: Singles
    strength: float  # in place of that of the words alone

    def scores(self, documents: Sequence[Document], workers: Workers) -> Singles:
        from topictool.topics.pretrained import encode, text_to_encode

        vectors = encode(self.name, [PROBE, *map(text_to_encode, documents)], workers)
        if vectors[0].shape != self.probe.shape or vectors[0] @ self.probe < _LEAST_SAME:
            raise InputError(
                f"The encoder {self.name} is not the one that this model was trained with;"
                " put that one back, or train again."
            )
        scores: Singles = vectors[1:] @ self.centres[:-1] + self.centres[-1]
        return scores


@dataclass(frozen=True, eq=False)
class Meaning:
    source: str  # of the word vectors, for people
    cosines: NDArray[np.int8]  # of each word's vector with each topic's centre, times COSINE_SCALE
    lengths: Singles  # of the words' vectors
    sharpness: float  # of the softmax
    strength: float  # the tokens that it deals
    encoding: Encoding | None = None
    heirs: Sequence[Sequence[int]] = ()  # after a split: the parts that each column's tokens go to

    def __str__(self) -> str:
        strength = (self.encoding or self).strength
        return f"worth {strength:g} tokens, by vectors from {self.source}"

    def tokens(
        self, counts: Counts, encoded: Singles | None, prepare: Callable[[Any], Any]
    ) -> Floats:
        """What each document adds to alpha. `encoded` has an encoder's scores of the texts."""
        n_entries, owners = np.diff(counts.offsets), counts.owners()
        values = (1 + np.log(counts.counts, dtype=np.float64)) * self.lengths[counts.words]
        # The length of a document's vector, were its words unrelated
        lengths = np.sqrt(np.bincount(owners, values**2, len(n_entries)))
        values *= self.sharpness / COSINE_SCALE / np.maximum(lengths, 1e-30)[owners]
        scores, strength = np.zeros((len(n_entries), self.cosines.shape[1])), self.strength
        prepare(project)(self.cosines, counts.words, values, counts.offsets, scores)
        if self.encoding and encoded is not None:
            scores, strength = scores + encoded, self.encoding.strength
        tokens: Floats = softmax(scores) * (strength * (n_entries > 0))[:, None]
        return tokens

    def inherited(self, tokens: Floats, claims: Floats) -> Floats:
        """Each column's tokens, divided among its heirs by their claims on the document."""
        whole = [column for column, heirs in enumerate(self.heirs) if len(heirs) == 1]
        shares = np.zeros_like(claims)
        shares[:, [self.heirs[column][0] for column in whole]] = tokens[:, whole]
        for column in sorted(set(range(len(self.heirs))) - set(whole)):
            heirs = list(self.heirs[column])
            theirs = claims[:, heirs] ** _CLAIM_POWER + 1e-30
            shares[:, heirs] += tokens[:, [column]] * theirs / theirs.sum(axis=1, keepdims=True)
        return shares

    def after_split(self, successors: Sequence[Sequence[int]]) -> Self:
        """`successors` has the new parts that take the place of each old one."""
        heirs = self.heirs or [[column] for column in range(self.cosines.shape[1])]
        heirs = [sorted({new for old in olds for new in successors[old]}) for olds in heirs]
        return replace(self, heirs=heirs)

    def of_topics(self, topics: Sequence[int] | Longs) -> Self:
        """With only these topics, in this order."""
        encoding = self.encoding
        encoding = encoding and encoding._replace(centres=encoding.centres.take(topics, axis=1))
        return replace(self, cosines=self.cosines.take(topics, axis=1), encoding=encoding)

    def for_words(self, places: Longs, n_words: int) -> Self:
        """For a larger vocabulary, in which its words have these places. The rest add nothing."""
        cosines = np.zeros((n_words, self.cosines.shape[1]), np.int8)
        lengths = np.zeros(n_words, np.float32)
        cosines[places], lengths[places] = self.cosines, self.lengths
        return replace(self, cosines=cosines, lengths=lengths)

    def to_stored(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        facts = {"source": self.source, "sharpness": self.sharpness, "strength": self.strength}
        facts["heirs"] = self.heirs
        arrays: dict[str, NDArray[Any]] = {"cosines": self.cosines, "vector_lengths": self.lengths}
        if encoding := self.encoding:
            facts |= {"encoder": encoding.name, "encoder_strength": encoding.strength}
            arrays |= {"encoder_centres": encoding.centres, "encoder_probe": encoding.probe}
        return facts, arrays

    @classmethod
    def from_stored(cls, facts: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Raises KeyError, TypeError or ValueError if it is unsound."""
        cosines, lengths, encoding = arrays["cosines"], arrays["vector_lengths"], None
        numbers = [float(facts["sharpness"]), float(facts["strength"])]
        heirs, (n_words, n_parts) = facts.get("heirs", ()), arrays["weights"].shape
        fits = cosines.shape == (n_words, len(heirs) or n_parts) and lengths.shape == (n_words,)
        fits = fits and all(0 <= part < n_parts for parts in heirs for part in parts)
        if "encoder" in facts:
            centres, probe = arrays["encoder_centres"], arrays["encoder_probe"]
            numbers.append(float(facts["encoder_strength"]))
            encoding = Encoding(str(facts["encoder"]), centres, probe, numbers[2])
            fits = fits and centres.shape == (len(probe) + 1, cosines.shape[1])
        if not (fits and all(0 <= number < np.inf for number in numbers)):
            raise ValueError("the documents' priors are unsound")
        return cls(str(facts["source"]), cosines, lengths, numbers[0], numbers[1], encoding, heirs)


def softmax[Scores: (Floats, Singles)](scores: Scores) -> Scores:
    """Of each row. SciPy's would take longer to import than a note takes to place."""
    weights: Scores = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), _LEAST_SCORE))
    weights /= weights.sum(axis=1, keepdims=True)
    return weights
