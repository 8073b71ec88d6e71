"""From paths and data frames to a stream of documents.

The module that reads a format is imported when it is met, so that reading one note loads none.
"""

import io
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from stat import S_ISREG
from typing import TYPE_CHECKING, Any

from topictool.core.errors import InputError
from topictool.core.streams import (
    COMPRESSION,
    STDIN,
    damaged,
    decompressed,
    display_name,
    open_input,
    read_faults,
    read_just_past,
    unreadable,
)
from topictool.core.text import TEXT_LIMIT, decode, glimpse, read_lines, too_large
from topictool.sources.document import Document, Reading
from topictool.sources.doubts import LinesOfTerms, has_many_records
from topictool.sources.kinds import (
    ARCHIVES,
    MAIL,
    NOT_TEXT,
    REFERENCES,
    SUBTITLES,
    TABLES,
    File,
    is_message,
    kind_of,
)
from topictool.sources.selection import Selection, SkipReport, files_below

if TYPE_CHECKING:
    from topictool.sources.tables import TableReader

_OURS = "written by topictool"
_WHY_SKIPPED = {
    "model": _OURS,
    "report": _OURS,
    "rows": _OURS,
    "export": _OURS,
    "counts": "holding counts",
    "binary": "binary",
    "unsupported": "in a format that is not read",
    "unread records": "in a format that is not read",
}
_WHY_REFUSED = {
    "binary": "is binary, not text; if it is UTF-16 without a mark, add `encoding='utf-16-le'`",
    "unsupported": "is in a format that is not read; save it as text, CSV, DOCX or XLSX",
    "unread records": "holds records in a format that is not read; export them as RIS or CSV",
}
_ARTICLE_END = "End of Document"  # in a download from Nexis
_SHORT_FILE = 1 << 16  # bytes
_BINARY = getattr(os, "O_BINARY", 0)  # or Windows would change the line ends
_STARTS_WITH_JSON = re.compile(rb'[\s\[]*+\{\s*+"[^"\n]*+"\s*+:')
_STARTS_WITH_CELLS = re.compile(rb"[^\t\r\n]{0,400}+\t")


def read_documents(inputs: Sequence[Path], reading: Reading) -> Iterator[Document]:
    """Yield the documents of each input in order, each as soon as it has been read.

    What was skipped, empty or repeated is logged when the last has been given.
    """
    return _split(_Reader(reading).documents([str(source) for source in inputs]), reading)


def read_frame(frame: Any, reading: Reading) -> Iterator[Document]:
    """Yield a document for each row of a pandas or Polars data frame, as for a CSV file.

    With no id column, the ids are the pandas index, or else positions from 0.
    """
    return _split(_Reader(reading).frame_documents(frame), reading)


def _split(documents: Iterator[Document], reading: Reading) -> Iterator[Document]:
    if reading.split is None:
        return documents
    from topictool.sources.passages import passages

    return passages(documents, reading.split)


