"""Shrink a box to what the budget, the causes, the limits on actions and the goal allow."""

from __future__ import annotations

import math

import numpy as np

from wayin.engines.search.box import FOLLOWS, OPEN, PAID, Box, is_fixed, narrow
from wayin.engines.search.forms import moving_range, require
from wayin.engines.search.goal import meet_goal
from wayin.engines.search.intervals import bound_formula
from wayin.lowering.forms import Forms
from wayin.lowering.grid import CHOICE
from wayin.lowering.task import Task
from wayin.native.jit import inline, kernel
from wayin.native.struct import Bools2
from wayin.replay.floats import EPSILON
from wayin.replay.plans import may_act, step_cost
from wayin.replay.point import Point

_ROUNDS = 6


@kernel
def open_box(task: Task, point: Point, box: Box) -> None:
    """Make the box hold every plan."""
    grid = task.tables.grid
    box.used, box.depth, box.bound, box.mark[0] = box.gates + len(task.goal.operator), 0, 0.0, -1.0
    for slot in range(box.used):
        box.low[slot], box.high[slot] = 0.0, 1.0 if slot >= box.gates else 0.0
    for f in grid.movable:
        is_caused = grid.effect[f] >= 0
        box.low[f], box.high[f] = (point.down[f], point.up[f]) if is_caused else (point.least[f], point.most[f])
        box.high[box.modes + f] = may_act(task, point, f)
    for f in task.tables.formulas.feature:
        box.low[f], box.high[f] = (-math.inf, math.inf) if grid.varies[f] else (point.own[f], point.own[f])
        box.low[box.modes + f] = point.own[f] == point.own[f]
        box.high[box.modes + f] = grid.varies[f] or point.own[f] == point.own[f]
    box.low[box.score], box.high[box.score] = -math.inf, math.inf
    box.low[box.gates + task.goal.roots[0]] = 1.0


@kernel
def propagate(task: Task, point: Point, box: Box, barred: Bools2) -> bool:
    """Return whether any plan may be left. If so, the roles, near counts and base cost are up to date."""
    formulas, grid = task.tables.formulas, task.tables.grid
    for _ in range(_ROUNDS):
        box.has_changed = box.is_in_doubt = False
        for f in grid.movable:
            if not _follow_causes(task, point, box, f):
                return False
        for index in range(len(formulas.feature)):
            if grid.varies[formulas.feature[index]] and not bound_formula(task.tables, point, box, index):
                return False
        if not (meet_goal(task, point, box) and _limit_actions(task, box, barred) and _limit_cost(task, box)):
            return False
        if not box.has_changed:
            break
    return True


@inline
def _follow_causes(task: Task, point: Point, box: Box, f: int) -> bool:
    grid, forms, mode, form = task.tables.grid, task.tables.forms, box.modes + f, task.tables.grid.effect[f]
    low = high = least = most = 0.0
    if form >= 0 and not point.is_stuck[f]:
        low, high = moving_range(forms, point, box, form)
        least, most = np.floor(low + 0.5 + 0.5 / forms.denominator[form]), np.floor(high + 0.5)
    if least == 0 == most:  # nothing pulls on it, so a hold is needless, and it is acted on just when it moves
        box.role[f] = PAID
        may, must = box.high[mode], box.low[mode]
        if not narrow(box, f, point.least[f] * may, point.most[f] * may):
            return False
        if must and not narrow(box, f, 1.0 if box.low[f] == 0 else -math.inf, -1.0 if box.high[f] == 0 else math.inf):
            return False
        moves = box.low[f] > 0 or box.high[f] < 0
        box.low[mode], box.high[mode] = moves or must, box.low[f] != 0 or box.high[f] != 0
        return True

    down, up, direction = point.down[f], point.up[f], grid.direction[f]
    follow_low, follow_high = min(max(least, down), up), min(max(most, down), up)
    act_low = max(point.least[f], follow_low if direction > 0 else -math.inf, box.low[f])
    act_high = min(point.most[f], follow_high if direction < 0 else math.inf, box.high[f])
    follow_low, follow_high = max(follow_low, box.low[f]), min(follow_high, box.high[f])
    can_follow = follow_low <= follow_high and not (grid.refuses[f] and (least > up or most < down))
    if not narrow(box, mode, 0.0 if can_follow else 1.0, 1.0 if act_low <= act_high else 0.0):
        return False
    if not is_fixed(box, mode):
        box.role[f] = OPEN
        reach = np.floor(max(box.budget, 0.0) / task.unit[f])
        return narrow(box, f, min(follow_low, max(act_low, -reach)), max(follow_high, min(act_high, reach)))
    is_acted = box.low[mode] == 1
    box.role[f] = PAID if is_acted else FOLLOWS
    narrow(box, f, act_low if is_acted else follow_low, act_high if is_acted else follow_high)

    is_strict = grid.refuses[f] and not is_acted
    if (box.low[f] > down or is_strict) and (not is_acted or direction < 0) and least < box.low[f]:
        return require(forms, box, form, 1.0, high + 0.5 - box.low[f] + EPSILON * abs(box.low[f])) and (
            box.high[f] == up or is_acted or most <= box.high[f] or _cap(forms, point, box, form, box.high[f])
        )
    if (box.high[f] < up or is_strict) and (not is_acted or direction > 0) and most > box.high[f]:
        return _cap(forms, point, box, form, box.high[f])
    return True


@inline
def _cap(forms: Forms, point: Point, box: Box, form: int, count: float) -> bool:
    """Require an effect to be at most `count` steps."""
    limit = count + 0.5 - 0.5 / forms.denominator[form] + EPSILON * (abs(count) + 1)
    return require(forms, box, form, -1.0, limit - moving_range(forms, point, box, form)[0])


@inline
def _limit_actions(task: Task, box: Box, barred: Bools2) -> bool:
    actionable, acted = task.tables.grid.actionable, 0.0
    if task.max_actions < len(actionable):
        for f in actionable:
            acted += box.low[box.modes + f]
        if acted > task.max_actions:
            return False
        if acted == task.max_actions:
            for f in actionable:
                narrow(box, box.modes + f, 0.0, box.low[box.modes + f])
    for row in range(len(barred)):
        unsure, last = 0, 0
        for index in range(len(actionable)):
            if barred[row, index] and box.low[box.modes + actionable[index]] == 0:
                unsure, last = unsure + 1, actionable[index]
        if unsure == 0:
            return False
        if unsure == 1:
            narrow(box, box.modes + last, 0.0, 0.0)
    return True


@inline
def _limit_cost(task: Task, box: Box) -> bool:
    grid, cost = task.tables.grid, 0.0
    for f in grid.movable:
        box.near[f] = min(max(box.low[f], 0.0), box.high[f])
        if box.role[f] == PAID:
            cost += step_cost(task, f, box.near[f])
    box.base_cost, box.bound = cost, max(box.bound, cost)
    if cost > box.budget:
        return False
    for f in grid.actionable:
        if box.role[f] == PAID and task.unit[f] > 0:
            reach = np.floor((box.budget - cost) / task.unit[f])
            if grid.kind[f] != CHOICE or (reach == 0 and box.near[f] == 0):
                narrow(box, f, box.near[f] - reach, box.near[f] + reach)
    return True
