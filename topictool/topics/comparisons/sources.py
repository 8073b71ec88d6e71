"""Source documents as observations. Passages are pooled, so that cutting finer adds no evidence."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats
from topictool.topics.inference.mixtures import Placed
from topictool.topics.lda import Lda


class Sources(NamedTuple):
    """A row for each."""

    ids: Sequence[str]
    columns: Mapping[str, Sequence[str]]
    shares: Floats
    tokens: Floats  # with none, a source has no shares
    noise: Floats  # the variance that its few words alone give a share y, over y (1 - y)


class Pooling:
    """Takes batches in order, and holds back the last source, which may have more passages."""

    def __init__(self, model: Lda) -> None:
        self._prior_tokens = model.prior_tokens
        self._held = Sources([], {}, np.empty((0, model.n_topics)), np.empty(0), np.empty(0))

    def add(self, batch: Placed) -> Sources:
        held, shard = self._held, batch.shard
        is_start = np.concatenate([[True] * len(held.ids), shard.starts_source()]).astype(np.bool_)
        is_start[:1] = True
        starts = np.flatnonzero(is_start)
        tokens = np.concatenate([held.tokens, batch.tokens])
        shares = np.concatenate([held.shares, batch.mixtures])
        ids = [*held.ids, *shard.ids]
        columns = {name: [*held.columns.get(name, ()), *of] for name, of in shard.columns.items()}
        if len(starts) < len(ids):
            shares = np.add.reduceat(shares * tokens[:, None], starts)
            tokens = np.add.reduceat(tokens, starts)
            shares /= np.maximum(tokens, 1e-30)[:, None]
            ids = [ids[start] for start in starts]
            columns = {name: [cells[start] for start in starts] for name, cells in columns.items()}
        whole = Sources(ids, columns, shares, tokens, tokens / (tokens + self._prior_tokens) ** 2)
        self._held = _rows(whole, slice(-1, None))
        return _rows(whole, slice(-1))

    def last(self) -> Sources:
        return self._held


def _rows(sources: Sources, rows: slice) -> Sources:
    ids, columns, *arrays = sources
    columns = {name: cells[rows] for name, cells in columns.items()}
    return Sources(ids[rows], columns, *(array[rows] for array in arrays))
