"""A variable's best parents among those before it: added greedily, and the needless then shed.

Every step is remembered, so that most orders are scored without counting anything.
"""

from typing import NamedTuple

import numpy as np

from topictool.bn.learning.scores import Sample, family_scores
from topictool.core.arrays import Bools, Floats, Ints, Longs
from topictool.native.jit import helper, kernel

MOST_PARENTS = 12
TIE = 1e-6  # nats

_FAMILIES_EACH, _MOST_FAMILIES, _STEPS_EACH = 8192, 1 << 21, 12
_UNKNOWN = -1


class Space(NamedTuple):
    related: Longs  # those that may be joined to variable v are related[starts[v] : starts[v + 1]]
    starts: Longs
    required: Bools  # parent x child
    forbidden: Bools


class Families(NamedTuple):
    """The sets of parents met so far. Number v is variable v with its required parents alone."""

    parents: Longs  # a row for each, whose first entry is how many it has
    scores: Floats
    keys: Longs  # the same for a set however it was reached
    links: Longs  # where its steps start and end, and the family that is left once it is shed
    steps: Ints  # a parent that improves a family, the best first, and the family that this makes
    slots: Ints  # a hash table of families, by key
    used: Longs  # how many families and steps there are
    salts: Longs  # two for each variable: as a parent, and as the child


def new_families(sample: Sample, space: Space, rng: np.random.Generator) -> Families:
    n = len(space.required)
    size = min(_MOST_FAMILIES, n * _FAMILIES_EACH)  # memory is taken only as it is used
    families = Families(
        np.empty((size, 1 + MOST_PARENTS), np.int64),
        np.empty(size),
        np.empty(size, np.int64),
        np.empty((size, 3), np.int64),
        np.empty((size * _STEPS_EACH, 2), np.int32),
        np.zeros(2 * size, np.int32),
        np.zeros(2, np.int64),
        rng.integers(1 << 62, size=(n, 2)),
    )
    for child, required in enumerate(space.required.T):
        _family(sample, families, child, np.flatnonzero(required), _UNKNOWN)
    return families


@helper
def related_to(space: Space, variable: int) -> Longs:
    return space.related[space.starts[variable] : space.starts[variable + 1]]


@helper
def has_parent(families: Families, family: int, parent: int) -> bool:
    found = False
    for at in range(families.parents[family, 0]):
        found |= families.parents[family, 1 + at] == parent
    return found


@kernel
def best_family(
    sample: Sample, space: Space, families: Families, places: Floats, child: int
) -> int:
    """Raises MemoryError when no more families can be remembered."""
    family, steps, links = child, families.steps, families.links
    while True:
        if links[family, 0] == _UNKNOWN:
            _find_steps(sample, space, families, child, family)
        step, end = links[family, 0], links[family, 1]
        while step < end and places[steps[step, 0]] >= places[child]:
            step += 1
        if step == end:
            break
        if steps[step, 1] == _UNKNOWN:
            parents, added = _parents(families, family), np.int64(steps[step, 0])
            steps[step, 1] = _family(sample, families, child, parents, int(added))
        family = int(steps[step, 1])
    if links[family, 2] == _UNKNOWN:
        links[family, 2] = _shed(sample, space, families, child, family)
    return int(links[family, 2])


@helper
def sort_by(items: Longs, keys: Floats) -> None:
    """By insertion, as they are few and Numba's own sort is slow to compile."""
    for end in range(1, len(items)):
        item, at = items[end], end
        while at > 0 and keys[items[at - 1]] > keys[item]:
            items[at] = items[at - 1]
            at -= 1
        items[at] = item


@helper
def _parents(families: Families, family: int) -> Longs:
    return families.parents[family, 1 : 1 + families.parents[family, 0]]


@helper
def _find_steps(sample: Sample, space: Space, families: Families, child: int, family: int) -> None:
    parents, related, end = _parents(families, family), related_to(space, child), families.used[1]
    additions, ranks, count = np.empty_like(related), np.empty_like(related), 0
    for other in related[: len(related) * (len(parents) < MOST_PARENTS)]:
        if not (space.forbidden[other, child] or has_parent(families, family, other)):
            additions[count], ranks[count] = other, count
            count += 1
    if end + count > len(families.steps):
        raise MemoryError
    scores = family_scores(sample, child, parents, additions[:count])
    sort_by(ranks[:count], scores)
    for at in range(count - 1, -1, -1):
        if scores[ranks[at]] > families.scores[family] + TIE:
            families.steps[end, 0], families.steps[end, 1] = additions[ranks[at]], _UNKNOWN
            end += 1
    families.links[family, 0], families.links[family, 1] = families.used[1], end
    families.used[1] = end


@helper
def _shed(sample: Sample, space: Space, families: Families, child: int, family: int) -> int:
    while True:
        best, parents = family, _parents(families, family)
        for parent in parents:
            if not space.required[parent, child]:
                fewer = _family(sample, families, child, parents, parent)
                best = fewer if families.scores[fewer] > families.scores[best] else best
        if best == family:
            return family
        family = best


@kernel
def _family(sample: Sample, families: Families, child: int, parents: Longs, other: int) -> int:
    """The number of the family with these parents, and with `other` added or else taken out."""
    new = int(families.used[0])
    if new == len(families.scores):
        raise MemoryError
    row, count, key = families.parents[new], 0, families.salts[child, 1]
    for parent in parents:
        if parent != other:
            count += 1
            row[count] = parent
    if other != _UNKNOWN and count == len(parents):
        count += 1
        row[count] = other
    for parent in row[1 : 1 + count]:
        key ^= families.salts[parent, 0]
    slot = key % len(families.slots)
    while families.slots[slot]:
        if families.keys[families.slots[slot] - 1] == key:
            return int(families.slots[slot] - 1)
        slot = (slot + 1) % len(families.slots)
    families.used[0], families.slots[slot], families.keys[new], row[0] = (
        new + 1,
        new + 1,
        key,
        count,
    )
    families.links[new, 0] = families.links[new, 2] = _UNKNOWN
    nothing = np.empty(1, np.int64)
    nothing[0] = len(sample.sizes) - 1
    families.scores[new] = family_scores(sample, child, row[1 : 1 + count], nothing)[0]
    return new
