"""Try the plan that a bound suggests."""

from __future__ import annotations

import math

from wayin.engines.search.state import Search, offer, plan_from_pick
from wayin.lowering.task import Task
from wayin.native.jit import inline, kernel
from wayin.native.struct import Bools2
from wayin.replay.plans import follow_causes, set_plan
from wayin.replay.truth import evaluate


@kernel
def try_near(task: Task, search: Search, barred: Bools2) -> None:
    search.sack.critical = -1
    for f in task.tables.grid.movable:
        search.sack.pick[f] = search.box.near[f]
    plan_from_pick(task, search)
    offer(task, search, barred)


@inline
def cut_off(search: Search, sign: float) -> float:
    """Return what sign × the raw value must reach."""
    return float(search.box.low[search.box.score] if sign > 0 else -search.box.high[search.box.score])


@inline
def needs_other_side(search: Search, sign: float) -> bool:
    """Whether the score must lie in a band, and its lower end asks for nothing."""
    return sign > 0 and search.sack.critical < 0 and cut_off(search, -1.0) > -math.inf


@inline
def apply_pick(task: Task, search: Search) -> float:
    plan_from_pick(task, search)
    cost = set_plan(task, search.point, search.plan)
    follow_causes(task, search.point)
    return cost


@inline
def judge_pick(task: Task, search: Search, barred: Bools2, estimate: float, sign: float, error: float) -> None:
    """Replay the plan if its estimated sign × raw value may be enough. Either way, evaluate the goal."""
    if estimate >= cut_off(search, sign) - 4 * error:
        offer(task, search, barred)
    else:
        search.point.raw = sign * estimate
        evaluate(task.tables, task.goal, search.point)
