"""Shrink a box to what the budget, the causes, the limits on actions and the goal allow."""

from __future__ import annotations

import math

import numpy as np

from wayin.engines.search.box import FOLLOWS, OPEN, PAID, Box, is_fixed, narrow
from wayin.engines.search.intervals import bound_formula
from wayin.lowering.forms import FORMULA, LEVEL, OWN, Forms
from wayin.lowering.gates import ABOVE, ALL, AMONG, ANY, AT_LEAST, BROKEN, HIGH, LOW, PRESENT
from wayin.lowering.grid import CHOICE, COMPUTED
from wayin.lowering.task import Task
from wayin.native.jit import inline, kernel
from wayin.native.struct import Bools2
from wayin.replay.floats import EPSILON
from wayin.replay.plans import may_act, step_cost
from wayin.replay.point import Point
from wayin.replay.values import form_floor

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
def measure_needs(task: Task, point: Point, box: Box) -> None:
    """For each comparison, move the applicant's own values to the other side. No plan may be applied to `point`."""
    goal, forms = task.goal, task.tables.forms
    for gate in range(len(goal.operator)):
        if goal.operator[gate] not in (AT_LEAST, ABOVE):
            continue
        form = goal.subject[gate]
        fixed, size, is_known = forms.constant[form], abs(forms.constant[form]), True
        for term in range(forms.start[form], forms.start[form + 1]):
            if forms.kind[term] == OWN:
                part = forms.coefficient[term] * point.own[forms.feature[term]]
                fixed, size, is_known = (
                    fixed + part,
                    size + abs(part),
                    is_known and not point.is_stuck[forms.feature[term]],
                )
        if not is_known:
            box.need[gate] = math.inf
        elif forms.is_whole[form] and size < 2.0**52:
            floor, is_whole = form_floor(task.tables, point, form)
            box.need[gate] = (1.0 if is_whole and goal.operator[gate] == ABOVE else 0.0) - floor
        else:
            box.need[gate] = -fixed - size * EPSILON * (forms.start[form + 1] - forms.start[form] + 3)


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
        if not (_meet_goal(task, point, box) and _limit_actions(task, box, barred) and _limit_cost(task, box)):
            return False
        if not box.has_changed:
            break
    return True


@inline
def _term_range(forms: Forms, point: Point, box: Box, term: int) -> tuple[float, float]:
    f, kind = forms.feature[term], forms.kind[term]
    low, high = box.low[f], box.high[f]
    if kind == LEVEL:
        count = forms.level[term] - point.own[f]
        was = 1.0 if count == 0 else 0.0
        low, high = (1.0 if low == count == high else 0.0) - was, (1.0 if low <= count <= high else 0.0) - was
    coefficient = forms.coefficient[term]
    if kind == OWN or coefficient == 0:
        return 0.0, 0.0
    return (coefficient * low, coefficient * high) if coefficient > 0 else (coefficient * high, coefficient * low)


@inline
def moving_range(forms: Forms, point: Point, box: Box, form: int) -> tuple[float, float]:
    """Bound the part of a form that plans change."""
    low = high = low_size = high_size = 0.0
    for term in range(forms.start[form], forms.start[form + 1]):
        least, most = _term_range(forms, point, box, term)
        low, high, low_size, high_size = low + least, high + most, low_size + abs(least), high_size + abs(most)
    error = EPSILON * (forms.start[form + 1] - forms.start[form] + 4)
    return low - error * (low_size + 1), high + error * (high_size + 1)


@inline
def _require(forms: Forms, box: Box, form: int, sign: float, spare: float) -> bool:
    """Narrow each term of sign × form, given that their sum may fall at most `spare` below its greatest."""
    if spare == math.inf:
        return True
    for term in range(forms.start[form], forms.start[form + 1]):
        f, kind, coefficient = forms.feature[term], forms.kind[term], sign * forms.coefficient[term]
        if kind in (OWN, LEVEL) or coefficient == 0:
            continue
        reach = spare / abs(coefficient) * (1 + 4 * EPSILON)
        reach = reach if kind == FORMULA else np.floor(reach)
        low, high = (box.high[f] - reach, math.inf) if coefficient > 0 else (-math.inf, box.low[f] + reach)
        has_changed = box.has_changed
        if not narrow(box, f, low, high):
            return False
        box.has_changed = has_changed if kind == FORMULA else box.has_changed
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
        return _require(forms, box, form, 1.0, high + 0.5 - box.low[f] + EPSILON * abs(box.low[f])) and (
            box.high[f] == up or is_acted or most <= box.high[f] or _cap(forms, point, box, form, box.high[f])
        )
    if (box.high[f] < up or is_strict) and (not is_acted or direction > 0) and most > box.high[f]:
        return _cap(forms, point, box, form, box.high[f])
    return True


