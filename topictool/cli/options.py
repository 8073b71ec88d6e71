"""Options that commands of every family share."""

import sys
from pathlib import Path

import click

# Missing files are left to the readers: they are bad input (exit 1), not bad usage (exit 2).
PATH = click.Path(path_type=Path, readable=False)

format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "tsv", "csv", "jsonl"]),
    default=lambda: "table" if sys.stdout.isatty() else "tsv",
    help="Form of the rows.  [default: table on a terminal, tsv in a pipe]",
)
seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**63 - 1),
    default=0,
    metavar="N",
    help="Random seed.  [default: 0]",
)
threads_option = click.option(
    "--threads",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="Threads to use; the result is the same for any number.  [default: all cores]",
)
model_option = click.option(
    "-m",
    "--model",
    "model_path",
    type=PATH,
    default="model.topics",
    envvar="TOPICTOOL_MODEL",
    help="The model to use.  [default: $TOPICTOOL_MODEL, else model.topics]",
)
cluster_option = click.option(
    "--cluster",
    metavar="ADDRESS",
    help="Spread the work over a trusted Dask cluster, given its scheduler, as tcp://HOST:8786."
    " The documents then leave this machine.",
)
