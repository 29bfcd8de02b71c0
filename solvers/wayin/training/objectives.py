"""What a training minimises besides its errors: the weightings of Boxer and Neill's Tables 7 and 8."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

from wayin.model.schema import Real, Schema

Weight = Annotated[Real, Field(ge=0, le=1e6)]


class Weights(Schema):
    """A factor on each term of the loss. `fn` is over people labelled 1, and `tn` over people labelled 0."""

    burden_fn: Weight = 0.0
    """Mean burden (Eq. 11)."""
    burden_tn: Weight = 0.0
    excess_fn: Weight = 0.0
    """Mean excess burden (Eq. 12)."""
    excess_tn: Weight = 0.0
    excess_gap_fn: Weight = 0.0
    """The gap between groups in mean excess burden (Eq. 13)."""
    excess_gap_tn: Weight = 0.0
    cost_gap: Weight = 0.0
    """The gap between groups in the mean cost of their plans (Eq. 16)."""
    error_gap: Weight = 0.0
    """The mean of the gaps between groups in false positive and false negative rates (Eq. 17)."""

    @property
    def needs_twins(self) -> bool:
        return any((self.excess_fn, self.excess_tn, self.excess_gap_fn, self.excess_gap_tn))

    @property
    def needs_plans(self) -> bool:
        return self.needs_twins or any((self.burden_fn, self.burden_tn, self.cost_gap))

    def without_twins(self) -> Weights:
        return self.model_copy(update=dict.fromkeys(_EXCESS + _EXCESS_GAP, 0.0))

    def without_groups(self) -> Weights:
        return Weights(burden_fn=self.burden_fn, burden_tn=self.burden_tn)


_BURDEN = ("burden_fn", "burden_tn")
_EXCESS = ("excess_fn", "excess_tn")
_EXCESS_GAP = ("excess_gap_fn", "excess_gap_tn")


def _shared(*terms: str) -> Weights:
    """The paper's weights always sum to 6."""
    return Weights(**dict.fromkeys(terms, 6 / len(terms)))


_FULL = _shared(*_BURDEN, *_EXCESS, *_EXCESS_GAP)

OBJECTIVES: dict[str, Weights] = {
    "accuracy": Weights(),
    "equal_cost": _shared("cost_gap"),
    "balanced_errors": _shared("error_gap"),
    "balanced_errors_equal_cost": _shared("cost_gap", "error_gap"),
    "burden": _shared(*_BURDEN),
    "excess_burden": _shared(*_EXCESS),
    "balanced_excess_burden": _shared(*_EXCESS_GAP),
    "all_excess_burden": _shared(*_EXCESS, *_EXCESS_GAP),
    "burden_fn_first": Weights(burden_fn=4, burden_tn=2),
    "full_fn_first": _FULL.model_copy(update={"burden_fn": 1.33, "burden_tn": 0.67}),
    "full": _FULL,
}
