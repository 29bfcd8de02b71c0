"""Cut each feature's range into cells, between which some split of a forest differs."""

from __future__ import annotations

import math

import numpy as np

from wayin.engines.search.box import PAID, Box
from wayin.engines.search.leaves import Leaves, Splits, cell_of
from wayin.lowering.grid import COMPUTED, NUMBER
from wayin.lowering.task import Task
from wayin.native.jit import inline, kernel
from wayin.native.struct import Floats
from wayin.replay.plans import step_cost
from wayin.replay.point import Point
from wayin.replay.values import last_count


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
            nearest = min(max(leaves.low[cell], 0.0), leaves.high[cell])
            leaves.cost[cell] = step_cost(task, f, nearest) if not is_computed and box.role[f] == PAID else 0.0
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
