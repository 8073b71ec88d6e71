"""How good a model is, from one reading of the documents. docs/judging.md has the rules."""

import logging
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats, Singles
from topictool.core.errors import InputError, counted
from topictool.core.machine import Workers
from topictool.core.table import Table
from topictool.core.table_text import Row
from topictool.sources.kinds import LEADING_COLUMNS
from topictool.text.shard import Shard, Size
from topictool.topics.coherence import TOP_WORDS, Cooccurrences
from topictool.topics.junk import ALIKE, junk_kinds
from topictool.topics.model import Heldout, Model, top_words

log = logging.getLogger(__name__)

_COLUMNS = [*LEADING_COLUMNS["evaluate"], "npmi", "umass", "c_v", "diversity", "missing", "flags"]


def evaluation_table(
    model: Model, shards: Iterable[Shard], top: int = TOP_WORDS, threads: int | None = None
) -> Table:
    """A row for the whole model, and then one for each topic."""
    cooccurrences, heldout, size = Cooccurrences.of_model(model, top), Heldout(), Size()
    known, all_ordered = 0, True
    with Workers(threads) as workers:
        for shard in shards:
            bags = model.vocabulary.encode(shard)
            cooccurrences.add(shard)
            heldout = heldout.plus(model.heldout(bags, workers, ordered=shard.ordered))
            size.add(shard)
            known, all_ordered = known + len(bags.words), all_ordered and shard.ordered
    if not known:
        raise InputError(
            "The input has no word that the model knows; give documents like its training ones."
        )
    *measures, missing = cooccurrences.coherence()
    measures.append(topic_diversity(model.weights, top))
    means = (float(values.mean()) for values in measures)
    rows: list[Row] = [("all", None, heldout.perplexity, *means, int(missing.sum()), None)]
    for topic, (label, flags) in enumerate(zip(model.labels, flag_topics(model), strict=True)):
        scores = (float(values[topic]) for values in measures)
        rows.append((topic, label, None, *scores, int(missing[topic]), str(flags) or None))
    _log_caveats(model, size, known, heldout)
    if not all_ordered:
        log.info("Counts have no word order, so coherence takes each such document as one window.")
    if missing.any():
        log.info(
            "Coherence leaves out %s that these documents lack;"
            " more text would give a surer figure.",
            counted(int(missing.sum()), "top word"),
        )
    return Table(_COLUMNS, rows)


def _log_caveats(model: Model, size: Size, known: int, heldout: Heldout) -> None:
    log.info(
        f"Read {counted(size.documents, 'document')} with {counted(known, 'token')}"
        f" that the model knows, and {size.tokens - known:,} that it does not."
    )
    model.remark("evaluate")
    if heldout.too_short:
        amount = counted(heldout.too_short, "document")
        log.info("Perplexity leaves out %s with fewer than two known terms.", amount)
    if heldout.tokens and size.documents == model.training.documents:
        log.info("If these are the training documents, the perplexity flatters; give unseen ones.")


def topic_diversity(weights: Singles, top: int = TOP_WORDS) -> Floats:
    """Each topic's own part of its top words. The mean is the share of them that are distinct."""
    ranked = top_words(weights, top)
    own: Floats = (1 / np.bincount(ranked.ravel())[ranked]).mean(axis=1)
    return own


class Flags(NamedTuple):
    duplicate_of: int | None  # the earlier topic that this one is most like, if much alike
    junk: str | None  # one of junk.KINDS

    def __str__(self) -> str:
        """Empty for a sound topic."""
        duplicate = None if self.duplicate_of is None else f"duplicate of {self.duplicate_of}"
        return "; ".join(filter(None, [duplicate, self.junk and f"junk: {self.junk}"]))


def flag_topics(model: Model, alike: Singles | None = None) -> list[Flags]:
    """Which topics deserve a second look. `alike` is the model's likeness to itself, if known."""
    earlier = np.tril(model.likeness(model) if alike is None else alike, -1)
    twins: list[int | None] = [None] * model.n_topics
    if len(pairs := np.argwhere(earlier >= ALIKE)):
        words = list(map(set, model.word_lists(TOP_WORDS, distinctive=True)["words"]))
        for topic, other in pairs[np.argsort(earlier[*pairs.T], kind="stable")].tolist():
            if 2 * len(words[topic] & words[other]) >= len(words[topic]):
                twins[topic] = other
    return list(map(Flags, twins, junk_kinds(model), strict=True))
