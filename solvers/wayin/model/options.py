"""What a request may ask of a solve."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from wayin import limits
from wayin.model.schema import Positive, Real, Schema

EngineName = Literal["auto", "search", "cpsat", "sat"]
Amount = Annotated[Real, Field(ge=0)]


class Bounds(Schema):
    """Tighter limits on acting on one number. They do not limit the effects on it."""

    min: Real | None = None
    max: Real | None = None
    max_increase: Amount | None = None
    max_decrease: Amount | None = None


class Options(Schema):
    engine: EngineName = "auto"
    time_limit: Annotated[Real, Field(gt=0, le=limits.TIME_LIMIT)] = 5.0
    """Seconds for each applicant."""
    freeze: tuple[str, ...] = Field(default=(), max_length=limits.FEATURES, fail_fast=True)
    """Features that will not be acted on or held. They still follow their causes."""
    max_actions: Annotated[int, Field(strict=True, ge=0, le=10**9)] | None = None
    """The most actions in a plan, holds included."""
    margin: Amount = 0.0
    """A plan must also be approved at its score plus and minus this."""
    weights: dict[str, Positive] = Field(default_factory=dict)
    """Cost weights, by feature, in place of the model's."""
    bounds: dict[str, Bounds] = Field(default_factory=dict)
    """Tighter limits on actions, by feature."""
