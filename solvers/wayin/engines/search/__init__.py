"""The `search` engine: branch and bound over boxes of step counts, compiled with Numba."""

from __future__ import annotations

from wayin.engines.protocol import Batch, Progress
from wayin.engines.search.passes import NO_LIMIT, search_rows
from wayin.engines.search.state import new_search
from wayin.lowering.problem import Problem
from wayin.lowering.task import Task


class SearchEngine:
    name = "search"

    def unsupported(self, problem: Problem) -> str | None:
        return None

    def solve(self, task: Task, batch: Batch, progress: Progress) -> None:
        self.advance(task, batch, progress, NO_LIMIT)

    def advance(self, task: Task, batch: Batch, progress: Progress, most_nodes: int) -> int:
        """Visit at most `most_nodes` boxes for each applicant, and return how many applicants are still open."""
        with task.problem.borrow(new_search) as search:
            asked = batch.rows, batch.barred, batch.any_plan, most_nodes, batch.stop.flag
            return search_rows(task, search, *asked, progress.plans, progress.cost, progress.bound, progress.seconds)


ENGINE = SearchEngine()
