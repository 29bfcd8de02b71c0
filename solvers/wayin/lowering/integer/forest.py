"""A forest as one unit of flow through each tree, over the nodes that a plan can reach within its budget."""

from __future__ import annotations

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wayin.lowering.integer.program import FALSE, TRUE, Clause, ExactlyOne, indicator, is_true
from wayin.lowering.integer.score import NARROW, Cutoff, Near, Score
from wayin.lowering.integer.state import Cells, Ratio, State
from wayin.lowering.integer.sums import ONE, mix, rounding_edge
from wayin.lowering.problem import Problem
from wayin.lowering.running import drift
from wayin.lowering.scorer import INPUT, LEAF

# What is left of a tree: a leaf's value, or a feature, the cells that go left, and both sides.
Pruned = float | tuple[int, int, "Pruned", "Pruned"]
Leaves = list[tuple[float, int]]  # of one tree: each value, and the literal for reaching it


def thresholds_of(problem: Problem) -> dict[int, list[float]]:
    """Return the thresholds on each number, rising."""
    forest, inputs = problem.tables.scorer.forest, problem.tables.scorer.inputs
    splits = np.flatnonzero((forest.links[:, INPUT] != LEAF) & np.isfinite(forest.value))
    features = inputs.feature[forest.links[splits, INPUT]]
    numbers = np.unique(inputs.feature[inputs.start < 0]).tolist()
    return {feature: np.unique(forest.value[splits[features == feature]]).tolist() for feature in numbers}


class ForestScore(Score):
    def __init__(self, state: State, thresholds: dict[int, list[float]], budget: float, guard: int) -> None:
        forest, self._trees = state.tables.scorer.forest, _lower_trees(state, thresholds, budget)
        sums = (mix((value, indicator(literal)) for value, literal in leaves) for leaves in self._trees)
        total = mix([(forest.base, ONE), *((1, each) for each in sums)])
        error = drift(forest, [min(leaves)[0] for leaves in self._trees], [max(leaves)[0] for leaves in self._trees])
        super().__init__(state, Near(total, error), NARROW + guard)

    def refute(self, cutoff: Cutoff, literal: int, values: Sequence[int], inputs: Sequence[float]) -> bool:
        """Where only the drift of a running sum is to blame, some tree must do better: rounding keeps order."""
        if not super().refute(cutoff, literal, values, inputs):
            better = []
            for leaves in self._trees:
                reached = next(value for value, leaf in leaves if is_true(leaf, values))
                better += [leaf for value, leaf in leaves if cutoff.sign * value > cutoff.sign * reached]
            self.program.clause(-literal, *better)
        return True


def _lower_trees(state: State, thresholds: dict[int, list[float]], budget: float) -> list[Leaves]:
    tables, program = state.tables, state.program
    for feature in thresholds.keys() & tables.formulas.exact.keys():
        if tables.grid.varies[feature] and state.present(feature) != FALSE:
            state.cells[feature] = _formula_cells(state, state.formula(feature), thresholds[feature])
    pruner, trees = _Pruner(state, budget * (1 + 1e-9)), []
    for root in tables.scorer.forest.root[:-1].tolist():
        program.tick()
        leaves: Leaves = []
        _flow(state, pruner.prune(root, 0.0), TRUE, leaves)
        if len(leaves) > 1:
            program.note_group([literal for _, literal in leaves])
        trees.append(leaves)
    return trees


def _flow(state: State, node: Pruned, reached: int, leaves: Leaves) -> None:
    if isinstance(node, float):
        leaves.append((node, reached))
        return
    program, (feature, mask, left, right) = state.program, node
    goes_left, to_left, to_right = state.cells[feature].among(mask), program.variable(), program.variable()
    program.add(ExactlyOne([-reached, to_left, to_right]))
    program.add(Clause([-to_left, goes_left]))
    program.add(Clause([-to_right, -goes_left]))
    _flow(state, left, to_left, leaves)
    _flow(state, right, to_right, leaves)


def _formula_cells(state: State, ratio: Ratio, thresholds: list[float]) -> Cells:
    """Cut a formula at its thresholds, with one last cell if it can be missing."""
    program, (top, bottom, present) = state.program, ratio
    cells = Cells(program, [*thresholds, math.inf, *[math.nan] * (present != TRUE)])
    if present != TRUE:
        program.add(ExactlyOne([present, cells.literals[-1]]))
    largest = max(1, top.denominator * program.bounds(bottom.numerator)[1])
    for cell, threshold in enumerate(thresholds):
        edge, is_left = rounding_edge(threshold)
        simple = edge.limit_denominator(largest)  # no value of the formula lies between the two
        is_left = is_left if simple == edge else simple < edge
        room, goes_left = bottom * simple - top, cells.among((2 << cell) - 1)
        program.at_least(room, goes_left, strict=not is_left)
        program.at_least(-room, -goes_left, present, strict=is_left)
    return cells


@dataclass
class _Pruner:
    state: State
    budget: float

    def __post_init__(self) -> None:
        scorer = self.state.tables.scorer
        self._links, self._value, self._inputs = scorer.forest.links, scorer.forest.value, scorer.inputs
        self._feature = scorer.inputs.feature.tolist()
        self._open = {feature: cells.everything for feature, cells in self.state.cells.items()}  # on the current path
        self._masks: dict[tuple[int, float, bool], int] = {}
        self._costs: dict[tuple[int, int], float] = {}

    def prune(self, node: int, spent: float) -> Pruned:
        reads, left, right, missing = self._links[node].tolist()
        value = self._value.item(node)
        if reads == LEAF:
            return float(value)
        feature, key = self._feature[reads], (reads, value, missing == left)
        if key not in self._masks:
            self._masks[key] = self._left_mask(*key)
        mask, open_ = self._masks[key], self._open.get(feature, 1)
        if not open_ & mask or not open_ & ~mask:
            return self.prune(left if open_ & mask else right, spent)
        sides, others = [], spent - self._cost(feature, open_)
        for child, cells in ((left, open_ & mask), (right, open_ & ~mask)):
            if (cost := others + self._cost(feature, cells)) <= self.budget:
                self._open[feature] = cells
                sides.append(self.prune(child, min(cost, self.budget * (1 - 1e-12))))
        self._open[feature] = open_
        return sides[0] if sides[0] == sides[-1] else (feature, mask, sides[0], sides[1])

    def _cost(self, feature: int, mask: int) -> float:
        if self.budget == math.inf:
            return 0.0
        if (feature, mask) not in self._costs:
            costs = self.state.cells[feature].costs
            span = range((mask & -mask).bit_length() - 1, mask.bit_length())
            self._costs[feature, mask] = min(costs[cell] for cell in span if mask >> cell & 1)
        return self._costs[feature, mask]

    def _left_mask(self, reads: int, threshold: float, takes_missing: bool) -> int:
        self.state.program.tick()
        inputs, feature = self._inputs, self._feature[reads]
        cells, start = self.state.cells.get(feature), inputs.start[reads]
        values = cells.values if cells else [self.state.applicant.own[feature]]

        def goes_left(value: float) -> bool:
            return takes_missing if math.isnan(value) else bool(value <= threshold)

        if start >= 0:
            return sum(goes_left(inputs.table[start + int(level)]) << cell for cell, level in enumerate(values))
        present = len(values) - math.isnan(values[-1])
        mask = (1 << bisect.bisect_right(values, threshold, hi=present)) - 1
        return mask | (present < len(values) and goes_left(inputs.fill[reads])) << present
