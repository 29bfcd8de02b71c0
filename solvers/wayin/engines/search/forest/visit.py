"""A forest's part in visiting a box."""

from __future__ import annotations

import math

from wayin.engines.search.box import OPEN, split_at
from wayin.engines.search.breaches import (
    AGAIN,
    CLOSED,
    NO_BREACH,
    SPLIT,
    split_value,
)
from wayin.engines.search.forest.bound import add_turn, bound_forest
from wayin.engines.search.forest.faults import any_edge, find_faults, worst_fault
from wayin.engines.search.forest.gather import corner_value, gather_leaves
from wayin.engines.search.forest.wood import START, filter_leaves, start_list
from wayin.engines.search.lattice import next_reachable
from wayin.engines.search.picks import apply_pick, cut_off, judge_pick, needs_other_side
from wayin.engines.search.state import Search
from wayin.lowering.grid import COMPUTED
from wayin.lowering.task import Task
from wayin.native.jit import kernel
from wayin.native.struct import Bools2
from wayin.replay.score import raw_value

_TURNS = 3  # of giving out the trees


@kernel
def visit_forest(task: Task, search: Search, barred: Bools2) -> float:
    """Bound the box and try a plan. Return the direction in which the score was bounded, or 0 to close the box."""
    box, leaves, wood = search.box, search.leaves, search.wood
    if box.mark[START] < 0:
        gather_leaves(task, search.point, box, search.splits, leaves)
        start_list(box, leaves, wood)
    if not filter_leaves(task, box, leaves, wood):
        return 0.0
    sign, cost, estimate = 1.0 if cut_off(search, 1.0) > -math.inf else -1.0, 0.0, 0.0
    for turn in range(_TURNS):
        if not _bound_by_forest(task, search, sign, turn):
            return 0.0
        if turn == 0 and needs_other_side(search, sign):
            sign = -1.0
            if not _bound_by_forest(task, search, sign, turn):
                return 0.0
        cost = apply_pick(task, search)
        estimate = find_faults(task, search.point, box, leaves, wood, sign, turn)
        if cut_off(search, sign) - 4 * wood.error <= estimate < math.inf:
            break
    is_unknown_and_dear = estimate == math.inf and search.best_cost <= cost < math.inf
    judge_pick(task, search, barred, -math.inf if is_unknown_and_dear else estimate, sign, wood.error)
    return sign


@kernel
def _bound_by_forest(task: Task, search: Search, sign: float, turn: int) -> bool:
    wood = search.wood
    add_turn(task, search.leaves, wood, sign, turn)
    need = next_reachable(cut_off(search, sign), sign * search.own_raw, wood.spacing, wood.error)
    return bound_forest(task, search.box, search.leaves, wood, search.sack, need * (turn + 1))


@kernel
def split_forest(task: Task, search: Search) -> int:
    box, point, grid = search.box, search.point, task.tables.grid
    f, edge = worst_fault(task, search.leaves, search.wood)
    if f < 0:
        f, edge = any_edge(search.leaves, search.wood)
    if f >= 0:
        if grid.kind[f] != COMPUTED and box.role[f] == OPEN and split_at(box, box.modes + f, 0.0, True):
            return SPLIT
        tried = point.value[f] if grid.kind[f] == COMPUTED else point.count[f]
        return SPLIT if split_value(task, box, f, edge, tried > edge) else AGAIN
    for f in grid.varying:  # one raw value serves the whole box
        point.value[f] = corner_value(task, point, box, f)
    is_met = box.low[box.score] <= raw_value(task.tables.scorer, point) <= box.high[box.score]
    return NO_BREACH if is_met else CLOSED
