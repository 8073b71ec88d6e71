"""Choosing a vocabulary: leaving out terms too rare or too common to tell topics apart."""

import logging
from dataclasses import dataclass

import numpy as np

from topictool.core.arrays import Bools
from topictool.core.errors import InputError, counted, listed
from topictool.corpus.vocabulary import Vocabulary

log = logging.getLogger(__name__)

# From this many documents, a term must be in that many.
_MIN_DOCUMENTS = {50: 2, 2_000: 3, 10_000: 5}
_MAX_SHARE = 0.8
_MAX_WORDS = 100_000
# In a smaller corpus or vocabulary, a word that every document has may well be its subject.
_LARGE_CORPUS, _LARGE_VOCABULARY = 1_000, 2_000
# Neither rule may take more than this share of the tokens, unless the user asks for it.
_MOST_LOST = 0.25


@dataclass(frozen=True)
class Pruning:
    """Whatever is None is settled from the corpus."""

    min_documents: int | None = None
    max_share: float | None = None
    max_words: int | None = None


def prune(everything: Vocabulary, n_documents: int, pruning: Pruning) -> Vocabulary:
    """The terms worth modelling, the most frequent first. Logs what was left out."""
    spread = everything.document_counts
    least = pruning.min_documents or _default_min_documents(everything, n_documents)
    frequent = everything.where(spread >= least)
    share = pruning.max_share or _default_max_share(frequent, n_documents)
    common = frequent.document_counts > share * n_documents
    kept = frequent.where(~common).most_frequent(pruning.max_words or _MAX_WORDS)
    if not len(kept):
        raise InputError("No term is left after pruning; relax --min-documents or --max-share.")

    n_rare = np.count_nonzero(spread) - len(frequent)
    too_common = frequent.where(common).most_frequent().words
    n_beyond = len(frequent) - len(too_common) - len(kept)
    losses = {
        f"{counted(int(n_rare), 'term')} in fewer than {least:,} documents": n_rare,
        f"{counted(len(too_common), 'term')} in over {share:.0%} of documents"
        f" ({listed(too_common, 5)})": len(too_common),
        f"{counted(n_beyond, 'term')} beyond the {len(kept):,} most frequent": n_beyond,
    }
    if any(losses.values()):
        log.info("Pruned %s.", "; ".join(loss for loss, size in losses.items() if size))
    return kept


def _default_min_documents(everything: Vocabulary, n_documents: int) -> int:
    steps = [least for size, least in _MIN_DOCUMENTS.items() if n_documents >= size]
    spread = everything.document_counts
    return max((least for least in steps if _can_spare(everything, spread < least)), default=1)


def _default_max_share(frequent: Vocabulary, n_documents: int) -> float:
    is_large = n_documents >= _LARGE_CORPUS and len(frequent) >= _LARGE_VOCABULARY
    common = frequent.document_counts > _MAX_SHARE * n_documents
    return _MAX_SHARE if is_large and _can_spare(frequent, common) else 1.0


def _can_spare(vocabulary: Vocabulary, lost: Bools) -> bool:
    return bool(vocabulary.term_counts[lost].sum() <= _MOST_LOST * vocabulary.term_counts.sum())
