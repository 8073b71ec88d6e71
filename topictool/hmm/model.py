"""A hidden Markov model over discrete symbols, and its file: JSON that people can write."""

import json
import logging
import math
import re
import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, repeat
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from topictool.core.arrays import Floats
from topictool.core.errors import InputError, UsageError, counted, listed, located
from topictool.core.files import keep_copy
from topictool.core.outputs import Kind, Output, starting_like
from topictool.core.streams import display_name, read_whole
from topictool.core.text import decode

log = logging.getLogger(__name__)

HMM = Kind(
    "a hidden Markov model",
    (".json",),
    starting_like(rb'(?i)\W*?\{(?=.*"states"\s*:)(?=.*"symbols"\s*:)'),
)

_MOST_STATES = 4096
_SIZE_LIMIT = 1_000_000_000  # bytes; the most states take under half of it
_FIELDS = ("states", "symbols", "start", "transition", "emission")
_NAME = re.compile(r"[^\ud800-\udfff]+")  # JSON can spell half a character; UTF-8 cannot
_SUM_TOLERANCE = 0.0011  # lets three times 0.333 pass


@dataclass(frozen=True, eq=False)
class HiddenMarkovModel:
    """States and symbols are known by their positions, and every row sums to 1."""

    states: tuple[str, ...]
    symbols: tuple[str, ...]
    start: Floats  # P(first state)
    transition: Floats  # [state, next state]
    emission: Floats  # [state, symbol]

    def save(self, output: Path | str) -> None:
        """Write the model's JSON file."""
        write_model(as_model(self), Output(Path(output), HMM))


type ModelSource = HiddenMarkovModel | Path | str


def as_model(model: ModelSource) -> HiddenMarkovModel:
    """Read a path. An object gets the same checks, since kernels trust their tables."""
    if isinstance(model, str | PathLike):
        return read_model(model)
    if not isinstance(model, HiddenMarkovModel):
        raise UsageError(f"A model is a HiddenMarkovModel or a path, not a {type(model).__name__}.")
    with located("The model"):
        return _model({key: _as_lists(getattr(model, key)) for key in _FIELDS})


def _as_lists(field: Any) -> Any:
    """As JSON would give it: lists of Python's own numbers and strings."""
    if isinstance(field, list | tuple):
        return list(map(_as_lists, field))
    return field.tolist() if hasattr(field, "tolist") else field


def paths_among(*sources: object) -> list[Path]:
    return [Path(source) for source in sources if isinstance(source, str | PathLike)]


def check_state_count(n_states: int) -> None:
    if n_states > _MOST_STATES:
        raise InputError(f"{n_states:,} states are too many; the limit is {_MOST_STATES:,}.")


def draw_sequences(
    model: HiddenMarkovModel, count: int, length: int, seed: int
) -> Iterator[Iterator[tuple[str, str]]]:
    """Yield each sequence as a stream of (state, symbol). Finish one before taking the next."""
    start, transition, emission = map(_thresholds, (model.start, model.transition, model.emission))
    states, symbols, rng = model.states, model.symbols, np.random.default_rng(seed)
    draws = chain.from_iterable(rng.random(shape).tolist() for shape in repeat((1024, 2)))

    def steps() -> Iterator[tuple[str, str]]:
        next_states = start
        for state_draw, symbol_draw in islice(draws, length):
            state = bisect_right(next_states, state_draw)
            yield states[state], symbols[bisect_right(emission[state], symbol_draw)]
            next_states = transition[state]

    return (steps() for _ in range(count))


def _thresholds(rows: Floats) -> Any:
    """Running sums that end on exactly 1, so that rounding never picks an outcome of chance 0."""
    sums = rows.cumsum(axis=-1)
    return (sums / sums[..., -1:]).tolist()


def read_model(source: Path | str) -> HiddenMarkovModel:
    """Read and check a model's JSON file."""
    text = decode(read_whole(source, _SIZE_LIMIT, "a model"), name=display_name(source))
    with located(display_name(source)):
        return _model(_fields(text))


