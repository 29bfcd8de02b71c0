"""Search depth first under a cost budget that grows from pass to pass. Each finished pass is a proof."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from wayin.engines.search.box import lowest_waiting, pop, push
from wayin.engines.search.breaches import CLOSED, SPLIT
from wayin.engines.search.budgets import cost_range, first_budget, growth
from wayin.engines.search.climb import climb
from wayin.engines.search.goal import measure_needs
from wayin.engines.search.network.net import load_applicant, load_weights, measure_error
from wayin.engines.search.network.ties import is_linear_exact, linear_spacing
from wayin.engines.search.propagate import open_box
from wayin.engines.search.state import Search, cheaper_than
from wayin.engines.search.visit import visit
from wayin.lowering.task import Task
from wayin.native.clock import now
from wayin.native.jit import entry, inline, kernel
from wayin.native.struct import Bools, Bools2, Floats, Floats2
from wayin.replay.plans import begin
from wayin.replay.score import raw_value

NO_LIMIT = 2**62  # on boxes
_FIRST_TRY = 48  # boxes to spend on a network with no budget; most are done by then
_FIRST_CLIMB = 128  # the local search runs at this many boxes, and again each time that they have doubled
_FIRST_POLISH = 512  # until then it runs only if there is no plan yet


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
    search.any_plan, search.most_nodes = any_plan, most_nodes
    still_open, started = 0, now()
    for row in range(len(rows)):
        if bound[row] >= cost[row] or (any_plan and cost[row] < math.inf):
            continue
        if seconds[row] > 0 and not stop[0]:
            search.best_cost, search.deadline = cost[row], started + seconds[row]
            for index in range(plans.shape[1]):
                search.best[index] = search.climbed[index] = plans[row, index]
            proved = _solve(task, search, rows[row], barred[row], stop, bound[row])
            cost[row], bound[row] = search.best_cost, min(max(bound[row], proved), search.best_cost)
            for index in range(plans.shape[1]):
                plans[row, index] = search.best[index]
            started = now()
            seconds[row] = search.deadline - started
        still_open += bound[row] < cost[row] and not (any_plan and cost[row] < math.inf)
    return still_open


@inline
def _start(task: Task, search: Search, row: Floats) -> None:
    point, box, scorer = search.point, search.box, task.tables.scorer
    begin(task, point, row)
    search.own_raw, search.random, search.nodes = raw_value(scorer, point), 1, 0
    search.next_climb = 8 if search.any_plan else _FIRST_CLIMB
    measure_needs(task, point, box)
    open_box(task, point, box)
    if not scorer.is_forest:
        load_applicant(task, point, search.net)
        size = measure_error(task, point, box, search.net)
        if search.spacing > 0 and is_linear_exact(task, point, size):
            search.net.error = 0.0


@kernel
def _solve(task: Task, search: Search, row: Floats, barred: Bools2, stop: Bools, proved: float) -> float:
    """Return a lower bound on the cost of any plan that is cheaper than the best found: infinity if there is none."""
    box, is_forest = search.box, task.tables.scorer.is_forest
    _start(task, search, row)
    if search.any_plan and is_forest:  # try moves for about as long as it would take to list every leaf in reach
        climb(task, search, barred, 2 * search.splits.forks + 2)
        if search.best_cost < math.inf:
            return proved
    least, dearest = cost_range(task, search.point)
    budget, last_effort = max(proved, first_budget(task, search, barred, least)), 0
    is_first_try = budget == math.inf and not is_forest and not search.any_plan
    while True:
        # Where the local search has failed there may well be no plan, which one pass with no budget proves soonest.
        is_scouting = search.nodes >= _FIRST_CLIMB and search.best_cost == math.inf
        is_last, first_node = is_scouting or budget >= min(dearest, cheaper_than(task, search.best_cost)), search.nodes
        open_box(task, search.point, box)
        box.budget = cheaper_than(task, search.best_cost) if is_last else budget
        pause_at = _FIRST_TRY if is_first_try else NO_LIMIT
        is_finished, is_over, unvisited = _run_pass(task, search, barred, stop, pause_at, is_scouting)
        is_last |= box.budget >= cheaper_than(task, search.best_cost)
        proved = max(proved, min(unvisited, math.inf if is_last else box.budget))
        if (is_finished and is_last) or is_over:
            return proved
        if is_first_try:
            is_first_try, budget = False, max(proved * 1.25, least, dearest / 2048)
        elif not is_scouting:
            effort = search.nodes - first_node
            budget, last_effort = budget * growth(effort, last_effort), effort


@kernel
def _run_pass(
    task: Task, search: Search, barred: Bools2, stop: Bools, pause_at: int, pauses_at_plan: bool
) -> tuple[bool, bool, float]:
    """Return whether every box was visited, whether the whole search must end, and the least bound of those left."""
    box, scorer, skipped = search.box, task.tables.scorer, math.inf
    is_large = scorer.is_forest or len(scorer.network.weights) > 1_000  # else a box is quicker than the clock
    while True:
        outcome = visit(task, search, barred)
        search.nodes += 1
        if outcome == SPLIT and not push(box):
            outcome, skipped = CLOSED, min(skipped, box.bound)
        if search.nodes >= search.next_climb:
            search.next_climb *= 2
            if search.best_cost == math.inf or search.nodes >= _FIRST_POLISH:
                climb(task, search, barred, 2 * search.nodes if search.best_cost == math.inf else search.nodes // 4)
        is_finished = (outcome == CLOSED or box.bound > box.budget) and not pop(box)
        is_late = (search.nodes % 16 == 0 or is_large) and (stop[0] or now() > search.deadline)
        is_over = is_late or search.nodes >= search.most_nodes or (search.any_plan and search.best_cost < math.inf)
        if is_finished or is_over or search.nodes >= pause_at or (pauses_at_plan and search.best_cost < math.inf):
            return is_finished, is_over, skipped if is_finished else min(skipped, box.bound, lowest_waiting(box))
