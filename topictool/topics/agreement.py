"""How well each document's best topic agrees with a label that is known for it."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from topictool.core.arrays import Floats, Longs
from topictool.core.errors import InputError, counted
from topictool.core.records import MISSING
from topictool.core.table import Table
from topictool.core.table_text import Row
from topictool.sources.kinds import LEADING_COLUMNS
from topictool.topics.inference.mixtures import Placed, note_unread

log = logging.getLogger(__name__)

_COLUMNS = [*LEADING_COLUMNS["agreement"], "precision", "recall", "f1", "nmi", "ari", "purity"]


def agreement_table(batches: Iterable[Placed], column: str, labels: Sequence[str]) -> Table:
    """A row for all the documents, and then one for each value of the column."""
    pairs = _count_pairs(batches, column)
    values = sorted({value for value, _ in pairs}, key=_numbers_first)
    positions = {value: position for position, value in enumerate(values)}
    # The cells that are not empty, since a column may have as many values as documents.
    cells = sorted((positions[value], topic, count) for (value, topic), count in pairs.items())
    groups, topics, counts = np.array(cells, np.int64).T
    group_sizes, topic_sizes = np.bincount(groups, counts), np.bincount(topics, counts)
    f1 = 2 * counts / (group_sizes[groups] + topic_sizes[topics])
    scores = np.column_stack([counts / topic_sizes[topics], counts / group_sizes[groups], f1])
    best = _best_cells(groups, f1)
    overall = (
        _normalised_mutual_information(counts, group_sizes, topic_sizes),
        _adjusted_rand_index(counts, group_sizes, topic_sizes),
        float(counts[_best_cells(topics, counts)].sum() / counts.sum()),
    )
    means = scores[best].mean(axis=0).tolist()
    rows: list[Row] = [("all", int(counts.sum()), None, None, *means, *overall)]
    for value, size, cell in zip(values, group_sizes, best, strict=True):
        topic = int(topics[cell])
        rows.append((value, int(size), topic, labels[topic], *scores[cell].tolist(), *[None] * 3))
    return Table(_COLUMNS, rows)


def _count_pairs(batches: Iterable[Placed], column: str) -> Counter[tuple[str, int]]:
    """The documents that have each value and best topic. Logs how many are left out."""
    pairs = Counter[tuple[str, int]]()
    unlabelled = unread = 0
    for batch in batches:
        values = map(str.strip, batch.shard.columns[column])
        for value, topic in zip(values, batch.best_topics, strict=True):
            if value.casefold() in MISSING:
                unlabelled += 1
            elif topic is None:
                unread += 1
            else:
                pairs[value, topic] += 1
    if not pairs and unread:
        raise InputError(
            f"No document with a value in {column} has a word that the model knows;"
            " give documents like its training ones."
        )
    if not pairs:
        raise InputError(f"No document has a value in {column}; give `against` another column.")
    total = counted(pairs.total() + unlabelled + unread, "document")
    log.info(f"Scored {pairs.total():,} of {total} against {column}.")
    if unlabelled:
        log.info("%s had no value in %s, and so no score.", counted(unlabelled, "document"), column)
    note_unread(unread, "and so no score")
    return pairs


def _numbers_first(value: str) -> tuple[bool, int, str]:
    """So that 2 sorts before 10."""
    return not value.isdecimal(), len(value) if value.isdecimal() else 0, value


def _best_cells(owners: Longs, scores: Floats | Longs) -> Longs:
    """The first of the highest cells of each owner, in the order of the owners."""
    order = np.lexsort((-scores, owners))
    return order[np.diff(owners[order], prepend=-1) > 0]


def _normalised_mutual_information(cells: Longs, ours: Floats, theirs: Floats) -> float:
    """As a share of the mean of the two entropies."""
    apart = _entropy(ours) + _entropy(theirs)
    return max(0.0, 2 * (1 - _entropy(cells) / apart)) if apart else 1.0


def _entropy(counts: Floats | Longs) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-shares @ np.log(shares))


def _adjusted_rand_index(cells: Longs, ours: Floats, theirs: Floats) -> float:
    """Hubert and Arabie (1985)."""
    together, in_ours, in_theirs = _pairs_within(cells), *map(_pairs_within, (ours, theirs))
    if together == in_ours == in_theirs:
        return 1.0
    expected = in_ours * in_theirs / _pairs_within(cells.sum(keepdims=True))
    return (together - expected) / ((in_ours + in_theirs) / 2 - expected)


def _pairs_within(sizes: Floats | Longs) -> float:
    return float((sizes * (sizes - 1.0)).sum() / 2)
