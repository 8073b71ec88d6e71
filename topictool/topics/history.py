"""The record of a model's edits, each with what it takes to undo it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from topictool.topics.parts import Columns

ARRAY_PREFIX = "before_edit_"
UNDOABLE_UPDATES = 10  # each takes a whole earlier model

_BRIEF = 160  # characters

type Move = tuple[int | None, int | None]  # a topic's numbers before and after


class Shape(NamedTuple):
    """How the topics were before a merge, a split or a drop."""

    owners: Sequence[int]
    seed_words: Mapping[str, Sequence[str]]
    heirs: Sequence[Sequence[int]]
    moves: Sequence[Move]
    split_topic: int | None = None


class Edit(NamedTuple):
    summary: str
    labels: Sequence[tuple[int, str]] = ()  # as they were; all of them, if the shape changed
    shape: Shape | None = None
    split_parts: Columns | None = None  # those that a split replaced
    marks_before_update: int | None = None

    @property
    def brief(self) -> str:
        return self.summary if len(self.summary) <= _BRIEF else f"{self.summary[:_BRIEF]}…"


def history_to_stored(
    history: Sequence[Edit],
) -> tuple[list[dict[str, Any]], dict[str, NDArray[Any]]]:
    facts = [edit._replace(split_parts=None)._asdict() for edit in history]
    arrays = {
        f"{ARRAY_PREFIX}{number}_{name}": array
        for number, edit in enumerate(history)
        if edit.split_parts
        for name, array in edit.split_parts._asdict().items()
    }
    return facts, arrays


def history_from_stored(
    facts: Sequence[Mapping[str, Any]], arrays: Mapping[str, NDArray[Any]]
) -> tuple[Edit, ...]:
    """Raises KeyError, TypeError or ValueError if it is unsound."""
    history = []
    for number, edit in enumerate(Edit(**each) for each in facts):
        shape, parts = edit.shape and Shape(*edit.shape), None
        if shape and shape.split_topic is not None:
            parts = Columns(*(arrays[f"{ARRAY_PREFIX}{number}_{name}"] for name in Columns._fields))
        history.append(edit._replace(shape=shape, split_parts=parts))
    return tuple(history)
