"""`topictool bn probability`: how likely the evidence is."""

import math
import sys
from pathlib import Path
from typing import Any

import click

from topictool.cli.bn.options import evidence_options, load_with_evidence, network_argument
from topictool.cli.options import format_option
from topictool.cli.rows import Cell, write_rows
from topictool.cli.terminal import say

_LARGEST_LOG = -math.log(sys.float_info.min)


@click.command()
@network_argument
@evidence_options
@format_option
def probability(network_path: Path, output_format: str, **given: Any) -> None:
    """Show the probability of the evidence, and its natural logarithm.

    With every variable given, this is the joint probability.

    \b
    Example:
      topictool bn probability corpora/networks/student.bif -e Letter=l1
    """
    from topictool.bn.exact.junction_tree import log_mass, log_normaliser
    from topictool.bn.reduction import ImpossibleError

    network, evidence = load_with_evidence(network_path, **given)
    log_total = log_normaliser(network)
    try:
        log_weight = log_mass(network, evidence)
    except ImpossibleError as clash:  # zero answers this question, though it answers no other
        say(str(clash))
        log_weight = -math.inf
    log_probability = log_weight - log_total
    row = {"probability": _cell(log_probability, output_format), "log_probability": log_probability}
    if not network.directed:
        row["log_partition"] = log_weight
    write_rows(list(row), [list(row.values())], output_format)


def _cell(log_probability: float, output_format: str) -> Cell:
    """A number too small for a float must not pass for zero, which means impossible."""
    fits_a_float = math.isinf(log_probability) or abs(log_probability) <= _LARGEST_LOG
    if fits_a_float and output_format != "table":
        return math.exp(log_probability)
    return None if output_format == "jsonl" else in_digits(log_probability)


def in_digits(log_probability: float) -> str:
    """Seven digits of a probability, however small it is."""
    from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal

    context = Context(prec=7, Emin=MIN_EMIN, Emax=MAX_EMAX)
    return f"{Decimal(log_probability).exp(context).normalize(context):g}"
