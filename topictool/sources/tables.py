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
from topictool.sources import column_guessing as guess
from topictool.sources import references
from topictool.sources.column_guessing import SAMPLE_ROWS, find_column
from topictool.sources.document import Document, Reading
from topictool.sources.kinds import File, is_our_table
from topictool.sources.selection import SkipReport

# Two tabs are taken as the separators, so that a name or label may hold spaces.
_MALLET_LINE = re.compile(r"(?s)([^\t]+)\t([^\t]*)\t(.*)|\s*(\S+?),?\s+(\S+?),?(?:\s+|$)(.*)")


class _NoTextColumnError(InputError):
    """Ends the run for a table that was named as an input. Any other is skipped."""


class TableReader:
    """Makes a document of each row. `keep` has the columns that the table itself must supply."""

    def __init__(self, reading: Reading, keep: Sequence[str], report: SkipReport) -> None:
        self._reading, self._keep, self._report = reading, keep, report

    def file_documents(
        self, file: File, stream: io.BufferedReader, kind: str
    ) -> Iterator[Document]:
        reading, report, before = self._reading, self._report, self._report.documents
        expected = [*(reading.text_columns or guess.TEXT_NAMES), *self._keep]
        expected += [reading.id_column] if reading.id_column else guess.ID_NAMES
        is_pipe = file.named and not Path(file.place).is_file()
        tables = [
            _Sheet(part, records, kind, is_pipe=is_pipe)
            for part, records in tables_in(file, stream, kind, reading, expected, report)
        ]
        if not file.named and tables and is_our_table(tables[0].columns):
            report.skip(file.id, "written by topictool")
            return
        refusals = {}
        for table in tables:
            others = [other.columns for other in tables if other is not table]
            if others and not reading.text_columns and table.is_codebook(others):
                report.skip(table.file.id, "describing other sheets")
                continue
            try:
                yield from self._documents(table)
            except _NoTextColumnError as refusal:
                refusals[table.file.id] = refusal
        if report.documents == before and not refusals:
            report.textless.add(file.id)
        for name, error in refusals.items():
            if file.named and report.documents == before:
                raise error
            report.skip(name, "with no text column; see `text_columns`")

    def record_documents(
        self, file: File, records: Records, texts: Sequence[str], *, is_one: bool = False
    ) -> Iterator[Document]:
        """For a format that has fields of its own, of which `texts` are the text."""
        documents = self._documents(_Sheet(file, records, "records", texts=texts))
        if is_one and not self._reading.id_column:
            return (document._replace(id=file.id) for document in documents)
        return documents

    def frame_documents(self, file: File, frame: Any) -> Iterator[Document]:
        table = _Sheet(file, frame_records(frame), "frame")
        if hasattr(type(frame), "index"):
            return self._documents(table, frame.index.tolist(), "its index")
        return self._documents(table, range(len(frame)))

    def _documents(
        self, table: _Sheet, index: Sequence[object] = (), usual_ids: str = "row numbers"
    ) -> Iterator[Document]:
        """A row with no id of its own is named by `index`, or else by its file and number."""
        reading, file = self._reading, table.file
        sample = table.sample(table.first_look)
        if not sample and table.has_header(0):
            return
        id_column = guess.obvious_id(table.columns) or guess.serial_number(table.columns, sample)
        if table.texts:
            id_column = find_column("id", table.columns)
        texts = self._text_columns(table, id_column)
        if reading.id_column:
            id_column = table.require(reading.id_column)
        kept = {name: table.require(name) for name in self._keep}
        kept |= {name: at for name in reading.wanted if (at := find_column(name, table.columns))}
        fuller = [] if reading.text_columns else guess.fuller_texts(texts, table.columns)
        if table.texts and not reading.text_columns:
            self._report.say_once(file.id, f"text from each {' and '.join(texts)}.")
        elif not reading.text_columns or (id_column and not reading.id_column):
            ids = f"column {id_column}" if id_column else usual_ids
            self._report.say_once(file.id, f"text from column {listed(texts)} and ids from {ids}.")
        # In a folder, a JSON file of one object is a document like any other file.
        alone = table.kind == "json" and not file.named and len(table.sample(2)) == 1
        for number, (line, cells) in enumerate(table.records(), 1):
            given_id = cells.get(id_column) if id_column else None
            if given_id:
                self._report.ids.add(given_id)
            elif index:
                given_id = str(index[line - 1])
            yield Document(
                given_id or (file.id if alone else f"{file.id}:{number}"),
                next(filter(None, map(cells.get, fuller)), "")
                or self._joined(map(cells.get, texts)),
                {name: cells.get(column, "") for name, column in kept.items()},
            )

    def _joined(self, cells: Iterable[str | None]) -> str:
        filled = list(filter(None, cells))
        answers = list(filterfalse(guess.is_no_answer, filled))
        self._report.unanswered += len(filled) - len(answers)
        return "\n\n".join(answers)

    def _text_columns(self, table: _Sheet, id_column: str | None) -> list[str]:
        if given := self._reading.text_columns:
            return [table.require(name, _NoTextColumnError) for name in given]
        if table.texts:
            return list(table.texts)
        if column := find_column("text", table.columns):
            return [column]
        file = table.file
        for size in (table.first_look, SAMPLE_ROWS):
            sample = table.sample(size)
            names = [name for name in table.columns if name != id_column]
            if not file.named and not self._reading.input_format:
                names = guess.candidates_in_a_folder(file.id, table.columns, names, sample)
            texts = guess.likely_texts(names, sample)
            if len(texts) == 1 and table.has_header(size):
                return texts
        # A sheet with several texts stops the run even if another sheet can be read.
        has_several = file.named and len(texts) > 1 and table.has_header()
        raise (InputError if has_several else _NoTextColumnError)(
            f"{file.place}: name the text's column, or several to join, each with `text_columns`;"
            f" {table.choices()}."
        )


