"""Reading and writing network files. A format's module is imported only when it is needed."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path

from topictool.bn.formats.source import Source, read_source
from topictool.bn.model import Network
from topictool.core.errors import InputError, listed
from topictool.core.outputs import Kind, Output, format_suffix, head_of
from topictool.core.text import decode

_LEADING_COMMENTS = r"(?:\s++|(?://|%|#).*+|/\*(?s:.*?)\*/)*+"
_OPENINGS = {
    "bif": r"(?:network|variable|probability)[\s\"{(]",
    "dsc": r"(?:belief|diagnostic|trouble|decision)\s+network\b",
    "net": r"(?:net\s*\{|(?:class|node|discrete|continuous|decision|utility|function|potential)\s)",
    "dne": r"bnet\s",
    "uai": r"(?:bayes|markov)\s+[\d#]",
    "xdsl": r"(?=<)(?s:.*?)<smile[\s>]",
    "xmlbif": r"<",
}
_EXTENSIONS = {
    ".bif": "bif",
    ".xmlbif": "xmlbif",
    ".bifxml": "xmlbif",
    ".xml": "xmlbif",
    ".net": "net",
    ".uai": "uai",
}


def read_network(source: Path | str) -> Network:
    """Read a file, or stdin for "-", compressed or not, in the format that its content shows."""
    return parse_network(read_source(source))


def parse_network(source: Source) -> Network:
    network: Network = import_module(f"{__name__}.{_recognise(source)}").read(source)
    return network


def network_writer(
    path: Path, format_name: str | None = None, inputs: Sequence[Path] = ()
) -> Callable[[Network], None]:
    """Refuses a bad destination at once. The format is by default the extension's."""
    chosen = format_name or format_for(path)
    suffixes = tuple(suffix for suffix, named in _EXTENSIONS.items() if named == chosen)
    kind = Kind(f"a network in {chosen.upper()} format", suffixes, partial(_is_in, chosen))
    output = Output(path, kind, inputs)
    return lambda network: output.write(network_text(network, chosen).encode())


def network_text(network: Network, format_name: str) -> str:
    """As "bif", "xmlbif", "net" or "uai". Logs whatever the format cannot hold."""
    from topictool.bn.formats.writing import with_printable_names

    lines = import_module(f"{__name__}.{format_name}").write(with_printable_names(network))
    return "\n".join(lines) + "\n"


def format_for(path: Path) -> str:
    """The format that a file of this name should be written in."""
    extension = format_suffix(path)
    if extension not in _EXTENSIONS:
        raise InputError(
            f"Cannot tell which format to write {path} in; end its name with one of "
            f"{listed(_EXTENSIONS)}."
        )
    return _EXTENSIONS[extension]


def _is_in(format_name: str, path: Path) -> bool:
    """Prose may start with "network" too, and any XML with "<", so it takes a second sign."""
    head = decode(head_of(path))
    sign = {"xmlbif": "<bif", "uai": ""}.get(format_name, "{")
    return _opening_of(head) == format_name and sign in head.lower()


def _opening_of(text: str) -> str | None:
    for format_name, opening in _OPENINGS.items():
        if re.match(_LEADING_COMMENTS + opening, text, re.IGNORECASE):
            return format_name
    return None


def _recognise(source: Source) -> str:
    if format_name := _opening_of(source.text):
        return format_name
    problem = "is not a network file" if source.text.strip() else "is empty"
    raise InputError(
        f"{source.name} {problem}; give a network in BIF, XMLBIF, Hugin NET, GeNIe XDSL, DSC, "
        "Netica DNE or UAI format (.neta and .hkb files must first be saved as text)."
    )
