"""The documents as training sees them: without boilerplate, and with each text counted once.

Near duplicates are found by MinHash (Broder 1997) with one permutation (Li et al. 2012): each
document's triples of terms are dealt into buckets, and its sketch is the least hash in each. The
share of buckets on which two sketches agree estimates the share of triples that the texts share.
"""

import logging
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from topictool.core.arrays import Bools, Longs
from topictool.core.errors import counted
from topictool.corpus.spool import Spool
from topictool.corpus.stored import PackedShards, map_shards, packed_shard, unpacked_shard
from topictool.corpus.vocabulary import Vocabulary, count_terms
from topictool.text.analyzer import Analyzer
from topictool.text.confidentiality import leaves_out_lone_terms
from topictool.text.shard import Shard, Size

_SHINGLE = 3  # terms
_BUCKETS = 32  # of 16 bits each
_EMPTY = 0xFFFF
_LEAST_AGREEMENT = 0.75
_SHORTEST_SKETCHED = 20  # terms; in a shorter text, any difference may be the point
_LONGEST_SAYING, _LEAST_SAID = 7, 10  # terms, and copies


class Cleaned(NamedTuple):
    shards: Sequence[Shard]  # with every document, though a duplicate is empty
    n_boilerplate: int  # tokens
    is_duplicate: Bools
    sayings: list[Shard]  # the duplicates that are short, and that many wrote
    has_few_texts: bool


def clean(
    shards: Sequence[Shard], analyzer: Analyzer, n_processes: int, *, keep_duplicates: bool = False
) -> Cleaned:
    """Of texts that are the same, or nearly, the first stays."""
    spool, n_boilerplate, parts = Spool(), 0, []
    for record, n_dropped, *arrays in map_shards(partial(_sketched, analyzer), shards, n_processes):
        spool.append(record)
        n_boilerplate += n_dropped
        parts.append(arrays)
    ends = np.cumsum([len(lengths) for lengths, _, _ in parts])
    lengths, hashes, sketches = map(np.concatenate, zip(*parts, strict=True))
    del parts
    _, firsts, texts, copies = np.unique_all(hashes)
    is_duplicate = (firsts[texts] != np.arange(len(hashes))) & (lengths > 0)
    is_saying = is_duplicate & (lengths <= _LONGEST_SAYING) & (copies[texts] >= _LEAST_SAID)
    has_few_texts = not leaves_out_lone_terms(len(firsts), None)
    if has_few_texts:  # then hardly any word is in two of them
        is_saying = is_duplicate.copy()
    is_duplicate[lengths >= _SHORTEST_SKETCHED] |= _repeats_an_earlier(sketches)
    is_duplicate &= not keep_duplicates
    said = []
    records = spool.items(bytes)
    if is_duplicate.any():
        spool = Spool()
        marks = (np.split(flags, ends[:-1]) for flags in (is_duplicate, is_saying))
        for record, duplicates, sayings in zip(records, *marks, strict=True):
            if duplicates.any():
                shard = unpacked_shard(record)
                if sayings.any():
                    said.append(shard.documents_where(sayings))
                record = packed_shard(
                    shard.tokens_where(~duplicates.repeat(np.diff(shard.offsets)))
                )
            spool.append(record)
    return Cleaned(
        PackedShards(spool.items(bytes)), n_boilerplate, is_duplicate, said, has_few_texts
    )


def with_sayings(
    parts: Sequence[Vocabulary], cleaned: Cleaned, analyzer: Analyzer
) -> Sequence[Vocabulary]:
    """Count every document that has a saying, such as "card not working", so its words are kept.

    A placeholder, such as "No abstract available", is known by words that no other text has.
    """
    if not cleaned.sayings:
        return parts
    texts = (terms for shard in cleaned.sayings for terms in analyzer.finish(shard).term_lists())
    shared = {word for part in parts for word in part.where(part.document_counts > 1).words}
    said = (
        terms
        for terms in texts
        if cleaned.has_few_texts or 2 * len(shared.intersection(terms)) >= len(terms)
    )
    further = Counter(term for terms in said for term in set(terms))
    counts = np.array(list(further.values()), np.int64)
    return count_terms(chain(parts, [Vocabulary(list(further), np.zeros_like(counts), counts)]))


def log_set_aside(size: Size, cleaned: Cleaned, cure: str) -> None:
    borrowed = size.characters_set_aside / max(size.characters, 1)
    n_duplicates = int(cleaned.is_duplicate.sum())
    amounts = {
        f"{100 * borrowed:.2g}% of the text as message headers, quotes and signatures": borrowed,
        f"{counted(cleaned.n_boilerplate, 'token')} of recurring text": cleaned.n_boilerplate,
        counted(n_duplicates, "duplicate"): n_duplicates,
    }
    if found := [words for words, amount in amounts.items() if amount]:
        logging.getLogger(__name__).info("Set aside %s%s.", "; ".join(found), cure)


def _sketched(analyzer: Analyzer, shard: Shard) -> tuple[bytes, int, Longs, Longs, Any]:
    """The shard without boilerplate, the tokens lost, and its documents' lengths and hashes."""
    kept = analyzer.without_boilerplate(shard)
    lengths, n_dropped = np.diff(kept.offsets), len(shard.tokens) - len(kept.tokens)
    hashes = kept.span_hashes(kept.offsets[:-1], kept.offsets[1:])
    return packed_shard(kept), n_dropped, lengths, hashes, _sketches(kept, lengths)


def _sketches(shard: Shard, lengths: Longs) -> Any:
    """A row for each document that is long enough."""
    is_long = lengths >= _SHORTEST_SKETCHED
    sketches = np.full((int(is_long.sum()), _BUCKETS), _EMPTY, np.uint16)
    ends = np.repeat(np.where(is_long, shard.offsets[1:], 0), lengths)
    starts = np.flatnonzero(np.arange(_SHINGLE, len(ends) + _SHINGLE) <= ends)
    rows = np.repeat(np.arange(len(sketches)), lengths[is_long] - _SHINGLE + 1)
    hashes = shard.span_hashes(starts, starts + _SHINGLE)
    cells = rows * _BUCKETS + (hashes & _BUCKETS - 1)
    least = np.full(sketches.size, np.iinfo(np.int64).max)
    np.minimum.at(least, cells, hashes)
    sketches.flat[:] = np.where(least == np.iinfo(np.int64).max, _EMPTY, (least >> 8 & 0x7FFF))
    # Texts of very few distinct words share their triples by chance.
    seen = np.zeros(len(sketches), np.int64)
    np.bitwise_or.at(seen, rows, 1 << (shard.token_hashes[starts] & 63))
    sketches[2 * np.bitwise_count(seen.view(np.uint64)) < np.minimum(lengths[is_long], 60)] = _EMPTY
    return sketches


def _repeats_an_earlier(sketches: Any) -> Bools:
    """Each sketch is compared with the first that agrees with it on a band of four buckets."""
    repeats = np.zeros(len(sketches), np.bool_)
    for band in sketches.view(np.uint64).T:
        _, firsts, groups = np.unique(band, return_index=True, return_inverse=True)
        later = np.flatnonzero((firsts[groups] != np.arange(len(band))) & ~repeats)
        ours, theirs = sketches[later], sketches[firsts[groups[later]]]
        is_used = (ours != _EMPTY) | (theirs != _EMPTY)
        agreed = ((ours == theirs) & is_used).sum(axis=1)
        repeats[later] = (agreed >= _LEAST_AGREEMENT * is_used.sum(axis=1)) & (agreed > 0)
    return repeats
