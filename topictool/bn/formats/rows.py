"""Tables given as rows labelled with their parents' states, as in BIF, DSC and XMLBIF 0.2."""

from collections.abc import Collection, Iterable, Sequence
from itertools import count, filterfalse, product, repeat
from typing import NamedTuple

import numpy as np

from topictool.bn.formats.braces import shown
from topictool.bn.formats.source import Place, excerpt, is_number
from topictool.bn.formats.tables import Family
from topictool.core.arrays import Floats
from topictool.core.errors import InputError, counted, listed

_JOINT = "\0"  # a label is held as one string, which takes a tenth of the memory of its words


class LabelledRows(NamedTuple):
    labels: Iterable[Sequence[str]]
    texts: Sequence[str]  # the numbers of each row
    default: str | None  # the numbers of every row that is not listed
    places: Iterable[Place]  # of the rows; walked only to report a fault


def placed(rows: LabelledRows, family: Family, keys: Sequence[Sequence[str]]) -> Floats:
    """Put the rows in order. `keys` holds the words that labels use for each parent's states.

    NumPy converts the whole table in one call, in which a row that repeats appears once.
    """
    labels = list(map(_JOINT.join, rows.labels))
    texts = rows.texts if rows.default is None else (*rows.texts, rows.default)
    distinct = dict(zip(dict.fromkeys(texts), count()))
    unlisted = -1 if rows.default is None else distinct[rows.default]
    unplaced = dict(zip(labels, map(distinct.__getitem__, rows.texts), strict=True))
    twice = len(unplaced) < len(labels)
    order = list(map(unplaced.pop, map(_JOINT.join, product(*keys)), repeat(unlisted)))
    values = _parsed(list(distinct), family.shape[-1])
    if twice or unplaced or values is None:
        words = (label.split(_JOINT) if label else [] for label in labels)
        raise _first_fault(rows._replace(labels=words), family, keys)
    if rows.default is None and len(labels) < len(order):
        raise family.place.error(
            f"{family.row_name(order.index(unlisted))} is missing ({len(labels):,} of "
            f"{counted(len(order), 'row')} given); add it, or a default row."
        )
    return values.take(order, axis=0)


def _parsed(texts: list[str], width: int) -> Floats | None:
    """A row for each text, unless one of them is not `width` numbers."""
    if not texts:
        return np.empty((0, width))
    lines = [text.replace(",", " ").replace("\n", " ") for text in texts]
    if not any(map(str.strip, lines)):
        return None
    try:
        values = np.loadtxt(lines, comments=None, ndmin=2)
    except ValueError:
        return None
    return values if values.shape == (len(texts), width) else None


def _first_fault(rows: LabelledRows, family: Family, keys: Sequence[Sequence[str]]) -> InputError:
    seen: set[tuple[str, ...]] = set()
    known = [dict.fromkeys(words) for words in keys]
    for label, text, place in zip(map(tuple, rows.labels), rows.texts, rows.places, strict=False):
        if fault := _label_fault(label, seen, family, known) or _number_fault(text, family):
            return place.about(family.place.node).error(f"this row {fault}")
        seen.add(label)
    return family.place.error(f"the default row {_number_fault(rows.default or '', family)}")


def _label_fault(
    label: tuple[str, ...],
    seen: set[tuple[str, ...]],
    family: Family,
    keys: Sequence[Collection[str]],
) -> str:
    if label in seen:
        return f"repeats ({excerpt(', '.join(label))}); remove one of the two."
    if len(label) != len(keys):
        states, parents = counted(len(label), "state"), counted(len(keys), "parent")
        return f"names {states} for {parents}; name one for each."
    for word, known, parent in zip(label, keys, family.variables, strict=False):
        if word not in known:
            return f"names '{excerpt(word)}', but the states of {parent.name} are {listed(known)}."
    return ""


def _number_fault(text: str, family: Family) -> str:
    words = text.replace(",", " ").split()
    if word := next(filterfalse(is_number, words), ""):
        return f"has '{shown(word)}' where a number or a semicolon should be."
    if len(words) != family.shape[-1]:
        states = counted(family.shape[-1], "state")
        return f"has {counted(len(words), 'number')} for {states}; give one for each."
    return ""