def write_model(model: HiddenMarkovModel, output: Output) -> None:
    """Write a row to a line, with every digit, so that reading it back changes nothing."""

    def line(values: Sequence[str] | Floats) -> str:
        text = json.dumps(list(values), ensure_ascii=False)
        return text if text.isprintable() else json.dumps(list(values))

    def table(rows: Floats) -> str:
        return "[\n    " + ",\n    ".join(map(line, rows)) + "\n  ]"

    lists = [line(model.states), line(model.symbols), line(model.start)]
    values = [*lists, table(model.transition), table(model.emission)]
    body = ",\n".join(f'  "{key}": {value}' for key, value in zip(_FIELDS, values, strict=True))
    if output.path.exists() and _names_given_in(output.path) - set(model.states):
        copy = keep_copy(output.path)
        log.info("%s has names of states that the new model lacks; kept as %s.", output.path, copy)
    output.write(f"{{\n{body}\n}}\n".encode())


def _names_given_in(path: Path) -> set[str]:
    """The names that the user gave to states. An unreadable file is taken to have some."""
    try:
        return {name for name in read_model(path).states if not re.fullmatch(r"s\d+", name)}
    except InputError:
        return {""} if path.stat().st_size else set()


def _fields(text: str) -> dict[str, Any]:
    try:
        fields = json.loads(text, object_pairs_hook=_without_repeats)
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(
            f"line {error.lineno}, column {error.colno} is not JSON ({error.msg}); "
            "mend it, or check that the model comes before the sequences."
        ) from error
    except (RecursionError, ValueError) as error:
        raise InputError("its lists or numbers are far too long or deep for a model.") from error
    missing = [key for key in _FIELDS if not isinstance(fields, dict) or key not in fields]
    if missing:
        raise InputError(f"no {listed(missing)}; a model is a JSON object with {listed(_FIELDS)}.")
    return dict(fields)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    _check_distinct([key.lower() for key, _ in pairs], "the keys")
    return {key.lower(): value for key, value in pairs}


def _model(fields: dict[str, Any]) -> HiddenMarkovModel:
    states, symbols = _names(fields, "states"), _names(fields, "symbols")
    check_state_count(len(states))
    for symbol in symbols:
        if symbol.split() != [symbol]:
            raise InputError(f"white space separates symbols, so take it out of {symbol!r}.")
    return HiddenMarkovModel(
        states,
        symbols,
        _distribution(fields["start"], "start", len(states), "state"),
        _table(fields, "transition", states, len(states), "state"),
        _table(fields, "emission", states, len(symbols), "symbol"),
    )


def _names(fields: dict[str, Any], key: str) -> tuple[str, ...]:
    values = fields[key]
    if not (isinstance(values, list) and values and all(map(_is_name, values))):
        raise InputError(f'{key} must be a list of names, such as ["a", "b"].')
    names = [unicodedata.normalize("NFC", str(value)) for value in values]
    _check_distinct(names, key)
    return tuple(names)


def _is_name(value: object) -> bool:
    return type(value) in (str, int) and bool(_NAME.fullmatch(str(value)))


def _check_distinct(names: list[str], place: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{name!r} is among {place} {count} times; keep one.")


def _table(
    fields: dict[str, Any], key: str, states: tuple[str, ...], size: int, noun: str
) -> Floats:
    rows = fields[key]
    if not isinstance(rows, list) or len(rows) != len(states):
        raise InputError(f"{key} must be a list of {counted(len(states), 'row')}, one per state.")
    places = (f"{key} row {number} ({state})" for number, state in enumerate(states, 1))
    return np.array([_distribution(*pair, size, noun) for pair in zip(rows, places, strict=True)])


def _distribution(values: object, place: str, size: int, noun: str) -> Floats:
    if not isinstance(values, list) or len(values) != size:
        raise InputError(f"{place} must be a list of {counted(size, 'number')}, one per {noun}.")
    for number, value in enumerate(values, 1):
        if type(value) not in (int, float) or not 0 <= value <= 1 + _SUM_TOLERANCE:
            raise InputError(f"entry {number} of {place} must be a number from 0 to 1, unquoted.")
    total = math.fsum(values)
    if abs(total - 1) > _SUM_TOLERANCE:
        raise InputError(f"{place} sums to {total:.6g}; make it sum to 1.")
    return np.array(values, np.float64) / (total if abs(total - 1) > 1e-12 else 1.0)
