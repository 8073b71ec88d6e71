"""Keeping users' text harmless on a terminal and in a spreadsheet."""

import re
from functools import cache

_CONTROLS = [*range(0x20), *range(0x7F, 0xA0), 0x2028, 0x2029]
_DIRECTION_OVERRIDES = [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_UNDECODABLE = range(0xD800, 0xE000)

_SIGN = "[-+=@－＋＝＠]"
# A spreadsheet runs a cell that starts with a sign, unless it is a number or has only signs.
_HARMLESS = r"(?:[-+]?[\d.,]++(?:[eE][-+]?\d++|%)?|[-+=@/\s]++)\Z"
_FORMULA = rf"\s*+(?={_SIGN})(?!{_HARMLESS})"
_GUARD = rf"'(?=\s*+{_SIGN})"


def printable(text: str) -> str:
    r"""Spell out tabs, line breaks and escape codes (as \t, \n, \x1b) so that they do nothing."""
    return text if text.isprintable() else text.translate(_escapes())


def guarded(cell: str) -> str:
    """Put ' before what a spreadsheet would run as a formula."""
    return f"'{cell}" if not cell[:1].isalnum() and re.match(_FORMULA, cell) else cell


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and re.match(_GUARD, cell) else cell


@cache
def _escapes() -> dict[int, str]:
    codes = (*_CONTROLS, *_DIRECTION_OVERRIDES, *_UNDECODABLE)
    return {code: chr(code).encode("unicode_escape").decode() for code in codes}
