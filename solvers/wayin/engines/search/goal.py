"""Shrink a box to what the goal's conditions allow."""

from __future__ import annotations

import math

from wayin.engines.search.box import Box, narrow
from wayin.engines.search.forms import moving_range, require
from wayin.lowering.forms import FORMULA, OWN, Forms
from wayin.lowering.gates import ABOVE, ALL, AMONG, ANY, AT_LEAST, BROKEN, HIGH, LOW, PRESENT
from wayin.lowering.grid import COMPUTED
from wayin.lowering.task import Task
from wayin.native.jit import inline, kernel
from wayin.replay.floats import EPSILON
from wayin.replay.point import Point
from wayin.replay.values import form_floor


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


@inline
def meet_goal(task: Task, point: Point, box: Box) -> bool:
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
                is_left = require(forms, box, subject, 1.0, spare + EPSILON * abs(box.need[gate]))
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
