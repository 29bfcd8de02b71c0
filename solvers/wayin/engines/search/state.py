"""The workspace of one search, and its best plan so far."""

from __future__ import annotations

import math

import numpy as np

from wayin.engines.protocol import TIE
from wayin.engines.search.box import PAID, Box, new_box
from wayin.engines.search.forest.leaves import Leaves, Splits, new_leaves, splits_of
from wayin.engines.search.forest.wood import Wood, new_wood
from wayin.engines.search.knapsack import Knapsack, new_knapsack
from wayin.engines.search.network.net import Net, new_net
from wayin.engines.search.rows import Row, new_row
from wayin.lowering.problem import Problem
from wayin.lowering.task import Task
from wayin.native.jit import inline, kernel
from wayin.native.struct import Bools2, Floats, Struct
from wayin.replay.plans import replay
from wayin.replay.point import Point, new_point


class Search(Struct):
    point: Point
    box: Box
    row: Row
    sack: Knapsack
    net: Net
    splits: Splits
    leaves: Leaves
    wood: Wood

    any_plan: bool
    most_nodes: int
    deadline: float

    own_raw: float
    spacing: float  # of the raw values that plans can give, or at most zero
    reads_formulas: bool  # a network's error then depends on the box
    plan: Floats  # being tried
    best: Floats
    best_cost: float
    climbed: Floats  # where the local search stands
    next_climb: int
    random: int
    nodes: int


def new_search(problem: Problem) -> Search:
    grid, leaves = problem.tables.grid, new_leaves(problem)
    plan, best, climbed = np.zeros((3, len(grid.actionable)))
    formulas = problem.tables.formulas.feature
    return Search(
        point=new_point(problem),
        box=new_box(problem),
        row=new_row(problem),
        sack=new_knapsack(len(grid.kind), len(leaves.low)),
        net=new_net(problem),
        splits=problem.derived(splits_of),
        leaves=leaves,
        wood=new_wood(problem, leaves),
        any_plan=False,
        most_nodes=0,
        deadline=0.0,
        own_raw=0.0,
        spacing=0.0,
        reads_formulas=bool(np.isin(formulas[grid.varies[formulas]], problem.tables.scorer.inputs.feature).any()),
        plan=plan,
        best=best,
        best_cost=math.inf,
        climbed=climbed,
        next_climb=0,
        random=0,
        nodes=0,
    )


@inline
def cheaper_than(task: Task, cost: float) -> float:
    """Return the most that a plan can cost and still be cheaper than `cost`."""
    return min(cost * (1 - TIE), cost * (1 + TIE) - task.cost_grain) if cost > 0 else -1.0


@inline
def plan_from_pick(task: Task, search: Search) -> None:
    grid, box = task.tables.grid, search.box
    for index in range(len(grid.actionable)):
        f = grid.actionable[index]
        count = search.sack.pick[f]
        is_acted = box.role[f] == PAID and (count != 0 or (box.low[box.modes + f] == 1 and grid.effect[f] >= 0))
        search.plan[index] = count if is_acted else math.nan


@inline
def barring_set(plan: Floats, barred: Bools2) -> int:
    """Return a set of features that the plan must not all act on but does, or -1."""
    for row in range(len(barred)):
        acts_on_all = True
        for index in range(len(plan)):
            acts_on_all &= plan[index] == plan[index] or not barred[row, index]
        if acts_on_all:
            return row
    return -1


@kernel
def offer(task: Task, search: Search, barred: Bools2) -> bool:
    """Replay `search.plan`, keep it if it is the best so far, and return whether it is a plan at all."""
    cost = replay(task, search.point, search.plan)
    if cost == math.inf or barring_set(search.plan, barred) >= 0:
        return False
    if cost < search.best_cost:
        search.best_cost = cost
        search.box.budget = min(search.box.budget, cheaper_than(task, cost))
        for index in range(len(search.plan)):
            search.best[index] = search.plan[index]
    return True
