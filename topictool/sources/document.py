"""A document, and the choices that say how inputs become documents."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Literal, NamedTuple


class Document(NamedTuple):
    id: str
    text: str
    columns: Mapping[str, str] = MappingProxyType({})  # the values of Reading.keep
    source: str | None = None  # for a passage, the id of the document that it was cut from


@dataclass(frozen=True)
class Reading:
    input_format: str | None = None  # told by each input's name and content when not given
    lines: bool = False
    keep: tuple[str, ...] = ()
    vocabulary: Path | None = None  # the words of a file of counts
    transpose: bool = False  # a Matrix Market file has a row per word
    outputs: tuple[Path, ...] = ()  # what the command writes: never documents
    text_columns: tuple[str, ...] = ()
    id_column: str | None = None
    metadata: Path | None = None  # a table with a row for each file or id
    path_pattern: str | None = None  # such as {group}/{year}-*.txt
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    encoding: str | None = None
    split: Literal["paragraphs"] | int | None = None  # a number is the words in a passage
