"""A row: a linear upper bound on something that must be large enough, restated in the counts that a plan chooses."""

from __future__ import annotations

import math

import numpy as np

from wayin.engines.search.box import FOLLOWS, PAID, Box, is_fixed
from wayin.engines.search.forms import moving_range
from wayin.engines.search.intervals import bound_derivatives, bound_formula
from wayin.engines.search.knapsack import Knapsack, add_group, add_option, pack
from wayin.lowering.forms import LEVEL, OWN, Forms
from wayin.lowering.formulas import READ
from wayin.lowering.grid import NUMBER
from wayin.lowering.problem import Problem
from wayin.lowering.task import Task
from wayin.native.jit import inline, kernel
from wayin.native.struct import Floats, Ints, Struct
from wayin.replay.floats import EPSILON
from wayin.replay.plans import step_cost
from wayin.replay.point import Point
from wayin.replay.values import compute_formula, estimate_form


class Row(Struct):
    """constant + Σ slope × (count, or a formula's value) + Σ by_level[first_level[category] + level]."""

    constant: float
    slope: Floats
    first_level: Ints
    by_level: Floats
    size: float  # of all that was added up in restating it, which bounds the rounding error
    tilt: Floats  # by feature: an effect was taken to be tilt × its form + lift
    lift: Floats
    blur: Floats  # by feature: what straightening formulas may have overstated, on account of its range


def new_row(problem: Problem) -> Row:
    levels = problem.tables.grid.levels
    first = np.cumsum([0, *(levels + (levels > 0))])
    slope, tilt, lift, blur = np.zeros((4, len(levels)))
    by_level = np.zeros(first[-1])
    return Row(
        constant=0.0, slope=slope, first_level=first, by_level=by_level, size=0.0, tilt=tilt, lift=lift, blur=blur
    )


@inline
def clear(task: Task, row: Row) -> None:
    row.constant = row.size = 0.0
    for f in task.tables.grid.varying:
        row.slope[f] = row.blur[f] = 0.0
        for level in range(row.first_level[f], row.first_level[f + 1]):
            row.by_level[level] = 0.0


@inline
def add_form(task: Task, point: Point, box: Box, row: Row, form: int, factor: float) -> None:
    """Add factor × the part of a form that plans change."""
    forms: Forms = task.tables.forms
    for term in range(forms.start[form], forms.start[form + 1]):
        f, kind, coefficient = forms.feature[term], forms.kind[term], factor * forms.coefficient[term]
        if kind == OWN:
            continue
        if not task.tables.grid.varies[f]:
            row.constant += coefficient * box.low[f] if kind != LEVEL else 0.0
        elif kind == LEVEL:
            row.by_level[row.first_level[f] + forms.level[term]] += coefficient
            row.constant -= coefficient if point.own[f] == forms.level[term] else 0.0
        else:
            row.slope[f] += coefficient
        row.size += abs(coefficient) * (1.0 if kind == LEVEL else max(abs(box.low[f]), abs(box.high[f])))


@kernel
def bound_by_row(task: Task, point: Point, box: Box, row: Row, sack: Knapsack, need: float) -> bool:
    """Return whether the row may reach `need` within the budget, and leave in `sack.pick` counts that seem to."""
    grid, formulas = task.tables.grid, task.tables.formulas
    for index in range(len(formulas.feature)):
        if grid.varies[formulas.feature[index]] and row.slope[formulas.feature[index]] != 0:
            _straighten(task, point, box, row, index)
    for position in range(len(grid.movable) - 1, -1, -1):
        f = grid.movable[position]
        if box.role[f] != PAID and row.slope[f] != 0:
            _pass_to_causes(task, point, box, row, f)
    sack.groups, sack.critical = 0, -1
    for f in grid.movable:
        sack.pick[f] = box.near[f]
        if box.role[f] == PAID:
            _offer(task, point, box, row, sack, f)
    need -= row.constant + (row.size + abs(row.constant)) * EPSILON * (2 * len(grid.movable) + 8) * (row.size > 0)
    return pack(task, sack, box, need) if math.isfinite(need) else True


