"""`info` and `independent`: what a network is made of, and what its graph implies."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, product
from math import prod

from topictool.bn.evidence import Names, variables_named
from topictool.bn.formats import NetworkLike
from topictool.bn.formats.sketch import graph_of
from topictool.bn.graph import children, markov_blanket, nearest_below, open_path, topological_order
from topictool.bn.model import Factor, Network
from topictool.core.errors import InputError, in_bytes
from topictool.core.escaping import printable
from topictool.core.table import Table

type Fact = tuple[str, str | int]


class Independence(Table):
    """One row: `independent`, and otherwise an open `path`. It is true only if independent."""

    def __bool__(self) -> bool:
        return bool(self["independent"][0])


def independent(
    network: NetworkLike, first: Names, second: Names, given: Names = ()
) -> Independence:
    """Whether those `given` d-separate two variables or sets. If not, a shortest open path."""
    model, _ = graph_of(network)
    starts, ends, known = (variables_named(model, network, each) for each in (first, second, given))
    if not (starts and ends):
        raise InputError("Name at least one variable as `first`, and one as `second`.")
    if shared := model.names(v for v in starts if v in ends):
        raise InputError(
            f"{shared[0]} is in both `first` and `second`; name two different variables or sets."
        )
    if shared := model.names(v for v in starts + ends if v in known):
        raise InputError(f"{shared[0]} is both asked about and given; leave it out of `given`.")
    path = open_path(model, starts, ends, known)
    lines = ["dependent", *_explanation(model, path, known)] if path else ["independent"]
    forms = {"table": lambda _: Table((), [(printable(line),) for line in lines])}
    return Independence(["independent", "path"], [(not path, model.names(path))], forms=forms)


def info(network: NetworkLike, variables: Names = ()) -> Table:
    """A network's sizes, cost and states; or the relatives and table of each variable named.

    Of a typed graph, only what its arrows and listed states say.
    """
    model, has_tables = graph_of(network)
    if named := variables_named(model, network, variables):
        facts = [
            fact for variable in named for fact in _about_variable(model, variable, has_tables)
        ]
    else:
        facts = [
            *_sizes(model, has_tables),
            *(_cost(model) if has_tables else ()),
            *_contents(model),
        ]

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


def _sizes(network: Network, has_tables: bool) -> Iterator[Fact]:
    tables = [factor.table for factor in network.factors]
    yield "network", network.name
    yield "variables", len(network.variables)
    if network.directed:
        yield "arrows", sum(table.ndim - 1 for table in tables)
        yield "most parents", max(table.ndim - 1 for table in tables)
        if not has_tables:
            return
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
        if variable.states:
            yield f"states of {variable.name}", ", ".join(variable.states)


def _about_variable(network: Network, variable: int, has_tables: bool) -> Iterator[Fact]:
    name, states, label = network.variables[variable]
    yield "variable", name
    if label:
        yield "label", label
    if states:
        yield "states", ", ".join(states)
    yield "Markov blanket", _names(network, sorted(markov_blanket(network, variable)))
    if not network.directed:
        return
    yield "parents", _names(network, network.parents(variable))
    yield "children", _names(network, children(network)[variable])
    if not has_tables:
        return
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