class _Sheet:
    """One table, whose first rows can be sampled without losing them."""

    def __init__(
        self,
        file: File,
        table: Records,
        kind: str,
        *,
        is_pipe: bool = False,
        texts: Sequence[str] = (),
    ) -> None:
        """`texts` are the columns that are known to be the text."""
        if not texts and (cited := references.as_references(table)):
            table, texts = cited, references.TEXTS
        self.file, self.kind, self.texts = file, kind, texts
        self.columns, self._unread = table
        self._read: list[Record] = []
        # A pipe's second row may be long in coming, so guess from its first if that is enough.
        self.first_look = 1 if is_pipe or texts else SAMPLE_ROWS
        self._is_header_certain = bool(texts) or kind in ("json", "jsonl", "frame", "parquet")
        if not texts and (not is_pipe or guess.QUALTRICS_ID in self.columns):
            extra_rows = guess.extra_header_rows(self.sample(2))
            self._is_header_certain |= extra_rows > 0
            del self._read[:extra_rows]

    def sample(self, size: int) -> guess.Sample:
        self._read += islice(self._unread, max(0, size - len(self._read)))
        rows = [record.cells for record in self._read[:size]]
        self.columns = list(dict.fromkeys(chain(self.columns, *rows)))  # JSON rows may add keys
        return rows

    def records(self) -> Iterator[Record]:
        return chain(self._read, self._unread)

    def has_header(self, size: int = SAMPLE_ROWS) -> bool:
        return self._is_header_certain or guess.is_header(self.columns, self.sample(size))

    def is_codebook(self, others: list[list[str]]) -> bool:
        return guess.is_codebook(self.file.place, self.columns, self.sample(SAMPLE_ROWS), others)

    def choices(self) -> str:
        """The columns for a message, unless they may be a row of data, which may be private."""
        if self.has_header():
            as_typed = (shlex.quote(" ".join(name.split())) for name in self.columns)
            return f"its columns are {listed(as_typed, 30)}"
        return (
            "its first row does not look like a header: if it is data, add one or use `lines=True`"
        )

    def require(self, name: str, refusal: type[InputError] = InputError) -> str:
        if not find_column(name, self.columns):
            self.sample(SAMPLE_ROWS)
        if column := find_column(name, self.columns):
            return column
        raise refusal(f"{self.file.place} has no column {name}; {self.choices()}.")


def tables_in(
    file: File,
    stream: io.BufferedReader,
    kind: str,
    reading: Reading,
    expected: Sequence[str],
    report: SkipReport,
) -> Iterator[tuple[File, Records]]:
    """The file's table, or one for each sheet of a workbook, leaving out those with no columns."""
    parts: Iterator[tuple[File, Iterator[str]]]
    is_json = kind in ("json", "jsonl")
    if kind == "parquet":
        from topictool.sources.parquet import parquet_records

        yield file, parquet_records(file, stream)
        return
    if kind == "xlsx":
        from topictool.sources.office import sheets

        parts = sheets(file, stream, report.uncalculated)
    else:
        cut = b"}" if kind == "json" else b""  # an array is often one line
        lines = read_lines(
            stream, reading.encoding, file.place, also_after=cut, on_guess=report.guessed
        )
        parts = iter([(file, lines)])
    for part, lines in parts:
        table = read_records(lines, part.place, expected, is_json=is_json)
        if table.columns:
            yield part, table


def mallet_documents(file: File, lines: Iterable[str], keep: Sequence[str]) -> Iterator[Document]:
    """MALLET's lines: a name, a label, and then the text."""
    for name in keep:
        if name.lower() != "label":
            raise InputError(f"{file.place} has no column {name}; MALLET's lines have only label.")
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        found = _MALLET_LINE.match(line.rstrip("\r\n"))
        if not found:
            raise InputError(f"{file.place}, line {number}: expected a name, a label and the text.")
        name, label, text = found.group(1, 2, 3) if found[1] else found.group(4, 5, 6)
        yield Document(name, text, dict.fromkeys(keep, label))
