"""From whatever the user points at to a stream of documents."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from topictool.core.streams import open_input
from topictool.core.text import decode, read_lines
from topictool.corpus.documents import Document, Reading


def read_documents(inputs: Sequence[Path], reading: Reading) -> Iterator[Document]:
    """Yield the documents of each input in order, each as soon as it has been read."""
    for source in inputs:
        files = sorted(filter(Path.is_file, source.rglob("*"))) if source.is_dir() else [source]
        for path in files:
            name = str(path.relative_to(source) if source.is_dir() else path)
            with open_input(path) as stream:
                if reading.lines or reading.input_format == "terms":
                    for number, line in enumerate(read_lines(stream), 1):
                        yield Document(f"{name}:{number}", line, {})
                else:
                    yield Document(name, decode(stream.read()), {})
