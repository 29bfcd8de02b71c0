"""Decisions for many applicants, with no solving."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wayin.errors import InputError
from wayin.lowering.problem import Problem, Tables
from wayin.lowering.scorer import reading
from wayin.model.applicants import Rows
from wayin.native.jit import entry
from wayin.native.struct import Bools, Bools2, Floats, Floats2
from wayin.replay.plans import judge, load
from wayin.replay.point import Point, new_point
from wayin.replay.score import raw_value


@dataclass(frozen=True, slots=True)
class Decisions:
    """One entry for each applicant, in order."""

    approved: Bools
    score: Floats
    probability: Floats
    broken: Bools2  # [applicant, rule]
    values: Rows  # the applicants' rows, with formulas computed
    index: pd.Index | None  # of the applicants, if they came with one

    def __len__(self) -> int:
        return len(self.approved)

    def to_frame(self) -> pd.DataFrame:
        columns = {"approved": self.approved, "score": self.score, "probability": self.probability}
        return pd.DataFrame(columns, index=self.index)

    def to_json(self) -> list[dict[str, Any]]:
        rows = zip(self.approved.tolist(), self.score.tolist(), self.probability.tolist(), strict=True)
        return [{"approved": approved, "score": score, "probability": chance} for approved, score, chance in rows]


def decide(problem: Problem, rows: Rows, index: pd.Index | None = None) -> Decisions:
    count = len(rows)
    values = rows.copy() if len(problem.tables.formulas.feature) else np.ascontiguousarray(rows)
    approved, broken = np.empty(count, np.bool_), np.empty((count, len(problem.rules)), np.bool_)
    score, probability = np.empty(count), np.empty(count)
    with problem.borrow(new_point) as point:
        row = _decide(problem.tables, point, values, approved, score, probability, broken)
    if row < count:
        raise _unscorable(problem, rows, row)
    return Decisions(approved, score, probability, broken, values, index)


def _unscorable(problem: Problem, rows: Rows, row: int) -> InputError:
    members = problem.tables.scorer.members
    if members.groups_of(rows[row : row + 1])[0] >= 0:
        return InputError("a formula is too large to score; check the values it reads.", f"applicants[{row}]", row)
    names = " and ".join(problem.document.features[feature].name for feature in members.group_features)
    message = f"the data that this model was adjusted on has nobody with this {names}; adjust it on data that has."
    return InputError(message, f"applicants[{row}]", row)


@entry
def _decide(
    tables: Tables, point: Point, rows: Floats2, approved: Bools, score: Floats, probability: Floats, broken: Bools2
) -> int:
    """Return how many rows were decided, which is fewer than all if one cannot be scored."""
    for row in range(len(rows)):
        load(tables, point, rows[row])
        approved[row] = judge(tables, point, raw_value(tables.scorer, point) if point.group >= 0 else math.nan)
        if not math.isfinite(point.raw):
            return row
        score[row], probability[row] = reading(tables.scorer.scale, point.raw)
        for rule in range(broken.shape[1]):
            broken[row, rule] = point.is_broken[rule]
        for f in tables.formulas.feature:
            rows[row, f] = point.own[f]
    return len(rows)
