"""Reading a formula such as `party * s(year)`.

Formulaic's parser expands the operators. Its evaluator is never used, so nothing runs as code.
"""

import re
import warnings
from typing import NamedTuple

from topictool.core.errors import InputError, UsageError

SMOOTH, LOG, CATEGORY = "s", "log", "C"
MOST_COEFFICIENTS = 500

_LONGEST, _MOST_CROSSINGS = 1000, 8  # characters; each crossing may double the terms
_MOST_BENDS = 50
_CALL = re.compile(
    r"(s|log|C|factor)\((?:`([^`]+)`|([\w.]+))"
    r"(?:, (?:df=)?(\d{1,4})|, (?:ref=|Treatment\((?:reference=)?)?(['\"])(.+)\5\)?)?\)"
)
_POWER = re.compile(r"(?:\*\*|\^)(?!\s*[23](?![\d.]|\s*(?:\*\*|\^)))")
_POWER_OF_ONE = re.compile(r"(?:[^\s)]|\([^()+*:/]*\))\s*(?:\*\*|\^)")
_EXAMPLE = "party + s(year) + log(length) + C(ward), with * or : for an interaction"


class Factor(NamedTuple):
    column: str
    function: str = ""
    freedom: int | None = None  # of a smooth curve, if it is given
    reference: str | None = None  # the level that the others are compared with

    def __str__(self) -> str:
        is_plain = self.function in ("", CATEGORY)
        return self.column if is_plain else f"{self.function}({self.column})"


type Term = tuple[Factor, ...]


class Formula(NamedTuple):
    text: str
    terms: list[Term]  # beside the intercept

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(factor.column for term in self.terms for factor in term))

    def reference_of(self, column: str) -> str | None:
        named = (each.reference for term in self.terms for each in term if each.column == column)
        return next(filter(None, named), None)


def read_formula(text: str, parameter: str = "formula") -> Formula:
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    if not isinstance(text, str):
        raise UsageError(f"`{parameter}` must be text, such as {_EXAMPLE}.")
    bare = re.sub("`[^`]*`|'[^']*'|\"[^\"]*\"", "x", text)
    crossings = len(re.findall(r"\*\*?|[:/^%]", bare))
    if len(text) > _LONGEST or crossings > _MOST_CROSSINGS or _POWER.search(bare):
        raise InputError(
            f"`{parameter}` may have {_LONGEST:,} characters, {_MOST_CROSSINGS} interaction signs"
            " and powers of 2 or 3; shorten it."
        )
    if _POWER_OF_ONE.search(bare):  # which would only cross it with itself
        raise InputError(f"`{parameter}` cannot square a column; write s(column) for a curve.")
    try:
        with warnings.catch_warnings(action="ignore"):
            parsed = DefaultFormulaParser(feature_flags=set()).get_terms(text).root
    except (FormulaicError, SyntaxError, ValueError, RecursionError, MemoryError) as error:
        side = " It has no left side, as that is always the topics' shares." * ("~" in bare)
        raise InputError(
            f"Cannot read `{parameter}`; write it like {_EXAMPLE}, and a name with spaces in"
            f" backticks.{side}"
        ) from error
    terms = sorted((term.factors for term in parsed if str(term) != "1"), key=len)
    if not terms or len(terms) == len(parsed):
        raise InputError(
            f"`{parameter}` needs a column, and its intercept; write it like {_EXAMPLE}."
        )
    if len(terms) > MOST_COEFFICIENTS:
        raise InputError(f"`{parameter}` has over {MOST_COEFFICIENTS} terms; shorten it.")
    factors = (((each.expr, each.eval_method.value) for each in term) for term in terms)
    return Formula(text.strip(), [tuple(_factor(*each) for each in term) for term in factors])


def _factor(expression: str, kind: str) -> Factor:
    if kind == "lookup":
        return Factor(expression)
    call = _CALL.fullmatch(expression)
    if not call or (call[4] and call[1] != SMOOTH) or (call[6] and call[1] in (SMOOTH, LOG)):
        raise InputError(
            f"The term {expression[:60]} is not a column, s(column), log(column) or C(column);"
            " work it out in the table, as a column of its own."
        )
    if call[4] and not 1 <= int(call[4]) <= _MOST_BENDS:
        raise InputError(
            f"The term {expression} must have from 1 to {_MOST_BENDS} degrees of freedom."
        )
    function = CATEGORY if call[1] == "factor" else call[1]
    return Factor(call[2] or call[3], function, int(call[4]) if call[4] else None, call[6])
