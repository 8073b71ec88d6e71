"""Sends each input, and each file found in one, to the module that reads its kind.

Those modules are imported when their kind is met, so that reading one note loads none of them.
"""

import io
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import Any

from topictool.core.errors import InputError
from topictool.core.streams import (
    COMPRESSION,
    STDIN,
    damaged,
    decompressed,
    display_name,
    open_input,
    read_faults,
    unreadable,
)
from topictool.core.text import decode, read_lines
from topictool.sources.added_columns import AddedColumns
from topictool.sources.document import Document, Reading
from topictool.sources.folders import files_below
from topictool.sources.kinds import ARCHIVES, OFFICE, TABLES, File, kind_of
from topictool.sources.selection import Selection
from topictool.sources.tally import Tally
from topictool.sources.whole import document_bytes

_OURS = "written by topictool"
_WHY_SKIPPED = {
    "model": _OURS,
    "report": _OURS,
    "rows": _OURS,
    "export": _OURS,
    "counts": "holding counts",
    "binary": "binary",
    "unsupported": "in a format that is not read",
}
_WHY_REFUSED = {
    "binary": "is binary, not text; if it is UTF-16 without a mark, add --encoding utf-16-le",
    "unsupported": "is in a format that is not read; save it as text, CSV, DOCX or XLSX",
}
_SHORT_FILE = 1 << 16  # bytes
_BINARY = getattr(os, "O_BINARY", 0)  # or Windows would change the line ends
_STARTS_WITH_JSON = re.compile(rb'[\s\[]*+\{\s*+"[^"\n]*+"\s*+:')
_STARTS_WITH_CELLS = re.compile(rb"[^\t\r\n]{0,400}+\t")


