"""What a file is, by its name and its first bytes."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from topictool.core.streams import STDIN, Expansion, display_name
from topictool.core.text import glimpse, wide_encoding

TABLES = frozenset({"csv", "tsv", "json", "jsonl", "xlsx", "parquet"})
MAIL = frozenset({"eml", "mbox"})
REFERENCES = frozenset({"ris", "pubmed", "wos"})
SUBTITLES = frozenset({"vtt", "srt"})
ARCHIVES = frozenset({"zip", "tar"})
NOT_TEXT = frozenset({"pdf", "docx", "xlsx", "parquet"})

# From, an address and a date as C's asctime writes it (RFC 4155)
MBOX_SEPARATOR = re.compile(
    rb"From (?:\S.{0,200}?)? +\w{3},? +(?:\w{3} +\d\d?|\d\d? \w{3} \d{4}) +\d\d?:\d\d"
)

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
    "parquet": "parquet parq pq",
    "eml": "eml",
    "mbox": "mbox mbx",
    "ris": "ris",
    "pubmed": "nbib medline",
    "wos": "ciw",
    "vtt": "vtt",
    "srt": "srt",
    "unread records": "bib bibtex enw vcf ics",
    "unsupported": "doc rtf odt ods odp xls ppt pptx epub pages numbers msg pst ost feather",
    "binary": "png jpg jpeg gif webp svg ico mp3 mp4 wav exe jar whl npy npz pkl pyc",
}
_KIND_OF_SUFFIX = {
    suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()
}
_SUFFIX = re.compile(r"\.(\w+)(?:\.(?:gz|xz|bz2|zstd?))?$", re.IGNORECASE)

# The results of these calls start with these columns. The calls build their headers from them,
# and saved results are known by them, so that they are not read as documents.
LEADING_COLUMNS = {
    "infer": ("id", "tokens", "unknown"),
    "tokenize": ("id", "start", "end", "text", "term"),
    "terms": ("id", "terms"),
    "generate": ("id", "topic_0"),
    "documents": ("id", "share", "text"),
    "documents of LSA": ("id", "coordinate", "text"),
    "workbook": ("id", "text", "topic", "share"),
    "workbook's topics": ("topic", "label", "documents", "share of corpus"),
    "numbers": ("old", "new", "label"),
    "info": ("property", "value"),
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
    """A pattern for the start of a table in any of our formats, with one of these headers."""
    gap = r"(?:[\t,]|\ {2,}+)"
    json_value = r'":\ (?:"[^\n"]*+"|[^\n,]*+),\ "'
    return "|".join(
        rf"\ *+{gap.join(names)}(?:{gap}|[\r\n])" + r'|\{"' + json_value.join(names) + '":'
        for names in ([*map(re.escape, header)] for header in headers)
    ).encode()


# Each group is named after the kind of file that it matches.
# Models and stored corpora are safetensors.
_SIGNATURES = re.compile(
    rb"""(?P<zip>PK(?:\x03\x04|\x05\x06)) | (?P<tar>.{257}ustar(?:\x00|\x20\x20\x00))
    | (?P<parquet>PAR1[\x00-\x1f]) | (?P<pdf>%PDF-\d)
    | (?P<model>.{5}\x00\x00\x00\{") | (?P<unsupported>\{\\rtf1)
    | (?:\xef\xbb\xbf)?\s*+
      (?: (?P<trec><DOC>(?=\s*+<[A-Z]|.*</DOC>))
      | (?P<html>(?:<\?xml[^>]*>\s*)?(?i:<!doctype\ html|<html[\s>])) | (?P<xml><\?xml\ ) )
    | (?P<counts>%%MatrixMarket\ | (?:0\n)*+\d++\ \d++:[\d\ :\n]*+\Z
      | (?:\d++\n){3}\d++\ \d++\ [\d\ \n]*+\Z)
    | (?P<rows>"""
    + _table_starts(LEADING_COLUMNS.values())
    + rb"""| [^\n\t,]{1,99}?(?:[\t,]|\ {2,}+)documents(?:[\t,]topic_\d|\ {2,}+topic\ )  # trends
      ) | (?P<export>"""
    + _table_starts(_TOPIC_WORDS_COLUMNS)
    + rb"""| \{"doc_topic_dists":
      | 0\t\d[\d.]*+\t(?:\S++\ )++\r?\n(?:1\t\d[\d.]*+\t|\Z)  # export topic-keys
      | 0\t\S++(?:\t\d[\d.eE-]*+)++\r?(?:\n1\t\S++\t\d|\n?\Z)  # export doc-topics
      )""",
    re.VERBOSE | re.DOTALL,
)
# Formats that are often saved as .txt, or with no ending. Exports may start with a few remarks.
_TEXT_SIGNATURES = re.compile(
    rb"""(?:\xef\xbb\xbf)?\s*+(?:
      (?P<vtt>WEBVTT\s) | (?P<srt>\d++\ *+\n\d++:\d\d:\d\d[,.]\d++\ *-->)
    | (?P<pubmed>PMID-\ \d) | (?P<wos>FN\W.*+\nVR\W++1\.0|PT\ [A-Z]\ *+\n[A-Z][A-Z0-9]\ )
    | (?P<tsv>PT\t[A-Z][A-Z0-9]\t)
    | (?P<unread>@[A-Za-z]++\{[^\s,]*+,\s*+\w++\s*+= | %0\ \w | BEGIN:V(?:CARD|CALENDAR))
    | (?P<eml>(?=(?:[\t\ ]*+\S.*+\n){0,300}?(?i:From:))
        (?:[!-9;-~]++:.*+\n(?:[\t\ ].*+\n)*+){1,300}?(?i:MIME-Version:\ *1))
    | (?P<ris>(?:.{0,200}+\n){0,8}?TY\ {1,2}-\ +[A-Z]{3})
    )""",
    re.VERBOSE,
)
_MESSAGE = re.compile(rb"(?:[!-9;-~]++:.*+\r?\n(?:[\t ].*+\n)*+){2}")
_IN_MAILDIR = re.compile(r"(?:^|[/\\])(?:cur|new)[/\\][^/\\]+$")
_REPORT = b'<meta name="generator" content="topictool'
_CONTROLS = bytes([*range(9), *range(14, 27), *range(28, 32)])
_HEAD, _TEXT_HEAD = 4096, 32_768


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
    if is_wide := wide_encoding(head) or (encoding and len("a".encode(encoding)) > 1):
        head = head if _SIGNATURES.match(head) else glimpse(head, encoding).encode()
    signature = _SIGNATURES.match(head)
    by_content = signature.lastgroup if signature else None
    if by_content in ("model", "rows", "export", "counts", "tar"):
        return by_content
    kind = (by_content if by_name == "xml" else None) or by_name or by_content or "text"
    if kind == "html" and _REPORT in head:
        return "report"
    if kind in NOT_TEXT or kind in ("zip", "unsupported"):
        return kind
    if b"\0" in head and not is_wide and _is_binary(head[:_HEAD]):
        return "binary"
    if kind == "text" or kind in REFERENCES or kind in SUBTITLES:
        return _text_kind(name, head[:_TEXT_HEAD]) or kind
    return kind


def is_our_table(columns: Sequence[str]) -> bool:
    """For the formats whose first bytes do not show it."""
    return any(tuple(columns[: len(header)]) == header for header in LEADING_COLUMNS.values())


def is_message(head: bytes) -> bool:
    """Whether it starts with header fields, as mail does and as some notes do too."""
    return bool(_MESSAGE.match(head) and re.search(rb"(?im)^From:", head))


def _text_kind(name: str, head: bytes) -> str | None:
    if b"\r" in head:
        head = b"\n".join(head.splitlines())
    if signature := _TEXT_SIGNATURES.match(head):
        return "unread records" if signature.lastgroup == "unread" else signature.lastgroup
    if MBOX_SEPARATOR.match(head) and _MESSAGE.match(head, head.find(b"\n") + 1):
        return "mbox"
    return "eml" if _IN_MAILDIR.search(name) and is_message(head) else None


def _is_binary(head: bytes) -> bool:
    """Text may have a stray control character, or be padded with zeros, but no more."""
    body = head.rstrip(b"\0")
    controls = len(body) - len(body.translate(None, _CONTROLS))
    return len(body) < 0.1 * len(head) or b"\0\0" in body or controls > max(1, 0.03 * len(body))
