"""The parts of a mail message or post that its writer did not compose for it.

These are its header fields, the text that it quotes, its signature and encoded attachments. They
are known by the conventions of mail (RFC 5322, RFC 3676), so they need no corpus.
"""

import re
from collections.abc import Iterator

HEADER, QUOTE, SIGNATURE, ATTACHMENT = "message header", "quoted reply", "signature", "attachment"

type Part = tuple[int, int, str]  # start, end and kind

# Any field with a hyphen in its name is the mail system's too. Others, such as Diagnosis, are kept.
_SYSTEM_FIELDS = """from to cc bcc date sent sender received references organization lines path
    newsgroups distribution originator expires supersedes approved xref status importance"""
_SYSTEM_NAMES = frozenset(_SYSTEM_FIELDS.split())
_TITLE_NAMES = ("subject", "keywords", "summary")  # whose values are kept
_SHORTEST_WITH_ATTACHMENT = 1500  # characters

# These are compiled when first needed, as most notes are no messages.
_FIELD = r"([A-Za-z][\w.-]{0,40}+):[^\n]*+\n?(?:[ \t]++\S[^\n]*+\n?)*+"
_ATTRIBUTION = r"(?:writes|wrote|a écrit ?|schrieb[^\n:]{0,80}+|escribió):[ \t\r]*+(?=\n)"
_QUOTED_LINES = r"(?:\n[ \t]{0,8}+(?:[A-Za-z]{1,3}|[|:#}*] ?)?>[^\n]*+)++"
_ANY_QUOTED_LINES = r"(?:\n[ \t]{0,8}+(?:[A-Za-z]{0,3}>|[|:#}](?=[\s>|:]))[^\n]*+)++"
_SIGNATURE = r"\n-- ?\r?(?:\n[^\n]{0,160}+){1,12}+\s*+\Z"
_ENCODED_LINES = r"(?:\n(?:M[ -`]{60,61}|[A-Za-z0-9+/]{60,76})\r?(?=\n)){3,}+"  # uuencoding, Base64


def borrowed_parts(text: str) -> list[Part]:
    """The parts in order. None overlaps another."""
    if "\n" not in text:
        return []
    parts = list(_header_fields(text)) if "From:" in text or "FROM:" in text else []
    is_message = bool(parts)
    attributions = list(_attributions(text, is_message)) if _may_quote(text) else []
    if attributions or (is_message and ">" in text):
        lines = re.finditer(_ANY_QUOTED_LINES if attributions else _QUOTED_LINES, text)
        parts += [*attributions, *((found.start() + 1, found.end(), QUOTE) for found in lines)]
    if is_message and len(text) > _SHORTEST_WITH_ATTACHMENT:
        parts += [(*found.span(), ATTACHMENT) for found in re.finditer(_ENCODED_LINES, text)]
    dashes = text.rfind("\n--\n") if is_message else -1
    dashes = max(dashes, text.rfind("\n-- \n"), text.rfind("\n-- \r\n"))
    if dashes >= 0 and re.match(_SIGNATURE, text[dashes:]):
        parts.append((dashes + 1, len(text), SIGNATURE))
    apart, done = [], 0
    for start, end, kind in sorted(parts):
        if end > done:
            apart.append((max(start, done), done := end, kind))
    return apart


def _header_fields(text: str) -> Iterator[Part]:
    """Of the block that starts the text, and of any later one that starts with From."""
    field, done = re.compile(_FIELD), 0
    for start in (0, *(found.start() + 1 for found in re.finditer("\nFrom:", text))):
        if start < done:
            continue
        fields, done = [], start
        while found := field.match(text, done):
            fields.append(found)
            done = found.end()
        names = [found[1].lower() for found in fields]
        if "from" in names and ("subject" in names or "@" in text[start:done]):
            for name, found in zip(names, fields, strict=True):
                if "-" in name or name in _SYSTEM_NAMES:
                    yield found.start(), found.end() - (found[0][-1] == "\n"), HEADER
                elif name in _TITLE_NAMES:
                    yield found.start(), found.end(1) + 1, HEADER


def _may_quote(text: str) -> bool:
    return any(word in text for word in ("writes:", "wrote:", "écrit", "schrieb", "escribió:"))


def _attributions(text: str, is_message: bool) -> Iterator[Part]:
    """Lines such as "On 5 May, Ann wrote:". Outside a message, one needs a date or an address."""
    for found in re.finditer(_ATTRIBUTION, text):
        earliest = max(0, found.start() - 300)
        start = text.rfind("\n", earliest, found.start()) + 1 or earliest
        above = text.rfind("\n", earliest, max(earliest, start - 1)) + 1 or earliest
        if text.startswith(("In article", "In <", "On "), above) and not text.startswith(
            ("In ", "On "), start
        ):
            start = above  # the line was wrapped
        line, below = text[start : found.end()], text[found.end() : found.end() + 40]
        if is_message or (below.lstrip().startswith(">") and re.search(r"[\d@]", line)):
            yield start, found.end(), QUOTE
