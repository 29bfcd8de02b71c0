"""Further questions about one applicant, asked of an engine against one clock."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from wayin.engines.protocol import Engine, Stop
from wayin.lowering.gates import Cut
from wayin.lowering.task import Task, clause_test
from wayin.native.struct import Floats
from wayin.recourse.solve import NO_RECOURSE, RECOURSE, Solution, solve_task
from wayin.recourse.spread import Control
from wayin.replay.point import new_point
from wayin.replay.single import prepare, try_plan

_OPEN = np.ones(1, np.bool_)
_KEPT_GOALS = 64
_LEAST_SECONDS = 1e-4  # no engine does anything in less


@dataclass(frozen=True, slots=True)
class Prober:
    row: Floats
    engine: Engine
    stop: Stop
    deadline: float

    @property
    def left(self) -> float:
        seconds = self.deadline - time.monotonic()
        return seconds if seconds > _LEAST_SECONDS else 0.0

    def share(self, fraction: float) -> Prober:
        """Return a prober with that part of the time left."""
        return Prober(self.row, self.engine, self.stop, time.monotonic() + fraction * self.left)

    def solve(self, task: Task, fraction: float, *, any_plan: bool = False) -> Solution:
        """Solve for a goal that the applicant does not meet as they are."""
        seconds, control = np.array([fraction * self.left]), Control(threads=1, stop=self.stop)
        return solve_task(task, self.engine, self.row[None], _OPEN, seconds, any_plan=any_plan, control=control)

    def reach(self, task: Task, fraction: float) -> tuple[bool | None, float]:
        """Return whether a plan, or doing nothing, meets the goal, or None if time ran out; and its raw value."""
        is_met, raw = self._replay(task, [math.nan] * len(task.tables.grid.actionable))
        if is_met:
            return True, raw
        solution = self.solve(task, fraction, any_plan=True)
        if solution.status[0] == RECOURSE:
            return self._replay(task, solution.replayed.plans[0])
        return False if solution.status[0] == NO_RECOURSE else None, raw

    def _replay(self, task: Task, plan: Sequence[float] | Floats) -> tuple[bool, float]:
        with task.problem.borrow(new_point) as point:
            prepare(task, point, self.row)
            cost, raw = try_plan(task, point, plan)
        return cost < math.inf, raw


class Goals:
    """One request's choices, aimed at other goals. A goal takes longer to pack than to solve, so they are kept."""

    def __init__(self, task: Task, margin: float) -> None:
        problem, self._task = task.problem, task
        self.tests = [*(clause_test(problem, clause, margin) for clause in problem.policy), *problem.rule_tests]
        self.rules = task.with_goal(problem.rule_tests)
        self._cut = {high: task.with_goal([*problem.rule_tests, Cut(0.0, high)]) for high in (True, False)}
        self.among = lru_cache(_KEPT_GOALS)(self._among)

    def beyond(self, raw: float, direction: int) -> Task:
        """Aim at the rules, and at a raw value. Rules never read the score, so that is the goal's one cut-off."""
        task = self._cut[direction > 0]
        return replace(task, goal=replace(task.goal, cut=np.full(len(task.goal.cut), raw)))

    def _among(self, indices: tuple[int, ...]) -> Task:
        return self._task.with_goal([self.tests[index] for index in indices])


def smallest_conflict(prober: Prober, goals: Goals) -> tuple[list[int], bool]:
    """Shrink tests that no plan meets together, and say whether none of those left can be dropped.

    A block is dropped only on proof that the rest still conflict, so the result conflicts whenever time runs out.
    """
    kept, is_minimal = list(range(len(goals.tests))), True
    blocks = [range(len(kept))]
    while blocks:
        block = blocks.pop()
        is_met: bool | None = True
        if rest := [index for index in kept if index not in block]:
            if not prober.left:
                return kept, False
            is_met, _ = prober.reach(goals.among(tuple(rest)), 1 / 2)
        if is_met is False:
            kept = rest
        elif len(block) > 1:
            blocks += [block[: len(block) // 2], block[len(block) // 2 :]]
        elif is_met is None:
            is_minimal = False
    return kept, is_minimal


def furthest_raw(prober: Prober, goals: Goals, raw: float, direction: int) -> tuple[float, float]:
    """Improve on a raw value that the rules allow. Return the best found, and one that is proved not to be passed.

    The target doubles its lead until it is out of reach, then bisects. Each miss is followed by a probe just
    past the best found, which ends the search if that is the best there is.
    """
    best, bound = direction * raw, math.inf
    ceiling, lead, has_missed = math.inf, max(abs(raw) / 8, 1.0), False  # the ceiling also falls when time runs out
    while best < ceiling and prober.left:
        target = min(best + lead, sys.float_info.max) if ceiling == math.inf else best + (ceiling - best) / 2
        target = max(-math.inf if has_missed else target, math.nextafter(best, math.inf))
        is_met, raw = prober.reach(goals.beyond(direction * target, direction), 1 / 3)
        has_missed = is_met is False
        if is_met:
            best, lead = direction * raw, 2 * lead
            ceiling = ceiling if best < ceiling else bound
        elif is_met is False:
            ceiling = bound = math.nextafter(target, -math.inf)
        else:
            ceiling = math.nextafter(target, -math.inf)
    return direction * best, direction * bound
