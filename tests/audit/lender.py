"""A lender small enough that every answer can be worked out by trying each income."""

import math

import numpy as np
import pandas as pd

from wayin.lowering.problem import lower
from wayin.model.document import Document

REGIONS = ["north", "south", "west", "east"]


def document(**changes):
    return {
        "name": "lender",
        "features": [
            {"name": "sex", "type": "category", "values": ["female", "male"], "protected": True},
            {"name": "region", "type": "category", "values": REGIONS, "protected": True},
            {"name": "defaults", "type": "number"},
            {"name": "income", "type": "number", "min": 0, "max": 20, "step": 1, "action": "increase"}
            | {"causes": {"sex=male": 2}},
        ],
        "classifier": {"kind": "linear", "weights": {"income": 1, "defaults": -4, "region=west": 3}, "bias": -9.5},
        "approve_if": "score > 0",
    } | changes


def problem(**changes):
    return lower(Document.parse(document(**changes)))


def applicants(count=400, seed=0):
    """Nobody lives in the east. The model never sees `branch`."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "sex": rng.choice(["female", "male"], count),
            "region": rng.choice(REGIONS[:3], count),
            "defaults": rng.choice(5, count, p=[0.4, 0.2, 0.1, 0.15, 0.15]),
            "income": rng.integers(0, 19, count),
            "branch": rng.choice(["high street", "online"], count),
        }
    )
    frame["income"] += 2 * (frame["sex"] == "male")
    frame["repaid"] = (rng.random(count) < 0.3 + 0.03 * frame["income"]).astype(int)
    return frame


def score(person):
    return person["income"] - 4 * person["defaults"] + 3 * (person["region"] == "west") - 9.5


def cost(person):
    incomes = [income for income in range(person["income"], 21) if score(person | {"income": income}) > 0]
    return (incomes[0] - person["income"]) / 20 if incomes else math.inf


def twins(person, by):
    if "sex" in by:
        is_male = person["sex"] == "male"
        income = min(max(person["income"] + (-2 if is_male else 2), 0), 20)
        yield person | {"sex": "female" if is_male else "male", "income": income}
    if "region" in by:
        yield from (person | {"region": region} for region in REGIONS if region != person["region"])


def answers(frame, by=("sex",), scale=0.1):
    """Add each person's true cost, burden, excess burden and Eq. 6 gap."""
    found = []
    for person in frame.to_dict("records"):
        own, others = cost(person), [cost(twin) for twin in twins(person, by)]
        burden, lowest = (math.tanh(each / (2 * scale)) for each in (own, min(others, default=math.nan)))
        gaps = [abs(own - other) for other in others if 0 < own < math.inf and 0 < other < math.inf]
        status = "approved" if own == 0 else "no_recourse" if own == math.inf else "recourse"
        found.append((status, own, burden, max(burden - lowest, 0), max(gaps, default=math.nan)))
    return frame.join(pd.DataFrame(found, frame.index, ["status", "cost", "burden", "excess_burden", "twin_cost_gap"]))
