"""`topictool trends`"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from topictool.cli.options import PATH, format_option, inputs_argument, model_option, threads_option
from topictool.cli.reading import Command, files_read, gathered, reading_options
from topictool.cli.rows import Row, write_rows
from topictool.cli.terminal import say
from topictool.core.errors import counted

if TYPE_CHECKING:
    from topictool.sources.document import Reading
    from topictool.topics.trends.grouping import Grouping
    from topictool.topics.trends.shares import Trends

_SHOWN_TOPICS = 5
_CHARTED_TOPICS = 12
_COLUMNS = ("documents", "topics", "topic", "label", "low", "high", "share")


def _one_column(_: click.Context, __: click.Parameter, columns: tuple[str, ...]) -> str:
    if len(set(columns)) > 1:
        raise click.BadParameter("give one column; to cross two, join them in the table first.")
    return columns[0] if columns else ""


def grouping_options(*, required: bool) -> Callable[[Command], Command]:
    """Add --by and what goes with it, and pass them on as `grouping`."""
    options = [
        click.option(
            "--by",
            "column",
            required=required,
            multiple=True,  # or Click would silently keep only the last
            callback=_one_column,
            metavar="COLUMN",
            help="Follow the topics over these groups or dates; for files, `folder`.",
        ),
        click.option(
            "--per",
            type=click.Choice(["day", "month", "quarter", "year", "decade", "value"]),
            help="Group dates by this period, or take cells as they are.  [default: what fits]",
        ),
        click.option(
            "--date-format", metavar="FORMAT", help="For ambiguous dates, such as %d/%m/%y."
        ),
        click.option(
            "--weight",
            type=click.Choice(["documents", "tokens"]),
            default="documents",
            show_default=True,
            help="Count each document equally, or by its length.",
        ),
    ]
    holder = "topictool.topics.trends.grouping:Grouping"
    return lambda command: gathered(command, options, "grouping", holder)


@click.command()
@inputs_argument(metavar="INPUT...", required=True)
@grouping_options(required=True)
@click.option("--chart", type=PATH, metavar="FILE.svg", help="Also draw the shares.")
@click.option(
    "--topic",
    "chosen",
    multiple=True,
    metavar="TOPIC",
    help="Show only this topic, by number or label; can be repeated.",
)
@reading_options
@model_option
@threads_option
@format_option
def trends(
    inputs: tuple[Path, ...],
    grouping: Grouping,
    chart: Path | None,
    chosen: tuple[str, ...],
    reading: Reading,
    model_path: Path,
    threads: int | None,
    output_format: str,
) -> None:
    """Give topic shares by group or date, with 95% intervals.

    For years in the names of files, give --by year --path-pattern '*{year}*'.

    \b
    Example:
      topictool trends corpora/triage/visits.csv --by date --per quarter --chart trends.svg
    """
    from topictool.topics.labels import find_topic
    from topictool.topics.storage import load_model
    from topictool.topics.trends.shares import find_trends
    from topictool.web import chart_output
    from topictool.web.chart import draw_trends

    model = load_model(model_path)
    shown = list(dict.fromkeys(find_topic(model, topic) for topic in chosen))
    file = chart_output(chart, files_read(reading, model_path, *inputs)) if chart else None
    reading = replace(reading, outputs=(chart,) if chart else ())
    found = find_trends(model, inputs, reading, grouping, threads)
    say(found.method)
    if file:
        drawing = draw_trends(found, model.labels, shown or found.most_varied(_CHARTED_TOPICS))
        file.write(drawing.encode())
    by = grouping.column
    leading = ["group" if by in _COLUMNS or by.startswith("topic_") else by, "documents"]
    if output_format == "table":
        columns = [*leading, "topic", "label", "low", "high", "share"]
        write_rows(columns, _main_topics(found, model.labels, shown), "table", bars=["share"])
    else:
        _write_in_full(found, leading, shown or range(model.n_topics), output_format)


def _write_in_full(
    found: Trends, leading: list[str], topics: Sequence[int], output_format: str
) -> None:
    prefixes = {"topics": "topic", "low": "low", "high": "high"}
    spread = {name: [f"{prefix}_{k}" for k in topics] for name, prefix in prefixes.items()}
    tables = (found.shares, found.low, found.high)
    rows = (
        (name, size, *(table[group, topics].tolist() if size else None for table in tables))
        for group, (name, size) in _groups(found)
    )
    write_rows([*leading, *prefixes], rows, output_format, spread=spread)


def _main_topics(found: Trends, labels: Sequence[str], chosen: list[int]) -> Iterator[Row]:
    """For people: a line for each of a group's larger topics, and one for all the rest."""
    for group, (name, size) in _groups(found):
        start: Row = (name or "(none)", size)
        if not size:
            yield (*start, None, "(no known words)", None, None, None)
            continue
        low, high, shares = found.low[group], found.high[group], found.shares[group]
        shown = chosen or (-shares).argsort(kind="stable")[:_SHOWN_TOPICS].tolist()
        for topic in shown:
            yield (*start, topic, labels[topic], low[topic], high[topic], shares[topic])
            start = (None, None)
        if not chosen and (rest := len(labels) - len(shown)):
            others = f"({counted(rest, 'other')})"
            yield (*start, None, others, None, None, 1 - shares[shown].sum())


def _groups(found: Trends) -> Iterator[tuple[int, tuple[str | None, int]]]:
    return enumerate(zip(found.groups.names, found.documents.tolist(), strict=True))
