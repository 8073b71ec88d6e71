"""The commands that make a corpus or a model."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

import topictool
from topictool.cli.options import (
    MODEL_DEFAULT,
    PATH,
    STDIN_BY_DEFAULT,
    cluster_option,
    count_option,
    format_option,
    inputs_argument,
    load_lazily,
    model_option,
    model_path_option,
    not_a_stream,
    number,
    output_file_option,
    reading_options,
    seed_option,
    term_options,
    threads_option,
    word_options,
)
from topictool.cli.stopping import stoppable
from topictool.cli.terminal import show
from topictool.topics.methods import METHODS, MOST_TOPICS, PRIOR_RANGE, UPDATES, WEIGHTINGS

_PRIOR = number(float, *PRIOR_RANGE)
_WORD_OPTIONS = (
    "languages",
    "stop_words",
    "extra_stop_words",
    "stem",
    "negation",
    "keep_boilerplate",
)


def _count_or_auto(text: str) -> float | str:
    if text.lower() == "auto":
        return "auto"
    if not text.isdecimal():
        raise click.BadParameter('give a whole number, or "auto".')
    return number(int, 1, MOST_TOPICS)(text)


@click.command()
@inputs_argument(metavar="INPUT...", required=True)
@model_path_option("-o", "--output", help="Where to save the model." + MODEL_DEFAULT)
@click.option(
    "-k",
    "--topics",
    "n_topics",
    type=_count_or_auto,
    metavar="N|auto",
    help="Number of topics; auto tries a range.  [default: by how the documents cluster]",
)
@click.option(
    "--method",
    type=click.Choice(list(METHODS)),
    help="How to learn.  [default: gibbs; variational with --cluster]",
)
@click.option(
    "--plain",
    is_flag=True,
    help="Textbook LDA: one prior for all documents, and nothing pretrained.",
)
@click.option(
    "--embeddings",
    metavar="MODEL",
    help="Also draw on a sentence encoder: a folder, or a name to fetch from Hugging Face.",
)
@click.option(
    "--covariates",
    metavar="FORMULA",
    help="Let columns inform each document's prior, as in 'party + s(year)'.",
)
@count_option("--iterations", help="Run exactly N sweeps or passes.  [default: until converged]")
@click.option(
    "--alpha",
    type=_PRIOR,
    metavar="A",
    help="Starting prior weight of each topic, for --plain, which it implies.",
)
@click.option("--beta", type=_PRIOR, metavar="B", help="Starting prior weight of each word.")
@click.option(
    "--fixed-priors",
    is_flag=True,
    help="Keep alpha and beta instead of learning them. Implies --plain.",
)
@click.option(
    "--seed-words",
    type=PATH,
    help="Name some topics and start them on words, in lines such as `Pneumonia: pna, cxr`.",
)
@click.option(
    "--updates",
    type=click.Choice(UPDATES),
    help="For --method variational.  [default: by the size of the corpus]",
)
@click.option(
    "--weighting",
    type=click.Choice(WEIGHTINGS),
    help="For --method lsa.  [default: log-entropy]",
)
@click.option(
    "--align",
    type=PATH,
    callback=not_a_stream,
    metavar="OLD_MODEL",
    help="Give the topics that match an earlier model's their old numbers and labels.",
)
@click.option("--resume", is_flag=True, help="Go on from where the same command was stopped.")
@cluster_option
@reading_options
@term_options
@seed_option
@threads_option
@format_option
def train(output_format: str, **options: Any) -> None:
    """Learn topics from documents, save the model and print the topics.

    INPUT is a folder, a text file, a table, an archive, counts, or - for stdin.

    \b
    Example:
      topictool train corpora/triage/notes.txt --lines -k 10
    """
    with stoppable():
        model = topictool.train(**options)
    show(model.topics(), output_format)


@click.command()
@inputs_argument(metavar="INPUT...", required=True)
@output_file_option(metavar="CORPUS", help="File to write.")
@click.option(
    "--output-format",
    type=click.Choice(["corpus", "ldac", "uci", "mm"], case_sensitive=False),
    help="Counts for another tool have their words in CORPUS.vocab."
    "  [default: by the ending .ldac, .uci or .mm, else corpus]",
)
@reading_options
@term_options
@threads_option
@cluster_option
def ingest(**options: Any) -> None:
    """Analyse documents once and store the result.

    Every command takes the stored corpus in place of the documents.

    \b
    Example:
      topictool ingest corpora/triage/notes.txt --lines -o notes.corpus
      topictool ingest notes.corpus -o notes.mm
    """
    topictool.ingest(**options)


@click.command()
@inputs_argument(metavar="[INPUT...]", default=STDIN_BY_DEFAULT)
@click.option("--explain", is_flag=True, help="A row for each word: its term, or why it has none.")
@click.option("--list-stop-words", is_flag=True, help="Print the stop list in force instead.")
@model_option
@format_option
@reading_options
@word_options
@threads_option
def tokenize(model: Path, output_format: str, **options: Any) -> None:
    """Print a line of terms for each document.

    Uses the model's analyzer. With no model, or with options about words, it uses the one that
    `train` would, but for word forms and phrases. With --format, the lines become rows with ids.

    \b
    Example:
      topictool tokenize corpora/triage/note.txt
      topictool tokenize corpora/triage/note.txt --explain
    """
    is_named = _source_of("model") is ParameterSource.COMMANDLINE
    if any(map(_is_given, _WORD_OPTIONS)) and is_named:
        raise click.UsageError("A model's words are settled; leave out --model or those options.")
    if any(map(_is_given, _WORD_OPTIONS)) or not (_is_given("model") or model.exists()):
        table = topictool.tokenize(stream=True, **options)
    else:
        options = {name: value for name, value in options.items() if name not in _WORD_OPTIONS}
        table = load_lazily(model).tokenize(stream=True, **options)
    show(table, output_format if options["explain"] or _is_given("output_format") else "lines")


def _source_of(parameter: str) -> ParameterSource | None:
    return click.get_current_context().get_parameter_source(parameter)


def _is_given(parameter: str) -> bool:
    return _source_of(parameter) is not ParameterSource.DEFAULT


@click.command()
@click.argument("folder", type=PATH, callback=not_a_stream)
def examples(folder: Path) -> None:
    """Copy the bundled corpora, networks and models into FOLDER.

    \b
    Example:
      topictool examples corpora
    """
    topictool.examples(folder)
