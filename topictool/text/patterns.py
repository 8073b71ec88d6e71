"""The notation of rules about word classes, and its translation into regular expressions.

NO  FINDING         a word of a class or group in `word_classes`; one follows the other
BE/HAVE             a word of either class
[THE]               may be left out
(this | that)       either sequence
noun-phrase         a sequence that is defined under that name
0-to-3(NOUN)        so many times
whole(this)         as much as fits, never less
except(COMMA)       a word or mark of any other class
before(this)  after(this)  not-before(this)  not-after(this)
                    what stands next to this place, without being part of the match
"""

import re
from collections.abc import Iterator, Mapping

from topictool.text.word_classes import roles_of

_TOKEN = re.compile(r"[\w/-]*\(|[\w/-]+|\S")
_LOOKS = {"before": "(?=", "not-before": "(?!", "after": "(?<=", "not-after": "(?<!"}
_MIRRORED = {"before": "(?<=", "not-before": "(?<!", "after": "(?=", "not-after": "(?!"}


class Notation(dict[tuple[str, bool], re.Pattern[str]]):
    """Compiles each pattern when it is first needed, since that takes longer than reading a note.

    A pattern that is `backward` matches a reversed string of roles.
    """

    def __init__(self, definitions: Mapping[str, str]) -> None:
        self._definitions = definitions

    def compiled(self, pattern: str, *, backward: bool = False) -> re.Pattern[str]:
        return self[pattern, backward]

    def __missing__(self, key: tuple[str, bool]) -> re.Pattern[str]:
        pattern, backward = key
        (parts,) = self._sequences(iter(_TOKEN.findall(pattern)), backward)
        return self.setdefault(key, re.compile("".join(parts)))

    def _sequences(self, tokens: Iterator[str], backward: bool) -> list[list[str]]:
        """The parts of each alternative, up to the closing bracket."""
        sequences: list[list[str]] = [[]]
        for token in tokens:
            if token in ")]":
                break
            if token == "|":
                sequences.append([])
            else:
                sequences[-1].append(self._part(token, tokens, backward))
        return [parts[::-1] for parts in sequences] if backward else sequences

    def _part(self, token: str, tokens: Iterator[str], backward: bool) -> str:
        if token in self._definitions:
            return self._part("(", iter(_TOKEN.findall(self._definitions[token])), backward)
        if not token.endswith(("(", "[")):
            return f"[{re.escape(roles_of(token))}]"
        operator = token.removesuffix("(")
        choices = list(map("".join, self._sequences(tokens, backward)))
        either = "|".join(choices)
        if look := (_MIRRORED if backward else _LOOKS).get(operator):
            joint = "" if look.endswith("!") else "|"  # each may have a length of its own
            return f"(?:{joint.join(f'{look}{choice})' for choice in choices)})"
        if "-to-" in operator:
            return f"(?:{either}){{{operator.replace('-to-', ',')}}}"
        forms = {"": "(?:%s)", "[": "(?:%s)?", "whole": "(?>%s)", "except": r"(?:(?!%s)[\s\S])"}
        return forms[operator] % either
