"""Bound a forest's output over a box.

Each tree is given to one feature, and stands for its best live leaf in each of that feature's cells. The
features' sums then make a knapsack, in which they share the budget. For a scorecard this loses nothing.
"""

from __future__ import annotations

import math

import numpy as np

from wayin.engines.search.box import PAID, Box
from wayin.engines.search.knapsack import Knapsack, add_group, add_option, pack
from wayin.engines.search.leaves import FEATURE, FIRST, HOLES, LAST, Leaves, cell_of, nearest_cell
from wayin.engines.search.links import line_above_link
from wayin.lowering.grid import COMPUTED
from wayin.lowering.problem import Problem
from wayin.lowering.scorer import INPUT, LEAF
from wayin.lowering.task import Task
from wayin.native.jit import inline, kernel
from wayin.native.struct import Floats, Floats2, Indices, Ints, Ints2, Struct
from wayin.replay.floats import EPSILON
from wayin.replay.plans import step_cost
from wayin.replay.point import Point

START, END, FOLDED = range(3)  # `Box.mark`: the box's live leaves in `live`, and the sum of trees with only one
LOW, HIGH, NEAR, TRIED = range(4)


class Wood(Struct):
    live: Indices  # lists of leaves, each box's after its parent's
    trees: int
    first: Ints  # by tree with more than one live leaf: where they are in `live`
    given_to: Ints
    folded: float
    cells: Ints2  # by feature: LOW, HIGH and NEAR of the box, and the cell of the plan TRIED
    gain: Floats  # by cell
    fault: Floats  # by cell: how much the bound overstated the tried plan for want of a split just above it
    gaps: Ints2
    members: Floats2  # the least and greatest sum, then the weight in the bound
    spacing: float  # of the sums that the forest can give, or at most zero
    error: float  # of any sum computed here, by rounding


def new_wood(problem: Problem, leaves: Leaves) -> Wood:
    scorer, features = problem.tables.scorer, len(problem.tables.grid.kind)
    forest, members = scorer.forest, scorer.members
    trees = len(members.share) * len(forest.root)
    values = np.where(forest.links[:, INPUT] == LEAF, forest.value, 0.0)
    size = abs(forest.base) + np.ptp(members.offset)
    size += np.maximum.reduceat(np.abs(values), forest.root[:-1]).sum() if len(values) else 0.0
    grain = 2.0 ** (math.frexp(8 * size)[1] - 53)
    multiples = np.append(values, forest.base) / grain
    is_exact = not members.averages and (multiples == np.rint(multiples)).all()
    error = 0.0 if is_exact else 8 * EPSILON * (size + members.averages * forest.divisor) * (trees + len(leaves.low))
    return Wood(
        live=np.empty(12 * len(leaves.value) + 1, np.uint32),
        trees=0,
        first=np.zeros(trees + 1, int),
        given_to=np.zeros(trees, int),
        folded=0.0,
        cells=np.zeros((features, 4), int),
        gain=np.zeros(len(leaves.low)),
        fault=np.zeros(len(leaves.low)),
        gaps=np.empty((len(leaves.low) + 2, 2), int),
        members=np.zeros((len(members.share), 3)),
        spacing=float(np.gcd.reduce(multiples[:-1].astype(np.int64))) * grain if is_exact else 0.0,
        error=error / forest.divisor if members.averages else error,
    )


@kernel
def start_list(box: Box, leaves: Leaves, wood: Wood) -> None:
    for leaf in range(leaves.count):
        wood.live[leaf] = leaf
    box.mark[START], box.mark[END], box.mark[FOLDED] = 0, leaves.count, 0.0


