"""A Table as text: aligned or HTML for people, and TSV, CSV or JSON Lines for programs."""

import json
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

from topictool.core.escaping import guarded, printable

FORMATS = ("table", "tsv", "csv", "jsonl")

_SEPARATORS = {"csv": ",", "tsv": "\t", "jsonl": ", "}
_BAR_WIDTH = 20
_NEEDS_QUOTES = re.compile('[,"\n]')
_ODD_START = re.compile(r'\n[-\s"+=@－＋＝＠]')


class Grid(NamedTuple):
    """A batch with a row (key, *label, number) for each key and label. It is quick to write."""

    keys: Sequence[int | str]
    labels: Sequence[tuple[str, ...]]
    numbers: Any  # an array with a row for each key
    absent: Sequence[str | None] = ()  # if given, the one row of a key whose numbers are NaN


class Coded(NamedTuple):
    """A batch whose cells are all among a few names, each of which is escaped only once."""

    names: tuple[str, ...]
    codes: Any  # an array (rows, columns) of positions in `names`


type Row = Sequence[Any]  # of text, numbers, lists of either, dicts and None
type Columns = Sequence[Any]  # lists or arrays of one length
type Batch = Columns | Grid | Coded


class Layout(NamedTuple):
    header: Sequence[str]
    bars: Collection[str]
    spread: Mapping[str, Sequence[str]]

    @property
    def names(self) -> list[str]:
        return [name for column in self.header for name in self.spread.get(column, [column])]

    def flattened(self, columns: Columns) -> Iterator[Any]:
        """A column for each of `names`. A spread cell that is None becomes NaN."""
        for name, cells in zip(self.header, columns, strict=True):
            if name not in self.spread:
                yield cells
                continue
            import numpy as np

            blank = np.full(len(self.spread[name]), np.nan)
            rows = [blank if cell is None else cell for cell in cells]
            yield from np.array(rows, np.float64).reshape(len(rows), len(blank)).T


def columns_of(batch: Batch) -> Columns:
    if isinstance(batch, Coded):
        return list(_named(batch.names, None)[batch.codes].T.tolist())
    if not isinstance(batch, Grid):
        return batch
    if batch.absent and any(map(math.isnan, batch.numbers[:, 0].tolist())):
        rows: list[Row] = []
        for key, numbers in zip(batch.keys, batch.numbers.tolist(), strict=True):
            pairs = zip(batch.labels, numbers, strict=True)
            is_absent = math.isnan(numbers[0])
            rows += [(key, *batch.absent)] if is_absent else [(key, *own, n) for own, n in pairs]
        return list(zip(*rows, strict=True))
    keys = [key for key in batch.keys for _ in batch.labels]
    labels = (column * len(batch.keys) for column in zip(*batch.labels, strict=True))
    return [keys, *labels, batch.numbers.ravel().tolist()]


def text_of(batches: Iterable[Batch], layout: Layout, output_format: str) -> Iterator[str]:
    """The header waits for the first batch, so that an early error leaves stdout empty."""
    if not layout.header:
        return ("\n".join([*lines, ""]) for (lines,) in map(columns_of, batches))
    if output_format == "table":
        return _aligned(map(columns_of, batches), layout)
    return _for_programs(batches, layout, output_format)


def html_of(batches: Iterable[Columns], layout: Layout, footer: str) -> str:
    from html import escape

    if not layout.header:
        return f"<pre>{escape(''.join(text_of(batches, layout, 'table')) + footer)}</pre>"
    rows = ["".join(f"<th>{escape(printable(name))}</th>" for name in layout.names)]
    for batch in batches:
        columns = []
        for texts, is_numeric in _for_people(batch, layout):
            start = f'<td style="text-align: {"right" if is_numeric else "left"}">'
            columns.append([f"{start}{escape(text)}</td>" for text in texts])
        rows += map("".join, zip(*columns, strict=True))
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>{footer}"


def bar(share: float) -> str:
    whole, eighths = divmod(round(min(max(0.0, share), 1.0) * _BAR_WIDTH * 8), 8)
    return "█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip()


def text_width(text: str) -> int:
    """Terminal columns: none for a combining mark, two for a wide character."""
    if text.isascii():
        return len(text)
    spacing = (char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing)


def _aligned(batches: Iterator[Columns], layout: Layout) -> Iterator[str]:
    """A column widens when a later batch needs it."""
    heads = [[printable(name)] for name in layout.names]
    widths = [0] * len(heads)
    for batch in chain([next(batches, [()] * len(layout.header))], batches):
        columns = []
        for index, (texts, is_numeric) in enumerate(_for_people(batch, layout)):
            texts, heads[index] = heads[index] + texts, []
            width = widths[index] = max([widths[index], *map(text_width, texts)])
            pad = str.rjust if is_numeric else str.ljust
            columns.append([pad(text, width + len(text) - text_width(text)) for text in texts])
        yield "".join("  ".join(row).rstrip() + "\n" for row in zip(*columns, strict=True))


