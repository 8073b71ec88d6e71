"""How a topic's words differ between groups. docs/research.md has the method."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from topictool.core.arrays import Floats, Longs
from topictool.core.errors import InputError, counted
from topictool.core.table import Table
from topictool.sources.kinds import LEADING_COLUMNS
from topictool.topics.covariates.grouping import Grouping, Groups, Slots, in_ranges
from topictool.topics.inference.mixtures import Placed
from topictool.topics.lda import Lda

MOST_GROUPS = 1000

_LEAST_CHANCE = 0.01  # of a token's being in a topic, for it to count there
_CELLS_AT_ONCE = 1 << 18
_MOST_PERIODS, _POOLED_PERIODS = 12, 6


class Wording(NamedTuple):
    title: str
    words: dict[str, list[tuple[str, float]]]  # by group, with their scores from the highest down

    def table(self) -> Table:
        rows = [(group, *pair) for group, pairs in self.words.items() for pair in pairs]
        return Table(LEADING_COLUMNS["wording"], rows)


class WordingTally:
    """Running sums over source documents, with a row per slot and a column per topic and word.

    Where a document has x tokens of a word in a topic and n in all, they are of x, x² and x n. A
    last column for each topic, as if for one more word, has those of n.
    """

    def __init__(self, model: Lda, grouping: Grouping, topics: Sequence[int]) -> None:
        self._model, self._grouping, self._topics = model, grouping, list(topics)
        self._slots, self._stride = Slots(grouping), len(model.vocabulary) + 1
        self._sums = [sparse.csr_array((0, len(topics) * self._stride)) for _ in range(3)]
        self._documents = np.zeros(0)
        self._chances = (model.weights + model.word_prior) / model.smoothed_sizes.astype(np.float32)
        lost = (model.vocabulary.term_counts - model.weights.sum(axis=1)).clip(min=0)
        self._dropped_chances = lost / max(lost.sum(), 1)

    def add(self, batch: Placed) -> None:
        starts = batch.shard.starts_source()
        starts[:1] = True
        slots = self._slots.numbers(batch.shard.columns[self._grouping.column], batch.shard.ids)[
            starts
        ]
        tokens = self._tokens(batch, starts.cumsum() - 1).tocoo()
        totals = np.zeros((len(slots), len(self._topics)))
        is_total = tokens.col % self._stride == self._stride - 1
        totals[tokens.row[is_total], tokens.col[is_total] // self._stride] = tokens.data[is_total]
        shape = (len(self._slots), tokens.shape[1])
        factors = (1, tokens.data, totals[tokens.row, tokens.col // self._stride])
        for index, factor in enumerate(factors):
            self._sums[index].resize(shape)
            self._sums[index] += sparse.csr_array(
                (tokens.data * factor, (slots[tokens.row], tokens.col)), shape
            )
        self._documents = np.pad(self._documents, (0, shape[0] - len(self._documents)))
        self._documents += np.bincount(slots, minlength=shape[0])

    def wordings(self, top: int, batches: Iterable[Placed] = ()) -> list[Wording]:
        """One for each topic, of these last batches too."""
        for batch in batches:
            self.add(batch)
        groups = self._groups()
        names = [name for name in groups.names if name is not None]
        slots = np.flatnonzero(np.array(groups.of_slot) < len(names))
        cells = (np.ones(len(slots)), (np.array(groups.of_slot)[slots], slots))
        members = sparse.csr_array(cells, (len(names), len(self._slots)))
        sums = [(members @ each).tocsc() for each in self._sums]
        wordings = []
        for first in range(0, sums[0].shape[1], self._stride):
            ranked = _ranked([each[:, first : first + self._stride].tocsr() for each in sums], top)
            words = self._model.vocabulary.words
            spelled = ([(words[word], score) for word, score in pairs] for pairs in ranked)
            wordings.append(Wording(groups.title, dict(zip(names, spelled, strict=True))))
        return wordings

    def _groups(self) -> Groups:
        groups, column = self._slots.groups(self._documents.tolist()), self._grouping.column
        if len(groups.names) > _MOST_PERIODS and not self._grouping.per:
            groups = in_ranges(groups, self._documents, _POOLED_PERIODS)
        if not 2 <= (count := sum(name is not None for name in groups.names)) <= MOST_GROUPS:
            raise InputError(
                f"Wording compares from 2 to {MOST_GROUPS:,} groups, and {column} makes"
                f" {counted(count, 'group')}; give another `by` or `per`."
            )
        return groups

    def _tokens(self, batch: Placed, sources: Longs) -> Any:
        """Each source's expected tokens of each topic and word, and of each topic."""
        counts, kept = batch.bags.counts(), batch.tokens / np.maximum(batch.bags.lengths, 1)
        owners, mixtures = counts.owners(), (batch.mixtures * kept[:, None]).astype(np.float32)
        parts = [(np.empty(0), np.empty(0, np.int64), np.empty(0, np.int64))]
        for start in range(0, len(owners), step := _CELLS_AT_ONCE // self._model.n_topics):
            words, documents = counts.words[start : start + step], owners[start : start + step]
            joint = self._chances[words] * mixtures[documents]
            overall = joint.sum(axis=1) + (1 - kept[documents]) * self._dropped_chances[words]
            chances = joint[:, self._topics] / np.maximum(overall, 1e-30)[:, None]
            entries, topics = np.nonzero(chances >= _LEAST_CHANCE)
            amounts = chances[entries, topics] * counts.counts[start + entries]
            for columns in (words[entries], self._stride - 1):
                parts.append(
                    (amounts, sources[documents[entries]], topics * self._stride + columns)
                )
        amounts, rows, columns = map(np.concatenate, zip(*parts, strict=True))
        return sparse.csr_array(
            (amounts, (rows, columns)), (sources[-1] + 1, self._sums[0].shape[1])
        )


def _ranked(sums: Sequence[Any], top: int) -> list[list[tuple[int, float]]]:
    """Each group's words by the score test that it uses them at the rate of all groups together.

    The variance is from how documents differ, so a word that one document repeats cannot win. It is
    at least that of independent tokens.
    """
    overall = [each.sum(axis=0) for each in sums]
    rates = overall[0] / max(overall[0][-1], 1e-30)

    def spread(squares: Floats, crosses: Floats) -> Floats:
        """The sum of (x - rate n)²."""
        return np.asarray(squares - 2 * rates * crosses + rates**2 * squares[-1])

    ranked = []
    for group in range(sums[0].shape[0]):
        tokens, squares, crosses = (each[[group]].toarray()[0] for each in sums)
        part, inside = tokens[-1] / max(overall[0][-1], 1e-30), spread(squares, crosses)
        robust = (1 - part) ** 2 * inside + part**2 * (spread(*overall[1:]) - inside)
        variances = np.maximum(robust, part * (1 - part) * overall[0]).clip(min=1e-9)
        scores = ((tokens - part * overall[0]) / np.sqrt(variances))[:-1]
        best = np.flatnonzero((scores > 1e-6) & (tokens[:-1] >= 1))
        best = best[np.argsort(-scores[best], kind="stable")[:top]]
        ranked.append(list(zip(best.tolist(), scores[best].tolist(), strict=True)))
    return ranked
