"""Bound an adjusted model's average of probabilities by a sum of its members' scores."""

from __future__ import annotations

import math

from wayin.lowering.scorer import Scale, link
from wayin.native.jit import kernel


@kernel
def line_above_link(scale: Scale, low: float, high: float, sign: float) -> tuple[float, float]:
    """Return (slope, lift) with sign × link(z) ≤ slope × z + lift for z in low..high."""
    if not scale.is_logistic:
        return sign, 0.0
    at_low, at_high = link(scale, low), link(scale, high)
    slope = min(max((at_high - at_low) / (high - low), 0.0), 0.25) if high - low > 1e-6 else at_low * (1 - at_low)
    lift = max(sign * (at_low - slope * low), sign * (at_high - slope * high))
    turn = sign * 2 * math.atanh(math.sqrt(1 - 4 * slope))  # where the link runs parallel to the chord
    if low < turn < high:
        lift = max(lift, sign * (link(scale, turn) - slope * turn))
    return sign * slope, lift
