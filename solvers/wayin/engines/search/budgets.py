"""The cost budget of each pass. Any choice is sound: one too low wastes a pass, and one too high weakens the bounds."""

from __future__ import annotations

import math

from wayin.engines.search.network.relus import fill_row
from wayin.engines.search.network.units import bound_units
from wayin.engines.search.picks import cut_off
from wayin.engines.search.propagate import open_box, propagate
from wayin.engines.search.rows import bound_by_row
from wayin.engines.search.state import Search
from wayin.lowering.task import Task
from wayin.native.jit import inline, kernel
from wayin.native.struct import Bools2
from wayin.replay.plans import step_cost
from wayin.replay.point import Point

_LEAST_SHARE = 2.0**-17  # of the dearest plan's cost. Deep ensembles often turn on a move that small.


@inline
def cost_range(task: Task, point: Point) -> tuple[float, float]:
    """Return the least budget that is worth a pass, and the cost of the dearest actions."""
    cheapest, dearest = math.inf, 0.0
    for f in task.tables.grid.actionable:
        if point.least[f] < point.most[f]:
            dearest += step_cost(task, f, max(-point.least[f], point.most[f]))
            cheapest = min(cheapest, task.unit[f])
    return max(cheapest, dearest * _LEAST_SHARE), dearest


@inline
def first_budget(task: Task, search: Search, barred: Bools2, least: float) -> float:
    """A linear model's bound is tight without a budget, and a forest's is good only under a small one."""
    scorer = task.tables.scorer
    if search.any_plan:
        return math.inf
    if scorer.is_forest:
        return least
    has_relus = len(scorer.network.width) > 2 and not search.reads_formulas
    return 1.25 * _guess_cost(task, search, barred) + 2 * least if has_relus else math.inf


@inline
def growth(effort: int, last_effort: int) -> float:
    """Return how much to raise the budget, given the boxes that the last two passes visited."""
    return 3.0 if effort < max(2 * last_effort, 8) else 1.5


@kernel
def _guess_cost(task: Task, search: Search, barred: Bools2) -> float:
    """Return what a plan would cost if no ReLU ever switched: no bound, but a good first budget."""
    point, box = search.point, search.box
    for f in task.tables.grid.movable:
        box.low[f] = box.high[f] = 0.0
    box.budget = box.base_cost = 0.0
    for member in range(len(task.tables.scorer.members.share)):
        bound_units(task, point, box, search.net, member)
    open_box(task, point, box)
    box.budget = math.inf
    for f in task.tables.grid.actionable:
        box.low[box.modes + f] = box.high[box.modes + f] if task.tables.grid.effect[f] >= 0 else 0.0
    if not propagate(task, point, box, barred[:0]) or box.is_in_doubt:
        return math.inf
    sign = 1.0 if search.own_raw < box.low[box.score] else -1.0
    fill_row(task, box, search.net, search.row, sign)
    need = cut_off(search, sign)
    return float(box.bound) if bound_by_row(task, point, box, search.row, search.sack, need) else math.inf
