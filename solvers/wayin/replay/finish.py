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
from wayin.replay.plans import begin, replay
from wayin.replay.point import Point, new_point


@dataclass(frozen=True, slots=True)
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


def finish(task: Task, rows: Rows, result: Replayed, *, prune: bool = True) -> None:
    """Replay each plan in `result` and fill in the rest. With `prune`, drop each action that a plan does not need."""
    with task.problem.borrow(new_point) as point:
        _finish(task, point, rows, result.plans, prune, result.cost, result.score, result.after)


@entry
def _finish(
    task: Task, point: Point, rows: Floats2, plans: Floats2, prune: bool, cost: Floats, score: Floats, after: Floats2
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
        if prune and actions > 1 and replay(task, point, plan) < math.inf:
            _drop_needless(task, point, plan)
        cost[row] = replay(task, point, plan)
        score[row] = reading(task.tables.scorer.scale, point.raw)[0]
        for index in range(len(varying)):
            after[row, index] = point.value[varying[index]]


@kernel
def _drop_needless(task: Task, point: Point, plan: Floats) -> None:
    has_dropped = True
    while has_dropped:
        has_dropped = False
        for index in range(len(plan)):
            count = plan[index]
            if count == count:
                plan[index] = math.nan
                if replay(task, point, plan) < math.inf:
                    has_dropped = True
                else:
                    plan[index] = count
