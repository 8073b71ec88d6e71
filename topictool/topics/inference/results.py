"""The files that `infer` writes: its rows for a program, or a workbook for a person."""

import logging
import pickle
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from topictool.core.errors import InputError, Names, counted, listed
from topictool.core.outputs import Kind, Output, format_suffix, head_of
from topictool.core.progress import progress
from topictool.core.table import Table
from topictool.core.table_files import (
    EXCEL_CHARACTERS,
    EXCEL_COLUMNS,
    EXCEL_ROWS,
    MAKER,
    Sheet,
    as_value,
    parquet_library,
    write_workbook,
)
from topictool.core.table_text import Row
from topictool.corpus.documents import Documents
from topictool.corpus.spool import Spool
from topictool.sources.kinds import kind_of
from topictool.topics.inference.mixtures import Placed, why_unplaced
from topictool.topics.lda import Lda

log = logging.getLogger(__name__)

SUFFIXES = (".xlsx", ".csv", ".tsv", ".jsonl", ".parquet")
UNCLEAR = "unclear"

_COLUMNS = ["id", "text", "topic", "share", "runner-up", "runner-up share"]
_LEAST_CLEAR_SHARE, _LEAST_LEAD = 0.25, 1.25  # the lead is a ratio to the runner-up's share
_LEAST_RUNNER_UP = 0.05
_CUT = " … [cut here: Excel holds no more in a cell]"


def results_output(path: Path, inputs: Sequence[Path]) -> Output:
    if (suffix := format_suffix(path)) not in SUFFIXES:
        raise InputError(f"The ending of {path} names no format; use one of {listed(SUFFIXES)}.")
    if suffix == ".parquet":
        parquet_library()
    is_text = suffix not in (".xlsx", ".parquet")
    kind = Kind("results of infer", (suffix,), _is_results, is_text, holds_documents=True)
    return Output(path, kind, inputs)


def check_fits_a_sheet(documents: Documents) -> None:
    keep = documents.reading.keep
    if len(_COLUMNS) + len(keep) > EXCEL_COLUMNS or documents.exceed(EXCEL_ROWS - 1):
        raise InputError(
            f"An Excel sheet holds {EXCEL_ROWS - 1:,} documents and {EXCEL_COLUMNS:,} columns, and"
            f" {documents.name} has more; end `output` in .csv or .parquet, or give fewer."
        )


