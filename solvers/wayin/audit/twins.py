"""Each applicant's burden, set beside that of their twins (Boxer and Neill, Eq. 6 to 8)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import ConfigDict, Field

from wayin.audit.blocks import Columns, Passes
from wayin.errors import shown
from wayin.lowering.problem import Problem
from wayin.model.applicants import Rows, value_of
from wayin.model.features import Category
from wayin.model.options import Options
from wayin.model.schema import Positive
from wayin.native.struct import Bools, Floats
from wayin.recourse.solve import APPROVED, NO_RECOURSE, RECOURSE, Solution, solve
from wayin.recourse.spread import Control
from wayin.replay.decide import Decisions
from wayin.replay.twins import twin_rows


class WeighOptions(Options):
    model_config = ConfigDict(validate_by_name=True)

    lambda_: Annotated[Positive, Field(alias="lambda")] = 0.1
    """The scale of burden, which is tanh(cost / 2λ)."""


@dataclass(frozen=True, slots=True)
class Twins:
    """The protected features whose twins can show something, and why there are none if there are none."""

    features: tuple[Category, ...]
    reason: str | None

    @classmethod
    def of(cls, problem: Problem, protected: Sequence[Category]) -> Twins:
        positions = problem.document.positions
        if telling := tuple(f for f in protected if len(f.values) > 1 and problem.reads(positions[f.name])):
            return cls(telling, None)
        if not protected:
            return cls((), "Twins can show nothing: no protected feature of the model defines the groups.")
        names = " or ".join(shown(feature.name) for feature in protected)
        if all(len(feature.values) == 1 for feature in protected):
            return cls((), f"Twins can show nothing: {names} has only one value.")
        return cls(
            (),
            f"Twins can show nothing: no cause, classifier or condition reads {names}. That is no evidence of "
            "fairness, since other features may stand in for it. Compare the groups' burdens, or declare `causes`.",
        )


def burden_of(cost: Floats, scale: float) -> Floats:
    """Eq. 7: tanh(cost / 2λ), which is 0 for the approved, who pay nothing, and 1 at the infinite cost of no plan."""
    return np.tanh(cost / (2 * scale))


def weigh(
    problem: Problem, rows: Rows, options: WeighOptions, twins: Twins, control: Control | None
) -> tuple[Decisions, Solution, Columns]:
    """Solve for the applicants and for the twins of the denied. The columns are described in docs/audits.md."""
    passes = Passes(control, len(rows), 1 + sum(len(feature.values) - 1 for feature in twins.features))
    decisions, own = solve(problem, rows, options, control=passes.over(len(rows)))
    high, low = burden_of(own.cost, options.lambda_), burden_of(own.bound, options.lambda_)
    columns: Columns = {
        "status": own.status,
        "cost": np.where(own.status == RECOURSE, own.cost, np.nan),
        "lower_bound": np.where((own.status == APPROVED) | (own.status == NO_RECOURSE), np.nan, own.bound),
        "burden": high,
        "burden_low": low,
    }
    cheapest, floor, gaps, is_exact = _solve_twins(problem, rows, own, options, twins, passes)
    twin_high, twin_low = burden_of(cheapest, options.lambda_), burden_of(floor, options.lambda_)
    excess = {"": high - twin_high, "_low": low - twin_high, "_high": high - twin_low}
    for end, values in excess.items():
        columns[f"excess_burden{end}"] = np.maximum(values, 0) if twins.features else np.full(len(rows), np.nan)
    columns |= dict(zip(("twin_cost_gap", "twin_cost_gap_low", "twin_cost_gap_high"), gaps, strict=True))
    passes.finish()
    return decisions, own, columns | {"exact": is_exact}


def _solve_twins(
    problem: Problem, rows: Rows, own: Solution, options: Options, twins: Twins, passes: Passes
) -> tuple[Floats, Floats, Floats, Bools]:
    """Return the twins' lowest cost and lowest bound, Eq. 6's gap with its range, and whether all was proved."""
    cheapest, floor = np.full(len(rows), np.inf), np.full(len(rows), np.inf)
    gaps, is_exact = np.full((3, len(rows)), np.nan), own.bound == own.cost
    denied = np.flatnonzero(own.status != APPROVED)  # the approved have no burden, so none in excess
    originals, own_cost, own_bound = rows[denied], own.cost[denied], own.bound[denied]
    for feature in twins.features if len(denied) else ():
        position, levels = problem.document.positions[feature.name], len(feature.values)
        for step in range(1, levels):
            others = twin_rows(problem, originals, position, (originals[:, position] + step) % levels)
            known = can_score(problem, others)
            _, solved = solve(problem, others[known], options, control=passes.over(int(known.sum())))
            cost, bound, is_denied = np.full(len(denied), np.inf), np.zeros(len(denied)), np.ones(len(denied), bool)
            cost[known], bound[known], is_denied[known] = solved.cost, solved.bound, solved.status != APPROVED
            cheapest[denied], floor[denied] = np.minimum(cheapest[denied], cost), np.minimum(floor[denied], bound)
            is_exact[denied] &= cost == bound
            gaps[:, denied] = np.fmax(gaps[:, denied], _cost_gap(own_cost, own_bound, cost, bound, is_denied))
    return cheapest, floor, gaps, is_exact


def _cost_gap(cost: Floats, bound: Floats, twin_cost: Floats, twin_bound: Floats, twin_is_denied: Bools) -> Floats:
    """Return |cost − the twin's cost| and its proved range. Eq. 6 counts only pairs who are both denied with a plan."""
    counts = twin_is_denied & (cost < np.inf) & (twin_cost < np.inf)
    may_count = twin_is_denied & (bound < np.inf) & (twin_bound < np.inf)
    with np.errstate(invalid="ignore"):
        low = np.maximum(np.maximum(bound - twin_cost, twin_bound - cost), 0)
        high = np.maximum(cost - twin_bound, twin_cost - bound)
        return np.where([counts, counts, may_count], [np.abs(cost - twin_cost), low, high], np.nan)


def can_score(problem: Problem, rows: Rows) -> Bools:
    """A cf model scores only the groups that were in the data it was adjusted on."""
    return problem.tables.scorer.members.groups_of(rows) >= 0


def unscored_twins(problem: Problem, rows: Rows, twins: Twins) -> str | None:
    """Say which of these applicants' twins a cf model cannot score, if any."""
    members, features = problem.tables.scorer.members, problem.document.features
    positions = members.group_features.tolist()
    if len(positions) == 0:
        return None
    known = set(map(tuple, members.group_levels.tolist()))
    present = [group for group in sorted(known) if (rows[:, positions] == group).all(axis=1).any()]
    absent = {
        (*group[:at], level, *group[at + 1 :])
        for group in present
        for at, position in enumerate(positions)
        if (feature := features[position]) in twins.features and isinstance(feature, Category)
        for level in range(len(feature.values))
    } - known
    if not absent:
        return None
    example = " and ".join(
        f"{features[position].name} {shown(value_of(features[position], level))}"
        for position, level in zip(positions, min(absent), strict=True)
    )
    return (
        f"The data that this model was adjusted on has nobody in {len(absent):,} of the groups that twins fall in, "
        f"such as {example}. Those twins cannot be scored, so they widen the range of excess burden."
    )
