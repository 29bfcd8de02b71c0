"""The classifier's raw value: products in float64, and sums correctly rounded unless a forest keeps a running one."""

from __future__ import annotations

import numpy as np

from wayin.lowering.scorer import INPUT, LEAF, LEFT, MISSING, RIGHT, Inputs, Members, Scorer, link
from wayin.native.jit import inline, kernel
from wayin.replay.floats import exact_sum
from wayin.replay.point import Point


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
    forest, members, reads, shifts = scorer.forest, scorer.members, point.below, point.above
    links, values, trees = forest.links, forest.value, len(forest.root) - 1
    for index in range(len(point.inputs)):
        pinned = members.pinned[member, index]
        reads[index] = pinned if pinned == pinned else point.inputs[index]
        shifts[index] = shift_of(scorer, point, member, index)
    for tree in range(trees):
        node = np.uint32(forest.root[tree])
        while links[node, INPUT] != LEAF:
            value, threshold = reads[links[node, INPUT]], values[node] - shifts[links[node, INPUT]]
            node = links[
                node, np.uint32(LEFT + (RIGHT - LEFT) * (value > threshold) + (MISSING - LEFT) * (value != value))
            ]
        point.terms[tree] = values[node]
    if forest.bits:
        running = forest.base
        for tree in range(trees):
            total = running + point.terms[tree]  # of two float32s, rounding this again is the same as rounding once
            running = float(np.float32(total)) if forest.bits == 24 else total
        return running
    point.terms[trees], point.terms[trees + 1] = forest.base, offset_of(members, member, point.group)
    return exact_sum(point, trees + 2)
