"""Topics from a table with a row per word and a column per topic, typed or exported."""

import logging
import math
import re
from pathlib import Path

import numpy as np

from topictool.core.arrays import Floats
from topictool.core.delimited import name_key
from topictool.core.errors import InputError, listed
from topictool.core.escaping import unguarded
from topictool.core.records import read_records
from topictool.core.streams import display_name, open_input
from topictool.core.text import read_lines
from topictool.topics.methods import MOST_TOPICS

log = logging.getLogger(__name__)

_WORD_COLUMNS = ("word", "words", "term", "terms", "token")
_TOTALS = ("total", "totals", "sum")
_ASIDES = ("note", "notes", "remark", "remarks", "comment", "comments", *_TOTALS)
_LAYOUT = "give a column called word, then a column of probabilities for each topic"
_THOUSANDS_OR_DECIMAL = re.compile(r"[1-9]\d{0,2},\d{3}")


def read_topics(path: Path) -> tuple[list[str], Floats]:
    """The words, and P(word | topic) with a row for each."""
    name = display_name(path)
    rows: dict[str, Floats] = {}
    with open_input(path) as stream:
        table = read_records(read_lines(stream, name=name), name, _WORD_COLUMNS)
        word_column, topics = _roles(table.columns, name)
        for line, cells in table.records:
            word, place = "_".join(unguarded(cells[word_column]).split()), f"{name}, line {line}"
            if not word or word in rows:
                fault = "this word is listed twice" if word else "the word is missing"
                raise InputError(f"{place}: {fault}; give each word one row.")
            if len(cells) > len(table.columns):
                raise InputError(f"{place}: a topic is not in the first row; list every one there.")
            rows[word] = np.array([_weight(cells[topic], place, topic) for topic in topics])
    if not rows:
        raise InputError(f"{name} has no words; {_LAYOUT}.")
    if asides := [column for column in table.columns if name_key(column) in _ASIDES]:
        log.info("Not taken as a topic: %s.", listed(asides))
    words, weights = list(rows), np.array(list(rows.values()))
    if name_key(words[-1]) in _TOTALS and np.allclose(weights[-1], weights[:-1].sum(0), rtol=0.02):
        log.info("The last row of %s is the total of the others, and no word.", name)
        words, weights = words[:-1], weights[:-1]
    return words, _normalised(weights, topics, name)


def _roles(columns: list[str], name: str) -> tuple[str, list[str]]:
    """The column of words, and those of topics."""
    named = [column for column in columns if name_key(column) in _WORD_COLUMNS]
    if not named and columns[:1] == ["column 1"]:  # as pandas and R save the names of rows
        named = columns[:1]
    topics = [
        column
        for column in columns
        if column not in (*named[:1], "column 1") and name_key(column) not in _ASIDES
    ]
    if not named or not topics or (len(topics) > 1 and "topic" in map(name_key, topics)):
        raise InputError(f"{name} is neither a model nor a table of topics; {_LAYOUT}.")
    if len(topics) > MOST_TOPICS:
        raise InputError(f"{name} is over the limit of {MOST_TOPICS:,} topics; keep fewer.")
    return named[0], topics


def _weight(cell: str, place: str, topic: str) -> float:
    """Reads 0.25, 0,25, 25% and 1/4. An empty cell is 0."""
    if "," in cell and _THOUSANDS_OR_DECIMAL.fullmatch(cell):
        raise InputError(f"{place}, column {topic}: {cell} has two readings; drop the comma.")
    above, _, below = cell.replace(",", ".").replace("%", "/100").partition("/")
    try:
        weight = float(above) / float(below or 1) if cell else 0.0
    except ValueError, ZeroDivisionError:
        weight = math.nan
    if not 0 <= weight < 1e300:
        raise InputError(
            f"{place}, column {topic}: not a probability or a count; write one such as 0.25 or 1/4."
        )
    return weight


def _normalised(weights: Floats, topics: list[str], name: str) -> Floats:
    sums: Floats = weights.sum(axis=0)
    if not sums.all():
        raise InputError(f"{name}, column {topics[sums.argmin()]}: give some word a probability.")
    if scaled := [
        topic for topic, total in zip(topics, sums, strict=True) if abs(total - 1) > 0.02
    ]:
        log.info("Scaled to sum to 1: %s.", listed(scaled, 5))
    return weights / sums
