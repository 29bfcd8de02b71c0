"""A plan as a person reads it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from wayin.lowering.problem import Problem
from wayin.model.applicants import value_of
from wayin.model.features import Feature, Value
from wayin.native.struct import Floats
from wayin.recourse.sentence import Move, sentence
from wayin.replay.finish import Replayed


@dataclass(frozen=True, slots=True)
class Change:
    feature: str
    before: Value
    after: Value

    def to_json(self) -> dict[str, Any]:
        return {"feature": self.feature, "from": self.before, "to": self.after}


@dataclass(frozen=True, slots=True)
class Plan:
    cost: float
    score: float
    optimal: bool  # proved cheapest, among plans unlike the earlier ones
    actions: tuple[Change, ...]  # what to do; a hold has `before == after`
    effects: tuple[Change, ...]  # all else that changes, formulas too
    sentence: str

    def to_json(self) -> dict[str, Any]:
        return {
            "cost": self.cost,
            "score": self.score,
            "optimal": self.optimal,
            "actions": [change.to_json() for change in self.actions],
            "effects": [change.to_json() for change in self.effects],
            "sentence": self.sentence,
        }


def describe(problem: Problem, own: Floats, replayed: Replayed, row: int, *, optimal: bool) -> Plan:
    """Spell out one row of `replayed`. `own` is the applicant's row, with formulas computed."""
    counts, values = replayed.plans[row].tolist(), own.tolist()
    actions: list[Move] = []
    effects: list[Move] = []
    for (position, feature, slot), after in zip(problem.derived(_varying), replayed.after[row].tolist(), strict=True):
        before, is_acted = values[position], slot >= 0 and counts[slot] == counts[slot]
        if is_acted or (after != before and after == after):
            (actions if is_acted else effects).append((feature, value_of(feature, before), value_of(feature, after)))
    do, follows = (tuple([Change(f.name, before, after) for f, before, after in moves]) for moves in (actions, effects))
    cost, score = replayed.cost.item(row), replayed.score.item(row)
    return Plan(cost, score, optimal, do, follows, sentence(actions, effects))


def _varying(problem: Problem) -> list[tuple[int, Feature, int]]:
    """List each feature that varies with its position, and its place in a plan or else -1."""
    grid = problem.tables.grid
    slots = {position: slot for slot, position in enumerate(grid.actionable.tolist())}
    return [(f, problem.document.features[f], slots.get(f, -1)) for f in grid.varying.tolist()]
