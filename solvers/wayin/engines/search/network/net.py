"""A network restated over the counts of one applicant, and the workspace for bounding it."""

from __future__ import annotations

import numpy as np

from wayin.engines.search.box import Box
from wayin.lowering.grid import COMPUTED, NUMBER
from wayin.lowering.problem import Problem
from wayin.lowering.task import Task
from wayin.native.jit import inline, kernel, summing
from wayin.native.struct import Floats, Floats2, Ints, Struct
from wayin.replay.floats import EPSILON, UNDERFLOW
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
            value = member_input(scorer, point, member, index, value)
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
            below[index] = max(below[index], size + abs(member_input(scorer, point, member, index, 0.0)))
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
    net.error = (total * EPSILON + UNDERFLOW) * (terms + len(members.share))
    return total


@summing
def dot(a: Floats, b: Floats, count: np.uint64) -> float:
    total = 0.0
    for index in range(count):
        total += a[index] * b[index]
    return total
