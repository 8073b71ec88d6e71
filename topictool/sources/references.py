"""Bibliographic records: RIS, PubMed and Web of Science, tagged or as a table.

They all get the same few columns, whatever their source calls them.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from topictool.core.delimited import name_key
from topictool.core.errors import InputError
from topictool.core.records import Record, Records
from topictool.core.text import TEXT_LIMIT, too_large
from topictool.sources.kinds import File
from topictool.sources.selection import SkipReport

TEXTS = ("title", "abstract")

type Names = Mapping[str, str]  # for each of our columns, the source's names for it, the best first


class _Format(NamedTuple):
    start: re.Pattern[str]  # of a record's first line
    end: str | None  # the tag of its last
    field: re.Pattern[str]  # a line's tag and value
    tags: Names


_WOS = {"id": "UT PM DI", "title": "TI", "abstract": "AB", "year": "PY", "journal": "SO"}
_WOS |= {"authors": "AU", "doi": "DI", "keywords": "DE", "type": "DT", "language": "LA"}
_RIS = {"id": "ID AN DO", "title": "TI T1 CT BT", "abstract": "AB N2", "year": "PY Y1 DA"}
_RIS |= {"journal": "JF T2 JO JA J2", "authors": "AU A1", "doi": "DO", "keywords": "KW"}
_RIS |= {"type": "TY", "language": "LA"}
_PUBMED = {"id": "PMID", "title": "TI BTI", "abstract": "AB OAB", "year": "DP", "journal": "JT TA"}
_PUBMED |= {"authors": "AU", "doi": "AID LID", "keywords": "OT MH", "type": "PT", "language": "LA"}
_FORMATS = {
    "ris": _Format(
        re.compile(r"TY\s\s?[-–]"), "ER", re.compile(r"([A-Z][A-Z0-9])\s\s?[-–](?:\s|$)(.*)"), _RIS
    ),
    "wos": _Format(re.compile(r"PT [A-Z]"), "ER", re.compile(r"([A-Z][A-Z0-9])(?:\s|$)(.*)"), _WOS),
    "pubmed": _Format(
        re.compile(r"PMID- "), None, re.compile(r"([A-Z]{2,4})\s{0,2}[-–](?:\s|$)(.*)"), _PUBMED
    ),
}
# In the tables of Scopus, Zotero, Embase, Rayyan, PubMed and others, as name_key spells them.
_HEADINGS = {
    "id": "id eid ut(uniquewosid) key pmid pui recordid doi",
    "title": "title articletitle documenttitle itemtitle primarytitle",
    "abstract": "abstract abstractnote",
    "year": "year publicationyear pubyear date",
    "journal": "journal sourcetitle publicationtitle journal/book",
    "authors": "authors author authornames",
    "doi": "doi",
    "keywords": "keywords authorkeywords manualtags",
}
_LISTS = ("authors", "keywords", "type")
_YEAR, _DOI = re.compile(r"\b\d{4}"), re.compile(r"10\.\d+/\S+")
_NOTICE = re.compile(r"\[No abstract available\]|\s(?:Copyright )?©|\s\(Psyc\w+ Database Record")
_LONGEST_NOTICE = 250


def tagged_records(file: File, lines: Iterable[str], kind: str, report: SkipReport) -> Records:
    from rispy import RisParser

    form = _FORMATS[kind]
    tags = sorted({tag for names in form.tags.values() for tag in names.split()})

    class Parser(RisParser):  # type: ignore[misc]
        START_TAG, END_TAG = "start", "end"  # records come one at a time, between these lines

        def parse_line(self, line: str) -> Any:
            if line in ("start", "end"):
                return line, ""
            found = form.field.fullmatch(line.rstrip())
            return (found[1], found[2].strip()) if found else (None, line.strip())

    mapping = {tag: tag for tag in ("start", *tags)}
    parser = Parser(
        mapping=mapping, list_tags=tags, delimiter_tags_mapping={}, skip_unknown_tags=True
    )

    def records() -> Iterator[Record]:
        for line, own in _blocks(file, lines, form, report):
            (fields,) = parser.parse_lines(iter(["start", *own, "end"]))
            yield Record(line, _cells(form.tags, fields))

    return Records(list(form.tags), records())


def as_references(table: Records) -> Records | None:
    """The table with our columns, if it has titles with abstracts, or with authors and DOIs."""
    columns = {name_key(column): column for column in reversed(table.columns)}
    is_wos = {"pt", "ti", "so"} <= columns.keys()
    names = {
        ours: [columns[key] for key in theirs.lower().split() if key in columns]
        for ours, theirs in (_WOS if is_wos else _HEADINGS).items()
    }
    is_cited = names["abstract"] or (names["authors"] and names["doi"])
    if not (names["title"] and is_cited) or "text" in columns:
        return None
    names = {ours: theirs for ours, theirs in names.items() if theirs or ours in TEXTS}

    def added(record: Record) -> Record:
        own = {
            ours: next(filter(None, map(record.cells.get, theirs)), "")
            for ours, theirs in names.items()
        }
        return Record(record.line, {**record.cells, **_tidied(own)})

    return Records(list(dict.fromkeys([*names, *table.columns])), map(added, table.records))


def _blocks(
    file: File, lines: Iterable[str], form: _Format, report: SkipReport
) -> Iterator[tuple[int, list[str]]]:
    """Each record's lines. One that lacks its first or its last line is noted, and still given."""
    text_tags = {tag for name in TEXTS for tag in form.tags[name].split()}
    block: list[str] = []
    start = size = count = 0

    def finished(is_whole: bool) -> Iterator[tuple[int, list[str]]]:
        nonlocal block, size, count
        if block:
            if not (is_whole and form.start.match(block[0])):
                report.damaged.add(f"{file.id}, line {start}")
            count += 1
            yield start, block
        block, size = [], 0

    for number, line in enumerate(lines, 1):
        tag = (form.field.fullmatch(line.rstrip()) or (None, None))[1]
        if form.start.match(line) or (
            tag == "TI" and not form.end and block and not block[-1].strip()
        ):
            yield from finished(form.end is None)
        if tag and tag == form.end:
            yield from finished(True)
        elif block or form.start.match(line) or tag in text_tags:
            start, size = start if block else number, size + len(line)
            block.append(line)
            if size > TEXT_LIMIT:
                raise too_large(f"{file.place}, line {start}: the record")
    yield from finished(form.end is None)
    if not count and file.named:
        raise InputError(f"{file.place} has no record; check the file, and `input_format`.")


def _cells(tags: Names, fields: Mapping[str, Sequence[str]]) -> dict[str, str]:
    cells = {}
    for name, own in tags.items():
        values = next(filter(any, (fields.get(tag, ()) for tag in own.split())), ())
        cells[name] = ("; " if name in _LISTS else " ").join(filter(None, values))
    return _tidied(cells)


def _tidied(cells: dict[str, str]) -> dict[str, str]:
    """A year without its month, and an abstract without its publisher's notice."""
    for name, pattern in (("year", _YEAR), ("doi", _DOI)):
        if name in cells:
            cells[name] = (pattern.search(cells[name]) or [""])[0]
    abstract = cells["abstract"]
    notice = _NOTICE.search(abstract, len(abstract) - _LONGEST_NOTICE)
    return cells | {"abstract": abstract[: notice.start()]} if notice else cells
