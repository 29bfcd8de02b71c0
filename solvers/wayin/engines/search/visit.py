"""Visit one box: bound it, try the plan that the bound suggests, and choose a split from what went wrong."""

from __future__ import annotations

import math

from wayin.engines.search.box import FOLLOWS, OPEN, PAID, Box, halve, is_fixed, split_at
from wayin.engines.search.breaches import (
    AGAIN,
    CLOSED,
    NO_BREACH,
    SPLIT,
    split_critical,
    split_on_breach,
    split_value,
    strongest_in_row,
    widest_input,
)
from wayin.engines.search.faults import any_edge, find_faults, worst_fault
from wayin.engines.search.forest import add_turn, bound_forest
from wayin.engines.search.gather import corner_value, gather_leaves
from wayin.engines.search.lattice import next_reachable
from wayin.engines.search.network import measure_error
from wayin.engines.search.propagate import propagate
from wayin.engines.search.relus import estimate_network, fill_row, measure_sway
from wayin.engines.search.rows import bound_by_row, overstated
from wayin.engines.search.state import Search, offer, plan_from_pick
from wayin.engines.search.ties import exact_extreme
from wayin.engines.search.units import bound_units
from wayin.engines.search.wood import START, filter_leaves, start_list
from wayin.lowering.grid import COMPUTED
from wayin.lowering.scorer import link
from wayin.lowering.task import Task
from wayin.native.jit import inline, kernel
from wayin.native.struct import Bools2
from wayin.replay.plans import follow_causes, set_plan
from wayin.replay.score import raw_value
from wayin.replay.truth import evaluate

_FOREST_TURNS = 3  # of giving out the trees
_NETWORK_TURNS = 4  # of the lines below the ReLUs
_CREEPING = 48  # from this depth on, ranges are halved, which bounds the depth


@kernel
def visit(task: Task, search: Search, barred: Bools2) -> int:
    box, point = search.box, search.point
    if not propagate(task, point, box, barred):
        return CLOSED
    if box.is_in_doubt:
        for f in task.tables.formulas.feature:
            if split_at(box, box.modes + f, 0.0, False):
                return SPLIT
        return AGAIN
    if not task.tables.scorer.is_forest and _split_only_mode(task, box):
        return SPLIT
    sign, is_cut = 1.0, box.low[box.score] > -math.inf or box.high[box.score] < math.inf
    if is_cut:
        sign = (
            _bound_forest(task, search, barred)
            if task.tables.scorer.is_forest
            else _bound_network(task, search, barred)
        )
        if sign == 0:
            return CLOSED
    else:
        _try_near(task, search, barred)
    if box.bound > box.budget:
        return CLOSED

    outcome = split_on_breach(task, search, barred)
    if outcome != NO_BREACH:
        return outcome
    if is_cut and not box.low[box.score] <= point.raw <= box.high[box.score]:
        outcome = _split_forest(task, search) if task.tables.scorer.is_forest else _split_network(task, search, sign)
        if outcome != NO_BREACH:
            return outcome
    if is_cut and search.sack.critical >= 0:
        is_split = split_critical(search) if box.depth < _CREEPING else halve(box, search.sack.critical)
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
def _try_near(task: Task, search: Search, barred: Bools2) -> None:
    search.sack.critical = -1
    for f in task.tables.grid.movable:
        search.sack.pick[f] = search.box.near[f]
    plan_from_pick(task, search)
    offer(task, search, barred)


@inline
def _cut(search: Search, sign: float) -> float:
    """Return what sign × the raw value must reach."""
    return float(search.box.low[search.box.score] if sign > 0 else -search.box.high[search.box.score])


@inline
def _apply_pick(task: Task, search: Search) -> float:
    plan_from_pick(task, search)
    cost = set_plan(task, search.point, search.plan)
    follow_causes(task, search.point)
    return cost


@inline
def _judge_pick(task: Task, search: Search, barred: Bools2, estimate: float, sign: float, error: float) -> None:
    """Replay the plan if its estimated sign × raw value may be enough. Either way, evaluate the goal."""
    if estimate >= _cut(search, sign) - 4 * error:
        offer(task, search, barred)
    else:
        search.point.raw = sign * estimate
        evaluate(task.tables, task.goal, search.point)


@kernel
def _bound_forest(task: Task, search: Search, barred: Bools2) -> float:
    """Bound the box and try a plan. Return the direction in which the score was bounded, or 0 to close the box."""
    box, leaves, wood = search.box, search.leaves, search.wood
    if box.mark[START] < 0:
        gather_leaves(task, search.point, box, search.splits, leaves)
        start_list(box, leaves, wood)
    if not filter_leaves(task, box, leaves, wood):
        return 0.0
    sign, cost, estimate = 1.0 if _cut(search, 1.0) > -math.inf else -1.0, 0.0, 0.0
    for turn in range(_FOREST_TURNS):
        if not _bound_by_forest(task, search, sign, turn):
            return 0.0
        if turn == 0 and _needs_other_side(search, sign):
            sign = -1.0
            if not _bound_by_forest(task, search, sign, turn):
                return 0.0
        cost = _apply_pick(task, search)
        estimate = find_faults(task, search.point, box, leaves, wood, sign, turn)
        if _cut(search, sign) - 4 * wood.error <= estimate < math.inf:
            break
    is_unknown_and_dear = estimate == math.inf and search.best_cost <= cost < math.inf
    _judge_pick(task, search, barred, -math.inf if is_unknown_and_dear else estimate, sign, wood.error)
    return sign


