"""Answering one question for each of a stream of cases."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from topictool.bn import engines
from topictool.bn.case_files import Cases
from topictool.bn.exact import junction_tree
from topictool.bn.exact.batches import answer_findings, plan_cases
from topictool.bn.exact.ordering import table_size
from topictool.bn.exact.plan import Plan, TooLargeError
from topictool.bn.findings import merge_findings
from topictool.bn.question import UNOBSERVED, Effort, Question
from topictool.bn.reduction import ImpossibleError
from topictool.core.arrays import Bools, Floats
from topictool.core.errors import located

_MOST_NUMBERS = 1 << 19  # in one batch of answers


class Answers(NamedTuple):
    """Each case has a row: the entries of the question's tables, one table after another."""

    ids: list[int | str]
    method: str
    possible: Bools
    probabilities: Floats
    errors: Floats | None = None


class CaseAnswerer:
    """Plans once for all cases. Where that cannot be, it takes them one by one."""

    def __init__(self, question: Question, method: str, effort: Effort) -> None:
        self._question, self._method, self._effort = question, method, effort
        self._plan: Plan | None = None
        self.may_approximate = method not in (engines.AUTO, engines.EXACT)
        with suppress(TooLargeError):  # impossible shared evidence is an error, not a marked row
            junction_tree.log_mass(question.network, question.evidence)

    def answer(self, cases: Cases) -> Iterator[Answers]:
        plan = self._plan_for(cases.observed)
        if plan is None or not plan.fits:
            for case_id, states in zip(cases.ids, cases.states.tolist(), strict=True):
                findings = dict(zip(cases.observed, states, strict=True))
                with located(f"Case {case_id}"):
                    alone = self._answer_alone(case_id, findings)
                yield alone
            return
        counts = dict(enumerate(plan.network.state_counts))
        size = int(_MOST_NUMBERS // (1 + sum(table_size(s, counts) for s in plan.wanted))) + 1
        for start in range(0, len(cases.ids), size):
            ids = cases.ids[start : start + size]
            log_evidence, tables = answer_findings(plan, cases.states[start : start + size])
            rows = np.hstack([table.reshape(len(ids), -1) for table in tables])
            yield Answers(ids, engines.EXACT, log_evidence > -np.inf, rows)

    def _plan_for(self, observed: tuple[int, ...]) -> Plan | None:
        if self._method not in (engines.AUTO, engines.EXACT):
            return None
        if self._plan is None or self._plan.per_case != observed:
            question, is_first = self._question, self._plan is None
            self._plan = plan_cases(question.network, observed, question.scopes, question.evidence)
            # The first batch settles the columns, and no unmarked row may be approximate.
            if is_first and self._method == engines.AUTO and not self._plan.fits:
                self.may_approximate = True
        return self._plan

    def _answer_alone(self, case_id: int | str, states: dict[int, int]) -> Answers:
        question = self._question
        method = self._method if self.may_approximate else engines.EXACT
        own = [finding for finding in states.items() if finding[1] != UNOBSERVED]
        try:
            findings = merge_findings(question.network, [*question.evidence.findings.items(), *own])
            question = replace(question, evidence=replace(question.evidence, findings=findings))
            with _without_notices():
                found = engines.answer(question, method, self._effort)
        except ImpossibleError:
            return Answers([case_id], engines.EXACT, np.array([False]), np.empty((1, 0)))
        errors = np.concatenate(found.errors, axis=None)[None] if found.errors else None
        probabilities = np.concatenate(found.tables, axis=None)[None]
        return Answers([case_id], found.method, np.array([True]), probabilities, errors)


@contextmanager
def _without_notices() -> Iterator[None]:
    """An engine sums up each answer in a line, which over many cases would bury all else."""
    log = logging.getLogger(__package__)
    level = log.level
    log.setLevel(logging.WARNING)
    try:
        yield
    finally:
        log.setLevel(level)