@kernel
def filter_leaves(task: Task, box: Box, leaves: Leaves, wood: Wood) -> bool:
    """List the leaves that the box can still reach within the budget, and return whether every tree has one."""
    cells, conditions, live, cost = wood.cells, leaves.conditions, wood.live, leaves.cost
    for f in task.tables.grid.varying:
        cells[f, LOW], cells[f, HIGH] = cell_of(leaves, f, box.low[f]), cell_of(leaves, f, box.high[f])
        cells[f, NEAR] = min(max(cell_of(leaves, f, box.near[f]), cells[f, LOW]), cells[f, HIGH])
        if task.tables.grid.kind[f] != COMPUTED:  # now that the near count may lie inside its cell
            paid = step_cost(task, f, box.near[f])
            for cell in range(cells[f, LOW], cells[f, HIGH] + 1):
                count = min(max(box.near[f], leaves.low[cell]), leaves.high[cell])
                cost[cell] = step_cost(task, f, count) - paid if box.role[f] == PAID else 0.0
    source, end = int(box.mark[START]), int(box.mark[END])
    out, trees, folded, spare = end, 0, box.mark[FOLDED], box.budget - box.base_cost
    may_fold = not task.tables.scorer.members.averages
    while source < end:
        tree, first = leaves.tree[live[source]], out
        while source < end and leaves.tree[live[source]] == tree:
            leaf, extra = live[source], 0.0
            for at in range(leaves.start[leaf], leaves.end[leaf]):
                f = conditions[at, FEATURE]
                low, high = max(conditions[at, FIRST], cells[f, LOW]), min(conditions[at, LAST], cells[f, HIGH])
                cell = nearest_cell(leaves, cells[f, NEAR], low, high, conditions[at, HOLES], leaves.first_cell[f])
                extra += cost[cell] if cell >= 0 else math.inf
            live[out] = leaf
            out, source = out + (extra <= spare and extra < math.inf), source + 1
        if out == first:
            return False
        if out == first + 1 and may_fold:
            folded, out = folded + leaves.value[live[first]], first
        else:
            wood.first[trees], trees = first, trees + 1
    wood.first[trees], wood.trees, wood.folded = out, trees, folded
    if 2 * out - end <= len(live) - 1:  # else the parts of this box start from the same list as it did
        box.mark[START], box.mark[END], box.mark[FOLDED] = end, out, folded
    return True


@inline
def _leaf_at(wood: Wood, tree: int, rank: int, sign: float) -> int:
    """Return a tree's live leaf by rank, best first."""
    return int(wood.live[wood.first[tree] + rank if sign > 0 else wood.first[tree + 1] - 1 - rank])


