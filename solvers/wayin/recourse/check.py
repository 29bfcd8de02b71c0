"""Check plans that came from anywhere: are they allowed, are they approved, and how far above the cheapest?"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pydantic import StrictBool

from wayin.engines.protocol import TIE
from wayin.errors import InputError
from wayin.lowering.gates import pack_gates
from wayin.lowering.grid import CHOICE
from wayin.lowering.problem import Problem
from wayin.lowering.task import Task, clause_test, task_for
from wayin.model.applicants import Applicants, Rows, value_of
from wayin.model.options import Options
from wayin.recourse.faults import UNREPLAYABLE, Fault, faults_of
from wayin.recourse.given import Followed, GivenPlan, follow, is_action, named_values, read_targets
from wayin.recourse.plan import Change
from wayin.recourse.results import Recommendation, Recommendations, Results
from wayin.recourse.sentence import sentence
from wayin.recourse.solve import solve
from wayin.recourse.spread import Control
from wayin.recourse.views import ALWAYS, deciding
from wayin.replay.decide import Decisions, decide
from wayin.replay.point import new_point
from wayin.replay.single import prepare, try_plan


class CheckOptions(Options):
    cheapest: StrictBool = True
    """Also solve for each applicant's cheapest plan, to compare with."""


@dataclass(frozen=True, slots=True)
class Check:
    allowed: bool
    faults: tuple[Fault, ...]  # why it is not allowed
    approved: bool  # on the values that the plan leads to, allowed or not
    valid: bool  # allowed, and approved with the margin: a plan that we could have given
    score: float
    cost: float | None  # None if it changes something that has no price
    actions: tuple[Change, ...]
    effects: tuple[Change, ...]
    sentence: str
    cheapest: Recommendation | None
    excess_cost: float | None  # of a valid plan, over the cheapest found
    optimal: bool | None  # whether a valid plan is the cheapest; None if that is not known

    def to_json(self) -> dict[str, Any]:
        return {
            "allowed": self.allowed,
            "faults": [fault.to_json() for fault in self.faults],
            "approved": self.approved,
            "valid": self.valid,
            "score": self.score,
            "cost": self.cost,
            "actions": [change.to_json() for change in self.actions],
            "effects": [change.to_json() for change in self.effects],
            "sentence": self.sentence,
            "cheapest": self.cheapest and self.cheapest.to_json(),
            "excess_cost": self.excess_cost,
            "optimal": self.optimal,
        }


class Checks(Results[Check]):
    """One result for each plan, in order."""

    def __init__(self, problem: Problem, checks: Sequence[Check], index: pd.Index | None) -> None:
        super().__init__(problem, len(checks), index)
        self._checks = checks

    def __repr__(self) -> str:
        return f"<Checks: {sum(check.valid for check in self):,} of {len(self):,} valid>"

    def to_frame(self) -> pd.DataFrame:
        kinds = dict.fromkeys(("allowed", "approved", "valid"), "bool")
        kinds |= dict.fromkeys(("score", "cost", "excess_cost"), "float64") | {"optimal": "boolean"}
        columns = {name: pd.array([getattr(check, name) for check in self], kind) for name, kind in kinds.items()}  # type: ignore[call-overload]
        faults = [" ".join(fault.sentence for fault in check.faults) or None for check in self]
        return pd.DataFrame(columns | {"faults": faults}, index=self._index)

    def _one(self, row: int) -> Check:
        return self._checks[row]


