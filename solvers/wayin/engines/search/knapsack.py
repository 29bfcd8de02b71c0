"""The cheapest way to gain enough, when each feature adds its own gain: a multiple-choice knapsack.

Its linear relaxation gives a lower bound on the cost, a plan to try, and a price for gain that rules out
the counts which cannot be part of a plan within the budget.
"""

from __future__ import annotations

import math

import numpy as np

from wayin.engines.search.box import Box, narrow
from wayin.lowering.task import Task
from wayin.native.jit import inline, kernel
from wayin.native.struct import Bools, Floats, Floats2, Ints, Struct
from wayin.replay.floats import EPSILON
from wayin.replay.plans import step_cost

FIRST, LAST, COUNT, COST, GAIN = range(5)  # an option stands for the counts FIRST..LAST, of which COUNT costs least


class Knapsack(Struct):
    """Group `g` offers the options `start[g]:start[g + 1]` for one feature, in order of count."""

    groups: int
    feature: Ints
    start: Ints
    is_smooth: Bools  # cost and gain run in straight lines between neighbouring options
    options: Floats2
    chosen: Ints
    upgrade: Ints
    rate: Floats  # the upgrade's cost for each unit of gain

    pick: Floats  # by feature: counts that gain enough
    critical: int  # the feature that the relaxation moves only in part, or -1
    part: float  # how far


def new_knapsack(features: int, options: int) -> Knapsack:
    return Knapsack(
        groups=0,
        feature=np.zeros(features, int),
        start=np.zeros(features + 2, int),
        is_smooth=np.zeros(features, bool),
        options=np.empty((options + 3 * features, 5)),
        chosen=np.zeros(features, int),
        upgrade=np.zeros(features, int),
        rate=np.zeros(features),
        pick=np.zeros(features),
        critical=-1,
        part=0.0,
    )


@inline
def add_group(sack: Knapsack, feature: int, is_smooth: bool) -> None:
    group = sack.groups
    sack.feature[group], sack.is_smooth[group], sack.start[group + 1] = feature, is_smooth, sack.start[group]
    sack.groups += 1


@inline
def add_option(sack: Knapsack, first: float, last: float, count: float, cost: float, gain: float) -> None:
    options, at = sack.options, sack.start[sack.groups]
    options[at, FIRST], options[at, LAST], options[at, COUNT] = first, last, count
    options[at, COST], options[at, GAIN] = cost, gain
    sack.start[sack.groups] = at + 1


@inline
def _find_upgrade(sack: Knapsack, group: int) -> None:
    options, now = sack.options, sack.chosen[group]
    best, best_cost, best_gain = -1, 1.0, 0.0
    for option in range(sack.start[group], sack.start[group + 1]):
        cost, gain = options[option, COST] - options[now, COST], options[option, GAIN] - options[now, GAIN]
        if gain > 0 and (best < 0 or cost * best_gain < best_cost * gain):
            best, best_cost, best_gain = option, cost, gain
    sack.upgrade[group], sack.rate[group] = best, max(best_cost, 0.0) / best_gain if best >= 0 else math.inf


@kernel
def pack(task: Task, sack: Knapsack, box: Box, need: float) -> bool:
    """Raise the box's bound, narrow it and fill `pick`. Return whether `need` may be gained within the budget.

    An option's cost is what it adds to `box.base_cost`. Features without a group are left to the caller.
    """
    options, cost, price = sack.options, box.base_cost, 0.0
    for group in range(sack.groups):
        best = sack.start[group]
        for option in range(best + 1, sack.start[group + 1]):
            saving = options[best, COST] - options[option, COST]
            if saving > 0 or (saving == 0 and options[option, GAIN] > options[best, GAIN]):
                best = option
        sack.chosen[group], sack.pick[sack.feature[group]] = best, options[best, COUNT]
        cost, need = cost + options[best, COST], need - options[best, GAIN]
        _find_upgrade(sack, group)
    sack.critical = -1
    while need > 0:
        group = 0
        for other in range(1, sack.groups):
            group = other if sack.rate[other] < sack.rate[group] else group
        if sack.groups == 0 or sack.upgrade[group] < 0:
            return False
        now, better, price = sack.chosen[group], sack.upgrade[group], sack.rate[group]
        feature, gain = sack.feature[group], options[better, GAIN] - options[now, GAIN]
        cost += price * min(gain, need)
        if cost > box.budget:
            box.bound = max(box.bound, cost)
            return False
        sack.chosen[group], sack.pick[feature] = better, options[better, COUNT]
        if gain >= need:
            distance = options[better, COUNT] - options[now, COUNT]
            sack.critical, sack.part = feature, options[now, COUNT] + distance * (need / gain)
            if sack.is_smooth[group]:
                steps = min(max(np.ceil(abs(distance) * (need / gain) * (1 - 4 * EPSILON)), 1.0), abs(distance))
                sack.pick[feature] = options[now, COUNT] + math.copysign(steps, distance)
            break
        need -= gain
        _find_upgrade(sack, group)
    box.bound = max(box.bound, cost)
    if cost > box.budget:
        return False
    if price > 0 and box.budget < math.inf:
        _drop_dear_counts(task, sack, box, price, box.budget - cost)
    return True


@inline
def _drop_dear_counts(task: Task, sack: Knapsack, box: Box, price: float, spare: float) -> None:
    """An option adds to the bound whatever it loses, at this price, against the chosen one (reduced-cost fixing)."""
    options = sack.options
    for group in range(sack.groups):
        chosen, first, end = sack.chosen[group], sack.start[group], sack.start[group + 1]
        size = options[chosen, COST] + price * abs(options[chosen, GAIN])
        limit = options[chosen, COST] - price * options[chosen, GAIN] + spare + 8 * EPSILON * (size + box.budget)
        f, low, high, before = sack.feature[group], math.inf, -math.inf, 0.0
        steps = (1 + 8 * EPSILON) / task.unit[f]  # for each unit of cost
        for option in range(first, end):
            cost, worth = options[option, COST], price * options[option, GAIN]
            excess = cost - worth - 8 * EPSILON * (cost + abs(worth)) - limit
            if excess <= 0:
                count, reach = options[option, COUNT], np.floor(-excess * steps) if steps < math.inf else math.inf
                low = min(low, max(options[option, FIRST], count - reach))
                high = max(high, min(options[option, LAST], count + reach))
            if sack.is_smooth[group] and option > first and (excess <= 0) != (before <= 0):
                left, right = options[option - 1, COUNT], options[option, COUNT]
                crossing, blur = left + (right - left) * (before / (before - excess)), 8 * EPSILON * (right - left)
                blur += EPSILON * abs(crossing)
                low, high = min(low, np.ceil(crossing - blur)), max(high, np.floor(crossing + blur))
            before = excess
        narrow(box, f, low, high)
        near = min(max(box.low[f], 0.0), box.high[f])
        box.base_cost += step_cost(task, f, near) - step_cost(task, f, box.near[f])
        box.near[f] = near
