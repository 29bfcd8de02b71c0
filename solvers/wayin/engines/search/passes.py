"""Search depth first under a cost budget that grows from pass to pass. Each finished pass is a proof."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from wayin.engines.search.box import lowest_waiting, pop, push
from wayin.engines.search.breaches import CLOSED, SPLIT
from wayin.engines.search.climb import climb
from wayin.engines.search.goal import measure_needs
from wayin.engines.search.network import load_applicant, load_weights, measure_error
from wayin.engines.search.propagate import open_box, propagate
from wayin.engines.search.relus import fill_row
from wayin.engines.search.rows import bound_by_row
from wayin.engines.search.state import Search, cheaper_than
from wayin.engines.search.ties import is_linear_exact, linear_spacing
from wayin.engines.search.units import bound_units
from wayin.engines.search.visit import visit
from wayin.lowering.task import Task
from wayin.native.clock import now
from wayin.native.jit import entry, kernel
from wayin.native.struct import Bools, Bools2, Floats, Floats2
from wayin.replay.plans import begin, step_cost

_FIRST_TRY = 48  # nodes to spend on a network with no budget; most are done by then
_FIRST_CLIMB = 64  # the local search runs at this many nodes, and again each time that they have doubled


@entry
def search_rows(
    task: Task,
    search: Search,
    rows: Floats2,
    barred: NDArray[np.bool_],
    any_plan: bool,
    most_nodes: int,
    stop: Bools,
    plans: Floats2,
    cost: Floats,
    bound: Floats,
    seconds: Floats,
) -> int:
    """Improve what is known of each row, and return how many are still open."""
    if not task.tables.scorer.is_forest:
        load_weights(task, search.net)
        search.spacing = linear_spacing(task, search.net)
    still_open, started = 0, now()
    for row in range(len(rows)):
        if bound[row] >= cost[row] or (any_plan and cost[row] < math.inf):
            continue
        if seconds[row] > 0 and not stop[0]:
            search.best_cost, search.random, search.nodes = cost[row], 1, 0
            for index in range(plans.shape[1]):
                search.best[index] = search.climbed[index] = plans[row, index]
            deadline = started + seconds[row]
            proved = _solve(task, search, rows[row], barred[row], any_plan, most_nodes, stop, deadline, bound[row])
            cost[row], bound[row] = search.best_cost, min(max(bound[row], proved), search.best_cost)
            for index in range(plans.shape[1]):
                plans[row, index] = search.best[index]
            started = now()
            seconds[row] = deadline - started
        still_open += bound[row] < cost[row] and not (any_plan and cost[row] < math.inf)
    return still_open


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
    need = box.low[box.score] if sign > 0 else -box.high[box.score]
    return float(box.bound) if bound_by_row(task, point, box, search.row, search.sack, need) else math.inf


@kernel
def _solve(
    task: Task,
    search: Search,
    row: Floats,
    barred: Bools2,
    any_plan: bool,
    most_nodes: int,
    stop: Bools,
    deadline: float,
    proved: float,
) -> float:
    """Return a lower bound on the cost of any plan that is cheaper than the best found: infinity if there is none."""
    point, box, scorer = search.point, search.box, task.tables.scorer
    begin(task, point, row)
    search.own_raw = point.raw
    measure_needs(task, point, box)
    open_box(task, point, box)
    dearest, cheapest = 0.0, math.inf
    for f in task.tables.grid.actionable:
        if point.least[f] < point.most[f]:
            dearest += step_cost(task, f, max(-point.least[f], point.most[f]))
            cheapest = min(cheapest, task.unit[f])
    if not scorer.is_forest:
        load_applicant(task, point, search.net)
        size = measure_error(task, point, box, search.net)
        if search.spacing > 0 and is_linear_exact(task, point, size):
            search.net.error = 0.0

    budget, growth, last_effort, next_climb = max(proved, cheapest, dearest / 2048), 2.0, 0, _FIRST_CLIMB
    if not scorer.is_forest:
        has_relus = len(scorer.network.width) > 2 and not search.reads_formulas and not any_plan
        budget = max(proved, 1.25 * _guess_cost(task, search, barred) + 2 * cheapest) if has_relus else math.inf
    is_first_try = budget == math.inf and not scorer.is_forest
    if any_plan:
        is_first_try, budget, next_climb = False, math.inf, 8
        if scorer.is_forest:
            climb(task, search, barred, _FIRST_CLIMB, deadline, any_plan)
        if search.best_cost < math.inf:
            return proved
    is_large = scorer.is_forest or len(scorer.network.weights) > 1_000  # else a box is quicker than the clock
    while True:
        is_last = budget >= min(dearest, cheaper_than(task, search.best_cost))
        open_box(task, point, box)
        box.budget = cheaper_than(task, search.best_cost) if is_last else budget
        first_node, skipped, is_finished = search.nodes, math.inf, False
        while not is_finished:
            outcome = visit(task, search, barred)
            search.nodes += 1
            if outcome == SPLIT and not push(box):
                outcome, skipped = CLOSED, min(skipped, box.bound)
            if search.nodes >= next_climb:
                climb(task, search, barred, next_climb * (1 + (search.best_cost == math.inf)), deadline, any_plan)
                next_climb *= 2
            is_finished = (outcome == CLOSED or box.bound > box.budget) and not pop(box)
            is_late = (search.nodes % 16 == 0 or is_large) and (stop[0] or now() > deadline)
            is_over = is_late or search.nodes >= most_nodes or (any_plan and search.best_cost < math.inf)
            if is_over or (is_first_try and search.nodes >= _FIRST_TRY):
                break
        is_last |= box.budget >= cheaper_than(task, search.best_cost)
        waiting = skipped if is_finished else min(skipped, box.bound, lowest_waiting(box))
        proved = max(proved, min(waiting, math.inf if is_last else box.budget))
        if (is_finished and is_last) or is_over:
            return proved
        effort = search.nodes - first_node
        if is_first_try:
            is_first_try, budget = False, max(proved * 1.25, cheapest, dearest / 2048)
            continue
        growth = min(growth * growth, 4.0) if effort < 2 * last_effort or effort < 8 else 1.5
        budget, last_effort = budget * growth, effort
