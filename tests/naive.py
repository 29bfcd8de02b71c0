"""Recourse by trying every plan, in fractions. It shares no code with the library."""

import ast
import itertools
import math
import operator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import numpy as np

BINARY = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
ORDER = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
UNKNOWN = 0.5  # between false and true, so that `and` is min, `or` is max and `not` is 1 - x


@cache
def written(number):
    return Fraction(str(number))


@cache
def tree_of(text):
    return ast.parse(text, mode="eval").body


@cache
def words(text):
    return {node.id for node in ast.walk(tree_of(text)) if isinstance(node, ast.Name)}


@dataclass
class Outcome:
    cost: Fraction
    actions: dict  # feature → its new value
    after: dict
    score: float


class Naive:
    def __init__(self, document):
        self.document = document
        self.spec = {feature["name"]: feature for feature in document["features"]}
        self.formulas = {name: f["formula"] for name, f in self.spec.items() if "formula" in f}
        self.actionable = [name for name, f in self.spec.items() if f.get("action", "none") != "none"]

    def start(self, applicant):
        state = {name: applicant[name] for name in self.spec if name not in self.formulas}
        numbers = {n: written(v) for n, v in state.items() if v is not None and self.spec[n]["type"] == "number"}
        return self.complete(state | numbers)

    def complete(self, state):
        return state | {name: self.value(tree_of(text), state) for name, text in self.formulas.items()}

    def is_blank(self, state, name):
        return state[name] is None or state[name] in [written(code) for code in self.spec[name].get("special", [])]

    def rank(self, name, value):
        return self.spec[name]["values"].index(value) if self.spec[name]["type"] == "category" else value

    def term(self, state, term):
        name, equals, level = term.partition("=")
        if not equals:
            return None if state[name] is None else self.rank(name, state[name])
        spelling = "null" if state[name] is None else str(state[name])
        return int(level == (spelling.lower() if isinstance(state[name], bool) else spelling))

    def moved(self, own, state, term):
        return 0 if self.is_blank(own, term.partition("=")[0]) else self.term(state, term) - self.term(own, term)

    def value(self, node, state, own=None):
        if isinstance(node, ast.Constant):
            return node.value if isinstance(node.value, str | bool) else written(node.value)
        if isinstance(node, ast.Name):
            return None if node.id in self.spec and self.is_blank(state, node.id) else state[node.id]
        if isinstance(node, ast.Call):
            return self.moved(own, state, node.args[0].id)
        if isinstance(node, ast.UnaryOp):
            return self.value(ast.BinOp(ast.Constant(0), ast.Sub(), node.operand), state, own)
        left, right = self.value(node.left, state, own), self.value(node.right, state, own)
        if left is None or right is None or (isinstance(node.op, ast.Div) and right == 0):
            return None
        return BINARY[type(node.op)](left, right)

    def truth(self, node, state, own=None):
        if isinstance(node, ast.BoolOp):
            return (min if isinstance(node.op, ast.And) else max)(self.truth(part, state, own) for part in node.values)
        if isinstance(node, ast.UnaryOp):
            return 1 - self.truth(node.operand, state, own)
        pairs = zip([node.left, *node.comparators], node.ops, node.comparators, strict=False)
        return min(self.link(left, op, right, state, own) for left, op, right in pairs)

    def link(self, left, op, right, state, own):
        subject = self.value(left, state, own)
        if isinstance(op, ast.Is | ast.IsNot):
            return int((subject is None) == isinstance(op, ast.Is))
        if subject is None:
            return UNKNOWN
        if isinstance(op, ast.In | ast.NotIn):
            return int((subject in [self.value(item, state) for item in right.elts]) == isinstance(op, ast.In))
        other = self.value(right, state, own)
        if isinstance(left, ast.Name) and left.id in self.spec:
            subject, other = self.rank(left.id, subject), self.rank(left.id, other)
        return UNKNOWN if other is None else int(ORDER[type(op)](subject, other))

    def read(self, state, term):
        name = term.partition("=")[0]
        if state[name] is None and "fill" in self.spec[name]:
            state = state | {name: self.spec[name]["fill"]}
        number = self.term(state, term)
        return None if number is None else float(number)

    def score(self, state):
        model = self.document["classifier"]
        if model["kind"] == "linear":
            return math.fsum([w * self.read(state, term) for term, w in model["weights"].items()] + [model["bias"]])
        if model["kind"] == "mlp":
            signal = [self.read(state, term) for term in model["inputs"]]
            for layer in model["layers"]:
                rows = zip(layer["weights"], layer["bias"], strict=True)
                sums = [math.fsum([w * x for w, x in zip(row, signal, strict=True)] + [bias]) for row, bias in rows]
                signal = [max(0.0, total) for total in sums]
            return sums[0]
        if model["kind"] == "trees":
            leaves = [self.descend(tree, state) for tree in model["trees"]]
            if model.get("precision", "exact") != "exact":
                running = np.cumsum([model["base"], *leaves], dtype=model["precision"])
                return float(running[-1]) / model.get("divisor", 1)
            return math.fsum([*leaves, model["base"]]) / model.get("divisor", 1)
        cards = model["characteristics"].items()
        return math.fsum([self.card(name, card, state) for name, card in cards] + [model["base"]])

    def descend(self, node, state):
        if "value" in node:
            return node["value"]
        if "values" in node:
            return self.descend(node["left" if state[node["term"]] in node["values"] else "right"], state)
        number = self.read(state, node["term"])
        side = node["missing"] if number is None else "right" if number > node["threshold"] else "left"
        return self.descend(node[side], state)

    def card(self, name, card, state):
        if "edges" not in card:
            return sum(points * self.read(state, f"{name}={level}") for level, points in card["points"].items())
        number = self.read(state, name)
        return card["missing"] if number is None else card["points"][sum(edge <= number for edge in card["edges"])]

    def approved(self, state, score):
        is_logistic = self.document["classifier"].get("link", "logistic") == "logistic"
        probability = (1 + math.tanh(score / 2)) / 2 if is_logistic else score
        named = state | {"score": written(score), "probability": written(probability)}
        return self.truth(tree_of(self.document["approve_if"]), named) == 1

    def broken(self, own):
        rules = self.document.get("rules", [])
        return [rule for rule in rules if "change" not in words(rule) and self.truth(tree_of(rule), own) != 1]

    def obeys(self, rule, own, state):
        names = {inner for name in words(rule) for inner in words(self.formulas.get(name, name))}
        is_untouched = "change" not in names and all(own[name] == state[name] for name in names)
        return is_untouched or self.truth(tree_of(rule), state, own) == 1

    def reach(self, own, name):
        """Return every value that a feature can have, lowest first."""
        feature = self.spec[name]
        if feature["type"] == "category":
            return feature["values"]
        step, here = written(feature["step"]), own[name]
        below = max(0, (here - written(feature["min"])) // step)
        above = max(0, (written(feature["max"]) - here) // step)
        return [here + count * step for count in range(-below, above + 1)]

    def goes_backward(self, name, start, end):
        action, distance = self.spec[name].get("action"), self.rank(name, end) - self.rank(name, start)
        return (action == "increase" and distance < 0) or (action == "decrease" and distance > 0)

    def follow(self, own, actions):
        """Return the applicant after the actions and their effects, or None if they are not allowed."""
        state, pending = own | actions, [name for name, f in self.spec.items() if f.get("causes")]
        while pending:
            name = next(n for n in pending if not {t.partition("=")[0] for t in self.spec[n]["causes"]} & {*pending})
            pending.remove(name)
            if self.is_blank(own, name):
                continue
            feature, values = self.spec[name], self.reach(own, name)
            push = sum(written(slope) * self.moved(own, state, term) for term, slope in feature["causes"].items())
            step = written(feature["step"])
            wanted = own[name] + step * math.floor(push / step + Fraction(1, 2))
            caused = sorted([values[0], wanted, values[-1]])[1]
            if name in actions and self.goes_backward(name, caused, actions[name]):
                return None
            if name not in actions and caused != wanted and feature.get("beyond_bounds") == "refuse":
                return None
            state[name] = actions.get(name, caused)
        state = self.complete(state)
        return None if any(state[name] is None and own[name] is not None for name in self.formulas) else state

    def distance(self, own, name, value):
        feature = self.spec[name]
        if feature["type"] == "number":
            return abs(value - own[name]) / (written(feature["max"]) - written(feature["min"]))
        if not feature.get("ordered"):
            return Fraction(value != own[name])
        return Fraction(abs(self.rank(name, value) - self.rank(name, own[name])), len(feature["values"]) - 1)

    def allowed(self, applicant):
        """Return every allowed plan, approved or not, cheapest first."""
        own, menus, found = self.start(applicant), [], []
        for name in self.actionable:
            values = [] if self.is_blank(own, name) else self.reach(own, name)
            values = [v for v in values if v != own[name] or self.spec[name].get("causes")]
            menus.append([None, *((name, v) for v in values if not self.goes_backward(name, own[name], v))])
        for picks in itertools.product(*menus):
            actions = dict(pick for pick in picks if pick)
            state = self.follow(own, actions)
            if state is not None and all(self.obeys(rule, own, state) for rule in self.document.get("rules", [])):
                weighted = (
                    written(self.spec[n].get("weight", 1)) * self.distance(own, n, v) for n, v in actions.items()
                )
                found.append(Outcome(sum(weighted) / Fraction(len(menus) or 1), actions, state, self.score(state)))
        return sorted(found, key=lambda outcome: outcome.cost)

    def winning(self, outcomes, *, freeze=(), max_actions=math.inf, margin=0.0):
        return [
            outcome
            for outcome in outcomes
            if len(outcome.actions) <= max_actions
            and not outcome.actions.keys() & set(freeze)
            and all(self.approved(outcome.after, outcome.score + shift) for shift in {0.0, -margin, margin})
        ]
