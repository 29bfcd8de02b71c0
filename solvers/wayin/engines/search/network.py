"""Bound a network's output over a box by one row.

Each unit's range comes from carrying a linear function of the counts forward through the layers. The row
then comes from going back through them, with each ReLU replaced by a line above or below it (as in CROWN).
"""

from __future__ import annotations

import math

import numpy as np

from wayin.engines.search.box import FOLLOWS, PAID, Box, is_fixed
from wayin.engines.search.links import line_above_link
from wayin.engines.search.propagate import moving_range
from wayin.engines.search.rows import Row, clear
from wayin.lowering.grid import COMPUTED, NUMBER
from wayin.lowering.problem import Problem
from wayin.lowering.task import Task
from wayin.native.jit import inline, kernel, summing
from wayin.native.struct import Floats, Floats2, Ints, Struct
from wayin.replay.floats import EPSILON
from wayin.replay.point import Point
from wayin.replay.score import input_at, member_input, offset_of

LOW, HIGH, LEAN, PULL = range(4)  # of a unit: its range, the slope of the line below it, and its weight in the row


class Net(Struct):
    """A column is a number's count, a formula's value or one level of a category. Units are numbered through."""

    first_column: Ints  # by feature
    first_unit: Ints  # by layer
    first_weight: Ints
    linear: Floats2  # [column, unit]; the first layer's part is the same for every box
    base: Floats2  # [member, unit of the first layer], with every column at zero
    units: Floats2  # [4 × member + LOW and so on, unit]
    low: Floats  # by unit: what its input adds to the linear part
    high: Floats
    work: Floats2
    fill: Floats  # by feature
    sway: Floats  # by feature: how much of the row's slack is due to its range
    can_turn: bool  # the row rests on a line below an undecided ReLU, which another slope might improve
    error: float  # of any output computed here, by rounding


def new_net(problem: Problem) -> Net:
    grid, scorer = problem.tables.grid, problem.tables.scorer
    width, members = scorer.network.width, len(scorer.members.share)
    columns = np.cumsum([0, *(grid.varies * (grid.levels + 1))])
    units, widest = int(width[1:].sum()), int(width.max(initial=0))
    fill = np.zeros(len(grid.kind))
    fill[scorer.inputs.feature] = scorer.inputs.fill
    return Net(
        first_column=columns,
        first_unit=np.cumsum([0, *width[1:]]),
        first_weight=np.cumsum([0, *(width[1:] * width[:-1])]),
        linear=np.zeros((columns[-1], units)),
        base=np.zeros((members, widest)),
        units=np.zeros((4 * members, units)),
        low=np.zeros(units),
        high=np.zeros(units),
        work=np.zeros((8, widest)),
        fill=fill,
        sway=np.zeros(len(grid.kind)),
        can_turn=False,
        error=0.0,
    )


@kernel
def load_weights(task: Task, net: Net) -> None:
    """Restate the first layer by columns."""
    grid, scorer = task.tables.grid, task.tables.scorer
    inputs, network = scorer.inputs, scorer.network
    for column in range(len(net.linear)):
        for unit in range(network.width[1]):
            net.linear[column, unit] = 0.0
    for index in range(network.width[0]):
        f = inputs.feature[index]
        for level in range(net.first_column[f + 1] - net.first_column[f]):
            if inputs.start[index] < 0:
                factor = grid.step[f] if grid.kind[f] == NUMBER else 1.0
            else:  # the level that stands for missing never changes, so `load_applicant` takes care of it
                factor = input_at(inputs, index, level) if level < grid.levels[f] else 0.0
            for unit in range(network.width[1]):
                net.linear[net.first_column[f] + level, unit] += (
                    network.weights[unit * network.width[0] + index] * factor
                )


@kernel
def load_applicant(task: Task, point: Point, net: Net) -> None:
    grid, scorer = task.tables.grid, task.tables.scorer
    inputs, network, members = scorer.inputs, scorer.network, scorer.members
    for member in range(len(members.share)):
        for unit in range(network.width[1]):
            net.base[member, unit] = network.bias[unit] + offset_of(members, member, point.group)
        for index in range(network.width[0]):
            f = inputs.feature[index]
            is_in_columns = grid.varies[f] and grid.kind[f] != NUMBER and not point.is_stuck[f]
            value = 0.0 if is_in_columns else input_at(inputs, index, point.own[f])
            value = member_input(members, member, point.group, index, value)
            for unit in range(network.width[1]):
                net.base[member, unit] += network.weights[unit * network.width[0] + index] * value


