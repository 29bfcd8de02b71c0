"""The features as a grid of step counts, with their bounds and causes as linear forms."""

from __future__ import annotations

import math
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from graphlib import CycleError, TopologicalSorter

import numpy as np

from wayin.errors import InputError
from wayin.lowering.forms import COUNT, LEVEL, OWN, Form, Operand
from wayin.lowering.formulas import rest
from wayin.model.conditions import Formula, formula_inputs
from wayin.model.document import Document
from wayin.model.features import Category, Feature, Number, decimal
from wayin.native.struct import Bools, Floats, Ints, Struct

NUMBER, RANK, CHOICE, COMPUTED = range(4)  # a plain number, an ordered category, any other category, a formula


class Grid(Struct):
    """One entry for each feature, unless a field says otherwise. A category's step is one position in its values."""

    kind: Ints
    levels: Ints  # a category's declared values; one past them stands for missing
    exact_step: tuple[Fraction, ...]
    step: Floats
    step_rest: Floats  # the decimal as written, less the float
    step_scale: Floats  # the power of ten that makes the step whole
    special_start: Ints
    special: Floats
    direction: Ints  # 1 to only increase, -1 to only decrease, else 0
    room: Ints  # the form whose floor counts the steps down to `min`, or -1; the next form counts up to `max`
    effect: Ints  # the form whose floor counts the steps that its causes move it, or -1
    refuses: Bools  # an effect beyond the bounds rules the plan out
    varies: Bools  # some plan can change it
    actionable: Ints  # features, in the document's order; a plan is one count for each
    order: Ints  # features with an action or causes, causes first
    movable: Ints  # those of `order` that vary
    varying: Ints  # every feature that varies, formulas too, in the document's order


def step_of(feature: Feature) -> Fraction:
    return decimal(feature.step) if isinstance(feature, Number) and feature.step else Fraction(1)


def lower_grid(document: Document, formulas: Mapping[int, Formula], forms: list[Form]) -> Grid:
    """Describe the features, and add the forms for their bounds and effects to `forms`."""
    features = document.features
    room, effect = np.full((2, len(features)), -1)
    parents: dict[int, list[int]] = {}
    for position, feature in enumerate(features):
        parents[position] = []
        if isinstance(feature, Number) and (feature.actionable or feature.causes):
            room[position] = len(forms)
            forms += _room(position, feature)
        if isinstance(feature, Number) and feature.causes:
            effect[position] = len(forms)
            forms.append(_effect(document, feature))
            parents[position] = [operand.feature for operand, _ in forms[-1].terms]

    order = [f for f in _causal_order(document, parents) if features[f].actionable or effect[f] >= 0]
    varies = np.zeros(len(features), bool)
    for position in order:
        varies[position] = features[position].actionable or varies[parents[position]].any()
    for position, formula in formulas.items():
        varies[position] = varies[list(formula_inputs(formula))].any()
    steps = tuple(map(step_of, features))
    special = [feature.special if isinstance(feature, Number) else () for feature in features]
    return Grid(
        kind=np.array([_kind(feature) for feature in features]),
        levels=np.array([len(feature.values) if isinstance(feature, Category) else 0 for feature in features]),
        exact_step=steps,
        step=np.array([float(step) for step in steps]),
        step_rest=np.array([rest(step) for step in steps]),
        step_scale=np.array([_scale(float(step)) for step in steps]),
        special_start=np.cumsum([0, *map(len, special)]),
        special=np.array([code for codes in special for code in codes]),
        direction=np.array([{"increase": 1, "decrease": -1}.get(feature.action, 0) for feature in features]),
        room=room,
        effect=effect,
        refuses=np.array([isinstance(feature, Number) and feature.beyond_bounds == "refuse" for feature in features]),
        varies=varies,
        actionable=np.flatnonzero([feature.actionable for feature in features]),
        order=np.array(order),
        movable=np.array([position for position in order if varies[position]]),
        varying=np.flatnonzero(varies),
    )


def _kind(feature: Feature) -> int:
    if isinstance(feature, Category):
        return RANK if feature.ordered else CHOICE
    return NUMBER if feature.formula is None else COMPUTED


def _scale(step: float) -> float:
    return math.pow(10, max(0, -int(Decimal(repr(step)).normalize().as_tuple().exponent)))


def _room(position: int, feature: Number) -> list[Form]:
    assert feature.min is not None and feature.max is not None
    own, step = Operand(OWN, position), step_of(feature)
    down = Form(((own, 1 / step),), -decimal(feature.min) / step)
    return [down, Form(((own, -1 / step),), decimal(feature.max) / step)]


def _effect(document: Document, feature: Number) -> Form:
    """Σ slope × change, in the feature's own steps, plus a half so that its floor rounds halves upward."""
    field, terms = f"features.{feature.name}.causes", []
    for text, slope in feature.causes.items():
        position, level = document.term(text, field)
        parent = document.features[position]
        if _kind(parent) == COMPUTED:
            raise InputError(f"{parent.name!r} is a formula and cannot be a cause; name its inputs instead.", field)
        operand = Operand(COUNT, position) if level is None else Operand(LEVEL, position, level)
        terms.append((operand, decimal(slope) * step_of(parent) / step_of(feature)))
    return Form(tuple(sorted(terms)), Fraction(1, 2))


def _causal_order(document: Document, parents: Mapping[int, list[int]]) -> list[int]:
    try:
        return list(TopologicalSorter(parents).static_order())
    except CycleError as error:
        names = [document.features[position].name for position in error.args[1]]
        message = f"the causes form a cycle, {' → '.join(names)}; remove one of them."
        raise InputError(message, f"features.{names[0]}.causes") from None