class Reader:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._tally = Tally()
        self._selection = Selection(reading, self._tally)
        self._added = AddedColumns(reading)
        self._never_read = _identities(reading)
        self._several = False

    def documents(self, sources: Sequence[str]) -> Iterator[Document]:
        self._several = len(sources) > 1
        for source in sources:  # so that a slip in the last name does not cost a long wait
            if source != STDIN:
                with read_faults(source):
                    Path(source).stat()
        for source in sources:
            yield from self._tally.count(self._input(source))
        if not self._tally.documents and self._tally.skipped:
            raise self._nothing_in("The input")
        self._tally.report()
        self._added.report()

    def frame_documents(self, frame: Any) -> Iterator[Document]:
        from topictool.sources.rows import TableSource

        file = File("the data frame", "the data frame", named=True)
        source = TableSource(file, self._reading, self._added.left_to_files, self._tally)
        yield from self._tally.count(self._with_added(source.frame_documents(frame), file))
        self._tally.report()
        self._added.report()

    def _input(self, source: str) -> Iterator[Document]:
        if source != STDIN and Path(source).is_dir():
            return self._folder(source)
        if source != STDIN and not self._may_read(source, Path(source).stat()):
            return iter(())
        name = display_name(source)
        return self._streamed(File(name, name, named=True), source)

    def _folder(self, folder: str) -> Iterator[Document]:
        """A folder of short plain texts is the usual large input, so these get no stream."""
        reading, before = self._reading, self._tally.documents
        as_they_are = not (reading.lines or reading.keep)
        for file in files_below(folder, f"{folder}/" if self._several else "", self._selection):
            status, data = _look_at(file.place)
            if not self._may_read(file.id, status):
                continue
            is_whole = len(data) == status.st_size and not COMPRESSION.match(data)
            if as_they_are and is_whole and self._kind(file, data) == "text":
                yield self._document(file, decode(data, reading.encoding, file.place))
            else:
                yield from self._streamed(file, file.place)
        if self._tally.documents == before:
            raise self._nothing_in(folder)

    def _streamed(self, file: File, source: str) -> Iterator[Document]:
        with open_input(source) as stream:
            if source != STDIN or stream.peek(1):
                yield from self._file(file, stream)

    def _may_read(self, name: str, status: os.stat_result) -> bool:
        reason = self._never_read.get((status.st_dev, status.st_ino))
        if reason:
            self._tally.skip(name, reason)
        return not reason

    def _nothing_in(self, name: str) -> InputError:
        advice = "name a folder or file that has text"
        return InputError(f"{name} has no documents; {advice}. {self._tally.skips()}".rstrip())

    def _file(self, file: File, stream: io.BufferedReader) -> Iterable[Document]:
        kind = self._kind(file, stream.peek(_SHORT_FILE))
        if kind in _WHY_SKIPPED:
            if file.named and kind in _WHY_REFUSED:
                raise InputError(f"{file.place} {_WHY_REFUSED[kind]}.")
            self._tally.skip(file.id, _WHY_SKIPPED[kind])
            return ()
        if kind in ARCHIVES:
            return self._archive(file, stream, kind)
        return self._with_added(self._content(file, stream, kind), file)

    def _with_added(self, documents: Iterable[Document], file: File) -> Iterable[Document]:
        return self._added.join(documents, file) if self._reading.keep else documents

    def _kind(self, file: File, head: bytes) -> str:
        """What the file looks like, unless the user has said otherwise."""
        reading = self._reading
        kind = kind_of(file.id, head, reading.encoding)
        if kind in ("html", "xml", "trec") and (reading.lines or file.is_stdin):
            kind = kind_of(file.id)  # a line or a piped note may well start with a tag
        elif kind in ("rows", "export", "counts") and file.named:
            kind = kind_of(file.id)  # these are passed over only in a folder
        if kind in _WHY_SKIPPED or kind in ARCHIVES or kind in OFFICE:
            return kind
        if reading.input_format:
            return reading.input_format
        if reading.text_columns or reading.id_column:
            return "csv" if file.named and kind == "text" else kind
        if file.named and kind == "text" and _STARTS_WITH_JSON.match(head):
            self._tally.say_once(file.id, "read as text; if it is JSON, add --input-format jsonl.")
        if reading.lines:
            return "text" if kind in ("csv", "tsv", "markdown", "xml") else kind
        if kind == "text" and _STARTS_WITH_CELLS.match(head) and not file.is_stdin:
            from topictool.sources.tabbed import tabbed_kind

            return tabbed_kind(file, head, reading.encoding, self._tally)
        return kind

    def _archive(self, file: File, stream: io.BufferedReader, kind: str) -> Iterator[Document]:
        from topictool.sources.archives import DAMAGE, Archive

        prefix = f"{file.id}/" if self._several or not file.named else ""
        archive, before = Archive(file, prefix, self._selection), self._tally.documents
        members = archive.zip_members if kind == "zip" else archive.tar_members
        try:
            for member, content in members(stream):
                yield from self._file(member, decompressed(content, member.place, member.within))
        except DAMAGE as error:
            raise damaged(file.place) from error
        if file.named and self._tally.documents == before:
            raise self._nothing_in(file.place)

    def _content(self, file: File, stream: io.BufferedReader, kind: str) -> Iterable[Document]:
        reading, wanted = self._reading, self._added.left_to_files
        if kind in TABLES:
            from topictool.sources.rows import TableSource

            return TableSource(file, reading, wanted, self._tally).documents(stream, kind)
        lines = read_lines(stream, reading.encoding, file.place)  # reads nothing until asked
        if kind == "mallet":
            from topictool.sources.mallet import mallet_documents

            return mallet_documents(file, lines, wanted)
        if wanted:
            cure = "if it is a table, add --input-format" if file.is_stdin else self._added.offer()
            raise InputError(f"{file.place} has no column {wanted[0]}; {cure}.")
        if kind == "trec":
            from topictool.sources.trec import trec_documents

            return trec_documents(file, lines)
        if kind == "terms" or (kind == "text" and reading.lines):
            return self._lines(file, lines)
        text = self._text(file, stream, kind)
        if reading.lines:
            return self._lines(file, io.StringIO(text, newline=""))
        return [self._document(file, text)]

    def _document(self, file: File, text: str) -> Document:
        if not text or text.isspace():
            self._tally.textless.add(file.id)
        return Document(file.id, text)

    def _lines(self, file: File, lines: Iterable[str]) -> Iterator[Document]:
        number, prefix = 0, f"{file.id}:"
        for number, line in enumerate(lines, 1):
            yield Document(f"{prefix}{number}", line.rstrip("\r\n"))
        if not number:
            self._tally.textless.add(file.id)

    def _text(self, file: File, stream: io.BufferedReader, kind: str) -> str:
        if kind in ("pdf", "docx"):
            from topictool.sources.office import office_text

            return office_text(file, stream, kind)
        data, is_markup = document_bytes(stream, file.place), kind in ("html", "xml")
        text = decode(data, self._reading.encoding, file.place, is_markup=is_markup)
        if kind == "text":
            return text
        from topictool.sources.markup import markdown_text, visible_text, xml_text

        return {"html": visible_text, "xml": xml_text, "markdown": markdown_text}[kind](text)


def _look_at(path: str) -> tuple[os.stat_result, bytes]:
    """A file's status and first bytes. A file object would double the system calls."""
    try:
        descriptor = os.open(path, os.O_RDONLY | _BINARY)
        try:
            return os.fstat(descriptor), os.read(descriptor, _SHORT_FILE)
        finally:
            os.close(descriptor)
    except OSError as error:
        raise unreadable(path, error) from error


def _identities(reading: Reading) -> dict[tuple[int, int], str]:
    """The device and inode of each file that is not a document under any name, and why."""
    reasons = {}
    paths = dict.fromkeys(reading.outputs, _OURS)
    if reading.metadata:
        paths[reading.metadata] = "given as --metadata"
    for path, reason in paths.items():
        with suppress(OSError):
            reasons[path.stat()] = reason
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            reasons[os.fstat(stream.fileno())] = _OURS
    return {(f.st_dev, f.st_ino): reason for f, reason in reasons.items() if S_ISREG(f.st_mode)}
