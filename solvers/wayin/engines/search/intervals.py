"""What a formula can be over a box, by interval arithmetic rounded outward."""

from __future__ import annotations

import math

from wayin.engines.search.box import Box, is_fixed, narrow
from wayin.lowering.formulas import ADD, CONSTANT, DIVIDE, MULTIPLY, READ, SUBTRACT
from wayin.lowering.problem import Tables
from wayin.native.jit import inline, kernel
from wayin.replay.floats import EPSILON
from wayin.replay.point import Point
from wayin.replay.values import compute_formula, value_at

Interval = tuple[float, float]


@inline
def _widened(low: float, high: float) -> Interval:
    low, high = low - 2 * EPSILON * abs(low), high + 2 * EPSILON * abs(high)
    return low if low == low else -math.inf, high if high == high else math.inf


@inline
def _product(a: float, b: float) -> float:
    """Multiply, taking zero times infinity as zero, and never letting underflow make a zero."""
    return 0.0 if a == 0 or b == 0 else a * b if abs(a * b) > 1e-300 else math.copysign(1e-300, a * b)


@kernel
def _times(a: Interval, b: Interval) -> Interval:
    p, q, r, s = _product(a[0], b[0]), _product(a[0], b[1]), _product(a[1], b[0]), _product(a[1], b[1])
    low, high = min(p, q, r, s), max(p, q, r, s)
    return _widened(0.0 if low == 1e-300 else low, 0.0 if high == -1e-300 else high)


@inline
def _reciprocal(a: Interval) -> Interval:
    """Bound 1 / a wherever a is not zero."""
    if a[0] < 0 < a[1]:
        return -math.inf, math.inf
    return _widened(1 / a[1] if a[1] else -math.inf, 1 / a[0] if a[0] else math.inf)


@kernel
def bound_formula(tables: Tables, point: Point, box: Box, index: int) -> bool:
    """Narrow a formula's value and whether it has one, and return whether any plan is left.

    `box.steps[step, 2]` is left showing whether the step is constant over the box.
    """
    formulas, steps, feature = tables.formulas, box.steps, tables.formulas.feature[index]
    mode, may_divide_by_zero, is_divisor_fixed = box.modes + feature, False, True
    last = formulas.start[index + 1] - 1
    for step in range(formulas.start[index], last + 1):
        operator, left, right = formulas.operator[step], formulas.left[step], formulas.right[step]
        if operator == CONSTANT:
            result, is_constant = _widened(formulas.constant[step], formulas.constant[step]), True
        elif operator == READ:
            if point.is_stuck[left]:
                return narrow(box, mode, 0.0, 0.0)
            point.count[left], is_constant = box.low[left], is_fixed(box, left)
            result = _widened(
                value_at(tables, point, left, box.low[left]), value_at(tables, point, left, box.high[left])
            )
        else:
            a, b = (steps[left, 0], steps[left, 1]), (steps[right, 0], steps[right, 1])
            is_constant = steps[left, 2] != 0 and steps[right, 2] != 0
            if operator == ADD:
                result = _widened(a[0] + b[0], a[1] + b[1])
            elif operator == SUBTRACT:
                result = _widened(a[0] - b[1], a[1] - b[0])
            else:
                result = _times(a, b if operator == MULTIPLY else _reciprocal(b))
            if operator == DIVIDE and b[0] <= 0 <= b[1]:
                may_divide_by_zero, is_divisor_fixed = True, is_divisor_fixed and steps[right, 2] != 0
        steps[step, 0], steps[step, 1], steps[step, 2] = result[0], result[1], is_constant

    low, high = steps[last, 0], steps[last, 1]
    if steps[last, 2] != 0 or (may_divide_by_zero and is_divisor_fixed):
        value = compute_formula(tables, point, index)
        if value != value:
            return narrow(box, mode, 0.0, 0.0)
        may_divide_by_zero = False
        if steps[last, 2] != 0:
            low = high = value
    if not may_divide_by_zero and not narrow(box, mode, 1.0, 1.0):
        return False
    if box.low[mode] == 0:
        box.is_in_doubt |= box.high[mode] == 1
        return True
    has_changed = box.has_changed  # a value can shrink for ever, so that alone is no reason for another round
    is_left = narrow(box, feature, low, high)
    box.has_changed = has_changed
    return is_left


@kernel
def bound_derivatives(tables: Tables, box: Box, index: int) -> None:
    """After `bound_formula`, put in `box.steps[step, 2:]` the range of the formula's derivative by each step."""
    formulas, steps, last = tables.formulas, box.steps, tables.formulas.start[index + 1] - 1
    steps[last, 2] = steps[last, 3] = 1.0
    for step in range(last, formulas.start[index] - 1, -1):
        operator, left, right = formulas.operator[step], formulas.left[step], formulas.right[step]
        if operator in (CONSTANT, READ):
            continue
        by_left = by_right = steps[step, 2], steps[step, 3]
        a, b = (steps[left, 0], steps[left, 1]), (steps[right, 0], steps[right, 1])
        if operator == MULTIPLY:
            by_left, by_right = _times(by_left, b), _times(by_right, a)
        elif operator == DIVIDE:
            by_left = _times(by_left, _reciprocal(b)) if b[0] > 0 or b[1] < 0 else (-math.inf, math.inf)
            by_right = _times(by_left, (steps[step, 0], steps[step, 1]))
        if operator in (SUBTRACT, DIVIDE):
            by_right = -by_right[1], -by_right[0]
        steps[left, 2], steps[left, 3] = by_left
        steps[right, 2], steps[right, 3] = by_right
