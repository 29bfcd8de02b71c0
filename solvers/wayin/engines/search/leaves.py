"""The leaves of a forest that one applicant can reach within a box and its budget.

Each feature that varies is cut into cells, between which some split differs. A leaf is then a few
conditions, each a range of one feature's cells.
"""

from __future__ import annotations

import math

import numpy as np

from wayin.engines.search.box import PAID, Box
from wayin.lowering.grid import COMPUTED, NUMBER
from wayin.lowering.problem import Problem
from wayin.lowering.scorer import INPUT, LEAF, LEFT, MISSING, RIGHT
from wayin.lowering.task import Task
from wayin.native.jit import inline, kernel
from wayin.native.struct import Bools, Floats, Floats2, Indices, Indices2, Ints, Ints2, Struct
from wayin.replay.plans import step_cost
from wayin.replay.point import Point
from wayin.replay.score import input_at, offset_of, shift_of
from wayin.replay.values import last_count, value_at

FEATURE, FIRST, LAST, HOLES = range(4)  # of a condition; HOLES is 0, or where `allowed` has a flag for each cell


class Splits(Struct):
    """What every search of one forest shares."""

    start: Ints  # by feature: its thresholds, in order, if it is a number or formula that varies
    threshold: Floats
    reads: Ints  # by feature: its input, if it has thresholds
    position: Indices  # by node: its place in `threshold`
    leaves: int
    depth: int
    conditions: int  # at most, over all leaves
    holes: int


class Leaves(Struct):
    first_cell: Ints  # by feature
    end_cell: Ints
    low: Floats  # by cell: the counts, or a formula's values, that it holds
    high: Floats
    cost: Floats  # of the cheapest of them
    last_left: Ints2  # [group shifted to, threshold]: the last cell to go left

    count: int
    value: Floats  # by leaf; each tree's are together, highest first
    tree: Indices
    start: Indices  # of its conditions
    end: Indices
    conditions: Indices2
    allowed: Bools
    base: Floats  # by member: the base and every tree that has just one leaf

    path: Ints2  # by feature: the condition on the way to the node being visited
    trail: Ints2
    spent: Floats2
    reads: Floats  # by input: its value, where that cannot change


def splits_of(problem: Problem) -> Splits:
    grid, scorer = problem.tables.grid, problem.tables.scorer
    links, inputs = scorer.forest.links, scorer.inputs
    nodes = np.flatnonzero(links[:, INPUT] != LEAF)
    feature = inputs.feature[links[nodes, INPUT]]
    holes = 2 * int((grid.levels[feature] * grid.varies[feature]).sum())
    is_cut = grid.varies[feature] & (grid.levels[feature] == 0)
    nodes, feature = nodes[is_cut], feature[is_cut]
    order = np.lexsort((scorer.forest.value[nodes], feature))
    nodes, feature, threshold = nodes[order], feature[order], scorer.forest.value[nodes[order]]
    is_new = np.ones(len(nodes), bool)
    is_new[1:] = (feature[1:] != feature[:-1]) | (threshold[1:] != threshold[:-1])
    position, reads = np.zeros(len(links), np.uint32), np.zeros(len(grid.kind), int)
    position[nodes], reads[feature] = np.cumsum(is_new) - 1, links[nodes, INPUT]

    level, depth, leaves, conditions = scorer.forest.root[:-1], 0, 0, 0
    while len(level):
        inner = level[links[level, INPUT] != LEAF]
        leaves += len(level) - len(inner)
        conditions += (len(level) - len(inner)) * min(depth, len(grid.varying))
        level, depth = links[inner, LEFT : RIGHT + 1].ravel(), depth + 1
    start = np.searchsorted(feature[is_new], np.arange(len(grid.kind) + 1))
    return Splits(
        start=start,
        threshold=threshold[is_new],
        reads=reads,
        position=position,
        leaves=leaves,
        depth=depth,
        conditions=conditions,
        holes=holes,
    )


