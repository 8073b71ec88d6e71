"""`topictool report`"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from topictool.cli.options import PATH, inputs_argument, model_option, threads_option
from topictool.cli.reading import files_read, reading_options
from topictool.cli.terminal import progress_bar, say
from topictool.cli.trends import grouping_options
from topictool.core.errors import in_bytes

if TYPE_CHECKING:
    from topictool.sources.document import Reading
    from topictool.topics.trends.grouping import Grouping


@click.command()
@inputs_argument(metavar="[INPUT]...")
@click.option("-o", "--output", required=True, type=PATH, metavar="FILE.html", help="The page.")
@click.option("--excerpts", is_flag=True, help="Quote each topic's most typical passages.")
@grouping_options(required=False)
@reading_options
@model_option
@threads_option
def report(
    inputs: tuple[Path, ...],
    output: Path,
    excerpts: bool,
    grouping: Grouping,
    reading: Reading,
    model_path: Path,
    threads: int | None,
) -> None:
    """Write one offline web page about the model. INPUT adds coherence.

    The page holds no document's text or id unless you give --excerpts.

    \b
    Example:
      topictool report corpora/triage/visits.csv --by date --excerpts -o report.html
    """
    from topictool.topics.storage import load_model
    from topictool.web import page_output
    from topictool.web.page import check_reportable, render_report
    from topictool.web.survey import Survey, survey_inputs

    by = grouping.column
    if (excerpts or by) and not inputs:
        raise click.UsageError(f"{'--by' if by else '--excerpts'} needs documents; give an INPUT.")
    if not by and (grouping.per or grouping.date_format or grouping.weight != "documents"):
        raise click.UsageError("--per, --date-format and --weight go with --by COLUMN.")
    model, survey = load_model(model_path), Survey()
    check_reportable(model)
    file = page_output(output, files_read(reading, model_path, *inputs), with_excerpts=excerpts)
    reading = replace(reading, outputs=(output,))
    if inputs:
        with progress_bar("Reading", "documents") as advance:
            survey = survey_inputs(
                model,
                inputs,
                reading,
                grouping=grouping if by else None,
                with_excerpts=excerpts,
                threads=threads,
                on_documents=advance,
            )
    page = render_report(model, model_path.name, survey).encode()
    file.write(page)
    quoting = " It quotes the documents, so share it as you would them." * excerpts
    say(f"Wrote {output} ({in_bytes(len(page))}).{quoting}")
