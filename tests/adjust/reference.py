"""Eq. 50 and 53 evaluated directly on documents and dicts, with recourse by enumeration. It shares no library code."""

import bisect
import itertools
import math

import numpy as np
import pandas as pd

from wayin.lowering.problem import lower
from wayin.model.document import Document

CATEGORIES = {
    "sex": ["f", "m"],
    "race": ["x", "y"],
    "housing": ["rent", "own", "free"],
    "degree": ["none", "school", "college"],
}
TERMS = ["sex=m", "race=y", "income", "debt", "housing=own", "housing=free", "degree"]
KINDS = ["linear", "mlp", "trees", "forest", "scorecard"]
FEATURES = [
    {"name": "sex", "type": "category", "values": CATEGORIES["sex"], "protected": True},
    {"name": "race", "type": "category", "values": CATEGORIES["race"], "protected": True},
    {"name": "income", "type": "number", "min": 0, "max": 7, "step": 1, "action": "increase"},
    {"name": "debt", "type": "number", "min": 0, "max": 4, "step": 1},
    {"name": "housing", "type": "category", "values": CATEGORIES["housing"], "action": "any"},
    {"name": "degree", "type": "category", "values": CATEGORIES["degree"], "ordered": True, "action": "increase"},
]


def people(count=300, seed=0):
    rng = np.random.default_rng(seed)
    male, y = rng.random(count) < 0.6, rng.random(count) < 0.3
    frame = pd.DataFrame(
        {
            "sex": np.where(male, "m", "f"),
            "race": np.where(y, "y", "x"),
            "income": rng.integers(0, 5, count) + 2 * male + (male & y),
            "debt": rng.integers(0, 4, count) + y,
            "housing": np.where(rng.random(count) < 0.1 + 0.7 * male, "own", rng.choice(["rent", "free"], count)),
            "degree": np.array(CATEGORIES["degree"])[rng.integers(0, 2, count) + ~y],
        }
    )
    frame["amount"] = frame["income"] - frame["debt"] + male + rng.normal(size=count)
    return frame.assign(repaid=(frame["amount"] + rng.logistic(size=count) > 2).astype(int))


def classifier(kind, seed=0):
    rng = np.random.default_rng(seed)

    def numbers(*shape):
        return rng.normal(0, 0.5, shape).round(3).tolist()

    def tree(depth, term=None):
        if not depth:
            return {"value": round(rng.random(), 3) if kind == "forest" else numbers()}
        term = term or TERMS[rng.integers(len(TERMS))]
        threshold = 0.5 if "=" in term else float(rng.integers(0, {"income": 7, "debt": 4, "degree": 2}[term]))
        return {"term": term, "threshold": threshold, "left": tree(depth - 1), "right": tree(depth - 1)}

    if kind == "linear":
        return {"kind": kind, "weights": dict(zip(TERMS, numbers(7), strict=True)) | {"income": 0.41}, "bias": -1.0}
    if kind == "mlp":
        layers = [{"weights": numbers(5, 7), "bias": numbers(5)}, {"weights": numbers(1, 5), "bias": numbers(1)}]
        return {"kind": kind, "inputs": TERMS, "layers": layers}
    if kind == "scorecard":
        cards = {name: {"points": dict(zip(values, numbers(3), strict=False))} for name, values in CATEGORIES.items()}
        cards |= {"income": {"edges": [2, 4, 6], "points": numbers(4)}, "debt": {"edges": [2], "points": numbers(2)}}
        return {"kind": kind, "base": 0.1, "characteristics": cards}
    trees = {"kind": "trees", "base": 0.0, "trees": [tree(3, term) for term in ("sex=m", "race=y", "income", "degree")]}
    return trees | {"divisor": 4, "link": "identity"} if kind == "forest" else trees


def problem(model, approve_if="probability > 0.5", **changes):
    document = {"name": "bank", "features": FEATURES, "classifier": model, "approve_if": approve_if}
    return lower(Document.parse(document | changes))


def terms(person):
    found = {f"{name}={value}": float(person[name] == value) for name, values in CATEGORIES.items() for value in values}
    return found | {
        "income": person["income"],
        "debt": person["debt"],
        "degree": CATEGORIES["degree"].index(person["degree"]),
    }


def probability(model, at):
    def leaf(node):
        while "value" not in node:
            node = node["left" if at[node["term"]] <= node["threshold"] else "right"]
        return node["value"]

    def points(name, card):
        if "edges" in card:
            return card["points"][bisect.bisect_right(card["edges"], at[name])]
        return sum(worth * at[f"{name}={value}"] for value, worth in card["points"].items())

    if model["kind"] == "linear":
        score = model["bias"] + sum(weight * at[term] for term, weight in model["weights"].items())
    elif model["kind"] == "mlp":
        hidden, last = model["layers"]
        units = np.maximum(np.dot(hidden["weights"], [at[term] for term in model["inputs"]]) + hidden["bias"], 0)
        score = float(np.dot(last["weights"][0], units)) + last["bias"][0]
    elif model["kind"] == "trees":
        score = (model["base"] + sum(map(leaf, model["trees"]))) / model.get("divisor", 1)
    else:
        score = model["base"] + sum(itertools.starmap(points, model["characteristics"].items()))
    return score if model.get("link") == "identity" else 1 / (1 + math.exp(-score))


class Reference:
    def __init__(self, model, frame, protected):
        self.model, self.protected, self.known = model, protected, {}
        table = pd.DataFrame(map(terms, frame.to_dict("records")))
        self.marks = [term for term in table if term.partition("=")[0] in protected]
        parts = dict(list(table.groupby([frame[name].to_numpy() for name in protected])))
        self.shares = {group: len(part) / len(frame) for group, part in parts.items()}
        self.means = {group: part.mean().to_dict() for group, part in parts.items()}

    def group(self, person):
        return tuple(person[name] for name in self.protected)

    def placed(self, at, group):
        return at | {mark: self.means[group][mark] for mark in self.marks}

    def shifted(self, at, own, group):
        return {term: value + (self.means[group][term] - self.means[own][term]) for term, value in at.items()}

    def eco(self, at):
        return sum(share * probability(self.model, self.placed(at, group)) for group, share in self.shares.items())

    def predict(self, method, person):
        at, own = terms(person), self.group(person)
        if (key := (method, *at.values())) not in self.known:
            worlds = (share * self.eco(self.shifted(at, own, group)) for group, share in self.shares.items())
            self.known[key] = self.eco(at) if method == "eco" else sum(worlds)
        return self.known[key]

    def cheapest(self, method, person, cutoff):
        degrees = CATEGORIES["degree"][CATEGORIES["degree"].index(person["degree"]) :]
        plans = sorted(
            (((income - person["income"]) / 7 + (housing != person["housing"]) + rise / 2) / 3, income, housing, degree)
            for income in range(person["income"], 8)
            for housing in CATEGORIES["housing"]
            for rise, degree in enumerate(degrees)
        )
        for cost, *values in plans:
            if self.predict(method, person | dict(zip(("income", "housing", "degree"), values, strict=True))) > cutoff:
                return cost
        return math.inf
