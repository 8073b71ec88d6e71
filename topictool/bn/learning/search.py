"""The graph with the best score, by a search over orders of the variables.

Each variable is moved to its best place until none gains (BOSS, Andrews and others 2023). Then
small parts of the order are shuffled, and kept if they settle no worse. A variable is tried only
beside some others, which are chosen again from each graph that is found.
"""

from functools import partial
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from topictool.bn.learning.families import (
    MOST_PARENTS,
    TIE,
    Families,
    Space,
    best_family,
    has_parent,
    new_families,
    related_to,
    sort_by,
)
from topictool.bn.learning.scores import Sample, family_scores
from topictool.core.arrays import Bools, Floats, Longs
from topictool.core.machine import Workers
from topictool.native.jit import helper, kernel

_MOST_ALIKE, _BESIDE = 6, 3  # variables to try: the most alike, and at each further greedy step
_ALL_TRIED = 12  # variables, up to which every pair is
_SHUFFLES = (0, 0, 3)  # for each variable, in each round
_FEWEST_SHUFFLES = 100
_FAMILIES_EACH = 100  # past which shuffling is costly, and seldom gains


class Rules(NamedTuple):
    required: Bools  # parent x child
    forbidden: Bools


class _Order(NamedTuple):
    places: Floats  # only their order counts, so that a variable can go between any two
    chosen: Longs  # each variable's family


def best_arrows(
    sample: Sample, rules: Rules, rng: np.random.Generator, threads: int | None
) -> Bools:
    """Parent x child."""
    arrows, n = rules.required, len(rules.required)
    before = {v: np.flatnonzero(arrows[:, v]).tolist() for v in rng.permutation(n).tolist()}
    places = np.argsort(list(TopologicalSorter(before).static_order())).astype(np.float64)
    near = arrows | (n <= _ALL_TRIED)
    for each in _SHUFFLES:
        with Workers(threads) as workers:
            near |= list(workers.map(partial(_near, sample, arrows, rules), range(n)))
        near = (near | near.T) & ~np.eye(n, dtype=np.bool_) & ~(rules.forbidden & rules.forbidden.T)
        space = Space(np.nonzero(near)[1].copy(), np.r_[0, near.sum(axis=1).cumsum()], *rules)
        n_shuffles = each and max(each * n, _FEWEST_SHUFFLES)
        arrows, places = _searched(sample, space, places, n_shuffles, rng)
    return arrows


def _near(sample: Sample, arrows: Bools, rules: Rules, child: int) -> Bools:
    """Those two arrows away, and those that would best add to the child's parents."""
    own, n = arrows[:, child], len(arrows)
    near = arrows[:, own | arrows[child]].any(axis=1) | arrows[own].any(axis=0)
    is_open = ~(own | rules.forbidden[:, child]) & (np.arange(n) != child)
    parents, others = np.flatnonzero(own), np.flatnonzero(np.append(is_open, True))
    while len(parents) < MOST_PARENTS and len(others) > 1:
        scores = family_scores(sample, child, parents, others)
        best = np.argsort(-scores[:-1], stable=True)[: _BESIDE if len(parents) else _MOST_ALIKE]
        near[others[best]] = True
        if scores[best[0]] <= scores[-1]:
            break
        parents, others = np.append(parents, others[best[0]]), np.delete(others, best[0])
    return np.asarray(near)


def _searched(
    sample: Sample, space: Space, places: Floats, n_shuffles: int, rng: np.random.Generator
) -> tuple[Bools, Floats]:
    n, families = len(places), new_families(sample, space, rng)
    order = _Order(places.copy(), np.zeros(n, np.int64))
    seed = int(rng.integers(1 << 31))
    try:
        for _ in range(3):
            _settle_all(sample, space, families, order, rng.permutation(n), seed := seed + 1)
            places = _evenly(order.places)
        for start in range(0, n_shuffles, 16):
            if families.used[0] > _FAMILIES_EACH * n:
                break
            _shuffle(sample, space, families, order, np.arange(start, start + 16) % n)
            places = _evenly(order.places)
    except MemoryError:  # the last order that had settled will do
        families = new_families(sample, space, rng)
        order.places[:] = places
        _settle_all(sample, space, families, order, np.empty(0, np.int64), seed)
    arrows = np.zeros((n, n), np.bool_)
    for child, (count, *parents) in enumerate(families.parents[order.chosen].tolist()):
        arrows[parents[:count], child] = True
    return arrows, places


def _evenly(places: Floats) -> Floats:
    """Or the gaps between them would dwindle."""
    places[np.argsort(places)] = np.arange(len(places))
    return places.copy()


