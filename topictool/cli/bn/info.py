"""`topictool bn info`: what a network is made of, and what it costs to answer."""

from collections.abc import Iterable, Iterator
from itertools import product
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING

import click

from topictool.cli.bn.options import network_argument, variables_named
from topictool.cli.options import format_option
from topictool.cli.rows import write_rows
from topictool.core.errors import in_bytes

if TYPE_CHECKING:
    from topictool.bn.model import Factor, Network

type Fact = tuple[str, str | int]


@click.command()
@network_argument
@click.argument("names", metavar="[VARIABLE]...", nargs=-1)
@format_option
def info(network_path: Path, names: tuple[str, ...], output_format: str) -> None:
    """Describe a network: its sizes, cost of exact inference, factorisation and states.

    For each VARIABLE named, give instead its relatives, Markov blanket and table.

    \b
    Example:
      topictool bn info corpora/networks/student.bif
      topictool bn info corpora/networks/student.bif Grade
    """
    from topictool.bn.formats import read_network

    network = read_network(network_path)
    facts: Iterable[Fact]
    if variables := variables_named(network, network_path, names):
        facts = (fact for variable in variables for fact in _about_variable(network, variable))
    else:
        facts = [*_sizes(network), *_cost(network), *_contents(network)]
    if output_format == "table":
        facts = ((name, f"{v:,}" if isinstance(v, int) else v) for name, v in facts)
    write_rows(["property", "value"], facts, output_format)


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
    from topictool.bn.graph import topological_order

    order = topological_order(network) if network.directed else range(len(network.factors))
    terms = " ".join(_term(network, network.factors[factor]) for factor in order)
    yield "factorisation", terms if network.directed else f"{terms} / Z"
    for variable in network.variables:
        yield f"states of {variable.name}", ", ".join(variable.states)


def _about_variable(network: Network, variable: int) -> Iterator[Fact]:
    from topictool.bn.graph import children, markov_blanket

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
