"""Run CP-SAT on one thread, within the time limit."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from ortools.sat.python import cp_model_helper as cp

from wayin.engines.cpsat.translate import Translation
from wayin.engines.protocol import Batch, Progress
from wayin.engines.refine import Attempt, Clock, Step, averages, solve_batch
from wayin.lowering.integer.instance import Instance
from wayin.lowering.problem import Problem
from wayin.lowering.task import Task

_GUARD = 12
_FIRST_TURN = 0.002
_POLL_SECONDS = 0.02
# In OR-Tools 9.15, presolve and the "at least one of" detection each call some wide, feasible programs infeasible.
_PARAMETERS = """
    cp_model_presolve: false
    auto_detect_greater_than_at_least_one_of: false
    num_workers: 1
    catch_sigint_signal: false
    absolute_gap_limit: 0
    linearization_level: 2
    cp_model_probing_level: 0
    symmetry_level: 0
    cut_level: 0
    new_linear_propagation: false
    add_lp_constraints_lazily: false
"""


class CpSat:
    name = "cpsat"

    def unsupported(self, problem: Problem) -> str | None:
        return averages(problem)

    def solve(self, task: Task, batch: Batch, progress: Progress) -> None:
        solve_batch(self.name, partial(Attempt.solve, guard=_GUARD, start=start), task, batch, progress)


class _Solver:
    def __init__(self, instance: Instance, clock: Clock, any_plan: bool) -> None:
        self._translation, self._clock = Translation(instance.program, instance.objective), clock
        self._parameters = cp.SatParameters()
        if not self._parameters.parse_text_format(_PARAMETERS):
            raise RuntimeError("This version of OR-Tools lacks a parameter that Wayin's proofs rest on.")
        self._parameters.stop_after_first_solution = any_plan
        self._running: cp.SolveWrapper | None = None
        self._stalls = 0  # runs that used up their share of work

    def step(self, low: int, high: int) -> Step:
        """Minimise. On wide ranges each kind of search stalls on some programs, so two take turns of growing length."""
        halves = self._translation.is_wide and self._stalls % 2 == 0
        if halves and self._stalls:
            high = (low + high) // 2
        if self._translation.is_wide:  # CP-SAT counts this in work done, so turns are the same on every run
            self._parameters.max_deterministic_time = _FIRST_TURN * 1.5 ** min(self._stalls, 100)
        kinds = cp.SatParameters
        self._parameters.search_branching = kinds.FIXED_SEARCH if halves else kinds.AUTOMATIC_SEARCH
        model = self._translation.model(high, halves=halves)
        self._parameters.max_time_in_seconds = self._clock.left
        self._running = cp.SolveWrapper()
        self._running.set_parameters(self._parameters)
        response = self._running.solve(model)  # type: ignore[no-untyped-call]
        if response.status == cp.CpSolverStatus.MODEL_INVALID:
            raise RuntimeError(f"CP-SAT refused the program: {response.solution_info}")
        if response.status == cp.CpSolverStatus.INFEASIBLE:
            return Step(None, high + 1)
        self._stalls += response.status != cp.CpSolverStatus.OPTIMAL
        values = list(response.solution) or None
        return Step(values, min(max(low, response.inner_objective_lower_bound), high))

    def watch(self, done: threading.Event) -> None:
        while not done.wait(_POLL_SECONDS):
            if self._running and self._clock.stop.is_set():
                self._running.stop_search()


@contextmanager
def start(instance: Instance, clock: Clock, any_plan: bool) -> Iterator[_Solver]:
    solver, done = _Solver(instance, clock, any_plan), threading.Event()
    threading.Thread(target=solver.watch, args=(done,), name="wayin-cpsat-stop", daemon=True).start()
    try:
        yield solver
    finally:
        done.set()