def new_leaves(problem: Problem) -> Leaves:
    splits, grid, scorer = problem.derived(splits_of), problem.tables.grid, problem.tables.scorer
    members, groups, features = len(scorer.members.share), len(scorer.members.means), len(grid.kind)
    cells, leaves = groups * len(splits.threshold) + int(grid.levels.sum()) + 2 * features + 2, members * splits.leaves
    return Leaves(
        first_cell=np.zeros(features, int),
        end_cell=np.zeros(features, int),
        low=np.empty(cells),
        high=np.empty(cells),
        cost=np.empty(cells),
        last_left=np.empty((groups, len(splits.threshold)), int),
        count=0,
        value=np.empty(leaves),
        tree=np.empty(leaves, np.uint32),
        start=np.empty(leaves, np.uint32),
        end=np.empty(leaves, np.uint32),
        conditions=np.empty((members * splits.conditions, 4), np.uint32),
        allowed=np.empty(members * splits.holes + 1, bool),
        base=np.zeros(members),
        path=np.zeros((features, 4), int),
        trail=np.zeros((splits.depth + 2, 6), int),
        spent=np.zeros((splits.depth + 2, 1)),
        reads=np.zeros(len(scorer.inputs.feature)),
    )


@inline
def cell_of(leaves: Leaves, f: int, value: float) -> int:
    """Return the cell that holds a count or a formula's value, or the nearest."""
    first, last = leaves.first_cell[f], leaves.end_cell[f] - 1
    while first < last:
        middle = (first + last) // 2
        first, last = (first, middle) if value <= leaves.high[middle] else (middle + 1, last)
    return int(first)


@inline
def nearest_cell(leaves: Leaves, near: int, first: int, last: int, holes: int, origin: int) -> int:
    """Return the cheapest allowed cell in first..last, or -1. `origin` is the feature's first cell."""
    best = min(max(near, first), last) if first <= last else -1
    if holes == 0 or best < 0 or leaves.allowed[holes + best - origin]:
        return best
    best = -1
    for cell in range(first, last + 1):
        if leaves.allowed[holes + cell - origin] and (best < 0 or leaves.cost[cell] < leaves.cost[best]):
            best = cell
    return best


