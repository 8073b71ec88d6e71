"""Flat rows from JSON Lines, JSON arrays and runs of JSON objects, read as they arrive."""

import json
import re
from collections.abc import Iterator
from typing import Any

from topictool.core.delimited import name_key
from topictool.core.errors import InputError, in_bytes
from topictool.core.text import TEXT_LIMIT

NESTING_LIMIT = 50

# Numbers stay as they were written, so that an id such as 1.10 or one of 30 digits is unchanged.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)
_BETWEEN_VALUES = re.compile(r"(?:[\s,]+|(?://|```|# ).*)*+")
_ENVELOPES = {"data", "results", "items", "records", "rows", "documents", "docs", "notes", "cases"}
_SHORT_VALUE = 4096  # characters, which cost little to parse again
_TOO_DEEP = f"the JSON is nested more than {NESTING_LIMIT} deep; flatten it"
_CUT_OFF = "the JSON is cut off; get a whole copy"


def json_rows(
    lines: Iterator[str], name: str, start: int, expected: set[str], keep_empty: bool
) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield the line number and cells of each row. A bare string is a row with the column text."""
    scanner = _Scanner(lines, name, start)
    for value in scanner.values():
        for row in [value] if scanner.in_array else _unwrapped(value, expected):
            if isinstance(row, list):
                raise scanner.fault('a row is a list; write each as an object: {"text": "..."}')
            cells: dict[str, str] = {}
            try:
                _flatten({"text": row} if isinstance(row, str) else row or {}, "", cells, 1)
            except RecursionError as error:
                raise scanner.fault(_TOO_DEEP) from error
            except AttributeError as error:
                raise scanner.fault("a row is neither an object nor a string; mend it") from error
            if cells or keep_empty:
                yield scanner.line, cells


def _unwrapped(value: Any, expected: set[str]) -> list[Any]:
    """The rows of an envelope such as {"count": 2, "results": [{...}, {...}]}."""
    if isinstance(value, dict):
        lists = [k for k, v in value.items() if type(v) is list and v and type(v[0]) is dict]
        if len(lists) == 1:
            own = {name_key(key) for key in value if key != lists[0]}
            if not own or (lists[0] in _ENVELOPES and own.isdisjoint(expected - {"id"})):
                return list(value[lists[0]])
    return [value]


def _flatten(row: dict[str, Any], prefix: str, cells: dict[str, str], depth: int) -> None:
    """Name the members of inner objects outer.inner."""
    for key, value in row.items():
        if isinstance(value, str):
            cells[prefix + key] = value
        elif isinstance(value, dict) and depth < NESTING_LIMIT:
            _flatten(value, f"{prefix}{key}.", cells, depth + 1)
        else:
            cells[prefix + key] = _text(value, depth)


def _text(value: Any, depth: int) -> str:
    if isinstance(value, list | dict):
        if depth >= NESTING_LIMIT:
            raise RecursionError
        members = value.values() if isinstance(value, dict) else value
        return " ".join(_text(member, depth + 1) for member in members)
    if isinstance(value, bool):
        return json.dumps(value)
    return value or ""


class _Scanner:
    """Takes one value at a time from text that comes in lines, or in pieces of a long line."""

    def __init__(self, pieces: Iterator[str], name: str, line: int) -> None:
        self.line = line  # where the latest value starts
        self.in_array = False
        self._pieces, self._name = pieces, name
        self._text, self._position = "", 0

    def fault(self, problem: str, lines_on: int = 0) -> InputError:
        return InputError(f"{self._name}, line {self.line + lines_on}: {problem}.")

    def values(self) -> Iterator[Any]:
        while sign := self._next_sign():
            if sign == ("]" if self.in_array else "["):
                self.in_array = not self.in_array
                self._position += 1
            else:
                value, end = self._value()
                yield value
                self._advance(end)
        if self.in_array:
            raise self.fault(_CUT_OFF)

    def _next_sign(self) -> str:
        while True:
            gap = _BETWEEN_VALUES.match(self._text, self._position)
            self._advance(gap.end() if gap else self._position)
            if self._position < len(self._text):
                return self._text[self._position]
            self._text, self._position = next(self._pieces, ""), 0
            if not self._text:
                return ""

    def _advance(self, position: int) -> None:
        self.line += self._text.count("\n", self._position, position)
        self._position = position

    def _value(self) -> tuple[Any, int]:
        parsed = 0  # characters, over all attempts
        while True:
            try:
                return _DECODER.raw_decode(self._text, self._position)
            except RecursionError as error:
                raise self.fault(_TOO_DEEP) from error
            except json.JSONDecodeError as error:
                if error.pos < len(self._text) and not error.msg.startswith("Unterminated"):
                    problem = f"not valid JSON ({error.msg.lower()}); mend it"
                    # In JSON Lines, an unclosed row is only noticed once the next has begun.
                    row = self._text[self._position : error.pos + 1].partition("\n{")[0]
                    raise self.fault(problem, row.rstrip().count("\n")) from error
                size = len(self._text) - self._position
                parsed += size if size >= _SHORT_VALUE else 0
                # A brace in a string can make every line look like the last, so hints are rationed.
                if not self._read_on(trust_braces=parsed <= 4 * size):
                    raise self.fault(_CUT_OFF) from error

    def _read_on(self, trust_braces: bool) -> bool:
        """Add text until the value may be whole, or has doubled: parsing again stays linear."""
        begun = self._text[self._position :]
        if len(begun) > TEXT_LIMIT:
            limit = in_bytes(TEXT_LIMIT)
            raise self.fault(f"a value is over the limit of {limit}; save it as JSON Lines")
        parts, added, unclosed = [begun], 0, begun.count("{") - begun.count("}")
        for piece in self._pieces:
            parts.append(piece)
            added += len(piece)
            was_open, unclosed = unclosed > 0, unclosed + piece.count("{") - piece.count("}")
            if added > len(begun) + _SHORT_VALUE or (trust_braces and was_open and unclosed <= 0):
                break
            if len(begun) < _SHORT_VALUE and "}" in piece:  # a brace in a string upsets the count
                break
        self._text, self._position = "".join(parts), 0
        return added > 0