@kernel
def _settle_all(
    sample: Sample, space: Space, families: Families, order: _Order, first: Longs, seed: int
) -> None:
    np.random.seed(seed)
    for child in range(len(order.places)):
        order.chosen[child] = best_family(sample, space, families, order.places, child)
    _settle(sample, space, families, order, first)


@kernel
def _shuffle(
    sample: Sample, space: Space, families: Families, order: _Order, centres: Longs
) -> None:
    places, chosen = order
    for centre in centres:
        old_places, old_chosen = places.copy(), chosen.copy()
        group = _joined_to(space, families, chosen, centre)
        for at, one in enumerate(group):
            other = group[_random_below(at + 1)]
            places[one], places[other] = places[other], places[one]
            if not (_is_allowed(space, places, one) and _is_allowed(space, places, other)):
                places[one], places[other] = places[other], places[one]
        for variable in group:
            _choose_around(sample, space, families, order, variable)
        _settle(sample, space, families, order, group)
        gain = 0.0
        for variable in range(len(chosen)):
            gain += families.scores[chosen[variable]] - families.scores[old_chosen[variable]]
        for variable in range(len(chosen) if gain < -TIE else 0):
            places[variable], chosen[variable] = old_places[variable], old_chosen[variable]


@kernel
def _settle(sample: Sample, space: Space, families: Families, order: _Order, first: Longs) -> None:
    """Move these variables, and then those joined to any that gained, until none does."""
    n = len(order.places)
    queue, is_waiting, start, end = np.empty(n, np.int64), np.zeros(n, np.bool_), 0, 0
    coming = first
    while True:
        for variable in coming:
            if not is_waiting[variable]:
                queue[end % n], is_waiting[variable] = variable, True
                end += 1
        if start == end:
            return
        variable, coming = queue[start % n], first[:0]
        is_waiting[variable] = False
        start += 1
        if len(related_to(space, variable)) and _move(sample, space, families, order, variable):
            coming = _joined_to(space, families, order.chosen, variable)[1:]


@helper
def _move(sample: Sample, space: Space, families: Families, order: _Order, variable: int) -> bool:
    """Put a variable in its best place, or in any that is as good. True if that is a gain."""
    places, scores, related = order.places, families.scores, related_to(space, variable).copy()
    sort_by(related, places)
    was, passed, now = places[variable], 0.0, 0.0
    best, best_gap, n_ties = -np.inf, 0, 0
    for gap in range(len(related) + 1):  # the one before related[gap]
        places[variable] = places[related[gap]] if gap < len(related) else np.inf
        total = passed + scores[best_family(sample, space, families, places, variable)]
        now = total if gap == 0 or places[related[gap - 1]] < was else now
        if total > best + TIE / 100 or (gap and space.required[related[gap - 1], variable]):
            best, n_ties = total, 0
        if total > best - TIE / 100:
            n_ties += 1
            best_gap = gap if _random_below(n_ties) == 0 else best_gap
        if gap == len(related) or space.required[variable, related[gap]]:
            break
        other = related[gap]
        is_after = places[other] > was
        places[variable] = np.inf if is_after else -np.inf
        change = scores[best_family(sample, space, families, places, other)]
        change -= scores[order.chosen[other]]
        passed += change if is_after else -change
    below = places[related[best_gap - 1]] if best_gap else places[related[0]] - 1
    above = places[related[best_gap]] if best_gap < len(related) else below + 1
    places[variable] = was
    if not below < was < above:
        places[variable] = below + (above - below) * (0.25 + _random_below(1 << 30) / 2**31)
        _choose_around(sample, space, families, order, variable)
    return bool(best > now + TIE)


@helper
def _choose_around(
    sample: Sample, space: Space, families: Families, order: _Order, variable: int
) -> None:
    order.chosen[variable] = best_family(sample, space, families, order.places, variable)
    for other in related_to(space, variable):
        order.chosen[other] = best_family(sample, space, families, order.places, other)


@helper
def _joined_to(space: Space, families: Families, chosen: Longs, variable: int) -> Longs:
    """The variable, its parents and its children."""
    related = related_to(space, variable)
    group, count = np.empty(len(related) + 1, np.int64), 1
    group[0] = variable
    for other in related:
        group[count] = other
        count += has_parent(families, chosen[other], variable) or has_parent(
            families, chosen[variable], other
        )
    return group[:count]


@helper
def _is_allowed(space: Space, places: Floats, variable: int) -> bool:
    is_allowed = True
    for other in related_to(space, variable):
        later, earlier = (
            (other, variable) if places[other] > places[variable] else (variable, other)
        )
        is_allowed &= not space.required[later, earlier]
    return is_allowed


@helper
def _random_below(end: int) -> int:
    return int(np.random.random() * end)
