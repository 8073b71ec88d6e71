"""The format of the UAI inference competitions: a product of factors, with nothing named."""

import logging
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, chain
from math import prod

import numpy as np

from topictool.bn.formats import writing
from topictool.bn.formats.builder import (
    Builder,
    check_size,
    check_state_limit,
    default_name,
    numbered_states,
)
from topictool.bn.formats.source import Place, Source, excerpt, numbers, whole_number
from topictool.bn.formats.tables import ROUNDING
from topictool.bn.model import Factor, Network, Variable
from topictool.core.errors import counted

log = logging.getLogger(__name__)


class _Words:
    """The words of a file, taken from the front."""

    def __init__(self, source: Source) -> None:
        self._source = Source(source.name, re.sub(r"(?:#|//|%).*", "", source.text))
        lines = self._source.text.split("\n")
        words_by_line = list(map(str.split, lines))
        self._words = list(chain.from_iterable(words_by_line))
        self._words_through_line = list(accumulate(map(len, words_by_line)))
        self._text_before_line = list(accumulate(map(len, lines), initial=0))
        self._taken = 0

    def __len__(self) -> int:
        return len(self._words) - self._taken

    @property
    def place(self) -> Place:
        """The line of the word last taken."""
        line = bisect_right(self._words_through_line, self._taken - 1)
        return Place(self._source, self._text_before_line[line] + line)

    def take(self, count: int, meaning: str) -> list[str]:
        self._taken = min((wanted := self._taken + count), len(self._words))
        if wanted > self._taken:
            raise self.place.error(f"the file ends before {meaning}; get a whole copy.")
        return self._words[wanted - count : wanted]

    def integers(self, count: int, meaning: str) -> list[int]:
        words, place = self.take(count, meaning), self.place
        return [whole_number(word, place, meaning) for word in words]

    def integer(self, meaning: str) -> int:
        return self.integers(1, meaning)[0]

    def finish(self) -> None:
        if len(self):
            [word] = self.take(1, "")
            raise self.place.error(f"found '{excerpt(word)}' after the end; check the counts.")


def read(source: Source) -> Network:
    words = _Words(source)
    [kind] = words.take(1, "BAYES or MARKOV")
    variables = _read_variables(words)
    scopes = [_read_scope(words, variables) for _ in range(words.integer("the number of factors"))]
    factors = [_read_factor(words, scope, variables, i) for i, (scope, _) in enumerate(scopes)]
    words.finish()
    if kind.upper() == "BAYES":
        if _one_distribution_each(factors, len(variables)):
            return _directed(source, variables, factors, [place for _, place in scopes])
        log.info(
            f"{source.name} says BAYES, but its tables are not one distribution for each "
            "variable; it is read as a product of factors."
        )
    return Network(default_name(source), tuple(variables), tuple(factors), directed=False)


def parse_evidence(text: str, name: str, network: Network) -> dict[int, int]:
    """Read an .evid file: a count, and then pairs of a variable's and a state's index."""
    words = _Words(Source(name, text))
    # The 2010 competition put the number of cases first, which makes the number of words even.
    if len(words) % 2 == 0 and words.integer("the number of findings") != 1:
        raise words.place.error(
            "expected one case: the number of findings, and then a variable and a state for each."
        )
    evidence: dict[int, int] = {}
    sizes = network.state_counts
    for _ in range(words.integer("the number of findings")):
        variable, state = words.integers(2, "a variable's and a state's index")
        _check_variable(variable, len(sizes), words.place)
        if state >= sizes[variable]:
            raise words.place.error(
                f"variable {variable} has no state {state}; its last is {sizes[variable] - 1}."
            )
        if evidence.setdefault(variable, state) != state:
            raise words.place.error(f"variable {variable} is given two states; keep one.")
    words.finish()
    return evidence


def write(network: Network) -> Iterator[str]:
    numbered = all(
        variable[:2] == (str(position), tuple(map(str, range(len(variable.states)))))
        for position, variable in enumerate(network.variables)
    )
    if not numbered:
        writing.mention_loss("UAI", "the names of variables and states, which count from 0 there")
    writing.mention_labels(network, "UAI")
    writing.mention_findings(network, "UAI")
    if network.remarks:
        writing.mention_loss("UAI", "bounds, or what the cases could not tell of causes")
    yield "BAYES" if network.directed else "MARKOV"
    yield str(len(network.variables))
    yield " ".join(map(str, network.state_counts))
    yield str(len(network.factors))
    yield from (" ".join(map(str, (len(scope), *scope))) for scope, _ in network.factors)
    for _, table in network.factors:
        yield f"\n{table.size}"
        yield from writing.row_texts(table)


def _read_variables(words: _Words) -> list[Variable]:
    sizes = words.integers(words.integer("the number of variables"), "the numbers of states")
    if not sizes or 0 in sizes:
        raise words.place.error("it needs at least one variable, and a state for each.")
    check_state_limit(sum(sizes), words.place)
    states = {size: tuple(numbered_states(size, words.place)) for size in set(sizes)}
    return [Variable(str(position), states[size]) for position, size in enumerate(sizes)]


def _read_scope(words: _Words, variables: list[Variable]) -> tuple[tuple[int, ...], Place]:
    scope = tuple(words.integers(words.integer("the size of a scope"), "a scope's variables"))
    place = words.place
    _check_variable(max(scope, default=0), len(variables), place)
    check_size(len(scope), 0, place)
    if len(set(scope)) < len(scope):
        raise place.error("this scope names a variable twice; remove one.")
    return scope, place


def _check_variable(variable: int, count: int, place: Place) -> None:
    if variable >= count:
        raise place.error(f"there is no variable {variable}; the last is {count - 1}.")


def _read_factor(
    words: _Words, scope: tuple[int, ...], variables: list[Variable], position: int
) -> Factor:
    shape = [len(variables[variable].states) for variable in scope]
    size, place = words.integer(f"the size of factor {position}"), words.place
    if size != prod(shape):
        raise place.error(
            f"factor {position} declares {counted(size, 'number')} but its scope needs "
            f"{prod(shape):,}; check this table and the one before it."
        )
    values = numbers(words.take(size, f"the end of factor {position}"), place)
    if not 0 <= values.min() <= values.max() < np.inf:
        raise place.error(f"factor {position} holds a negative or infinite number; correct it.")
    return Factor(scope, values.reshape(shape))


def _one_distribution_each(factors: list[Factor], variable_count: int) -> bool:
    children = sorted(scope[-1] if scope else -1 for scope, _ in factors)
    return children == list(range(variable_count)) and all(
        table.max() < 2 and np.abs(table.sum(axis=-1) - 1).max() <= ROUNDING for _, table in factors
    )


def _directed(
    source: Source, variables: list[Variable], factors: list[Factor], places: list[Place]
) -> Network:
    builder = Builder(source)
    for variable in variables:
        builder.add_variable(variable.name, variable.states, places[0])
    for (scope, table), place in zip(factors, places, strict=True):
        *parents, child = map(str, scope)
        builder.add_table(builder.family(child, parents, place), table)
    return builder.build()
