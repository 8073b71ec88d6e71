"""Dates as people write them, and the periods that they fall in."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import NamedTuple

PERIODS = ("day", "month", "quarter", "year", "decade")  # from fine to coarse

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, None)
}
_TIME = re.compile(
    r"t?\d?\d:\d\d(:\d\d([.,]\d+)?)?\s*([ap]\.?m\b\.?)?"
    r"(\s*(z|utc|(?!oct|sept)[a-z]{2,3}t)\b)?(\s*[-+]\d\d(:?\d\d)?\b)?(\s*\(\w+\))?",
    re.IGNORECASE,
)
_FILLER = re.compile(
    r"\b((mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?|the|of|at)\b"
    r"|(?<=\d)(st|nd|rd|th)\b|(?<=^\d{4})\.0$|[年月日]"
)
_SLASHES = str.maketrans("-.", "//")  # so that one format serves for every separator
_UNIX_TIME = re.compile(r"([0-9]{9,10})(?:[0-9]{3}){0,3}(?:\.[0-9]+)?")  # seconds to nanoseconds
_COMPACT = re.compile(r"^(\d{4})(\d\d)(\d\d)$")
_PARTS = re.compile(r"q[1-4]|\d{3}0'?s|\d+|[^\W\d_]+")
_NUMERIC_DATE = re.compile(r"\d\d?([-/.])(\d\d?|[A-Za-z]{3})\1\d\d(\d\d)?\b|\d{4}-\d\d-\d\d\b")
# What each part can mean. Y is four digits, n one or two, b a month's name and q a quarter.
_MEANINGS = {
    **dict.fromkeys(["Ynn", "Ybn"], ("ymd", "ymd")),
    **dict.fromkeys(["Yn", "Yb", "Yq"], ("ym", "ym")),
    **dict.fromkeys(["nY", "bY", "qY"], ("my", "my")),
    **dict.fromkeys(["Y", "s"], ("y", "y")),
    "nbY": ("dmy", "dmy"),
    "bnY": ("mdy", "mdy"),
    "nnY": ("dmy", "mdy"),
}
_NO_FINER_THAN = {"s": "decade", "Y": "year", "Yq": "quarter", "qY": "quarter"}


class WrittenDate(NamedTuple):
    """A date read with the day before the month, and after it. An impossible reading is None."""

    day_first: date | None
    month_first: date | None
    precision: str


def read_date(text: str, date_format: str | None = None) -> WrittenDate | None:
    """None unless the text is a date with its century. A time of day is ignored."""
    timeless = _TIME.sub(" ", text).strip()
    if not date_format and (unix := _UNIX_TIME.fullmatch(text)):
        day = datetime.fromtimestamp(int(unix[1]), UTC).date()
        return WrittenDate(day, day, "day")
    if not date_format:
        return _read_day(timeless.casefold())
    given, form = (
        part.translate(_SLASHES) for part in (text if ":" in date_format else timeless, date_format)
    )
    try:
        day = datetime.strptime(given, form).date()
    except ValueError, re.error:
        return None
    return WrittenDate(day, day, "day")


def looks_like_date(text: str) -> bool:
    """False for plain numbers, which may be years, but also doses or codes."""
    is_number = text.replace(".", "", 1).isdecimal()
    return not is_number and bool(read_date(text) or _NUMERIC_DATE.match(text))


@lru_cache(maxsize=1 << 16)
def _read_day(text: str) -> WrittenDate | None:
    parts = _PARTS.findall(_COMPACT.sub(r"\1 \2 \3", _FILLER.sub(" ", text)))
    shape = "".join(kind for kind, _ in map(_part, parts))
    if shape not in _MEANINGS:
        return None
    numbers = [number for _, number in map(_part, parts)]
    day_first, month_first = (_date(dict(zip(m, numbers, strict=True))) for m in _MEANINGS[shape])
    precision = _NO_FINER_THAN.get(shape, "day" if len(shape) == 3 else "month")
    return WrittenDate(day_first, month_first, precision) if day_first or month_first else None


def _part(text: str) -> tuple[str, int]:
    if text.isdecimal() and len(text) in (1, 2, 4):
        return "Y" if len(text) == 4 else "n", int(text)
    if text in _MONTHS:
        return "b", _MONTHS[text]
    if text in ("q1", "q2", "q3", "q4"):
        return "q", 3 * int(text[1])
    return ("s", int(text[:4])) if text[0].isdecimal() and text.endswith("s") else ("?", 0)


def _date(fields: dict[str, int]) -> date | None:
    with suppress(ValueError):
        return date(fields["y"], fields.get("m", 1), fields.get("d", 1))
    return None


def period_number(day: date, period: str) -> int:
    """Consecutive periods have consecutive numbers."""
    if period == "day":
        return day.toordinal()
    months = {"month": 1, "quarter": 3, "year": 12, "decade": 120}[period]
    return (12 * day.year + day.month - 1) // months


def period_name(number: int, period: str) -> str:
    match period:
        case "day":
            return date.fromordinal(number).isoformat()
        case "month":
            return f"{number // 12}-{number % 12 + 1:02}"
        case "quarter":
            return f"{number // 4}-Q{number % 4 + 1}"
    return str(number) if period == "year" else f"{number}0s"
