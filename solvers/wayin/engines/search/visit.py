"""Visit one box: bound it, try the plan that the bound suggests, and choose a split from what went wrong."""

from __future__ import annotations

import math

from wayin.engines.search.box import CREEPING, FOLLOWS, OPEN, PAID, Box, halve, split_at
from wayin.engines.search.breaches import (
    AGAIN,
    CLOSED,
    NO_BREACH,
    SPLIT,
    split_critical,
    split_on_breach,
    strongest_in_row,
    widest_input,
)
from wayin.engines.search.forest.visit import split_forest, visit_forest
from wayin.engines.search.network.visit import split_network, visit_network
from wayin.engines.search.picks import try_near
from wayin.engines.search.propagate import propagate
from wayin.engines.search.state import Search
from wayin.lowering.task import Task
from wayin.native.jit import inline, kernel
from wayin.native.struct import Bools2


@kernel
def visit(task: Task, search: Search, barred: Bools2) -> int:
    box, point, is_forest = search.box, search.point, task.tables.scorer.is_forest
    if not propagate(task, point, box, barred):
        return CLOSED
    if box.is_in_doubt:
        for f in task.tables.formulas.feature:
            if split_at(box, box.modes + f, 0.0, False):
                return SPLIT
        return AGAIN
    if not is_forest and _split_only_mode(task, box):
        return SPLIT
    sign, is_cut = 1.0, box.low[box.score] > -math.inf or box.high[box.score] < math.inf
    if is_cut:
        sign = visit_forest(task, search, barred) if is_forest else visit_network(task, search, barred)
        if sign == 0:
            return CLOSED
    else:
        try_near(task, search, barred)
    if box.bound > box.budget:
        return CLOSED

    outcome = split_on_breach(task, search, barred)
    if outcome != NO_BREACH:
        return outcome
    if is_cut and not box.low[box.score] <= point.raw <= box.high[box.score]:
        outcome = split_forest(task, search) if is_forest else split_network(task, search, sign)
        if outcome != NO_BREACH:
            return outcome
    if is_cut and search.sack.critical >= 0:
        is_split = split_critical(search) if box.depth < CREEPING else halve(box, search.sack.critical)
        return SPLIT if is_split else AGAIN
    return _split_anything(task, search, barred, is_cut)


@inline
def _split_only_mode(task: Task, box: Box) -> bool:
    """A row counts a feature that may follow its causes as free. With just one such, bounding first is wasted."""
    count, last = 0, 0
    for f in task.tables.grid.actionable:
        if box.role[f] == OPEN:
            count, last = count + 1, f
    return count == 1 and split_at(box, box.modes + last, 0.0, False)


@kernel
def _split_anything(task: Task, search: Search, barred: Bools2, is_cut: bool) -> int:
    """Make sure of progress. A box is closed here only when it holds one plan, and that has been replayed."""
    box, grid = search.box, task.tables.grid
    if box.has_changed:
        return AGAIN
    if is_cut and not task.tables.scorer.is_forest:
        strongest = strongest_in_row(task, search)[0]
        if strongest >= 0 and box.role[strongest] == PAID and halve(box, strongest):
            return SPLIT
    widest = -1
    for f in grid.actionable:
        if box.role[f] == OPEN and split_at(box, box.modes + f, 0.0, True):
            return SPLIT
        if box.role[f] != FOLLOWS:
            widest = widest_input(task, search, f, widest)[0]
    if widest >= 0 and halve(box, widest):
        return SPLIT
    try_near(task, search, barred)
    return CLOSED