@inline
def _offer(task: Task, point: Point, box: Box, row: Row, sack: Knapsack, f: int) -> None:
    low, high, near, slope = box.low[f], box.high[f], box.near[f], row.slope[f]
    if task.tables.grid.kind[f] == NUMBER:
        row.constant += slope * near
        if low < high:
            add_group(sack, f, True)
            if low < near:
                add_option(sack, low, low, low, task.unit[f] * (near - low), slope * (low - near))
            add_option(sack, near, near, near, 0.0, 0.0)
            if near < high:
                add_option(sack, high, high, high, task.unit[f] * (high - near), slope * (high - near))
        return
    add_group(sack, f, False)
    for count in range(int(low), int(high) + 1):
        gain = slope * count + row.by_level[row.first_level[f] + int(point.own[f]) + count]
        add_option(sack, count, count, count, step_cost(task, f, count) - step_cost(task, f, near), gain)


@inline
def _pass_to_causes(task: Task, point: Point, box: Box, row: Row, f: int) -> None:
    """Replace an effect by a line over its form, which lies above it in spite of rounding and stopping at a bound."""
    grid, slope, form = task.tables.grid, row.slope[f], task.tables.grid.effect[f]
    tilt, lift = 0.0, box.high[f] if slope > 0 else box.low[f]
    if box.role[f] == FOLLOWS and not is_fixed(box, f):
        low, high = moving_range(task.tables.forms, point, box, form)
        tilt, lift = 1.0, 0.5 if slope > 0 else 0.5 / task.tables.forms.denominator[form] - 0.5
        stop, near, far = (
            (point.down[f], low + lift, high + lift) if slope > 0 else (point.up[f], high + lift, low + lift)
        )
        if (stop - near) * slope > 0 and not grid.refuses[f]:  # the chord across the bend where it stops
            tilt = max((far - stop) / (far - near), 0.0)
            lift = stop + tilt * (lift - near)
        add_form(task, point, box, row, form, slope * tilt)
        row.size += abs(slope) * (abs(lift) + 1)
    row.tilt[f], row.lift[f] = tilt, lift
    row.constant += slope * lift


@inline
def overstated(task: Task, point: Point, row: Row, f: int) -> float:
    """Return how much the row overstated the effect on `f`, for the plan applied to `point`."""
    moved = estimate_form(task.tables, point, task.tables.grid.effect[f])[0] - 0.5
    return float(row.slope[f] * (row.tilt[f] * moved + row.lift[f] - point.count[f]))


@kernel
def _straighten(task: Task, point: Point, box: Box, row: Row, index: int) -> None:
    """Replace a formula by a line above it, by the mean value theorem, or else by its extreme if that is lower."""
    tables, formulas, steps = task.tables, task.tables.formulas, box.steps
    feature, first, end = formulas.feature[index], formulas.start[index], formulas.start[index + 1]
    slope, blur = row.slope[feature], 0.0
    bound_formula(tables, point, box, index)
    bound_derivatives(tables, box, index)
    for step in range(first, end):
        f = formulas.left[step]
        if formulas.operator[step] == READ and not is_fixed(box, f):
            point.count[f] = np.floor((box.low[f] + box.high[f]) / 2)
            blur += (steps[step, 3] - steps[step, 2]) / 2 * tables.grid.step[f] * (box.high[f] - point.count[f])
    centre, spread = compute_formula(tables, point, index), box.high[feature] - box.low[feature]
    is_straight = blur < spread and centre == centre
    row.constant += (
        slope * centre + abs(slope) * blur if is_straight else slope * (box.high if slope > 0 else box.low)[feature]
    )
    row.size += abs(slope) * (abs(centre) + blur) if is_straight else abs(row.constant)
    for step in range(first, end):
        f = formulas.left[step]
        if formulas.operator[step] != READ or is_fixed(box, f):
            continue
        width = tables.grid.step[f] * (box.high[f] - box.low[f])
        if is_straight:
            by_count = slope * (steps[step, 2] + steps[step, 3]) / 2 * tables.grid.step[f]
            row.slope[f] += by_count
            row.constant -= by_count * point.count[f]
            row.size += abs(by_count) * 2 * max(abs(box.low[f]), abs(box.high[f]))
        sway = max(abs(steps[step, 2]), abs(steps[step, 3])) * width
        row.blur[f] += abs(slope) * (min(blur, sway) if is_straight else min(sway, 1e100 * (box.high[f] - box.low[f])))
