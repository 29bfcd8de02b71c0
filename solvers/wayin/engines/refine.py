"""The loop that `cpsat` and `sat` share: solve the integer program, replay the candidate, and tighten the program."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from fractions import Fraction
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from wayin.engines.guess import guess, stretch, trim
from wayin.engines.protocol import NAMES, TIE, Batch, Progress, Stop
from wayin.lowering.integer.forest import thresholds_of
from wayin.lowering.integer.instance import Instance
from wayin.lowering.integer.state import Applicant
from wayin.lowering.integer.sums import Sum
from wayin.lowering.problem import Problem
from wayin.lowering.task import Task
from wayin.replay.point import Point, new_point
from wayin.replay.single import prepare, try_plan

_LARGE_FOREST, _LARGE_NETWORK = 1_000, 24  # nodes, and units
_CHEAPER = 1 - Fraction(TIE) / 2


class OutOfTime(Exception):
    """The time limit has passed, or the caller has stopped the work."""


class Clock:
    def __init__(self, seconds: float, stop: Stop) -> None:
        self._deadline, self.stop = time.monotonic() + seconds, stop

    @property
    def left(self) -> float:
        return max(0.0, self._deadline - time.monotonic())

    def tick(self) -> None:
        if self.stop.is_set() or time.monotonic() >= self._deadline:
            raise OutOfTime


class Step(NamedTuple):
    values: Sequence[int] | None  # a solution, by variable
    low: int  # no plan costs fewer grains


class Solver(Protocol):
    def step(self, low: int, high: int) -> Step:
        """Read what the program has gained, then find a solution with an objective up to `high`, or raise `low`."""


Start = Callable[[Instance, Clock, bool], AbstractContextManager[Solver]]  # the flag is `Batch.any_plan`


def averages(problem: Problem) -> str | None:
    if problem.tables.scorer.members.averages:
        return "it averages the probabilities of several models that are not linear"
    return None


def solve_batch(
    name: str, method: Callable[[Attempt, bool], None], task: Task, batch: Batch, progress: Progress
) -> None:
    """Give each open applicant a first plan, then hand them to `method` with `Batch.any_plan`."""
    rows = np.flatnonzero((progress.bound < progress.cost) & (progress.seconds > 0)).tolist()
    with task.problem.borrow(new_point) as point:
        if rows:
            warm_up(task, point, batch.rows[rows[0]])
        for row in rows:
            clock = Clock(progress.seconds[row], batch.stop)
            barred = [np.flatnonzero(mask).tolist() for mask in batch.barred[row]]
            attempt = Attempt(task, point, batch.rows[row], barred, clock)
            attempt.plan, attempt.cost, attempt.bound = progress.plans[row], progress.cost[row], progress.bound[row]
            with suppress(OutOfTime):
                if attempt.cost == math.inf:
                    guess(task, attempt.applicant, attempt.offer)
                method(attempt, batch.any_plan)
            progress.plans[row], progress.cost[row] = attempt.plan, attempt.cost
            progress.bound[row] = min(attempt.bound, attempt.cost)
            progress.seconds[row], progress.engine[row] = clock.left, NAMES.index(name)


def warm_up(task: Task, point: Point, row: NDArray[np.float64]) -> None:
    """Do what is done once for a process or a model, such as compiling, before any applicant's clock starts."""
    prepare(task, point, row)
    try_plan(task, point, [math.nan] * len(task.tables.grid.actionable))
    if task.tables.scorer.is_forest:
        task.problem.derived(thresholds_of)


