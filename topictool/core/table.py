"""The result of every call: rows that print, become a data frame, or stream to a program."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from itertools import batched, chain, islice
from typing import Any, Self

from topictool.core.errors import InputError, listed, one_of
from topictool.core.table_text import (
    FORMATS,
    Batch,
    Columns,
    Layout,
    Row,
    columns_of,
    html_of,
    text_of,
)

_ROWS_PER_BATCH, _CELLS_PER_BATCH = 4096, 1 << 19
_SHOWN_ROWS = 60


class Table:
    """Rows under a `header`. `table["share"]` is a column, and iterating gives a dict a row.

    A table that streams works its rows out as they are read, and can be read only once.
    """

    def __init__(
        self,
        header: Sequence[str],
        rows: Iterable[Row] = (),
        *,
        batches: Iterable[Batch] | None = None,
        bars: Collection[str] = (),
        spread: Mapping[str, Sequence[str]] | None = None,
        forms: Mapping[str, Callable[[Table], Table] | Table] | None = None,
    ) -> None:
        """Give `rows`, or else `batches`, each of which is written as soon as it comes.

        A list of either is held, and any other iterable streams. With no header, each row is a
        line of ready text. Columns in `bars` are probabilities. A column in `spread` holds a row
        of numbers: an array in JSON Lines, and elsewhere a column for each name given. `forms`
        gives the table another shape in some formats, as "table" for people.
        """
        self.header, self._forms = tuple(header), forms or {}
        self._layout = Layout(self.header, bars, spread or {})
        if batches is None:
            size = min(_ROWS_PER_BATCH, _CELLS_PER_BATCH // (1 + len(self._layout.names)) + 1)
            batches = (list(zip(*part, strict=True)) for part in batched(rows, size, strict=False))
            batches = list(batches) if isinstance(rows, list) else batches
        self._batches: Iterable[Batch] | None = batches

    def collect(self) -> Self:
        """Work out all the rows now, and hold them."""
        self._batches = list(self._take())
        return self

    def batches(self) -> Iterator[Columns]:
        """The rows as they come, as a list of columns for each batch."""
        return map(columns_of, self._take())

    @property
    def flat_header(self) -> Sequence[str]:
        return self._layout.names

    def flat_batches(self) -> Iterator[dict[str, Any]]:
        """The same by name, with a column for each number of a row."""
        for batch in self.batches():
            yield dict(zip(self._layout.names, self._layout.flattened(batch), strict=True))

    def rows(self) -> Iterator[tuple[Any, ...]]:
        return chain.from_iterable(zip(*batch, strict=True) for batch in self.batches())

    def reshaped(
        self, header: Sequence[str], rows_of: Callable[..., Iterable[Row]], **layout: Any
    ) -> Table:
        """A streaming table of the rows that `rows_of(*cells)` makes of each of these."""
        parts = (chain.from_iterable(map(rows_of, *batch, strict=True)) for batch in self.batches())
        batches = (list(zip(*part, strict=True)) for part in parts)
        return Table(header, batches=filter(None, batches), **layout)

    def chunks(self, output_format: str) -> Iterator[str]:
        """The text of the table, a batch at a time, as the command line writes it."""
        one_of("output_format", output_format, (*FORMATS, *self._forms))
        table = self._as(output_format)
        return text_of(table._take(), table._layout, output_format)

    def to_text(self, output_format: str = "table") -> str:
        """All the rows as "table", "tsv", "csv" or "jsonl"."""
        return "".join(self.chunks(output_format))

    def to_pandas(self) -> Any:
        """A pandas DataFrame, with a column for each number of a row."""
        return import_module("pandas").DataFrame(self._by_name())

    def to_polars(self) -> Any:
        """The same as a Polars DataFrame."""
        return import_module("polars").DataFrame(self._by_name(), strict=False)

    def __iter__(self) -> Iterator[Any]:
        return (dict(zip(self.header, row, strict=True)) for row in self.rows())

    def __len__(self) -> int:
        if not isinstance(self._batches, list):
            raise TypeError("A streaming table has no length until it is collected.")
        return sum(len(batch[0]) for batch in self.batches())

    def __bool__(self) -> bool:
        return not isinstance(self._batches, list) or len(self) > 0

    def __getitem__(self, name: str) -> Any:
        if name in self.header:
            position = self.header.index(name)
            return [cell for batch in self.collect().batches() for cell in batch[position]]
        if name not in self._layout.names:
            raise KeyError(f"There is no column {name!r}; there are {listed(self._layout.names)}.")
        return self.collect()._by_name()[name]

    def __repr__(self) -> str:
        if not isinstance(self._batches, list):
            return f"<streaming Table: {listed(self.header)}>"
        head, more = self._head()
        return (head.to_text() + more).rstrip("\n")

    def _repr_html_(self) -> str | None:
        """For a notebook."""
        if not isinstance(self._batches, list):
            return None
        head, more = self._head()
        return html_of(head.batches(), head._layout, more)

    def __getstate__(self) -> dict[str, Any]:
        """Functions cannot be pickled, so a copy holds its rows in every form."""
        forms = {name: self.collect()._as(name).collect() for name in self._forms}
        return vars(self.collect()) | {"_forms": forms}

    def _take(self) -> Iterable[Batch]:
        if (batches := self._batches) is None:
            raise InputError("This table has been streamed; make it again, without `stream`.")
        self._batches = batches if isinstance(batches, list) else None
        return batches

    def _as(self, output_format: str) -> Table:
        form = self._forms.get(output_format, self)
        return form if isinstance(form, Table) else form(self)

    def _head(self) -> tuple[Table, str]:
        """The first rows as people see them, and a line about the rest."""
        shown = self._as("table")
        rows, layout = list(islice(shown.rows(), _SHOWN_ROWS + 1)), shown._layout
        more = f"... ({Table.__len__(self):,} rows in all)" if len(rows) > _SHOWN_ROWS else ""
        return Table(shown.header, rows[:_SHOWN_ROWS], bars=layout.bars, spread=layout.spread), more

    def _by_name(self) -> dict[str, Any]:
        whole: list[list[Any]] = [[] for _ in self.header]
        for batch in self.batches():
            for cells, more in zip(whole, batch, strict=True):
                cells.extend(more.tolist() if getattr(more, "ndim", 0) == 1 else more)
        return dict(zip(self._layout.names, self._layout.flattened(whole), strict=True))
