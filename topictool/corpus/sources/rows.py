"""Tables: a document a row."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from topictool.core.errors import InputError, listed
from topictool.core.tables import Record, Table, read_table
from topictool.core.text import decode, read_lines
from topictool.corpus.documents import Document, Reading
from topictool.corpus.sources import naming
from topictool.corpus.sources.kinds import File
from topictool.corpus.sources.tally import Tally

_SAMPLE = 100  # rows in which a column is looked for, when the header does not settle it
_WHOLE_FILE = 4096  # bytes; a head that is shorter is all there is
_ABOUT_THE_DATA = re.compile(
    r"(?:.*/)?(?:code.?book|(?:data.?)?dictionary|variables|read.?me|metadata|manifest)(?:\.\w+)*",
    re.IGNORECASE,
)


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


def tabbed_kind(file: File, head: bytes, reading: Reading, tally: Tally) -> str:
    """Whether a text file that starts with `head` is "tsv", as Excel saves it, or "text"."""
    text = head.decode(reading.encoding, "ignore") if reading.encoding else decode(head)
    names, *rows = filter(None, csv.reader(io.StringIO(text, newline=""), delimiter="\t"))
    if len(head) >= _WHOLE_FILE:
        del rows[-1:]  # it may be cut off
    if not (rows and any(names[1:]) and all(len(row) == len(names) for row in rows)):
        return "text"
    if any(row[0] for row in rows):  # or else the tabs only indent
        sample = [dict(zip(names, row, strict=True)) for row in rows[:_SAMPLE]]
        if naming.is_header(names, sample) and naming.obvious_text(names, sample):
            return "tsv"
        if file.named:
            tally.say_once(file.id, "read as one document; if it is a table, add --text-column.")
    return "text"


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
        tables = [
            (part, _Columns(table, part.place, kind, self._first_look))
            for part, table in tables_in(file, stream, kind, reading, expected)
        ]
        for part, columns in tables:
            others = [other for _, other in tables if other is not columns]
            if not reading.text_columns and any(map(columns.explains, others)):
                self._tally.skipped["describing other sheets"].add(part.id)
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
            self._tally.skipped["with no text column; see --text-column"].add(name)

    def _rows(self, file: File, columns: "_Columns", kind: str) -> Iterator[Document]:
        reading = self._reading
        if not columns.sample(self._first_look) and columns.has_header(0):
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
            if not file.named and not self._reading.input_format:
                candidates = _candidates_in_a_folder(file, columns.names, candidates, sample)
            column = naming.obvious_text(candidates, sample)
            if column and columns.has_header(size):
                return [column]
        raise _NoTextColumnError(
            f"{file.place}: name the text's column with --text-column; {columns.choices()}."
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

    def __init__(self, table: Table, place: str, kind: str, first_look: int) -> None:
        self.names = table.columns
        self._place, self._rest = place, table.records
        self._read: list[Record] = []
        self._has_keys = kind in ("json", "jsonl")
        if first_look > 1 or "ResponseId" in self.names:
            self._drop_qualtrics_headers()

    def _drop_qualtrics_headers(self) -> None:
        """Below the names come the questions and, except in a workbook, a row of import ids."""
        rows = self.sample(2)
        if len(rows) == 2 and any(cell.startswith('{"ImportId"') for cell in rows[1].values()):
            del self._read[:2]
        elif rows and rows[0].get("ResponseId") == "Response ID":
            del self._read[0]

    def has_header(self, size: int = _SAMPLE) -> bool:
        return self._has_keys or naming.is_header(self.names, self.sample(size))

    def explains(self, other: "_Columns") -> bool:
        """Whether this sheet is a codebook: called one, or with the other's names as cells."""
        cells = {cell for row in self.sample(_SAMPLE) for cell in row.values()}
        named = cells.intersection(other.names).difference(self.names)
        return bool(_ABOUT_THE_DATA.fullmatch(self._place)) or len(named) > 1

    def sample(self, size: int) -> list[dict[str, str]]:
        self._read += islice(self._rest, max(0, size - len(self._read)))
        rows = [record.cells for record in self._read[:size]]
        self.names = list(dict.fromkeys(chain(self.names, *rows)))  # JSON rows may leave out keys
        return rows

    def records(self) -> Iterator[Record]:
        return chain(self._read, self._rest)

    def choices(self) -> str:
        """The columns for a message, unless they may be a row of data, which may be private."""
        if self.has_header():
            return f"its columns are {listed(self.names, 30)}"
        return "its first row does not look like a header: if it is data, add one or use --lines"

    def require(self, name: str, option: str, refusal: type[InputError]) -> str:
        if not naming.find_column(name, self.names):
            self.sample(_SAMPLE)
        column = naming.find_column(name, self.names)
        if not column:
            raise refusal(f"{self._place} has no column {name} for {option}; {self.choices()}.")
        return column
