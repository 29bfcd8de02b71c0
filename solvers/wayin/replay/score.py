"""The classifier's raw value: products in float64, and sums correctly rounded unless a forest keeps a running one."""

from __future__ import annotations

import numpy as np

from wayin.lowering.scorer import INPUT, LEAF, LEFT, MISSING, RIGHT, Forest, Inputs, Members, Scorer, link
from wayin.native.jit import inline, kernel
from wayin.native.struct import Floats, Floats2, Indices2
from wayin.replay.floats import exact_sum
from wayin.replay.point import Point

_LOW, _HIGH, SHIFT = range(3)  # the columns of `Point.ranges`
_ABREAST = 16


@inline
def input_at(inputs: Inputs, index: int, value: float) -> float:
    """Return what an input reads when its feature has `value`."""
    if inputs.start[index] >= 0:
        return float(inputs.table[inputs.start[index] + int(value)])
    return value if value == value else float(inputs.fill[index])


@inline
def shift_of(scorer: Scorer, point: Point, member: int, index: int) -> float:
    """Return how far a member shifts an input. A forest gives a special code its own bin, so that stays put."""
    members, feature = scorer.members, scorer.inputs.feature[index]
    is_code = scorer.is_forest and point.is_stuck[feature] and point.own[feature] == point.own[feature]
    is_code = is_code and scorer.inputs.start[index] < 0
    return 0.0 if is_code else float(members.means[members.target[member], index] - members.means[point.group, index])


@inline
def offset_of(members: Members, member: int, group: int) -> float:
    return float(members.offset[members.target[member]] - members.offset[group])


@inline
def member_input(scorer: Scorer, point: Point, member: int, index: int, value: float) -> float:
    """Return what a member of a network reads in place of `value`."""
    pinned: float = scorer.members.pinned[member, index]
    return pinned if pinned == pinned else value + shift_of(scorer, point, member, index)


@kernel
def raw_value(scorer: Scorer, point: Point) -> float:
    """Score `point.value`."""
    inputs, members, total = scorer.inputs, scorer.members, 0.0
    for index in range(len(inputs.feature)):
        point.inputs[index] = input_at(inputs, index, point.value[inputs.feature[index]])
    for member in range(len(members.share)):
        raw = _forest_sum(scorer, point, member) if scorer.is_forest else _network_sum(scorer, point, member)
        if not members.averages:
            return raw
        total += members.share[member] * link(scorer.scale, raw / scorer.forest.divisor)
    return total


@kernel
def _network_sum(scorer: Scorer, point: Point, member: int) -> float:
    network, below, above, terms = scorer.network, point.below, point.above, point.terms
    for index in range(network.width[0]):
        below[index] = member_input(scorer, point, member, index, point.inputs[index])
    weight, bias, total = 0, 0, 0.0
    for layer in range(len(network.width) - 1):
        width, units = network.width[layer], network.width[layer + 1]
        for unit in range(units):
            count = 0
            for index in range(width):
                terms[count] = network.weights[weight + index] * below[index]
                count += below[index] != 0
            terms[count] = network.bias[bias + unit]
            terms[count + 1] = offset_of(scorer.members, member, point.group)
            total = exact_sum(point, count + 1 + (terms[count + 1] != 0))
            above[unit] = max(total, 0.0) if total == total else total
            weight += width
        bias += units
        below, above = above, below
    return total


@kernel
def _forest_sum(scorer: Scorer, point: Point, member: int) -> float:
    forest, members, nodes, trees = scorer.forest, scorer.members, point.nodes, len(point.nodes)
    for index in range(len(point.inputs)):
        read_range(scorer, point, member, index, point.inputs[index], point.inputs[index])
    descend(forest, point)
    if forest.bits == 24:  # only scorecards have offsets, and only trees have running sums
        narrow = np.float32(forest.base)
        for tree in range(trees):
            narrow += np.float32(forest.value[nodes[tree]])
        return float(narrow)
    running = forest.base
    for tree in range(trees):
        point.terms[tree] = forest.value[nodes[tree]]
        running += point.terms[tree]
    point.terms[trees], point.terms[trees + 1] = forest.base, offset_of(members, member, point.group)
    return running if forest.bits else exact_sum(point, trees + 2)


@inline
def read_range(scorer: Scorer, point: Point, member: int, index: int, low: float, high: float) -> None:
    """Tell `step_down` that a member of a forest reads some value in low..high at an input."""
    pinned = scorer.members.pinned[member, index]
    ranges = point.ranges
    ranges[index, _LOW], ranges[index, _HIGH] = (pinned, pinned) if pinned == pinned else (low, high)
    ranges[index, SHIFT] = shift_of(scorer, point, member, index)


@inline
def step_down(links: Indices2, values: Floats, ranges: Floats2, node: int) -> int:
    """Return the child that the input's whole range goes to, or else 0, which is no child."""
    index = links[node, INPUT]
    if index == LEAF:
        return 0
    threshold, low = values[node] - ranges[index, SHIFT], ranges[index, _LOW]
    if (low > threshold) != (ranges[index, _HIGH] > threshold):  # one test, whose outcome is easy to predict
        return 0
    return child_of(links, node, low, threshold)


@inline
def child_of(links: Indices2, node: int, value: float, threshold: float) -> int:
    side = LEFT + (RIGHT - LEFT) * (value > threshold) + (MISSING - LEFT) * (value != value)
    child: int = links[node, np.uint32(side)]
    return child


@kernel
def descend(forest: Forest, point: Point) -> None:
    """Take each tree as far down as it goes. Several step in turn, so that their waits for memory overlap."""
    links, values, ranges, nodes = forest.links, forest.value, point.ranges, point.nodes
    for tree in range(len(nodes)):
        nodes[tree] = forest.root[tree]
    for first in range(0, len(nodes), _ABREAST):
        has_moved = True
        while has_moved:
            has_moved = False
            for tree in range(first, min(first + _ABREAST, len(nodes))):
                below = step_down(links, values, ranges, nodes[tree])
                if below:
                    nodes[tree], has_moved = below, True
