"""Forests that round their sum after each tree, as the libraries that fit them do.

Replay takes that same running sum. The engines reason about the exact sum, and allow for the drift between the two.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from wayin.lowering.scorer import INPUT, LEAF, Forest

BITS = {"exact": 0, "float32": 24, "float64": 53}


def with_running_sum(forest: Forest, precision: str) -> Forest:
    """`precision` names a NumPy float type."""
    is_leaf, starts, limits = forest.links[:, INPUT] == LEAF, forest.root[:-1], np.finfo(precision)
    value, base, bits = forest.value.copy(), float(limits.dtype.type(forest.base)), BITS[precision]
    value[is_leaf] = value[is_leaf].astype(precision)
    lows = np.minimum.reduceat(np.where(is_leaf, value, np.inf), starts)
    highs = np.maximum.reduceat(np.where(is_leaf, value, -np.inf), starts)
    sizes = np.append(np.maximum(highs, -lows), abs(base))
    last_place = max(float(np.ldexp(1.0, np.frexp(sizes.sum())[1] - bits)), float(limits.smallest_subnormal))
    can_round = np.count_nonzero(sizes) > 1 and np.fmod(np.append(value[is_leaf], base), last_place).any()
    forest = replace(forest, value=value, base=base, bits=bits if can_round else 0)
    return replace(forest, drift=drift(forest, lows, highs))


def drift(forest: Forest, lows: ArrayLike, highs: ArrayLike) -> float:
    """Bound the error of the sum by half a unit in the last place a tree, given the range of each tree's leaves."""
    if not forest.bits:
        return 0.0
    partial = np.abs(forest.base + np.cumsum([lows, highs], axis=1)).max(axis=0)
    sizes = abs(forest.base) + np.cumsum(np.maximum(np.abs(lows), np.abs(highs)))
    lifted = partial + np.cumsum(sizes) * 2.0 ** (2 - forest.bits)  # earlier errors can carry a sum past a power of two
    return float(np.ldexp(0.5, np.frexp(lifted[lifted > 0])[1] - forest.bits).sum()) * (1 + 2.0**-20)
