"""The names that users give to topics."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from topictool.core.delimited import name_key
from topictool.core.errors import InputError
from topictool.core.escaping import unguarded
from topictool.core.records import read_records
from topictool.core.streams import display_name, open_input
from topictool.core.text import read_lines
from topictool.topics.history import Edit
from topictool.topics.model import Model

LONGEST_LABEL = 200

_NUMBER = r"(?:topic[ _]?)?(\d{1,9})(?:\.0)?"
_TOPIC = re.compile(_NUMBER, re.IGNORECASE)
_NUMBERED_LINE = re.compile(rf'"?{_NUMBER}"?(?:\s*[:=,;|]|[.)]?\s|$)(.*)', re.IGNORECASE)
_NAME_COLUMNS = ("name", "label")  # a column added to the rows of `topics` wins over theirs
_IDENTIFYING_WORDS = 10  # as many as `topics` shows


class Naming(NamedTuple):
    topic: int | str  # a number, or the present label
    name: str
    place: str = ""  # in a file, for messages
    words: Sequence[str] = ()  # the topic's top words and its label, when the file was saved
    former_label: str = ""


def identifying_words(model: Model) -> list[list[str]]:
    return model.word_lists(_IDENTIFYING_WORDS)["words"]


def relabelled(model: Model, namings: Iterable[Naming]) -> Model:
    """The model with new labels, all given at once, so that two topics can swap theirs."""
    names: dict[int, str] = {}
    namings = list(namings)
    words = identifying_words(model) if any(naming.words for naming in namings) else []
    for naming in namings:
        try:
            topic = (
                _followed(model, naming, words) if naming.words else find_topic(model, naming.topic)
            )
            name = checked_label(naming.name, topic, model.n_topics)
            if names.setdefault(topic, name) != name:
                raise InputError(f"Topic {topic} is given two names; keep one.")
        except InputError as error:
            raise InputError(f"{naming.place}: {error}".removeprefix(": ")) from error
    labels = tuple(names.get(topic, label) for topic, label in enumerate(model.labels))
    owners: dict[str, int] = {}
    for topic, label in enumerate(labels):
        first = owners.setdefault(label.casefold(), topic)
        if first != topic and (first in names or topic in names):
            raise InputError(f"Topics {first} and {topic} would both be '{label}'; vary the names.")
    old = [(topic, label) for topic, label in enumerate(model.labels) if labels[topic] != label]
    if not old:
        return model
    summary = "; ".join(f"{topic} ({label}) as {labels[topic]}" for topic, label in old)
    return model.named(labels).edited(Edit(f"labelled {summary}", old))


def _followed(model: Model, naming: Naming, words: Sequence[Sequence[str]]) -> int:
    """The topic that a row was saved for, which an edit may have renumbered since.

    Rows of `topics` have no former label and may list other words, so theirs can only redirect.
    """
    saved = set(naming.words)
    same = [topic for topic, own in enumerate(words) if set(own) == saved]
    if len(same) != 1 and naming.former_label:  # an update keeps the label and most of the words
        same = [
            topic
            for topic, label in enumerate(model.labels)
            if label == naming.former_label and 2 * len(saved & {*words[topic]}) >= len(saved)
        ]
    if len(same) == 1:
        return same[0]
    if naming.former_label:
        raise InputError(
            f"Topic {naming.topic} ({naming.former_label[:LONGEST_LABEL]}) is no longer in the"
            " model as it was; delete this line, or undo the edit that changed it."
        )
    return find_topic(model, naming.topic)


def find_topics(model: Model, topics: Iterable[int | str]) -> list[int]:
    """Each once, in the order given."""
    return list(dict.fromkeys(find_topic(model, topic) for topic in topics))


def find_topic(model: Model, topic: int | str) -> int:
    """The topic that is meant by 3, topic_3, or its label in any letter case."""
    text = str(topic).strip()
    if (number := _numbered(text, model.n_topics)) is not None:
        return number
    if text in model.labels:
        return model.labels.index(text)
    if (folded := [label.casefold() for label in model.labels]).count(text.casefold()) == 1:
        return folded.index(text.casefold())
    raise InputError(
        f"There is no topic '{text[:LONGEST_LABEL]}'; give a number from 0 to {model.n_topics - 1},"
        " or a label as `topictool topics` shows it."
    )


def _numbered(text: str, n_topics: int) -> int | None:
    number = _TOPIC.fullmatch(text)
    return int(number[1]) if number and int(number[1]) < n_topics else None


def read_namings(source: Path) -> list[Naming]:
    """Read lines such as `3: Allergy`, or a table with the columns topic and label.

    A topic whose name is left empty keeps its label.
    """
    file = display_name(source)
    with open_input(source) as stream:
        lines = list(read_lines(stream, name=file))
    filled = [(at, line.strip()) for at, line in enumerate(lines, 1) if line.strip(' ",;\t\r\n')]
    filled = [(at, line) for at, line in filled if not line.startswith("#")]
    has_header = not (filled and _NUMBERED_LINE.fullmatch(filled[0][1]))
    namings = _from_table(lines, file) if has_header else _from_lines(filled, file)
    if named := [naming for naming in namings if naming.name]:
        return named
    raise InputError(f"{file} names no topic; write lines such as `3: Allergy`.")


def _from_lines(lines: list[tuple[int, str]], file: str) -> Iterator[Naming]:
    for at, line in lines:
        if not (found := _NUMBERED_LINE.fullmatch(line)):
            raise InputError(f"{file}, line {at}: write a number and a name, as in `3: Allergy`.")
        name = found[2].rstrip(",; \t").strip()
        if quoted := re.fullmatch(r'"((?:[^"]|"")*+)"', name):
            name = quoted[1].replace('""', '"')
        yield Naming(found[1], name, f"{file}, line {at}")


def _from_table(lines: list[str], file: str) -> Iterator[Naming]:
    table = read_records(lines, file, ["topic", *_NAME_COLUMNS])
    columns = {name_key(column): column for column in table.columns}
    names = [columns[key] for key in _NAME_COLUMNS if key in columns]
    if table.columns and not (names and "topic" in columns):
        raise InputError(
            f"{file} needs the columns topic and label, or only lines such as `3: Allergy`."
        )
    for at, cells in table.records:
        name = unguarded(cells[names[0]].strip())
        words, former = (
            unguarded(cells.get(columns.get(name_key(column), ""), "").strip())
            for column in ("words", "former label")
        )
        yield Naming(cells[columns["topic"]], name, f"{file}, line {at}", words.split(), former)


def checked_label(name: object, topic: int, n_topics: int) -> str:
    name = unicodedata.normalize("NFC", str(name).strip())
    if not 0 < len(name) <= LONGEST_LABEL:
        raise InputError(f"A name must have from 1 to {LONGEST_LABEL} characters.")
    if any(unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in name):
        raise InputError("A name cannot hold a tab, a line break or a control code; take it out.")
    if (other := _numbered(name, n_topics)) not in (None, topic):
        raise InputError(f"'{name}' already means topic {other}; choose another name.")
    return " ".join(name.split())
