"""Questions that the graph alone answers."""

from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence

from topictool.bn.model import Network
from topictool.core.errors import several


def children(network: Network) -> list[list[int]]:
    """The children of each variable of a directed network."""
    found: list[list[int]] = [[] for _ in network.variables]
    for child in range(len(found)):
        for parent in network.parents(child):
            found[parent].append(child)
    return found


def topological_order(network: Network) -> list[int]:
    """Parents before their children."""
    below = children(network)
    waiting_for = [len(network.parents(variable)) for variable in range(len(below))]
    order = [variable for variable, count in enumerate(waiting_for) if count == 0]
    for variable in order:  # grows as it is read
        for child in below[variable]:
            waiting_for[child] -= 1
            if waiting_for[child] == 0:
                order.append(child)
    return order


def ancestors(network: Network, variables: Iterable[int]) -> set[int]:
    """The variables themselves and all their ancestors."""
    return reachable(variables, network.parents)


def descendants(network: Network, variables: Iterable[int]) -> set[int]:
    """The variables themselves and all their descendants."""
    return reachable(variables, children(network).__getitem__)


def reachable(starts: Iterable[int], moves: Callable[[int], Iterable[int]]) -> set[int]:
    return set(_search(starts, moves))


def markov_blanket(network: Network, variable: int) -> set[int]:
    """Those that share a factor with the variable: its parents, children and their parents."""
    scopes = (factor.scope for factor in network.factors if variable in factor.scope)
    return {other for scope in scopes for other in scope} - {variable}


def neighbourhoods(scopes: Iterable[Collection[int]]) -> dict[int, set[int]]:
    """For each variable, all that share a scope with it, itself included."""
    found: dict[int, set[int]] = {}
    for scope in scopes:
        for variable in scope:
            found.setdefault(variable, set()).update(scope)
    return found


def moral_graph(scopes: Iterable[Collection[int]]) -> dict[int, set[int]]:
    """The same, with no variable among its own neighbours."""
    graph = neighbourhoods(scopes)
    for variable, neighbours in graph.items():
        neighbours.remove(variable)
    return graph


def nearest_below(network: Network, given: Iterable[int]) -> dict[int, int]:
    """For the given variables and each of their ancestors, the closest given one at or below it."""
    nearest: dict[int, int] = {}
    for variable, child in _search(given, network.parents).items():
        nearest[variable] = variable if child is None else nearest[child]
    return nearest


def open_path(
    network: Network,
    start: int | Iterable[int],
    end: int | Iterable[int],
    given: Collection[int] = (),
) -> list[int]:
    """A shortest path that `given` leaves open; empty if the two ends are independent.

    This is d-separation in a directed network, and plain separation in an undirected one. Either
    end may be a set.
    """
    given = set(given)
    starts, ends = (set(several(side)) - given for side in (start, end))
    search = _d_connecting_path if network.directed else _factor_graph_path
    return search(network, sorted(starts), ends, given)


def _d_connecting_path(
    network: Network, starts: list[int], ends: set[int], given: set[int]
) -> list[int]:
    below, open_colliders = children(network), ancestors(network, given)

    def moves(step: tuple[int, bool]) -> Iterator[tuple[int, bool]]:
        variable, from_parent = step
        if variable not in given:
            yield from ((child, True) for child in below[variable])
        if variable in open_colliders if from_parent else variable not in given:
            yield from ((parent, False) for parent in network.parents(variable))

    came_from = _search([(start, False) for start in starts], moves)
    arrival = next((step for step in came_from if step[0] in ends), None)
    return [variable for variable, _ in _way_to(arrival, came_from)]


def _factor_graph_path(
    network: Network, starts: list[int], ends: set[int], given: set[int]
) -> list[int]:
    # Factors are numbered after the variables, so a wide factor costs its width, not its square.
    neighbours: list[list[int]] = [[] for _ in network.variables]
    for factor in network.factors:
        for variable in factor.scope:
            neighbours[variable].append(len(neighbours))
        neighbours.append([variable for variable in factor.scope if variable not in given])
    came_from = _search(starts, neighbours.__getitem__)
    arrival = next((step for step in came_from if step in ends), None)
    return list(_way_to(arrival, came_from)[::2])


def _search[Step: Hashable](
    starts: Iterable[Step], moves: Callable[[Step], Iterable[Step]]
) -> dict[Step, Step | None]:
    """Map all that can be reached, nearest first, to the step before it."""
    came_from: dict[Step, Step | None] = dict.fromkeys(starts)
    queue = deque(came_from)
    while queue:
        step = queue.popleft()
        for following in moves(step):
            if following not in came_from:
                came_from[following] = step
                queue.append(following)
    return came_from


def _way_to[Step: Hashable](
    step: Step | None, came_from: dict[Step, Step | None]
) -> Sequence[Step]:
    way = []
    while step is not None:
        way.append(step)
        step = came_from[step]
    return way[::-1]
