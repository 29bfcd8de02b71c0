"""The paper's three settings: Figures 1 and 5, and Tables 3 to 6."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from wayin import example
from wayin.tables import Table, as_table


@dataclass(frozen=True)
class Setting:
    title: str
    label: str
    features: list[dict[str, Any]]
    beta: float
    baseline_burden: float

    def features_dividing_by(self, divisor: str) -> list[dict[str, Any]]:
        """Eq. 4 divides cost by the `actionable` features, and MINT's code by the `mutable` ones."""
        if divisor == "actionable":
            return self.features
        return [feature | {"weight": self.cost_ratio} for feature in self.features]

    @property
    def cost_ratio(self) -> float:
        """Actionable features over mutable ones. In these settings the mutable are those that refuse."""
        return sum("action" in f for f in self.features) / sum("beyond_bounds" in f for f in self.features)


def _group(name: str, *values: str) -> dict[str, Any]:
    return {"name": name, "type": "category", "values": values, "protected": True}


def _mutable(name: str, low: float, high: float, step: float, **more: Any) -> dict[str, Any]:
    return {"name": name, "type": "number", "min": low, "max": high, "step": step, "beyond_bounds": "refuse", **more}


_GPA_CAUSES = {"race=black": -0.3, "sex=male": -0.2}

SETTINGS = {
    "mortgage": Setting(
        title="Mortgage",
        label=example.LABEL,
        features=[
            _group("gender", "female", "male"),
            _mutable("age", 18, 75, 1, action="increase"),
            _mutable("credit_available", 0.045, 0.99, 0.001, action="any", causes={"age": -0.005}),
            _mutable("credit_score", 321, 847, 1, causes={"gender=male": 50, "age": 1, "credit_available": 400}),
        ],
        beta=4,
        baseline_burden=0.70,
    ),
    "german": Setting(
        title="German credit",
        label="good_credit",
        features=[
            _group("sex", "female", "male"),
            _mutable("age", 19, 75, 1, action="increase"),
            _mutable("credit_amount", 250, 18424, 1, action="any", causes={"sex=male": 550, "age": 4.5}),
            _mutable("duration", 4, 72, 1, causes={"credit_amount": 0.0025}),
        ],
        beta=6,
        baseline_burden=0.30,
    ),
    "law_school": Setting(
        title="Law school",
        label="above_average",
        features=[
            _group("race", "white", "black"),
            _group("sex", "female", "male"),
            _mutable("lsat", 17, 48, 0.01, action="any", causes={"race=black": -8.5, "sex=male": 0.5}),
            {"name": "ugpa", "type": "number", "min": 1.7, "max": 4.1, "step": 0.1, "causes": _GPA_CAUSES},
        ],
        beta=8,
        baseline_burden=0.85,
    ),
}


@cache
def table_of(setting: str, folder: Path) -> Table:
    if setting == "mortgage":
        return as_table(example.mortgage_applicants(1000, 0))
    frame = pd.read_csv(folder / f"{setting}.csv")
    if setting == "law_school":
        frame = frame[(frame["region_first"] == "southeast") & frame["race"].isin(["black", "white"])]
    return as_table(frame)