def check_plans(
    problem: Problem,
    applicants: Applicants,
    plans: GivenPlan | Sequence[GivenPlan] | pd.DataFrame,
    options: CheckOptions,
    control: Control | None = None,
) -> Checks:
    """Check one plan for each applicant, or any number of plans for a single applicant."""
    rows, task = problem.read(applicants), task_for(problem, options)
    targets = _read_plans(problem, plans, len(rows))
    owners = np.arange(len(targets)) * (len(rows) > 1)
    own = decide(problem, rows).values[owners].tolist()
    followed = [follow(problem, *pair) for pair in zip(own, targets, strict=True)]
    after_rows = np.array([each.after for each in followed]).reshape(len(own), rows.shape[1])
    with_margin = [clause_test(problem, clause, options.margin) for clause in problem.policy]
    after = _decide_after(problem, after_rows)
    clears = decide(deciding(problem, with_margin, [ALWAYS] * len(problem.rules)), after_rows).approved
    cheapest: Sequence[Recommendation | None] = [None] * len(rows)
    if options.cheapest:
        decisions, solution = solve(problem, rows, options, control=control)
        cheapest = list(Recommendations(problem, decisions, [solution]))
    by_rule = replace(task, goal=pack_gates([ALWAYS, *problem.rule_tests], problem.form_of))

    checks = []
    for row, (owner, values) in enumerate(zip(owners.tolist(), after.values.tolist(), strict=True)):
        actions = {f: to for f, to in targets[row].items() if _is_action(f, own[row][f], to, followed[row], task)}
        faults = faults_of(task, own[row], values, actions, followed[row])
        is_approved = after.approved.item(row)
        if problem.rules and (actions or not is_approved) and not any(fault.kind in UNREPLAYABLE for fault in faults):
            faults += _broken_rules(by_rule, rows[owner], actions, followed[row])
        moves = [
            (f in actions, (feature, value_of(feature, before), value_of(feature, now)))
            for f, (feature, before, now) in enumerate(zip(problem.document.features, own[row], values, strict=True))
            if f in actions or _differ(before, now)
        ]
        do, follows = ([move for is_acted, move in moves if is_acted == wanted] for wanted in (True, False))
        cost = _cost(task, actions, followed[row], faults)
        is_valid = not faults and (clears.item(row) if actions else is_approved)
        excess, optimal = _excess(cost, cheapest[owner]) if is_valid else (None, None)
        checks.append(
            Check(
                allowed=not faults,
                faults=tuple(faults),
                approved=is_approved,
                valid=is_valid,
                score=after.score.item(row),
                cost=cost,
                actions=tuple(Change(feature.name, before, now) for feature, before, now in do),
                effects=tuple(Change(feature.name, before, now) for feature, before, now in follows),
                sentence=sentence(do, follows),
                cheapest=cheapest[owner],
                excess_cost=excess,
                optimal=optimal,
            )
        )
    is_indexed = isinstance(applicants, pd.DataFrame) and len(rows) == len(checks)
    return Checks(problem, checks, applicants.index if is_indexed else None)  # type: ignore[union-attr,arg-type]


def _read_plans(problem: Problem, plans: Any, applicants: int) -> list[dict[int, float]]:
    if isinstance(plans, pd.DataFrame):
        plans = plans.to_dict("records")
    if not isinstance(plans, list | tuple) or (applicants == 1 and all(map(is_action, plans))):
        plans = [plans]
    if applicants not in (1, len(plans)):
        raise InputError(f"there are {len(plans):,} for {applicants:,} applicants; give one plan for each.", "plans")
    targets = []
    for row, plan in enumerate(plans):
        try:
            targets.append(read_targets(problem, named_values(plan, f"plans[{row}]"), f"plans[{row}]"))
        except InputError as error:
            raise InputError(error.message, error.field, row) from None
    return targets


def _decide_after(problem: Problem, rows: Rows) -> Decisions:
    try:
        return decide(problem, rows)
    except InputError as error:
        raise InputError(f"after this plan, {error.message}", f"plans[{error.row}]", error.row) from None


def _differ(before: float, after: float) -> bool:
    return before != after and not (math.isnan(before) and math.isnan(after))


def _is_action(f: int, own: float, to: float, followed: Followed, task: Task) -> bool:
    """Other tools list whole rows, so an unchanged value is a hold only where the causes would have moved it."""
    if not task.is_free[f] and followed.steps.get(f, 0) == followed.caused.get(f):
        return False  # an effect, listed among the actions
    return _differ(own, to) or bool(followed.caused.get(f) or (f in followed.stopped and task.tables.grid.refuses[f]))


def _broken_rules(task: Task, row: Rows, actions: Mapping[int, float], followed: Followed) -> list[Fault]:
    plan = [float(followed.steps.get(f, 0)) if f in actions else math.nan for f in task.tables.grid.actionable.tolist()]
    with task.problem.borrow(new_point) as point:
        prepare(task, point, row)
        try_plan(task, point, plan)
        holds = point.truth[task.goal.roots[1:]]
    broken = [rule.text for rule, is_kept in zip(task.problem.rules, holds, strict=True) if not is_kept]
    return [Fault("rule", f"The plan breaks the rule “{text}”.", rule=text) for text in broken]


def _cost(task: Task, actions: Mapping[int, float], followed: Followed, faults: Sequence[Fault]) -> float | None:
    """Boxer and Neill, Eq. 4, added in replay's order so that our own plans cost the same to the last digit."""
    if any(fault.kind in ("not_actionable", "missing_value") for fault in faults):
        return None
    cost = 0.0
    for f in sorted(actions):
        steps = abs(float(followed.steps.get(f, 0)))
        cost += task.unit.item(f) * (min(steps, 1.0) if task.tables.grid.kind[f] == CHOICE else steps)
    return cost


def _excess(cost: float | None, cheapest: Recommendation | None) -> tuple[float | None, bool | None]:
    if cost is None or cheapest is None:
        return None, None
    found = cheapest.plans[0].cost if cheapest.plans else 0.0 if cheapest.status == "approved" else None
    if found is not None and cost * (1 - TIE) > found:
        return cost - found, False
    return None if found is None else 0.0, cost * (1 - TIE) <= (cheapest.lower_bound or 0.0) or None