class Attempt:
    """One applicant's best plan and proved bound, which stay true whenever the work is cut short."""

    def __init__(
        self, task: Task, point: Point, row: NDArray[np.float64], barred: Sequence[Sequence[int]], clock: Clock
    ) -> None:
        self.task, self.point, self.clock = task, point, clock
        self._barred = barred  # by position in a plan
        prepare(task, point, row)
        fields = (point.own, point.is_stuck, point.down, point.up, point.least, point.most, point.is_broken)
        group = int(task.tables.scorer.members.groups_of(row[None])[0])  # Python cannot read `point.group`
        self.applicant = Applicant(group, *(field.tolist() for field in fields))
        self.plan: Sequence[float] | NDArray[np.float64] = ()
        self.cost, self.bound = math.inf, 0.0

    def solve(self, any_plan: bool, *, guard: int, start: Start) -> None:
        """Give a solver the whole problem. `guard` is as for `Instance`."""
        for rung in self._ladder():
            budget = min(self.cost, rung)
            if self.bound < budget and not (any_plan and self.cost < math.inf):
                instance = self.lower(budget, guard)
                with start(instance, self.clock, any_plan) as solver:
                    self.close(instance, solver, budget, any_plan=any_plan, narrows=True)

    def _ladder(self) -> list[float]:
        """Return rising budgets to solve under. Most of a large model is out of a small budget's reach."""
        scorer, applicant = self.task.tables.scorer, self.applicant
        if len(scorer.forest.value) < _LARGE_FOREST and len(scorer.network.bias) < _LARGE_NETWORK:
            return [math.inf]
        if self.cost < math.inf:
            return [self.cost * share for share in (0.25, 0.5, 0.75)] + [math.inf]
        dearest = float(self.task.unit @ np.maximum(applicant.most, np.negative(applicant.least)))
        return [dearest / 4**power for power in range(5, 0, -1)] + [math.inf]

    def lower(self, budget: float, guard: int, box: Applicant | None = None) -> Instance:
        """State the problem, or the part of it in a box."""
        self.clock.tick()
        barred = [self.task.tables.grid.actionable[list(indices)].tolist() for indices in self._barred]
        return Instance(self.task, box or self.applicant, barred, budget, guard, self.clock.tick)

    def close(self, instance: Instance, solver: Solver, budget: float, *, any_plan: bool, narrows: bool) -> None:
        """Find the cheapest plan that costs less than `budget`, or show that there is none.

        What is shown of a box says nothing of other plans, so it leaves the bound alone.
        """
        objective, grain, floor = Sum(instance.objective), instance.grain, instance.floor
        is_whole = instance.moves.state.applicant is self.applicant
        low, high = 0, instance.program.bounds(objective)[1]
        ceiling = math.inf
        while True:
            if ceiling > (ceiling := min(budget, self.cost)):
                high = min(high, instance.grains_under(Fraction(ceiling) * _CHEAPER))
                if narrows:
                    instance.narrow(Fraction(ceiling) * _CHEAPER)
            if low > high or self.bound >= ceiling * (1 - TIE / 2):
                self.bound = ceiling if is_whole else self.bound
                return
            if any_plan and self.cost < budget * (1 - TIE):
                return
            self.clock.tick()
            values, low = solver.step(low, high)
            if is_whole:
                self.bound = max(self.bound, min(float(low * grain), ceiling))
            if values is None:
                continue
            plan = instance.moves.plan(values)
            cost, raw = self._replay(plan)
            spent, reached = instance.moves.cost.at(values), objective.at(values)
            if cost == math.inf and spent <= ceiling:
                instance.refute(values, self.point.inputs.tolist(), raw)
                stretch(plan, self.offer)
            elif cost >= ceiling * (1 - TIE / 2) or reached <= low:
                # Bisecting further would not help, so a rounded objective may be hiding a cheaper plan.
                cap = min(spent, Fraction(min(budget, self.cost))) * _CHEAPER
                if floor + reached * grain < cap:
                    instance.cap_cost(cap)
            elif not any_plan:
                trim(plan, self.offer)  # a solver's first solutions overshoot by far

    def offer(self, plan: list[float]) -> tuple[float, float]:
        self.clock.tick()
        return self._replay(plan)

    def _replay(self, plan: list[float]) -> tuple[float, float]:
        cost, raw = try_plan(self.task, self.point, plan)
        if any(all(plan[index] == plan[index] for index in indices) for indices in self._barred):
            return math.inf, raw
        if cost < self.cost:
            self.plan, self.cost = plan.copy(), cost
        return cost, raw
