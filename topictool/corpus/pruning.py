"""Choosing a vocabulary: leaving out terms too rare, too common or too foreign to help."""

import logging
import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from topictool.core.arrays import Bools, Longs
from topictool.core.errors import InputError, counted, listed
from topictool.corpus.corpus import Corpus
from topictool.corpus.vocabulary import Vocabulary
from topictool.text.confidentiality import in_several_sources
from topictool.text.languages import is_telling, known_languages, stop_words_of
from topictool.text.options import TermChoices
from topictool.text.phrases import JOINER

log = logging.getLogger(__name__)


# From this many documents, a term must be in that many.
_MIN_DOCUMENTS = {2_000: 3, 10_000: 5}
_MAX_SHARE = 0.8
_MAX_WORDS = 100_000
# In a smaller corpus or vocabulary, a word that every document has may well be its subject.
_LARGE_CORPUS, _LARGE_VOCABULARY = 1_000, 2_000
# Neither rule may leave less than this share of the tokens, unless the user asks for it.
_LEAST_LEFT = 0.75
_LEAST_SHARE, _LEAST_TOKENS = 0.25, 3  # of function words, for a document to be in their language
_LEAST_TELLING = 8  # distinct function words, for a language to be in the corpus


def prune(
    parts: Sequence[Vocabulary],
    n_documents: int,
    choices: TermChoices,
    *,
    floor: int,
    only_as_asked: bool,
) -> tuple[Vocabulary, Sequence[str], dict[str, float]]:
    """The terms worth modelling, the most frequent first; those too common; and the thresholds.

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
        cure = "relax `min_documents`, down to 1" if n_rare else "relax `max_share`"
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
    limits = {"min documents": least, "max share": share}
    return kept, common.words, limits | ({"max words": most} if most < sys.maxsize else {})


def without_lone_terms(corpus: Corpus) -> Corpus:
    """Pruning counts passages, so it lets a name through that one document has twice."""
    vocabulary, common = corpus.vocabulary, corpus.too_common
    is_shared = in_several_sources([*vocabulary.words, *common], corpus.final_shards())
    kept = vocabulary.where(is_shared[: len(vocabulary)])
    if not len(kept):
        raise InputError("No term is in two documents; give `min_documents=1` to keep them all.")
    if n_lone := len(vocabulary) - len(kept):
        log.info("Pruned %s in the passages of only one document.", counted(n_lone, "term"))
    common = list(compress(common, is_shared[len(vocabulary) :]))
    return replace(corpus, vocabulary=kept, too_common=common)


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


def without_foreign_function_words(corpus: Corpus) -> Corpus:
    """Prune those of languages that only a few documents are in, or they would form a topic.

    Such a language's stop list cannot apply as a whole, since German's would take `war` from the
    English documents. So a word goes only if it is mostly used as a function word.
    """
    analyzer, vocabulary = corpus.analyzer, corpus.vocabulary
    if not (analyzer.languages and stop_words_of(analyzer.languages[0]) <= {*analyzer.stop_words}):
        return corpus  # the user wants another list, or none
    lists = {name: _listed_terms(corpus, name) for name in known_languages()}
    lists = {name: terms for name, terms in lists.items() if _is_enough(corpus, terms)}
    uses = _uses_in_their_languages(corpus, list(lists.values()))
    found = dict(zip(lists, 2 * uses > vocabulary.term_counts, strict=True))
    found = {name: terms for name, terms in found.items() if _is_enough(corpus, terms)}
    if not found:
        return corpus
    foreign = np.any(list(found.values()), axis=0)
    words = vocabulary.where(foreign).words
    amount, names = counted(len(words), "function word"), " or ".join(map(str.title, found))
    log.info("Pruned %s of the documents in %s (%s).", amount, names, listed(words, 3))
    too_common = [*corpus.too_common, *words]
    return replace(corpus, vocabulary=vocabulary.where(~foreign), too_common=too_common)


def _listed_terms(corpus: Corpus, language: str) -> Bools:
    """Which terms are the language's stop words, or phrases of them."""
    stop_words, positions = stop_words_of(language), corpus.vocabulary.positions
    phrases = map(JOINER.join, filter(stop_words.issuperset, corpus.analyzer.phrases))
    is_listed = np.zeros(len(positions), np.bool_)
    is_listed[[positions[term] for term in (*stop_words, *phrases) if term in positions]] = True
    return is_listed


def _is_enough(corpus: Corpus, terms: Bools) -> bool:
    return sum(map(is_telling, corpus.vocabulary.where(terms).words)) >= _LEAST_TELLING


def _uses_in_their_languages(corpus: Corpus, lists: list[Bools]) -> Longs:
    """For each list: how often each of its terms occurs in documents that are full of them."""
    uses = np.zeros((len(lists), len(corpus.vocabulary)), np.int64)
    in_any = np.any(lists, axis=0)
    for bags in corpus.bags() if lists else ():
        least = np.maximum(_LEAST_TOKENS, _LEAST_SHARE * bags.lengths)
        suspects = bags.tokens_where(in_any[bags.words])
        for is_listed, counts in zip(lists, uses, strict=True):
            own = suspects.tokens_where(is_listed[suspects.words])
            np.add.at(counts, own.documents_where(own.lengths >= least).words, 1)
    return uses
