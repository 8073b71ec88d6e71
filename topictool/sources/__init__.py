"""From whatever the user points at to a stream of documents."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from topictool.sources.document import Document, Reading
from topictool.sources.reader import Reader


def read_documents(inputs: Sequence[Path], reading: Reading) -> Iterator[Document]:
    """Yield the documents of each input in order, each as soon as it has been read.

    What was skipped, empty or repeated is logged when the last has been given.
    """
    documents = Reader(reading).documents([str(source) for source in inputs])
    if reading.split is None:
        return documents
    from topictool.sources.passages import passages

    return passages(documents, reading.split)