@kernel
def _bound_by_forest(task: Task, search: Search, sign: float, turn: int) -> bool:
    wood = search.wood
    add_turn(task, search.leaves, wood, sign, turn)
    need = next_reachable(_cut(search, sign), sign * search.own_raw, wood.spacing, wood.error)
    return bound_forest(task, search.box, search.leaves, wood, search.sack, need * (turn + 1))


@inline
def _needs_other_side(search: Search, sign: float) -> bool:
    """Whether the score must lie in a band, and its lower end asks for nothing."""
    return sign > 0 and search.sack.critical < 0 and _cut(search, -1.0) > -math.inf


@kernel
def _bound_network(task: Task, search: Search, barred: Bools2) -> float:
    """Bound the box and try a plan. Return the direction in which the score was bounded, or 0 to close the box."""
    box, point, net, scorer = search.box, search.point, search.net, task.tables.scorer
    is_linear = len(scorer.network.width) == 2 and not scorer.members.averages
    if search.reads_formulas:
        measure_error(task, point, box, net)
    if not net.error < 1e100:  # a formula without bounds
        _try_near(task, search, barred)
        return 1.0
    for member in range(0 if is_linear else len(scorer.members.share)):
        bound_units(task, point, box, net, member)
    sign = 1.0 if _cut(search, 1.0) > -math.inf else -1.0
    for turn in range(_NETWORK_TURNS):
        if not _bound_by_network(task, search, sign):
            return 0.0
        if turn == 0 and _needs_other_side(search, sign):
            sign = -1.0
            if not _bound_by_network(task, search, sign):
                return 0.0
        if is_linear:
            plan_from_pick(task, search)
            offer(task, search, barred)
            break
        _apply_pick(task, search)
        estimate = 0.0
        for member in range(len(scorer.members.share)):
            output = estimate_network(task, point, net, member, 1 / (turn + 1.5))
            estimate += scorer.members.share[member] * link(scorer.scale, output) if scorer.members.averages else output
        is_enough = sign * estimate >= _cut(search, sign) - 4 * net.error
        if is_enough or turn == _NETWORK_TURNS - 1 or not net.can_turn:
            _judge_pick(task, search, barred, sign * estimate, sign, net.error)
            break
    for side in (1.0, -1.0):
        is_near_miss = 0 < _cut(search, side) - side * point.raw <= 8 * net.error
        if is_near_miss and exact_extreme(task, point, box, net, side) < _cut(search, side):
            return 0.0
    return sign


@kernel
def _bound_by_network(task: Task, search: Search, sign: float) -> bool:
    fill_row(task, search.box, search.net, search.row, sign)
    need = next_reachable(_cut(search, sign), sign * search.own_raw, search.spacing, search.net.error)
    return bound_by_row(task, search.point, search.box, search.row, search.sack, need)


@kernel
def _split_forest(task: Task, search: Search) -> int:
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


@kernel
def _split_network(task: Task, search: Search, sign: float) -> int:
    """Split on whichever overstated the plan's score most: an effect, a formula or the ReLUs."""
    box, point, row, net, grid = search.box, search.point, search.row, search.net, task.tables.grid
    if not net.error < 1e100:
        widest = -1
        for f in task.tables.formulas.feature:
            if box.high[box.modes + f] == 1 and not box.high[f] - box.low[f] < 1e50:
                widest = widest_input(task, search, f, widest)[0]
        return SPLIT if widest >= 0 and halve(box, widest) else NO_BREACH
    worst, most, is_blurred = -1, net.error, False
    for f in grid.movable:
        if box.role[f] != PAID and row.slope[f] != 0 and overstated(task, point, row, f) > most:
            worst, most, is_blurred = f, overstated(task, point, row, f), False
        if row.blur[f] > most and not is_fixed(box, f):
            worst, most, is_blurred = f, row.blur[f], True
    if most < (_cut(search, sign) - sign * point.raw) / 2 or worst < 0:
        measure_sway(task, point, box, net)
        swayed, highest = -1, 0.0
        for f in grid.varying:
            if net.sway[f] > highest and box.high[box.modes + f] + (grid.kind[f] != COMPUTED) > 0:
                swayed, highest = f, net.sway[f]
        if swayed >= 0:
            worst, is_blurred = widest_input(task, search, swayed, -1)[0], True
    if worst < 0:
        return NO_BREACH
    if box.role[worst] == OPEN:
        return SPLIT if split_at(box, box.modes + worst, 0.0, False) else AGAIN
    if is_blurred or box.depth >= _CREEPING or not point.down[worst] < point.count[worst] < point.up[worst]:
        return SPLIT if halve(box, worst) else AGAIN if box.has_changed else NO_BREACH
    is_rising = row.slope[worst] > 0  # fence off the count that it has, where rounding is then no longer in doubt
    return SPLIT if split_at(box, worst, point.count[worst] - (not is_rising), not is_rising) else NO_BREACH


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
    _try_near(task, search, barred)
    return CLOSED
