"""Other questions about a lowered problem, put so that `decide` answers them for many rows at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from wayin.lowering.formulas import pack_formulas
from wayin.lowering.gates import Both, Test, pack_gates, with_cuts
from wayin.lowering.problem import Problem
from wayin.model.expressions import Clause

ALWAYS = Both(True, ())


def as_written(problem: Problem, clauses: Sequence[Clause]) -> list[Test]:
    """Return the test of each clause at the score itself, with no margin or tolerance."""
    return [with_cuts(clause.condition, problem.tables.scorer.scale) for clause in clauses]


def deciding(problem: Problem, approve_if: Sequence[Test], rules: Sequence[Test]) -> Problem:
    """Return the problem with other tests behind `Decisions.approved` and `Decisions.broken`."""
    decision = pack_gates([Both(True, tuple(approve_if)), *rules], problem.form_of)
    return replace(problem, tables=replace(problem.tables, decision=decision), _derived={}, _idle={})


def testing(problem: Problem, clauses: Sequence[Clause]) -> Problem:
    """Return a problem whose `Decisions.broken` says which of `clauses` fail."""
    return deciding(replace(problem, rules=tuple(clauses)), [], as_written(problem, clauses))


def scoring(problem: Problem) -> Problem:
    """Return a problem that only scores, and reads a formula's value from the row like any other number."""
    return testing(replace(problem, tables=replace(problem.tables, formulas=pack_formulas({}))), [])
