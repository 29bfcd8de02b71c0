"""Bound a forest's output over a box.

Each tree is given to one feature, and stands for its best live leaf in each of that feature's cells. The
features' sums then make a knapsack, in which they share the budget. For a scorecard this loses nothing.

Any way of giving out the trees is a bound, and so is the mean of several. Each further turn gives a tree to
the feature that best refutes the last turn's plan, and averages that in (fictitious play).
"""

from __future__ import annotations

import math

from wayin.engines.search.box import PAID, Box
from wayin.engines.search.forest.leaves import FEATURE, FIRST, HOLES, LAST, Leaves, nearest_cell
from wayin.engines.search.forest.wood import HIGH, LOW, NEAR, Wood, leaf_at, weight_of
from wayin.engines.search.knapsack import Knapsack, add_group, add_option, pack
from wayin.engines.search.links import line_above_link
from wayin.lowering.grid import COMPUTED, NUMBER
from wayin.lowering.task import Task
from wayin.native.jit import inline, kernel
from wayin.replay.plans import step_cost


@kernel
def _weigh_members(task: Task, leaves: Leaves, wood: Wood, sign: float) -> float:
    """Give each member's sum a weight in an upper bound on sign × the raw value, and return the constant part."""
    scorer, sums, constant = task.tables.scorer, wood.members, 0.0
    if not scorer.members.averages:
        sums[0, 2] = sign
        return float(sign * (leaves.base[0] + wood.folded))
    for member in range(len(sums)):
        sums[member, 0] = sums[member, 1] = leaves.base[member]
    for tree in range(wood.trees):
        member = leaves.tree[wood.live[wood.first[tree]]] // (len(scorer.forest.root) - 1)
        sums[member, 0] += leaves.value[leaf_at(wood, tree, 0, -1.0)]
        sums[member, 1] += leaves.value[leaf_at(wood, tree, 0, 1.0)]
    for member in range(len(sums)):
        divisor, share = scorer.forest.divisor, scorer.members.share[member]
        slope, lift = line_above_link(scorer.scale, sums[member, 0] / divisor, sums[member, 1] / divisor, sign)
        sums[member, 2] = share * slope / divisor
        constant += share * lift + sums[member, 2] * leaves.base[member]
    return constant


@inline
def _choose_feature(leaves: Leaves, wood: Wood, leaf: int) -> int:
    """Return the feature on which a leaf is dearest to reach or, failing that, cheapest to leave."""
    cells, conditions, best, best_mark = wood.cells, leaves.conditions, -1, -math.inf
    for at in range(leaves.start[leaf], leaves.end[leaf]):
        f, holes = conditions[at, FEATURE], conditions[at, HOLES]
        low, high = max(conditions[at, FIRST], cells[f, LOW]), min(conditions[at, LAST], cells[f, HIGH])
        cell = nearest_cell(leaves, cells[f, NEAR], low, high, holes, leaves.first_cell[f])
        if cell != cells[f, NEAR]:
            mark = leaves.cost[cell]
        else:
            mark = -1e300 if holes else -math.inf
            mark = max(mark, -1 - leaves.cost[low - 1]) if low > cells[f, LOW] else mark
            mark = max(mark, -1 - leaves.cost[high + 1]) if high < cells[f, HIGH] else mark
        if mark > best_mark:
            best, best_mark = f, mark
    return best


@inline
def _condition_on(leaves: Leaves, wood: Wood, leaf: int, f: int) -> tuple[int, int, int]:
    conditions = leaves.conditions
    for at in range(leaves.start[leaf], leaves.end[leaf]):
        if conditions[at, FEATURE] == f:
            return int(conditions[at, FIRST]), int(conditions[at, LAST]), int(conditions[at, HOLES])
    return int(wood.cells[f, LOW]), int(wood.cells[f, HIGH]), 0


@inline
def _paint(wood: Wood, gaps: int, low: int, high: int, value: float) -> int:
    """Add `value` to the cells in low..high that no better leaf has, and return how many gaps are left."""
    for gap in range(gaps - 1, -1, -1):
        first, last = wood.gaps[gap, 0], wood.gaps[gap, 1]
        if low > last or high < first:
            continue
        wood.gain[max(first, low)] += value
        wood.gain[min(last, high) + 1] -= value
        if first < low and high < last:
            wood.gaps[gap, 1], wood.gaps[gaps, 0], wood.gaps[gaps, 1], gaps = low - 1, high + 1, last, gaps + 1
        elif first < low:
            wood.gaps[gap, 1] = low - 1
        elif high < last:
            wood.gaps[gap, 0] = high + 1
        else:
            gaps -= 1
            wood.gaps[gap, 0], wood.gaps[gap, 1] = wood.gaps[gaps, 0], wood.gaps[gaps, 1]
    return gaps


@kernel
def add_turn(task: Task, leaves: Leaves, wood: Wood, sign: float, turn: int) -> None:
    """Add the trees' gains, as they are now given out, to those of the earlier turns."""
    cells = wood.cells
    if turn == 0:
        wood.constant = 0.0
        for f in task.tables.grid.varying:
            for cell in range(cells[f, LOW], cells[f, HIGH] + 2):
                wood.gain[cell] = 0.0
    wood.constant += _weigh_members(task, leaves, wood, sign)
    for tree in range(wood.trees):
        count, weight = wood.first[tree + 1] - wood.first[tree], weight_of(task, leaves, wood, tree)
        if turn == 0:
            wood.given_to[tree] = _choose_feature(leaves, wood, leaf_at(wood, tree, 0, sign))
        f = wood.given_to[tree]
        worst = weight * leaves.value[leaf_at(wood, tree, 0 if f < 0 else count - 1, sign)]
        wood.constant += worst
        if f < 0:
            continue
        wood.gaps[0, 0], wood.gaps[0, 1], gaps = cells[f, LOW], cells[f, HIGH], 1
        for rank in range(count - 1):
            leaf = leaf_at(wood, tree, rank, sign)
            (low, high, holes), value = _condition_on(leaves, wood, leaf, f), weight * leaves.value[leaf] - worst
            if holes == 0:
                gaps = _paint(wood, gaps, low, high, value)
            for cell in range(low, high + 1 if holes else low):
                if leaves.allowed[holes + cell - leaves.first_cell[f]]:
                    gaps = _paint(wood, gaps, cell, cell, value)
            if gaps == 0:
                break


@kernel
def bound_forest(task: Task, box: Box, leaves: Leaves, wood: Wood, sack: Knapsack, need: float) -> bool:
    """Return whether the turns' sum may reach `need`, and leave in `sack.pick` counts that seem to."""
    grid, cells = task.tables.grid, wood.cells
    sack.groups, need = 0, need - wood.constant
    for f in grid.varying:
        is_paid, gain, best = grid.kind[f] != COMPUTED and box.role[f] == PAID, 0.0, -math.inf
        near = sack.pick[f] = box.near[f]
        if is_paid:
            add_group(sack, f, False)
        first, last = cells[f, LOW], cells[f, HIGH]
        is_number = grid.kind[f] == NUMBER
        while first <= last:  # a run of a number's cells with the same gain is one option
            gain, end = gain + wood.gain[first], first + 1
            while end <= last and wood.gain[end] == 0 and is_number:
                end += 1
            low, high = max(leaves.low[first], box.low[f]), min(leaves.high[end - 1], box.high[f])
            best, first = max(best, gain), end
            if is_paid and low <= high:
                count = min(max(near, low), high)
                add_option(sack, low, high, count, step_cost(task, f, count) - step_cost(task, f, near), gain)
        need -= 0.0 if is_paid else best
    return pack(task, sack, box, need)
