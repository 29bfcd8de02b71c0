"""Settle whether a network can reach a cut-off that its bound comes within rounding error of."""

from __future__ import annotations

import math

from wayin.engines.search.box import Box
from wayin.engines.search.lattice import common_spacing, lowest_bit
from wayin.engines.search.network.net import Net, value_range
from wayin.lowering.grid import COMPUTED, NUMBER
from wayin.lowering.scorer import link
from wayin.lowering.task import Task
from wayin.native.jit import kernel
from wayin.replay.floats import UNDERFLOW, as_written, exact_sum
from wayin.replay.point import Point
from wayin.replay.score import input_at, member_input, offset_of
from wayin.replay.values import value_at


@kernel
def linear_spacing(task: Task, net: Net) -> float:
    """Return the spacing of the scores that plans can give a linear model, or at most zero if they have none."""
    grid, spacing = task.tables.grid, 0.0
    if len(task.tables.scorer.network.width) > 2 or task.tables.scorer.members.averages:
        return 0.0
    for f in grid.varying:
        for column in range(net.first_column[f], net.first_column[f + 1]):
            if grid.kind[f] == COMPUTED and net.linear[column, 0] != 0:
                return 0.0
            spacing = common_spacing(spacing, net.linear[column, 0])
    return spacing


@kernel
def is_linear_exact(task: Task, point: Point, size: float) -> bool:
    """Whether no product or sum of a linear model with a spacing is ever rounded, if all stay below `size`."""
    grid, scorer = task.tables.grid, task.tables.scorer
    inputs, network = scorer.inputs, scorer.network
    grain = min(lowest_bit(network.bias[0]), lowest_bit(offset_of(scorer.members, 0, point.group)))
    for index in range(network.width[0]):
        f, weight = inputs.feature[index], network.weights[index]
        if weight == 0:
            continue
        bit = lowest_bit(input_at(inputs, index, point.own[f]))
        if grid.varies[f] and not point.is_stuck[f]:
            rest, scale = as_written(point.own[f])
            if rest != 0 or scale == math.inf or grid.step_rest[f] != 0:
                return False
            bit = min(bit, lowest_bit(grid.step[f]))
        grain = min(grain, bit * lowest_bit(weight))
    return size < 2.0**51 * grain and grain > UNDERFLOW


@kernel
def exact_extreme(task: Task, point: Point, box: Box, net: Net, sign: float) -> float:
    """Bound sign × the raw value with replay's own rounding, which is monotone and so needs no allowance."""
    tables, scorer = task.tables, task.tables.scorer
    inputs, network, members, total = scorer.inputs, scorer.network, scorer.members, 0.0
    for member in range(len(members.share)):
        lows, highs, next_lows, next_highs = net.work[0], net.work[1], net.work[2], net.work[3]
        for index in range(network.width[0]):
            f = inputs.feature[index]
            low, high = value_range(task, box, net, f)
            if inputs.start[index] >= 0:
                low, high = math.inf, -math.inf
                for count in range(int(box.low[f]), int(box.high[f]) + 1):
                    value = input_at(inputs, index, point.own[f] + count)
                    low, high = min(low, value), max(high, value)
            elif tables.grid.kind[f] == NUMBER:
                low = input_at(inputs, index, value_at(tables, point, f, low))
                high = input_at(inputs, index, value_at(tables, point, f, high))
            lows[index] = member_input(scorer, point, member, index, low)
            highs[index] = member_input(scorer, point, member, index, high)
        for layer in range(len(network.width) - 1):
            width, floor = network.width[layer], 0.0 if layer < len(network.width) - 2 else -math.inf
            for unit in range(network.width[layer + 1]):
                for is_high in (False, True):
                    for index in range(width):
                        weight = network.weights[net.first_weight[layer] + unit * width + index]
                        value = highs[index] if (weight > 0) == is_high else lows[index]
                        point.terms[index] = weight * value if weight != 0 else 0.0
                    point.terms[width] = network.bias[net.first_unit[layer] + unit]
                    point.terms[width + 1] = offset_of(members, member, point.group)
                    (next_highs if is_high else next_lows)[unit] = max(exact_sum(point, width + 2), floor)
            lows, highs, next_lows, next_highs = next_lows, next_highs, lows, highs
        output: float = highs[0] if sign > 0 else lows[0]
        total += members.share[member] * link(scorer.scale, output) if members.averages else output
    return sign * total
