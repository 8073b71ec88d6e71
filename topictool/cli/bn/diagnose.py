"""`topictool bn diagnose`: a differential diagnosis, its reasons and what to observe next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from topictool.cli.bn.options import (
    evidence_options,
    load_with_evidence,
    network_argument,
    variables_named,
)
from topictool.cli.options import format_option
from topictool.cli.rows import Row, write_rows
from topictool.core.errors import counted, listed, located
from topictool.core.escaping import printable
from topictool.core.streams import display_name

if TYPE_CHECKING:
    from topictool.bn.decisions.diagnosis import Condition, Diagnosis, Observation
    from topictool.bn.model import Network
    from topictool.bn.question import Evidence

_COLUMNS = ["kind", "variable", "state", "probability", "prior", "finding", "change", "bits"]
_FINDINGS_SHOWN, _OBSERVATIONS_SHOWN = 3, 10


@click.command()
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
def diagnose(
    network_path: Path,
    targets: tuple[str, ...],
    observable: tuple[str, ...],
    output_format: str,
    **given: Any,
) -> None:
    """Rank conditions, say which findings moved each, and what to observe next.

    A TARGET is VARIABLE=STATE, or a VARIABLE, which stands for all its states but those named like
    `false`, `absent` or `normal`.

    \b
    Example:
      topictool bn diagnose corpora/networks/alarm.bif HYPOVOLEMIA LVFAILURE -e BP=LOW -e CVP=HIGH
    """
    from topictool.bn.decisions.diagnosis import rank_conditions, rank_observations

    network, evidence = load_with_evidence(network_path, **given)
    if not targets:
        raise click.UsageError(f"Name the conditions to rank as TARGETs.{_hint(network, evidence)}")
    named = (each for target in targets for each in _conditions(network, network_path, target))
    conditions = list(dict.fromkeys(named))
    candidates = set(variables_named(network, network_path, observable))
    candidates = candidates or {*range(len(network.variables))} - {v for v, _ in conditions}
    diagnoses = rank_conditions(network, evidence, conditions)
    observations = rank_observations(network, evidence, conditions, sorted(candidates))
    report = _Report(network, evidence, diagnoses, observations)
    if output_format == "table":
        report.show()
    else:
        write_rows(_COLUMNS, report.rows(), output_format)


def _conditions(network: Network, network_path: Path, target: str) -> list[Condition]:
    from topictool.bn.decisions.diagnosis import Condition, conditions_of
    from topictool.bn.names import find_finding, is_variable

    if "=" in target and not is_variable(network, target):
        with located(display_name(network_path)):
            return [Condition(*find_finding(network, target))]
    variables = variables_named(network, network_path, [target])
    return [each for variable in variables for each in conditions_of(network, variable)]


def _hint(network: Network, evidence: Evidence) -> str:
    """A network does not say which variables are conditions, but they tend to have no parents."""
    from topictool.bn.graph import ancestors

    if not network.directed:
        return ""
    observed = set(evidence.variables)
    causes = sorted(ancestors(network, observed or range(len(network.variables))) - observed)
    names = network.names(cause for cause in causes if not network.parents(cause))
    owner = "these findings" if observed else "this network"
    return f" The root causes of {owner} are {printable(listed(names, most=20))}." if names else ""


@dataclass(frozen=True)
class _Report:
    network: Network
    evidence: Evidence
    diagnoses: Sequence[Diagnosis]
    observations: Sequence[Observation]

    def rows(self) -> Iterator[Row]:
        for condition, probability, prior, _ in self.diagnoses:
            yield "diagnosis", *self._names(condition), probability, prior, None, None, None
        for condition, _, _, changes in self.diagnoses:
            for variable, change in changes.items():
                finding = self._finding(variable)
                yield "finding", *self._names(condition), None, None, finding, change, None
        for variable, bits, _ in self.observations:
            yield "observe", self._name(variable), None, None, None, None, None, bits

    def show(self) -> None:
        named = self.network.finding_name
        ranking = (
            (named(*each.condition), each.probability, each.prior, self._why(each))
            for each in self.diagnoses
        )
        columns = ["condition", "probability", "prior", "moved most by"]
        write_rows(columns, ranking, "table", bars=["probability"])
        click.echo()
        if not self.observations:
            click.echo("Nothing left to observe would tell more about these conditions.")
            return
        best = self.observations[:_OBSERVATIONS_SHOWN]
        advice = ((self._name(variable), bits, self._name(about)) for variable, bits, about in best)
        write_rows(["observe next", "bits", "mostly about"], advice, "table")
        if rest := len(self.observations) - len(best):
            click.echo(f"and {counted(rest, 'other')}; name those you can check with --observable")

    def _why(self, diagnosis: Diagnosis) -> str:
        """The largest changes, of those that reach 0.01 or a twentieth of the probability."""
        noticeable = min(0.01, diagnosis.probability / 20)
        return ", ".join(
            f"{self._finding(variable)} {change:+.2g}"
            for variable, change in list(diagnosis.changes.items())[:_FINDINGS_SHOWN]
            if abs(change) >= noticeable
        )

    def _name(self, variable: int) -> str:
        return self.network.variables[variable].name

    def _names(self, condition: tuple[int, int]) -> tuple[str, str]:
        variable, state = condition
        return self._name(variable), self.network.variables[variable].states[state]

    def _finding(self, variable: int) -> str:
        if variable not in self.evidence.findings:
            return f"likelihood of {self._name(variable)}"
        return self.network.finding_name(variable, self.evidence.findings[variable])
