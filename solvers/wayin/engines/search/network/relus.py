"""Bound a network by one row: go back through it, with a line above or below each ReLU (as in CROWN)."""

from __future__ import annotations

import numpy as np

from wayin.engines.search.box import FOLLOWS, Box, is_fixed
from wayin.engines.search.forms import moving_range
from wayin.engines.search.links import line_above_link
from wayin.engines.search.network.net import HIGH, LEAN, LOW, PULL, Net, dot
from wayin.engines.search.rows import Row, clear
from wayin.lowering.grid import COMPUTED, NUMBER
from wayin.lowering.task import Task
from wayin.native.jit import summing
from wayin.replay.point import Point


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
        row.constant += dot(through, net.base[member], units)
        for f in grid.varying:
            column = net.first_column[f]
            if grid.kind[f] in (NUMBER, COMPUTED):
                slope = dot(through, net.linear[column], units)
                if grid.kind[f] == COMPUTED and is_fixed(box, box.modes + f) and box.high[box.modes + f] == 0:
                    row.constant += slope * net.fill[f] if slope != 0 else 0.0
                else:
                    row.slope[f] += slope
            for level in range(grid.levels[f]):
                row.by_level[row.first_level[f] + level] += dot(through, net.linear[column + level], units)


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
            above[index] = network.bias[net.first_unit[layer] + index] + dot(weights, below, np.uint64(width))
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
