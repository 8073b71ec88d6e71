"""How much memory a chain needs, so that one that cannot fit is refused before it starts."""

import sys
from pathlib import Path

import numpy as np

from topictool.core.errors import InputError, counted, in_bytes
from topictool.core.machine import memory_limit
from topictool.corpus.corpus import Corpus
from topictool.native.vectors import LANES, padded
from topictool.topics.gibbs.chain import Counts
from topictool.topics.gibbs.dense import DenseCounts, keeps_documents
from topictool.topics.gibbs.layout import Schedule

_COMPILER = 120_000_000  # bytes that Numba adds when it loads or compiles the kernels
_SORTING = 80  # bytes a token of the longest document, while that is laid out


def check_room(
    corpus: Corpus, n_topics: int, at_first: int, schedule: Schedule, counts: Counts
) -> None:
    """`at_first` is the number of topics with the spare ones."""
    for_words, for_tokens = chain_bytes(corpus, n_topics, at_first, schedule, counts)
    limit = memory_limit()
    needed = for_words + for_tokens + _COMPILER + _already_used(limit)
    if needed > limit:
        cure = "ask for fewer topics, or fewer words with --max-words"
        if for_tokens > for_words:
            cure = "give --method variational, which does not hold the tokens in memory"
        raise InputError(
            f"Gibbs sampling of {counted(corpus.n_tokens, 'token')} with "
            f"{counted(n_topics, 'topic')} over {counted(len(corpus.vocabulary), 'word')} needs "
            f"about {in_bytes(needed)} of memory and there is {in_bytes(limit)}; {cure}."
        )


def chain_bytes(
    corpus: Corpus, n_topics: int, at_first: int, schedule: Schedule, counts: Counts
) -> tuple[int, int]:
    """The size of the topic-word tables, and the peak size of all that grows with the tokens."""
    word_sizes, n_tokens = corpus.vocabulary.term_counts, corpus.n_tokens
    longest = max(int(bags.lengths.max(initial=0)) for bags in corpus.bags())
    count_bytes = 2 if max(int(word_sizes.max()), longest) < 1 << 16 else 4
    doc_cells = corpus.n_documents * padded(at_first)
    if counts is DenseCounts:
        table = count_bytes * len(word_sizes) * padded(at_first)
        doc_table = count_bytes * doc_cells * keeps_documents(doc_cells, n_tokens)
    else:
        entries = -(-np.minimum(word_sizes, at_first) // LANES) * LANES
        table, doc_table = (count_bytes + 2) * int(entries.sum()), 0
    token_bytes = 5 if len(word_sizes) <= 1 << 16 else 7  # its word, its document and its topic
    tile_bytes = 16 * schedule.groups + 64
    doc_bytes = 16 + tile_bytes // schedule.tile_documents
    layout = token_bytes * n_tokens + doc_bytes * corpus.n_documents + _SORTING * longest
    return table + 4 * len(word_sizes) * n_topics, layout + doc_table


def _already_used(limit: float) -> int:
    """By this process, in the measure that `limit` applies to. Only Linux tells."""
    usage = Path("/proc/self/statm")
    if sys.platform == "win32" or not usage.exists():
        return 0
    import resource

    address_space, resident, _, _, _, data, _ = map(int, usage.read_text().split())
    capped = {resource.RLIMIT_AS: address_space, resource.RLIMIT_DATA: data}
    used = (pages for kind, pages in capped.items() if resource.getrlimit(kind)[0] == limit)
    return resource.getpagesize() * max(used, default=resident)
