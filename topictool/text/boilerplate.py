"""Text that recurs across documents: footers, licences, signatures, templates and field names.

It is learned from the corpus and remembered as hashes, so a model holds none of it. Four kinds of
span can be boilerplate. The shorter a span, the more evidence it needs, since people do write the
same few words: docs/terms.md has the rules.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from topictool.core.arrays import Bools, Longs
from topictool.text.negation import PREFIX, is_finding
from topictool.text.shard import BRACKETED, LABEL, LINE_START, Shard, hashes_of

BOILERPLATE = "boilerplate"  # the reason given for dropping it

_RUN = 8  # terms
_LEAST_VARIED, _MOST_DENIED = 6, 2  # terms of a run
_END_LENGTHS = range(4, _RUN)  # of the opening or the close of a document
_HEAD_LINES, _FOOT_LINES, _SHORTEST_HEAD_LINE = 5, 6, 4
_LONGEST_LABEL = 3
# The share of its words' uses that a line or an end must account for, by whether it is short.
_LEAST_EXCLUSIVE = {True: 0.5, False: 0.2}
_MOST_HASHES = 200_000

_SAMPLE_TOKENS = 2_000_000
_DOCUMENT_BITS = 22  # the low bits of a key, which tell documents apart while spans are counted
_WORD_CELLS = 1 << 20
_IS_RUN, _IS_EDGE, _IS_LABEL = range(3)
_LEAST_SHARES = {_IS_EDGE: 0.04, _IS_LABEL: 0.02}  # of the documents


class _Spans(NamedTuple):
    starts: Longs
    stops: Longs
    hashes: Longs


class Boilerplate:
    def __init__(self, hashes: bytes) -> None:
        self._hashes = _HashSet(np.frombuffer(hashes, "<i8"))

    def find(self, shard: Shard) -> Bools:
        """Which tokens are boilerplate."""
        edges = np.zeros(len(shard.tokens) + 1, np.int32)
        for starts, stops, hashes in _spans(shard) if len(self._hashes.sorted) else ():
            found, _ = self._hashes.find(hashes)
            np.add.at(edges, starts[found], 1)
            np.add.at(edges, stops[found], -1)
        recurs: Bools = edges[:-1].cumsum() > 0
        if recurs.any():  # a template may hold a denial, which is still true of its patient
            recurs[_clinical_denials(shard, np.flatnonzero(recurs))] = False
        return recurs


def learn_boilerplate(shards: Sequence[Shard], n_tokens: int, n_sources: int) -> bytes:
    """The hashes of the spans that recur in evenly spaced shards. Copies of a text count as one."""
    sample, least = shards[:: 1 + n_tokens // _SAMPLE_TOKENS], min(5, max(3, n_sources // 2))
    keys, word_counts, n_documents = [], np.zeros(_WORD_CELLS, np.int64), 0
    for shard in sample:
        offsets = shard.source_offsets
        documents = shard.span_hashes(offsets[:-1], offsets[1:]) & (1 << _DOCUMENT_BITS) - 1
        owners = np.repeat(documents, np.diff(offsets))
        keys += [spans.hashes | owners[spans.starts] for spans in _spans(shard)]
        np.add.at(word_counts, _word_cells(shard), 1)
        n_documents += len(documents)
    candidates, spreads, counts = _recurring(np.concatenate(keys), least)
    if not len(candidates):
        return b""
    recurring, accepted = _HashSet(candidates), np.zeros(len(candidates), np.bool_)
    unjudged = np.ones(len(candidates), np.bool_)
    for shard in sample:
        for kind, (starts, stops, hashes) in enumerate(_spans(shard)):
            found, places = recurring.find(hashes)
            places, first = np.unique(places, return_index=True)
            found, places = found[first][unjudged[places]], places[unjudged[places]]
            unjudged[places] = False
            if kind == _IS_RUN:
                accepted[places] = _is_fixed_text(shard, starts[found])
                continue
            for place, start, stop in zip(places, starts[found], stops[found], strict=True):
                if spreads[place] >= _LEAST_SHARES[kind] * n_documents:
                    use = None if kind == _IS_LABEL else counts[place]
                    if kind == _IS_EDGE:
                        start, stop = _widened(
                            shard, start, stop, recurring, spreads, spreads[place]
                        )
                    accepted[place] = _is_fixed_wording(shard, start, stop, use, word_counts)
    commonest = np.argsort(-spreads[accepted], kind="stable")[:_MOST_HASHES]
    return np.sort(candidates[accepted][commonest]).astype("<i8").tobytes()


def joined_boilerplate(first: bytes, second: bytes) -> bytes:
    return np.unique(np.frombuffer(first + second, "<i8")).tobytes()


def _recurring(keys: Longs, least: int) -> tuple[Longs, Longs, Longs]:
    """The hashes that `least` documents have, with their numbers of documents and of uses."""
    keys.sort()
    hashes = keys >> _DOCUMENT_BITS
    may_recur = hashes[least - 1 :] == hashes[: max(0, len(hashes) - least + 1)]
    hashes = np.unique(hashes[least - 1 :][may_recur]) << _DOCUMENT_BITS
    starts, stops = (np.searchsorted(keys, hashes + end) for end in (0, 1 << _DOCUMENT_BITS))
    changes = np.cumsum(np.append(False, keys[1:] != keys[:-1]), dtype=np.int32)
    spreads = (changes[stops - 1] - changes[starts] + 1).astype(np.int64)
    recurs = spreads >= least
    return hashes[recurs], spreads[recurs], (stops - starts)[recurs]


def _is_fixed_text(shard: Shard, starts: Longs) -> Bools:
    """A few words can recur in one order by chance, and a list of denials says something."""
    runs = np.sort(shard.tokens[starts[:, None] + np.arange(_RUN)])
    is_denied = np.array([term.startswith(PREFIX) for term in shard.terms], np.bool_)
    is_varied = 1 + np.count_nonzero(np.diff(runs), axis=1) >= _LEAST_VARIED
    fixed: Bools = is_varied & (is_denied[runs].sum(axis=1) <= _MOST_DENIED)
    return fixed


def _widened(
    shard: Shard, start: int, stop: int, recurring: _HashSet, spreads: Longs, spread: int
) -> tuple[int, int]:
    """The longest opening or ending around a span that nearly as many documents have."""
    lengths = np.arange(stop - start, _RUN)
    starts = np.append(np.full_like(lengths, start), stop - lengths).clip(0)
    stops = np.append(start + lengths, np.full_like(lengths, stop)).clip(max=len(shard.tokens))
    found, places = recurring.find(shard.span_hashes(starts, stops, _IS_EDGE) << _DOCUMENT_BITS)
    found = found[spreads[places] >= 0.9 * spread]
    return int(starts[found].min()), int(stops[found].max())


def _is_fixed_wording(
    shard: Shard, start: int, stop: int, uses: int | None, word_counts: Longs
) -> bool:
    """Whether a short span is the form's and not the writer's. A label comes with no `uses`."""
    assert shard.layout is not None
    terms, layout = (
        [shard.terms[token] for token in shard.tokens[start:stop]],
        shard.layout[start:stop],
    )
    words = [term.removeprefix(PREFIX) for term in terms]
    is_statement = words != terms or any(map(_is_clinical, words))
    if is_statement and not layout[0] & BRACKETED:
        return False
    if uses is None:
        return True
    is_answer = (layout & LABEL).any()
    least = _LEAST_EXCLUSIVE[len(words) < _END_LENGTHS.start]
    return bool(
        np.log(uses / word_counts[_cells_of(words)]).mean() >= np.log(least) and not is_answer
    )


def _is_clinical(word: str) -> bool:
    return is_finding(word) and not word.endswith("gnosis")


def _clinical_denials(shard: Shard, places: Longs) -> Longs:
    """Those of the tokens that are in a stretch of denied terms with a finding among them."""
    used, numbers = np.unique(shard.tokens[places], return_inverse=True)
    terms = [shard.terms[token] for token in used.tolist()]
    is_denied = np.array([term.startswith(PREFIX) for term in terms], np.bool_)[numbers]
    places, numbers = places[is_denied], numbers[is_denied].tolist()
    stretches = np.cumsum(np.diff(places, prepend=-2) != 1)
    has_finding = [_is_clinical(terms[number].removeprefix(PREFIX)) for number in numbers]
    return places.compress(np.bincount(stretches, has_finding)[stretches] > 0)


def _spans(shard: Shard) -> list[_Spans]:
    """The runs, the lines and ends at documents' edges, and the labels."""
    if shard.layout is None or shard.adjacent is None:
        return [_Spans(*np.empty((3, 0), np.int64))]
    offsets = shard.source_offsets
    ends = np.repeat(offsets[1:], np.diff(offsets))
    runs = np.flatnonzero(np.arange(_RUN, len(ends) + _RUN) <= ends)
    bounds = [
        (runs, runs + _RUN),
        _edges(offsets, shard.layout),
        _labels(shard.layout, shard.adjacent),
    ]
    return [
        _Spans(starts, stops, shard.span_hashes(starts, stops, salt=kind) << _DOCUMENT_BITS)
        for kind, (starts, stops) in enumerate(bounds)
    ]


