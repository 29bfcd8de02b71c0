"""Actions, holds and effects, and what they cost."""

from __future__ import annotations

import bisect
import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

from wayin.lowering.forms import OWN
from wayin.lowering.grid import CHOICE, NUMBER
from wayin.lowering.integer.envelopes import chord
from wayin.lowering.integer.program import FALSE, TRUE, indicator, is_true
from wayin.lowering.integer.state import Cells, State
from wayin.lowering.integer.sums import ZERO, Sum, mix, rounding_edge
from wayin.lowering.problem import Problem
from wayin.lowering.task import Task
from wayin.model.conditions import formula_inputs
from wayin.model.features import decimal


class Moves:
    """Fills a `State` with all that plans of cost up to `budget` can do. `thresholds` are a forest's, by feature."""

    def __init__(self, task: Task, state: State, budget: float, thresholds: Mapping[int, Sequence[float]]) -> None:
        self.task, self.state, self.program = task, state, state.program
        self._thresholds = thresholds
        movable = [feature for feature in task.tables.grid.movable.tolist() if not state.applicant.is_stuck[feature]]
        forced = sum(task.exact_unit[feature] * steps for feature in movable if (steps := self._fewest(feature)))
        spare = max(Fraction(0), Fraction(budget) - forced) if budget < math.inf else None
        self.ranges = {feature: self._reach(feature, spare) for feature in movable}
        self.may_follow: list[int] = []  # the features that may either be set or follow their causes
        self.sizes: dict[int, Sum] = {}  # the steps paid for, by the features that can be acted on
        self._acted: dict[int, int] = {}
        self._can_hold: set[int] = set()
        for feature in movable:
            self.program.tick()
            (self._number if task.tables.grid.kind[feature] == NUMBER else self._category)(feature)
        self.cost = mix((task.exact_unit[feature], size) for feature, size in self.sizes.items())
        if budget < math.inf:
            left = max(0, math.ceil(Fraction(budget) * self.cost.denominator) - self.cost.constant)
            state.reach = {variable: left // c + 1 for variable, c in self.cost.terms.items()}
        if task.max_actions < len(self.sizes):
            self.program.between(mix((1, indicator(self.acted(f))) for f in self.sizes), None, task.max_actions)

    def acted(self, feature: int) -> int:
        """Return a literal that is true if the plan acts on the feature."""
        if feature not in self._acted:
            self._acted[feature] = self.program.test(self.sizes.get(feature, ZERO), strict=True)
        return self._acted[feature]

    def plan(self, values: Sequence[int]) -> list[float]:
        plan = dict.fromkeys(self.task.tables.grid.actionable.tolist(), math.nan)
        for feature in self.sizes:
            count = self.state.counts.get(feature, ZERO).at(values)
            if is_true(self._acted[feature], values) if feature in self._can_hold else count:
                plan[feature] = float(count)
        return list(plan.values())

    def _fewest(self, feature: int) -> int:
        """Return the steps that every plan must pay for."""
        steps = int(max(self.state.applicant.least[feature], -self.state.applicant.most[feature], 0))
        return 1 if steps and self.task.tables.grid.kind[feature] == CHOICE else steps

    def _reach(self, feature: int, spare: Fraction | None) -> tuple[int, int]:
        """Return the counts that an action may have, and that the rest of the budget pays for."""
        least, most = self.state.applicant.least[feature], self.state.applicant.most[feature]
        if spare is not None and least < most:
            steps = self._fewest(feature) + spare // self.task.exact_unit[feature]
            if not steps or self.task.tables.grid.kind[feature] != CHOICE:
                return int(max(least, -steps)), int(min(most, steps))
        return int(least), int(most)

    def _category(self, feature: int) -> None:
        least, most = self.ranges[feature]
        if least or most:
            counts, own = range(least, most + 1), self.state.applicant.own[feature]
            is_choice = self.task.tables.grid.kind[feature] == CHOICE
            self._pick(
                feature, counts, [own + n for n in counts], [int(n != 0) if is_choice else abs(n) for n in counts]
            )

    def _pick(self, feature: int, counts: Sequence[int], values: Sequence[float], sizes: Sequence[int]) -> None:
        """Let the plan choose among a few counts."""
        unit = float(self.task.unit[feature])
        cells = self.state.cells[feature] = Cells(self.program, values, [unit * size for size in sizes])
        self.state.counts[feature], self.sizes[feature] = cells.table(counts), cells.table(sizes)
        self._acted[feature] = -cells.literals[counts.index(0)] if 0 in counts else TRUE

    def _number(self, feature: int) -> None:
        task, program, state = self.task, self.program, self.state
        least, most = self.ranges[feature]
        caused, is_inside = self._effect(feature)
        is_caused = caused != ZERO or is_inside != TRUE
        if task.tables.scorer.is_forest and not is_caused and feature not in task.problem.derived(_entangled):
            # Only splits read it, so the nearest count in each cell is the only one worth taking.
            ranges, values = self._cells(feature, least, most)
            if len(ranges) > 1 or self._fewest(feature):
                counts = [min(max(0, low), high) for low, high in ranges]
                self._pick(feature, counts, values, [abs(count) for count in counts])
            return

        count = caused
        if task.is_free[feature] and state.applicant.acts.get(feature, True) and (is_caused or least or most):
            rise, fall = program.integer(max(least, 0), max(most, 0)), program.integer(max(-most, 0), max(-least, 0))
            count, self.sizes[feature] = rise - fall, rise + fall
            if least < 0 < most:
                rises = program.variable()
                program.between(fall, None, 0, rises)
                program.between(rise, None, 0, -rises)
            if is_caused:
                count = self._act_or_follow(feature, count, caused)
        program.clause(is_inside, self._acted.get(feature, FALSE))
        if count != ZERO:
            state.counts[feature] = count
            if feature in self._thresholds:
                self._split(feature, is_caused)

    def _effect(self, feature: int) -> tuple[Sum, int]:
        """Return the count that a feature's causes give it, and the literal for that being allowed."""
        grid, program, applicant = self.task.tables.grid, self.program, self.state.applicant
        if grid.effect[feature] < 0:
            return ZERO, TRUE
        wanted = self.state.form(grid.effect[feature]).top
        down, up = int(applicant.down[feature]), int(applicant.up[feature])
        caused = program.integer(*(min(max(end, down), up) for end in program.bounds(wanted)))
        under, over = -program.test(wanted - down), program.test(wanted - (up + 1))
        rest = wanted.numerator - caused * wanted.denominator
        program.between(rest, 0, None, -under)
        program.between(rest, None, wanted.denominator - 1, -over)
        program.between(caused, None, down, under)
        program.between(caused, up, None, over)
        if caused.terms:
            above, below = wanted - down, Sum((-wanted).terms, -wanted.constant - 1, wanted.denominator) + (up + 1)
            lines = [chord(end, *program.bounds(end.numerator)) for end in (below, above)]
            self.state.envelopes.note(caused, -lines[0] + up, lines[1] + down)
        return caused, program.all_of([-under, -over]) if grid.refuses[feature] else TRUE

    def _act_or_follow(self, feature: int, action: Sum, caused: Sum) -> Sum:
        program = self.program
        self._can_hold.add(feature)
        if feature in self.state.applicant.acts or self._fewest(feature):
            self._acted[feature], count = TRUE, action
        else:
            acted = self._acted[feature] = program.variable()
            self.may_follow.append(feature)
            ends = (*program.bounds(action), *program.bounds(caused))
            count = program.integer(min(ends), max(ends))
            program.between(count - action, 0, 0, acted)
            program.between(count - caused, 0, 0, -acted)
            program.between(self.sizes[feature], None, 0, -acted)
        program.at_least((count - caused) * int(self.task.tables.grid.direction[feature]))
        return count

    def _cells(self, feature: int, least: int, most: int) -> tuple[list[tuple[int, int]], list[float]]:
        """Cut a range of counts at the thresholds. Return the parts, and the highest value in each."""
        own, step = decimal(self.state.applicant.own[feature]), self.task.tables.grid.exact_step[feature]
        thresholds = self._thresholds.get(feature, ())
        first, last = (bisect.bisect_left(thresholds, float(own + step * end)) for end in (least, most))
        tops: dict[int, float] = {}
        for threshold in thresholds[first:last]:
            self.program.tick()
            edge, is_left = rounding_edge(threshold)
            count, rest = divmod(edge - own, step)
            tops.setdefault(count - (not rest and not is_left), threshold)
        tops[most] = float(own + step * most)
        return list(zip([least, *(top + 1 for top in tops)], tops, strict=False)), list(tops.values())

    def _split(self, feature: int, is_caused: bool) -> None:
        program, count = self.program, self.state.counts[feature]
        ranges, values = self._cells(feature, *program.bounds(count))
        sizes = [0 if is_caused else max(low, -high, 0) for low, high in ranges]
        cells = self.state.cells[feature] = Cells(program, values, [self.task.unit[feature] * size for size in sizes])
        for literal, (low, high) in zip(cells.literals, ranges, strict=True):
            program.between(count, low, high, literal)
        program.at_least(self.sizes.get(feature, ZERO) - cells.table(sizes))  # implied, but not for fractional cells


def _entangled(problem: Problem) -> frozenset[int]:
    """Return the features whose counts a cause, a condition or a formula reads."""
    tables = problem.tables
    read = {operand.feature for form in tables.forms.exact for operand, _ in form.terms if operand.kind != OWN}
    return frozenset(read.union(*map(formula_inputs, tables.formulas.exact.values())))
