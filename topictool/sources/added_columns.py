"""The columns that documents get from another table, or from their paths."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from topictool.core.errors import InputError, Names, counted, listed
from topictool.core.streams import open_input
from topictool.sources import column_guessing as guess
from topictool.sources.column_guessing import find_column
from topictool.sources.document import Document, Reading
from topictool.sources.kinds import File, kind_of
from topictool.sources.selection import SkipReport
from topictool.sources.tables import tables_in

_ANYTHING = "[^/]*?"
_WILDCARD = re.compile(r"(\{[^{}]+\}|\*)")


class AddedColumns:
    """Supplies kept columns from `metadata` and `path_pattern`. The rest are `left_to_files`."""

    def __init__(self, reading: Reading, report: SkipReport) -> None:
        self._keep = (*reading.keep, *reading.wanted)
        self._offered: list[str] = []
        self._fields: dict[str, int] = {}  # kept name -> group of the pattern
        self._joined: list[str] = []
        self._rows: dict[str, dict[str, str]] = {}
        self._unmatched = {"path_pattern": Names(), "metadata": Names()}
        if reading.path_pattern:
            self._read_pattern(reading.path_pattern)
        if reading.metadata:
            self._read_metadata(reading.metadata, reading, report)
        self.left_to_files = [n for n in reading.keep if n not in (*self._fields, *self._joined)]

    def offer(self) -> str:
        """Advice for when a plain file lacks a column."""
        if self._offered:
            return f"`metadata` and `path_pattern` give {listed(self._offered)}"
        return "join a table with `metadata`, or give a `path_pattern` such as '{group}/*{year}*'"

    def join(self, documents: Iterable[Document], file: File) -> Iterator[Document]:
        from_path, path = self._from_path(file), PurePosixPath(file.id)
        keys = (file.id, file.place, path.name, file.id.removesuffix(path.suffix), path.stem)
        of_file = next(filter(None, map(self._rows.get, keys)), None)
        for document in documents:
            row = self._rows.get(document.id, of_file)
            if row is None and self._joined:
                self._unmatched["metadata"].add(document.id)
            found = {**document.columns, **from_path, **(row or {})}
            yield document._replace(columns={name: found.get(name, "") for name in self._keep})

    def log_unmatched(self) -> None:
        for option, names in self._unmatched.items():
            if names.count:
                logging.getLogger(__name__).info(
                    f"`{option}` has no match for {counted(names.count, 'input')}"
                    f" ({names.worded()}), whose columns are left empty."
                )

    def _read_pattern(self, pattern: str) -> None:
        self._fields_named = [
            name.removesuffix("+") for name in re.findall(r"\{([^{}]+)\}", pattern)
        ]
        self._patterns = [
            re.compile(
                "(?:^|/)" + "/".join(_expression(part, field) for part in pattern.split("/")) + "$"
            )
            for field in ("[^/]+?", "[^/]+")
        ]
        self._offered += self._fields_named
        for name in self._keep:
            if field := find_column(name, self._fields_named):
                self._fields[name] = self._fields_named.index(field) + 1

    def _from_path(self, file: File) -> Mapping[str, str]:
        if not self._fields:
            return {}
        short, long = (pattern.search(Path(file.place).as_posix()) for pattern in self._patterns)
        if not (short and long):
            self._unmatched["path_pattern"].add(file.id)
            return {}
        for name, group in self._fields.items():
            if short[group] != long[group]:
                raise InputError(
                    f"`path_pattern` fits {file.id} in two ways, with {name} as {short[group]} or"
                    f" {long[group]}; put + in the part that may hold separators, as in {{name+}}."
                )
        return {name: short[group] for name, group in self._fields.items()}

    def _read_metadata(self, path: Path, reading: Reading, report: SkipReport) -> None:
        file = File(str(path), str(path), named=True)
        expected = [*guess.KEY_NAMES, *self._keep]
        with open_input(path) as stream:
            for _, table in tables_in(file, stream, kind_of(file.id), reading, expected, report):
                self._offered += table.columns
                key_column = guess.first_column(guess.KEY_NAMES, table.columns) or table.columns[0]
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


def _expression(part: str, field: str) -> str:
    """For one name in a path. `field` matches a column, if nothing says which is the long one."""
    expression = ""
    field = "[^/]+?" if "*" in part or "+}" in part else field
    for position, piece in enumerate(_WILDCARD.split(part)):
        if position % 2 == 0:
            expression += re.escape(piece)
        elif piece == "*":
            expression += _ANYTHING
        elif piece.lower() == "{year}":
            # With nothing before it to mark its start, a year is known only by its digits.
            is_loose = expression.endswith(_ANYTHING)
            expression += r"(?<!\d)(\d{4})(?!\d)" if is_loose else rf"(\d{{4}}(?!\d)|{field})"
        else:
            expression += "([^/]+)" if piece.endswith("+}") else f"({field})"
    return expression
