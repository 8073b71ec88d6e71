"""Documents as Python programs hold them: paths, texts, lists of terms, counts or a data frame."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from topictool.core.errors import InputError
from topictool.core.records import frame_records, is_frame, opened_frame
from topictool.sources import read_frame
from topictool.sources.document import Document, Reading

_FIRST_LOOK = 100  # documents, by which their kind is told
_MOST_TERM_WORDS, _MOST_TERM_CHARACTERS = 6, 100
_FRAME_OPTIONS = ("text_columns", "id_column", "keep", "split", "input_format")


class Texts(NamedTuple):
    documents: Iterator[Document]
    are_terms: bool  # each text is ready-made terms, with spaces between them


class CountMatrix(NamedTuple):
    counts: Any  # sparse or dense, with a row per document
    words: Iterable[str] | Path | None
    documents: Sequence[Document] | None = None  # for their ids and columns


def sort_out(given: Any, reading: Reading) -> list[Path] | Texts | CountMatrix:
    """Tell which kind of documents these are. An iterator is not read beyond its first few."""
    if is_frame(given):
        return _of_frame(given, reading)
    if getattr(given, "ndim", None) == 2:
        _allow_only(reading, "vocabulary")
        return CountMatrix(given, reading.vocabulary)
    if isinstance(given, str | os.PathLike) or not isinstance(given, Iterable):
        given = [given]
    named = iter(given.items() if isinstance(given, Mapping) else enumerate(given))
    first = list(islice(named, _FIRST_LOOK))
    pairs, items = chain(first, named), [item for _, item in first]
    if items and isinstance(items[0], os.PathLike):
        return [_path(name, item) for name, item in pairs]
    are_terms = bool(items) and not isinstance(items[0], str)
    _check_meaning(items, are_terms)
    _allow_only(reading, "split", "input_format")
    documents = (Document(str(name), _text(name, item, are_terms)) for name, item in pairs)
    if reading.split:
        from topictool.sources.passages import passages

        return Texts(passages(documents, reading.split), are_terms)
    return Texts(documents, are_terms or reading.input_format == "terms")


def as_term(word: object) -> str:
    return "_".join(str(word).split())


def _of_frame(frame: Any, reading: Reading) -> Texts | CountMatrix:
    """A frame holds counts if all its columns but the id and the kept ones are numbers."""
    import narwhals

    table = opened_frame(frame)
    others = [name for name in (reading.id_column, *reading.keep) if name in table.columns]
    numbers = table.drop(others)
    is_sparse = hasattr(numbers.to_native(), "sparse")
    is_numeric = all(kind.is_numeric() or kind.is_boolean() for kind in numbers.schema.dtypes())
    if reading.text_columns or not (numbers.columns and (is_sparse or is_numeric)):
        _allow_only(reading, *_FRAME_OPTIONS)
        return Texts(read_frame(frame, reading), reading.input_format == "terms")
    _allow_only(reading, "vocabulary", "id_column", "keep")
    for name in filter(None, (reading.id_column, *reading.keep)):
        if name not in others:
            raise InputError(f"The data frame has no column {name}.")
    index = narwhals.maybe_get_index(table)
    documents = [
        Document(str(name), "") for name in (range(len(table)) if index is None else index)
    ]
    if others:
        records = frame_records(table.select(others).to_native()).records
        documents = [
            Document(
                cells.get(reading.id_column or "", document.id),
                "",
                {name: cells[name] for name in reading.keep},
            )
            for document, (_, cells) in zip(documents, records, strict=True)
        ]
    names = numbers.columns if all(isinstance(name, str) for name in numbers.columns) else None
    counts = numbers.to_native().sparse.to_coo() if is_sparse else numbers.to_numpy().astype(float)
    return CountMatrix(counts, reading.vocabulary or names, documents)


def _allow_only(reading: Reading, *allowed: str) -> None:
    for option in fields(reading):
        is_given = getattr(reading, option.name) != option.default
        if is_given and option.name not in (*allowed, "outputs", "wanted"):
            if option.name == "keep":
                cure = "give a data frame or a file"
                raise InputError(f"These documents have no column {reading.keep[0]}; {cure}.")
            takers = "counts" if option.name == "vocabulary" else "files"
            raise InputError(
                f"`{option.name}` is for {takers}; give those, with each file as a pathlib.Path,"
                " or leave it out."
            )


def _check_meaning(items: list[Any], are_terms: bool) -> None:
    """Refuse what would be read without a fault, but not as it was meant."""
    if items and all(isinstance(item, tuple) and len(item) == 2 for item in items):
        raise InputError("The documents look like (id, text) pairs; give dict(pairs), or lists.")
    if items and all(map(_names_a_file, items)):
        raise InputError("A string is taken as text, but these name files; give pathlib.Path.")
    lists = [item for item in items if are_terms and isinstance(item, Sequence)]
    lone_phrases = sum(len(terms) == 1 and _n_words(terms[0]) > 1 for terms in lists)
    long_terms = sum(any(map(_is_too_long_for_a_term, terms)) for terms in lists)
    if 2 * long_terms > len(items) or 2 * lone_phrases > max(len(items), 2):
        raise InputError(
            "The lists hold whole texts, but a list is taken as a document's terms;"
            " give the texts themselves, or their data frame."
        )


def _names_a_file(item: object) -> bool:
    """A single word is text even if a folder has that name. Unlike Path, os.path never raises."""
    is_there = os.path.exists if "/" in str(item) else os.path.isfile
    return isinstance(item, str) and is_there(item)


def _is_too_long_for_a_term(term: object) -> bool:
    return _n_words(term) > _MOST_TERM_WORDS or len(str(term)) > _MOST_TERM_CHARACTERS


def _n_words(term: object) -> int:
    return len(term.split()) if isinstance(term, str) else 0


def _path(name: object, item: object) -> Path:
    if not isinstance(item, os.PathLike):
        raise _unreadable(name, item)
    return Path(item)


def _text(name: object, item: Any, are_terms: bool) -> str:
    if isinstance(item, str) and not are_terms:
        return item
    terms = list(item) if isinstance(item, Iterable) and not isinstance(item, Mapping) else [None]
    if not all(isinstance(term, str) for term in terms):
        raise _unreadable(name, item)
    if isinstance(item, str) or not are_terms:
        raise InputError("Some documents are texts and some are lists of terms; give one kind.")
    return " ".join(map(as_term, terms))


def _unreadable(name: object, item: object) -> InputError:
    return InputError(
        f"Document {name} ({type(item).__name__}) cannot be read; give all texts, all lists"
        ' of terms, or all paths, with "" or [] for a missing document.'
    )
