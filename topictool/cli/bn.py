"""`topictool bn`: the commands for Bayesian networks."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from topictool import bn as api
from topictool.cli.options import (
    PATH,
    count_option,
    format_option,
    number,
    seed_option,
    threads_option,
)
from topictool.cli.terminal import Group, show

_METHODS = [
    "auto",
    "junction-tree",
    "belief-propagation",
    "gibbs",
    "likelihood-weighting",
    "mean-field",
]

output_option = partial(
    click.option,
    "-o",
    "--output",
    type=PATH,
    metavar="FILE",
    callback=lambda _, __, path: None if path == Path("-") else path,
)
weights_option = click.option(
    "--weights",
    metavar="COLUMN",
    help="How many cases each row stands for.  [default: NumCases, or 1]",
)
network_argument = click.argument("network", type=PATH)
cases_option = partial(
    click.option,
    "--cases",
    type=PATH,
    metavar="FILE",
    help="Answer for each row of a CSV or JSON Lines file. Empty cells are unobserved.",
)

_EVIDENCE_OPTIONS = [
    click.option(
        "-e",
        "--evidence",
        multiple=True,
        metavar="VARIABLE=STATE",
        help="A finding. Repeat for more.",
    ),
    click.option(
        "--evidence-file",
        type=PATH,
        metavar="FILE",
        help="Findings: a VARIABLE=STATE on each line, one case as CSV or JSON, or UAI .evid.",
    ),
    click.option(
        "--likelihood",
        "likelihoods",
        multiple=True,
        metavar="VARIABLE=W,W,...",
        help="Soft evidence: how likely your report is under each state, in order.",
    ),
    click.option(
        "--do",
        multiple=True,
        metavar="VARIABLE=STATE",
        help="Set a variable from outside, which tells nothing about its causes.",
    ),
    click.option("--saved-findings", is_flag=True, help="Apply the findings saved in NETWORK."),
]


_TRAINING_OPTIONS = [
    click.argument("cases", metavar="[CASES]", type=PATH, default="-"),
    output_option(help="File to write.  [default: BIF on stdout]"),
    weights_option,
    click.option(
        "--bins",
        type=number(int, 2, 100),
        metavar="N",
        help="Intervals to cut numbers into.  [default: 3 to 6, by the number of cases]",
    ),
    seed_option,
    threads_option,
]


def _with_all[Command: Callable[..., None]](options: list[Any], command: Command) -> Command:
    for option in reversed(options):
        command = option(command)
    return command


evidence_options = partial(_with_all, _EVIDENCE_OPTIONS)
training_options = partial(_with_all, _TRAINING_OPTIONS)


def _print(content: str | bytes) -> None:
    sys.stdout.buffer.write(content.encode() if isinstance(content, str) else content)


@click.group(cls=Group)
def bn() -> None:
    """Query, draw and convert Bayesian networks.

    \b
    Example:
      topictool bn query corpora/networks/student.bif Intelligence -e Grade=g3
    """


@bn.command()
@network_argument
@click.argument("variables", metavar="[VARIABLE]...", nargs=-1)
@evidence_options
@cases_option()
@click.option("--joint", is_flag=True, help="One distribution over the VARIABLEs together.")
@click.option(
    "--method",
    type=click.Choice(_METHODS),
    default="auto",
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
def query(output_format: str, **options: Any) -> None:
    """Show the probability of each state, given the evidence.

    With no VARIABLE, every variable is shown. Approximate rows name their method, and a sampler's
    rows give a standard error.

    \b
    Example:
      topictool bn query corpora/networks/student.bif Intelligence -e Grade=g3
      topictool bn query corpora/networks/asia.bif lung tub --joint -e xray=yes
      topictool bn query corpora/networks/asia.bif lung --do smoke=no --likelihood xray=0.8,0.3
    """
    show(api.query(**options, stream=True), output_format)


@bn.command()
@network_argument
@evidence_options
@cases_option()
@format_option
def probability(output_format: str, **options: Any) -> None:
    """Show the probability of the evidence, and its natural logarithm.

    With every variable given, this is the joint probability.

    \b
    Example:
      topictool bn probability corpora/networks/student.bif -e Letter=l1
    """
    show(api.probability(**options, stream=True), output_format)


@bn.command()
@network_argument
@evidence_options
@cases_option()
@format_option
def explain(output_format: str, **options: Any) -> None:
    """Find the most probable states of all variables together.

    They need not be the states that are most probable one by one, which `bn query` shows.

    \b
    Example:
      topictool bn explain corpora/networks/asia.bif -e xray=yes -e dysp=yes
    """
    show(api.explain(**options, stream=True), output_format)


@bn.command()
@network_argument
@click.argument("target")
@cases_option(required=True)
@format_option
def predict(output_format: str, **options: Any) -> None:
    """Give each case its most probable state of TARGET.

    TARGET's own column is never read. `bn query --cases` gives the probability of every state.

    \b
    Example:
      topictool bn sample corpora/networks/asia.bif > cases.tsv
      topictool bn predict corpora/networks/asia.bif lung --cases cases.tsv
    """
    show(api.predict(**options, stream=True), output_format)


@bn.command()
@network_argument
@cases_option(required=True, help="Cases that the network was not learned from.")
@click.option("--target", metavar="VARIABLE", help="Also score the predictions of this variable.")
@weights_option
@format_option
def evaluate(output_format: str, **options: Any) -> None:
    """Score a network on held-out cases, beside the base rate.

    Gives the log likelihood per case and, for a target, accuracy, AUC, Brier score, log loss and
    calibration. With over two states, AUC is the plain mean of each state's against the rest.

    \b
    Example:
      topictool bn sample corpora/networks/asia.bif -n 1000 > cases.tsv
      topictool bn evaluate corpora/networks/asia.bif --cases cases.tsv --target bronc
    """
    show(api.evaluate(**options), output_format)


@bn.command()
@network_argument
@click.argument("first", metavar="X")
@click.argument("second", metavar="Y")
@click.option("--given", multiple=True, metavar="Z", help="A known variable. Repeat for more.")
def independent(**options: Any) -> None:
    """Say whether the graph makes X and Y independent.

    Prints `independent` if the given variables d-separate them. Otherwise prints `dependent`, and
    a shortest path that is left open. X and Y may be sets, as in A,B C,D, and NETWORK a text file
    of arrows such as `Smoking -> Cancer`.

    \b
    Example:
      topictool bn independent corpora/networks/student.bif Difficulty Intelligence --given Letter
    """
    show(api.independent(**options), "table")


@bn.command()
@network_argument
@click.argument("targets", metavar="TARGET...", nargs=-1)
@evidence_options
@click.option(
    "--observable",
    multiple=True,
    metavar="VARIABLE",
    help="What you could observe next. Repeat, or list with commas.  [default: any variable]",
)
@format_option
def diagnose(output_format: str, **options: Any) -> None:
    """Rank conditions, say which findings moved each, and what to observe next.

    A TARGET is VARIABLE=STATE, or a VARIABLE, which stands for all its states but those named like
    `false`, `absent` or `normal`.

    \b
    Example:
      topictool bn diagnose corpora/networks/alarm.bif HYPOVOLEMIA LVFAILURE -e BP=LOW -e CVP=HIGH
    """
    show(api.diagnose(**options), output_format)


@bn.command()
@network_argument
@click.argument("problem", metavar="PROBLEM=STATE")
@click.option(
    "--costs",
    type=PATH,
    required=True,
    metavar="FILE",
    help="A table with the columns variable, normal, check and repair.",
)
@evidence_options
@click.option(
    "--repaired", multiple=True, metavar="PART", help="A repair after which the problem remains."
)
@click.option(
    "--after", multiple=True, metavar="VARIABLE=STATE", help="A finding made since the repairs."
)
@format_option
def troubleshoot(output_format: str, **options: Any) -> None:
    """Order the checks and repairs so as to end a problem cheaply.

    Take the first step, add its result with -e, --repaired or --after, and run the command again.

    In the costs, `normal` is the state that a repair restores. A part with no check cost can only
    be replaced, and a variable with no repair cost can only be observed. A row for PROBLEM itself
    gives the cost of trying the device after a repair, and of handing it to a service.

    \b
    Example:
      topictool bn troubleshoot corpora/networks/car-start.bif Starts=no\
    --costs corpora/networks/car-costs.csv
    """
    show(api.troubleshoot(**options, stream=True), output_format)


@bn.command()
@network_argument
@click.argument("variables", metavar="[VARIABLE]...", nargs=-1)
@format_option
def info(output_format: str, **options: Any) -> None:
    """Describe a network: its sizes, cost of exact inference, factorisation and states.

    For each VARIABLE named, give instead its relatives, Markov blanket and table. NETWORK may be a
    text file of arrows such as `Smoking -> Cancer`.

    \b
    Example:
      topictool bn info corpora/networks/student.bif
      topictool bn info corpora/networks/student.bif Grade
    """
    show(api.info(**options), output_format)


@bn.command()
@network_argument
@output_option(help="Write here.  [default: stdout]")
@click.option(
    "--format",
    "picture_format",
    type=click.Choice(["dot", "svg", "png", "pdf"]),
    help="All but dot need Graphviz.  [default: FILE's extension, or dot]",
)
@evidence_options
@click.option("--no-bars", is_flag=True, help="Draw the graph alone, without probabilities.")
@click.option("--junction-tree", is_flag=True, help="Draw the cliques of exact inference.")
def draw(**options: Any) -> None:
    """Draw a network, with a bar for each posterior and the evidence shaded.

    \b
    Example:
      topictool bn draw corpora/networks/student.bif -e Grade=g3 -o student.dot
    """
    picture = api.draw(**options)
    if not options["output"]:
        _print(picture)


@bn.command()
@network_argument
@count_option("-n", "--count", default=10, help="Cases to draw.  [default: 10]")
@evidence_options
@seed_option
@format_option
def sample(output_format: str, **options: Any) -> None:
    """Draw independent cases: a row each, with a column for each variable.

    With evidence, the cases are drawn from those that agree with it.

    \b
    Example:
      topictool bn sample corpora/networks/student.bif -n 20 --format csv
      topictool bn sample corpora/networks/asia.bif -e xray=yes -e smoke=no
    """
    show(api.sample(**options, stream=True), output_format)


@bn.command()
@click.argument("graph", type=PATH)
@training_options
@click.option(
    "--prior",
    type=number(float, 0, 1e12),
    metavar="COUNT",
    help="Dirichlet count added to every cell; 0 gives maximum likelihood."
    "  [default: sparse rows lean towards the overall shares]",
)
def fit(**options: Any) -> None:
    """Learn the tables of a graph from cases, by EM where cells are missing.

    GRAPH is a network file, or a text file of arrows such as `Smoking -> Cancer`, whose states are
    then taken from the cases. CASES is a table with a column for each variable; by default, stdin.

    \b
    Example:
      topictool bn sample corpora/networks/asia.bif -n 5000 > cases.tsv
      topictool bn fit corpora/networks/asia.bif cases.tsv -o learned.bif
    """
    from topictool.bn.formats import network_text

    network = api.fit(**options)
    if not options["output"]:
        _print(network_text(network, "bif"))


@bn.command()
@training_options
@click.option("--require", multiple=True, metavar="'A -> B'", help="An arrow that must be there.")
@click.option(
    "--forbid", multiple=True, metavar="'A -> B'", help="One that may not be. * is any variable."
)
@click.option("--target", metavar="VARIABLE", help="Learn for predicting this.")
@click.option(
    "--folds", type=number(int, 2, 100), metavar="N", help="Cross-validate the whole procedure."
)
@click.option(
    "--bootstrap",
    type=number(int, 2, 10_000),
    metavar="N",
    help="Give each arrow's strength over N resamples.",
)
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave out. Repeat for more.")
@format_option
def learn(output_format: str, **options: Any) -> None:
    """Learn a network's graph and tables from a table of cases.

    With -o, stdout has a row for each arrow, or with --folds the rows of `bn evaluate`.

    \b
    Example:
      topictool bn sample corpora/networks/asia.bif -n 5000 > cases.tsv
      topictool bn learn cases.tsv -o learned.bif --forbid '* -> smoke' --bootstrap 50
    """
    from topictool.bn.formats import network_text

    network = api.learn(**options)
    if options["output"]:
        show(network.arrows if network.validation is None else network.validation, output_format)
    else:
        _print(network_text(network, "bif"))


@bn.command()
@network_argument
@output_option(help="File to write.  [default: stdout]")
@click.option(
    "--to",
    type=click.Choice(["bif", "xmlbif", "net", "uai"], case_sensitive=False),
    help="Format to write.  [default: that of the output's extension; bif on stdout]",
)
def convert(**options: Any) -> None:
    """Write a network as BIF, XMLBIF, Hugin NET or UAI.

    NETWORK may be in any of these formats, or in GeNIe XDSL, MSBN DSC or Netica DNE; "-" is stdin.
    Every number is kept exactly, and whatever cannot be carried over is listed on stderr.

    \b
    Example:
      topictool bn convert corpora/networks/asia.bif -o asia.net
    """
    text = api.convert(**options)
    if not options["output"]:
        _print(text)
