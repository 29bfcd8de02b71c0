"""A small lending table whose label can be learnt, with three groups and a cause."""

import numpy as np
import pandas as pd

from wayin.training import TrainOptions

GROUPS = ["a", "b", "c"]
FEATURES = [
    {"name": "group", "type": "category", "values": GROUPS, "protected": True},
    {"name": "savings", "type": "number", "min": 0, "max": 20, "step": 1, "action": "increase"},
    {"name": "income", "type": "number", "min": 0, "max": 40, "step": 1, "causes": {"group=b": -6, "group=c": 2.5}},
    {"name": "history", "type": "number"},
]


def applicants(count=300, seed=0):
    rng = np.random.default_rng(seed)
    group = rng.integers(0, 3, count)
    savings, history = rng.integers(0, 21, count), rng.normal(size=count).round(2)
    income = rng.integers(8, 35, count) + np.array([0, -6, 2])[group]
    merit = 0.12 * (savings - 10) + 0.1 * (income - 20) + 1.5 * history + rng.logistic(size=count)
    columns = {"savings": savings, "income": income, "history": history, "repaid": (merit > 0).astype(int)}
    return pd.DataFrame({"group": np.array(GROUPS)[group], **columns})


def options(**changes):
    return TrainOptions.parse({"label": "repaid", "features": FEATURES, "restarts": 4, "epochs": 6} | changes)
