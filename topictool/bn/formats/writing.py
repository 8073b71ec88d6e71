"""What the writers share."""

import logging
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace

from topictool.bn.model import REMARKS, Network, Variable
from topictool.core.arrays import Floats
from topictool.core.errors import InputError, listed
from topictool.core.escaping import printable

log = logging.getLogger(__name__)


def with_printable_names(network: Network) -> Network:
    """No format can escape a control code, and on a terminal it would take effect."""
    changed: list[str] = []

    def spelt(name: str) -> str:
        if (result := "\n".join(map(printable, name.split("\n")))) != name:
            changed.append(result)
        return result

    variables = tuple(
        Variable(spelt(name), tuple(map(spelt, states)), spelt(label))
        for name, states, label in network.variables
    )
    result = replace(network, name=spelt(network.name), variables=variables)
    if changed:
        log.info("Control codes in names are spelt out: %s.", listed(dict.fromkeys(changed), 3))
    return result


def row_texts(table: Floats, separator: str = " ") -> Iterator[str]:
    """Each number has the fewest digits that read back as exactly that number."""
    for row in table.reshape(-1, table.shape[-1] if table.ndim else 1).tolist():
        yield separator.join(map(repr, row))


def remarks_on(network: Network, variable: int) -> Iterator[tuple[str, str]]:
    for kind in REMARKS:
        if numbers := network.remark(kind, variable):
            yield kind, " ".join(repr(number).removesuffix(".0") for number in numbers)


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def identifier(name: str) -> str:
    """A C identifier as like the name as can be."""
    decomposed = unicodedata.normalize("NFD", name)
    letters = (char for char in decomposed if not unicodedata.combining(char))
    name = re.sub(r"\W", "_", "".join(letters), flags=re.ASCII)
    return name if re.match(r"[A-Za-z_]", name) else f"_{name}"


def check_directed(network: Network) -> None:
    if not network.directed:
        raise InputError(
            f"{network.name} is a product of factors, not one table of probabilities for each "
            "node, and only UAI can hold that; write a .uai file."
        )


def mention_loss(format_name: str, what: str) -> None:
    log.info(f"Not carried over to {format_name}: {what}.")


def mention_labels(network: Network, format_name: str) -> None:
    if labelled := [variable.name for variable in network.variables if variable.label]:
        mention_loss(format_name, f"the display labels of {listed(labelled)}")


def mention_findings(network: Network, format_name: str) -> None:
    if found := network.names(network.saved_findings):
        mention_loss(format_name, f"the saved findings on {listed(found)}")
