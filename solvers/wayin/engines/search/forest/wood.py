"""The leaves that are still live in a box, tree by tree."""

from __future__ import annotations

import math

import numpy as np

from wayin.engines.search.box import PAID, Box
from wayin.engines.search.forest.leaves import FEATURE, FIRST, HOLES, LAST, Leaves, cell_of, nearest_cell
from wayin.lowering.grid import COMPUTED
from wayin.lowering.problem import Problem
from wayin.lowering.scorer import INPUT, LEAF
from wayin.lowering.task import Task
from wayin.native.jit import inline, kernel
from wayin.native.struct import Floats, Floats2, Indices, Ints, Ints2, Struct
from wayin.replay.floats import EPSILON
from wayin.replay.plans import step_cost

START, END, FOLDED = range(3)  # `Box.mark`: the box's live leaves in `live`, and the sum of trees with only one
LOW, HIGH, NEAR, TRIED = range(4)


class Wood(Struct):
    live: Indices  # lists of leaves, each box's after its parent's
    trees: int
    first: Ints  # by tree with more than one live leaf: where they are in `live`
    given_to: Ints  # the feature whose gain stands for it
    folded: float
    cells: Ints2  # by feature: LOW, HIGH and NEAR of the box, and the cell of the plan TRIED
    constant: float  # the part of the bound that no cell changes
    gain: Floats  # by cell: its gain less that of the cell before
    fault: Floats  # by cell: how much the bound overstated the tried plan for want of a split just above it
    gaps: Ints2
    members: Floats2  # the least and greatest sum, then the weight in the bound
    spacing: float  # of the sums that the forest can give, or at most zero
    error: float  # of any sum computed here, by rounding


def new_wood(problem: Problem, leaves: Leaves) -> Wood:
    scorer, features = problem.tables.scorer, len(problem.tables.grid.kind)
    forest, members = scorer.forest, scorer.members
    trees = len(members.share) * len(forest.root)
    values = np.where(forest.links[:, INPUT] == LEAF, forest.value, 0.0)
    size = abs(forest.base) + np.ptp(members.offset)
    size += np.maximum.reduceat(np.abs(values), forest.root[:-1]).sum() if len(values) else 0.0
    grain = 2.0 ** (math.frexp(64 * size)[1] - 53)
    multiples = np.append(values, forest.base) / grain
    is_exact = not members.averages and not forest.drift and (multiples == np.rint(multiples)).all()
    error = 0.0 if is_exact else 8 * EPSILON * (size + members.averages * forest.divisor) * (trees + len(leaves.low))
    error += forest.drift
    return Wood(
        live=np.empty(12 * len(leaves.value) + 1, np.uint32),
        trees=0,
        first=np.zeros(trees + 1, int),
        given_to=np.zeros(trees, int),
        folded=0.0,
        cells=np.zeros((features, 4), int),
        constant=0.0,
        gain=np.zeros(len(leaves.low)),
        fault=np.zeros(len(leaves.low)),
        gaps=np.empty((len(leaves.low) + 2, 2), int),
        members=np.zeros((len(members.share), 3)),
        spacing=float(np.gcd.reduce(multiples[:-1].astype(np.int64))) * grain if is_exact else 0.0,
        error=error / forest.divisor if members.averages else error,
    )


@kernel
def start_list(box: Box, leaves: Leaves, wood: Wood) -> None:
    for leaf in range(leaves.count):
        wood.live[leaf] = leaf
    box.mark[START], box.mark[END], box.mark[FOLDED] = 0, leaves.count, 0.0


@kernel
def filter_leaves(task: Task, box: Box, leaves: Leaves, wood: Wood) -> bool:
    """List the leaves that the box can still reach within the budget, and return whether every tree has one."""
    cells, conditions, live, cost = wood.cells, leaves.conditions, wood.live, leaves.cost
    for f in task.tables.grid.varying:
        cells[f, LOW], cells[f, HIGH] = cell_of(leaves, f, box.low[f]), cell_of(leaves, f, box.high[f])
        cells[f, NEAR] = min(max(cell_of(leaves, f, box.near[f]), cells[f, LOW]), cells[f, HIGH])
        if task.tables.grid.kind[f] != COMPUTED:  # now that the near count may lie inside its cell
            paid = step_cost(task, f, box.near[f])
            for cell in range(cells[f, LOW], cells[f, HIGH] + 1):
                count = min(max(box.near[f], leaves.low[cell]), leaves.high[cell])
                cost[cell] = step_cost(task, f, count) - paid if box.role[f] == PAID else 0.0
    source, end = int(box.mark[START]), int(box.mark[END])
    out, trees, folded, spare = end, 0, box.mark[FOLDED], box.budget - box.base_cost
    cost[0], spare = math.inf, min(spare, 1e300)  # no cell has the number 0
    may_fold = not task.tables.scorer.members.averages
    while source < end:
        tree, first = leaves.tree[live[source]], out
        while source < end and leaves.tree[live[source]] == tree:
            leaf, extra = live[source], 0.0
            for at in range(leaves.start[leaf], leaves.end[leaf]):
                f = conditions[at, FEATURE]
                low, high = max(conditions[at, FIRST], cells[f, LOW]), min(conditions[at, LAST], cells[f, HIGH])
                cell = min(max(cells[f, NEAR], low), high)
                if conditions[at, HOLES]:
                    cell = nearest_cell(leaves, cell, low, high, conditions[at, HOLES], leaves.first_cell[f])
                extra += cost[np.uint64(cell if cell >= low else 0)]
            live[out] = leaf
            out, source = out + (extra <= spare), source + 1
        if out == first:
            return False
        if out == first + 1 and may_fold:
            folded, out = folded + leaves.value[live[first]], first
        else:
            wood.first[trees], trees = first, trees + 1
    wood.first[trees], wood.trees, wood.folded = out, trees, folded
    if 2 * out - end <= len(live) - 1:  # else the parts of this box start from the same list as it did
        box.mark[START], box.mark[END], box.mark[FOLDED] = end, out, folded
    return True


@inline
def leaf_at(wood: Wood, tree: int, rank: int, sign: float) -> int:
    """Return a tree's live leaf by rank, best first."""
    return int(wood.live[wood.first[tree] + rank if sign > 0 else wood.first[tree + 1] - 1 - rank])


@inline
def weight_of(task: Task, leaves: Leaves, wood: Wood, tree: int) -> float:
    if not task.tables.scorer.members.averages:
        return float(wood.members[0, 2])
    return float(wood.members[leaves.tree[wood.live[wood.first[tree]]] // (len(task.tables.scorer.forest.root) - 1), 2])
