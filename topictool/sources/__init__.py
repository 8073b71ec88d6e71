"""From whatever the user points at to a stream of documents."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from topictool.sources.document import Document, Reading
from topictool.sources.reader import Reader


def read_documents(inputs: Sequence[Path], reading: Reading) -> Iterator[Document]:
    """Yield the documents of each input in order, each as soon as it has been read.

    What was skipped, empty or repeated is logged when the last has been given.
    """
    return _split(Reader(reading).documents([str(source) for source in inputs]), reading)


def read_frame(frame: Any, reading: Reading) -> Iterator[Document]:
    """Yield a document for each row of a pandas or Polars data frame, as for a CSV file.

    With no id column, the ids are the pandas index, or else positions from 0.
    """
    return _split(Reader(reading).frame_documents(frame), reading)


def _split(documents: Iterator[Document], reading: Reading) -> Iterator[Document]:
    if reading.split is None:
        return documents
    from topictool.sources.passages import passages

    return passages(documents, reading.split)
