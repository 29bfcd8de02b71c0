"""A denial's principal reasons, apart from any plan."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import compress
from typing import Any, ClassVar

import numpy as np

from wayin.lowering.problem import Problem
from wayin.model.applicants import Rows, value_of
from wayin.model.cells import is_stuck
from wayin.model.expressions import Clause
from wayin.model.features import Value
from wayin.native.struct import Ints
from wayin.recourse.baseline import Baseline, highest_baseline, lowest_baseline, scored_features
from wayin.recourse.policy import score_tests, standing
from wayin.recourse.sentence import called, capitalised, listed, rounded, telling_digits, worded
from wayin.recourse.spread import Control, spread
from wayin.recourse.swaps import differences
from wayin.replay.decide import Decisions

METHOD = (
    "Failed conditions of the policy come first. If a better score would meet those that read the score, features "
    "follow, by the score that each costs against the baseline. That is the mean of two differences: what the "
    "applicant gains by taking the baseline's value, and what the baseline loses by taking the applicant's. Other "
    "features stay as they are, and a formula counts as one feature. This is no statement of legal compliance."
)
_NOISE = 2.0**-44  # relative to the scores, a difference this small is rounding


@dataclass(frozen=True, slots=True)
class ConditionReason:
    kind: ClassVar[str] = "condition"
    condition: str
    sentence: str

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "condition": self.condition, "sentence": self.sentence}


@dataclass(frozen=True, slots=True)
class FeatureReason:
    kind: ClassVar[str] = "feature"
    feature: str
    value: Value
    baseline: str  # its name
    baseline_value: Value
    points: float  # the score that it costs, which is positive whichever way the policy points
    changeable: bool  # whether the model lets any plan move it
    sentence: str

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind} | {name: getattr(self, name) for name in self.__slots__}


Reason = ConditionReason | FeatureReason


class Reasons:
    """Every denial's reasons: kept as columns, and spelt out one applicant at a time on demand."""

    def __init__(
        self, problem: Problem, decisions: Decisions, given: tuple[Baseline, Rows] | None, most: int, control: Control
    ) -> None:
        self._problem, self._decisions = problem, decisions
        self._standing = standing(problem, decisions.values)
        self._baselines: dict[int, Baseline] = {}
        read = problem.derived(scored_features)
        self._features = np.zeros((len(decisions), min(most, len(read))), np.int64)
        self._points = np.zeros(self._features.shape)
        for direction, default in ((1, highest_baseline), (-1, lowest_baseline)):
            if len(rows := (self._standing.direction == direction).nonzero()[0]):
                self._baselines[direction], base = given or problem.derived(default)
                self._rank(rows, read, base, direction, control)

    @property
    def baselines(self) -> tuple[Baseline, ...]:
        return tuple({baseline.name: baseline for baseline in self._baselines.values()}.values())

    def of(self, row: int) -> tuple[Reason, ...]:
        failed = list(compress(self._problem.policy, self._standing.failed[row].tolist()))
        failed.sort(key=lambda clause: bool(score_tests(clause)))  # the features explain the score, so it comes last
        ranked = zip(self._features[row].tolist(), self._points[row].tolist(), strict=True)
        return (
            *(self._condition(row, clause) for clause in failed),
            *(self._feature(row, f, points) for f, points in ranked if points > 0),
        )

    def _rank(self, rows: Ints, read: Ints, base: Rows, direction: int, control: Control) -> None:
        scale = abs(self._baselines[direction].score)

        def work(part: slice) -> None:
            some = rows[part]
            points = direction * differences(self._problem, self._decisions.values.take(some, axis=0), read, base)
            order = (-points).argsort(axis=1, kind="stable")[:, : self._points.shape[1]]
            points = points[np.arange(len(some))[:, None], order]
            points[points <= _NOISE * np.maximum(np.abs(self._decisions.score[some]), scale)[:, None]] = 0
            self._features[some], self._points[some] = read[order], points

        spread(work, len(rows), control)

    def _condition(self, row: int, clause: Clause) -> ConditionReason:
        facts = []
        for name in dict.fromkeys(test.of for test in score_tests(clause)):
            number = getattr(self._decisions, name).item(row)
            facts.append(f"the {name} is {rounded(number, telling_digits(number))}")
        for f in sorted(clause.features):
            feature, cell = self._problem.document.features[f], self._decisions.values.item(row, f)
            facts.append(
                f"{called(feature)} is {worded(feature, value_of(feature, cell), digits=telling_digits(cell))}"
            )
        text = f"The condition “{clause.text}” is not met"
        return ConditionReason(clause.text, f"{text}: {listed(facts)}." if facts else f"{text}.")

    def _feature(self, row: int, f: int, points: float) -> FeatureReason:
        feature, direction = self._problem.document.features[f], self._standing.direction.item(row)
        baseline = self._baselines[direction]
        cell, is_formula = self._decisions.values.item(row, f), f in self._problem.tables.formulas.exact
        value, other = value_of(feature, cell), baseline.values[feature.name]
        text = (
            f"{called(feature)} is {worded(feature, value)}, against {worded(feature, other)} in the baseline, "
            f"which {'lowers' if direction > 0 else 'raises'} the score by {rounded(points)}."
        )
        changeable = self._problem.tables.grid.varies.item(f) and (is_formula or not is_stuck(feature, cell))
        return FeatureReason(feature.name, value, baseline.name, other, points, changeable, capitalised(text))
