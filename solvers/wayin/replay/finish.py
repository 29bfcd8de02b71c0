"""The one exit: every plan is replayed here before it leaves the library."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from wayin.lowering.scorer import reading
from wayin.lowering.task import Task
from wayin.model.applicants import Rows
from wayin.native.jit import entry, kernel
from wayin.native.struct import Floats, Floats2
from wayin.replay.plans import begin, replay, step_cost
from wayin.replay.point import Point, new_point


@dataclass(slots=True)
class Replayed:
    """One entry for each applicant. Where the cost is infinite there is no plan, and the rest means nothing."""

    plans: Floats2  # a count, or NaN, for each of `Grid.actionable`
    cost: Floats
    score: Floats
    after: Floats2  # a value for each of `Grid.varying`

    @classmethod
    def blank(cls, task: Task, plans: Floats2) -> Replayed:
        count = len(plans)
        return cls(plans, np.empty(count), np.empty(count), np.empty((count, len(task.tables.grid.varying))))

    def __getitem__(self, part: slice) -> Replayed:
        return Replayed(self.plans[part], self.cost[part], self.score[part], self.after[part])


def finish(task: Task, rows: Rows, result: Replayed, bound: Floats, *, prune: bool = True) -> None:
    """Replay each plan in `result` and fill in the rest. With `prune`, drop each action that a plan does not need.

    No plan costs less than `bound`, which spares most of that search.
    """
    with task.problem.borrow(new_point) as point:
        _finish(task, point, rows, result.plans, bound, prune, result.cost, result.score, result.after)


@entry
def _finish(
    task: Task,
    point: Point,
    rows: Floats2,
    plans: Floats2,
    bound: Floats,
    prune: bool,
    cost: Floats,
    score: Floats,
    after: Floats2,
) -> None:
    varying = task.tables.grid.varying
    for row in range(len(rows)):
        plan, actions = plans[row], 0
        for count in plan:
            actions += count == count
        cost[row] = math.inf
        if not actions:
            continue
        begin(task, point, rows[row])
        cost[row] = replay(task, point, plan)
        if prune and actions > 1 and cost[row] < math.inf:
            cost[row] = _drop_needless(task, point, plan, cost[row], bound[row])
        score[row] = reading(task.tables.scorer.scale, point.raw)[0]
        for index in range(len(varying)):
            after[row, index] = point.value[varying[index]]


@kernel
def _drop_needless(task: Task, point: Point, plan: Floats, cost: float, bound: float) -> float:
    """Return the cost of what is left of the plan, and leave that applied to `point`."""
    actionable, spare = task.tables.grid.actionable, cost * (1 + 1e-9) - bound
    has_dropped, has_tried = True, False
    while has_dropped:
        has_dropped = False
        for index in range(len(plan)):
            count = plan[index]
            if count == count and step_cost(task, actionable[index], count) <= spare:
                plan[index], has_tried = math.nan, True
                if replay(task, point, plan) < math.inf:
                    has_dropped = True
                else:
                    plan[index] = count
    return replay(task, point, plan) if has_tried else cost
