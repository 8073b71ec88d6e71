"""Tables: a document a row."""

import io
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, filterfalse, islice
from pathlib import Path
from typing import Any

from topictool.core.errors import InputError, listed
from topictool.core.records import Record, Records, frame_records, read_records
from topictool.core.text import read_lines
from topictool.sources import naming
from topictool.sources.document import Document, Reading
from topictool.sources.kinds import File
from topictool.sources.naming import SAMPLE_ROWS
from topictool.sources.tally import Tally

_ABOUT_THE_DATA = re.compile(
    r"(?:.*/)?(?:code.?book|(?:data.?)?dictionary|variables|read.?me|metadata|manifest)(?:\.\w+)*",
    re.IGNORECASE,
)


class _NoTextColumnError(InputError):
    """Ends the run for a table that was named as INPUT. Any other is skipped."""


def tables_in(
    file: File, stream: io.BufferedReader, kind: str, reading: Reading, expected: Sequence[str]
) -> Iterator[tuple[File, Records]]:
    """The file's table, or one for each sheet of a workbook, leaving out those with no columns."""
    parts: Iterator[tuple[File, Iterator[str]]]
    is_json = kind in ("json", "jsonl")
    if kind == "xlsx":
        from topictool.sources.office import sheets

        parts = sheets(file, stream)
    else:
        cut = b"}" if kind == "json" else b""  # an array is often one line
        parts = iter([(file, read_lines(stream, reading.encoding, file.place, also_after=cut))])
    for part, lines in parts:
        table = read_records(lines, part.place, expected, is_json=is_json)
        if table.columns:
            yield part, table


class TableSource:
    def __init__(self, file: File, reading: Reading, keep: Sequence[str], tally: Tally) -> None:
        self._file, self._reading, self._keep, self._tally = file, reading, keep, tally

    def documents(self, stream: io.BufferedReader, kind: str) -> Iterator[Document]:
        file, reading, before = self._file, self._reading, self._tally.documents
        expected = [*(reading.text_columns or naming.TEXT_NAMES), *self._keep]
        expected += [reading.id_column] if reading.id_column else naming.ID_NAMES
        refusals = {}
        # A pipe's second row may be long in coming, so its first is asked alone.
        first_look = 1 if file.named and not Path(file.place).is_file() else SAMPLE_ROWS
        tables = [
            (part, _Columns(table, part.place, kind, first_look))
            for part, table in tables_in(file, stream, kind, reading, expected)
        ]
        for part, columns in tables:
            others = [other for _, other in tables if other is not columns]
            if not reading.text_columns and others and columns.explains(others):
                self._tally.skip(part.id, "describing other sheets")
                continue
            try:
                yield from self._rows(part, columns, kind)
            except _NoTextColumnError as refusal:
                refusals[part.id] = refusal
        if self._tally.documents == before and not refusals:
            self._tally.textless.add(file.id)
        for name, error in refusals.items():
            if file.named and self._tally.documents == before:
                raise error
            self._tally.skip(name, "with no text column; see --text-column")

    def frame_documents(self, frame: Any) -> Iterator[Document]:
        columns = _Columns(frame_records(frame), self._file.place, "frame", SAMPLE_ROWS)
        index = frame.index.tolist() if hasattr(type(frame), "index") else range(len(frame))
        return self._rows(self._file, columns, "frame", index)

    def _rows(
        self, file: File, columns: _Columns, kind: str, index: Sequence[object] = ()
    ) -> Iterator[Document]:
        """`index` has a data frame's own label for each row."""
        reading = self._reading
        sample = columns.sample(columns.first_look)
        if not sample and columns.has_header(0):
            return
        id_column = naming.obvious_id(columns.names) or naming.serial_number(columns.names, sample)
        texts = self._text_columns(file, columns, id_column)
        if reading.id_column:
            id_column = columns.require(reading.id_column)
        kept = {name: columns.require(name) for name in self._keep}
        if not reading.text_columns or (id_column and not reading.id_column):
            ids = f"column {id_column}" if id_column else "row numbers"
            if not id_column and isinstance(index, list):
                ids = "its index"
            self._tally.say_once(file.id, f"text from column {listed(texts)} and ids from {ids}.")
        # In a folder, a JSON file of one object is a document like any other file.
        alone = kind == "json" and not file.named and len(columns.sample(2)) == 1
        for number, (line, cells) in enumerate(columns.records(), 1):
            given_id = cells.get(id_column) if id_column else None
            if index and not given_id:
                given_id = str(index[line - 1])
            yield Document(
                given_id or (file.id if alone else f"{file.id}:{number}"),
                self._joined(map(cells.get, texts)),
                {name: cells.get(column, "") for name, column in kept.items()},
            )

    def _joined(self, cells: Iterable[str | None]) -> str:
        filled = list(filter(None, cells))
        answers = list(filterfalse(naming.is_no_answer, filled))
        self._tally.unanswered += len(filled) - len(answers)
        return "\n\n".join(answers)

    def _text_columns(self, file: File, columns: _Columns, id_column: str | None) -> list[str]:
        if given := self._reading.text_columns:
            return [columns.require(name, _NoTextColumnError) for name in given]
        if column := naming.find_column("text", columns.names):
            return [column]
        for size in (columns.first_look, SAMPLE_ROWS):
            sample = columns.sample(size)
            candidates = [name for name in columns.names if name != id_column]
            if not file.named and not self._reading.input_format:
                candidates = _candidates_in_a_folder(file, columns.names, candidates, sample)
            texts = naming.likely_texts(candidates, sample)
            if len(texts) == 1 and columns.has_header(size):
                return texts
        # A sheet with several texts is no sheet to pass over.
        has_several = file.named and len(texts) > 1 and columns.has_header()
        raise (InputError if has_several else _NoTextColumnError)(
            f"{file.place}: name the text's column, or several to join, each with --text-column;"
            f" {columns.choices()}."
        )