class _Reader:
    """Sends each input, and each file found in one, to the module that reads its kind."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._report = SkipReport()
        self._selection = Selection(reading, self._report)
        self._never_read = _never_read(reading)
        self._several = False
        self._added = None
        if reading.keep or (reading.wanted and (reading.metadata or reading.path_pattern)):
            from topictool.sources.added_columns import AddedColumns

            self._added = AddedColumns(reading, self._report)
        self._own_columns = self._added.left_to_files if self._added else []

    def documents(self, sources: Sequence[str]) -> Iterator[Document]:
        self._several = len(sources) > 1
        for source in sources:  # so that a slip in the last name does not cost a long wait
            if source != STDIN:
                with read_faults(source):
                    Path(source).stat()
        yield from self._reported(chain.from_iterable(map(self._input, sources)))

    def frame_documents(self, frame: Any) -> Iterator[Document]:
        file = File("the data frame", "the data frame", named=True)
        return self._reported(self._with_added(self._tables.frame_documents(file, frame), file))

    def _reported(self, documents: Iterable[Document]) -> Iterator[Document]:
        yield from self._report.count(documents)
        if not self._report.documents and self._report.skipped:
            raise self._nothing_in("The input")
        self._report.log()
        if self._added:
            self._added.log_unmatched()

    def _input(self, source: str) -> Iterator[Document]:
        if source != STDIN and Path(source).is_dir():
            return self._folder(source)
        if source != STDIN and not self._may_read(source, Path(source).stat()):
            return iter(())
        name = display_name(source)
        return self._streamed(File(name, name, named=True), source)

    def _folder(self, folder: str) -> Iterator[Document]:
        """Short plain texts are the usual large input, so each is read in one call, unbuffered."""
        reading, before = self._reading, self._report.documents
        lines_of_terms = LinesOfTerms()
        as_they_are = not (reading.lines or self._added)
        for file in files_below(folder, f"{folder}/" if self._several else "", self._selection):
            status, data = _look_at(file.place)
            if not self._may_read(file.id, status):
                continue
            is_whole = len(data) == status.st_size and not COMPRESSION.match(data)
            if as_they_are and is_whole and self._kind(file, data) == "text":
                text = decode(data, reading.encoding, file.place, self._report.guessed)
                lines_of_terms.look_at(file.id, text, is_whole)
                yield from self._whole(file, text)
            else:
                lines_of_terms.look_at(file.id, glimpse(data), is_whole)
                yield from self._streamed(file, file.place)
        if self._report.documents == before:
            raise self._nothing_in(folder)
        if remark := lines_of_terms.remark(self._report.documents - before):
            self._report.say_once(folder, remark)

    def _streamed(self, file: File, source: str) -> Iterator[Document]:
        with open_input(source) as stream:
            if source != STDIN or stream.peek(1):
                yield from self._file(file, stream)

    def _may_read(self, name: str, status: os.stat_result) -> bool:
        reason = self._never_read.get((status.st_dev, status.st_ino))
        if reason:
            self._report.skip(name, reason)
        return not reason

    def _nothing_in(self, name: str) -> InputError:
        advice = "name a folder or file that has text"
        return InputError(f"{name} has no documents; {advice}. {self._report.skips()}".rstrip())

    def _file(self, file: File, stream: io.BufferedReader) -> Iterable[Document]:
        kind = self._kind(file, stream.peek(_SHORT_FILE))
        if kind in _WHY_SKIPPED:
            if file.named and kind in _WHY_REFUSED:
                raise InputError(f"{file.place} {_WHY_REFUSED[kind]}.")
            self._report.skip(file.id, _WHY_SKIPPED[kind])
            return ()
        if kind in ARCHIVES:
            return self._archive(file, stream, kind)
        return self._with_added(self._content(file, stream, kind), file)

    def _with_added(self, documents: Iterable[Document], file: File) -> Iterable[Document]:
        return self._added.join(documents, file) if self._added else documents

    def _kind(self, file: File, head: bytes) -> str:
        """What the file looks like, unless the user has said otherwise."""
        reading = self._reading
        kind = kind_of(file.place, head, reading.encoding)
        if kind in ("html", "xml", "trec") and (reading.lines or file.is_stdin):
            kind = kind_of(file.id)  # a line or a piped note may well start with a tag
        elif kind in ("rows", "export", "counts") and file.named:
            kind = kind_of(file.id)  # these are passed over only in a folder
        if kind == "unread records" and (reading.input_format or reading.lines):
            kind = "text"
        if kind in _WHY_SKIPPED or kind in ARCHIVES or kind in NOT_TEXT:
            return kind
        if reading.input_format:
            return reading.input_format
        if kind == "text" and self._own_columns and not reading.lines and is_message(head):
            return "eml"  # such as a post, whose fields are asked for
        if reading.text_columns or reading.id_column:
            return "csv" if file.named and kind == "text" else kind
        if file.named and kind == "text" and _STARTS_WITH_JSON.match(head):
            advice = "if it is JSON, add `input_format='jsonl'`"
            self._report.say_once(file.id, f"read as text; {advice}.")
        if reading.lines:
            return "text" if kind in ("csv", "tsv", "markdown", "xml") else kind
        if kind == "text" and _STARTS_WITH_CELLS.match(head) and not file.is_stdin:
            from topictool.sources.column_guessing import is_tabbed_table

            if is_table := is_tabbed_table(head, reading.encoding):
                return "tsv"
            if is_table is None and file.named:
                advice = "if it is a table, add `text_columns`"
                self._report.say_once(file.id, f"read as one document; {advice}.")
        return kind

    def _archive(self, file: File, stream: io.BufferedReader, kind: str) -> Iterator[Document]:
        from topictool.sources.archives import DAMAGE, Archive

        prefix = f"{file.id}/" if self._several or not file.named else ""
        archive, before = Archive(file, prefix, self._selection), self._report.documents
        members = archive.zip_members if kind == "zip" else archive.tar_members
        try:
            for member, content in members(stream):
                yield from self._file(member, decompressed(content, member.place, member.within))
        except DAMAGE as error:
            raise damaged(file.place) from error
        if file.named and self._report.documents == before:
            raise self._nothing_in(file.place)

    def _content(self, file: File, stream: io.BufferedReader, kind: str) -> Iterable[Document]:
        reading, report = self._reading, self._report
        if kind in TABLES:
            return self._tables.file_documents(file, stream, kind)
        if kind in MAIL:
            from topictool.sources import mail

            reader = mail.MailReader(file, reading.encoding, report)
            messages = reader.one(stream) if kind == "eml" else reader.mbox(stream)
            return self._tables.record_documents(file, messages, mail.TEXTS, is_one=kind == "eml")
        # This reads nothing until it is asked to.
        lines = read_lines(stream, reading.encoding, file.place, on_guess=report.guessed)
        if kind in REFERENCES:
            from topictool.sources import references

            found = references.tagged_records(file, lines, kind, report)
            return self._tables.record_documents(file, found, references.TEXTS)
        if kind == "mallet":
            from topictool.sources.tables import mallet_documents

            return mallet_documents(file, lines, self._own_columns)
        if kind == "trec":
            from topictool.sources.markup import trec_documents

            self._check_needs_no_column(file)
            return trec_documents(file, lines)
        if kind == "terms" or (kind == "text" and reading.lines):
            self._check_needs_no_column(file)
            return self._lines(file, lines)
        return self._whole(file, self._text(file, stream, kind))

    @cached_property
    def _tables(self) -> TableReader:
        from topictool.sources.tables import TableReader

        return TableReader(self._reading, self._own_columns, self._report)

    def _whole(self, file: File, text: str) -> Iterable[Document]:
        """The documents of a file that has been read as one text."""
        if _ARTICLE_END in text and not (self._reading.input_format or self._reading.lines):
            from topictool.sources import news

            if articles := news.article_records(text):
                return self._tables.record_documents(file, articles, news.TEXTS)
        self._check_needs_no_column(file)
        if self._reading.lines:
            return self._lines(file, io.StringIO(text, newline=""))
        if not text or text.isspace():
            self._report.textless.add(file.id)
        return [Document(file.id, text)]

    def _check_needs_no_column(self, file: File) -> None:
        if self._added and self._own_columns:
            cure = "if it is a table, add `input_format`" if file.is_stdin else self._added.offer()
            raise InputError(f"{file.place} has no column {self._own_columns[0]}; {cure}.")

    def _lines(self, file: File, lines: Iterable[str]) -> Iterator[Document]:
        number, prefix = 0, f"{file.id}:"
        for number, line in enumerate(lines, 1):
            yield Document(f"{prefix}{number}", line.rstrip("\r\n"))
        if not number:
            self._report.textless.add(file.id)

    def _text(self, file: File, stream: io.BufferedReader, kind: str) -> str:
        if kind in ("pdf", "docx"):
            from topictool.sources.office import office_text

            return office_text(file, stream, kind)
        data = read_just_past(stream, TEXT_LIMIT)
        if len(data) > TEXT_LIMIT:
            raise too_large(file.place)
        reading, report = self._reading, self._report
        if kind in ("html", "xml") and not reading.encoding:
            from topictool.sources.markup import as_declared

            data = as_declared(data)
        text = decode(data, reading.encoding, file.place, report.guessed)
        is_doubted = kind in ("text", "xml") and not (reading.input_format or reading.lines)
        if is_doubted and _ARTICLE_END not in text and has_many_records(text, is_xml=kind == "xml"):
            report.of_records.add(file.id)
        if kind in SUBTITLES:
            from topictool.sources.subtitles import spoken_text

            return spoken_text(file, text, kind, report)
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


def _never_read(reading: Reading) -> dict[tuple[int, int], str]:
    """Why each of some files is never read, by device and inode, so that links to it count too."""
    reasons = {}
    paths = dict.fromkeys(reading.outputs, _OURS)
    if reading.metadata:
        paths[reading.metadata] = "given as `metadata`"
    for path, reason in paths.items():
        with suppress(OSError):
            reasons[path.stat()] = reason
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            reasons[os.fstat(stream.fileno())] = _OURS
    return {(f.st_dev, f.st_ino): reason for f, reason in reasons.items() if S_ISREG(f.st_mode)}
