"""What networks and forests share: a raw value, and the cut-offs that the goal puts on it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from wayin.lowering.integer.program import FALSE, Program
from wayin.lowering.integer.state import State
from wayin.lowering.integer.sums import Sum, mix, rounding_edge

NARROW = 14  # no score is stated more coarsely than one on a feature with this many bits of steps


class Near(NamedTuple):
    """The model's own float arithmetic gives a number within `error` of `value`."""

    value: Sum
    error: float = 0.0


class Cutoff(NamedTuple):
    """sign × the raw value ≥ limit"""

    sign: int
    limit: float

    def slack(self, raw: Near) -> tuple[Sum, bool]:
        """Return what must be at least zero, or if the flag is set above zero, for the sum to round past the limit."""
        edge, is_short = rounding_edge(math.nextafter(self.limit, -math.inf))
        return mix([(self.sign, raw.value), (Fraction(raw.error) - edge, Sum({}, 1))]), is_short


def shortened(program: Program, slack: Sum, precision: int) -> Sum:
    """Return a sum with short coefficients that is never less than `slack`."""
    terms, unit, _, high = program.rounded(slack, precision)
    return Sum(terms) + high / unit


class Score:
    """The sum that the raw value is the rounding of."""

    def __init__(self, state: State, raw: Near, precision: int) -> None:
        self.state, self.program = state, state.program
        self.raw, self.precision = raw, precision

    def claim(self, cutoff: Cutoff, when: int | None) -> int:
        """Return a literal that every plan which passes the cut-off may set."""
        slack, strict = cutoff.slack(self.raw)
        low, high = self.program.bounds(slack.numerator)
        if not self.raw.error and (low >= strict or high < strict):
            return self.program.claim(slack, strict=strict)
        if self.state.envelopes.rule_out(slack):
            return FALSE
        literal = when or self.program.variable()
        self.program.at_least(shortened(self.program, slack, self.precision), literal, strict=strict)
        return literal

    def refute(self, cutoff: Cutoff, literal: int, values: Sequence[int], inputs: Sequence[float]) -> bool:
        """Rule out a solution that claims a cut-off falsely, and all like it. Return whether that was possible.

        The unrounded row does so for a forest's exact sum: it excludes every choice of leaves that falls short.
        """
        slack, strict = cutoff.slack(self.raw)
        is_short = slack.numerator.at(values) < strict
        if is_short:
            self.program.at_least(slack, literal, strict=strict)
        return is_short