def _candidates_in_a_folder(
    file: File, names: list[str], candidates: list[str], sample: naming.Sample
) -> list[str]:
    """Such a table may only describe the files around it, or hold labels and numbers."""
    is_index = _ABOUT_THE_DATA.fullmatch(file.id) or naming.lists_files(names, sample)
    if is_index or not any(naming.has_phrases(name, sample) for name in candidates):
        return naming.named_like_text(candidates)
    return candidates


class _Columns:
    """A table that can be looked into without losing rows."""

    def __init__(self, table: Records, place: str, kind: str, first_look: int) -> None:
        self.names, self.first_look = table.columns, first_look
        self._place, self._rest = place, table.records
        self._read: list[Record] = []
        self._has_keys = kind in ("json", "jsonl", "frame")
        if first_look > 1 or "ResponseId" in self.names:
            self._drop_extra_headers()

    def _drop_extra_headers(self) -> None:
        """Qualtrics adds the questions and perhaps import ids; SurveyMonkey, kinds of answer."""
        rows = self.sample(2)
        if len(rows) == 2 and any(cell.startswith('{"ImportId"') for cell in rows[1].values()):
            del self._read[:2]
        elif rows and not {"Response ID", "Open-Ended Response"}.isdisjoint(rows[0].values()):
            del self._read[0]

    def has_header(self, size: int = SAMPLE_ROWS) -> bool:
        return self._has_keys or naming.is_header(self.names, self.sample(size))

    def explains(self, others: list[_Columns]) -> bool:
        """Whether this sheet is a codebook: called one, or with another's names as cells."""
        cells = {cell for row in self.sample(SAMPLE_ROWS) for cell in row.values()}
        cells.difference_update(self.names)
        is_called_one = bool(_ABOUT_THE_DATA.fullmatch(self._place))
        return is_called_one or any(len(cells.intersection(other.names)) > 1 for other in others)

    def sample(self, size: int) -> naming.Sample:
        self._read += islice(self._rest, max(0, size - len(self._read)))
        rows = [record.cells for record in self._read[:size]]
        self.names = list(dict.fromkeys(chain(self.names, *rows)))  # JSON rows may leave out keys
        return rows

    def records(self) -> Iterator[Record]:
        return chain(self._read, self._rest)

    def choices(self) -> str:
        """The columns for a message, unless they may be a row of data, which may be private."""
        if self.has_header():
            as_typed = (shlex.quote(" ".join(name.split())) for name in self.names)
            return f"its columns are {listed(as_typed, 30)}"
        return "its first row does not look like a header: if it is data, add one or use --lines"

    def require(self, name: str, refusal: type[InputError] = InputError) -> str:
        if not naming.find_column(name, self.names):
            self.sample(SAMPLE_ROWS)
        column = naming.find_column(name, self.names)
        if not column:
            raise refusal(f"{self._place} has no column {name}; {self.choices()}.")
        return column
