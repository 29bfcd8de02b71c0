"""The range of each unit of a network over a box, by carrying a linear function of the counts forward."""

from __future__ import annotations

import math

import numpy as np

from wayin.engines.search.box import PAID, Box
from wayin.engines.search.network.net import HIGH, LEAN, LOW, Net, dot, value_range
from wayin.lowering.grid import COMPUTED, NUMBER
from wayin.lowering.task import Task
from wayin.native.jit import summing
from wayin.replay.point import Point


@summing
def bound_units(task: Task, point: Point, box: Box, net: Net, member: int) -> None:
    """Find each unit's range over the plans in the box and the budget, and give each a first line below it."""
    network, first = task.tables.scorer.network, net.first_unit
    low, high, lean = net.units[4 * member + LOW], net.units[4 * member + HIGH], net.units[4 * member + LEAN]
    slopes, lows, highs = net.work[0], net.work[1], net.work[2]
    layers = len(network.width) - (1 if task.tables.scorer.members.averages else 2)
    for layer in range(layers):
        start, units, width = first[layer], network.width[layer + 1], network.width[layer]
        if layer == 0:
            for unit in range(units):
                net.low[unit] = net.high[unit] = net.base[member, unit]
                low[unit], high[unit] = -math.inf, math.inf
        else:
            below = first[layer - 1]
            for index in range(width):  # slope × z ≤ ReLU(z) ≤ slope × (z − least)
                least, most = low[below + index], high[below + index]
                slopes[index] = slope = 1.0 if least >= 0 else 0.0 if most <= 0 else most / (most - least)
                lows[index] = slope * net.low[below + index]
                highs[index] = slope * (net.high[below + index] - min(least, 0.0))
            _carry(task, net, layer, member)
        _spread(task, point, box, net, start, units, member)
        for unit in range(start, start + units):
            lean[unit] = 1.0 if high[unit] > -low[unit] else 0.0


@summing
def _carry(task: Task, net: Net, layer: int, member: int) -> None:
    """Carry the linear parts, what is added to them, and plain ranges through one layer's weights."""
    network = task.tables.scorer.network
    start, below, width = net.first_unit[layer], net.first_unit[layer - 1], np.uint64(network.width[layer])
    low, high = net.units[4 * member + LOW], net.units[4 * member + HIGH]
    slopes, lows, highs, scaled, least, most = (
        net.work[0],
        net.work[1],
        net.work[2],
        net.work[3],
        low[below:],
        high[below:],
    )
    for unit in range(network.width[layer + 1]):
        weights = network.weights[net.first_weight[layer] + unit * network.width[layer] :]
        a = b = c = d = network.bias[start + unit]
        for index in range(width):
            up, down = max(weights[index], 0.0), min(weights[index], 0.0)
            a, b = a + up * lows[index] + down * highs[index], b + up * highs[index] + down * lows[index]
            floor, ceiling = max(least[index], 0.0), max(most[index], 0.0)
            c, d = c + up * floor + down * ceiling, d + up * ceiling + down * floor
            scaled[index] = weights[index] * slopes[index]
        net.low[start + unit], net.high[start + unit], low[start + unit], high[start + unit] = a, b, c, d
        for column in range(len(net.linear)):
            net.linear[column, start + unit] = dot(scaled, net.linear[column, below:], width)


@summing
def _spread(task: Task, point: Point, box: Box, net: Net, start: int, count: int, member: int) -> None:
    """Add the range of the linear parts. What is paid for can rise no more than the spare budget buys at best."""
    grid, units, spare = task.tables.grid, np.uint64(count), box.budget - box.base_cost
    low, high = net.work[0], net.work[1]
    rise, fall, best_rise, best_fall = net.work[2], net.work[3], net.work[4], net.work[5]
    for unit in range(units):
        low[unit], high[unit] = net.low[start:][unit], net.high[start:][unit]
        rise[unit] = fall[unit] = best_rise[unit] = best_fall[unit] = 0.0
    for f in grid.varying:
        if grid.kind[f] not in (NUMBER, COMPUTED):
            first = net.first_column[f] + int(point.own[f])
            for unit in range(count):
                least, most = math.inf, -math.inf
                for column in range(first + int(box.low[f]), first + int(box.high[f]) + 1):
                    least, most = (
                        min(least, net.linear[column, start + unit]),
                        max(most, net.linear[column, start + unit]),
                    )
                low[unit], high[unit] = low[unit] + least, high[unit] + most
            continue
        slope = net.linear[net.first_column[f], start:]
        least, most = value_range(task, box, net, f)
        if grid.kind[f] == COMPUTED or box.role[f] != PAID or least == most:
            for unit in range(units):
                if slope[unit] != 0:
                    low[unit] += min(slope[unit] * least, slope[unit] * most)
                    high[unit] += max(slope[unit] * least, slope[unit] * most)
            continue
        near = box.near[f]
        down, up = least - near, most - near
        steps_down, steps_up = -1.0 * (down < 0) / task.unit[f], 1.0 * (up > 0) / task.unit[f]
        for unit in range(units):
            low[unit], high[unit] = low[unit] + slope[unit] * near, high[unit] + slope[unit] * near
            rise[unit] += max(slope[unit] * down, slope[unit] * up)
            fall[unit] -= min(slope[unit] * down, slope[unit] * up)
            best_rise[unit] = max(best_rise[unit], slope[unit] * steps_down, slope[unit] * steps_up)
            best_fall[unit] = max(best_fall[unit], -slope[unit] * steps_down, -slope[unit] * steps_up)
    lows, highs, spare = net.units[4 * member + LOW, start:], net.units[4 * member + HIGH, start:], min(spare, 1e100)
    for unit in range(units):
        lows[unit] = max(lows[unit], low[unit] - min(fall[unit], spare * best_fall[unit]))
        highs[unit] = max(lows[unit], min(highs[unit], high[unit] + min(rise[unit], spare * best_rise[unit])))
