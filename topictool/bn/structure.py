"""`info` and `independent`: what a network is made of, and what its graph implies."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, product
from math import prod

from topictool.bn.evidence import Names, naming_the_file, variables_named
from topictool.bn.formats import NetworkLike, as_network
from topictool.bn.graph import children, markov_blanket, nearest_below, open_path, topological_order
from topictool.bn.model import Factor, Network
from topictool.bn.names import find_variable
from topictool.core.errors import InputError, in_bytes
from topictool.core.escaping import printable
from topictool.core.table import Table

type Fact = tuple[str, str | int]


class Independence(Table):
    """One row: `independent`, and otherwise an open `path`. It is true only if independent."""

    def __bool__(self) -> bool:
        return bool(self["independent"][0])


def independent(
    network: NetworkLike, first: str | int, second: str | int, given: Names = ()
) -> Independence:
    """Whether the `given` variables d-separate two others. If not, a shortest open path."""
    model = as_network(network)
    with naming_the_file(network):
        start, end = find_variable(model, str(first)), find_variable(model, str(second))
    known = variables_named(model, network, given)
    if start == end:
        raise InputError(f"`first` and `second` are both {first}; name two different variables.")
    if start in known or end in known:
        name = first if start in known else second
        raise InputError(f"{name} is both asked about and given; leave it out of `given`.")
    path = open_path(model, start, end, known)
    lines = ["dependent", *_explanation(model, path, known)] if path else ["independent"]
    forms = {"table": lambda _: Table((), [(printable(line),) for line in lines])}
    return Independence(["independent", "path"], [(not path, model.names(path))], forms=forms)


def info(network: NetworkLike, variables: Names = ()) -> Table:
    """A network's sizes, cost and states; or the relatives and table of each variable named."""
    model = as_network(network)
    if named := variables_named(model, network, variables):
        facts = [fact for variable in named for fact in _about_variable(model, variable)]
    else:
        facts = [*_sizes(model), *_cost(model), *_contents(model)]

    def for_people(table: Table) -> Table:
        return Table(table.header, [(k, f"{v:,}" if isinstance(v, int) else v) for k, v in facts])

    return Table(["property", "value"], facts, forms={"table": for_people})


def _explanation(network: Network, path: Sequence[int], given: Sequence[int]) -> Iterator[str]:
    names = [variable.name for variable in network.variables]
    arrows = [
        "--" if not network.directed else "->" if here in network.parents(there) else "<-"
        for here, there in pairwise(path)
    ]
    steps = (f"{arrow} {names[there]}" for arrow, there in zip(arrows, path[1:], strict=True))
    yield f"Open path: {names[path[0]]} {' '.join(steps)}"
    nearest_given = nearest_below(network, given) if network.directed else {}
    for variable, around in zip(path[1:-1], pairwise(arrows), strict=True):
        if around != ("->", "<-"):
            continue
        below = nearest_given[variable]
        reason = "it is given" if below == variable else f"it leads to the given {names[below]}"
        yield f"The common effect {names[variable]} does not block it, because {reason}."


def _sizes(network: Network) -> Iterator[Fact]:
    tables = [factor.table for factor in network.factors]
    yield "network", network.name
    yield "variables", len(network.variables)
    if network.directed:
        yield "arrows", sum(table.ndim - 1 for table in tables)
        yield "most parents", max(table.ndim - 1 for table in tables)
        yield "free parameters", sum(table.size - table[..., 0].size for table in tables)
    else:
        yield "factors", len(tables)
    yield "table entries", sum(table.size for table in tables)
    if network.saved_findings:
        saved = (network.finding_name(*finding) for finding in network.saved_findings.items())
        yield "saved findings", ", ".join(saved)


def _cost(network: Network) -> Iterator[Fact]:
    from topictool.bn.exact.plan import Plan

    plan = Plan(network)
    cliques = plan.junction_tree.cliques
    entries = [prod(plan.sizes[variable] for variable in clique) for clique in cliques]
    yield "cliques", len(entries)
    yield "most variables in a clique", max(map(len, cliques), default=0)
    yield "largest clique entries", max(entries, default=0)
    yield "junction tree entries", sum(entries)
    verdict = "fits" if plan.fits else "does not fit"
    yield "exact inference", f"needs about {in_bytes(plan.memory)}, which {verdict} in memory"


def _contents(network: Network) -> Iterator[Fact]:
    order = topological_order(network) if network.directed else range(len(network.factors))
    terms = " ".join(_term(network, network.factors[factor]) for factor in order)
    yield "factorisation", terms if network.directed else f"{terms} / Z"
    for variable in network.variables:
        yield f"states of {variable.name}", ", ".join(variable.states)


def _about_variable(network: Network, variable: int) -> Iterator[Fact]:
    name, states, label = network.variables[variable]
    yield "variable", name
    if label:
        yield "label", label
    yield "states", ", ".join(states)
    yield "Markov blanket", _names(network, sorted(markov_blanket(network, variable)))
    if not network.directed:
        return
    yield "parents", _names(network, network.parents(variable))
    yield "children", _names(network, children(network)[variable])
    parents = (network.variables[parent] for parent in network.parents(variable))
    settings = product(*([f"{each.name}={state}" for state in each.states] for each in parents))
    rows = network.factors[variable].table.reshape(-1, len(states))
    for setting, row in zip(settings, rows, strict=True):
        yield _conditional(name, ", ".join(setting)), ", ".join(f"{p:.10g}" for p in row)


def _term(network: Network, factor: Factor) -> str:
    if not network.directed:
        return f"f({_names(network, factor.scope)})"
    return _conditional(_names(network, factor.scope[-1:]), _names(network, factor.scope[:-1]))


def _conditional(name: str, given: str) -> str:
    return f"P({name} | {given})" if given else f"P({name})"


def _names(network: Network, variables: Iterable[int]) -> str:
    return ", ".join(network.names(variables))
