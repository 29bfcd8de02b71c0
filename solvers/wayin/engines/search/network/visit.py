"""A network's part in visiting a box."""

from __future__ import annotations

import math

from wayin.engines.search.box import CREEPING, OPEN, PAID, halve, is_fixed, split_at
from wayin.engines.search.breaches import (
    AGAIN,
    NO_BREACH,
    SPLIT,
    widest_input,
)
from wayin.engines.search.lattice import next_reachable
from wayin.engines.search.network.net import measure_error
from wayin.engines.search.network.relus import estimate_network, fill_row, measure_sway
from wayin.engines.search.network.ties import exact_extreme
from wayin.engines.search.network.units import bound_units
from wayin.engines.search.picks import apply_pick, cut_off, judge_pick, needs_other_side, try_near
from wayin.engines.search.rows import bound_by_row, overstated
from wayin.engines.search.state import Search, offer, plan_from_pick
from wayin.lowering.grid import COMPUTED
from wayin.lowering.scorer import link
from wayin.lowering.task import Task
from wayin.native.jit import kernel
from wayin.native.struct import Bools2

_TURNS = 4  # of the lines below the ReLUs


@kernel
def visit_network(task: Task, search: Search, barred: Bools2) -> float:
    """Bound the box and try a plan. Return the direction in which the score was bounded, or 0 to close the box."""
    box, point, net, scorer = search.box, search.point, search.net, task.tables.scorer
    is_linear = len(scorer.network.width) == 2 and not scorer.members.averages
    if search.reads_formulas:
        measure_error(task, point, box, net)
    if not net.error < 1e100:  # a formula without bounds
        try_near(task, search, barred)
        return 1.0
    for member in range(0 if is_linear else len(scorer.members.share)):
        bound_units(task, point, box, net, member)
    sign = 1.0 if cut_off(search, 1.0) > -math.inf else -1.0
    for turn in range(_TURNS):
        if not _bound_by_network(task, search, sign):
            return 0.0
        if turn == 0 and needs_other_side(search, sign):
            sign = -1.0
            if not _bound_by_network(task, search, sign):
                return 0.0
        if is_linear:
            plan_from_pick(task, search)
            offer(task, search, barred)
            break
        apply_pick(task, search)
        estimate = 0.0
        for member in range(len(scorer.members.share)):
            output = estimate_network(task, point, net, member, 1 / (turn + 1.5))
            estimate += scorer.members.share[member] * link(scorer.scale, output) if scorer.members.averages else output
        is_enough = sign * estimate >= cut_off(search, sign) - 4 * net.error
        if is_enough or turn == _TURNS - 1 or not net.can_turn:
            judge_pick(task, search, barred, sign * estimate, sign, net.error)
            break
    for side in (1.0, -1.0):
        is_near_miss = 0 < cut_off(search, side) - side * point.raw <= 8 * net.error
        if is_near_miss and exact_extreme(task, point, box, net, side) < cut_off(search, side):
            return 0.0
    return sign


@kernel
def _bound_by_network(task: Task, search: Search, sign: float) -> bool:
    fill_row(task, search.box, search.net, search.row, sign)
    need = next_reachable(cut_off(search, sign), sign * search.own_raw, search.spacing, search.net.error)
    return bound_by_row(task, search.point, search.box, search.row, search.sack, need)


@kernel
def split_network(task: Task, search: Search, sign: float) -> int:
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
    if most < (cut_off(search, sign) - sign * point.raw) / 2 or worst < 0:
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
    if is_blurred or box.depth >= CREEPING or not point.down[worst] < point.count[worst] < point.up[worst]:
        return SPLIT if halve(box, worst) else AGAIN if box.has_changed else NO_BREACH
    is_rising = row.slope[worst] > 0  # fence off the count that it has, where rounding is then no longer in doubt
    return SPLIT if split_at(box, worst, point.count[worst] - (not is_rising), not is_rising) else NO_BREACH
