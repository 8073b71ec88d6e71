"""XDSL, the XML format of GeNIe and SMILE."""

import logging
from collections.abc import Iterator

import numpy as np

from topictool.bn.formats.builder import Builder, refusal
from topictool.bn.formats.source import Element, Source, excerpt, numbers, parse_xml, whole_number
from topictool.bn.formats.tables import COARSE_ROUNDING, Family
from topictool.bn.model import BOUNDS, Network
from topictool.core.arrays import Floats, Longs
from topictool.core.errors import counted

_MEASURED_AGRUM = "aGrUM 3.3.1"
_KINDS = {
    "equation": "a continuous equation node",
    "mau": "a multi-attribute utility node",
    "noisyadder": "a noisy-adder node (GeNIe can change it to a general one)",
}


def read(source: Source) -> Network:
    root = parse_xml(source)
    builder = Builder(source, root.attributes.get("id", ""))
    labels, agrum = dict(_display_names(root)), _agrum_version(root)
    if root.all("extensions"):
        builder.passed_over.add("layout")
    builder.passed_over |= {child.tag for child in root.children} - {"nodes", "extensions"}
    nodes = [node for group in root.all("nodes") for node in group.children]
    for node in nodes:
        name = node.attributes.get("id", "")
        place = node.place.about(name)
        if node.tag not in ("cpt", "deterministic", "noisymax"):
            raise refusal(_KINDS.get(node.tag, f"a {excerpt(node.tag)} node"), place)
        if node.attributes.get("dynamic") == "plate":
            raise place.error("it is part of a dynamic network; in GeNIe, unroll it and save that.")
        states = [state.attributes.get("id") or str(i) for i, state in enumerate(node.all("state"))]
        builder.add_variable(name, states, place, labels.get(name, ""))
        if bounds := node.text_of("intervals").split():
            builder.add_remark(name, BOUNDS, bounds)
    for node in nodes:
        family = builder.family(node.attributes["id"], node.text_of("parents").split(), node.place)
        table = _table(node, family)
        if agrum and len(family.scope) > 2:
            table = _from_agrum_order(table, family, agrum)
        builder.add_table(family, table)
    if agrum and any(len(node.text_of("parents").split()) > 1 for node in nodes):
        logging.getLogger(__name__).info(
            f"{source.name}: read in the order of {agrum}, which wrote it; GeNIe's order differs."
        )
    return builder.build()


def _agrum_version(root: Element) -> str:
    """The name and version of aGrUM, the library under pyAgrum, if that wrote the file."""
    genies = (genie for group in root.all("extensions") for genie in group.all("genie"))
    writers = (genie.attributes.get("app", "") for genie in genies)
    return next((excerpt(writer) for writer in writers if writer.startswith("aGrUM")), "")


def _from_agrum_order(values: Floats, family: Family, version: str) -> Floats:
    """Its first parent changes quickest, where the format has the last do so."""
    if version != _MEASURED_AGRUM:
        raise family.place.error(
            f"{version} wrote this table, and its order of rows is uncertain; "
            "in pyAgrum, save the network as BIF."
        )
    family.check_count(values)
    *parent_sizes, width = family.shape
    return np.moveaxis(values.reshape(*reversed(parent_sizes), width).T, 0, -1).ravel()


def _display_names(element: Element) -> Iterator[tuple[str, str]]:
    for node in element.all("node"):
        yield node.attributes.get("id", ""), node.text_of("name")
    for group in element.all("extensions", "genie", "submodel"):
        yield from _display_names(group)


def _table(node: Element, family: Family) -> Floats:
    if node.tag == "deterministic":
        return family.certain_rows(node.text_of("resultingstates").split())
    if node.tag == "noisymax":
        return _noisy_max(node, family)
    return numbers(node.text_of("probabilities").split(), family.place)


def _noisy_max(node: Element, family: Family) -> Floats:
    """The child takes the strongest of its causes' effects, and its last state is the weakest.

    So it is in a state or a later one exactly when the leak and every parent's effect are.
    """
    effects = _effects(node, family)
    this_or_later = effects[:, ::-1].cumsum(axis=1)[:, ::-1]
    table, start = this_or_later[-1], 0
    for row_of_state in _rows_of_states(node, family):
        table = table[..., np.newaxis, :] * this_or_later[start + row_of_state]
        start += len(row_of_state)
    result: Floats = np.abs(np.diff(table, append=0))
    return result


def _effects(node: Element, family: Family) -> Floats:
    """A distribution over the child for each state of each parent, and then the leak's."""
    *parent_sizes, width = family.shape
    values = numbers(node.text_of("parameters").split(), family.place)
    if values.size != (needed := (sum(parent_sizes) + 1) * width):
        raise family.place.error(
            f"it has {counted(values.size, 'parameter')} but needs {needed:,}: "
            "a row for each state of each parent, and one for the leak."
        )
    rows = values.reshape(-1, width)
    in_range = ((rows >= 0) & (rows <= 1)).all()
    if not in_range or np.abs(rows.sum(axis=1) - 1).max() > COARSE_ROUNDING:
        raise family.place.error("each row of its parameters must be probabilities that sum to 1.")
    return rows


def _rows_of_states(node: Element, family: Family) -> Iterator[Longs]:
    """For each parent, the row of each state: `strengths` gives the state of each row."""
    words = node.text_of("strengths").split()
    strengths = [whole_number(word, family.place, "a state's number") for word in words]
    start = 0
    for parent in family.variables[:-1]:
        states = strengths[start : start + len(parent.states)]
        if sorted(states) != list(range(len(parent.states))):
            raise family.place.error(f"its strengths must list each state of {parent.name} once.")
        yield np.argsort(states)
        start += len(states)
