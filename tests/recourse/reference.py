"""A small lender with every kind of feature, and its semantics written out by hand."""

import itertools
import math
from fractions import Fraction

import wayin

HOMES = ["rent", "own"]


def number(name, low=0, high=10, action="any", **more):
    return {"name": name, "type": "number", "min": low, "max": high, "step": 1, "action": action} | more


def linear(features, weights, approve_if, bias=0, **more):
    classifier = {"kind": "linear", "weights": weights, "bias": bias}
    return wayin.load({"name": "m", "features": features, "classifier": classifier, "approve_if": approve_if} | more)


def split(term, threshold, left, right, **more):
    left, right = (side if isinstance(side, dict) else {"value": side} for side in (left, right))
    return {"term": term, "threshold": threshold, "left": left, "right": right} | more


CLASSIFIERS = {
    "linear": {"kind": "linear", "weights": {"income": 1, "ratio": -2, "home=own": 1.5, "late": -1}, "bias": 0},
    "mlp": {
        "kind": "mlp",
        "inputs": ["income", "ratio", "home=own", "late"],
        "layers": [
            {"weights": [[1, -1, 1, 0], [0, 1, -1, 1]], "bias": [0, 0]},
            {"weights": [[1, -1]], "bias": [0]},
        ],
    },
    "trees": {
        "kind": "trees",
        "base": 0,
        "trees": [
            split("income", 3, split("late", 1, 1, -2), split("home=own", 0.5, 2, 4)),
            split("ratio", 0.6, 1, -1),
        ],
    },
    "scorecard": {
        "kind": "scorecard",
        "base": 0,
        "characteristics": {
            "income": {"edges": [2, 4], "points": [-1, 1, 3]},
            "ratio": {"edges": [0.6], "points": [1, -1]},
            "home": {"points": {"rent": 0, "own": 1.5}},
            "late": {"edges": [1, 3], "points": [0, -1.25, -3]},
        },
    },
}


def lender(kind="linear", approve_if="score >= 3 and ratio <= 1", **changes):
    features = [
        {"name": "sex", "type": "category", "values": ["f", "m"], "protected": True},
        number("income", 1, 5, "increase"),
        number("debt", 0, 4, "any", causes={"income": 0.5}),
        {"name": "home", "type": "category", "values": HOMES, "action": "any"},
        number("late", 0, 4, "none"),
        {"name": "ratio", "type": "number", "formula": "debt / income", "fill": 0},
    ]
    return {
        "name": "lender",
        "features": [feature | changes.get(feature["name"], {}) for feature in features],
        "classifier": CLASSIFIERS[kind],
        "approve_if": approve_if,
        "rules": ["change(income) <= 2"],
    }


APPLICANTS = [
    {"sex": "fm"[(income + late) % 2], "income": income, "debt": debt, "home": home, "late": late}
    for income, debt, home, late in itertools.product([1, 2, 4], [0, 3], HOMES, [0, 2, 3])
]


def outcome(own, plan):
    """Return where a plan leads in `lender`, whether it is allowed, and its cost."""
    after = own | plan
    raised = after["income"] - own["income"]
    if "debt" not in plan:
        after["debt"] = min(max(own["debt"] + math.floor(Fraction(raised + 1, 2)), 0), 4)
    is_allowed = 0 <= raised <= 2 and after["income"] <= 5 and 0 <= after["debt"] <= 4
    moved = abs(plan.get("debt", own["debt"]) - own["debt"])
    return after, is_allowed, (abs(raised) / 4 + moved / 4 + (after["home"] != own["home"])) / 3


def every_plan():
    choices = {"income": range(1, 7), "debt": range(-1, 5), "home": HOMES}
    for values in itertools.product(*([None, *values] for values in choices.values())):
        yield {name: value for name, value in zip(choices, values, strict=True) if value is not None}


def reachable(own, freeze=()):
    """Return (the applicant afterwards, cost) for each allowed plan."""
    outcomes = (outcome(own, plan) for plan in every_plan() if not plan.keys() & set(freeze))
    return [(after, cost) for after, is_allowed, cost in outcomes if is_allowed]