@inline
def value_range(task: Task, box: Box, net: Net, f: int) -> tuple[float, float]:
    """Return the range of a number's count, or of what the network reads for a formula."""
    if task.tables.grid.kind[f] == COMPUTED and box.high[box.modes + f] == 0:
        return net.fill[f], net.fill[f]
    return box.low[f], box.high[f]


@kernel
def measure_error(task: Task, point: Point, box: Box, net: Net) -> float:
    """Bound the rounding error of an output by the size of all that goes into it, and return that size."""
    grid, scorer = task.tables.grid, task.tables.scorer
    inputs, network, members, below, above = scorer.inputs, scorer.network, scorer.members, net.work[0], net.work[1]
    for index in range(network.width[0]):
        f, size = inputs.feature[index], 0.0
        if inputs.start[index] >= 0:
            size = max(grid.levels[f] - 1, 1) if grid.varies[f] else abs(input_at(inputs, index, point.own[f]))
        elif grid.kind[f] == COMPUTED:
            low, high = value_range(task, box, net, f)
            size = max(abs(low), abs(high))
        else:
            size = abs(input_at(inputs, index, point.own[f])) + grid.step[f] * max(-box.low[f], box.high[f])
        below[index] = 0.0
        for member in range(len(members.share)):
            below[index] = max(below[index], size + abs(member_input(members, member, point.group, index, 0.0)))
    terms = len(grid.varying) + 8
    for layer in range(len(network.width) - 1):
        width = network.width[layer]
        for unit in range(network.width[layer + 1]):
            size = abs(network.bias[net.first_unit[layer] + unit])
            for index in range(width):
                weight = network.weights[net.first_weight[layer] + unit * width + index]
                size += abs(weight) * below[index] if weight != 0 else 0.0
            above[unit] = size
        below, above, terms = above, below, terms + width + 4
    total: float = below[0] + abs(offset_of(members, 0, point.group)) + members.averages
    net.error = total * EPSILON * (terms + len(members.share))
    return total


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
            net.linear[column, start + unit] = _dot(scaled, net.linear[column, below:], width)


@summing
def _dot(a: Floats, b: Floats, count: np.uint64) -> float:
    total = 0.0
    for index in range(count):
        total += a[index] * b[index]
    return total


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


@summing
def fill_row(task: Task, box: Box, net: Net, row: Row, sign: float) -> None:
    """Make the row an upper bound on sign × the raw value."""
    grid, scorer = task.tables.grid, task.tables.scorer
    network, members, first, last = scorer.network, scorer.members, net.first_unit, len(scorer.network.width) - 2
    clear(task, row)
    net.can_turn = False
    for member in range(len(members.share)):
        low, high = net.units[4 * member + LOW], net.units[4 * member + HIGH]
        lean, pull, through = net.units[4 * member + LEAN], net.units[4 * member + PULL], net.work[0]
        through[0] = sign
        if members.averages:
            slope, lift = line_above_link(scorer.scale, low[first[last]], high[first[last]], sign)
            through[0], row.constant = members.share[member] * slope, row.constant + members.share[member] * lift
        for layer in range(last, 0, -1):
            width, below = network.width[layer], first[layer - 1]
            pulls = pull[below:]
            for index in range(width):
                pulls[index] = 0.0
            for unit in range(network.width[layer + 1]):
                factor, weights = through[unit], network.weights[net.first_weight[layer] + unit * width :]
                if factor != 0:
                    row.constant += factor * network.bias[first[layer] + unit]
                    for each in range(np.uint64(width)):
                        pulls[each] += factor * weights[each]
            for index in range(width):
                least, most, slope = low[below + index], high[below + index], lean[below + index]
                if least >= 0 or most <= 0:
                    slope = 1.0 if least >= 0 else 0.0
                elif pulls[index] > 0:
                    slope = most / (most - least)
                    row.constant -= pulls[index] * slope * least
                else:
                    net.can_turn = True
                through[index] = pulls[index] * slope
        units = np.uint64(network.width[1])
        row.constant += _dot(through, net.base[member], units)
        for f in grid.varying:
            column = net.first_column[f]
            if grid.kind[f] in (NUMBER, COMPUTED):
                slope = _dot(through, net.linear[column], units)
                if grid.kind[f] == COMPUTED and is_fixed(box, box.modes + f) and box.high[box.modes + f] == 0:
                    row.constant += slope * net.fill[f] if slope != 0 else 0.0
                else:
                    row.slope[f] += slope
            for level in range(grid.levels[f]):
                row.by_level[row.first_level[f] + level] += _dot(through, net.linear[column + level], units)


