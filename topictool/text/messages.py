"""The parts of a mail message or post that its writer did not compose for it.

These are its header fields, most of what it quotes, its signature and encoded attachments. They
are known by the conventions of mail (RFC 5322, RFC 3676), so they need no corpus.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache

HEADER, QUOTE, SIGNATURE, ATTACHMENT = "message header", "quoted reply", "signature", "attachment"

type Part = tuple[int, int, str]  # start, end and kind

# Any field with a hyphen in its name is the mail system's too. Others, such as Diagnosis, are kept.
_SYSTEM_FIELDS = """from to cc bcc date sent sender received references organization lines path
    newsgroups distribution originator expires supersedes approved xref status importance"""
_VALUE = r"[^\n]*+(?:\n[ \t]++\S[^\n]*+)*+"  # which may be folded over several lines
_FIELDS = rf"(?:[A-Za-z][\w.-]{{0,40}}+:{_VALUE}(?:\n|\Z)){{2,}}+"
# Runs of the system's fields, and the names of those whose values the writer chose.
_SYSTEM_PART = (
    rf"(?im)^(?:(?:(?:{'|'.join(_SYSTEM_FIELDS.split())}|\w++-[\w.-]++):{_VALUE}\n?)++"
    r"(?:(?:subject|keywords|summary):)?|(?:subject|keywords|summary):)"
)
# Each starts with a plain character, which the search can skip to.
_ATTRIBUTION = r":(?=[ \t\r]*+\n)(?:(?<=writes:)|(?<=wrote:)|(?<=écrit :)|(?<=escribió:)|(?<=>:))"
_QUOTED_LINE = r"\n[ \t]{0,8}+(?:[A-Za-z]{1,3}+|[|:#}*] ?)?>(?! ?\d)[^\n]*+"
_ANY_QUOTED_LINE = r"\n[ \t]{0,8}+(?:[A-Za-z]{0,3}+>|[|:#}](?=[\s>|:]))[^\n]*+"
_ENCODED_LINE = r"\n(?:M[ -`]{60,61}+|[A-Za-z0-9+/]{60,76}+)\r?(?=\n)"  # uuencoding and Base64
_SIGNATURE = r"\n-- ?\r?(?:\n[^\n]{0,160}+){1,12}+\s*+\Z"

_SHORTEST_WITH_ATTACHMENT = 3000  # characters
_LONGEST_ATTRIBUTION, _LONGEST_REPLY = 300, 5000
_OPENING = 300  # characters of quotation; on 20 Newsgroups, more places no reply better

_compiled = cache(re.compile)  # when first needed, as most notes are no messages


def borrowed_parts(text: str) -> list[Part]:
    """The parts in order. None overlaps another."""
    if "\n" not in text:
        return []
    parts = list(_header_fields(text)) if "From:" in text else []
    is_message = bool(parts)
    attributions = list(_attributions(text, is_message)) if is_message or ">" in text else []
    if attributions or (is_message and ">" in text):
        parts += attributions
        quotes = _runs(_ANY_QUOTED_LINE if attributions else _QUOTED_LINE, 1, text, QUOTE)
        parts += _past_the_opening(text, quotes)
    if is_message and len(text) > _SHORTEST_WITH_ATTACHMENT:
        parts += _runs(_ENCODED_LINE, 3, text, ATTACHMENT)
    if "\n--" in text:
        dashes = max(text.rfind("\n-- \n"), text.rfind("\n-- \r\n"))
        # Without their space, the dashes may underline a heading.
        if is_message and not text[(bare := text.rfind("\n--\n")) - 1].isalpha():
            dashes = max(dashes, bare)
        if dashes >= 0 and _compiled(_SIGNATURE).match(text, dashes):
            parts.append((dashes + 1, len(text), SIGNATURE))
    apart, done = [], 0
    for start, end, kind in sorted(parts):
        if end > max(start, done):
            apart.append((max(start, done), done := end, kind))
    return apart


def without_parts(text: str, parts: Iterable[Part], *, keep_places: bool = False) -> str:
    """With the end of a line in place of each part, padded if asked to the part's length."""
    pieces, done = [], 0
    for start, end, _ in parts:
        pieces += [text[done:start], "\0".ljust(end - start) if keep_places else "\0"]
        done = end
    return "".join([*pieces, text[done:]])


def _header_fields(text: str) -> Iterator[Part]:
    """Of the block that starts the text, and of any later one that starts with From.

    Outlook marks no quoted line: all that follows its block, which has Sent, is the quotation.
    """
    start = 0
    while True:
        end = block.end() if (block := _compiled(_FIELDS).match(text, start)) else start
        fields = f"\n{text[start:end]}"
        if "\nFrom:" in fields and ("@" in fields or "\nSubject:" in fields):
            if "\nSent:" in fields and _is_reply(text[: max(start - 1, 0)]):
                above = text[:start].rstrip().rpartition("\n")
                is_rule = above[2].startswith(("--", "__"))
                yield len(above[0]) + 1 if is_rule else start, end, QUOTE
                found = _compiled(r"\n(?:[-_]{2}[^\n]*+\n\s*+)?From:").search(text, end)
                earlier = found.start() if found else len(text)
                yield from _past_the_opening(text, [(end, earlier, QUOTE)])
                yield earlier, len(text), QUOTE
                return
            for field in _compiled(_SYSTEM_PART).finditer(text, start, end):
                yield field.start(), field.end(), HEADER
        if not (start := text.find("\nFrom:", end) + 1):
            return


def _past_the_opening(text: str, quotes: Iterable[Part]) -> Iterator[Part]:
    """The first lines that a reply quotes say what it is about, so they stay."""
    room = _OPENING
    for start, end, kind in quotes:
        kept = start
        if room > 0:
            space = _compiled(r"\s").search(text, start + room, end)
            kept = space.start() if space else end
            room -= kept - start
        if kept < end:
            yield kept, end, kind


def _is_reply(above: str) -> bool:
    """Whether the text above a quoted message answers it, and does not just pass it on."""
    own = re.sub(r"(?m)^(?:[\w-]++:|--|__).*", "", above[-_LONGEST_REPLY:])
    return bool(own.strip()) and not re.search(r"(?i)\bfwd?:|forwarded", above[-_LONGEST_REPLY:])


def _attributions(text: str, is_message: bool) -> Iterator[Part]:
    """Lines such as "On 5 May, Ann wrote:". Outside a message, one needs a date or an address."""
    for found in _compiled(_ATTRIBUTION).finditer(text):
        end, earliest = found.end(), max(0, found.start() - _LONGEST_ATTRIBUTION)
        start = text.rfind("\n", earliest, end) + 1 or earliest
        if not text.startswith(("In ", "On "), start):
            above = text.rfind("\n", earliest, max(earliest, start - 1)) + 1 or earliest
            if text.startswith(("In article", "In <", "On "), above):  # the line was wrapped
                start = above
        is_above_a_quote = text[end : end + 40].lstrip().startswith(">")
        if is_message or (is_above_a_quote and re.search(r"[\d@]", text[start:end])):
            yield start, end, QUOTE


def _runs(line: str, least: int, text: str, kind: str) -> list[Part]:
    runs = _compiled(f"{line}(?:{line}){{{least - 1},}}+").finditer(text)
    return [(found.start() + 1, found.end(), kind) for found in runs]
