"""`topictool bn query`: posterior probabilities."""

import math
from collections import Counter
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from topictool.bn import engines
from topictool.cli.bn.options import (
    evidence_options,
    load_with_evidence,
    network_argument,
    variables_named,
)
from topictool.cli.options import (
    PATH,
    count_option,
    format_option,
    number,
    seed_option,
    threads_option,
)
from topictool.cli.rows import write_rows
from topictool.cli.terminal import progress_bar, say
from topictool.core.errors import InputError, counted, listed

if TYPE_CHECKING:
    from topictool.bn.question import Effort, Question

_MOST_JOINT_ROWS = 2_000_000
_MOST_JOINT_VARIABLES = 50


@click.command()
@network_argument
@click.argument("names", metavar="[VARIABLE]...", nargs=-1)
@evidence_options
@click.option(
    "--cases",
    "cases_path",
    type=PATH,
    metavar="FILE",
    help="Answer for each row of a CSV or JSON Lines file. Empty cells are unobserved.",
)
@click.option("--joint", is_flag=True, help="One distribution over the VARIABLEs together.")
@click.option(
    "--method",
    type=click.Choice(engines.METHODS),
    default=engines.AUTO,
    help="auto is exact (junction-tree) whenever that fits in memory.  [default: auto]",
)
@count_option(
    "--samples",
    type=number(int, 1, 10**12),
    help="Samples for a sampler to draw.  [default: until the errors are small]",
)
@seed_option
@threads_option
@format_option
def query(
    network_path: Path,
    names: tuple[str, ...],
    cases_path: Path | None,
    joint: bool,
    method: str,
    samples: int | None,
    seed: int,
    threads: int | None,
    output_format: str,
    **given: Any,
) -> None:
    """Show the probability of each state, given the evidence.

    With no VARIABLE, every variable is shown. Approximate rows name their method, and a sampler's
    rows give a standard error.

    \b
    Example:
      topictool bn query corpora/networks/student.bif Intelligence -e Grade=g3
      topictool bn query corpora/networks/asia.bif lung tub --joint -e xray=yes
      topictool bn query corpora/networks/asia.bif lung --do smoke=no --likelihood xray=0.8,0.3
    """
    from topictool.bn.question import Effort, Question

    network, evidence = load_with_evidence(network_path, cases_path, **given)
    targets = variables_named(network, network_path, names) or range(len(network.variables))
    question = Question(network, evidence, tuple(targets), joint)
    if joint:
        _check_joint(question)
    effort = Effort(seed, threads, samples)
    if cases_path:
        methods = _answer_cases(question, cases_path, method, effort, output_format)
    else:
        methods = {_answer_once(question, method, effort, output_format)}
    if samples and methods and methods.isdisjoint(engines.SAMPLERS):
        say(
            f"--samples was not used, as {listed(methods)} draws none; to sample, give --method "
            f"{' or '.join(engines.SAMPLERS)}."
        )


def _check_joint(question: Question) -> None:
    counts = [question.network.state_counts[variable] for variable in question.targets]
    if len(counts) > _MOST_JOINT_VARIABLES or math.prod(counts) > _MOST_JOINT_ROWS:
        raise InputError(
            f"The joint of {counted(len(counts), 'variable')} is over the limit of "
            f"{_MOST_JOINT_ROWS:,} rows and {_MOST_JOINT_VARIABLES} variables; "
            "name fewer, or leave out --joint."
        )


def _labels(question: Question) -> list[tuple[str, str]]:
    """The variable and state of each entry of the answer. A joint lists them with commas."""
    labels = []
    for scope in question.scopes:
        variables = [question.network.variables[variable] for variable in scope]
        word = _as_list_item if len(scope) > 1 else str
        name = ",".join(word(variable.name) for variable in variables)
        combinations = product(*(map(word, variable.states) for variable in variables))
        labels += [(name, ",".join(states)) for states in combinations]
    return labels


def _as_list_item(name: str) -> str:
    """So that a list of names reads in only one way. Quotes would mislead readers of TSV."""
    return name.replace("\\", "\\\\").replace(",", "\\,")


def _answer_once(question: Question, method: str, effort: Effort, output_format: str) -> str:
    """Returns the method that answered."""
    found = engines.answer(question, method, effort)
    labels = _labels(question)
    columns: dict[str, list[Any]] = {
        "variable": [variable for variable, _ in labels],
        "state": [state for _, state in labels],
        "probability": [p for table in found.tables for p in table.ravel().tolist()],
    }
    if found.method != engines.EXACT:
        columns["method"] = [found.method] * len(labels)
    if found.errors is not None:
        columns["error"] = [error for table in found.errors for error in table.ravel().tolist()]
    rows = zip(*columns.values(), strict=True)
    write_rows(list(columns), rows, output_format, bars=["probability"])
    return found.method


def _answer_cases(
    question: Question, path: Path, method: str, effort: Effort, output_format: str
) -> set[str]:
    """Returns the methods that answered."""
    from topictool.bn.case_files import read_cases
    from topictool.bn.cases import CaseAnswerer
    from topictool.cli.bn.case_rows import CaseWriter

    answerer = CaseAnswerer(question, method, effort)

    def new_writer() -> CaseWriter:
        marks = ["method", "error"] if method in (engines.AUTO, *engines.SAMPLERS) else ["method"]
        marks = marks if answerer.may_approximate else []
        return CaseWriter(_labels(question), marks, output_format)

    writer, n_impossible, by_method = None, 0, Counter[str]()
    with progress_bar("Answering", "cases") as advance:
        for cases in read_cases(path, question.network):
            for answers in answerer.answer(cases):
                writer = writer or new_writer()
                writer.write_answers(answers)
                by_method[answers.method] += int(answers.possible.sum())
                n_impossible += int((~answers.possible).sum())
                advance(len(answers.ids))
    if writer is None:
        new_writer().write_header()
        say("There were no cases to answer.")
    if set(by_method) - {engines.EXACT}:
        counts = (f"{counted(count, 'case')} by {name}" for name, count in (+by_method).items())
        say(f"Answered {', '.join(counts)}.")
    if n_impossible:
        n_cases = n_impossible + by_method.total()
        say(f"Marked {n_impossible:,} of {counted(n_cases, 'case')} as impossible.")
    return set(+by_method)
