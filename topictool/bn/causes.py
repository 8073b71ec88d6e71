"""What cases can and cannot tell about causes: arrows' directions, and effects of interventions."""

from collections.abc import Collection, Iterable, Sequence
from itertools import combinations

from topictool.bn.graph import children, descendants, reachable
from topictool.bn.model import HIDDEN, UNORIENTED, Network
from topictool.core.errors import InputError, listed

type Arrow = tuple[int, int]  # a parent and its child


def unoriented_arrows(
    parents: Sequence[Collection[int]], known: Iterable[Arrow] = ()
) -> set[Arrow]:
    """Those that point the other way in a graph that fits any cases as well (Meek 1995).

    `known` arrows have their direction from elsewhere.
    """
    joined = [set(own) for own in parents]
    open_arrows = {(parent, child) for child, own in enumerate(parents) for parent in own}
    for parent, child in open_arrows:
        joined[parent].add(child)
    open_arrows.difference_update(known)
    for child, own in enumerate(parents):
        for one, other in combinations(own, 2):
            if one not in joined[other]:
                open_arrows -= {(one, child), (other, child)}

    def causes(child: int) -> set[int]:
        return {parent for parent in parents[child] if (parent, child) not in open_arrows}

    def is_forced(tail: int, head: int) -> bool:
        if causes(tail) - joined[head] or any(tail in causes(each) for each in causes(head)):
            return True
        sides = causes(head) & joined[tail]
        if any(one not in joined[other] for one, other in combinations(sides - causes(tail), 2)):
            return True
        return any((causes(each) & joined[tail]) - joined[head] for each in sides)

    while forced := {arrow for arrow in open_arrows if is_forced(*arrow)}:
        open_arrows -= forced
    return open_arrows


def marked_unoriented(network: Network) -> list[Arrow]:
    return [
        (parent, child)
        for child in range(len(network.variables))
        for parent, mark in zip(
            network.parents(child), network.remark(UNORIENTED, child), strict=False
        )
        if mark
    ]


def check_intervention(network: Network, settings: Collection[int], asked: Iterable[int]) -> None:
    """Refuse an effect that the cases behind a learned network do not determine.

    `asked` has the variables that are asked about or observed.
    """
    outcomes = set(asked).difference(settings)
    _check_directions(network, settings, outcomes)
    hidden = {v for v in range(len(network.variables)) if network.remark(HIDDEN, v)}
    if hidden and (affected := outcomes & descendants(network, settings)):
        if unseen := hidden & {*settings, *affected}:
            raise InputError(
                f"No case observed {listed(network.names(sorted(unseen)))}, so the cases cannot"
                " tell this effect; set and ask about observed variables only."
            )
        _check_confounding(network, settings, outcomes - hidden, hidden)


def _check_directions(network: Network, settings: Collection[int], outcomes: set[int]) -> None:
    """No way to an outcome may start with an unoriented arrow (Perković 2020)."""
    onward, arrows = children(network), marked_unoriented(network)
    for parent, child in arrows:
        onward[child].append(parent)
    for arrow in arrows:
        free = set(arrow).difference(settings)
        if len(free) == 1 and outcomes & reachable(free, lambda v: set(onward[v]) - {*settings}):
            one, other = network.names(arrow)
            raise InputError(
                f"This effect depends on whether {one} causes {other} or the reverse, which the"
                f" cases cannot tell; if you know, say so by bn learn `require='{one} -> {other}'`."
            )


def _check_confounding(
    network: Network, settings: Collection[int], outcomes: set[int], hidden: set[int]
) -> None:
    """Tian and Pearl's (2002) test. A district's variables are linked by hidden common causes."""
    below = children(network)

    def ancestors_in(variables: Iterable[int], within: set[int]) -> set[int]:
        return reachable(variables, lambda v: (within | hidden).intersection(network.parents(v)))

    def district(variable: int, within: set[int]) -> set[int]:
        causes = ancestors_in(within, within) & hidden

        def linked(v: int) -> set[int]:
            return causes.intersection(network.parents(v)) | (
                (within | causes).intersection(below[v]) if v in hidden else set()
            )

        return reachable([variable], linked)

    observed = set(range(len(below))) - hidden
    relevant = ancestors_in(outcomes, observed.difference(settings)) - hidden
    waiting = set(relevant)
    while waiting:
        part = district(member := min(waiting), relevant) - hidden
        waiting -= part
        whole = district(member, observed)
        while (needed := ancestors_in(part, whole - hidden) - hidden) != part:
            if needed == whole - hidden:
                names = (network.names(sorted(some)) for some in (whole & hidden, settings))
                raise InputError(
                    "The cases cannot tell this effect, as the unobserved {} confounds {} with what"
                    " follows; observe it, or give `evidence` in place of `do`.".format(
                        *map(listed, names)
                    )
                )
            whole = district(member, needed)
