"""The vocabulary of a file of counts, in the forms that people and programs save one."""

import csv
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from topictool.core.errors import InputError
from topictool.core.streams import open_input
from topictool.core.text import read_lines

_HEADING = re.compile(r"(word|term|token|type|feature|name)s?|vocab(ulary)?|x|v1|0", re.IGNORECASE)
_NUMBER = re.compile(r"\d{1,18}", re.ASCII)
_JSON = re.compile(r'\s*+[\[{]\s*+"')
_LAYOUT = "give one word on each line, in the order of the counts"


class WordList(NamedTuple):
    words: list[str]
    is_numbered: bool  # the file gives each word's number, so no word can be out of place

    @property
    def may_have_heading(self) -> bool:
        return not self.is_numbered and bool(_HEADING.fullmatch(self.words[0]))


def read_word_list(path: Path, encoding: str | None) -> WordList:
    """Read a word a line, a table of words and numbers such as gensim's dictionary, or JSON."""
    with open_input(path) as stream:
        text = "".join(lines := list(read_lines(stream, encoding, str(path))))
    while lines and not lines[-1].strip():
        lines.pop()
    lines = [line.rstrip("\r\n") for line in lines]
    try:
        words, is_numbered = _from_json(text) if _JSON.match(text) else _from_lines(lines)
    except (ValueError, RecursionError, csv.Error) as error:
        raise InputError(f"{path} is no list of words that can be read; {_LAYOUT}.") from error
    words = ["_".join(word.split()) for word in words]
    if "" in words or not words:
        line = words.index("") + 1 if words else 1
        raise InputError(f"{path}, line {line} is empty; a vocabulary has a word on every line.")
    return WordList(words, is_numbered)


def _from_json(text: str) -> WordList:
    """A list of words, or an object from words to numbers or from numbers to words."""
    content = json.loads(text)
    if isinstance(content, dict):
        return _from_columns([list(content), list(map(str, content.values()))])
    if not all(isinstance(word, str) for word in content):
        raise ValueError("not only words")
    return WordList(content, is_numbered=True)


def _from_lines(lines: list[str]) -> WordList:
    """The first line is left out of the test for a table, as it may be a header or a count."""
    for separator in "\t,; " if lines else "":
        if not all(separator in line.strip() for line in lines[1:] or lines):
            continue
        first, *rows = _cells(lines, separator)
        # pandas heads its row numbers with nothing, and their words with 0.
        if len(first) > 1 and all(first) and any(map(_is_number, first)):
            rows.insert(0, first)
        if rows and all(any(map(_is_number, row)) for row in rows):
            return _from_columns(list(zip(*rows, strict=True)))
    if any("\t" in line.strip() for line in lines):
        raise ValueError("a table with no column of numbers")
    if all(re.fullmatch(r'".+"', line) for line in lines):
        lines = [line[1:-1].replace('""', '"') for line in lines]
    return WordList(lines, is_numbered=False)


def _cells(lines: list[str], separator: str) -> list[list[str]]:
    if separator == "\t" and not lines[0].startswith('"'):  # then a quote is part of its word
        return [line.split("\t") for line in lines]
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def _from_columns(columns: Sequence[Sequence[str]]) -> WordList:
    """One column has the words. Another may number them, from 0 or 1; the rest are frequencies."""
    (words,) = (column for column in columns if not all(map(_is_number, column)))
    for column in (column for column in columns if all(map(_NUMBER.fullmatch, column))):
        numbers = list(map(int, column))
        ranked = sorted(numbers)
        is_numbering = ranked[0] < 2 and ranked == list(range(ranked[0], ranked[0] + len(ranked)))
        if is_numbering and not (ranked[0] == 1 and numbers == ranked[::-1]):
            return WordList([word for _, word in sorted(zip(numbers, words, strict=True))], True)
    if words is not columns[0]:
        raise ValueError("the numbers before the words have gaps or repeats")
    return WordList(list(words), is_numbered=False)


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"\d++(\.\d++)?", cell.strip(), re.ASCII))
