"""A document, and the choices that say how inputs become documents."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


class Document(NamedTuple):
    id: str
    text: str
    columns: Mapping[str, str]  # the values of Reading.keep


@dataclass(frozen=True)
class Reading:
    input_format: str | None = None  # told by each input's name and content when not given
    lines: bool = False
    keep: tuple[str, ...] = ()
    vocabulary: Path | None = None  # the words of a file of counts
    transpose: bool = False  # a Matrix Market file has a row per word
    outputs: tuple[Path, ...] = ()  # what the command writes: never documents