@kernel
def _sort(values: Floats, first: int, end: int) -> None:
    gap = end - first
    while gap > 1:
        gap = max(gap * 5 // 11, 1)
        for index in range(first + gap, end):
            value, at = values[index], index
            while at - gap >= first and values[at - gap] > value:
                values[at], at = values[at - gap], at - gap
            values[at] = value


@inline
def _edge(task: Task, point: Point, splits: Splits, f: int, group: int, position: int) -> float:
    """Return the last count, or value of a formula, that goes left of a threshold."""
    means, index = task.tables.scorer.members.means, splits.reads[f]
    threshold: float = splits.threshold[position] - (means[group, index] - means[point.group, index])
    return threshold if task.tables.grid.kind[f] == COMPUTED else last_count(task.tables, point, f, threshold)


@kernel
def _cut_cells(task: Task, point: Point, box: Box, splits: Splits, leaves: Leaves) -> None:
    grid, end = task.tables.grid, 1
    for f in grid.varying:
        first, low, high = end, box.low[f], box.high[f]
        is_constant = low == high or (grid.kind[f] == COMPUTED and box.high[box.modes + f] == 0)
        if grid.kind[f] not in (NUMBER, COMPUTED):
            for count in range(int(low), int(high)):
                leaves.high[end], end = count, end + 1
        elif not is_constant:
            for group in range(len(leaves.last_left)):
                for position in range(splits.start[f], splits.start[f + 1]):
                    edge = _edge(task, point, splits, f, group, position)
                    if low <= edge < high and (end == first or edge != leaves.high[end - 1]):
                        leaves.high[end], end = edge, end + 1
                    leaves.last_left[group, position] = first - 1 if edge < low else end - 1 if edge < high else 2**31
            if len(leaves.last_left) > 1:
                end = _merge_cells(task, point, splits, leaves, f, first, end)
        leaves.high[end], end = high, end + 1
        leaves.first_cell[f], leaves.end_cell[f] = first, end
        for cell in range(first, end):
            is_computed = grid.kind[f] == COMPUTED
            edge = leaves.high[cell - 1]
            leaves.low[cell] = low if cell == first else np.nextafter(edge, math.inf) if is_computed else edge + 1
            count = min(max(leaves.low[cell], 0.0), leaves.high[cell])
            leaves.cost[cell] = step_cost(task, f, count) if not is_computed and box.role[f] == PAID else 0.0
        end += 1  # a spare cell, so that a range can be closed just past its last


@kernel
def _merge_cells(task: Task, point: Point, splits: Splits, leaves: Leaves, f: int, first: int, end: int) -> int:
    """Put in order the edges that came from several groups' shifts, and return the end of the distinct ones."""
    _sort(leaves.high, first, end)
    kept = first
    for cell in range(first, end):
        if cell == first or leaves.high[cell] != leaves.high[kept - 1]:
            leaves.high[kept], kept = leaves.high[cell], kept + 1
    leaves.first_cell[f], leaves.end_cell[f] = first, kept
    for group in range(len(leaves.last_left)):
        for position in range(splits.start[f], splits.start[f + 1]):
            if first <= leaves.last_left[group, position] < 2**31:
                leaves.last_left[group, position] = cell_of(leaves, f, _edge(task, point, splits, f, group, position))
    return kept


@kernel
def gather_leaves(task: Task, point: Point, box: Box, splits: Splits, leaves: Leaves) -> None:
    grid, scorer = task.tables.grid, task.tables.scorer
    inputs, members, trees = scorer.inputs, scorer.members, len(scorer.forest.root) - 1
    _cut_cells(task, point, box, splits, leaves)
    for f in range(len(grid.kind)):
        first, last = (leaves.first_cell[f], leaves.end_cell[f] - 1) if grid.varies[f] else (0, 0)
        leaves.path[f, FIRST], leaves.path[f, LAST], leaves.path[f, HOLES] = first, last, 0
        leaves.path[f, FEATURE] = cell_of(leaves, f, box.near[f]) if grid.varies[f] else 0  # the near cell
    leaves.count, conditions, holes = 0, 0, 1
    for member in range(len(members.share)):
        leaves.base[member] = scorer.forest.base + offset_of(members, member, point.group)
        for index in range(len(inputs.feature)):
            value = input_at(inputs, index, corner_value(task, point, box, inputs.feature[index]))
            leaves.reads[index] = (
                value
                if members.pinned[member, index] != members.pinned[member, index]
                else members.pinned[member, index]
            )
        for tree in range(trees):
            first, before = leaves.count, conditions
            conditions, holes = _walk(task, point, box, splits, leaves, member, tree, conditions, holes)
            if leaves.count == first + 1:
                leaves.base[member] += leaves.value[first]
                leaves.count, conditions = first, before
            _order(leaves, first, member * trees + tree)


@inline
def corner_value(task: Task, point: Point, box: Box, f: int) -> float:
    """Return a feature's value at the near corner of the box."""
    if task.tables.grid.kind[f] == COMPUTED:
        return min(max(box.low[f], 0.0), box.high[f]) if box.high[box.modes + f] == 1 else math.nan
    return value_at(task.tables, point, f, box.near[f])


@inline
def _order(leaves: Leaves, first: int, tree: int) -> None:
    """Sort one tree's leaves, highest first (Shell's method)."""
    values, starts, ends, gap = leaves.value, leaves.start, leaves.end, leaves.count - first
    while gap > 1:
        gap = max(gap * 5 // 11, 1) if gap > 12 else 1
        for leaf in range(first + gap, leaves.count):
            value, start, end, at = values[leaf], starts[leaf], ends[leaf], leaf
            while at - gap >= first and values[at - gap] < value:
                values[at], starts[at], ends[at], at = values[at - gap], starts[at - gap], ends[at - gap], at - gap
            values[at], starts[at], ends[at] = value, start, end
    for leaf in range(first, leaves.count):
        leaves.tree[leaf] = tree


@kernel
def _walk(
    task: Task,
    point: Point,
    box: Box,
    splits: Splits,
    leaves: Leaves,
    member: int,
    tree: int,
    conditions: int,
    holes: int,
) -> tuple[int, int]:
    """Add one tree's leaves. `trail` holds each split that goes both ways: node, feature, side, and the old condition."""
    scorer, path, trail = task.tables.scorer, leaves.path, leaves.trail
    links, values, inputs = scorer.forest.links, scorer.forest.value, scorer.inputs
    node, depth, spent, spare = scorer.forest.root[tree], 0, 0.0, box.budget - box.base_cost
    while True:
        if node >= 0 and links[node, INPUT] != LEAF:
            index = links[node, INPUT]
            f = inputs.feature[index]
            if leaves.end_cell[f] - leaves.first_cell[f] <= 1:
                value, threshold = (
                    leaves.reads[index],
                    values[node] - shift_of(scorer.members, member, point.group, index),
                )
                node = links[node, MISSING if value != value else RIGHT if value > threshold else LEFT]
                continue
            trail[depth, 0], trail[depth, 1], trail[depth, 2], leaves.spent[depth, 0] = node, f, LEFT, spent
            trail[depth, 3], trail[depth, 4], trail[depth, 5] = path[f, FIRST], path[f, LAST], path[f, HOLES]
            depth += 1
        elif node >= 0:
            conditions = _add_leaf(leaves, values[node], depth, conditions)
        while depth:  # take the next side of the latest split, or else undo it
            parent, f, side = trail[depth - 1, 0], trail[depth - 1, 1], trail[depth - 1, 2]
            first, last, old = trail[depth - 1, 3], trail[depth - 1, 4], trail[depth - 1, 5]
            path[f, FIRST], path[f, LAST], path[f, HOLES] = first, last, old
            if side > RIGHT:
                depth -= 1
                continue
            trail[depth - 1, 2] = side + 1
            near, origin = path[f, FEATURE], leaves.first_cell[f]
            if inputs.start[links[parent, INPUT]] >= 0:
                holes = _keep_levels(task, point, leaves, member, parent, side, holes)
            else:
                edge = leaves.last_left[scorer.members.target[member], splits.position[parent]]
                path[f, FIRST], path[f, LAST] = (
                    (first, min(last, edge)) if side == LEFT else (max(first, edge + 1), last)
                )
            cell = nearest_cell(leaves, near, path[f, FIRST], path[f, LAST], path[f, HOLES], origin)
            if cell >= 0:
                before = leaves.cost[nearest_cell(leaves, near, first, last, old, origin)]
                node, spent = links[parent, side], leaves.spent[depth - 1, 0] + (leaves.cost[cell] - before)
                if spent <= spare:
                    break
        if depth == 0:
            return conditions, holes


@kernel
def _keep_levels(task: Task, point: Point, leaves: Leaves, member: int, node: int, side: int, holes: int) -> int:
    """Narrow the path's condition on a category to the levels that take one side of a split."""
    scorer, path = task.tables.scorer, leaves.path
    index = scorer.forest.links[node, INPUT]
    f = scorer.inputs.feature[index]
    threshold = scorer.forest.value[node] - shift_of(scorer.members, member, point.group, index)
    origin, old, first, last, kept = leaves.first_cell[f], path[f, HOLES], leaves.end_cell[f], 0, 0
    for cell in range(path[f, FIRST], path[f, LAST] + 1):
        goes_right = input_at(scorer.inputs, index, point.own[f] + leaves.low[cell]) > threshold
        is_kept = goes_right == (side == RIGHT) and (old == 0 or leaves.allowed[old + cell - origin])
        leaves.allowed[holes + cell - origin] = is_kept
        if is_kept:
            first, last, kept = min(first, cell), cell, kept + 1
    has_holes = 0 < kept <= last - first
    path[f, FIRST], path[f, LAST], path[f, HOLES] = first, last, holes if has_holes else 0
    return holes + (int(leaves.end_cell[f] - origin) if has_holes else 0)


@inline
def _add_leaf(leaves: Leaves, value: float, depth: int, end: int) -> int:
    conditions, path, start = leaves.conditions, leaves.path, end
    for step in range(depth):
        f = leaves.trail[step, 1]
        is_new = path[f, HOLES] != 0 or path[f, LAST] - path[f, FIRST] < leaves.end_cell[f] - leaves.first_cell[f] - 1
        for other in range(start, end):
            is_new &= conditions[other, FEATURE] != f
        if is_new:
            conditions[end, FEATURE], conditions[end, FIRST] = f, path[f, FIRST]
            conditions[end, LAST], conditions[end, HOLES] = path[f, LAST], path[f, HOLES]
            end += 1
    leaves.value[leaves.count], leaves.start[leaves.count], leaves.end[leaves.count] = value, start, end
    leaves.count += 1
    return end
