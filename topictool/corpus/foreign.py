"""Pruning the function words of languages that only a few documents are in.

Left in, they form a topic. Yet such a language's stop list cannot apply as a whole, since German's
would take `war` from the English documents. So a word goes only if it is mostly used as one.
"""

import logging
from dataclasses import replace

import numpy as np

from topictool.core.arrays import Bools, Longs
from topictool.core.errors import counted, listed
from topictool.corpus.corpus import Corpus
from topictool.text.languages import is_telling, known_languages, stop_words_of
from topictool.text.phrases import JOINER

log = logging.getLogger(__name__)

_LEAST_SHARE, _LEAST_TOKENS = 0.25, 3  # of function words, for a document to be in their language
_LEAST_TELLING = 8  # distinct function words, for a language to be in the corpus


def without_foreign_function_words(corpus: Corpus) -> Corpus:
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
