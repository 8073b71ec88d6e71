"""`draw`: networks and junction trees as Graphviz DOT, and pictures made from it."""

import html
import logging
import subprocess
from collections.abc import Collection, Iterable, Sequence
from math import prod
from os import PathLike
from pathlib import Path
from typing import Unpack

from topictool.bn.evidence import EvidenceOptions, Findings, findings_of, load_with_evidence
from topictool.bn.exact.junction_tree import answer
from topictool.bn.exact.plan import Plan, TooLargeError
from topictool.bn.formats import NetworkLike, format_for, input_paths
from topictool.bn.formats.sketch import graph_of
from topictool.bn.model import STRENGTHS, UNORIENTED, Evidence, Network, Query, Variable
from topictool.core.arrays import Floats
from topictool.core.errors import InputError, counted, one_of
from topictool.core.outputs import Kind, Output, starting_like

_BAR_POINTS = 60
_MOST_STATES_SHOWN = 12
_NAMES_PER_LINE = 3
_INK, _LINE, _BAR, _TRACK = "#1f2933", "#7b8794", "#2f6fb0", "#e4e9ef"
_PLAIN, _OBSERVED, _SET = "#ffffff", "#c9d1da", "#fbe3b5"
_STYLE = (
    "graph [nodesep=0.3, ranksep=0.4, pad=0.15];",
    f'node [shape=box, style="rounded,filled", fillcolor="{_PLAIN}", color="{_LINE}", '
    f'fontcolor="{_INK}", fontname="Helvetica", fontsize=11, margin="0.1,0.07", height=0.3];',
    f'edge [color="{_LINE}", fontcolor="{_INK}", fontname="Helvetica", fontsize=9, arrowsize=0.7];',
)

# By format. Only our own output is recognised, so no typed graph or paper is ever replaced.
_PICTURES = {
    "dot": Kind(
        "a graph from `bn draw`", (".dot", ".gv"), starting_like(rb"[^\n]*\n  graph \[nodesep=0.3,")
    ),
    "svg": Kind("an SVG picture from Graphviz", (".svg",), starting_like(rb".{0,300}by graphviz")),
    "png": Kind("a PNG picture", (".png",), starting_like(rb"\x89PNG"), is_text=False),
    "pdf": Kind(
        "a PDF picture from Graphviz",
        (".pdf",),
        starting_like(rb"%PDF-1..\n%\xb5\xed\xae\xfb"),  # as its library, cairo, starts them
        is_text=False,
    ),
}
_FORMATS = {suffix: name for name, kind in _PICTURES.items() for suffix in kind.suffixes}


class Svg(str):
    """SVG text, which a notebook shows as a picture."""

    def _repr_svg_(self) -> str:
        return str(self)


def draw(
    network: NetworkLike,
    evidence: Findings = None,
    *,
    output: PathLike[str] | str | None = None,
    picture_format: str | None = None,
    no_bars: bool = False,
    junction_tree: bool = False,
    **given: Unpack[EvidenceOptions],
) -> str | bytes:
    """A picture with a bar for each posterior, which is also written to any `output`.

    "dot" and "svg" are text, and "png" and "pdf" bytes; all but "dot" need Graphviz. The format is
    by default that of the output's extension, or else "dot".
    """
    one_of("picture_format", picture_format, _PICTURES)
    chosen, file = picture_format or "dot", None
    inputs = input_paths(network, given.get("evidence_file"))
    if output:
        path = Path(output)
        chosen = picture_format or format_for(path, path.suffix.lower(), _FORMATS)
        file = Output(path, _PICTURES[chosen], inputs)
    graph, has_tables = graph_of(network)
    if not has_tables and (junction_tree or findings_of(graph, evidence) or any(given.values())):
        raise InputError(f"{network} has no tables, so only its graph can be drawn; see bn fit.")
    model, known = load_with_evidence(graph, evidence, **given)
    no_bars = no_bars or not has_tables
    if junction_tree:
        dot = _junction_tree_dot(Plan(model, known))
    else:
        dot = network_dot(model, None if no_bars else _marginals(model, known), {*known.variables})
    picture = dot.encode() if chosen == "dot" else render(dot, chosen)
    if file:
        file.write(picture)
    return dot if chosen == "dot" else Svg(picture, "utf-8") if chosen == "svg" else picture


def _marginals(network: Network, evidence: Evidence) -> tuple[Floats, ...] | None:
    try:
        return answer(Query(network, evidence, tuple(range(len(network.variables))))).tables
    except TooLargeError:
        notice = "Drawn without bars, as exact inference would not fit in memory."
        logging.getLogger(__name__).info(notice)
        return None


def network_dot(
    network: Network, marginals: Sequence[Floats] | None = None, observed: Collection[int] = ()
) -> str:
    """Draw the graph, with bars if given every variable's marginal, and with evidence shaded."""
    ids = [_quoted(variable.name) for variable in network.variables]
    lines = []
    for index, variable in enumerate(network.variables):
        label = _title(variable) if marginals is None else _bar_chart(variable, marginals[index])
        fill = _SET if index in network.intervened else _OBSERVED if index in observed else None
        shading = f', fillcolor="{fill}"' if fill else ""
        lines.append(f"{ids[index]} [label=<{label}>{shading}];")
    if not network.directed:
        return _document("graph", network.name, [*lines, *_factor_links(network, ids)])
    for child, child_id in enumerate(ids):
        lines += [
            f"{ids[parent]} -> {child_id}{_arrow_style(network, child, at)};"
            for at, parent in enumerate(network.parents(child))
        ]
    return _document("digraph", network.name, lines)


