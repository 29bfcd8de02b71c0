"""Cut each feature's range into cells, between which some split of a forest differs."""

from __future__ import annotations

import math

import numpy as np

from wayin.engines.search.box import PAID, Box
from wayin.engines.search.forest.leaves import FIRST, LAST, Leaves, Splits, cell_of
from wayin.lowering.grid import COMPUTED, NUMBER
from wayin.lowering.task import Task
from wayin.native.jit import inline, kernel
from wayin.native.struct import Floats
from wayin.replay.plans import step_cost
from wayin.replay.point import Point
from wayin.replay.values import last_count, value_at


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
def value_range(task: Task, point: Point, box: Box, f: int) -> tuple[float, float]:
    """Return the least and greatest value of a number or formula."""
    if task.tables.grid.kind[f] == COMPUTED:
        return box.low[f], box.high[f]
    return value_at(task.tables, point, f, box.low[f]), value_at(task.tables, point, f, box.high[f])


@inline
def _threshold(task: Task, point: Point, splits: Splits, f: int, group: int, position: int) -> float:
    means, index = task.tables.scorer.members.means, splits.reads[f]
    return float(splits.threshold[position] - (means[group, index] - means[point.group, index]))


@inline
def _first_from(task: Task, point: Point, splits: Splits, f: int, group: int, value: float) -> int:
    """Return the position of the first threshold that `value` goes left of."""
    first, end = splits.start[f], splits.start[f + 1]
    while first < end:
        middle = (first + end) // 2
        first, end = (
            (first, middle) if value <= _threshold(task, point, splits, f, group, middle) else (middle + 1, end)
        )
    return int(first)


@inline
def _within(task: Task, point: Point, box: Box, splits: Splits, f: int, group: int) -> range:
    """Return the positions of the thresholds that part the box."""
    low, high = value_range(task, point, box, f)
    return range(_first_from(task, point, splits, f, group, low), _first_from(task, point, splits, f, group, high))


@inline
def _edge(task: Task, point: Point, splits: Splits, f: int, group: int, position: int) -> float:
    """Return the last count, or value of a formula, that goes left of a threshold."""
    threshold = _threshold(task, point, splits, f, group, position)
    return threshold if task.tables.grid.kind[f] == COMPUTED else last_count(task.tables, point, f, threshold)


@kernel
def cut_cells(task: Task, point: Point, box: Box, splits: Splits, leaves: Leaves) -> None:
    grid, end = task.tables.grid, 1
    for f in grid.varying:
        first, low, high = end, box.low[f], box.high[f]
        is_constant = low == high or (grid.kind[f] == COMPUTED and box.high[box.modes + f] == 0)
        if grid.kind[f] not in (NUMBER, COMPUTED):
            for count in range(int(low), int(high)):
                leaves.high[end], end = count, end + 1
        elif not is_constant:
            for group in range(len(leaves.last_left)):
                for position in _within(task, point, box, splits, f, group):
                    edge = _edge(task, point, splits, f, group, position)
                    if end == first or edge != leaves.high[end - 1]:
                        leaves.high[end], end = edge, end + 1
                    leaves.last_left[group, position] = end - 1
            if len(leaves.last_left) > 1:
                end = _merge_cells(task, point, box, splits, leaves, f, first, end)
        leaves.high[end], end = high, end + 1
        leaves.first_cell[f], leaves.end_cell[f] = first, end
        for cell in range(first, end):
            is_computed = grid.kind[f] == COMPUTED
            edge = leaves.high[cell - 1]
            leaves.low[cell] = low if cell == first else np.nextafter(edge, math.inf) if is_computed else edge + 1
            nearest = min(max(leaves.low[cell], 0.0), leaves.high[cell])
            leaves.cost[cell] = step_cost(task, f, nearest) if not is_computed and box.role[f] == PAID else 0.0
        end += 1  # a spare cell, so that a range can be closed just past its last


@kernel
def _merge_cells(
    task: Task, point: Point, box: Box, splits: Splits, leaves: Leaves, f: int, first: int, end: int
) -> int:
    """Put in order the edges that came from several groups' shifts, and return the end of the distinct ones."""
    _sort(leaves.high, first, end)
    kept = first
    for cell in range(first, end):
        if cell == first or leaves.high[cell] != leaves.high[kept - 1]:
            leaves.high[kept], kept = leaves.high[cell], kept + 1
    leaves.first_cell[f], leaves.end_cell[f] = first, kept
    for group in range(len(leaves.last_left)):
        for position in _within(task, point, box, splits, f, group):
            leaves.last_left[group, position] = cell_of(leaves, f, _edge(task, point, splits, f, group, position))
    return kept


@kernel
def join_cells(task: Task, leaves: Leaves, conditions: int) -> None:
    """Join the neighbouring cells of a number that no gathered leaf tells apart. In deep trees that is most of them."""
    grid, joined, table, end = task.tables.grid, leaves.joined, leaves.conditions, 1
    for f in grid.varying:
        for cell in range(leaves.first_cell[f], leaves.end_cell[f]):
            joined[cell] = grid.levels[f] > 0 or cell == leaves.end_cell[f] - 1  # for now: whether an edge follows
    for at in range(conditions):
        joined[table[at, FIRST] - 1] = joined[table[at, LAST]] = 1
    for f in grid.varying:
        first, is_new = end, True
        for cell in range(leaves.first_cell[f], leaves.end_cell[f]):
            leaves.low[end], leaves.high[end] = leaves.low[cell if is_new else end], leaves.high[cell]
            is_new, joined[cell], leaves.cost[end] = joined[cell] != 0, end, 0.0  # each box prices its own counts
            end += is_new
        leaves.first_cell[f], leaves.end_cell[f], end = first, end, end + 1
    for at in range(conditions):
        table[at, FIRST], table[at, LAST] = joined[table[at, FIRST]], joined[table[at, LAST]]