@inline
def _weight(task: Task, leaves: Leaves, wood: Wood, tree: int) -> float:
    if not task.tables.scorer.members.averages:
        return float(wood.members[0, 2])
    return float(wood.members[leaves.tree[wood.live[wood.first[tree]]] // (len(task.tables.scorer.forest.root) - 1), 2])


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
        sums[member, 0] += leaves.value[_leaf_at(wood, tree, 0, -1.0)]
        sums[member, 1] += leaves.value[_leaf_at(wood, tree, 0, 1.0)]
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
def bound_forest(task: Task, box: Box, leaves: Leaves, wood: Wood, sack: Knapsack, sign: float, need: float) -> bool:
    """Return whether sign × the raw value may reach `need`, and leave in `sack.pick` counts that seem to."""
    grid, cells = task.tables.grid, wood.cells
    need -= _weigh_members(task, leaves, wood, sign)
    for f in grid.varying:
        for cell in range(cells[f, LOW], cells[f, HIGH] + 2):
            wood.gain[cell] = 0.0
    for tree in range(wood.trees):
        count, weight = wood.first[tree + 1] - wood.first[tree], _weight(task, leaves, wood, tree)
        f = wood.given_to[tree] = _choose_feature(leaves, wood, _leaf_at(wood, tree, 0, sign))
        worst = weight * leaves.value[_leaf_at(wood, tree, 0 if f < 0 else count - 1, sign)]
        need -= worst
        if f < 0:
            continue
        wood.gaps[0, 0], wood.gaps[0, 1], gaps = cells[f, LOW], cells[f, HIGH], 1
        for rank in range(count - 1):
            leaf = _leaf_at(wood, tree, rank, sign)
            (low, high, holes), value = _condition_on(leaves, wood, leaf, f), weight * leaves.value[leaf] - worst
            if holes == 0:
                gaps = _paint(wood, gaps, low, high, value)
            for cell in range(low, high + 1 if holes else low):
                if leaves.allowed[holes + cell - leaves.first_cell[f]]:
                    gaps = _paint(wood, gaps, cell, cell, value)
            if gaps == 0:
                break
    sack.groups = 0
    for f in grid.varying:
        is_paid, gain, best = grid.kind[f] != COMPUTED and box.role[f] == PAID, 0.0, -math.inf
        sack.pick[f] = box.near[f]
        if is_paid:
            add_group(sack, f, False)
        for cell in range(cells[f, LOW], cells[f, HIGH] + 1):
            gain += wood.gain[cell]
            if is_paid:
                low, high = max(leaves.low[cell], box.low[f]), min(leaves.high[cell], box.high[f])
                add_option(sack, low, high, min(max(box.near[f], low), high), leaves.cost[cell], gain)
            elif gain > best:
                best, cells[f, TRIED] = gain, cell
        need -= 0.0 if is_paid else best
    return pack(task, sack, box, need)


@inline
def _holds(leaves: Leaves, f: int, cell: int, low: int, high: int, holes: int) -> bool:
    return low <= cell <= high and (holes == 0 or bool(leaves.allowed[holes + cell - leaves.first_cell[f]]))


@kernel
def find_fault(task: Task, point: Point, box: Box, leaves: Leaves, wood: Wood, sign: float) -> float:
    """Note which splits would close the gap between the bound and the plan applied to `point`.

    Return the plan's sign × raw value where the live leaves tell it, and else infinity.
    """
    grid, cells, conditions, fault = task.tables.grid, wood.cells, leaves.conditions, wood.fault
    total = sign * (leaves.base[0] + wood.folded) if not task.tables.scorer.members.averages else math.inf
    for f in grid.varying:
        value = point.value[f] if grid.kind[f] == COMPUTED else point.count[f]
        cell = cell_of(leaves, f, value)
        cells[f, TRIED] = min(max(cell, cells[f, LOW]), cells[f, HIGH])
        for cell in range(cells[f, LOW], cells[f, HIGH] + 1):
            fault[cell] = 0.0
    for tree in range(wood.trees):
        given, count, counted, leaf = wood.given_to[tree], wood.first[tree + 1] - wood.first[tree], -1, 0
        is_paid, is_in = given >= 0 and grid.kind[given] != COMPUTED and box.role[given] == PAID, False
        for rank in range(count):
            leaf, is_in, is_counted = _leaf_at(wood, tree, rank, sign), True, True
            for at in range(leaves.start[leaf], leaves.end[leaf]):
                f = conditions[at, FEATURE]
                if not _holds(
                    leaves, f, cells[f, TRIED], conditions[at, FIRST], conditions[at, LAST], conditions[at, HOLES]
                ):
                    is_in, is_counted = False, is_counted and not (f == given and is_paid)
            counted = leaf if counted < 0 and is_counted else counted
            if is_in:
                break
        total += sign * leaves.value[leaf] if is_in else math.inf
        if counted < 0 or (counted == leaf and is_in):
            continue
        gap = _weight(task, leaves, wood, tree) * (leaves.value[counted] - leaves.value[leaf])
        for at in range(leaves.start[counted], leaves.end[counted]):
            f, low, high = conditions[at, FEATURE], conditions[at, FIRST], conditions[at, LAST]
            cell = cells[f, TRIED]
            if not _holds(leaves, f, cell, low, high, conditions[at, HOLES]):
                edge = low - 1 if cell < low else high if cell > high else min(cell, cells[f, HIGH] - 1)
                fault[edge] += gap + 1e-300
    return float(total)


@kernel
def worst_fault(task: Task, box: Box, leaves: Leaves, wood: Wood) -> tuple[int, float, float]:
    """Return the feature most at fault, or -1; the edge at the median of its faults; and their sum."""
    cells, worst, worst_sum = wood.cells, -1, 0.0
    for f in task.tables.grid.varying:
        total = 0.0
        for cell in range(cells[f, LOW], cells[f, HIGH]):
            total += wood.fault[cell]
        if total > worst_sum:
            worst, worst_sum = f, total
    if worst < 0:
        return -1, 0.0, 0.0
    cell, total = cells[worst, LOW], wood.fault[cells[worst, LOW]]
    while total < worst_sum / 2 and cell < cells[worst, HIGH] - 1:
        cell += 1
        total += wood.fault[cell]
    return worst, leaves.high[cell], worst_sum


@kernel
def any_split(task: Task, leaves: Leaves, wood: Wood) -> tuple[int, float]:
    """Return a feature and an edge on which live leaves differ, or -1 if all the box gives one raw value."""
    cells, conditions = wood.cells, leaves.conditions
    for tree in range(wood.trees):
        if wood.first[tree + 1] - wood.first[tree] == 1:
            continue
        for position in range(wood.first[tree], wood.first[tree + 1]):
            for at in range(leaves.start[wood.live[position]], leaves.end[wood.live[position]]):
                f, low, high = conditions[at, FEATURE], conditions[at, FIRST], conditions[at, LAST]
                if (
                    low > cells[f, LOW]
                    or high < cells[f, HIGH]
                    or (conditions[at, HOLES] and cells[f, LOW] < cells[f, HIGH])
                ):
                    return int(f), leaves.high[
                        low - 1 if low > cells[f, LOW] else high if high < cells[f, HIGH] else cells[f, LOW]
                    ]
    return -1, 0.0
