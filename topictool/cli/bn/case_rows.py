"""The rows of `bn query --cases`, of which there may be millions."""

import json
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from topictool.cli.rows import SEPARATORS, Row, RowWriter, delimited_field

if TYPE_CHECKING:
    from topictool.bn.cases import Answers

_COLUMNS = ("case", "variable", "state", "probability")


class CaseWriter:
    """All cases have the same names in their rows, so those are worded once, into a template."""

    def __init__(
        self, labels: Sequence[tuple[str, str]], marks: Sequence[str], output_format: str
    ) -> None:
        self._writer = RowWriter([*_COLUMNS, *marks], output_format, bars=["probability"])
        self._labels, self._marks, self._format = labels, marks, output_format
        self._is_plain = not marks and output_format != "table"
        self._template = ["", *map(self._line_after_case, labels)] if self._is_plain else []

    def write_header(self) -> None:
        self._writer.write([])

    def write_answers(self, answers: Answers) -> None:
        if not self._is_plain:
            self._writer.write(
                [row for case in range(len(answers.ids)) for row in self._rows(answers, case)]
            )
            return
        self.write_header()
        for case, numbers in enumerate(answers.probabilities.tolist()):
            if answers.possible[case]:
                start = self._start_of_line(answers.ids[case]).replace("%", "%%")
                sys.stdout.write(start.join(self._template) % tuple(numbers))
            else:
                self._writer.write(list(self._rows(answers, case)))
        sys.stdout.flush()

    def _rows(self, answers: Answers, case: int) -> Iterator[Row]:
        case_id = answers.ids[case]
        if not answers.possible[case]:
            yield case_id, None, "impossible", None, *[None] * len(self._marks)
            return
        for entry, label in enumerate(self._labels):
            error = None if answers.errors is None else float(answers.errors[case, entry])
            marks = (answers.method, error)[: len(self._marks)]
            yield case_id, *label, float(answers.probabilities[case, entry]), *marks

    def _start_of_line(self, case_id: int | str) -> str:
        if self._format == "jsonl":
            return f'{{"case": {json.dumps(case_id)}'
        return delimited_field(case_id, self._format)

    def _line_after_case(self, label: tuple[str, str]) -> str:
        if self._format == "jsonl":
            variable, state = (json.dumps(name).replace("%", "%%") for name in label)
            return f', "variable": {variable}, "state": {state}, "probability": %r}}\n'
        names = (delimited_field(name, self._format).replace("%", "%%") for name in label)
        return SEPARATORS[self._format].join(["", *names, "%.10g\n"])
