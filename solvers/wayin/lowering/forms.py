"""Linear forms over an applicant's own values and a plan's step counts: bounds, effects and comparisons."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from wayin.native.struct import Bools, Floats, Ints, Struct

OWN = 0  # the applicant's own value, or a category's rank
COUNT = 1  # steps, or ranks, that the feature has moved
LEVEL = 2  # the change in a category's indicator: -1, 0 or 1
FORMULA = 3  # a formula's value after the plan


class Operand(NamedTuple):
    kind: int
    feature: int
    level: int = 0


class Form(NamedTuple):
    terms: tuple[tuple[Operand, Fraction], ...]
    constant: Fraction

    @property
    def is_whole(self) -> bool:
        """Whether every plan changes the form by a whole number."""
        return all(o.kind == OWN or (o.kind != FORMULA and c.denominator == 1) for o, c in self.terms)

    def scaled_to_whole(self) -> Form:
        """Return a positive multiple whose coefficients on counts are coprime integers, if they stay small."""
        moving = [coefficient for operand, coefficient in self.terms if operand.kind != OWN]
        grain = common_grain(moving)
        if not grain or max(map(abs, moving)) / grain > 2**50:
            return self
        return Form(tuple((operand, c / grain) for operand, c in self.terms), self.constant / grain)


def common_grain(numbers: Sequence[Fraction]) -> Fraction:
    """Return the largest number of which all are whole multiples, or 0 if all are 0."""
    return Fraction(math.gcd(*(n.numerator for n in numbers)), math.lcm(*(n.denominator for n in numbers)))


def denominator(*numbers: Fraction) -> float:
    """Return a common denominator as a float, or infinity if it is too large to be of use."""
    common = math.lcm(*(number.denominator for number in numbers))
    return float(common) if common < 10**40 else math.inf


class Forms(Struct):
    """Form `i` has the terms `start[i]:start[i + 1]`. The floats are the nearest to the fractions in `exact`."""

    exact: tuple[Form, ...]
    start: Ints
    kind: Ints
    feature: Ints
    level: Ints
    coefficient: Floats
    constant: Floats
    denominator: Floats
    is_whole: Bools


def pack_forms(forms: Sequence[Form]) -> Forms:
    operands = np.array([operand for form in forms for operand, _ in form.terms], np.int64).reshape(-1, 3)
    return Forms(
        exact=tuple(forms),
        start=np.cumsum([0, *(len(form.terms) for form in forms)]),
        kind=operands[:, 0],
        feature=operands[:, 1],
        level=operands[:, 2],
        coefficient=np.array([float(c) for form in forms for _, c in form.terms]),
        constant=np.array([float(form.constant) for form in forms]),
        denominator=np.array([denominator(form.constant, *(c for _, c in form.terms)) for form in forms]),
        is_whole=np.array([form.is_whole for form in forms]),
    )
