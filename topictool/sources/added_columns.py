"""Columns that documents get from outside: a joined table, or a pattern on their paths."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from topictool.core.errors import InputError, Names, counted, listed
from topictool.core.streams import open_input
from topictool.sources.document import Document, Reading
from topictool.sources.kinds import File, kind_of

_KEY_NAMES = ("file", "filename", "path", "filepath", "id", "docid", "document", "name")
_ANYTHING = "[^/]*?"
_WILDCARD = re.compile(r"(\{[^{}]+\}|\*)")


class AddedColumns:
    """Supplies those of Reading.keep that it can. The rest are `left_to_files`."""

    def __init__(self, reading: Reading) -> None:
        self._keep = reading.keep
        self._offered: list[str] = []
        self._fields: dict[str, int] = {}  # kept name -> group of the pattern
        self._joined: list[str] = []
        self._rows: dict[str, dict[str, str]] = {}
        self._unmatched = {"--path-pattern": Names(), "--metadata": Names()}
        if reading.keep and reading.path_pattern:
            self._read_pattern(reading.path_pattern)
        if reading.keep and reading.metadata:
            self._read_metadata(reading.metadata, reading)
        self.left_to_files = [n for n in reading.keep if n not in (*self._fields, *self._joined)]

    def offer(self) -> str:
        """The cure for a column that a plain file lacks."""
        if self._offered:
            return f"--metadata and --path-pattern give {listed(self._offered)}"
        return "join a table with --metadata, or give a --path-pattern such as '{group}/*{year}*'"

    def join(self, documents: Iterable[Document], file: File) -> Iterator[Document]:
        from_path, path = self._from_path(file), PurePosixPath(file.id)
        keys = (file.id, file.place, path.name, file.id.removesuffix(path.suffix), path.stem)
        of_file = next(filter(None, map(self._rows.get, keys)), None)
        for document in documents:
            row = self._rows.get(document.id, of_file)
            if row is None and self._joined:
                self._unmatched["--metadata"].add(document.id)
            found = {**document.columns, **from_path, **(row or {})}
            yield document._replace(columns={name: found.get(name, "") for name in self._keep})

    def report(self) -> None:
        for option, names in self._unmatched.items():
            if names.count:
                logging.getLogger(__name__).info(
                    f"{option} has no match for {counted(names.count, 'input')}"
                    f" ({names.worded()}), whose columns are left empty."
                )

    def _read_pattern(self, pattern: str) -> None:
        from topictool.sources.naming import find_column

        expression, fields = "", []
        for position, piece in enumerate(_WILDCARD.split(pattern)):
            if position % 2 == 0:
                expression += re.escape(piece)
            elif piece == "*":
                expression += _ANYTHING
            else:
                # With nothing before it to mark its start, a year is known by its digits.
                is_loose_year = piece.lower() == "{year}" and expression.endswith(_ANYTHING)
                expression += r"(?<!\d)(\d{4})(?!\d)" if is_loose_year else "([^/]+?)"
                fields.append(piece[1:-1])
        self._pattern = re.compile(f"(?:^|/){expression}$")
        self._offered += fields
        for name in self._keep:
            if field := find_column(name, fields):
                self._fields[name] = fields.index(field) + 1

    def _from_path(self, file: File) -> Mapping[str, str]:
        if not self._fields:
            return {}
        if found := self._pattern.search(Path(file.place).as_posix()):
            return {name: found[group] for name, group in self._fields.items()}
        self._unmatched["--path-pattern"].add(file.id)
        return {}

    def _read_metadata(self, path: Path, reading: Reading) -> None:
        from topictool.sources.naming import find_column, first_column
        from topictool.sources.rows import tables_in

        file = File(str(path), str(path), named=True)
        with open_input(path) as stream:
            kind = kind_of(file.id)
            for _, table in tables_in(file, stream, kind, reading, [*_KEY_NAMES, *self._keep]):
                self._offered += table.columns
                key_column = first_column(_KEY_NAMES, table.columns) or table.columns[0]
                kept = {n: column for n in self._keep if (column := find_column(n, table.columns))}
                self._joined += kept
                for line, cells in table.records:
                    key = cells[key_column].replace("\\", "/").removeprefix("./")
                    row = {name: cells[column] for name, column in kept.items()}
                    if key and self._rows.setdefault(key, row) != row:
                        raise InputError(
                            f"{path}, line {line}: an earlier row has the same {key_column}"
                            " and other values; keep one of them."
                        )
