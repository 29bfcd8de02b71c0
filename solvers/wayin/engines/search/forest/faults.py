"""Where a forest's bound overstated a plan, and so where to split."""

from __future__ import annotations

import math

from wayin.engines.search.box import PAID, Box
from wayin.engines.search.forest.leaves import FEATURE, FIRST, HOLES, LAST, Leaves, cell_of
from wayin.engines.search.forest.wood import HIGH, LOW, TRIED, Wood, leaf_at, weight_of
from wayin.lowering.grid import COMPUTED
from wayin.lowering.task import Task
from wayin.native.jit import inline, kernel
from wayin.replay.point import Point


@inline
def _is_met(leaves: Leaves, wood: Wood, at: int) -> bool:
    """Whether the tried plan meets one condition of a leaf."""
    conditions = leaves.conditions
    f, holes = conditions[at, FEATURE], conditions[at, HOLES]
    cell = wood.cells[f, TRIED]
    is_within = (conditions[at, FIRST] <= cell) & (cell <= conditions[at, LAST])
    return bool(is_within if holes == 0 else is_within and leaves.allowed[holes + cell - leaves.first_cell[f]])


@inline
def _bit(feature: int) -> int:
    """Features that share a bit only blur the choice of splits."""
    return 1 << (int(feature) % 62)


@kernel
def find_faults(task: Task, point: Point, box: Box, leaves: Leaves, wood: Wood, sign: float, turn: int) -> float:
    """Note which splits would close the gap between the bound and the plan applied to `point`, and give each tree
    to the feature that keeps the plan from the most of its best leaves.

    Return the plan's sign × raw value where the live leaves tell it, and else infinity.
    """
    grid, cells, conditions = task.tables.grid, wood.cells, leaves.conditions
    total = sign * (leaves.base[0] + wood.folded) if not task.tables.scorer.members.averages else math.inf
    for f in grid.varying:
        cell = cell_of(leaves, f, point.value[f] if grid.kind[f] == COMPUTED else point.count[f])
        cells[f, TRIED] = min(max(cell, cells[f, LOW]), cells[f, HIGH])
        for cell in range(cells[f, LOW], cells[f, HIGH] + 1 if turn == 0 else 0):
            wood.fault[cell] = 0.0
    for tree in range(wood.trees):
        given, counted, leaf, missed, blockers = wood.given_to[tree], -1, 0, 0, -1
        seen = _bit(given) if given >= 0 and grid.kind[given] != COMPUTED and box.role[given] == PAID else 0
        best_blockers = 0
        for rank in range(wood.first[tree + 1] - wood.first[tree]):
            leaf, missed = leaf_at(wood, tree, rank, sign), 0
            for at in range(leaves.start[leaf], leaves.end[leaf]):
                missed |= 0 if _is_met(leaves, wood, at) else _bit(conditions[at, FEATURE])
            counted = leaf if counted < 0 and not missed & seen else counted
            blockers &= missed
            best_blockers = blockers if blockers else best_blockers
            if missed == 0:
                break
        total += sign * leaves.value[leaf] if missed == 0 else math.inf
        if best_blockers and not best_blockers & seen:
            best = leaf_at(wood, tree, 0, sign)
            for at in range(leaves.start[best], leaves.end[best]):
                if best_blockers & _bit(conditions[at, FEATURE]):
                    wood.given_to[tree] = conditions[at, FEATURE]
        if counted >= 0 and (counted != leaf or missed):
            gap = weight_of(task, leaves, wood, tree) * (leaves.value[counted] - leaves.value[leaf])
            _blame(leaves, wood, counted, gap + 1e-300)
    return float(total)


@inline
def _blame(leaves: Leaves, wood: Wood, leaf: int, gap: float) -> None:
    """Lay the gap on each edge that parts the tried plan from a leaf which the bound counted."""
    for at in range(leaves.start[leaf], leaves.end[leaf]):
        if not _is_met(leaves, wood, at):
            f, low, high = leaves.conditions[at, FEATURE], leaves.conditions[at, FIRST], leaves.conditions[at, LAST]
            cell = wood.cells[f, TRIED]
            wood.fault[low - 1 if cell < low else high if cell > high else min(cell, wood.cells[f, HIGH] - 1)] += gap


@kernel
def worst_fault(task: Task, leaves: Leaves, wood: Wood) -> tuple[int, float]:
    """Return the feature most at fault, or -1, and the edge at the median of its faults."""
    cells, worst, worst_sum = wood.cells, -1, 0.0
    for f in task.tables.grid.varying:
        total = 0.0
        for cell in range(cells[f, LOW], cells[f, HIGH]):
            total += wood.fault[cell]
        if total > worst_sum:
            worst, worst_sum = f, total
    if worst < 0:
        return -1, 0.0
    cell, total = cells[worst, LOW], wood.fault[cells[worst, LOW]]
    while total < worst_sum / 2 and cell < cells[worst, HIGH] - 1:
        cell += 1
        total += wood.fault[cell]
    return worst, leaves.high[cell]


@kernel
def any_edge(leaves: Leaves, wood: Wood) -> tuple[int, float]:
    """Return a feature and an edge on which live leaves differ, or -1 if all the box gives one raw value."""
    cells, conditions = wood.cells, leaves.conditions
    for tree in range(wood.trees):
        first, end = wood.first[tree], wood.first[tree + 1]
        for leaf in wood.live[first : end if end - first > 1 else first]:
            for at in range(leaves.start[leaf], leaves.end[leaf]):
                f, low, high = conditions[at, FEATURE], conditions[at, FIRST], conditions[at, LAST]
                if low > cells[f, LOW] or high < cells[f, HIGH]:
                    return int(f), leaves.high[low - 1 if low > cells[f, LOW] else high]
                if conditions[at, HOLES] and cells[f, LOW] < cells[f, HIGH]:
                    return int(f), leaves.high[cells[f, LOW]]
    return -1, 0.0
