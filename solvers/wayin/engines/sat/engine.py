"""Which problems `sat` takes, and whether it states them whole or by cases."""

from __future__ import annotations

from functools import partial

from wayin.engines.protocol import Batch, Progress
from wayin.engines.refine import Attempt, averages, solve_batch
from wayin.engines.sat.bisection import GUARD, start
from wayin.engines.sat.cases import solve_by_cases
from wayin.lowering.problem import Problem
from wayin.lowering.task import Task
from wayin.model.conditions import Formula, Operation


class Sat:
    name = "sat"

    def unsupported(self, problem: Problem) -> str | None:
        for feature, formula in problem.tables.formulas.exact.items():
            if _degree(problem, formula) > 1:
                return f"the formula of {problem.document.features[feature].name!r} is not linear"
        return averages(problem)

    def solve(self, task: Task, batch: Batch, progress: Progress) -> None:
        method = partial(Attempt.solve, guard=GUARD, start=start) if task.tables.scorer.is_forest else solve_by_cases
        solve_batch(self.name, method, task, batch, progress)


def _degree(problem: Problem, formula: Formula) -> int:
    """Return 0 for a formula that no plan changes, 1 if it is linear in what plans change, and else more."""
    if not isinstance(formula, Operation):
        return int(isinstance(formula, int) and problem.tables.grid.varies[formula])
    left, right = _degree(problem, formula.left), _degree(problem, formula.right)
    return {"*": left + right, "/": left + 2 * right}.get(formula.operator, max(left, right))
