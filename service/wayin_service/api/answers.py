"""The shapes of the solving calls' answers. They only document; tests hold the real answers to them."""

from __future__ import annotations

from pydantic import BaseModel, ConfigDict, Field

from wayin.audit.burden import GroupBurden
from wayin.audit.coverage import GroupCoverage
from wayin.model.features import Value
from wayin.recourse.faults import Fault
from wayin.recourse.solve import Status


class Shape(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Answer(Shape):
    model_id: str


class Change(Shape):
    feature: str
    before: Value = Field(alias="from")
    to: Value


class Plan(Shape):
    cost: float
    score: float
    """The score after the plan."""
    optimal: bool
    actions: list[Change]
    """What to do. A hold has `from` equal to `to`."""
    effects: list[Change]
    """All else that changes, formulas too."""
    sentence: str


class Recommendation(Shape):
    status: Status
    score: float
    engine: str | None
    optimal: bool | None
    """Whether the first plan is proved cheapest."""
    lower_bound: float | None
    """No plan is cheaper than this."""
    exact: bool
    """False if time ran out."""
    broken_rules: list[str]
    plans: list[Plan]
    reference: str | None = None
    record_id: str | None = None
    """Present if the applicant had a `reference`."""


class Recommendations(Answer):
    results: list[Recommendation]


class Decision(Shape):
    approved: bool
    score: float
    probability: float


class Decisions(Answer):
    results: list[Decision]


class Coverage(Answer):
    by: str | None
    statuses: list[Status]
    overall: GroupCoverage
    groups: dict[str, GroupCoverage]


class ApplicantBurden(Shape):
    status: Status
    cost: float | None
    burden: float
    excess_burden: float | None
    exact: bool
    burden_range: tuple[float, float] | None = None
    """The proved range, present if time ran out."""
    excess_burden_range: tuple[float, float] | None = None


class Burden(Answer):
    by: str | None
    results: list[ApplicantBurden]
    overall: GroupBurden
    groups: dict[str, GroupBurden]
    excess_burden_reason: str | None
    """Why excess burden is null."""


class Check(Shape):
    allowed: bool
    faults: list[Fault]
    """Why it is not allowed."""
    approved: bool
    """On the values that the plan leads to, allowed or not."""
    valid: bool
    """Allowed, and approved with the margin."""
    score: float
    cost: float | None
    actions: list[Change]
    effects: list[Change]
    sentence: str
    cheapest: Recommendation | None
    excess_cost: float | None
    optimal: bool | None


class Checks(Answer):
    results: list[Check]
