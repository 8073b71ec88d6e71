"""Telling a table that Excel saved as a .txt file from text that has tabs in it."""

import csv
import io
from collections.abc import Iterable

from topictool.core.delimited import find_header
from topictool.core.text import decode
from topictool.sources import naming
from topictool.sources.kinds import File
from topictool.sources.tally import Tally

_WHOLE_FILE = 4096  # bytes; a head that is shorter is all there is
_MANY_ROWS = 10  # too many for a note's list of findings


def tabbed_kind(file: File, head: bytes, encoding: str | None, tally: Tally) -> str:
    """Whether a file that starts with `head` is "tsv" or "text"."""
    text = head.decode(encoding, "ignore") if encoding else decode(head)
    is_cut_off = len(head) >= _WHOLE_FILE
    rows = _rows(io.StringIO(text, newline=""), is_cut_off)
    if len(set(map(len, rows))) > 1 or not any(row[0] for row in rows[1:]):
        return "text"  # its tabs are stray, or only indent
    _, below_titles = find_header(io.StringIO(text, newline=""), 1, set(), keep_empty=False)
    names, *rows = _rows(below_titles, is_cut_off) or rows
    if not any(names[1:]):
        return "text"
    sample = [dict(zip(names, row, strict=False)) for row in rows[: naming.SAMPLE_ROWS]]
    n_texts = len(naming.likely_texts(names, sample))
    if naming.is_header(names, sample) and (n_texts == 1 or (n_texts and len(rows) >= _MANY_ROWS)):
        return "tsv"
    if file.named:
        tally.say_once(file.id, "read as one document; if it is a table, add --text-column.")
    return "text"


def _rows(lines: Iterable[str], is_cut_off: bool) -> list[list[str]]:
    rows = list(filter(None, csv.reader(lines, delimiter="\t")))
    return rows[:-1] if is_cut_off else rows
