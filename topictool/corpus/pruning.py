"""Choosing a vocabulary: leaving out terms too rare or too common to tell topics apart."""

import logging
import sys
from collections.abc import Sequence

import numpy as np

from topictool.core.arrays import Longs
from topictool.core.errors import InputError, counted, listed
from topictool.corpus.vocabulary import Vocabulary
from topictool.text.options import TermChoices

log = logging.getLogger(__name__)

# From this many documents, a term must be in that many.
_MIN_DOCUMENTS = {2_000: 3, 10_000: 5}
_MAX_SHARE = 0.8
_MAX_WORDS = 100_000
# In a smaller corpus or vocabulary, a word that every document has may well be its subject.
_LARGE_CORPUS, _LARGE_VOCABULARY = 1_000, 2_000
# Neither rule may leave less than this share of the tokens, unless the user asks for it.
_LEAST_LEFT = 0.75


def prune(
    parts: Sequence[Vocabulary],
    n_documents: int,
    choices: TermChoices,
    *,
    floor: int,
    only_as_asked: bool,
) -> tuple[Vocabulary, Sequence[str]]:
    """The terms worth modelling, the most frequent first, and those too common for it.

    The terms come in parts that share none, and are looked at a part at a time. By default a term
    must be in `floor` documents, whatever that leaves. Logs what was left out.
    """
    least, share, most = choices.min_documents, choices.max_share, choices.max_words
    if only_as_asked:
        least, share, most = least or floor, share or 1, most or sys.maxsize
    least = least or max(floor, _default_min_documents(parts, n_documents))
    share = share or _default_max_share(parts, least, n_documents)
    most = most or _MAX_WORDS
    kept = common = Vocabulary.of_shards([])
    n_rare = n_suitable = 0
    for part in parts:
        spread = part.document_counts
        is_common = (spread >= least) & (spread > share * n_documents)
        suitable = part.where((spread >= least) & ~is_common)
        n_rare += int(np.count_nonzero((spread > 0) & (spread < least)))
        n_suitable += len(suitable)
        common = Vocabulary.joined([common, part.where(is_common)])
        kept = Vocabulary.joined([kept, suitable])
        if len(kept) > 1.5 * most:
            kept = kept.most_frequent(most)
    kept = kept.most_frequent(most)
    if not len(kept):
        cure = "relax --min-documents, down to 1" if n_rare else "relax --max-share"
        raise InputError(f"No term is left after pruning; {cure}.")
    n_beyond = n_suitable - len(kept)
    losses = {
        f"{counted(n_rare, 'term')} in fewer than {least:,} documents": n_rare,
        f"{counted(len(common), 'term')} in over {share:.0%} of documents"
        f" ({listed(common.most_frequent().words, 5)})": len(common),
        f"{counted(n_beyond, 'term')} beyond the {len(kept):,} most frequent": n_beyond,
    }
    if any(losses.values()):
        log.info("Pruned %s.", "; ".join(loss for loss, size in losses.items() if size))
    return kept, common.words


def _default_min_documents(parts: Sequence[Vocabulary], n_documents: int) -> int:
    steps = [least for size, least in _MIN_DOCUMENTS.items() if n_documents >= size]
    _, (n_tokens, *left) = _in_at_least(parts, [1, *steps])
    spared = [least for least, n in zip(steps, left, strict=True) if n >= _LEAST_LEFT * n_tokens]
    return max(spared, default=1)


def _default_max_share(parts: Sequence[Vocabulary], least: int, n_documents: int) -> float:
    common = max(least, int(_MAX_SHARE * n_documents) + 1)
    (n_terms, _), (n_tokens, n_lost) = _in_at_least(parts, [least, common])
    is_large = n_documents >= _LARGE_CORPUS and n_terms >= _LARGE_VOCABULARY
    return _MAX_SHARE if is_large and n_tokens - n_lost >= _LEAST_LEFT * n_tokens else 1.0


def _in_at_least(parts: Sequence[Vocabulary], spreads: Sequence[int]) -> Longs:
    """The terms (first row) that are in at least so many documents, and their tokens (second)."""
    totals = np.zeros((2, len(spreads)), np.int64)
    for part in parts:
        reached = part.document_counts >= np.array(spreads)[:, None]
        totals += (reached.sum(axis=1), reached @ part.term_counts)
    return totals
