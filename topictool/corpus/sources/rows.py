"""Tables: a document a row."""

import io
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from topictool.core.errors import InputError, listed
from topictool.core.tables import Record, Table, read_table
from topictool.core.text import read_lines
from topictool.corpus.documents import Document, Reading
from topictool.corpus.sources import naming
from topictool.corpus.sources.kinds import File
from topictool.corpus.sources.tally import Tally

_SAMPLE = 100  # rows in which a column is looked for, when the header does not settle it


class _NoTextColumnError(InputError):
    """Ends the run for a table that was named as INPUT. Any other is skipped."""


def tables_in(
    file: File, stream: io.BufferedReader, kind: str, reading: Reading, expected: Sequence[str]
) -> Iterator[tuple[File, Table]]:
    """The file's table, or one for each sheet of a workbook, leaving out those with no columns."""
    parts: Iterator[tuple[File, Iterator[str]]]
    is_json = kind in ("json", "jsonl")
    if kind == "xlsx":
        from topictool.corpus.sources.office import sheets

        parts = sheets(file, stream)
    else:
        cut = b"}" if kind == "json" else b""  # an array is often one line
        parts = iter([(file, read_lines(stream, reading.encoding, file.place, also_after=cut))])
    for part, lines in parts:
        table = read_table(lines, part.place, expected, is_json=is_json)
        if table.columns:
            yield part, table


class TableSource:
    def __init__(self, file: File, reading: Reading, keep: Sequence[str], tally: Tally) -> None:
        self._file, self._reading, self._keep, self._tally = file, reading, keep, tally
        # A pipe's second row may be long in coming, so its first is asked alone.
        self._first_look = 1 if file.named and not Path(file.place).is_file() else _SAMPLE

    def documents(self, stream: io.BufferedReader, kind: str) -> Iterator[Document]:
        file, reading, before = self._file, self._reading, self._tally.documents
        expected = [*(reading.text_columns or naming.TEXT_NAMES), *self._keep]
        expected += [reading.id_column] if reading.id_column else naming.ID_NAMES
        refusals = {}
        for part, table in tables_in(file, stream, kind, reading, expected):
            try:
                yield from self._rows(part, _Columns(table, part.place), kind)
            except _NoTextColumnError as refusal:
                refusals[part.id] = refusal
        if self._tally.documents == before and not refusals:
            self._tally.textless.add(file.id)
        for name, error in refusals.items():
            if file.named and self._tally.documents == before:
                raise error
            self._tally.skipped["with no text column; see --text-column"].add(name)

    def _rows(self, file: File, columns: "_Columns", kind: str) -> Iterator[Document]:
        reading = self._reading
        if not columns.sample(self._first_look) and naming.is_header(columns.names, []):
            return
        id_column = naming.obvious_id(columns.names)
        texts = self._text_columns(file, columns, id_column)
        if reading.id_column:
            id_column = columns.require(reading.id_column, "--id-column", InputError)
        kept = {name: columns.require(name, "--keep", InputError) for name in self._keep}
        if not reading.text_columns or (id_column and not reading.id_column):
            ids = f"column {id_column}" if id_column else "row numbers"
            self._tally.say_once(file.id, f"text from column {listed(texts)} and ids from {ids}.")
        # In a folder, a JSON file of one object is a document like any other file.
        alone = kind == "json" and not file.named and len(columns.sample(2)) == 1
        for number, (_, cells) in enumerate(columns.records(), 1):
            given_id = cells.get(id_column) if id_column else None
            yield Document(
                given_id or (file.id if alone else f"{file.id}:{number}"),
                "\n\n".join(filter(None, map(cells.get, texts))),
                {name: cells.get(column, "") for name, column in kept.items()},
            )

    def _text_columns(self, file: File, columns: "_Columns", id_column: str | None) -> list[str]:
        if given := self._reading.text_columns:
            return [columns.require(name, "--text-column", _NoTextColumnError) for name in given]
        if column := naming.find_column("text", columns.names):
            return [column]
        for size in (self._first_look, _SAMPLE):
            sample = columns.sample(size)
            candidates = [name for name in columns.names if name != id_column]
            # A table met in a folder may well only describe the files around it.
            if not file.named and not self._reading.input_format:
                candidates = naming.named_like_text(candidates)
            column = naming.obvious_text(candidates, sample)
            if column and naming.is_header(columns.names, sample):
                return [column]
        raise _NoTextColumnError(
            f"{file.place}: name the text's column with --text-column; {columns.choices()}."
        )


class _Columns:
    """A table that can be looked into without losing rows."""

    def __init__(self, table: Table, place: str) -> None:
        self.names = table.columns
        self._place, self._rest = place, table.records
        self._read: list[Record] = []

    def sample(self, size: int) -> list[dict[str, str]]:
        self._read += islice(self._rest, max(0, size - len(self._read)))
        rows = [record.cells for record in self._read[:size]]
        self.names = list(dict.fromkeys(chain(self.names, *rows)))  # JSON rows may leave out keys
        return rows

    def records(self) -> Iterator[Record]:
        return chain(self._read, self._rest)

    def choices(self) -> str:
        return naming.choices(self.names, self.sample(1))

    def require(self, name: str, option: str, refusal: type[InputError]) -> str:
        if not naming.find_column(name, self.names):
            self.sample(_SAMPLE)
        column = naming.find_column(name, self.names)
        if not column:
            raise refusal(f"{self._place} has no column {name} for {option}; {self.choices()}.")
        return column
