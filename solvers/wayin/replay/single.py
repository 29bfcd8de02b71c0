"""One applicant, ready for Python to replay plans against."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from wayin.lowering.task import Task
from wayin.native.jit import entry
from wayin.native.struct import Floats
from wayin.replay.plans import begin, replay
from wayin.replay.point import Point


@entry
def prepare(task: Task, point: Point, row: Floats) -> None:
    """Fill `point` with the applicant's own values, room and broken rules."""
    begin(task, point, row)


def try_plan(task: Task, point: Point, plan: Sequence[float] | Floats) -> tuple[float, float]:
    """Return the plan's cost, infinite unless it is allowed and meets the goal, and its raw value.

    Afterwards `point.count`, `point.value` and `point.truth` show all that followed from it.
    """
    return _try_plan(task, point, np.array(plan, np.float64))


@entry
def _try_plan(task: Task, point: Point, plan: Floats) -> tuple[float, float]:
    return replay(task, point, plan), point.raw
