"""A local search for good plans, so that a hard applicant has one in hand when time runs out. It proves nothing."""

from __future__ import annotations

import math

import numpy as np

from wayin.engines.search.state import Search, barring_set, cheaper_than, offer
from wayin.lowering.gates import ALL, HIGH, LOW
from wayin.lowering.grid import NUMBER
from wayin.lowering.task import Task
from wayin.native.clock import now
from wayin.native.jit import inline, kernel
from wayin.native.struct import Bools2
from wayin.replay.plans import follow_causes, may_act, set_plan
from wayin.replay.values import last_count

_PATIENCE = 24  # moves without gain, for each actionable feature, before a kick


@inline
def _uniform(search: Search) -> float:
    """Draw from 0..1 by the minimal standard generator, which each applicant starts afresh."""
    search.random = search.random * 48271 % 2147483647
    return search.random / 2147483647


@kernel
def _random_count(task: Task, search: Search, f: int) -> float:
    point, splits = search.point, search.splits
    least, most, draw = point.least[f], point.most[f], _uniform(search)
    thresholds = splits.start[f + 1] - splits.start[f]
    if draw < 0.1:
        return 0.0
    if task.tables.grid.kind[f] != NUMBER:
        return float(least + np.floor(_uniform(search) * (most - least + 1)))
    if thresholds:
        for _ in range(8):
            count = last_count(
                task.tables, point, f, splits.threshold[splits.start[f] + int(_uniform(search) * thresholds)]
            )
            count += count >= 0  # the first count across the threshold
            if least <= count <= most:
                return count
    end = most if least == 0 or (most > 0 and _uniform(search) < 0.5) else least
    return float(np.rint(end * (1.0 if draw > 0.75 else _uniform(search) ** 3)))


@kernel
def _move(task: Task, search: Search, index: int, count: float) -> None:
    """Set one count of the plan, then take back others at random until the plan is within the limits."""
    actionable, plan = task.tables.grid.actionable, search.plan
    plan[index] = count if count != 0 else math.nan
    limit, start = cheaper_than(task, search.best_cost), int(_uniform(search) * len(plan))
    for turn in range(len(plan) + 1):
        excess = set_plan(task, search.point, plan) - limit if limit < math.inf else -1.0
        if excess <= 0 and set_plan(task, search.point, plan) < math.inf:
            return
        other = (start + turn) % len(plan) if turn < len(plan) else index
        if plan[other] == plan[other] and (other != index or turn == len(plan)):
            steps = abs(plan[other]) - np.ceil(excess / task.unit[actionable[other]])
            is_kept = 0 < steps < abs(plan[other]) and task.tables.grid.kind[actionable[other]] == NUMBER
            plan[other] = math.copysign(steps, plan[other]) if is_kept else math.nan


@kernel
def _merit(task: Task, search: Search, barred: Bools2, sign: float) -> tuple[int, float]:
    """Offer the plan, and rank it by the conditions that it meets and then by its score."""
    goal, point = task.goal, search.point
    offer(task, search, barred)
    met = -len(goal.operator) * (not follow_causes(task, point) or barring_set(search.plan, barred) >= 0)
    for gate in range(len(goal.operator)):
        if goal.operator[gate] == ALL:
            for part in goal.parts[goal.start[gate] : goal.start[gate + 1]]:
                met += point.truth[part] and goal.operator[part] not in (ALL, HIGH, LOW)
    return met, sign * point.raw


@kernel
def _shrink(task: Task, search: Search, barred: Bools2) -> None:
    """Take back as much of each action of the best plan as bisection finds that it can spare."""
    plan, best = search.plan, search.best
    for index in range(len(plan)):
        enough, short = abs(best[index]), -1.0
        sign, is_number = (
            math.copysign(1.0, best[index]),
            task.tables.grid.kind[task.tables.grid.actionable[index]] == NUMBER,
        )
        while enough - short > 1 and enough - short > enough / 64 and (is_number or short < 0):
            for other in range(len(plan)):
                plan[other] = best[other]
            middle = np.floor((enough + short) / 2) if short >= 0 else 0.0
            plan[index] = sign * middle if middle else math.nan
            enough, short = (middle, short) if offer(task, search, barred) else (enough, middle)


@kernel
def climb(task: Task, search: Search, barred: Bools2, moves: int) -> None:
    """Change one feature at a time, keeping each change that helps, always below the best plan's cost."""
    goal, actionable, plan, climbed = task.goal, task.tables.grid.actionable, search.plan, search.climbed
    sign = 0.0
    for gate in range(len(goal.operator)):
        sign += goal.operator[gate] == HIGH and search.own_raw < goal.cut[gate]
        sign -= goal.operator[gate] == LOW and search.own_raw > goal.cut[gate]
    met, height, idle, known = -(2**62), 0.0, 0, math.inf
    for move in range(moves if len(plan) else 0):
        if (search.any_plan and search.best_cost < math.inf) or (move % 16 == 0 and now() > search.deadline):
            return
        if search.best_cost < known:
            _shrink(task, search, barred)
            known, met = search.best_cost, -(2**62)
            for index in range(len(plan)):
                climbed[index] = search.best[index]
        for index in range(len(plan)):
            plan[index] = climbed[index]
        is_kick = idle > _PATIENCE * len(plan)
        for _ in range(3 if is_kick else 1):
            index = int(_uniform(search) * len(plan))
            if may_act(task, search.point, actionable[index]):
                _move(task, search, index, _random_count(task, search, actionable[index]))
        now_met, now_height = _merit(task, search, barred, sign)
        idle += 1
        if is_kick or now_met > met or (now_met == met and now_height >= height):
            idle = 0 if is_kick or now_met > met or now_height > height else idle
            met, height = now_met, now_height
            for index in range(len(plan)):
                climbed[index] = plan[index]