def write_results(
    model: Lda, batches: Iterable[Placed], keep: Sequence[str], output: Output
) -> None:
    """A sheet of documents, and one of topics."""
    counts, cut, spool = Counter[int | str](), Names(), Spool()
    as_text: set[str] = set()  # the kept columns in which some figure would lose by conversion
    reasons = {
        reason: _unlike(reason, model.labels, "(no topic)")
        for reason in (UNCLEAR, why_unplaced(0), why_unplaced(1))
    }

    def fitted(cell: str, document: str) -> str:
        if 2 * len(cell) <= EXCEL_CHARACTERS:
            return cell
        units = cell.encode("utf-16-le", "surrogatepass")  # as Excel counts
        if len(units) <= 2 * EXCEL_CHARACTERS:
            return cell
        cut.add(document)
        return units[: 2 * (EXCEL_CHARACTERS - len(_CUT))].decode("utf-16-le", "ignore") + _CUT

    def rows_of(batch: Placed) -> Iterator[tuple[Row, list[str]]]:
        """Each document's own cells, and its kept ones."""
        verdicts = _verdicts(model, batch)
        for document, (topic, *shares) in zip(batch.shard.readable(), verdicts, strict=True):
            counts[topic] += 1
            cells = (document.id, document.text.strip(), *(document.columns[name] for name in keep))
            name, text, *kept = (fitted(cell, document.id) for cell in cells)
            label = reasons[topic] if isinstance(topic, str) else model.labels[topic]
            yield (name, text, label, *shares), kept

    def typed(column: str, cell: str) -> object:
        return (cell if column in as_text else as_value(cell)) if cell else None

    def document_rows() -> Iterator[Row]:
        with progress("Writing", "documents", counts.total()) as advance:
            for rows in spool.items(pickle.loads):
                for own, kept in rows:
                    yield (*own, *map(typed, keep, kept, strict=True))
                advance(len(rows))

    def topic_rows() -> Iterator[Row]:
        words = model.word_lists(10)["words"]
        for topic, label in enumerate(model.labels):
            share = float(model.shares[topic])
            yield (topic, label, counts[topic], share, ", ".join(words[topic]))
        for reason, label in reasons.items():
            if counts[reason] or reason == UNCLEAR:
                yield (None, label, counts[reason], None, None)

    for batch in batches:  # all first, since a column's last cell can settle its type
        spool.append(pickle.dumps(list(rows_of(batch))))
        as_text.update(name for name in keep if any(map(_is_code, set(batch.shard.columns[name]))))
    header = [*_COLUMNS]
    for name in keep:
        header.append(_unlike(name, header, "(kept)"))
    widths = {"id": 20, "text": 80, "topic": 30, "runner-up": 30, "runner-up share": 17}
    documents = Table(header, document_rows())
    topics = Table(["topic", "label", "documents", "share of corpus", "words"], topic_rows())
    sheets = [
        Sheet("Documents", documents, widths, ["share", "runner-up share"]),
        Sheet(
            "Topics", topics, {"label": 30, "share of corpus": 17, "words": 90}, ["share of corpus"]
        ),
    ]
    write_workbook(sheets, output)
    if unclear := counts[UNCLEAR]:
        log.info(f"No topic stands out in {unclear:,} of {counted(counts.total(), 'document')}.")
    if cut.count:
        amount = counted(cut.count, "text")
        log.info("Cut %s to fit a cell, after finding the topics: %s.", amount, cut.worded())


def _unlike(name: str, taken: Sequence[str], remark: str) -> str:
    """Excel's filters ignore letter case."""
    is_taken = name.casefold() in map(str.casefold, taken)
    return _unlike(f"{name} {remark}", taken, remark) if is_taken else name


def _is_code(cell: str) -> bool:
    """Such as 007. A word among numbers, such as NA, is not."""
    return any(map(str.isdigit, cell)) and isinstance(as_value(cell), str)


def _verdicts(
    model: Lda, batch: Placed
) -> Iterator[tuple[int | str, *tuple[str | float | None, ...]]]:
    """The best topic's number, or why there is none, and the cells from `share` on.

    A document that is unclear has its largest topic as the runner-up.
    """
    mixtures = np.pad(batch.mixtures, ((0, 0), (0, 1)))  # so that a lone topic has a second
    best = np.argsort(-mixtures, axis=1, kind="stable")[:, :2]
    shares = np.take_along_axis(mixtures, best, axis=1) * (batch.tokens > 0)[:, None]
    rows = zip(best.tolist(), shares.tolist(), batch.bags.lengths.tolist(), strict=True)
    for (first, second), (share, next_share), known in rows:
        if share >= max(_LEAST_CLEAR_SHARE, _LEAST_LEAD * next_share):
            verdict = (first, share)
        else:
            reason = UNCLEAR if share else why_unplaced(known)
            verdict, second, next_share = (reason, None), first, share
        has_second = next_share >= _LEAST_RUNNER_UP
        yield *verdict, *((model.labels[second], next_share) if has_second else (None, None))


def _is_results(path: Path) -> bool:
    """A workbook that a spreadsheet has saved since may hold someone's notes, so it is not."""
    with suppress(OSError, KeyError, ValueError, zipfile.BadZipFile):
        if path.suffix.lower() == ".xlsx":
            with zipfile.ZipFile(path) as book, book.open("docProps/core.xml") as properties:
                return f"<cp:lastModifiedBy>{MAKER}<".encode() in properties.read(4096)
        if path.suffix.lower() == ".parquet":
            metadata = parquet_library().parquet.read_schema(path).metadata or {}
            return metadata.get(b"maker") == MAKER.encode()
        return kind_of("", head_of(path)) == "rows"
    return False
