"""Merging and dropping topics, undoing any edit, and the table of old and new numbers."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from topictool.core.errors import InputError, UsageError, counted, listed, whole
from topictool.core.table import Table
from topictool.core.table_text import Row
from topictool.topics.history import UNDOABLE_UPDATES, Edit, Move, Shape
from topictool.topics.labels import LONGEST_LABEL, checked_label, find_topics
from topictool.topics.lda import Lda
from topictool.topics.model import Model
from topictool.topics.parts import DROPPED, Columns
from topictool.topics.themes import find_themes

_MOST_JOINED_LABELS = 3
_MOST_NAMED = 10_000  # a record names every topic


def merged(model: Lda, topics: Iterable[int | str], label: str | None = None) -> Lda:
    """The merged topic takes the lowest of their numbers."""
    chosen = sorted(find_topics(model, topics))
    if len(chosen) < 2:
        raise UsageError("Give two or more different `topics` to merge, or else `to`.")
    groups = [chosen if topic == chosen[0] else [topic] for topic in range(model.n_topics)]
    groups = [group for group in groups if group is chosen or group[0] not in chosen]
    others = [model.labels[group[0]] for group in groups if group is not chosen]
    if label is None:
        name = _unlike(_joined_label(model, chosen), others)
    elif (name := checked_label(label, chosen[0], len(groups))).casefold() in _folded(others):
        raise InputError(f"Another topic is called '{name}'; choose another name.")
    summary = f"merged {described(model, chosen)} into {chosen[0]} ({name})"
    return _regrouped(model, groups, {chosen[0]: name}, summary)


def merged_down(model: Lda, n_topics: int) -> Lda:
    """With a topic for each of that many themes."""
    if whole("to", n_topics) >= model.n_topics:
        has = counted(model.n_topics, "topic")
        raise InputError(f"The model has {has}; give `to` a smaller number.")
    themes = sorted(find_themes(model, n_topics), key=lambda theme: min(theme.topics))
    groups = [sorted(theme.topics) for theme in themes]
    taken = [model.labels[group[0]] for group in groups if len(group) == 1]
    names = {}
    for number, (group, theme) in enumerate(zip(groups, themes, strict=True)):
        if len(group) > 1:
            names[number] = _unlike(theme.name, taken)
            taken.append(names[number])
    merges = "; ".join(f"{_numbers(groups[new])} into {new} ({names[new]})" for new in names)
    summary = f"merged {model.n_topics} topics down to {n_topics}: {merges}"
    return _regrouped(model, groups, names, summary)


def dropped(model: Lda, topics: Iterable[int | str]) -> Lda:
    if not (chosen := sorted(find_topics(model, topics))):
        raise UsageError("Give the `topics` to drop.")
    if len(chosen) == model.n_topics:
        raise InputError("That would drop every topic; keep at least one.")
    groups = [[topic] for topic in sorted(set(range(model.n_topics)) - set(chosen))]
    return _regrouped(model, groups, {}, f"dropped {described(model, chosen)}")


def undone(model: Model, before_updates: Iterable[Model] = ()) -> Model:
    """The model as it was before its last edit. That of an update is among `before_updates`."""
    if not model.history:
        raise InputError("There is no edit to undo.")
    edit = model.history[-1]
    if edit.marks_before_update is not None:
        earlier = _before_update(model, edit.marks_before_update, before_updates)
    elif edit.shape:
        earlier = _reshaped_back(Lda.needed(model, "this edit"), edit, edit.shape)
    else:
        labels = dict(enumerate(model.labels)) | dict(edit.labels)
        earlier = model.named(list(labels.values()))
    history = earlier.history[: len(model.history) - 1]
    return replace(earlier, history=history, marks=model.marks).marked()


def recorded(
    before: Lda, after: Lda, summary: str, moves: Sequence[Move], split_topic: int | None = None
) -> Lda:
    """`after`, with what it takes to get `before` back."""
    heirs = before.meaning.heirs if before.meaning else ()
    shape = Shape(before.owners.tolist(), before.seed_words, heirs, moves, split_topic)
    replaced = None
    if split_topic is not None:
        replaced = before.by_part.columns.take(np.flatnonzero(before.owners == split_topic))
    return after.edited(Edit(summary, list(enumerate(before.labels)), shape, replaced))


def described(model: Model, topics: Sequence[int]) -> str:
    return listed((f"{topic} ({model.labels[topic]})" for topic in topics), _MOST_NAMED)


def moves_between(before: Model, after: Model) -> list[Move]:
    """Of one edit, or of its undoing."""
    if len(after.history) < len(before.history):
        return [(new, old) for old, new in moves_between(after, before)]
    shape = after.history[-1].shape if after is not before else None
    return (
        [(old, new) for old, new in shape.moves]
        if shape
        else [(k, k) for k in range(after.n_topics)]
    )


def renumbering_table(before: Model, after: Model) -> Table:
    """A row for each old and new number that belong together. People see the others as ranges."""
    moves = moves_between(before, after)
    moves = sorted(moves, key=lambda move: [after.n_topics if n is None else n for n in move[::-1]])
    olds, news = (Counter(numbers) for numbers in zip(*moves, strict=True))
    rows = [
        (old, new, before.labels[old or 0] if new is None else after.labels[new])
        for old, new in moves
    ]

    def shift(row: Row) -> int | None:
        """None for a topic that was edited."""
        old, new, label = row
        is_alone = None not in (old, new) and olds[old] == news[new] == 1
        return new - old if is_alone and before.labels[old] == label else None

    shown: list[Row] = []
    for step, group in groupby(rows, shift):
        first, *_, last = 2 * (run := list(group))
        if step is None:
            shown += [(_or_none(old), _or_none(new), label) for old, new, label in run]
        elif step and first is last:
            shown.append((str(first[0]), str(first[1]), first[2]))
        elif step:
            ranges = (f"{first[side]} to {last[side]}" for side in (0, 1))
            shown.append((*ranges, f"({counted(len(run), 'other')})"))
    header = ["old", "new", "label"]
    return Table(header, rows, forms={"table": Table(header, shown)})


def _regrouped(
    model: Lda, groups: Sequence[Sequence[int]], names: Mapping[int, str], summary: str
) -> Lda:
    """Each group of topics becomes one, and a topic in none is dropped."""
    numbers = {old: new for new, group in enumerate(groups) for old in group}
    owners = np.array([numbers.get(owner, DROPPED) for owner in model.owners.tolist()])
    labels = [names.get(new, model.labels[group[0]]) for new, group in enumerate(groups)]
    seed_words: dict[str, tuple[str, ...]] = {}
    for name, words in model.seed_words.items():
        if (new := numbers.get(model.labels.index(name))) is not None:
            seed_words[labels[new]] = (*seed_words.get(labels[new], ()), *words)
    after = replace(model.by_part.grouped(owners, labels), seed_words=seed_words)
    moves = [(old, numbers.get(old)) for old in range(model.n_topics)]
    return recorded(model, after, summary, moves)


def _reshaped_back(model: Lda, edit: Edit, shape: Shape) -> Lda:
    owners, columns = np.array(shape.owners), model.by_part.columns
    if edit.split_parts:
        was_split = owners == shape.split_topic
        both: Columns = columns.take(range(len(owners) - was_split.sum())).beside(edit.split_parts)
        columns = both.take(np.argsort(was_split, kind="stable").argsort())
    meaning = model.meaning and replace(model.meaning, heirs=shape.heirs)
    parts = replace(
        model.by_part, meaning=meaning, seed_words=shape.seed_words, **columns._asdict()
    )
    return parts.grouped(owners, [label for _, label in edit.labels])


def _before_update(model: Model, n_marks: int, candidates: Iterable[Model]) -> Model:
    for earlier in candidates:
        is_its_batches = list(earlier.training.batches) == list(model.training.batches[:-1])
        if is_its_batches and earlier.marks == model.marks[:n_marks]:
            return earlier
    raise InputError(
        "The last edit is an update, and the model from before it is not beside this one, where"
        f" those of the last {UNDOABLE_UPDATES} are kept; put it back, or train again."
    )


def _joined_label(model: Model, topics: Sequence[int]) -> str:
    by_size = sorted(topics, key=lambda topic: -model.sizes[topic])
    names = [name for topic in by_size for name in model.labels[topic].split(" + ")]
    return " + ".join(names[:_MOST_JOINED_LABELS])[: LONGEST_LABEL - 10].strip()


def _unlike(name: str, others: Iterable[str]) -> str:
    taken = _folded(others)
    names = (f"{name} ({n})" if n > 1 else name for n in range(1, len(taken) + 2))
    return next(each for each in names if each.casefold() not in taken)


def _folded(labels: Iterable[str]) -> set[str]:
    return set(map(str.casefold, labels))


def _numbers(topics: Iterable[int]) -> str:
    return ", ".join(map(str, topics))


def _or_none(number: int | None) -> str:
    return "(none)" if number is None else str(number)