def _edges(offsets: Longs, layout: Any) -> tuple[Longs, Longs]:
    """The first and last lines of documents that have several, and the two ends of longer ones."""
    starts = np.flatnonzero(layout & LINE_START)
    stops = np.append(starts[1:], len(layout))[: len(starts)]
    firsts = np.searchsorted(starts, offsets)  # each document's first line
    above = np.arange(len(starts)) - np.repeat(firsts[:-1], np.diff(firsts))
    below = np.repeat(np.diff(firsts), np.diff(firsts)) - 1 - above
    in_head = (above < _HEAD_LINES) & (below > 0) & (stops - starts >= _SHORTEST_HEAD_LINE)
    in_foot = (below < _FOOT_LINES) & (above > below)
    chosen = (in_head | in_foot) & (stops - starts < _RUN)
    is_long = np.diff(offsets) >= 2 * _RUN
    heads, tails = offsets[:-1][is_long], offsets[1:][is_long]
    bounds = [(starts[chosen], stops[chosen])]
    bounds += [(heads, heads + length) for length in _END_LENGTHS]
    bounds += [(tails - length, tails) for length in _END_LENGTHS]
    all_starts, all_stops = np.concatenate(bounds, axis=1)
    return all_starts, all_stops


def _labels(layout: Any, adjacent: Bools) -> tuple[Longs, Longs]:
    """The words before a colon, back to any mark or dropped word."""
    lasts = np.flatnonzero(layout & LABEL)
    starts = lasts.copy()
    for _ in range(_LONGEST_LABEL - 1):
        starts -= adjacent[starts]
    return starts[~adjacent[starts]], lasts[~adjacent[starts]] + 1


def _word_cells(shard: Shard) -> Longs:
    return _cells_of([term.removeprefix(PREFIX) for term in shard.terms])[shard.tokens]


def _cells_of(words: Sequence[str]) -> Longs:
    return hashes_of(words) & _WORD_CELLS - 1


class _HashSet:
    """A table of bits rules most hashes out, so that few are searched for."""

    def __init__(self, ascending: Longs) -> None:
        self.sorted, self._mask = ascending, (1 << (16 * len(ascending)).bit_length()) - 1
        self._may_have = np.zeros(self._mask + 1, np.bool_)
        self._may_have[ascending >> _DOCUMENT_BITS & self._mask] = True

    def find(self, hashes: Longs) -> tuple[Longs, Longs]:
        """The positions of the hashes that are in the set, and their places in it."""
        likely = np.flatnonzero(self._may_have[hashes >> _DOCUMENT_BITS & self._mask])
        places = np.searchsorted(self.sorted, hashes[likely]).clip(max=len(self.sorted) - 1)
        found = self.sorted[places] == hashes[likely]
        return likely[found], places[found]
