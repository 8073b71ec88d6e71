"""`topictool hmm`: the commands for hidden Markov models."""

from collections.abc import Callable
from typing import Any

import click

from topictool.cli.options import (
    PATH,
    count_option,
    format_option,
    number,
    output_file_option,
    seed_option,
    threads_option,
)
from topictool.cli.terminal import Group, show

_model_argument = click.argument("model", type=PATH)
_symbol_column_option = click.option(
    "--symbol-column",
    metavar="COLUMN",
    help="A table's symbols; a number if it has no header.  [default: symbol]",
)
_sequence_column_option = click.option(
    "--sequence-column",
    metavar="COLUMN",
    help="A table's names of sequences.  [default: sequence, if it has one]",
)


def _question(command: Callable[..., None]) -> Callable[..., None]:
    sequences = click.argument("sequences", type=PATH, default="-")
    unknown = click.option(
        "--unknown-as-gap", is_flag=True, help="Take a symbol that the model lacks as a gap."
    )
    command = unknown(format_option(threads_option(command)))
    return _model_argument(sequences(_symbol_column_option(_sequence_column_option(command))))


@click.group(cls=Group)
def hmm() -> None:
    """Decode, score and train hidden Markov models.

    MODEL is JSON with states, symbols, start, transition and emission. SEQUENCES has a sequence
    on each line, its symbols separated by white space; or it is FASTA, or a table with a row for
    each step. ? and NA are gaps.

    \b
    Example:
      topictool hmm decode corpora/hmm/weather.json corpora/hmm/week.txt
    """


@hmm.command()
@_question
def filter(output_format: str, **options: Any) -> None:
    """Give P(state) at each step, from the symbols so far.

    \b
    Example:
      topictool hmm filter corpora/hmm/weather.json corpora/hmm/week.txt
    """
    from topictool.hmm import filter

    show(filter(**options, stream=True), output_format)


@hmm.command()
@_question
def smooth(output_format: str, **options: Any) -> None:
    """Give P(state) at each step, from the whole sequence.

    \b
    Example:
      topictool hmm smooth corpora/hmm/weather.json corpora/hmm/week.txt
    """
    from topictool.hmm import smooth

    show(smooth(**options, stream=True), output_format)


@hmm.command()
@_question
@click.option("--segments", is_flag=True, help="Give a row for each run of one state.")
def decode(output_format: str, **options: Any) -> None:
    """Find each sequence's most probable path of states (Viterbi).

    log_probability is the natural logarithm of P(path, symbols).

    \b
    Example:
      topictool hmm decode corpora/hmm/weather.json corpora/hmm/week.txt
    """
    from topictool.hmm import decode

    show(decode(**options, stream=True), output_format)


@hmm.command()
@_question
def score(output_format: str, **options: Any) -> None:
    """Give the natural logarithm of each sequence's probability.

    \b
    Example:
      topictool hmm score corpora/hmm/weather.json corpora/hmm/week.txt
    """
    from topictool.hmm import score

    show(score(**options, stream=True), output_format)


@hmm.command()
@click.argument("sequences", type=PATH)
@count_option("--states", "n_states", help="Hidden states.  [default: the known ones, if any]")
@click.option(
    "--start-from",
    type=PATH,
    metavar="MODEL",
    help="Instead of --states: improve this model, keeping its names and its zeros.",
)
@output_file_option(help="The model file to write.")
@_symbol_column_option
@_sequence_column_option
@click.option(
    "--state-column",
    metavar="COLUMN",
    help="A table's known states.  [default: state, if it has one]",
)
@click.option(
    "--tag-separator", metavar="MARK", help="Read known states after this mark, as / in dog/NOUN."
)
@click.option(
    "--gaps/--no-gaps",
    default=True,
    help="Take ?, NA and the N of DNA as gaps, not as symbols.  [default: gaps]",
)
@count_option(
    "--restarts",
    type=number(int, 1, 1000),
    help="Random starts, of which the best is kept.  [default: 6]",
)
@count_option(
    "--iterations", help="Run exactly N iterations from each start.  [default: until converged]"
)
@click.option("--curve", is_flag=True, help="Give a row for every iteration, not just the last.")
@seed_option
@threads_option
@format_option
def train(output_format: str, **options: Any) -> None:
    """Learn a model from sequences: by Baum-Welch, or by counting known states.

    \b
    Example:
      topictool hmm train corpora/hmm/months.txt --states 2 -o learnt.json
    """
    from topictool.hmm import train

    show(train(**options).runs, output_format)


@hmm.command()
@_model_argument
@count_option(
    "-n", "--count", type=number(int, 0, 10**15), default=10, help="Sequences.  [default: 10]"
)
@click.option(
    "--length",
    type=number(int, 1, 10**15),
    default=20,
    metavar="L",
    help="Steps in each.  [default: 20]",
)
@click.option("--with-states", is_flag=True, help="Give a row for each step, with its true state.")
@seed_option
@format_option
def sample(output_format: str, **options: Any) -> None:
    """Draw sequences from a model.

    They come one to a line, as the other commands read them. --format is for --with-states.

    \b
    Example:
      topictool hmm sample corpora/hmm/weather.json -n 3 --length 7
    """
    from topictool.hmm import sample

    show(sample(**options, stream=True), output_format)


@hmm.command()
@_model_argument
@count_option("--steps", type=number(int, 1, 100_000), required=True, help="Steps to lay out.")
@output_file_option(help="The network file to write.")
def unroll(**options: Any) -> None:
    """Write a model as a chain-shaped Bayesian network.

    Its variables are state_1, symbol_1, state_2, symbol_2 and so on.

    \b
    Example:
      topictool hmm unroll corpora/hmm/weather.json --steps 2 -o chain.bif
      topictool bn query chain.bif state_1 -e symbol_1=umbrella -e symbol_2=umbrella
    """
    from topictool.hmm import unroll

    unroll(**options)
