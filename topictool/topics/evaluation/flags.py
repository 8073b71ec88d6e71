"""Topics that deserve a second look, told from the model alone. docs/judging.md has the rules."""

from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats, Singles
from topictool.topics.evaluation.coherence import TOP_WORDS
from topictool.topics.evaluation.matching import likeness
from topictool.topics.model import TopicModel
from topictool.topics.ranking import top_words

_ALIKE = 0.7
_LEAST_OF_EVEN_SHARE = 0.02
_FEW_DOCUMENTS = 20
_MUCH_OF_THE_CORPUS = 0.15


class Flags(NamedTuple):
    duplicate_of: int | None  # the earlier topic that this one is most like, if much alike
    junk: str | None  # "empty", "background" or "narrow"

    def __str__(self) -> str:
        """Empty for a sound topic."""
        duplicate = None if self.duplicate_of is None else f"duplicate of {self.duplicate_of}"
        return "; ".join(filter(None, [duplicate, self.junk and f"junk: {self.junk}"]))


def flag_topics(model: TopicModel, alike: Singles | None = None) -> list[Flags]:
    """Flags for each topic. `alike` is the model's likeness to itself, if that is at hand."""
    earlier = np.tril(likeness(model, model) if alike is None else alike, -1)
    twins = [int(row.argmax()) if row.max() >= _ALIKE else None for row in earlier]
    return list(map(Flags, twins, _junk(model), strict=True))


def _junk(model: TopicModel) -> list[str | None]:
    reach = np.median(model.vocabulary.document_counts[top_words(model.weights, TOP_WORDS)], 1)
    usual, corpus = float(np.median(reach)), model.training.documents
    kinds = {
        "empty": model.shares < _LEAST_OF_EVEN_SHARE / model.n_topics,
        "narrow": reach <= min(_FEW_DOCUMENTS, usual / 10),
        "background": reach >= max(_MUCH_OF_THE_CORPUS * corpus, 4 * usual),
    }
    if model.probabilistic:
        kinds["background"] |= _likeness_to_the_rest(model) >= _ALIKE
    return [
        next((kind for kind, flagged in kinds.items() if flagged[topic]), None)
        for topic in range(model.n_topics)
    ]


def _likeness_to_the_rest(model: TopicModel) -> Floats:
    """As `likeness`, between each topic and all the others together."""
    products = np.zeros(model.n_topics)
    for rows in np.array_split(model.weights, model.weights.size // (1 << 20) + 1):
        rest = np.maximum(rows.sum(axis=1, keepdims=True) - rows, 0)
        products += np.sqrt(rows * rest).sum(axis=0, dtype=np.float64)
    norms: Floats = np.sqrt(model.sizes * (model.sizes.sum() - model.sizes))
    return products / np.maximum(norms, 1e-30)
