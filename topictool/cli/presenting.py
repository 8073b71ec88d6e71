"""The commands that compare groups of documents, and those that show a model in a browser."""

import signal
from pathlib import Path
from typing import Any

import click

import topictool
from topictool.cli.options import (
    PATH,
    Decorator,
    count_option,
    format_option,
    inputs_argument,
    model_option,
    number,
    reading_options,
    threads_option,
    together,
)
from topictool.cli.terminal import say, show


def _one_column(_: click.Context, __: click.Parameter, columns: tuple[str, ...]) -> str:
    if len(set(columns)) > 1:
        raise click.BadParameter("give one column; to cross two, join them in the table first.")
    return columns[0] if columns else ""


def grouping_options(*, required: bool) -> Decorator:
    return together(
        click.option(
            "--by",
            required=required,
            multiple=True,  # or Click would silently keep only the last
            callback=_one_column,
            metavar="COLUMN",
            help="Compare these groups or dates; for files, `folder`.",
        ),
        click.option(
            "--per",
            type=click.Choice(["day", "month", "quarter", "year", "decade", "value"]),
            help="Group dates by this period, or take cells as they are.  [default: what fits]",
        ),
        click.option(
            "--date-format", metavar="FORMAT", help="For ambiguous dates, such as %d/%m/%y."
        ),
    )


def formula_options(*, required: bool) -> Decorator:
    return together(
        click.option(
            "--formula",
            required=required,
            metavar="FORMULA",
            help="Columns to regress the shares on, as in 'party + s(year)'.",
        ),
        click.option(
            "--errors-by",
            metavar="COLUMN",
            help="Allow for documents being alike within these groups, such as speakers.",
        ),
    )


weight_option = click.option(
    "--weight",
    type=click.Choice(["documents", "tokens"]),
    default="documents",
    show_default=True,
    help="Count each document equally, or by its length.",
)
chart_option = click.option(
    "--chart", type=PATH, metavar="FILE", help="Also draw them, as .svg, .pdf or .png."
)
topics_option = click.option(
    "--topic",
    "topics",
    multiple=True,
    metavar="TOPIC",
    help="Show only this topic, by number or label; can be repeated.",
)
page_options = together(
    grouping_options(required=False), weight_option, formula_options(required=False)
)


@click.command()
@inputs_argument(metavar="INPUT...", required=True)
@formula_options(required=True)
@chart_option
@topics_option
@click.option(
    "--term",
    "terms",
    multiple=True,
    metavar="TERM",
    help="Show only this term; a smooth one is drawn as curves. Can be repeated.",
)
@reading_options
@model_option
@threads_option
@format_option
def effects(model: Path, output_format: str, **options: Any) -> None:
    """Estimate how columns change each topic's share.

    A formula joins columns with +. Write a*b for an interaction, s(x) for a smooth curve, and C(x)
    to take numbers as categories. An estimate is a change in share, with the other terms held
    fixed. q corrects p for testing every topic, and * marks a q under 0.05.

    \b
    Example:
      topictool effects corpora/triage/visits.csv --formula 'site + s(date)' --chart effects.pdf
    """
    show(topictool.load(model).effects(**options), output_format)


@click.command()
@click.argument("topic")
@inputs_argument(metavar="INPUT...", required=True)
@grouping_options(required=True)
@count_option("-n", "--top", default=10, help="Words a group.  [default: 10]")
@chart_option
@reading_options
@model_option
@threads_option
@format_option
def wording(model: Path, output_format: str, **options: Any) -> None:
    """Show how a topic's words differ between groups or periods.

    A score is a z-score. Among many words, one under 3 is often chance.

    \b
    Example:
      topictool wording 0 corpora/triage/visits.csv --by site -n 5
    """
    show(topictool.load(model).wording(**options), output_format)


@click.command()
@inputs_argument(metavar="INPUT...", required=True)
@grouping_options(required=True)
@weight_option
@chart_option
@topics_option
@reading_options
@model_option
@threads_option
@format_option
def trends(model: Path, output_format: str, **options: Any) -> None:
    """Give topic shares by group or date, with 95% intervals.

    For years in the names of files, give --by year --path-pattern '*{year}*'.

    \b
    Example:
      topictool trends corpora/triage/visits.csv --by date --per quarter --chart trends.svg
    """
    show(topictool.load(model).trends(**options), output_format)


@click.command()
@inputs_argument(metavar="[INPUT]...")
@click.option("-o", "--output", required=True, type=PATH, metavar="FILE.html", help="The page.")
@click.option("--excerpts", is_flag=True, help="Quote each topic's most typical passages.")
@page_options
@reading_options
@model_option
@threads_option
def report(model: Path, documents: tuple[Path, ...], **options: Any) -> None:
    """Write one offline web page about the model. INPUT adds coherence.

    The page holds no document's text or id unless you give --excerpts.

    \b
    Example:
      topictool report corpora/triage/visits.csv --by date --excerpts -o report.html
    """
    topictool.load(model).report(documents or None, **options)


@click.command()
@inputs_argument(metavar="[INPUT]...")
@count_option("--port", type=number(int, 0, 65_535), default=0, help="[default: a free one]")
@page_options
@reading_options
@model_option
@threads_option
def explore(model: Path, documents: tuple[Path, ...], **options: Any) -> None:
    """Read documents and edit topics in a browser.

    It prints an address on 127.0.0.1 that works only with its token, and runs until Ctrl-C. Each
    edit is saved to the model at once. Without INPUT there is nothing to read, and no splitting.

    \b
    Example:
      topictool explore corpora/triage/visits.csv --by date
    """

    def announce(address: str) -> None:
        click.echo(address)
        say(f"Open that address in a browser. Edits are saved to {model}. Ctrl-C ends it.")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    topictool.load(model).explore(documents or None, on_ready=announce, **options)