@summing
def estimate_network(task: Task, point: Point, net: Net, member: int, weight: float) -> float:
    """Return a member's output for the plan applied to `point`, to within `net.error`.

    Each line below a ReLU is also turned, by `weight`, toward the one that is exact for this plan.
    """
    grid, network, lean = task.tables.grid, task.tables.scorer.network, net.units[4 * member + LEAN]
    below, above, units = net.work[0], net.work[1], np.uint64(network.width[1])
    for unit in range(units):
        below[unit] = net.base[member, unit]
    for f in grid.varying:
        column, factor = net.first_column[f], point.count[f]
        if grid.kind[f] == COMPUTED:
            factor = point.value[f] if point.value[f] == point.value[f] else net.fill[f]
        elif grid.kind[f] != NUMBER:
            column, factor = column + int(point.value[f]), 1.0
        if factor != 0 and factor == factor:
            for unit in range(units):
                below[unit] += factor * net.linear[column, unit]
    for layer in range(1, len(network.width) - 1):
        width, leans = network.width[layer], lean[net.first_unit[layer - 1] :]
        for index in range(np.uint64(width)):
            leans[index] += weight * ((1.0 if below[index] > 0 else 0.0) - leans[index])
            below[index] = max(below[index], 0.0)
        for index in range(network.width[layer + 1]):
            weights = network.weights[net.first_weight[layer] + index * width :]
            above[index] = network.bias[net.first_unit[layer] + index] + _dot(weights, below, np.uint64(width))
        below, above = above, below
    return float(below[0])


@summing
def measure_sway(task: Task, point: Point, box: Box, net: Net) -> None:
    """Share each undecided ReLU's slack among the features, by how far each can move its input."""
    grid, members = task.tables.grid, task.tables.scorer.members
    units = len(net.low)
    for f in grid.varying:
        net.sway[f] = 0.0
    for member in range(len(members.share)):
        low, high, pull = net.units[4 * member + LOW], net.units[4 * member + HIGH], net.units[4 * member + PULL]
        for unit in range(units if members.averages else units - 1):
            least, most = low[unit], high[unit]
            if unit == units - 1:
                weight = members.share[member] * min(most - least, 4.0) * 0.02
            elif least < 0 < most:
                weight = abs(pull[unit]) * -least * most / (most - least) ** 2
            else:
                continue
            for f in grid.varying:
                column, width = net.first_column[f], box.high[f] - box.low[f]
                if grid.kind[f] in (NUMBER, COMPUTED):
                    reach = abs(net.linear[column, unit])
                    net.sway[f] += weight * reach * width if reach != 0 and width > 0 else 0.0
                    continue
                column, reach = column + int(point.own[f]), 0.0
                for count in range(int(box.low[f]), int(box.high[f]) + 1):
                    reach = max(
                        reach, abs(net.linear[column + count, unit] - net.linear[column + int(box.near[f]), unit])
                    )
                net.sway[f] += weight * reach
    for position in range(len(grid.movable) - 1, -1, -1):
        f, forms = grid.movable[position], task.tables.forms
        if box.role[f] == FOLLOWS and box.high[f] - box.low[f] > 2:  # its causes are better split than a fine effect
            low, high = moving_range(forms, point, box, grid.effect[f])
            for term in range(forms.start[grid.effect[f]], forms.start[grid.effect[f] + 1]):
                cause = forms.feature[term]
                reach = abs(forms.coefficient[term]) * (box.high[cause] - box.low[cause])
                net.sway[cause] += net.sway[f] * reach / (high - low)
            net.sway[f] = 0.0
