"""Split a box so as to rule out a plan that breaks a limit, a cause or a condition."""

from __future__ import annotations

import math

import numpy as np

from wayin.engines.search.box import FOLLOWS, OPEN, PAID, Box, halve, is_fixed, split_at
from wayin.engines.search.rows import add_form, bound_by_row, clear
from wayin.engines.search.state import Search, barring_set, offer, plan_from_pick
from wayin.lowering.forms import FORMULA, OWN
from wayin.lowering.formulas import READ
from wayin.lowering.gates import ABOVE, ABSENT, AMONG, ANY, AT_LEAST, PRESENT
from wayin.lowering.grid import COMPUTED
from wayin.lowering.task import Task
from wayin.native.jit import inline, kernel
from wayin.native.struct import Bools2
from wayin.replay.values import form_floor

CLOSED = 0  # the box holds nothing better
SPLIT = 1  # a split is planned
AGAIN = 2  # the box has shrunk, and needs another look
NO_BREACH = 3


@kernel
def split_on_breach(task: Task, search: Search, barred: Bools2) -> int:
    """Deal with the first thing, other than its score, that is wrong with the plan applied to `search.point`."""
    if _split_on_actions(task, search, barred):
        return SPLIT
    grid, point, box, row = task.tables.grid, search.point, search.box, search.row
    for f in grid.movable:
        if grid.effect[f] < 0 or point.is_stuck[f]:
            continue
        wanted, count, direction = form_floor(task.tables, point, grid.effect[f])[0], point.count[f], grid.direction[f]
        reached = wanted if grid.refuses[f] else count
        if box.role[f] != PAID and not box.low[f] <= reached <= box.high[f]:
            if box.role[f] == OPEN:
                return SPLIT if split_at(box, box.modes + f, 0.0, False) else AGAIN
            sign, limit = (1.0, box.low[f]) if reached < box.low[f] else (-1.0, box.high[f])
            clear(task, row)
            add_form(task, point, box, row, grid.effect[f], sign)
            return _chase(task, search, barred, sign * limit - 0.5, grid.effect[f], -1)
        stop = point.up[f] if direction > 0 else point.down[f]
        if point.is_acted[f] and (count - min(max(wanted, point.down[f]), point.up[f])) * direction < 0:
            if box.low[f] <= stop <= box.high[f]:  # at its bound it is beyond any effect
                return SPLIT if split_at(box, f, stop - (direction > 0), direction > 0) else AGAIN
            clear(task, row)
            add_form(task, point, box, row, grid.effect[f], -direction)
            row.slope[f] += direction
            return _chase(task, search, barred, -0.5, grid.effect[f], f)
    for f in task.tables.formulas.feature:
        value = point.value[f]
        if (value == value) != (box.low[box.modes + f] == 1):
            return _split_inputs(task, search, -1, f)
        if value < box.low[f] or value > box.high[f]:
            sign, limit = (1.0, box.low[f]) if value < box.low[f] else (-1.0, box.high[f])
            clear(task, row)
            row.slope[f], row.size = sign, abs(limit)
            return _chase(task, search, barred, sign * limit, -1, f)
    return _split_on_gates(task, search, barred)


@inline
def _split_on_actions(task: Task, search: Search, barred: Bools2) -> bool:
    """If the plan has too many actions or a barred set, split on whether to take the dearest that is optional."""
    actionable, plan, box = task.tables.grid.actionable, search.plan, search.box
    actions, barring = 0, barring_set(plan, barred)
    for count in plan:
        actions += count == count
    if actions <= task.max_actions and barring < 0:
        return False
    dearest, highest = -1, -1.0
    for index in range(len(plan)):
        f, is_at_fault = actionable[index], plan[index] == plan[index] and (barring < 0 or barred[barring, index])
        if is_at_fault and not is_fixed(box, box.modes + f) and abs(plan[index]) * task.unit[f] > highest:
            dearest, highest = f, abs(plan[index]) * task.unit[f]
    return dearest >= 0 and split_at(box, box.modes + dearest, 0.0, False)


@inline
def _split_on_gates(task: Task, search: Search, barred: Bools2) -> int:
    goal, point, box = task.goal, search.point, search.box
    for gate in range(len(goal.operator) - 1, -1, -1):
        if box.low[box.gates + gate] == 0 or point.truth[gate]:
            continue
        operator, subject = goal.operator[gate], goal.subject[gate]
        if operator == ANY:
            choice, is_chosen = -1, False
            for part in goal.parts[goal.start[gate] : goal.start[gate + 1]]:
                is_chosen |= box.low[box.gates + part] == 1
                choice = part if choice < 0 and box.is_possible[part] else choice
            if not is_chosen and choice >= 0 and split_at(box, box.gates + choice, 0.0, False):
                return SPLIT
        elif operator in (AT_LEAST, ABOVE):
            clear(task, search.row)
            add_form(task, point, box, search.row, subject, 1.0)
            return _chase(task, search, barred, box.need[gate], subject, -1)
        elif operator in (AMONG, PRESENT, ABSENT):
            return _split_inputs(task, search, -1, subject)
    return NO_BREACH


