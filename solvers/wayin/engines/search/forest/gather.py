"""Walk the trees, and list the leaves that a box can reach within its budget."""

from __future__ import annotations

import math

import numpy as np

from wayin.engines.search.box import Box
from wayin.engines.search.forest.cells import cut_cells, join_cells, value_range
from wayin.engines.search.forest.leaves import FEATURE, FIRST, HOLES, LAST, Leaves, Splits, cell_of, nearest_cell
from wayin.lowering.grid import COMPUTED
from wayin.lowering.scorer import INPUT, LEAF, LEFT, RIGHT
from wayin.lowering.task import Task
from wayin.native.jit import inline, kernel
from wayin.replay.point import Point
from wayin.replay.score import SHIFT, descend, input_at, offset_of, read_range, step_down
from wayin.replay.values import value_at

_NEAR = 0  # the column of `Leaves.path` that a condition uses for its feature


@kernel
def gather_leaves(task: Task, point: Point, box: Box, splits: Splits, leaves: Leaves) -> None:
    grid, scorer = task.tables.grid, task.tables.scorer
    inputs, members, trees = scorer.inputs, scorer.members, len(scorer.forest.root) - 1
    cut_cells(task, point, box, splits, leaves)
    for f in range(len(grid.kind)):
        first, last = (leaves.first_cell[f], leaves.end_cell[f] - 1) if grid.varies[f] else (0, 0)
        leaves.path[f, FIRST], leaves.path[f, LAST], leaves.path[f, HOLES] = first, last, 0
        leaves.path[f, _NEAR] = cell_of(leaves, f, box.near[f]) if grid.varies[f] else 0
    leaves.count, conditions, holes = 0, 0, 1
    for member in range(len(members.share)):
        leaves.base[member] = scorer.forest.base + offset_of(members, member, point.group)
        for index in range(len(inputs.feature)):
            low, high = _input_range(task, point, box, leaves, index)
            read_range(scorer, point, member, index, low, high)
        descend(scorer.forest, point)
        for tree in range(trees):
            first, before, node = leaves.count, conditions, point.nodes[tree]
            if scorer.forest.links[node, INPUT] == LEAF:
                leaves.base[member] += scorer.forest.value[node]
                continue
            conditions, holes = _walk(task, point, box, splits, leaves, member, node, conditions, holes)
            if leaves.count == first + 1:
                leaves.base[member] += leaves.value[first]
                leaves.count, conditions = first, before
            _order(leaves, first, member * trees + tree)
    join_cells(task, leaves, conditions)


@inline
def _input_range(task: Task, point: Point, box: Box, leaves: Leaves, index: int) -> tuple[float, float]:
    inputs = task.tables.scorer.inputs
    f = inputs.feature[index]
    low = high = input_at(inputs, index, corner_value(task, point, box, f))
    if leaves.end_cell[f] - leaves.first_cell[f] <= 1:
        return low, high
    if inputs.start[index] < 0:
        return value_range(task, point, box, f)
    for cell in range(leaves.first_cell[f], leaves.end_cell[f]):
        value = input_at(inputs, index, point.own[f] + leaves.low[cell])
        low, high = min(low, value), max(high, value)
    return low, high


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
    top: int,
    conditions: int,
    holes: int,
) -> tuple[int, int]:
    """Add the leaves below a node. `trail` holds each open split: its node, feature and side, and the old condition."""
    scorer, path, trail = task.tables.scorer, leaves.path, leaves.trail
    links, values, inputs, ranges = scorer.forest.links, scorer.forest.value, scorer.inputs, point.ranges
    node, depth, spent, spare = np.uint32(top), 0, 0.0, box.budget - box.base_cost
    while True:
        below = step_down(links, values, ranges, int(node))
        if below:
            node = np.uint32(below)
            continue
        if links[node, INPUT] != LEAF:
            f = inputs.feature[links[node, INPUT]]
            trail[depth, 0], trail[depth, 1], trail[depth, 2], leaves.spent[depth] = node, f, LEFT, spent
            trail[depth, 3], trail[depth, 4], trail[depth, 5] = path[f, FIRST], path[f, LAST], path[f, HOLES]
            depth += 1
        else:
            conditions = _add_leaf(leaves, values[node], depth, conditions)
        while depth:  # take the next side of the latest split, or else undo it
            parent, f, side = trail[depth - 1, 0], trail[depth - 1, 1], trail[depth - 1, 2]
            first, last, old = trail[depth - 1, 3], trail[depth - 1, 4], trail[depth - 1, 5]
            path[f, FIRST], path[f, LAST], path[f, HOLES] = first, last, old
            if side > RIGHT:
                depth -= 1
                continue
            trail[depth - 1, 2] = side + 1
            near, origin = path[f, _NEAR], leaves.first_cell[f]
            if inputs.start[links[parent, INPUT]] >= 0:
                holes = _keep_levels(task, point, leaves, parent, side, holes)
            else:
                edge = leaves.last_left[scorer.members.target[member], splits.position[parent]]
                path[f, FIRST], path[f, LAST] = (
                    (first, min(last, edge)) if side == LEFT else (max(first, edge + 1), last)
                )
            cell = nearest_cell(leaves, near, path[f, FIRST], path[f, LAST], path[f, HOLES], origin)
            if cell >= 0:
                before = leaves.cost[nearest_cell(leaves, near, first, last, old, origin)]
                node, spent = links[parent, side], leaves.spent[depth - 1] + (leaves.cost[cell] - before)
                if spent <= spare:
                    break
        if depth == 0:
            return conditions, holes


@kernel
def _keep_levels(task: Task, point: Point, leaves: Leaves, node: int, side: int, holes: int) -> int:
    """Narrow the path's condition on a category to the levels that take one side of a split."""
    scorer, path = task.tables.scorer, leaves.path
    index = scorer.forest.links[node, INPUT]
    f = scorer.inputs.feature[index]
    threshold = scorer.forest.value[node] - point.ranges[index, SHIFT]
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
