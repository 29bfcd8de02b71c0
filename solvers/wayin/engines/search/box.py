"""A node of the search: a box of plans, and the stack of boxes still to visit.

A box has a range for each of these slots:

- a feature's step count after the plan, whether by action or by effect, or a formula's value;
- whether a feature is acted on, or whether a formula has a value (0 or 1);
- whether a gate of the goal is relied on (1), left open, or not relied on (0);
- the raw score.
"""

from __future__ import annotations

import math

import numpy as np

from wayin.lowering.problem import Problem
from wayin.native.jit import inline, kernel
from wayin.native.struct import Bools, Floats, Floats2, Ints, Struct

PAID = 0  # the count is chosen, at its cost
FOLLOWS = 1  # the count is set by causes
OPEN = 2  # it could be either

CREEPING = 48  # from this depth on, ranges are halved, which bounds the depth
_DEPTH = 2048


class Box(Struct):
    low: Floats
    high: Floats
    modes: int  # the first slot of each kind, after the features'
    gates: int
    score: int
    used: int
    role: Ints  # by feature
    near: Floats  # by feature: the count in range that costs least
    base_cost: float  # of the near counts
    budget: float  # plans that cost more are of no interest
    bound: float  # no plan in the box and the budget costs less
    has_changed: bool
    is_in_doubt: bool  # some formula may or may not be missing
    need: Floats  # by gate: what the moving part of its form must reach
    is_possible: Bools  # by gate
    steps: Floats2  # by step of a formula: its range, and that of the formula's derivative with respect to it

    slot: int  # how to split this box: into at most `at`, and at least `above`
    at: float
    above: float
    low_first: bool

    depth: int
    waiting: Floats2  # low, high, bound and mark
    mark: Floats  # the classifier's own note on a box, which its parts inherit


def new_box(problem: Problem) -> Box:
    features, gates = len(problem.tables.grid.kind), problem.most_gates
    slots, marks = 2 * features + 1 + gates, 3
    return Box(
        low=np.zeros(slots),
        high=np.zeros(slots),
        modes=features,
        score=2 * features,
        gates=2 * features + 1,
        used=0,
        role=np.zeros(features, int),
        near=np.zeros(features),
        base_cost=0.0,
        budget=0.0,
        bound=0.0,
        has_changed=False,
        is_in_doubt=False,
        need=np.zeros(gates),
        is_possible=np.zeros(gates, bool),
        steps=np.zeros((len(problem.tables.formulas.operator), 4)),
        slot=0,
        at=0.0,
        above=0.0,
        low_first=True,
        depth=0,
        waiting=np.empty((_DEPTH, 2 * slots + 1 + marks)),
        mark=np.zeros(marks),
    )


@inline
def narrow(box: Box, slot: int, low: float, high: float) -> bool:
    """Intersect a slot's range with low..high, and return whether anything is left."""
    if low > box.low[slot]:
        box.low[slot], box.has_changed = low, True
    if high < box.high[slot]:
        box.high[slot], box.has_changed = high, True
    return bool(box.low[slot] <= box.high[slot])


@inline
def is_fixed(box: Box, slot: int) -> bool:
    return bool(box.low[slot] == box.high[slot])


@inline
def split_at(box: Box, slot: int, at: float, low_first: bool) -> bool:
    """Plan to split a whole-numbered slot just above `at`, or as near to that as its range allows."""
    box.slot, box.at, box.low_first = slot, min(max(np.floor(at), box.low[slot]), box.high[slot] - 1), low_first
    box.above = box.at + 1
    return not is_fixed(box, slot)


@inline
def halve(box: Box, feature: int) -> bool:
    """Plan to split a count at zero, or else in the middle, and to visit the cheaper part first."""
    low, high = box.low[feature], box.high[feature]
    if low < 0 < high:
        return split_at(box, feature, 0.0 if high > -low else -1.0, high > -low)
    return split_at(box, feature, (low + high) / 2 if low >= 0 else (low + high - 1) / 2, low >= 0)


@kernel
def push(box: Box) -> bool:
    """Make the planned split: one part waits, and the box becomes the other. Return whether there was room."""
    if box.depth == len(box.waiting):
        return False
    saved, used, slot = box.waiting[box.depth], box.used, box.slot
    for index in range(used):
        saved[index], saved[used + index] = box.low[index], box.high[index]
    saved[2 * used] = box.bound
    for index in range(len(box.mark)):
        saved[2 * used + 1 + index] = box.mark[index]
    if box.low_first:
        box.high[slot], saved[slot] = box.at, box.above
    else:
        saved[used + slot], box.low[slot] = box.at, box.above
    box.depth += 1
    return True


@kernel
def pop(box: Box) -> bool:
    """Become the latest waiting box that is still within the budget, if there is one."""
    used = box.used
    while box.depth:
        box.depth -= 1
        saved = box.waiting[box.depth]
        if saved[2 * used] <= box.budget:
            for index in range(used):
                box.low[index], box.high[index] = saved[index], saved[used + index]
            box.bound = saved[2 * used]
            for index in range(len(box.mark)):
                box.mark[index] = saved[2 * used + 1 + index]
            return True
    return False


@kernel
def lowest_waiting(box: Box) -> float:
    lowest = math.inf
    for depth in range(box.depth):
        lowest = min(lowest, box.waiting[depth, 2 * box.used])
    return lowest
