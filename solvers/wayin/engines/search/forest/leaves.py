"""The leaves of a forest that one applicant can reach within a box and its budget.

Each feature that varies is cut into cells, between which some split differs. A leaf is then a few
conditions, each a range of one feature's cells.
"""

from __future__ import annotations

import numpy as np

from wayin.lowering.problem import Problem
from wayin.lowering.scorer import INPUT, LEAF, LEFT, RIGHT
from wayin.native.jit import inline
from wayin.native.struct import Bools, Floats, Indices, Indices2, Ints, Ints2, Struct

FEATURE, FIRST, LAST, HOLES = range(4)  # of a condition; HOLES is 0, or where `allowed` has a flag for each cell


class Splits(Struct):
    """What every search of one forest shares."""

    start: Ints  # by feature: its thresholds, in order, if it is a number or formula that varies
    threshold: Floats
    reads: Ints  # by feature: its input, if it has thresholds
    position: Indices  # by node: its place in `threshold`
    forks: int  # the splits on features that vary, in the mean tree
    leaves: int
    depth: int
    conditions: int  # at most, over all leaves
    holes: int


class Leaves(Struct):
    first_cell: Ints  # by feature
    end_cell: Ints
    low: Floats  # by cell: the counts, or a formula's values, that it holds
    high: Floats
    cost: Floats  # of the cheapest of them; once the leaves are gathered, less that of the box's near count
    joined: Indices  # the cell that it becomes part of
    last_left: Ints2  # [group shifted to, threshold]: the last cell to go left, if the threshold is within the box

    count: int
    value: Floats  # by leaf; each tree's are together, highest first
    tree: Indices
    start: Indices  # of its conditions
    end: Indices
    conditions: Indices2
    allowed: Bools
    base: Floats  # by member: the base and every tree that has just one leaf

    path: Ints2  # by feature: its near cell, then the condition on the way to the node being visited
    trail: Ints2
    spent: Floats  # by depth


def splits_of(problem: Problem) -> Splits:
    grid, scorer = problem.tables.grid, problem.tables.scorer
    links, inputs = scorer.forest.links, scorer.inputs
    nodes = np.flatnonzero(links[:, INPUT] != LEAF)
    feature = inputs.feature[links[nodes, INPUT]]
    holes = 2 * int((grid.levels[feature] * grid.varies[feature]).sum())
    forks = int(grid.varies[feature].sum()) // max(len(scorer.forest.root) - 1, 1)
    is_cut = grid.varies[feature] & (grid.levels[feature] == 0)
    nodes, feature = nodes[is_cut], feature[is_cut]
    order = np.lexsort((scorer.forest.value[nodes], feature))
    nodes, feature, threshold = nodes[order], feature[order], scorer.forest.value[nodes[order]]
    is_new = np.ones(len(nodes), bool)
    is_new[1:] = (feature[1:] != feature[:-1]) | (threshold[1:] != threshold[:-1])
    position = np.zeros(len(links), np.uint32)
    reads = np.zeros(len(grid.kind), int)
    position[nodes], reads[feature] = np.cumsum(is_new) - 1, links[nodes, INPUT]

    level, depth, leaves, conditions = scorer.forest.root[:-1], 0, 0, 0
    while len(level):
        inner = level[links[level, INPUT] != LEAF]
        leaves += len(level) - len(inner)
        conditions += (len(level) - len(inner)) * min(depth, len(grid.varying))
        level, depth = links[inner, LEFT : RIGHT + 1].ravel().astype(np.int64), depth + 1
    start = np.searchsorted(feature[is_new], np.arange(len(grid.kind) + 1))
    return Splits(
        start=start,
        threshold=threshold[is_new],
        reads=reads,
        position=position,
        forks=forks,
        leaves=leaves,
        depth=depth,
        conditions=conditions,
        holes=holes,
    )


def new_leaves(problem: Problem) -> Leaves:
    splits, grid, scorer = problem.derived(splits_of), problem.tables.grid, problem.tables.scorer
    members, groups, features = len(scorer.members.share), len(scorer.members.means), len(grid.kind)
    cells, leaves = groups * len(splits.threshold) + int(grid.levels.sum()) + 2 * features + 2, members * splits.leaves
    return Leaves(
        first_cell=np.zeros(features, int),
        end_cell=np.zeros(features, int),
        low=np.empty(cells),
        high=np.empty(cells),
        cost=np.empty(cells),
        joined=np.empty(cells, np.uint32),
        last_left=np.empty((groups, len(splits.threshold)), int),
        count=0,
        value=np.empty(leaves),
        tree=np.empty(leaves, np.uint32),
        start=np.empty(leaves, np.uint32),
        end=np.empty(leaves, np.uint32),
        conditions=np.empty((members * splits.conditions, 4), np.uint32),
        allowed=np.empty(members * splits.holes + 1, bool),
        base=np.zeros(members),
        path=np.zeros((features, 4), int),
        trail=np.zeros((splits.depth + 2, 6), int),
        spent=np.zeros(splits.depth + 2),
    )


@inline
def cell_of(leaves: Leaves, f: int, value: float) -> int:
    """Return the cell that holds a count or a formula's value, or the nearest."""
    first, last = leaves.first_cell[f], leaves.end_cell[f] - 1
    while first < last:
        middle = (first + last) // 2
        first, last = (first, middle) if value <= leaves.high[middle] else (middle + 1, last)
    return int(first)


@inline
def nearest_cell(leaves: Leaves, near: int, first: int, last: int, holes: int, origin: int) -> int:
    """Return the cheapest allowed cell in first..last, or -1. `origin` is the feature's first cell."""
    best = min(max(near, first), last) if first <= last else -1
    if holes == 0 or best < 0 or leaves.allowed[holes + best - origin]:
        return best
    best = -1
    for cell in range(first, last + 1):
        if leaves.allowed[holes + cell - origin] and (best < 0 or leaves.cost[cell] < leaves.cost[best]):
            best = cell
    return best
