"""A graph that has no tables yet, as people type it.

Statements end at a line break or a semicolon: `Smoking -> Cancer -> XRay`, `A, B -> C`, a lone
name, or `Cancer: no, yes` to list states. Plain DOT and bnlearn's `[A][B|A]` are read too.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from os import PathLike

from topictool.bn.formats import NetworkLike, parse_network
from topictool.bn.formats.builder import Builder, check_size
from topictool.bn.formats.source import Place, Source, excerpt, read_source
from topictool.bn.model import Network

_QUOTED = r'"(?:[^"\\\n]|\\.)*+"'
_UNCLOSED = r'".*+'  # taken whole, or each escaped quote in it would be scanned to the line's end
_COMMENT = r"(?:#|//).*+"
_NAME = r'(?:(?!->|<-|--|//)[^\n",;:#\[\]{}])++'
_TOKEN = re.compile(rf"[ \t]*+(?:{_COMMENT}|({_QUOTED}|{_UNCLOSED}|->|<-|--|{_NAME}|[\s\S]))")
_MARKS = {"->", "<-", "--", *'",:[]{}'}
_DOT_OPENING = re.compile(rf"(?:\s|{_COMMENT})*+(?:strict\s+)?digraph\b[^{{]*+\{{")
_OPEN_ATTRIBUTES = rf'\[(?:{_QUOTED}|\\["\\]|[^\]\[])*+'
# Group 1 is what only looks like an extra, and stays.
_DOT_EXTRAS = re.compile(
    rf"(?:\b(?:graph|node|edge)\s*+)?{_OPEN_ATTRIBUTES}\]"
    rf"|({_QUOTED}|{_UNCLOSED}|{_COMMENT}|{_OPEN_ATTRIBUTES})"
    rf"|\b\w++\s*+=\s*+(?:{_QUOTED}|[\w.]++)|\}}\s*+\Z"
)
_MODEL_STRING = re.compile(r"(?:\s*+\[[^\[\]]++\])++\s*+")


@dataclass
class Sketch:
    source: Source
    parents: dict[str, list[str]] = field(default_factory=dict)  # with any repeats
    states: dict[str, list[str]] = field(default_factory=dict)  # only those that were listed
    places: dict[str, Place] = field(default_factory=dict)

    def network(self, found_states: Mapping[str, Sequence[str]]) -> Network:
        """A network of uniform tables, with the states found elsewhere where none were listed."""
        builder = Builder(self.source)
        for name, place in self.places.items():
            builder.add_variable(name, self.states.get(name) or found_states[name], place)
        for name, place in self.places.items():
            family = builder.family(name, list(dict.fromkeys(self.parents[name])), place)
            builder.add_table(family, family.uniform_rows())
        return builder.build()

    def add(self, name: str, place: Place, parents: Sequence[str] = ()) -> None:
        self.places.setdefault(name, place)
        self.parents.setdefault(name, []).extend(parents)


def read_graph(path: PathLike[str] | str) -> Network | Sketch:
    source = read_source(path)
    return _read_sketch(source) if _is_sketch(source) else parse_network(source)


def graph_of(source: NetworkLike) -> tuple[Network, bool]:
    """A network, and whether its tables are real. A typed variable may have no states."""
    graph = source if isinstance(source, Network) else read_graph(source)
    if isinstance(graph, Network):
        return graph, True
    # One state each keeps the stand-in tables small, however many parents there are.
    network = replace(graph, states={}).network(dict.fromkeys(graph.places, ("any",)))
    variables = (v._replace(states=tuple(graph.states.get(v.name, ()))) for v in network.variables)
    return replace(network, variables=tuple(variables)), False


def typed_arrows(text: str, name: str) -> list[tuple[str, str]]:
    """The parent and child of each arrow in such statements."""
    source = Source(name, text)
    parents = _read_sketch(source).parents
    if not any(parents.values()):
        raise Place(source, 0).error(f"'{excerpt(text)}' has no arrow; write it as 'A -> B'.")
    return [(parent, child) for child, own in parents.items() for parent in own]


def _is_sketch(source: Source) -> bool:
    """Every network format has braces or tags, except UAI, which has no arrows."""
    text = re.sub(_COMMENT, "", source.text).lstrip()
    if _DOT_OPENING.match(source.text) or _MODEL_STRING.fullmatch(text):
        return True
    return bool(re.search("->|<-|:", text)) and "{" not in text and not text.startswith("<")


def _read_sketch(source: Source) -> Sketch:
    sketch = Sketch(source)
    if _MODEL_STRING.fullmatch(source.text):
        for match in re.finditer(r"\[([^|\]]+)\|?([^\]]*)\]", source.text):
            parents = [parent.strip() for parent in match[2].split(":") if parent.strip()]
            sketch.add(match[1].strip(), Place(source, match.start()), parents)
        return sketch
    for place, words in _statements(source):
        _add_statement(sketch, words, place)
    return sketch


def _statements(source: Source) -> Iterator[tuple[Place, list[str]]]:
    text, start = source.text, 0
    if opening := _DOT_OPENING.match(text):
        # Attributes are blanked, not cut, so that offsets still give the right line.
        text = _DOT_EXTRAS.sub(lambda extra: extra[1] or " " * len(extra[0]), text)
        start = opening.end()
    words: list[str] = []
    for token in _TOKEN.finditer(text + "\n", start):
        if token[1] in ("\n", ";"):
            if words:
                yield Place(source, token.start()), words
            words = []
        elif token[1] and token[1].strip():
            words.append(token[1].strip())


def _add_statement(sketch: Sketch, words: list[str], place: Place) -> None:
    names, marks = [_unquoted(word) for word in words[::2]], words[1::2]
    lists_states = marks[:1] == [":"] and set(marks[1:]) <= {","}
    well_formed = len(words) % 2 and all(map(_is_name, words[::2]))
    if not (well_formed and (lists_states or set(marks) <= {",", "->", "<-"})):
        raise place.error(
            f"cannot read '{excerpt(' '.join(words))}'; write arrows as A -> B, and states as "
            "A: low, high."
        )
    if lists_states:
        if sketch.states.setdefault(names[0], names[1:]) != names[1:]:
            raise place.error(f"the states of {names[0]} are listed twice; remove one list.")
        sketch.add(names[0], place)
        return
    groups: list[list[str]] = []
    for mark, name in zip(["", *marks], names, strict=True):
        if mark != ",":
            groups.append([])
        groups[-1].append(name)
        sketch.add(name, place)
    arrows = [mark for mark in marks if mark != ","]
    for arrow, sides in zip(arrows, pairwise(groups), strict=True):
        parents, children = map(dict.fromkeys, sides if arrow == "->" else reversed(sides))
        for child in children:
            check_size(len(parents) + 1, 0, place.about(child))
            sketch.add(child, place, list(parents))


def _is_name(word: str) -> bool:
    return bool(re.fullmatch(_QUOTED, word)) if word.startswith('"') else word not in _MARKS


def _unquoted(word: str) -> str:
    return re.sub(r"\\(.)", r"\1", word[1:-1]) if word.startswith('"') else word
