"""Apply a plan to an applicant: bounds, effects, holds, formulas, cost and approval."""

from __future__ import annotations

import math

import numpy as np

from wayin.lowering.grid import CHOICE, COMPUTED, NUMBER
from wayin.lowering.problem import Tables
from wayin.lowering.task import Task
from wayin.native.jit import inline, kernel
from wayin.native.struct import Floats
from wayin.replay.point import Point
from wayin.replay.score import raw_value
from wayin.replay.truth import evaluate
from wayin.replay.values import compute_formula, form_floor, last_count, value_at


@kernel
def load(tables: Tables, point: Point, row: Floats) -> None:
    """Put an applicant in `point`, with no plan applied and nothing scored."""
    grid, members = tables.grid, tables.scorer.members
    for f in range(len(row)):
        own = point.own[f] = point.value[f] = row[f]
        point.own_scale[f] = point.count[f] = 0.0
        point.is_acted[f] = False
        is_stuck = own != own if grid.kind[f] == NUMBER else own == grid.levels[f]
        for code in range(grid.special_start[f], grid.special_start[f + 1]):
            is_stuck |= own == grid.special[code]
        point.is_stuck[f] = is_stuck and grid.kind[f] != COMPUTED
    for index in range(len(tables.formulas.feature)):
        f = tables.formulas.feature[index]
        point.own[f] = point.value[f] = compute_formula(tables, point, index)
    point.group = -1
    for group in range(len(members.group_levels)):
        matches = True
        for index in range(len(members.group_features)):
            matches &= row[members.group_features[index]] == members.group_levels[group, index]
        if matches:
            point.group = group


@kernel
def judge(tables: Tables, point: Point, raw: float) -> bool:
    """Note the rules that the applicant breaks as they are, and return whether this raw value approves them."""
    point.raw = raw
    is_approved = evaluate(tables, tables.decision, point)
    for rule in range(len(point.is_broken)):
        point.is_broken[rule] = not point.truth[tables.decision.roots[rule + 1]]
    return is_approved


@kernel
def measure_room(tables: Tables, point: Point) -> None:
    """Count the steps that stay inside the bounds, widened to take in the applicant's own value."""
    grid = tables.grid
    for f in grid.order:
        if point.is_stuck[f]:
            point.down[f] = point.up[f] = 0.0
        elif grid.kind[f] == NUMBER:
            point.down[f] = min(0.0, 0.0 - form_floor(tables, point, grid.room[f])[0])
            point.up[f] = max(0.0, form_floor(tables, point, grid.room[f] + 1)[0])
        else:
            point.down[f], point.up[f] = 0.0 - point.own[f], grid.levels[f] - 1 - point.own[f]


@kernel
def begin(task: Task, point: Point, row: Floats) -> None:
    """Make an applicant ready for plans to be replayed."""
    tables = task.tables
    load(tables, point, row)
    judge(tables, point, math.nan)
    measure_room(tables, point)
    for f in tables.grid.movable:
        least, most = max(point.down[f], task.least[f]), min(point.up[f], task.most[f])
        if not task.is_free[f] or point.is_stuck[f]:
            least = most = 0.0
        if most > 0 and task.highest[f] < math.inf:
            most = min(most, max(0.0, last_count(tables, point, f, task.highest[f])))
        if least < 0 and task.lowest[f] > -math.inf:
            least = max(least, min(0.0, last_count(tables, point, f, np.nextafter(task.lowest[f], -math.inf)) + 1))
        point.least[f], point.most[f] = least, most


@inline
def may_act(task: Task, point: Point, feature: int) -> bool:
    return bool(task.is_free[feature] and not point.is_stuck[feature])


@inline
def step_cost(task: Task, feature: int, count: float) -> float:
    """Return the cost of one action (Boxer and Neill, Eq. 4)."""
    steps = min(abs(count), 1.0) if task.tables.grid.kind[feature] == CHOICE else abs(count)
    return float(task.unit[feature] * steps)


@kernel
def follow_causes(task: Task, point: Point) -> bool:
    """Move all that is not acted on as its causes say, and return whether the plan is allowed so far."""
    tables, is_allowed = task.tables, True
    grid = tables.grid
    for f in grid.movable:
        caused = 0.0
        if grid.effect[f] >= 0 and not point.is_stuck[f]:
            wanted = form_floor(tables, point, grid.effect[f])[0]
            caused = min(max(wanted, point.down[f]), point.up[f])
            is_allowed &= point.is_acted[f] or caused == wanted or not grid.refuses[f]
        if point.is_acted[f]:
            is_allowed &= may_act(task, point, f) and point.least[f] <= point.count[f] <= point.most[f]
            is_allowed &= (point.count[f] - caused) * grid.direction[f] >= 0
            point.count[f] = min(max(point.count[f], point.down[f]), point.up[f])  # keeps a bad plan safe to score
        else:
            point.count[f] = caused
        point.value[f] = value_at(tables, point, f, point.count[f])
    for index in range(len(tables.formulas.feature)):
        f = tables.formulas.feature[index]
        if grid.varies[f]:
            point.value[f] = compute_formula(tables, point, index)
            is_allowed &= point.value[f] == point.value[f] or point.own[f] != point.own[f]
    return is_allowed


@kernel
def set_plan(task: Task, point: Point, plan: Floats) -> float:
    """Put a plan's actions in `point`, and return its cost. A plan has a count, or NaN, for each actionable feature."""
    actionable, cost, actions = task.tables.grid.actionable, 0.0, 0
    for index in range(len(actionable)):
        f = actionable[index]
        point.is_acted[f] = plan[index] == plan[index]
        if point.is_acted[f]:
            point.count[f] = plan[index]
            cost += step_cost(task, f, plan[index])
            actions += 1
    return cost if actions <= task.max_actions else math.inf


@kernel
def replay(task: Task, point: Point, plan: Floats) -> float:
    """Return a plan's cost if it is allowed and meets the goal, and else infinity. `point` shows all that follows."""
    cost = set_plan(task, point, plan)
    is_allowed = follow_causes(task, point)
    point.raw = raw_value(task.tables.scorer, point)
    is_met = evaluate(task.tables, task.goal, point)
    return cost if is_allowed and is_met and math.isfinite(point.raw) else math.inf