def _arrow_style(network: Network, child: int, at: int) -> str:
    """Dashed and headless if the cases could not orient it, and as thick as it is strong."""
    styles = ["dir=none, style=dashed"] * any(network.remark(UNORIENTED, child)[at : at + 1])
    for strength in network.remark(STRENGTHS, child)[at : at + 1]:
        styles.append(f'label=" {strength:.0%}", penwidth={0.4 + 1.6 * min(abs(strength), 1):.1f}')
    return f" [{', '.join(styles)}]" if styles else ""


def _junction_tree_dot(plan: Plan) -> str:
    """Draw each clique with the size of its table, and each link with its separator."""
    network, (cliques, links), lines = plan.network, plan.junction_tree, []
    for index, clique in enumerate(cliques):
        size = counted(prod(plan.sizes[variable] for variable in clique), "entry", "entries")
        caption = f'<font point-size="9" color="{_BAR}">{size}</font>'
        lines.append(f"clique{index} [label=<{_name_lines(network, clique)}<br/>{caption}>];")
    for lower, upper in links:
        if separator := set(cliques[upper]) & set(cliques[lower]):
            label = f'<table border="0"><tr><td>{_name_lines(network, separator)}</td></tr></table>'
            lines.append(f"clique{upper} -- clique{lower} [label=<{label}>];")
    return _document("graph", network.name, lines)


def render(dot: str, picture_format: str) -> bytes:
    """Lay out DOT with Graphviz, in one of its output formats."""
    try:
        command = ["dot", f"-T{picture_format}"]
        return subprocess.run(command, input=dot.encode(), capture_output=True, check=True).stdout
    except FileNotFoundError as error:
        raise InputError(
            "Pictures need Graphviz's dot program; install Graphviz, or write a .dot file."
        ) from error
    except subprocess.CalledProcessError as error:
        cause = error.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise InputError(f"Graphviz failed ({cause}); write a .dot file instead.") from error


def _document(kind: str, name: str, lines: Iterable[str]) -> str:
    body = "".join(f"  {line}\n" for line in (*_STYLE, *lines))
    return f"{kind} {_quoted(name)} {{\n{body}}}\n"


def _factor_links(network: Network, ids: Sequence[str]) -> list[str]:
    """A line for each pair, and a small square joined to the variables of each wider factor."""
    lines = []
    scopes = dict.fromkeys(tuple(sorted(factor.scope)) for factor in network.factors)
    for index, scope in enumerate(scopes):
        if len(scope) == 2:
            lines.append(f"{ids[scope[0]]} -- {ids[scope[1]]};")
        elif len(scope) > 2:
            square = f'label="", style=filled, fillcolor="{_INK}", width=0.1, height=0.1'
            lines.append(f"factor{index} [{square}];")
            lines += [f"factor{index} -- {ids[variable]};" for variable in scope]
    return lines


def _title(variable: Variable) -> str:
    return f"<b>{_text(variable.label or variable.name)}</b>"


def _bar_chart(variable: Variable, marginal: Floats) -> str:
    ranked = (-marginal).argsort(kind="stable")
    shown, hidden = ranked[:_MOST_STATES_SHOWN], ranked[_MOST_STATES_SHOWN:]
    bars = [(variable.states[state], marginal[state]) for state in sorted(shown)]
    if hidden.size:
        bars.append((f"{hidden.size:,} more", marginal[hidden].sum()))
    rows = "".join(
        f'<tr><td align="left">{_text(state)}</td>{_bar(share)}'
        f'<td align="right">{_percent(share)}</td></tr>'
        for state, share in bars
    )
    return (
        '<table border="0" cellspacing="0" cellpadding="2">'
        f'<tr><td colspan="3">{_title(variable)}</td></tr>{rows}</table>'
    )


def _bar(share: float) -> str:
    filled = round(share * _BAR_POINTS)
    cells = "".join(
        f'<td width="{width}" height="9" fixedsize="true" bgcolor="{colour}"></td>'
        for width, colour in ((filled, _BAR), (_BAR_POINTS - filled, _TRACK))
        if width
    )
    return f'<td><table border="0" cellspacing="0" cellpadding="0"><tr>{cells}</tr></table></td>'


def _percent(share: float) -> str:
    """One decimal, but what is only nearly certain never passes for certain."""
    if share == 0 or share > 1 - 1e-12:
        return f"{share:.0%}"
    return "&lt;0.1%" if share < 0.0005 else "&gt;99.9%" if share >= 0.9995 else f"{share:.1%}"


def _name_lines(network: Network, variables: Iterable[int]) -> str:
    names = [_text(name) for name in network.names(sorted(variables))]
    starts = range(0, len(names), _NAMES_PER_LINE)
    return ",<br/>".join(", ".join(names[start : start + _NAMES_PER_LINE]) for start in starts)


def _literal(text: str) -> str:
    r"""Spell out control characters, and keep Graphviz from expanding \N and its like."""
    spelt = (char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return "".join(spelt).replace("\\", "\\\\")


def _quoted(name: str) -> str:
    return '"' + _literal(name).replace('"', '\\"') + '"'


def _text(text: str) -> str:
    return html.escape(_literal(text), quote=False) or " "
