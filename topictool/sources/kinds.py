"""What a file is, by its name and its first bytes."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from topictool.core.streams import STDIN, Expansion, display_name
from topictool.core.text import WIDE_MARKS

TABLES = frozenset({"csv", "tsv", "json", "jsonl", "xlsx"})
ARCHIVES = frozenset({"zip", "tar"})
OFFICE = frozenset({"pdf", "docx", "xlsx"})

_SUFFIXES = {
    "csv": "csv",
    "tsv": "tsv tab",
    "json": "json",
    "jsonl": "jsonl ndjson",
    "html": "html htm xhtml",
    "xml": "xml tei",
    "markdown": "md markdown",
    "pdf": "pdf",
    "docx": "docx",
    "xlsx": "xlsx xlsm",
    "unsupported": "doc rtf odt ods odp xls ppt pptx epub pages numbers parquet",
    "binary": "png jpg jpeg gif webp svg ico mp3 mp4 wav exe jar whl npy npz pkl pyc",
}
_KIND_OF_SUFFIX = {
    suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()
}
_SUFFIX = re.compile(r"\.(\w+)(?:\.(?:gz|xz|bz2))?$", re.IGNORECASE)

# The results of these calls start with these columns. The calls build their headers from them,
# and saved results are known by them, so that they are not read as documents.
LEADING_COLUMNS = {
    "infer": ("id", "tokens", "unknown"),
    "tokenize": ("id", "start", "end", "text", "term"),
    "similar": ("rank", "id", "distance"),
    "topics": ("topic", "label", "share"),
    "themes": ("topic", "theme", "label"),
    "effects": ("topic", "label", "term", "estimate"),
    "wording": ("group", "word", "score"),
    "evaluate": ("topic", "label", "perplexity"),
    "agreement": ("group", "documents", "topic", "label"),
}
_TOPIC_WORDS_COLUMNS = (("word", "topic_0"), ("word", "topics"))


def _table_starts(headers: Iterable[Sequence[str]]) -> bytes:
    """A pattern for the start of a TSV, CSV or JSON Lines file with one of these headers."""
    json_value = r'":\ (?:"[^\n"]*+"|[^\n,]*+),\ "'
    return "|".join(
        r"[\t,]".join(names) + r'[\t,\r\n]|\{"' + json_value.join(names) + '":' for names in headers
    ).encode()


# Each group is named after the kind of file that it matches.
# Models and stored corpora are safetensors.
_SIGNATURES = re.compile(
    rb"""(?P<zip>PK(?:\x03\x04|\x05\x06)) | (?P<tar>.{257}ustar(?:\x00|\x20\x20\x00))
    | (?P<pdf>%PDF-\d) | (?P<model>.{5}\x00\x00\x00\{") | (?P<unsupported>\{\\rtf1)
    | (?:\xef\xbb\xbf)?\s*+
      (?: (?P<trec><DOC>(?=\s*+<[A-Z]|.*</DOC>))
      | (?P<html>(?:<\?xml[^>]*>\s*)?(?i:<!doctype\ html|<html[\s>])) | (?P<xml><\?xml\ ) )
    | (?P<counts>%%MatrixMarket\ | (?:0\n)*+\d++\ \d++:[\d\ :\n]*+\Z
      | (?:\d++\n){3}\d++\ \d++\ [\d\ \n]*+\Z)
    | (?P<rows>"""
    + _table_starts(LEADING_COLUMNS.values())
    + rb") | (?P<export>"
    + _table_starts(_TOPIC_WORDS_COLUMNS)
    + rb"""| \{"doc_topic_dists":
      | 0\t\d[\d.]*+\t(?:\S++\ )++\r?\n(?:1\t\d[\d.]*+\t|\Z)  # export topic-keys
      | 0\t\S++(?:\t\d[\d.eE-]*+)++\r?(?:\n1\t\S++\t\d|\n?\Z)  # export doc-topics
      )""",
    re.VERBOSE | re.DOTALL,
)
_REPORT = b'<meta name="generator" content="topictool'
_CONTROLS = bytes([*range(9), *range(14, 27), *range(28, 32)])
_HEAD = 4096


class File(NamedTuple):
    id: str
    place: str  # its whole path, for messages and `path_pattern`
    named: bool = False  # given as INPUT, not met in a folder or archive
    depth: int = 0  # archives around it
    within: Expansion | None = None

    @property
    def is_stdin(self) -> bool:
        return self.place == display_name(STDIN)


def kind_of(name: str, head: bytes = b"", encoding: str | None = None) -> str:
    """A key of _SUFFIXES, a group of _SIGNATURES, "report" or "text"."""
    suffix = _SUFFIX.search(name)
    by_name = _KIND_OF_SUFFIX.get(suffix[1].lower()) if suffix else None
    signature = _SIGNATURES.match(head)
    by_content = signature.lastgroup if signature else None
    if by_content in ("model", "rows", "export", "counts", "tar"):
        return by_content
    kind = (by_content if by_name == "xml" else None) or by_name or by_content or "text"
    if kind == "html" and _REPORT in head:
        return "report"
    if kind in OFFICE or kind in ("zip", "unsupported"):
        return kind
    if b"\0" in head and _is_binary(head[:_HEAD], encoding):
        return "binary"
    return kind


def _is_binary(head: bytes, encoding: str | None) -> bool:
    """Text may have a stray control character, or be padded with zeros, but no more."""
    if head.startswith(WIDE_MARKS) or (encoding and len("a".encode(encoding)) > 1):
        return False
    body = head.rstrip(b"\0")
    controls = len(body) - len(body.translate(None, _CONTROLS))
    return len(body) < 0.1 * len(head) or b"\0\0" in body or controls > max(1, 0.03 * len(body))
