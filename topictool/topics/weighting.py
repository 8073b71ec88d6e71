"""How LSA turns a document's counts into a vector of length 1."""

from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats
from topictool.corpus.bags import Counts

WEIGHTINGS = ("log-entropy", "tf-idf")


class Weighting(NamedTuple):
    name: str
    word_weights: Floats  # low for a word that is everywhere, but never zero

    def values(self, counts: Counts) -> Floats:
        """What stands in place of each count."""
        amounts = counts.counts.astype(np.float64)
        local = np.log1p(amounts) if self.name == "log-entropy" else amounts
        values = local * self.word_weights[counts.words]
        owners = np.repeat(np.arange(len(counts.offsets) - 1), np.diff(counts.offsets))
        normalised: Floats = values / np.sqrt(np.bincount(owners, values**2))[owners]
        return normalised
