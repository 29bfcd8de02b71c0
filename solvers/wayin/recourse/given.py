"""Plans that came from outside: read them, and work out where they lead, whether or not they are allowed."""

from __future__ import annotations

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import pandas as pd

from wayin.errors import InputError, shown
from wayin.lowering.forms import COUNT
from wayin.lowering.problem import Problem
from wayin.model.applicants import ApplicantReader
from wayin.model.features import Category, Feature, Number, decimal
from wayin.recourse.plan import Change, Plan

GivenPlan = Mapping[str, Any] | Sequence[Mapping[str, Any] | Change] | Plan | pd.Series


def is_action(item: object) -> bool:
    return isinstance(item, Change) or (isinstance(item, Mapping) and "feature" in item and "to" in item)


def named_values(plan: GivenPlan, field: str, part: str = "actions") -> dict[str, Any]:
    """Return a plan's actions, or the effects that it lists, as {feature: new value}."""
    changes: Any = plan
    if isinstance(plan, Plan):
        changes = getattr(plan, part)
    elif isinstance(plan, Mapping) and isinstance(plan.get("actions"), list | tuple):
        changes = plan.get(part, ())
    elif part != "actions":
        return {}
    elif isinstance(plan, Mapping | pd.Series):
        return dict(plan)
    if not isinstance(changes, list | tuple) or not all(map(is_action, changes)):
        raise InputError(f"give {{feature: new value}} or a list of {{feature, to}}; got {shown(changes)}.", field)
    values: dict[str, Any] = {}
    for change in changes:
        name, value = (
            (change.feature, change.after) if isinstance(change, Change) else (change["feature"], change["to"])
        )
        if not isinstance(name, str) or name in values:
            raise InputError(f"{shown(name)} is listed twice or is no name; name each feature once.", field)
        values[name] = value
    return values


def read_targets(problem: Problem, values: Mapping[str, Any], field: str) -> dict[int, float]:
    """Return new values as cells, by position. A formula's is ignored, as it is in an applicant."""
    readers, targets = problem.derived(_readers), {}
    for name, value in values.items():
        position = problem.document.position(name, field)
        if position not in problem.tables.formulas.exact:
            try:
                targets[position] = readers[position].cells({name: value}).item()
            except InputError as error:
                raise InputError(error.message, f"{field}.{name}") from None
    return targets


def _readers(problem: Problem) -> list[ApplicantReader]:
    return [ApplicantReader([feature]) for feature in problem.document.features]


def is_stuck(feature: Feature, cell: float) -> bool:
    """Whether a cell is missing or special."""
    return cell == len(feature.values) if isinstance(feature, Category) else cell != cell or cell in feature.special


def room(feature: Number, own: float) -> tuple[int, int]:
    """Return the fewest and the most steps that stay inside the bounds, widened to take in `own`."""
    assert feature.min is not None and feature.max is not None and feature.step is not None
    start, step = decimal(own), decimal(feature.step)
    return min(0, -((start - decimal(feature.min)) // step)), max(0, (decimal(feature.max) - start) // step)


@dataclass(frozen=True, slots=True)
class Followed:
    """Dictionaries are by a feature's position."""

    after: list[float]  # the applicant's row, with formulas not yet computed
    steps: dict[int, Fraction]  # moved by an action or an effect; not whole if an action is off the grid
    caused: dict[int, int]  # the steps that its causes alone would give
    stopped: Container[int]  # those whose causes ran into a bound


def follow(problem: Problem, own: Sequence[float], targets: Mapping[int, float]) -> Followed:
    """Set `targets`, and let the rest follow its causes. Unlike replay, this takes values that are off the grid."""
    features, grid, forms = problem.document.features, problem.tables.grid, problem.tables.forms
    after, steps, caused, stopped = list(own), {}, {}, set()
    for f, cell in targets.items():
        after[f] = cell
        if cell != own[f] and not is_stuck(features[f], own[f]) and not is_stuck(features[f], cell):
            start, step = decimal(own[f]), grid.exact_step[f]
            exact = (decimal(cell) - start) / step
            steps[f] = Fraction(round(exact)) if float(start + round(exact) * step) == cell else exact
    for f in grid.order[grid.effect[grid.order] >= 0].tolist():
        feature, form = features[f], forms.exact[grid.effect[f]]
        assert isinstance(feature, Number)
        total = form.constant
        for (kind, cause, level), slope in form.terms:
            if cause in steps:
                total += slope * (steps[cause] if kind == COUNT else (after[cause] == level) - (own[cause] == level))
        if not (wanted := math.floor(total)) or is_stuck(feature, own[f]):
            continue
        down, up = room(feature, own[f])
        caused[f] = min(max(wanted, down), up)
        if caused[f] != wanted:
            stopped.add(f)
        if f not in targets:
            steps[f] = Fraction(caused[f])
            after[f] = float(decimal(own[f]) + caused[f] * grid.exact_step[f])
    return Followed(after, steps, caused, stopped)
