"""XMLBIF, the XML form of BIF. Versions 0.2 and 0.3 put a table's numbers in opposite orders."""

import re
from collections.abc import Iterator
from html import escape

from topictool.bn.formats import writing
from topictool.bn.formats.builder import Builder, refusal
from topictool.bn.formats.source import Element, Source, excerpt, numbers, parse_xml
from topictool.bn.formats.tables import LabelledRows, placed
from topictool.bn.model import Network
from topictool.core.errors import InputError

_WEKA_INTERVAL = re.compile(r"'(?:\\')?([(\[].*[)\]]|All)(?:\\')?'")
_DESCRIPTION = re.compile(r"description\s*=\s*(.*)", re.DOTALL)
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")


def read(source: Source) -> Network:
    root = parse_xml(source)
    network = _network_in(root)
    builder = Builder(source, network.text_of("name"))
    for variable in network.all("variable"):
        _read_variable(variable, builder)
    for table in network.all("definition", "probability"):
        version = root.attributes.get("version", "0.3" if table.tag == "definition" else "0.2")
        _read_table(table, builder, child_slowest=version.strip() in ("0.1", "0.15", "0.2"))
    return builder.build()


def write(network: Network) -> Iterator[str]:
    writing.check_directed(network)
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<BIF VERSION="0.3">\n<NETWORK>'
    yield _element("NAME", network.name).lstrip()
    for position, variable in enumerate(network.variables):
        yield '<VARIABLE TYPE="nature">'
        yield _element("NAME", variable.name)
        yield from (_element("OUTCOME", state) for state in variable.states)
        if variable.label:
            yield _element("PROPERTY", f"description = {variable.label}")
        if position in network.saved_findings:
            state = variable.states[network.saved_findings[position]]
            yield _element("PROPERTY", f"observed {state}")
        for kind, text in writing.remarks_on(network, position):
            yield _element("PROPERTY", f"{kind} = {text}")
        yield "</VARIABLE>"
    for (*parents, child), table in network.factors:
        yield "<DEFINITION>"
        yield _element("FOR", network.variables[child].name)
        yield from (_element("GIVEN", name) for name in network.names(parents))
        yield "  <TABLE>"
        yield from (f"    {row}" for row in writing.row_texts(table))
        yield "  </TABLE>\n</DEFINITION>"
    yield "</NETWORK>\n</BIF>"


def _element(tag: str, text: str) -> str:
    if _NOT_IN_XML.search(text):
        raise InputError(f"XML cannot hold the control character in {text!r}; write BIF instead.")
    return f"  <{tag}>{escape(text, quote=False)}</{tag}>"


def _network_in(root: Element) -> Element:
    if root.tag == "xmlbif":
        raise root.place.error(
            f"this is UnBBayes' XMLBIF {excerpt(root.attributes.get('version', '0.5'))}, which is "
            "unrelated to XMLBIF 0.2 and 0.3; in UnBBayes, save the network as NET."
        )
    if root.tag not in ("bif", "network"):
        raise root.place.error(
            f"the root element is <{excerpt(root.tag)}>; "
            "of XML formats, only XMLBIF (<BIF>) and XDSL (<smile>) can be read."
        )
    networks = root.all("network") if root.tag == "bif" else [root]
    if len(networks) != 1:
        raise root.place.error(f"it holds {len(networks)} NETWORK elements; keep exactly one.")
    return networks[0]


def _read_variable(element: Element, builder: Builder) -> None:
    name = element.text_of("name")
    place = element.place.about(name)
    kind = (element.attributes.get("type") or element.text_of("type") or "nature").lower()
    if kind not in ("nature", "chance", "discrete"):
        raise refusal(f"a {excerpt(kind)} node", place)
    properties = element.texts("property")
    descriptions = {text: found[1] for text in properties if (found := _DESCRIPTION.match(text))}
    states = map(_plain, element.texts("outcome", "value"))
    builder.add_variable(name, states, place, label=" ".join(descriptions.values()))
    for finding in element.texts("obs"):  # AIspace's
        builder.add_finding(name, _plain(finding))
    for text in properties:
        if text not in descriptions:
            builder.add_property(name, text, _plain)


def _plain(state: str) -> str:
    """Weka wraps its intervals in quotes, which no one could type in a shell."""
    wrapped = _WEKA_INTERVAL.fullmatch(state)
    return wrapped[1] if wrapped else state


def _read_table(element: Element, builder: Builder, child_slowest: bool) -> None:
    family = builder.family(element.text_of("for"), element.texts("given"), element.place)
    entries, defaults = element.all("entry"), element.all("default")
    if not entries and not defaults:
        values = numbers(element.text_of("table").replace(",", " ").split(), family.place)
        builder.add_table(family, family.from_child_slowest(values) if child_slowest else values)
        return
    if element.all("table") or len(defaults) > 1:
        raise family.place.error("it needs one TABLE, or ENTRY rows with at most one DEFAULT.")
    rows = LabelledRows(
        [entry.texts("value", "outcome") for entry in entries],
        [entry.text_of("table") for entry in entries],
        defaults[0].text_of("table") if defaults else None,
        [entry.place for entry in entries],
    )
    states = [parent.states for parent in family.variables[:-1]]
    builder.add_table(family, placed(rows, family, states))
