"""The documents nearest to a query in topic space."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from topictool.core.errors import InputError
from topictool.core.table import Table
from topictool.core.table_text import Row
from topictool.corpus.documents import Documents
from topictool.sources.kinds import LEADING_COLUMNS
from topictool.topics.inference.mixtures import (
    Placed,
    check_kept,
    note_dropped,
    note_unread,
    place_documents,
)
from topictool.topics.model import Model

_COLUMNS = [*LEADING_COLUMNS["similar"], "shared_words", "best"]
_SHOWN_CHARACTERS = 160  # of a passage, for people


class _Neighbour(NamedTuple):
    id: str
    distance: float
    shared_words: int  # distinct known terms that the query has too; no part of the distance
    best: str
    kept: list[str]


def similar_table(model: Model, query: Documents, documents: Documents, top: int) -> Table:
    """Ties go to the earlier document. Passages are quoted, as an id such as book.txt#515 cannot be
    looked up."""
    reading = documents.reading
    quoted = ["passage"] if reading.split and reading.input_format != "terms" else []
    check_kept(reading.keep, [*_COLUMNS, *quoted])
    target, unread, unplaced = _placed_query(model, query), 0, 0
    nearest: list[_Neighbour] = []
    for batch in place_documents(model, documents, "Searching"):
        apart, is_read = model.distances(target.mixtures[0], batch.mixtures), batch.tokens > 0
        unread += int((batch.bags.lengths == 0).sum())
        unplaced += int((~is_read).sum())
        farthest = nearest[-1].distance if len(nearest) == top else np.inf
        rivals = np.flatnonzero(is_read & (apart < farthest))
        for doc in rivals[np.argsort(apart[rivals], kind="stable")[:top]].tolist():
            kept = [batch.shard.columns[name][doc] for name in reading.keep]
            shared = np.intersect1d(target.bags.words, batch.bags.between(doc, doc + 1).words)
            neighbour = _Neighbour(
                batch.shard.ids[doc],
                round(float(apart[doc]), 12),  # so that a copy of the query is at 0, not 1e-16
                len(shared),
                model.labels[np.abs(batch.mixtures[doc]).argmax()],
                [*kept, batch.shard.documents[doc].text] if quoted else kept,
            )
            nearest.append(neighbour)
        nearest = sorted(nearest, key=lambda neighbour: neighbour.distance)[:top]
    model.remark("similar")
    note_unread(unread, "so no rank")
    note_dropped(unplaced - unread)
    rows = [(rank, *near[:-1], *near.kept) for rank, near in enumerate(nearest, 1)]
    forms = {"table": partial(with_short_text, column="passage")} if quoted else {}
    return Table([*_COLUMNS, *reading.keep, *quoted], rows, forms=forms)


def _placed_query(model: Model, query: Documents) -> Placed:
    batches = place_documents(model, query)
    placed = next(batches, None)
    if placed and (len(placed.bags) > 1 or next(batches, None)):
        raise InputError(
            f"{query.name} holds several documents; give one as `query`, before `documents`."
        )
    if not (placed and len(placed.bags.words)):
        raise InputError(f"{query.name} has no word that the model knows; give a longer query.")
    if not placed.tokens.any():
        raise InputError(
            f"{query.name} has only dropped topics; give another query, or undo the drop."
        )
    return placed


def with_short_text(table: Table, column: str) -> Table:
    """For people: the column's texts on one line each, and cut short."""
    at = table.header.index(column)

    def shortened(*row: Any) -> Sequence[Row]:
        line = " ".join(row[at].split())
        short = f"{line[:_SHOWN_CHARACTERS]}…" if line[_SHOWN_CHARACTERS:] else line
        return [(*row[:at], *row[at + 1 :], short)]

    return table.reshaped([*table.header[:at], *table.header[at + 1 :], column], shortened)
