"""Which parts of the policy an applicant fails, and which way their score would have to move."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wayin.lowering.gates import Cut, with_cuts
from wayin.lowering.problem import Problem
from wayin.lowering.scorer import reading
from wayin.model.applicants import Rows
from wayin.model.conditions import AllOf, AnyOf, Condition, ScoreTest, leaves
from wayin.model.expressions import Clause
from wayin.native.struct import Bools2, Ints
from wayin.recourse.views import testing
from wayin.replay.decide import decide


def score_tests(clause: Clause) -> list[ScoreTest]:
    return [leaf for leaf in leaves(clause.condition) if isinstance(leaf, ScoreTest)]


@dataclass(frozen=True, slots=True)
class Standing:
    failed: Bools2  # [applicant, clause of the policy]
    direction: Ints  # 1 or -1 towards the nearest score that would pass; 0 if theirs passes, or if none would


def standing(problem: Problem, rows: Rows) -> Standing:
    view, cuts = problem.derived(_questions)
    decisions, clauses = decide(view, rows), len(problem.policy)
    failed, direction = decisions.broken[:, :clauses], np.zeros(len(rows), np.int64)
    if cuts:
        scores = np.array([reading(problem.tables.scorer.scale, cut.raw)[0] for cut in cuts])
        gaps = np.where(decisions.broken[:, clauses + 1 :], np.inf, scores - decisions.score[:, None])
        nearest = np.abs(gaps).argmin(axis=1)
        gap, sides = gaps[np.arange(len(rows)), nearest], np.array([1 if cut.high else -1 for cut in cuts])
        is_short = decisions.broken[:, clauses] & np.isfinite(gap)
        direction[is_short] = np.where(gap == 0, sides[nearest], np.sign(gap))[is_short]
    return Standing(failed, direction)


def _questions(problem: Problem) -> tuple[Problem, Sequence[Cut]]:
    """Ask of each clause, then of all those that read the score, then of those again with the score at each cut-off."""
    scale = problem.tables.scorer.scale
    tests = {test: with_cuts(test, scale) for clause in problem.policy for test in score_tests(clause)}
    cuts = list(dict.fromkeys(cut for cut in tests.values() if isinstance(cut, Cut)))

    def at(condition: Condition, raw: float) -> Condition:
        if isinstance(condition, AllOf | AnyOf):
            return type(condition)(tuple(at(part, raw) for part in condition.parts))
        if isinstance(condition, ScoreTest) and isinstance(cut := tests[condition], Cut):
            return AllOf(()) if (raw >= cut.raw if cut.high else raw <= cut.raw) else AnyOf(())
        return condition

    scored = AllOf(tuple(clause.condition for clause in problem.policy if score_tests(clause)))
    further = [Clause("", each, frozenset(), False) for each in (scored, *(at(scored, cut.raw) for cut in cuts))]
    return testing(problem, [*problem.policy, *further]), cuts
