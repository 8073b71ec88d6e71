"""Reading and writing network files. A format's module is imported only when it is needed."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib import import_module
from os import PathLike
from pathlib import Path

from topictool.bn.formats.source import Source, read_source
from topictool.bn.formats.writing import with_printable_names
from topictool.bn.model import Network
from topictool.core.errors import InputError, counted, listed, one_of
from topictool.core.outputs import Kind, Output, format_suffix, head_of
from topictool.core.streams import STDIN
from topictool.core.text import glimpse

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

type NetworkLike = Network | PathLike[str] | str

log = logging.getLogger(__name__)


def read_network(source: PathLike[str] | str) -> Network:
    """Read a file, or stdin for "-", compressed or not, in the format that its content shows."""
    return parse_network(read_source(source))


def convert(
    network: NetworkLike, output: PathLike[str] | str | None = None, *, to: str | None = None
) -> str:
    """The network as "bif", "xmlbif", "net" or "uai" text, which is also written to any `output`.

    The format is by default that of the output's extension, or else BIF.
    """
    one_of("to", to, dict.fromkeys(_EXTENSIONS.values()))
    write = network_writer(Path(output), to, input_paths(network)) if output else None
    model = as_network(network)
    text = write(model) if write else network_text(model, to or "bif")
    if write:
        log.info(f"Wrote {counted(len(model.variables), 'variable')} to {output}.")
    if model.passed_over:
        log.info(f"Not carried over: the file's {listed(model.passed_over)}.")
    return text


def as_network(network: NetworkLike) -> Network:
    return network if isinstance(network, Network) else read_network(network)


def input_paths(*inputs: object) -> list[Path]:
    """Those of a call's inputs that are files, of which only one may be stdin."""
    paths = [Path(each) for each in inputs if isinstance(each, str | PathLike)]
    if paths.count(Path(STDIN)) > 1:
        raise InputError("Only one input can come from stdin; name a file for the others.")
    return paths


def parse_network(source: Source) -> Network:
    network: Network = import_module(f"{__name__}.{_recognise(source)}").read(source)
    return network


def network_writer(
    path: Path, format_name: str | None = None, inputs: Sequence[Path] = ()
) -> Callable[[Network], str]:
    """Refuses a bad destination at once. The format is by default the extension's."""
    chosen = format_name or format_for(path, format_suffix(path), _EXTENSIONS)
    suffixes = tuple(suffix for suffix, named in _EXTENSIONS.items() if named == chosen)
    kind = Kind(f"a network in {chosen.upper()} format", suffixes, partial(_is_in, chosen))
    output = Output(path, kind, inputs)

    def write(network: Network) -> str:
        output.write((text := network_text(network, chosen)).encode())
        return text

    return write


def network_text(network: Network, format_name: str) -> str:
    """As "bif", "xmlbif", "net" or "uai". Logs whatever the format cannot hold."""
    lines = import_module(f"{__name__}.{format_name}").write(with_printable_names(network))
    return "\n".join(lines) + "\n"


def format_for(path: Path, suffix: str, formats: Mapping[str, str]) -> str:
    """The format that a file with this suffix should be written in."""
    if suffix not in formats:
        raise InputError(
            f"Cannot tell which format to write {path} in; end its name with one of "
            f"{listed(formats)}."
        )
    return formats[suffix]


def _is_in(format_name: str, path: Path) -> bool:
    """Prose may start with "network" too, and any XML with "<", so a second mark must be there."""
    head = glimpse(head_of(path))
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
