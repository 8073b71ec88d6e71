"""A document, and the options that say how inputs become documents."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Literal, NamedTuple, TypedDict

from topictool.core.errors import UsageError, one_of, several, whole

INPUT_FORMATS = ["text", "html", "csv", "tsv", "jsonl", "json", "mallet", "trec", "terms"]
INPUT_FORMATS += ["eml", "mbox", "ris", "pubmed", "wos", "vtt", "srt", "ldac", "uci", "mm"]
LONGEST_PASSAGE = 10_000_000  # words

type AnyPath = str | PathLike[str]


class Document(NamedTuple):
    id: str
    text: str
    columns: Mapping[str, str] = {}  # the values of Reading.keep
    source: str | None = None  # for a passage, the id of the document that it was cut from
    whole: str = ""  # for a passage, that document's text
    start: int = 0  # and its place there


def by_source(documents: Iterable[Document]) -> Iterator[list[Document]]:
    """Each whole document alone, and the passages of one together, as soon as the last has come."""
    group = []
    for document in documents:
        group.append(document)
        if document.start + len(document.text) >= len(document.whole):
            yield group
            group = []


@dataclass(frozen=True)
class Reading:
    """How to read documents. Each field is also an argument of every call that takes them."""

    input_format: str | None = None  # told by each input's name and content when not given
    lines: bool = False
    keep: tuple[str, ...] = ()
    vocabulary: Path | tuple[str, ...] | None = None  # the words of a file or matrix of counts
    transpose: bool = False  # a Matrix Market file has a row per word
    outputs: tuple[Path, ...] = ()  # what the call writes: never documents
    wanted: tuple[str, ...] = ()  # columns to keep if they are there
    text_columns: tuple[str, ...] = ()
    id_column: str | None = None
    metadata: Path | None = None  # a table with a row for each file or id
    path_pattern: str | None = None  # such as {group}/{year}-*.txt
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    encoding: str | None = None
    split: Literal["paragraphs"] | int | None = None  # a number is the words in a passage

    def __post_init__(self) -> None:
        given = vars(self)
        for name in ("keep", "text_columns", "include", "exclude"):
            given[name] = tuple(dict.fromkeys(several(given[name])))
        given["metadata"] = self.metadata and Path(self.metadata)
        given["vocabulary"] = _words_or_path(self.vocabulary)
        one_of("input_format", self.input_format, INPUT_FORMATS)
        if self.split not in (None, "paragraphs"):
            given["split"] = whole("split", self.split, 1, LONGEST_PASSAGE)
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError) as error:
            raise UsageError(
                "Give `encoding` a name such as cp1251, shift_jis or utf-16-le."
            ) from error


class ReadingOptions(TypedDict, total=False):
    """The fields of Reading as keyword arguments. They override those of a whole `reading`."""

    reading: Reading | None
    input_format: str | None
    lines: bool
    keep: str | Iterable[str]
    vocabulary: AnyPath | Iterable[str] | None
    transpose: bool
    text_columns: str | Iterable[str]
    id_column: str | None
    metadata: AnyPath | None
    path_pattern: str | None
    include: str | Iterable[str]
    exclude: str | Iterable[str]
    encoding: str | None
    split: Literal["paragraphs"] | int | None


def _words_or_path(given: AnyPath | Iterable[str] | None) -> Path | tuple[str, ...] | None:
    if isinstance(given, Mapping):  # scikit-learn's vocabulary_ is not in column order
        words = {column: word for word, column in given.items()}
        return tuple(words.get(column, "") for column in range(len(words)))
    if isinstance(given, str | PathLike):
        return Path(given)
    return None if given is None else tuple(given)
