"""Formula features as straight-line programs."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from wayin.lowering.forms import denominator
from wayin.model.conditions import Formula, Operation
from wayin.native.struct import Floats, Ints, Struct

CONSTANT, READ, ADD, SUBTRACT, MULTIPLY, DIVIDE = range(6)
_CODES = {"+": ADD, "-": SUBTRACT, "*": MULTIPLY, "/": DIVIDE}


class Formulas(Struct):
    """Formula `i` gives `feature[i]` its value by the steps `start[i]:start[i + 1]`; the last is the result."""

    exact: Mapping[int, Formula]  # by feature
    feature: Ints
    start: Ints
    operator: Ints
    left: Ints  # an earlier step, or the feature to read
    right: Ints
    constant: Floats
    constant_rest: Floats  # the decimal as written, less the float
    constant_denominator: Floats


def pack_formulas(formulas: Mapping[int, Formula]) -> Formulas:
    steps: list[tuple[int, int, int, Fraction]] = []

    def emit(formula: Formula) -> int:
        if isinstance(formula, Operation):
            steps.append((_CODES[formula.operator], emit(formula.left), emit(formula.right), Fraction(0)))
        else:
            steps.append((READ, formula, 0, Fraction(0)) if isinstance(formula, int) else (CONSTANT, 0, 0, formula))
        return len(steps) - 1

    ends = [emit(formula) + 1 for formula in formulas.values()]
    codes = np.array([step[:3] for step in steps], np.int64).reshape(-1, 3)
    return Formulas(
        exact=formulas,
        feature=np.array(list(formulas)),
        start=np.array([0, *ends]),
        operator=codes[:, 0],
        left=codes[:, 1],
        right=codes[:, 2],
        constant=np.array([float(step[3]) for step in steps]),
        constant_rest=np.array([rest(step[3]) for step in steps]),
        constant_denominator=np.array([denominator(step[3]) for step in steps]),
    )


def rest(number: Fraction) -> float:
    """Return what is lost when `number` is rounded to a float."""
    return float(number - Fraction(float(number)))
