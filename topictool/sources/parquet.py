"""Parquet, through the library of the `parquet` extra."""

import io
from collections.abc import Iterator
from typing import Any

from topictool.core.errors import InputError
from topictool.core.records import Record, Records, cell_text
from topictool.core.table_files import parquet_library
from topictool.sources.archives import seekable
from topictool.sources.kinds import File

_ROWS_AT_ONCE, _BUFFER = 1024, 1 << 20


def parquet_records(file: File, stream: io.BufferedReader) -> Records:
    """The members of a structure are columns such as note.text. Vectors and bytes are left out."""
    arrow = parquet_library()
    try:
        table = arrow.parquet.ParquetFile(
            seekable(stream, file.place), buffer_size=_BUFFER, pre_buffer=False
        )
    except (arrow.ArrowException, OSError) as error:
        raise _damaged(file) from error

    def flattened(part: Any) -> Any:
        while any(map(arrow.types.is_struct, part.schema.types)):
            part = part.flatten()
        return part.select(
            [field.name for field in part.schema if _is_readable(arrow.types, field.type)]
        )

    names = flattened(table.schema_arrow.empty_table()).column_names

    def records() -> Iterator[Record]:
        number = 0
        try:
            for batch in table.iter_batches(_ROWS_AT_ONCE, columns=names, use_threads=False):
                part = flattened(arrow.Table.from_batches([batch]))
                columns = (map(cell_text, part[name].to_pylist()) for name in names)
                for cells in zip(*columns, strict=True):
                    yield Record(number := number + 1, dict(zip(names, cells, strict=True)))
        except (arrow.ArrowException, OSError, OverflowError, UnicodeError) as error:
            raise _damaged(file) from error

    return Records(names, records())


def _is_readable(types: Any, kind: Any) -> bool:
    if types.is_nested(kind):
        kind = getattr(kind, "value_type", kind)
        return bool(types.is_string(kind) or types.is_large_string(kind))
    return "binary" not in str(kind)


def _damaged(file: File) -> InputError:
    return InputError(f"{file.place} is cut off or damaged; get a whole copy.")