@kernel
def _chase(task: Task, search: Search, barred: Bools2, need: float, form: int, feature: int) -> int:
    """Bound the box by a row that the plan fails, and split it on whatever sways the row most.

    The row reads nothing but `form` and `feature`, either of which may be -1.
    """
    box, sack = search.box, search.sack
    outcome = _split_inputs(task, search, form, feature)
    if outcome != SPLIT:
        return outcome
    if not bound_by_row(task, search.point, box, search.row, sack, need):
        return CLOSED
    plan_from_pick(task, search)
    offer(task, search, barred)
    if box.bound > box.budget:
        return CLOSED
    strongest, share = strongest_in_row(task, search)
    if strongest < 0:
        return SPLIT if box.low[box.slot] <= box.at < box.high[box.slot] else AGAIN
    if box.role[strongest] == OPEN:
        return SPLIT if split_at(box, box.modes + strongest, 0.0, True) else AGAIN
    if (
        strongest == sack.critical
        and share > 0.95
        and search.row.blur[strongest] * 1e6 < abs(search.row.slope[strongest])
    ):
        return SPLIT if split_critical(search) else AGAIN
    return SPLIT if halve(box, strongest) else AGAIN


@kernel
def strongest_in_row(task: Task, search: Search) -> tuple[int, float]:
    """Return the unsettled feature whose range moves the row most, or -1, and its share of the row's range."""
    box, row, strongest, most, total = search.box, search.row, -1, 0.0, 0.0
    for f in task.tables.grid.movable:
        if is_fixed(box, f):
            continue
        sway = row.blur[f] + (abs(row.slope[f]) * (box.high[f] - box.low[f]) if box.role[f] != FOLLOWS else 0.0)
        for level in range(row.first_level[f], row.first_level[f + 1]):
            sway += abs(row.by_level[level])
        total += sway
        if sway > most:
            strongest, most = f, sway
    return strongest, most / total if total else 0.0


@inline
def split_critical(search: Search) -> bool:
    """Split the feature that the knapsack moved only in part, and go first to the side that gains enough."""
    box, sack, f = search.box, search.sack, search.sack.critical
    pick, is_rising = sack.pick[f], sack.pick[f] > box.near[f]
    if not box.low[f] <= pick <= box.high[f] or pick == box.near[f]:
        return split_at(box, f, sack.part, False)
    return split_at(box, f, pick - 1 if is_rising else pick, not is_rising)


@kernel
def _split_inputs(task: Task, search: Search, form: int, feature: int) -> int:
    """Halve the widest count that `form` or `feature` reads. If all are fixed, the box shares the plan's breach."""
    forms, box = task.tables.forms, search.box
    widest, is_in_box = -1, True
    if feature >= 0:
        widest, is_in_box = widest_input(task, search, feature, widest)
    for term in range(forms.start[max(form, 0)], forms.start[form + 1]):
        if forms.kind[term] != OWN and (forms.kind[term] != FORMULA or task.tables.grid.varies[forms.feature[term]]):
            widest, is_here = widest_input(task, search, forms.feature[term], widest)
            is_in_box &= is_here
    if widest >= 0:
        halve(box, widest)
        return SPLIT
    return CLOSED if is_in_box else AGAIN


@kernel
def widest_input(task: Task, search: Search, feature: int, widest: int) -> tuple[int, bool]:
    """Return the widest range among `widest` and a feature or formula's inputs, and whether the plan lies in them."""
    formulas, box, point = task.tables.formulas, search.box, search.point
    if task.tables.grid.kind[feature] != COMPUTED:
        return _wider(box, feature, widest), bool(box.low[feature] <= point.count[feature] <= box.high[feature])
    is_in_box = True
    for index in range(len(formulas.feature)):
        for step in range(
            formulas.start[index], formulas.start[index + 1] if formulas.feature[index] == feature else 0
        ):
            if formulas.operator[step] == READ:
                f = formulas.left[step]
                widest, is_in_box = _wider(box, f, widest), is_in_box and box.low[f] <= point.count[f] <= box.high[f]
    return widest, is_in_box


@inline
def _wider(box: Box, f: int, widest: int) -> int:
    return f if box.high[f] - box.low[f] > (box.high[widest] - box.low[widest] if widest >= 0 else 0.0) else widest


@inline
def split_value(task: Task, box: Box, f: int, edge: float, low_first: bool) -> bool:
    """Plan to split a count or a formula's value just above `edge`, if that is inside its range."""
    box.slot, box.at, box.low_first = f, edge, low_first
    box.above = np.nextafter(edge, math.inf) if task.tables.grid.kind[f] == COMPUTED else edge + 1
    return bool(box.low[f] <= edge < box.high[f])