@inline
def _cap(forms: Forms, point: Point, box: Box, form: int, count: float) -> bool:
    """Require an effect to be at most `count` steps."""
    limit = count + 0.5 - 0.5 / forms.denominator[form] + EPSILON * (abs(count) + 1)
    return _require(forms, box, form, -1.0, limit - moving_range(forms, point, box, form)[0])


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


@inline
def _meet_goal(task: Task, point: Point, box: Box) -> bool:
    """Find the gates that can still hold, from the tests up. Then make those hold that must, from the root down."""
    goal, forms, possible = task.goal, task.tables.forms, box.is_possible
    for gate in range(len(goal.operator)):
        possible[gate] = box.high[box.gates + gate] == 1 and _can_hold(task, point, box, gate)
    for gate in range(len(goal.operator) - 1, -1, -1):
        if box.low[box.gates + gate] == 0:
            continue
        if not possible[gate]:
            return False
        operator, subject, first, end = goal.operator[gate], goal.subject[gate], goal.start[gate], goal.start[gate + 1]
        is_left = True
        if operator in (HIGH, LOW):
            has_changed, cut = box.has_changed, goal.cut[gate]
            is_left = narrow(
                box, box.score, cut if operator == HIGH else -math.inf, cut if operator == LOW else math.inf
            )
            box.has_changed = has_changed
        elif operator in (ALL, ANY):
            ways = 0
            for part in range(first, end):
                ways += possible[goal.parts[part]]
            for part in range(first, end):
                if (operator == ALL or ways == 1) and possible[goal.parts[part]]:
                    box.low[box.gates + goal.parts[part]] = 1.0
        elif operator in (AT_LEAST, ABOVE):
            if _reads_values(forms, box, subject, True):
                spare = moving_range(forms, point, box, subject)[1] - box.need[gate]
                is_left = _require(forms, box, subject, 1.0, spare + EPSILON * abs(box.need[gate]))
        elif operator == AMONG:
            low, high = math.inf, -math.inf
            for part in range(first, end):
                count = goal.parts[part] - point.own[subject]
                if box.low[subject] <= count <= box.high[subject]:
                    low, high = min(low, count), max(high, count)
            is_left = narrow(box, subject, low, high)
        elif operator != BROKEN and task.tables.grid.kind[subject] == COMPUTED:
            wanted = 1.0 if operator == PRESENT else 0.0
            is_left = narrow(box, box.modes + subject, wanted, wanted)
        if not is_left:
            return False
    return True


@inline
def _reads_values(forms: Forms, box: Box, form: int, surely: bool) -> bool:
    """Whether every formula in a form has a value, surely or else possibly."""
    for term in range(forms.start[form], forms.start[form + 1]):
        mode = box.modes + forms.feature[term]
        if forms.kind[term] == FORMULA and (box.low[mode] if surely else box.high[mode]) == 0:
            return False
    return True


@inline
def _can_hold(task: Task, point: Point, box: Box, gate: int) -> bool:
    goal, forms = task.goal, task.tables.forms
    operator, subject = goal.operator[gate], goal.subject[gate]
    if operator in (HIGH, LOW):
        return bool(box.high[box.score] >= goal.cut[gate] if operator == HIGH else box.low[box.score] <= goal.cut[gate])
    if operator in (ALL, ANY):
        ways = 0
        for part in range(goal.start[gate], goal.start[gate + 1]):
            ways += box.is_possible[goal.parts[part]]
        return ways > 0 if operator == ANY else bool(ways == goal.start[gate + 1] - goal.start[gate])
    if operator in (AT_LEAST, ABOVE):
        reaches = box.need[gate] < math.inf and moving_range(forms, point, box, subject)[1] >= box.need[gate]
        return bool(reaches and _reads_values(forms, box, subject, False))
    if operator == AMONG:
        for part in range(goal.start[gate], goal.start[gate + 1]):
            if box.low[subject] <= goal.parts[part] - point.own[subject] <= box.high[subject]:
                return True
        return False
    if operator == BROKEN:
        return bool(point.is_broken[subject])
    if task.tables.grid.kind[subject] == COMPUTED:
        return bool(box.high[box.modes + subject] == 1 if operator == PRESENT else box.low[box.modes + subject] == 0)
    return bool(point.is_stuck[subject] != (operator == PRESENT))