def _for_people(batch: Columns, layout: Layout) -> Iterator[tuple[list[str], bool]]:
    """Each column's cells, and whether they are numbers that are set to the right."""
    for name, cells in zip(layout.names, layout.flattened(batch), strict=True):
        cells, has_bars = _as_list(cells), name in layout.bars
        is_numeric = not has_bars and any(isinstance(cell, int | float) for cell in cells)
        yield [_shown(cell, has_bars) for cell in cells], is_numeric


def _shown(cell: Any, has_bar: bool) -> str:
    """Four decimals, but a tiny number never passes for zero."""
    if not isinstance(cell, float):
        return str(cell) if isinstance(cell, int) else _text(cell)
    if math.isnan(cell):
        return ""
    style = ".1e" if 0 < abs(cell) < 0.00005 else ".4f" if abs(cell) < 1000 else ".1f"
    return f"{cell:{style}} {bar(cell)}" if has_bar else f"{cell:{style}}"


def _for_programs(batches: Iterable[Batch], layout: Layout, form: str) -> Iterator[str]:
    separator = _SEPARATORS[form]
    if form == "jsonl":
        keys = (json.dumps(name).replace("%", "%%") for name in layout.header)
        header, line = "", "{" + ", ".join(f"{key}: %s" for key in keys) + "}\n"
    else:
        header = separator.join(_field(name, form) for name in layout.names) + "\n"
        line = separator.join(["%s"] * len(layout.header)) + "\n"
    line_of = (lambda row: line[:-1] % tuple(row)) if form == "jsonl" else separator.join
    for batch in batches:
        if isinstance(batch, Grid):
            text = _grid_text(batch, line, form)
        elif isinstance(batch, Coded):
            text = "\n".join([*map(line_of, _named(batch.names, form)[batch.codes].tolist()), ""])
        else:
            columns = [
                _spread_fields(cells, len(layout.spread[name]), form)
                if name in layout.spread
                else _fields(_as_list(cells), form)
                for name, cells in zip(layout.header, batch, strict=True)
            ]
            rows = zip(*columns, strict=True)
            lines = map(line[:-1].__mod__ if form == "jsonl" else separator.join, rows)
            text = "\n".join([*lines, ""])
        yield header + text
        header = ""
    yield header


def _grid_text(grid: Grid, line: str, form: str) -> str:
    """Every key has the same labels, so they are worded once, into a template for its numbers."""
    number = "%r" if form == "jsonl" else "%.10g"
    fields = [
        [field.replace("%", "%%") for field in _fields(column, form)]
        for column in (grid.keys, *zip(*grid.labels, strict=True))
    ]
    line = line.replace("%%", "%%%%")  # it is filled in twice
    lines = (line % ("\0", *label, number) for label in zip(*fields[1:], strict=True))
    pieces = "".join(lines).split("\0")
    rows = zip(fields[0], grid.numbers.tolist(), strict=True)
    absent = [_field(cell, form) for cell in grid.absent]
    return "".join(
        line % (key % (), *absent)
        if absent and math.isnan(numbers[0])
        else key.join(pieces) % tuple(numbers)
        for key, numbers in rows
    )


@lru_cache(maxsize=1)
def _named(names: tuple[str, ...], form: str | None) -> Any:
    import numpy as np

    return np.array(_fields(names, form) if form else names, dtype=object)


def _spread_fields(cells: Any, count: int, form: str) -> list[str]:
    from topictool.core.numbers import written_rows

    texts = iter(written_rows([cell for cell in cells if cell is not None], _SEPARATORS[form]))
    if form == "jsonl":
        return ["null" if cell is None else f"[{next(texts)}]" for cell in cells]
    return [_SEPARATORS[form] * (count - 1) if cell is None else next(texts) for cell in cells]


def _fields(cells: Sequence[Any], form: str) -> Sequence[str]:
    with suppress(TypeError):  # a column of plain text needs no look at each cell
        if form != "jsonl" and (joined := "".join(cells)).isprintable():
            needs_quotes = form == "csv" and ('"' in joined or "," in joined)
            if not (needs_quotes or _ODD_START.search("\n" + "\n".join(filter(None, cells)))):
                return cells
    return [_field(cell, form) for cell in cells]


def _field(cell: Any, form: str) -> str:
    """In TSV a row is one line, so there line breaks are spelt out."""
    if form == "jsonl":
        return "null" if isinstance(cell, float) and not math.isfinite(cell) else json.dumps(cell)
    if isinstance(cell, int | float):
        return f"{cell:.10g}" if isinstance(cell, float) else str(cell)
    if form == "csv" and isinstance(cell, str) and "\n" in cell:
        text = guarded("\n".join(map(printable, re.split(r"\r?\n", cell))))
    else:
        text = guarded(_text(cell))
    # Spreadsheets take the quotes off a TSV cell too, and would run what is inside.
    needs_quotes = _NEEDS_QUOTES.search(text) if form == "csv" else text.lstrip().startswith('"')
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text


def _text(cell: str | Iterable[object] | None) -> str:
    return printable(cell if isinstance(cell, str) else " ".join(map(str, cell or ())))


def _as_list(cells: Any) -> Any:
    return cells.tolist() if hasattr(cells, "tolist") else cells
