"""The loop that `cpsat` and `sat` share: solve the integer program, replay the candidate, and tighten the program."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from fractions import Fraction
from typing import NamedTuple, Protocol

import numpy as np

from wayin.engines.protocol import NAMES, TIE, Batch, Progress, Stop
from wayin.lowering.integer.instance import Instance
from wayin.lowering.integer.state import Applicant
from wayin.lowering.integer.sums import Sum
from wayin.lowering.problem import Problem
from wayin.lowering.task import Task
from wayin.native.struct import Floats
from wayin.replay.point import Point, new_point
from wayin.replay.single import prepare, try_plan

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
    low: int  # no solution has a lower objective


class Solver(Protocol):
    def step(self, low: int, high: int) -> Step:
        """Read what the program has gained, then find a solution with an objective up to `high`, or raise `low`."""


class Method(NamedTuple):
    """What an engine brings to the loop."""

    name: str
    guard: int  # see `Instance`
    start: Callable[[Instance, Clock, bool], AbstractContextManager[Solver]]  # the flag is `Batch.any_plan`


def averages(problem: Problem) -> str | None:
    if problem.tables.scorer.members.averages:
        return "it averages the probabilities of several models that are not linear"
    return None


def solve_batch(method: Method, task: Task, batch: Batch, progress: Progress) -> None:
    with task.problem.borrow(new_point) as point:
        for row in np.flatnonzero((progress.bound < progress.cost) & (progress.seconds > 0)).tolist():
            clock = Clock(progress.seconds[row], batch.stop)
            barred = [task.tables.grid.actionable[mask].tolist() for mask in batch.barred[row]]
            attempt = Attempt(task, point, batch.rows[row], barred, clock)
            attempt.plan, attempt.cost, attempt.bound = progress.plans[row], progress.cost[row], progress.bound[row]
            with suppress(OutOfTime):
                attempt.solve(method, batch.any_plan)
            progress.plans[row], progress.cost[row] = attempt.plan, attempt.cost
            progress.bound[row] = min(attempt.bound, attempt.cost)
            progress.seconds[row], progress.engine[row] = clock.left, NAMES.index(method.name)


class Attempt:
    """One applicant's best plan and proved bound, which stay true whenever the work is cut short."""

    def __init__(self, task: Task, point: Point, row: Floats, barred: Sequence[Sequence[int]], clock: Clock) -> None:
        self.task, self.point, self.barred, self.clock = task, point, barred, clock
        prepare(task, point, row)
        fields = (point.own, point.is_stuck, point.down, point.up, point.least, point.most, point.is_broken)
        self.applicant = Applicant(*(field.tolist() for field in fields), group=group_of(task, row))
        self.plan: Sequence[float] | Floats = ()
        self.cost, self.bound = math.inf, 0.0

    def solve(self, method: Method, any_plan: bool) -> None:
        if not (any_plan and self.cost < math.inf):
            instance = self.lower(self.cost, method.guard)
            with method.start(instance, self.clock, any_plan) as solver:
                self.close(instance, solver, self.cost, any_plan)

    def lower(self, budget: float, guard: int) -> Instance:
        self.clock.tick()
        return Instance(self.task, self.applicant, self.barred, budget, guard, self.clock.tick)

    def close(self, instance: Instance, solver: Solver, budget: float, any_plan: bool) -> None:
        """Find the cheapest plan that costs less than `budget`, or raise the bound to it."""
        objective, grain = Sum(instance.objective), instance.grain
        low, high = 0, instance.program.bounds(objective)[1]
        while True:
            if (ceiling := min(budget, self.cost)) < math.inf:
                high = min(high, math.ceil(Fraction(ceiling) * _CHEAPER / grain) - 1)
            if low > high or self.bound >= ceiling * (1 - TIE / 2):
                self.bound = ceiling
                return
            self.bound = max(self.bound, float(low * grain))
            if any_plan and self.cost < math.inf:
                return
            self.clock.tick()
            values, low = solver.step(low, high)
            if values is None:
                continue
            plan = instance.moves.plan(values)
            cost, raw = self._offer(plan)
            spent, reached = instance.moves.cost.at(values), objective.at(values)
            if cost == math.inf and spent <= ceiling:
                self._stretch(plan)
                instance.refute(values, raw)
            elif cost >= ceiling * (1 - TIE / 2) or reached <= low:
                # Bisecting further would not help, so a rounded objective may be hiding a cheaper plan.
                cap = min(spent, Fraction(min(budget, self.cost))) * _CHEAPER
                if reached * grain < cap:
                    instance.cap_cost(cap)

    def _offer(self, plan: Sequence[float]) -> tuple[float, float]:
        cost, raw = try_plan(self.task, self.point, plan)
        if cost < self.cost:
            self.plan, self.cost = plan, cost
        return cost, raw

    def _stretch(self, plan: list[float]) -> None:
        """A false candidate is usually just short, so going further gives a true plan to fall back on."""
        for index, count in enumerate(plan):
            if abs(count) > 0:
                for doubling in range(int(abs(count)).bit_length()):
                    further = [*plan[:index], count + math.copysign(1 << doubling, count), *plan[index + 1 :]]
                    if self._offer(further)[0] < math.inf:
                        break


def group_of(task: Task, row: Floats) -> int:
    members = task.tables.scorer.members
    return int((members.group_levels == row[members.group_features]).all(axis=1).argmax())
