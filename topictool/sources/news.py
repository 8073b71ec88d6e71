"""The articles of a download from Nexis, which is one Word, PDF or text file."""

import re
from collections.abc import Iterator

from topictool.core.records import Record, Records

TEXTS = ("title", "body")

_END = re.compile(r"(?m)^[ \t]*End of Document[ \t\r]*$")
_BODY = re.compile(r"(?m)^[ \t]*Body[ \t\r]*$")
_AFTER_BODY = re.compile(r"(?m)^[ \t]*(?:Load-Date:|Classification[ \t\r]*$)")
_DATE = re.compile(r"(?m)^[ \t]*(\w+ \d\d?, (\d{4})|\d\d?\.? \w+ (\d{4}))")
_COLUMNS = ["title", "publication", "date", "year", "section", "byline", "body"]


def article_records(text: str) -> Records | None:
    is_download = all(mark.search(text) for mark in (_END, _BODY, _AFTER_BODY))
    return Records(_COLUMNS, _articles(text)) if is_download else None


def _articles(text: str) -> Iterator[Record]:
    for number, article in enumerate(filter(str.strip, _END.split(text)), 1):
        *above, body = _BODY.split(article, maxsplit=1)
        heading = above[0] if above else ""
        # The title and the paper stand just above the date, and a list of contents may above them.
        *_, date = None, *_DATE.finditer(heading)
        above_date = heading[: date.start() if date else None]
        lines = [line.strip() for line in above_date.splitlines() if line.strip()]
        title, publication = [*(lines[-2:] if date else lines), "", ""][:2]
        cells = dict.fromkeys(_COLUMNS, "") | {"title": title, "publication": publication}
        cells |= {"date": date[1], "year": date[2] or date[3]} if date else {}
        cells |= {
            name.lower(): value.strip()
            for name, value in re.findall(r"(?m)^(Section|Byline):(.*)", heading)
        }
        yield Record(number, cells | {"body": _AFTER_BODY.split(body, maxsplit=1)[0].strip()})
